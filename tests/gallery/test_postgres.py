import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from members import numbered, real, strangers
from postgres import PASSWORD

import mien
from mien.cli import main


def test_replicas_that_start_and_write_together_lose_nothing(postgres):
    address, entries = postgres.database(), numbered(strangers(30))

    def replica(share):
        with mien.Gallery(address) as gallery:
            return [gallery.enroll(*entry, force=True).added for entry in share]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(replica, [entries[start::3] for start in range(3)])) == [[1] * 10] * 3
    with mien.Gallery(address, create=False) as gallery:
        assert [gallery.identify(template).name for _, template in entries] == list(dict(entries))


def test_a_gallery_outlasts_a_crash_of_its_database(postgres):
    address = postgres.database()
    with mien.Gallery(address) as busy, mien.Gallery(address) as idle:
        busy.enroll("Grace", real())
        postgres.stop()
        try:
            for action in (busy.people, lambda: busy.remove("Grace"), lambda: mien.Gallery(address)):
                with pytest.raises(mien.GalleryUnavailableError):
                    action()
        finally:
            postgres.start()
        assert busy.identify(real()).name == idle.identify(real()).name == "Grace"


def test_no_message_shows_a_password(postgres, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    address = postgres.database()
    mistakes = [address.replace(PASSWORD, PASSWORD + tail) for tail in ("", "x", "@x", "/x", "%zz")]
    mistakes += [address.replace("://", ":/"), address.replace("postgresql", "sql"), f"dbname=a password={PASSWORD}"]
    for mistake in mistakes:
        with pytest.raises(mien.GalleryError) as raised:
            mien.Gallery(mistake, create=False)
        assert PASSWORD not in "".join(traceback.format_exception(raised.value))
    with mien.Gallery(address) as gallery:
        gallery.enroll("Grace", real())
        assert PASSWORD not in repr(gallery)
    assert main(["gallery", "export", address, postgres.database(), "--json"]) == 0
    assert main(["gallery", "remove", address, "Grace"]) == 0
    assert PASSWORD not in "".join(capsys.readouterr())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "address", [f"postgresql://mien:{PASSWORD}@{PASSWORD}@db/club", f"postgresql://db/club?password={PASSWORD}"]
)
@pytest.mark.parametrize("command", [["serve"], ["gallery"], ["enroll", "members"], ["info"]])
def test_an_address_in_the_wrong_place_shows_no_password(capsys, command, address):
    assert main([*command, address]) == 2
    message = "".join(capsys.readouterr())
    assert "***" in message
    assert PASSWORD not in message
