import csv
import re
from pathlib import Path

import pytest
from PIL import Image
from portraits import COLLINS, HOPPER, filmed, head, retaken, scene

import mien

BLOCKS = re.findall(r"```\w+\n(.*?)```", (Path(__file__).parents[2] / "docs/recipes.md").read_text(), re.DOTALL)


def statuses(run, block):
    return [run(line.removeprefix("mien "))[0] for line in block.splitlines()]


def table(path):
    with Path(path).open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def card(second, strength):
    picture = Image.new("RGB", (700, 400), "gainsboro")
    picture.paste(head(HOPPER, 300), (20, 50))
    picture.paste(Image.blend(picture.crop((420, 100, 680, 360)), head(second, 260), strength), (420, 100))
    return picture


def test_attendance(run):
    for name, portrait in (("Grace", HOPPER), ("Eileen", COLLINS)):
        Path("members", name).mkdir(parents=True)
        retaken(portrait, 1).save(f"members/{name}/1.jpg")
    scene((HOPPER, 300, 0, 0), (COLLINS, 240, 350, 30)).save("class.jpg")
    Path("door.mp4").write_bytes(filmed([head(COLLINS)] * 10 + [head(HOPPER)] * 10))
    assert statuses(run, BLOCKS[0]) == [0, 0]
    assert [(row["path"], row["name"], row["start"], row["end"]) for row in table("attendance.csv")] == [
        ("class.jpg", "Grace", "", ""),
        ("class.jpg", "Eileen", "", ""),
        ("door.mp4", "Eileen", "0.0", "1.0"),
        ("door.mp4", "Grace", "1.0", "2.0"),
    ]
    assert len(list(Path("marked").iterdir())) == 3


def test_a_card_against_a_selfie(run, model, capsys):
    card(HOPPER, 0.5).save("card.jpg")
    retaken(HOPPER, 2).save("selfie.jpg")
    assert model.embed("card.jpg").faces == 2
    exec(BLOCKS[1], {})
    assert capsys.readouterr().out == "accept\n"
    card(COLLINS, 1).save("card.jpg")
    with pytest.raises(mien.SeveralFacesError):
        exec(BLOCKS[1], {})


def test_sorting_an_album(run, album):
    head(HOPPER).save("grace.jpg")
    assert statuses(run, BLOCKS[2]) == [2, 0, 0]
    assert [row["verdict"] for row in table("grace.csv")] == ["same"] * 4
    Path("people/person-1").rename("people/Grace")
    assert run("enroll family.db people/")[0] == 0
    assert run("identify family.db grace.jpg")[1][0]["name"] == "Grace"
