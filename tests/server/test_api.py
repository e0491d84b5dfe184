import base64
import io
import json
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image
from server.portraits import clip, couple, encoded, files, photo, picture

from mien.images import load_image
from mien.model.explanation import explain

NAMES = ["<b>x</b>", "=1+1", "O'Neil", "李雷", "a/b", "../..", "..", "50% & more?#", 'say "hi"; DROP TABLE people']
HOPPER, HOPPER_AGAIN, COLLINS = photo("hopper"), photo("hopper", 4), photo("collins")


def as_json(result):
    return json.loads(json.dumps(result.to_dict()))


def refusal(response):
    return response.status_code, response.json()["error"]


@pytest.mark.parametrize(
    ("a", "b", "rates"),
    [(HOPPER, HOPPER_AGAIN, {}), (HOPPER, COLLINS, {"far": 0.01, "frr": 0.05}), ([HOPPER, HOPPER_AGAIN], COLLINS, {})],
    ids=["same", "rates", "pooled"],
)
def test_verify_agrees_with_the_library(plain, model, a, b, rates):
    answer = plain.post("/verify", files=files(a=a, b=b), data=rates).json()
    assert answer == as_json(model.verify(a, b, **rates)) | {"explanation": None}


def test_explanation_agrees_with_the_library(plain, model):
    answer = plain.post("/verify", files=files(a=HOPPER, b=COLLINS), data={"explain": "true"}).json()
    expected = explain(model, HOPPER, COLLINS)
    assert answer["explanation"]["regions"] == pytest.approx(expected.regions)
    assert answer["probability"] == pytest.approx(expected.result.probability)
    png = base64.b64decode(answer["explanation"]["picture"].removeprefix("data:image/png;base64,"))
    assert Image.open(io.BytesIO(png)).convert("RGB").tobytes() == expected.picture().tobytes()


def test_a_small_face_in_a_large_photo_is_read_as_finely_as_by_the_library(plain, model):
    canvas = Image.new("RGB", (2600, 600), "grey")
    canvas.paste(picture("hopper").reduce(2), (900, 100))
    large = encoded(canvas)
    expected = model.compare(model.embed(large), model.embed(HOPPER)).score
    assert model.verify(large, HOPPER).score == explain(model, large, HOPPER).result.score == expected
    assert plain.post("/verify", files=files(a=large, b=HOPPER)).json()["score"] == expected
    assert model.verify(load_image(large), HOPPER).score != expected


def test_a_clip_goes_wherever_a_photo_does(plain):
    answer = plain.post("/verify", files=files(a=clip("hopper"), b=HOPPER), data={"explain": "1"}).json()
    assert (answer["verdict"], answer["a"]["photos"]) == ("same", 3)


def test_detect_agrees_with_the_library(plain, model):
    for content, count in ((couple(), 2), (photo("coffee"), 0)):
        faces = plain.post("/detect", files=files(photo=content)).json()["faces"]
        assert faces == [face.to_dict() for face in model.detect(content)]
        assert len(faces) == count


@pytest.mark.parametrize(
    ("sides", "fields", "code", "words"),
    [
        ({"b": photo("coffee")}, {}, "no_face", "b (b0.jpg): no face"),
        ({"b": photo("coffee")}, {"explain": "1"}, "no_face", "b (b0.jpg): no face"),
        ({"b": [HOPPER, b""]}, {}, "bad_image", "b (b1.jpg): the file is empty"),
        ({"b": HOPPER[:900]}, {}, "bad_image", "truncated"),
        ({"b": b"photo.jpg"}, {}, "bad_image", "not an image"),
        ({}, {"b": "photo.jpg"}, "invalid", "b: must be an uploaded file"),
        ({}, {}, "invalid", "either b or name"),
        ({"b": HOPPER}, {"name": "x"}, "invalid", "either b or name"),
        ({}, {"name": "x", "explain": "1"}, "invalid", "explain needs b"),
        ({"b": HOPPER}, {"far": "nan"}, "invalid", "far must be"),
        ({"b": HOPPER}, {"far": "1e-30"}, "invalid", "calibration"),
        ({"b": HOPPER}, {"frr": "low"}, "invalid", "frr: "),
        ({"b": HOPPER}, {"fra": "0.01"}, "invalid", "fra: "),
        ({"b": HOPPER}, {"face": "all"}, "invalid", "face: "),
        ({"b": HOPPER}, {"box": "1,2,3,4"}, "invalid", "one for each of the 2 photos"),
        ({"b": HOPPER}, {"box": ["", "1,2,3"]}, "invalid", "box: "),
        ({"b": HOPPER}, {"box": ["", "1,2,nan,4"]}, "invalid", "b (b0.jpg): box must be"),
        ({"b": couple()}, {"face": "only"}, "several_faces", "b (b0.jpg): 2 faces"),
        ({"b": HOPPER, "far": HOPPER}, {}, "invalid", "far: "),
    ],
)
def test_bad_input_is_named(plain, sides, fields, code, words):
    response = plain.post("/verify", files=files(a=HOPPER, **sides), data=fields)
    assert refusal(response) == (422, code)
    assert words in response.json()["detail"]


