import json
import shutil

import pytest
from PIL import Image
from portraits import COLLINS, FACELESS, HOPPER, retaken, scene

import mien
from mien.cli import main


@pytest.fixture(scope="session")
def model():
    return mien.load()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Give the status of a command, and the JSON that it prints. The working folder is empty."""
    monkeypatch.chdir(tmp_path)
    return lambda line: (main([*line.split(), "--json"]), json.loads(capsys.readouterr().out or "null"))


@pytest.fixture
def album(run, tmp_path):
    """`album/` holds three photos of Hopper, two of Collins, one of both and one of neither."""
    (folder := tmp_path / "album").mkdir()
    for name, portrait, takes in (("grace", HOPPER, 3), ("=<i>eileen", COLLINS, 2)):
        for take in range(takes):
            retaken(portrait, take).save(folder / f"{name}{take}.jpg")
    scene((HOPPER, 300, 0, 0), (COLLINS, 260, 350, 30)).save(folder / "both.jpg")
    shutil.copy(FACELESS[0], folder / "coffee.png")
    return folder


@pytest.fixture(scope="session")
def studio(data):
    """For each of 12 people, ten studio portraits with a margin."""

    def framed(path):
        canvas = Image.new("L", (160, 160), 60)
        with Image.open(path) as portrait:
            canvas.paste(portrait, (34, 24))
        return canvas.convert("RGB")

    folders = sorted(folder for folder in data("orl").iterdir() if folder.is_dir())[:12]
    return [[framed(path) for path in sorted(folder.iterdir())] for folder in folders]
