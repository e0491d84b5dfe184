import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from server.portraits import photo

NAMES = ["<b>x</b>", "=1+1", "O'Neil", "李雷", "a/b & c"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera shows Grace Hopper."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    film = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    film.write_bytes(photo("hopper", 4))
    flags = ["--disable-background-networking", "--no-proxy-server", "--use-fake-ui-for-media-stream"]
    flags += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(browser):
    """Opens the page. Afterwards, checks that nothing broke its policy, threw, or came from elsewhere."""
    page, faults = browser.new_page(), []

    def visit(client, view="verify"):
        own = (str(client.base_url), "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "responded with a status of 4" in line.text or faults.append(line.text))
        page.goto(f"{client.base_url}/#{view}")
        return page

    yield visit
    page.close()
    assert faults == []


def choose(page, picker, content, name="photo.jpg"):
    page.locator(f"{picker} input").set_input_files({"name": name, "mimeType": "image/jpeg", "buffer": content})


def drop(page, target, *contents):
    build = """(contents) => {
        const transfer = new DataTransfer();
        for (const bytes of contents) transfer.items.add(new File([new Uint8Array(bytes)], "dropped.jpg"));
        return transfer;
    }"""
    page.dispatch_event(target, "drop", {"dataTransfer": page.evaluate_handle(build, [list(c) for c in contents])})


def test_two_dropped_photos_get_a_verdict_and_an_explanation(visit, plain, model):
    page = visit(plain)
    drop(page, "h1", photo("hopper"), photo("hopper", 4))
    expect(page.locator("#verdict h2")).to_have_text("Same person")
    expect(page.locator("#verdict")).to_contain_text("at most 1 time in 1,000")
    expect(page.locator("#first rect")).to_have_attribute("width", re.compile(r"^[1-9]"))
    expect(page.locator("#regions")).to_contain_text("Eyes")
    assert page.locator("#explanation img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 100

    drop(page, "#second", photo("collins"))
    expect(page.locator("#verdict h2")).to_have_text(re.compile("Different people|Not sure"))
    shown = float(page.locator("#verdict b").inner_text().strip("<>%"))
    assert shown == pytest.approx(100 * model.verify(photo("hopper"), photo("collins")).probability, abs=0.11)

    choose(page, "#second", photo("coffee"), "<i>cup.jpg")
    expect(page.locator("#verdict")).to_contain_text("(<i>cup.jpg): no face found")
    expect(page.locator("#explanation")).to_be_hidden()
    page.get_by_role("link", name="Gallery").click()
    expect(page.locator("#no-gallery")).to_be_visible()


def test_the_camera_takes_a_photo_and_turns_off(visit, plain):
    page = visit(plain)
    choose(page, "#first", photo("hopper"))
    page.locator("#second").get_by_role("button", name="Camera").click()
    page.get_by_role("button", name="Take photo").click()
    expect(page.locator("#verdict h2")).to_have_text("Same person")
    assert page.locator("video").evaluate("video => video.srcObject.active") is False


def test_the_gallery_on_a_phone_keeps_names_as_text(visit, club, gallery):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    for name in [*NAMES[1:], "W" * 200]:
        gallery.enroll(name, photo("collins"))
    page = visit(club, "gallery")
    page.set_viewport_size({"width": 320, "height": 640})
    choose(page, "#newcomer", photo("hopper"))
    page.get_by_label("Name", exact=True).fill(NAMES[0])
    page.get_by_role("button", name="Enrol").click()
    expect(page.locator("#people bdi")).to_have_text(sorted([*NAMES, "W" * 200]))
    assert fits()

    page.get_by_role("link", name="Identify").click()
    choose(page, "#probe", photo("hopper", 4))
    expect(page.locator("#identity h2")).to_have_text(NAMES[0])
    assert fits()
    page.get_by_label("Claimed name").fill(NAMES[0])
    page.keyboard.press("Enter")
    expect(page.locator("#identity h2")).to_have_text("Same person")

    page.get_by_role("link", name="Gallery").click()
    for name, choice in ((NAMES[0], "Keep"), (NAMES[-1], "Remove")):
        page.get_by_role("button", name=f"Remove {name}").click()
        page.locator("#confirm").get_by_role("button", name=choice).click()
    expect(page.locator("#count")).to_have_text("5 people")
    assert NAMES[0] in gallery and NAMES[-1] not in gallery
    page.get_by_label("Find a name").fill("o'n")
    expect(page.locator("#people bdi")).to_have_text(["O'Neil"])


def test_the_page_asks_for_the_key(visit, locked, key):
    page = visit(locked)
    choose(page, "#first", photo("hopper"))
    choose(page, "#second", photo("hopper", 4))
    page.locator("#unlock input").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#unlock")).to_contain_text("That key was refused.")
    page.locator("#unlock input").fill(key)
    page.keyboard.press("Enter")
    expect(page.locator("#verdict h2")).to_have_text("Same person")