def test_other_mistakes_have_the_same_shape(plain):
    pair = files(a=HOPPER, b=HOPPER)
    assert refusal(plain.post("/verify", data={"a": "a.jpg", "b": "b.jpg"})) == (415, "not_multipart")
    assert refusal(plain.post("/verify?far=0.01", files=pair)) == (422, "invalid")
    assert refusal(plain.post("/verify", files=files(a=[b"x"] * 33))) == (400, "malformed")
    assert refusal(plain.post("/detect", files=files(photo=[HOPPER] * 2))) == (422, "invalid")
    assert refusal(plain.get("/verify")) == (405, "wrong_method")
    assert refusal(plain.get("/static/%2e%2e/app.py")) == refusal(plain.get("/docs")) == (404, "not_found")
    assert refusal(plain.get("/people")) == (404, "no_gallery")


def test_damaged_forms_are_never_a_server_error(club):
    rng = random.Random(0)
    request = club.build_request("POST", "/", files=files(a=b"1", b=b"2", photo=b"3"), data={"name": "x", "far": 0.01})
    boundary = request.headers["content-type"].partition("=")[2].encode()
    parts = request.read().replace(boundary, b"cut").split(b"--cut")[1:-1]
    for _ in range(200):
        body = bytearray(b"--cut".join([b"", *rng.choices(parts, k=rng.randrange(4)), b"--\r\n"]))
        for _ in range(rng.randrange(3)):
            place = rng.randrange(len(body))
            body[place : place + rng.randrange(3)] = rng.randbytes(1)
        path = rng.choice(["/verify", "/detect", "/enroll", "/identify"])
        response = club.post(path, content=bytes(body), headers={"Content-Type": "multipart/form-data; boundary=cut"})
        assert refusal(response)[0] in (400, 422)


def test_a_member_from_enrolment_to_removal(club, gallery):
    def enroll():
        return club.post("/enroll", files=files(photo=HOPPER), data={"name": "Grace"}).json()

    def identify(content):
        return club.post("/identify", files=files(photo=content)).json()

    def claim(content):
        return club.post("/verify", files=files(a=content), data={"name": "Grace"})

    assert enroll() == {"name": "Grace", "added": 1, "templates": 1, "warning": None, "refused": []}
    assert enroll()["added"] == gallery.enroll("Grace", HOPPER).added == 0
    assert identify(HOPPER_AGAIN) == as_json(gallery.identify(HOPPER_AGAIN))
    assert (identify(HOPPER_AGAIN)["name"], identify(COLLINS)["name"]) == ("Grace", None)
    assert claim(HOPPER_AGAIN).json()["verdict"] == "same" != claim(COLLINS).json()["verdict"]
    assert club.delete("/people", params={"name": "Grace"}).json() == {"removed": "Grace"}
    assert (
        refusal(club.delete("/people", params={"name": "Grace"})) == refusal(claim(HOPPER)) == (404, "unknown_person")
    )
    assert identify(HOPPER)["name"] is None


def test_a_failed_enrolment_adds_nothing(club):
    ambiguous = club.post("/enroll", files=files(photo=[HOPPER, couple()]), data={"name": "Grace"})
    assert refusal(ambiguous) == (422, "several_faces")
    assert "photo1.jpg" in ambiguous.json()["detail"]
    for name in ("", " ", "a\0b", "x" * 201):
        assert refusal(club.post("/enroll", files=files(photo=HOPPER), data={"name": name})) == (422, "invalid")
    assert club.get("/people").json() == []


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(club, name):
    assert club.post("/enroll", files=files(photo=HOPPER), data={"name": name}).json()["name"] == name
    assert club.get("/people").json() == [{"name": name, "templates": 1}]
    assert club.post("/identify", files=files(photo=HOPPER)).json()["name"] == name
    assert club.post("/verify", files=files(a=HOPPER), data={"name": name}).json()["verdict"] == "same"
    assert club.delete("/people", params={"name": name}).json() == {"removed": name}


