import pytest
from portraits import COLLINS, HOPPER, retaken


@pytest.fixture
def club(tmp_path, monkeypatch):
    """The working folder holds `club/`, with three photos each of two people, one bad file and some junk."""
    monkeypatch.chdir(tmp_path)
    for name, portrait in (("Grace", HOPPER), ("李雷", COLLINS)):
        (tmp_path / "club" / name).mkdir(parents=True)
        for take in range(3):
            retaken(portrait, take).save(f"club/{name}/{take}.jpg")
    (tmp_path / "club/Grace/empty.jpg").touch()
    (tmp_path / "club/Grace/Thumbs.db").touch()
    return tmp_path / "club"
