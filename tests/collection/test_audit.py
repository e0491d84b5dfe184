import shutil
from pathlib import Path

import pytest
from PIL import Image
from portraits import FACELESS, HOPPER, head


@pytest.fixture
def labelled(run, studio):
    for number, photos in enumerate(studio[:10]):
        (folder := Path(f"people/p{number}")).mkdir(parents=True)
        for take, photo in enumerate(photos[:5]):
            photo.save(folder / f"{take}.png")


def test_a_clean_folder_has_no_findings(run, labelled):
    status, found = run("audit people")
    assert (status, found["misfiled"], found["same_person"]) == (0, [], [])


def test_each_fault_is_named(run, labelled, studio):
    studio[1][7].save("people/p0/moved.png")
    for name in ("outsider.png", "outsider.jpg"):  # a copy must not vouch for it
        head(HOPPER).save(f"people/p2/{name}")
    Path("people/<b>").mkdir()
    for take in range(5, 9):
        studio[3][take].save(f"people/<b>/{take}.png")
    pair = Image.new("RGB", (400, 240))
    pair.paste(studio[11][0].resize((240, 240)))
    pair.paste(studio[4][6], (240, 40))
    pair.save("people/p4/behind-someone.png")
    shutil.copy(FACELESS[0], "people/p5/coffee.png")
    Path("people/p5/empty.jpg").touch()

    status, found = run("audit people --report audit.html")
    assert {(Path(row["path"]).name, row["person"], row["likely"]) for row in found["misfiled"]} == {
        ("moved.png", "p0", "p1"),
        ("outsider.png", "p2", None),
        ("outsider.jpg", "p2", None),
    }
    assert (status, found["same_person"]) == (2, [["<b>", "p3"]])
    assert found["duplicates"] == [["people/p2/outsider.jpg", "people/p2/outsider.png"]]
    assert [row["path"] for row in found["unchecked"] + found["failed"]] == [
        "people/p5/coffee.png",
        "people/p5/empty.jpg",
    ]
    page = Path("audit.html").read_text()
    assert ("likely p1" in page, "<b>" in page, "not shown" in page) == (True, False, False)


def test_one_photo_is_enough_to_run(run):
    Path("people/Grace").mkdir(parents=True)
    head(HOPPER).save("people/Grace/0.jpg")
    status, found = run("audit people --report audit.html")
    assert (status, any(found.values())) == (0, False)
