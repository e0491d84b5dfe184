"""Group photos, clips, identity cards and faulty folders, made up from portraits so that the truth is known."""

from importlib.resources import files
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageDraw

FPS = 25


class Stay(NamedTuple):
    person: int
    lane: int
    start: float
    end: float


def backdrop(size):
    with Image.open(files("skimage") / "data" / "rocket.jpg") as image:
        return image.convert("L").resize(size, Image.Resampling.BICUBIC)


def opened(path):
    with Image.open(path) as image:
        return image.convert("L")


def group_photo(portraits):
    """Twelve megapixels, with up to 30 portraits at their own size. Returns it, and the centre of each."""
    photo, centres = backdrop((4000, 3000)), []
    for number, portrait in enumerate(map(opened, portraits)):
        left, top = 200 + 641 * (number % 6), 150 + 571 * (number // 6)
        photo.paste(portrait, (left, top))
        centres.append(complex(left + portrait.width / 2, top + portrait.height / 2))
    return photo, centres


def stays(people, seconds, rng):
    """Each lane has a share of the people, who come one at a time for 4 to 15 seconds."""
    planned = []
    for lane in range(4):
        own, time, turn = range(lane, people, 4), rng.uniform(0, 10), 0
        while (end := time + rng.uniform(4, 15)) < seconds:
            planned.append(Stay(own[turn % len(own)], lane, time, end))
            time, turn = end + rng.uniform(0, 25), turn + 1
    return planned


def film(path, portraits, planned, seconds):
    """A 720p H.264 clip in which each portrait drifts, grows and tilts during its stays."""
    background, heads = backdrop((1280, 720)), [opened(each).crop((45, 25, 205, 225)) for each in portraits]
    with av.open(str(path), "w") as output:
        options = {"preset": "superfast", "crf": "23"}
        stream = output.add_stream("libx264", FPS, width=1280, height=720, options=options)
        stream.codec_context.thread_count = 1
        for number in range(seconds * FPS):
            frame, time = background.copy(), number / FPS
            for stay in (stay for stay in planned if stay.start <= time < stay.end):
                share, phase = (time - stay.start) / (stay.end - stay.start), time + stay.person
                size = round(160 * (0.7 + 0.7 * share)), round(200 * (0.7 + 0.7 * share))
                head = heads[stay.person].resize(size).rotate(8 * np.sin(phase), Image.Resampling.BILINEAR)
                frame.paste(head, (round(320 * stay.lane + 45 + 40 * np.sin(phase / 2)), round(40 + 380 * share)))
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "gray")))
        output.mux(stream.encode())


def shaken(portrait, count, rng):
    """Frames of a portrait's head, each with its own size, tilt and noise."""
    head = opened(portrait).crop((45, 25, 205, 225))
    for zoom in rng.uniform(0.7, 1.2, count):
        frame = Image.new("L", (260, 300), 128)
        size = round(160 * zoom), round(200 * zoom)
        frame.paste(head.resize(size).rotate(rng.uniform(-10, 10), Image.Resampling.BILINEAR), (30, 30))
        yield (np.asarray(frame) + rng.normal(0, 3, (300, 260))).clip(0, 255).astype(np.uint8)


def card(portrait, rng, second=None):
    """A card with a faint, smaller copy of its portrait, half the time under lettering; or with a `second` person."""
    picture = Image.new("L", (856, 540), 225)
    pen = ImageDraw.Draw(picture)
    for y in range(-20, 560, 7):
        pen.line([(x, y + 8 * np.sin(x / 23 + y / 40)) for x in range(0, 856, 4)], fill=195)
    heads = [opened(each).crop((45, 25, 205, 225)) for each in (portrait, second or portrait)]
    picture.paste(heads[0].resize((240, 300)), (40, 120))
    scale = rng.uniform(0.6, 0.8)
    small = heads[1].resize((round(240 * scale), round(300 * scale)))
    box = 620, 250, 620 + small.width, 250 + small.height
    picture.paste(Image.blend(picture.crop(box), small, 1 if second else rng.uniform(0.25, 0.6)), box[:2])
    if not second and rng.random() < 0.5:
        pen.text((560, rng.integers(280, 400)), "12 MAR 1980 X0412", fill=40, font_size=20)
    return picture


def faulty_labels(photos, rng, people=300, planted=50, split=10):
    """Labels for up to ten photos each of `people` with five or more, from `photos`, a list of paths for each name.

    Half of the `planted` photos are moved from one of these people to another, and half are of outsiders.
    Returns each photo's label, the planted photos, and the pairs of names that are one person.
    """
    names = rng.permutation([name for name in photos if len(photos[name]) >= 5])[:people].tolist()
    labels = {path: name for name in names for path in photos[name][:10]}
    for name in names[:split]:
        labels |= dict.fromkeys(photos[name][:10][1::2], f"{name}_again")
    outsiders = rng.permutation(sorted(photos.keys() - set(names)))[: planted - planted // 2].tolist()
    sources = names[split : split + planted // 2] + outsiders
    hosts = rng.choice(names[split + planted // 2 :], planted, replace=False).tolist()
    wrong = {photos[source][0]: host for source, host in zip(sources, hosts, strict=True)}
    return labels | wrong, set(wrong), {frozenset((name, f"{name}_again")) for name in names[:split]}
