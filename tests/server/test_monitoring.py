import logging

from prometheus_client.parser import text_string_to_metric_families
from server.portraits import files, photo

from mien.errors import GalleryUnavailableError
from mien.gallery.gallery import Gallery


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_count_requests_and_verdicts_and_hold_no_name(club, gallery):
    gallery.enroll("Grace", photo("hopper"))
    before = samples(club)
    club.post("/verify", files=files(a=photo("hopper", 4)), data={"name": "Grace"})
    club.post("/identify", files=files(photo=photo("collins")))
    club.get("/people/Grace")
    after = samples(club)
    for key in [
        ("mien_requests_total", "POST", "/verify", "200"),
        ("mien_requests_total", "GET", "other", "404"),
        ("mien_request_seconds_count", "/verify"),
        ("mien_verdicts_total", "same"),
        ("mien_identifications_total", "unknown"),
    ]:
        assert after[key] == before.get(key, 0) + 1
    assert after["mien_queue_waiting", "usual"] == 0
    assert "Grace" not in str(after)


def test_a_fault_is_logged_without_its_message(club, monkeypatch, caplog):
    monkeypatch.setattr(Gallery, "remove", lambda _, name: {}[name])
    with caplog.at_level(logging.INFO, "mien.server"):
        response = club.delete("/people", params={"name": "Grace"})
    assert (response.status_code, response.json()["error"]) == (500, "internal")
    logged = [record.getMessage() for record in caplog.records if record.name == "mien.server"]
    assert "unexpected KeyError at" in str(logged) and "Grace" not in str(logged) + response.text


def test_readiness_follows_the_database_and_health_does_not(locked, monkeypatch):
    def fail(_):
        raise GalleryUnavailableError("postgresql://mien@db/people: the database is unavailable")

    assert locked.get("/ready").json() == {"status": "ready"}
    monkeypatch.setattr(Gallery, "model", property(fail))
    response = locked.get("/ready")
    assert (response.status_code, response.json()["error"]) == (503, "gallery_unavailable")
    assert "postgresql" not in response.text
    assert locked.get("/health").status_code == 200
