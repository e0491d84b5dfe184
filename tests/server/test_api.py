import base64
import io
import json
import random
import subprocess
import sys

import av
import pytest
from PIL import Image
from server.portraits import files, photo, picture, twins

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
    assert Image.open(io.BytesIO(png)).tobytes() == expected.picture().tobytes()


def test_a_clip_goes_wherever_a_photo_does(plain):
    clip = io.BytesIO()
    with av.open(clip, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", 5, width=512, height=600)
        for turn in range(3):
            container.mux(stream.encode(av.VideoFrame.from_image(picture("hopper").rotate(turn))))
        container.mux(stream.encode())
    answer = plain.post("/verify", files=files(a=clip.getvalue(), b=HOPPER)).json()
    assert (answer["verdict"], answer["a"]["photos"]) == ("same", 3)


def test_detect_agrees_with_the_library(plain, model):
    for content, count in ((twins(), 2), (photo("coffee"), 0)):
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
        ({"b": HOPPER, "far": HOPPER}, {}, "invalid", "far: "),
    ],
)
def test_bad_input_is_named(plain, sides, fields, code, words):
    response = plain.post("/verify", files=files(a=HOPPER, **sides), data=fields)
    assert refusal(response) == (422, code)
    assert words in response.json()["detail"]


def test_other_mistakes_have_the_same_shape(plain):
    pair = files(a=HOPPER, b=HOPPER)
    assert refusal(plain.post("/verify", json={"a": "a.jpg", "b": "b.jpg"})) == (415, "not_multipart")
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

    assert enroll() == {"name": "Grace", "added": 1, "templates": 1, "warning": None}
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
    ambiguous = club.post("/enroll", files=files(photo=[HOPPER, twins()]), data={"name": "Grace"})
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


def test_openapi_types_every_response(locked):
    description = locked.get("/openapi.json").json()
    operations = {each["operationId"]: each for path in description["paths"].values() for each in path.values()}
    assert set(operations) == {"verify", "detect", "enroll", "identify", "people", "remove", "health"}
    for name, operation in operations.items():
        assert set(operation["responses"]) == {"200", "4XX", "503"}
        assert all("$ref" in json.dumps(response) for response in operation["responses"].values())
        assert ("security" in operation) == (name != "health")
    assert list(operations["verify"]["requestBody"]["content"]) == ["multipart/form-data"]
    assert description["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