def test_changes_by_another_process_are_seen(club, gallery, tmp_path):
    def elsewhere(*arguments):
        subprocess.run([sys.executable, "-m", "mien", *arguments], check=True, capture_output=True)
        return club.post("/identify", files=files(photo=HOPPER_AGAIN)).json()["name"]

    (tmp_path / "grace.jpg").write_bytes(HOPPER)
    assert elsewhere("enroll", gallery.path, "--name", "Grace", tmp_path / "grace.jpg") == "Grace"
    assert elsewhere("gallery", "remove", gallery.path, "Grace") is None


def text(content):
    return base64.b64encode(content).decode()


def test_json_gives_the_same_answers_as_a_form(plain):
    expected = plain.post("/verify", files=files(a=HOPPER, b=COLLINS), data={"far": 0.01}).json()
    spellings = [
        text(COLLINS),
        [f"data:image/jpeg;base64,{text(COLLINS)}"],
        base64.encodebytes(COLLINS).decode(),
        base64.urlsafe_b64encode(COLLINS).decode().rstrip("="),
    ]
    for b in spellings:
        assert plain.post("/verify", json={"a": text(HOPPER), "b": b, "far": 0.01, "name": None}).json() == expected


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"photo": "QUJD', 400),
        ('["QUJD"]', 400),
        ('{"photo": "\\ud800"}', 400),
        ("[" * 900, 400),
        ('{"photo": [%s 0]}' % ("{}," * 100_000), 400),
        ('{"photo": "photos/me.jpg"}', 422),
        ('{"photo": "data:image/png,abc"}', 422),
        ('{"photo": [{"a": 1}]}', 422),
        ('{"photo": []}', 422),
        ('{"photo": "QUJD", "box": {"x": 1}}', 422),
        ('{"photo": "QUJD", "%s": null}' % ("x" * 1000), 422),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_json_is_refused_in_a_line(plain, body, status):
    response = plain.post("/embed", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status and len(response.text) < 200


def test_a_form_that_is_cut_anywhere_enrols_nothing(club):
    request = club.build_request("POST", "/", files=files(photo=[HOPPER, HOPPER_AGAIN]), data={"name": "Grace"})
    body, kind = request.read(), {"Content-Type": request.headers["content-type"]}
    second = body.rindex(b"Content-Disposition")
    for end in (second - 20, second, second + 30, second + 5000, len(body) - 40, len(body) - 4):
        assert refusal(club.post("/enroll", content=body[:end], headers=kind)) == (400, "malformed")
    assert club.get("/people").json() == []


def test_a_template_goes_wherever_a_photo_does(club, model):
    embedded = club.post("/embed", files=files(photo=HOPPER)).json()
    template = embedded["template"]
    assert template == text(model.embed(HOPPER).to_bytes())
    assert (embedded["embedding"], embedded["fault"]) == (model.fingerprint, None)
    answer = club.post("/verify", files=files(b=HOPPER_AGAIN), data={"a": template}).json()
    assert answer["score"] == model.verify(HOPPER, HOPPER_AGAIN).score
    assert club.post("/enroll", json={"name": "Grace", "photo": template}).json()["added"] == 1
    assert club.post("/identify", files=files(photo=model.embed(HOPPER_AGAIN).to_bytes())).json()["name"] == "Grace"
    for path, fields, words in [
        ("/detect", {"photo": template}, "is a template"),
        ("/verify", {"a": template, "b": template, "explain": True}, "needs photos"),
        ("/identify", {"photo": text(bytes(8) + base64.b64decode(template)[8:])}, f"of embedding {model.fingerprint}"),
        ("/identify", {"photo": template[:-8]}, "embed the photo again"),
    ]:
        assert words in club.post(path, json=fields).json()["detail"]


def test_a_forged_template_is_never_a_server_error(club, gallery, model):
    gallery.enroll("Grace", HOPPER)
    real, rng = model.embed(HOPPER), np.random.default_rng(0)
    for _ in range(40):
        quality = real.quality.copy()
        quality[rng.integers(len(quality))] = rng.choice([0, -1, 1e-40, 1e5, -1e5, 3e38, np.nan])
        forged = text(replace(real, quality=quality, vector=real.vector * rng.integers(2, dtype=np.int8)).to_bytes())
        assert club.post("/identify", json={"photo": [forged, text(real.to_bytes())]}).status_code in (200, 422)


def test_any_face_of_a_photo_can_be_chosen(club):
    boxes = club.post("/preview", files=files(photo=couple())).json()["boxes"]
    left, right = sorted(boxes)
    for box, who in ((left, HOPPER), (right, COLLINS)):
        answer = club.post("/verify", json={"a": text(who), "b": text(couple()), "box": [None, box]}).json()
        assert answer["verdict"] == "same"
    for box, name in ((left, "Grace"), (right, "Eileen")):
        fields = {"name": name, "box": ",".join(map(str, box))}
        assert club.post("/enroll", files=files(photo=couple()), data=fields).json()["added"] == 1
    assert club.post("/identify", json={"photo": text(couple()), "box": right}).json()["name"] == "Eileen"
    faces = club.post("/identify", files=files(photo=couple()), data={"face": "all"}).json()["faces"]
    assert {each["name"]: each["face"]["box"] for each in faces} == {"Grace": left, "Eileen": right}
    assert club.post("/identify", files=files(photo=photo("coffee")), data={"face": "all"}).json() == {"faces": []}


def test_different_holds_for_every_face_as_in_the_library(club, gallery, model):
    gallery.enroll("Eileen", COLLINS)
    assert model.verify(couple(), COLLINS).verdict != "different"
    for more in ({"b": text(COLLINS)}, {"name": "Eileen"}):
        assert club.post("/verify", json={"a": text(couple())} | more).json()["verdict"] != "different"


@pytest.mark.parametrize("kind", ["HEIF", "TIFF", "WEBP"])
def test_a_preview_is_upright_in_any_format(plain, kind, monkeypatch):
    monkeypatch.setitem(Image.SAVE, "HEIF", pillow_heif.as_plugin._save_heif)
    upright, exif = picture("hopper").reduce(2), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    answer = plain.post(
        "/preview", files=files(photo=encoded(upright.rotate(90, expand=True), kind, exif=exif.tobytes()))
    ).json()
    shown = Image.open(io.BytesIO(base64.b64decode(answer["picture"].partition(",")[2])))
    assert (tuple(answer["size"]), len(answer["boxes"])) == (upright.size, 1)
    assert np.abs(np.asarray(shown, float) - np.asarray(upright)).mean() < 10


def test_templates_are_shown_and_removed_and_members_renamed(club, gallery):
    gallery.enroll("Grace", [HOPPER, HOPPER_AGAIN])
    refused = club.post("/enroll", files=files(photo=HOPPER), data={"name": "Eileen"}).json()
    assert (refused["added"], refused["refused"][0]["member"]) == (0, "Grace")
    shown = club.get("/templates", params={"name": "Grace"}).json()
    assert shown == as_json(gallery.show("Grace"))
    first, second = ({"name": "Grace", "id": each["id"]} for each in shown["templates"])
    assert club.delete("/templates", params=first).json() == {"removed": first["id"]}
    assert refusal(club.delete("/templates", params=first)) == (404, "unknown_template")
    assert refusal(club.delete("/templates", params=second)) == refusal(club.delete("/templates")) == (422, "invalid")
    assert club.post("/enroll", files=files(photo=HOPPER), data={"name": "G", "force": True}).json()["added"] == 1
    assert refusal(club.post("/rename", json={"name": "G", "new": "Grace"})) == (422, "invalid")
    assert club.post("/rename", json={"name": "G", "new": "Grace", "merge": True}).json() == {"name": "Grace"}
    assert club.get("/people").json() == [{"name": "Grace", "templates": 2}]


def test_openapi_types_every_response(locked):
    description = locked.get("/openapi.json").json()
    operations = {each["operationId"]: each for path in description["paths"].values() for each in path.values()}
    assert {"verify", "detect", "enroll", "identify", "people", "remove", "health", "embed"} < set(operations)
    assert "security" in operations.pop("metrics")
    for name, operation in operations.items():
        assert set(operation["responses"]) == {"200", "4XX", "503"}
        assert all("$ref" in json.dumps(response) for response in operation["responses"].values())
        assert ("security" in operation) == (name not in ("health", "ready"))
    assert list(operations["verify"]["requestBody"]["content"]) == ["multipart/form-data", "application/json"]
    assert description["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
