import base64
import io
import os
import re
import shutil
from dataclasses import replace

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect, sync_playwright
from server.portraits import clip, couple, encoded, photo, picture
from server.proxy import tls_proxy

HOPPER, HOPPER_AGAIN, COLLINS = photo("hopper"), photo("hopper", 4), photo("collins")
NOT_SAME = re.compile("Different people|Not sure")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera shows Grace Hopper."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    film = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    film.write_bytes(HOPPER_AGAIN)
    flags = ["--disable-background-networking", "--no-proxy-server", "--use-fake-ui-for-media-stream"]
    flags += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"]
    flags += ["--host-resolver-rules=MAP door.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(ignore_https_errors=True, reduced_motion="reduce")


@pytest.fixture
def visit(tab, locked, key, gallery):
    """Opens the page. Afterwards, checks that nothing broke its policy, threw, or came from elsewhere."""
    faults, own = [], ["blob:", "data:"]
    listeners = {
        "request": lambda request: request.url.startswith(tuple(own)) or faults.append(request.url),
        "pageerror": lambda error: faults.append(error),
        "console": lambda line: "Failed to load resource" in line.text or faults.append(line.text),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(view="verify", *, unlocked=True, width=1100, site=str(locked.base_url)):
        own.append(site)
        tab.set_viewport_size({"width": width, "height": 700})
        tab.set_extra_http_headers({"X-API-Key": key} if unlocked else {})
        tab.goto(f"{site}/#{view}")
        return tab

    yield visit
    tab.unroute_all(behavior="ignoreErrors")
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def choose(page, picker, content, name="photo.jpg"):
    page.locator(f"{picker} input").set_input_files({"name": name, "mimeType": "image/jpeg", "buffer": content})


def drop(page, target, *contents):
    build = """(contents) => {
        const transfer = new DataTransfer();
        for (const text of contents) {
            transfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], "dropped.jpg"));
        }
        return transfer;
    }"""
    transfer = page.evaluate_handle(build, [base64.b64encode(each).decode() for each in contents])
    page.dispatch_event(target, "drop", {"dataTransfer": transfer})


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def hold(page, pattern):
    """A list that gathers matching requests, which wait until they are continued."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def camera_is_off(page):
    page.wait_for_function("() => [...document.querySelectorAll('video')].every((video) => !video.srcObject?.active)")
    return True


def test_each_photo_has_a_thumbnail_and_its_own_error(visit):
    page = visit()
    verdict = page.locator("#verdict")
    drop(page, "h1", HOPPER, HOPPER_AGAIN)
    expect(verdict.locator("h2")).to_have_text("Same person")
    expect(page.locator("#regions")).to_contain_text("Eyes")
    assert page.locator("#explanation img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 100

    choose(page, "#first", photo("coffee"), "<i>cup.jpg")
    expect(verdict).to_contain_text(re.compile("First person, .<i>cup.jpg.: no face found"))
    expect(page.locator("#first li")).to_contain_text(["✕", "no face found"])
    expect(page.locator("#explanation")).to_be_hidden()
    press(page, "Remove <i>cup.jpg")
    expect(verdict.locator("h2")).to_have_text("Same person")

    drop(page, "#second", COLLINS)
    expect(page.locator("#second .thumb img")).to_have_count(2)
    expect(verdict).to_contain_text("The photos of the second person seem to show different people.")
    drop(page, "#second", *(photo("hopper", turn) for turn in (1, 2, 3, 5)))  # now too few to move the pool
    expect(page.locator("#second li").nth(1)).to_contain_text("seems to show someone other than the rest")
    expect(verdict.locator("h2")).to_have_text("No answer")


def test_a_click_chooses_among_faces(visit):
    page = visit()
    drop(page, "h1", couple(), COLLINS)
    faces = page.locator("#first .face")
    expect(faces).to_have_count(2)
    stage = page.locator("#first .stage img").bounding_box()
    for across, verdict in ((0.25, NOT_SAME), (0.745, "Same person")):
        page.mouse.click(stage["x"] + across * stage["width"], stage["y"] + 0.33 * stage["height"])
        expect(page.locator("#verdict h2")).to_have_text(verdict)


def test_unsure_is_said_plainly_with_a_next_step(visit):
    page = visit()
    drop(page, "h1", encoded(picture("hopper").reduce(6).filter(ImageFilter.GaussianBlur(0.5))), HOPPER)
    expect(page.locator("#verdict h2")).to_have_text("Not sure")
    shown = page.locator("#verdict").inner_text()
    assert "first person" in shown and "Next: " in shown and "%" not in shown


def test_formats_that_browsers_lack_get_previews(visit):
    page = visit()
    pillow_heif.from_pillow(picture("hopper").reduce(2)).save(heic := io.BytesIO())
    drop(page, "#first", heic.getvalue(), encoded(picture("hopper"), "TIFF"), clip("hopper"))
    expect(page.locator("#first .thumb img")).to_have_count(3)
    for source in page.locator("#first .thumb img").evaluate_all("images => images.map((image) => image.src)"):
        shown = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))).convert("L").resize((32, 32))
        assert np.abs(np.asarray(shown, float) - picture("hopper").convert("L").resize((32, 32))).mean() < 12


def test_a_folder_is_named_and_a_changed_file_still_works(visit, tmp_path):
    page = visit()
    (file := tmp_path / "grace.jpg").write_bytes(HOPPER)
    page.locator("#first input").set_input_files(file)
    expect(page.locator("#first .face")).to_have_count(1)
    file.write_bytes(b"changed")
    choose(page, "#second", HOPPER_AGAIN)
    expect(page.locator("#verdict h2")).to_have_text("Same person")
    box = page.locator("#second .stage").bounding_box()
    drag = {
        "x": box["x"] + 9,
        "y": box["y"] + 9,
        "data": {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1},
    }
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step} | drag)
    expect(page.locator("#second .strip")).to_contain_text("If it is a folder")


def test_requests_show_progress_time_out_and_can_be_retried(visit, tab):
    tab.route("**/health*", lambda route: route.abort(), times=1)
    page = visit()
    expect(page.locator("#offline")).to_contain_text("can't be reached")
    # Long timers can be made to fire at once.
    page.evaluate("""() => {
        const wait = setTimeout;
        window.setTimeout = (then, delay) => (delay > 10000 && (window.expire = then), wait(then, delay));
    }""")
    choose(page, "#first", HOPPER)
    expect(page.locator("#offline")).to_be_empty()
    hold(page, "**/verify")
    choose(page, "#second", HOPPER_AGAIN)
    expect(page.locator("#verdict .busy")).to_have_text("Comparing…")
    page.evaluate("expire()")
    expect(page.locator("#verdict")).to_contain_text("took too long")
    page.unroute("**/verify")
    press(page, "Try again")
    expect(page.locator("#verdict h2")).to_have_text("Same person")


def test_identify_labels_every_face_and_keeps_no_stale_answer(visit, gallery):
    gallery.enroll("<b>Grace</b>", HOPPER)
    gallery.enroll("Eileen", COLLINS)
    page = visit("identify", width=320)
    choose(page, "#probe", couple())
    expect(page.locator("#probe .face")).to_have_text(["<b>Grace</b>", "Eileen"])
    press(page, "Eileen")
    expect(page.locator("#identity h2")).to_have_text("Eileen")
    expect(page.locator("#identity h2")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.get_by_label("Claimed name").fill("Eileen")
    page.keyboard.press("Enter")
    expect(page.locator("#identity h2")).to_have_text("Same person")
    page.keyboard.type("x")
    expect(page.locator("#identity")).to_contain_text("Press Check")
    page.get_by_label("Claimed name").clear()
    expect(page.locator("#identity h2")).to_have_text("Eileen")

    page.get_by_role("link", name="Gallery").click()
    for choice in ("Cancel", "Remove"):
        assert "Eileen" in gallery
        press(page, "Remove Eileen")
        press(page, choice, "#confirm")
    expect(page.locator("#count")).to_have_text("1 person")
    page.go_back()
    expect(page.locator("#probe .face")).to_have_text(["<b>Grace</b>", "Unknown"])
    expect(page.locator("#identity h2")).to_have_text("Not recognised")


def test_the_camera_adds_a_photo_names_people_live_and_turns_off(visit, gallery):
    gallery.enroll("Grace", HOPPER)
    page = visit()
    drop(page, "h1", HOPPER, photo("hopper", 2))
    press(page, "Camera", "#second")
    press(page, "Take photo")
    expect(page.locator("#second .thumb img")).to_have_count(2)
    expect(page.locator("#verdict h2")).to_have_text("Same person")
    assert camera_is_off(page)

    page.get_by_role("link", name="Identify").click()
    press(page, "Start live camera")
    expect(page.locator("#live .face")).to_have_text(["Grace"])
    gallery.remove("Grace")
    expect(page.locator("#live .face")).to_have_text(["Unknown"])
    page.go_back()
    assert camera_is_off(page)
    page.go_forward()
    press(page, "Camera", "#probe")
    expect(page.get_by_role("button", name="Take photo")).to_be_enabled()
    page.go_back()
    assert camera_is_off(page)
    expect(page.locator("#camera")).to_be_hidden()


def test_the_list_pages_sorts_and_searches(visit, gallery, model):
    names = ["adam", "Émile", "Eve", "O\u2019Neil", "Søren", "W" * 200, *(f"Zoe {n}" for n in range(1, 25)), "李雷"]
    real, rng = model.embed(COLLINS), np.random.default_rng(0)
    gallery.add([(name, replace(real, vector=rng.permutation(real.vector))) for name in names], force=True)
    page = visit("gallery", width=320)
    rows = page.locator("#people bdi")
    expect(rows).to_have_text(names[:25])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    press(page, "Next")
    expect(rows).to_have_text(names[25:])
    for typed, found in (
        ("EMI", ["Émile"]),
        ("o'n", [names[3]]),
        ("soren", ["Søren"]),
        ("24 zoe", ["Zoe 24"]),
        ("q", []),
    ):
        page.get_by_label("Find a name").fill(typed)
        expect(rows).to_have_text(found)


def test_enrolment_asks_first_and_keeps_newer_input(visit, gallery):
    gallery.enroll("Grace", HOPPER)
    page = visit("gallery")
    name = page.get_by_label("Name", exact=True)
    choose(page, "#newcomer", HOPPER_AGAIN)
    expect(page.locator("#newcomer .face")).to_have_count(1)
    name.fill("grace")
    held = hold(page, "**/enroll")
    for choice in ("Cancel", "Add photos"):
        assert not held
        press(page, "Enrol")
        press(page, choice, "#confirm")
    expect(page.locator("#enrolment")).to_have_text("Enrolling…")
    name.fill("Eileen")
    choose(page, "#newcomer", couple(), "next.jpg")
    expect(page.locator("#newcomer .face")).to_have_count(2)
    held[0].continue_()
    page.unroute("**/enroll")
    expect(page.locator("#enrolment")).to_contain_text("Enrolled 1 photo")
    expect(name).to_have_value("Eileen")
    expect(page.locator("#newcomer li")).to_have_count(1)

    press(page, "Enrol")
    expect(page.locator("#enrolment")).to_contain_text("next.jpg shows several faces")
    press(page, "Face 1 of 2")
    press(page, "Enrol")
    expect(page.locator("#enrolment")).to_contain_text("next.jpg seems to show the member Grace")
    press(page, "Face 2 of 2")
    press(page, "Enrol")
    expect(page.locator("#count")).to_have_text("2 people")

    press(page, "Details of Grace")
    press(page, "Remove photo 2")
    press(page, "Remove", "#confirm")
    expect(page.locator("#templates li")).to_have_count(1)
    page.get_by_label("New name").fill("Grace Hopper")
    press(page, "Rename")
    expect(page.locator("#people bdi")).to_have_text(["Eileen", "Grace Hopper"])
    assert gallery.people() == [("Eileen", 1), ("Grace Hopper", 1)]


def test_through_a_tls_proxy_the_key_prompt_is_cancelled_and_reopened(visit, gallery, locked, key, door_key, tmp_path):
    gallery.enroll("Grace", HOPPER)
    with tls_proxy(locked.base_url.port, tmp_path) as port:
        page = visit("gallery", unlocked=False, site=f"https://door.example:{port}")
        press(page, "Cancel", "#unlock")
        expect(page.locator("#listing")).to_contain_text("needs the service's key")
        expect(page.locator("#count")).to_have_text("People")
        press(page, "Enter key", "header")
        for entered, complaint in (("wrong", "That key was refused."), (door_key, "needs the main key")):
            page.locator("#unlock input").fill(entered)
            page.keyboard.press("Enter")
            expect(page.locator("#unlock[open]")).to_contain_text(complaint)
        page.locator("#unlock input").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator("#people bdi")).to_have_text(["Grace"])
        expect(page.locator("#listing")).to_be_empty()
        page.get_by_role("link", name="Identify").click()
        press(page, "Start live camera")  # browsers allow it only in a secure context
        expect(page.locator("#identity h2")).to_have_text("Grace")
        press(page, "Stop live camera")
