"""Time mien beside its peers, in turn on the same photos and one thread: `make bench SFACE=NETWORK.onnx`."""

import argparse
import io
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from peers import Dlib, Lbph, SFaceShaped
from PIL import Image, ImageOps

import mien
from mien._internal.parallel import single_threaded
from mien.images import load_colour
from mien.images.folders import find_photos

PIPELINE = "YuNet and the SFace-shaped network"
_ROUND = 10  # photos in a turn, so that each contestant runs with warm caches and shares any noise


def enlarged(jpeg):
    """A 12-megapixel colour JPEG with the photo in its middle, and a camera's grain."""
    canvas = Image.new("RGB", (4000, 3000), "grey")
    canvas.paste(Image.open(io.BytesIO(jpeg)).convert("RGB").resize((3000, 3000), Image.BICUBIC), (500, 0))
    grain = np.random.default_rng(0).integers(-4, 5, (3000, 4000, 1))
    return encoded(Image.fromarray(np.clip(np.asarray(canvas) + grain, 0, 255).astype(np.uint8)))


def encoded(image):
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=90)
    return stream.getvalue()


def race(contestants, count):
    """The median milliseconds of processor time for each function of a photo's number."""
    times = {name: [] for name in contestants}
    for start in range(0, count, _ROUND):
        for name, function in contestants.items():
            for number in range(start, min(start + _ROUND, count)):
                began = time.process_time()
                with suppress(mien.NoFaceError):
                    function(number)
                times[name].append(1000 * (time.process_time() - began))
    return {name: statistics.median(values) for name, values in times.items()}


def show(job, medians):
    (_, ours), *peers = medians.items()
    for name, theirs in peers:
        print(f"| {job} | {ours:.2f} | {name} | {theirs:.2f} | {theirs / ours:.2f} |", flush=True)


def one_face(model, peers, size, photos):
    contestants = {"mien": model} | peers
    calls = {name: lambda number, each=each: each.embed(photos[number]) for name, each in contestants.items()}
    show(f"{size} JPEG to template", race(calls, len(photos)))


def group(portraits):
    """A 1080p JPEG of 20 portraits at their own size."""
    canvas = Image.new("RGB", (1920, 1080), "grey")
    for number, jpeg in enumerate(portraits):
        canvas.paste(Image.open(io.BytesIO(jpeg)), (67 + 384 * (number % 5), 10 + 270 * (number // 5)))
    return encoded(canvas)


def many_faces(model, sface, portraits):
    """The peer searches a third of the photo's size, where YuNet's least face matches mien's, and the whole of it."""
    photos = [group(portraits[start : start + 20]) for start in range(0, len(portraits) - 19, 20)]
    members = np.array([vector for jpeg in portraits[:100] if (vector := sface.embed(jpeg)) is not None])
    with tempfile.TemporaryDirectory() as folder, mien.Gallery(Path(folder, "people.db"), model) as gallery:
        templates = enumerate(model.embed_batch(portraits[-100:], jobs=1))
        gallery.add(((str(number), each) for number, each in templates if isinstance(each, mien.Template)), force=True)
        calls = {"mien": lambda number: gallery.identify_all(photos[number])}
        for side in (640, 1920):
            calls[f"{PIPELINE}, at {side} px"] = lambda n, side=side: (
                sface.embed_all(photos[n], side) @ members.T
            ).argmax(axis=1)
        faces = [f"{statistics.mean(len(call(n)) for n in range(len(photos))):.1f}" for call in calls.values()]
        show(f"1080p group photo to names (faces found: {', '.join(faces)})", race(calls, len(photos)))


def no_face(model, sface, scene):
    for side in (250, 720):
        colour = np.asarray(ImageOps.contain(scene, (side, side)))
        grey = np.asarray(Image.fromarray(colour).convert("L"))
        calls = {
            "mien": lambda _, grey=grey: model.detect(grey),
            "YuNet's one pass": lambda _, colour=colour, side=side: sface.detect(colour, side),
        }
        show(f"No face in {side} px, in any rotation", race(calls, 3 * _ROUND))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("network", type=Path, help="an ONNX network with SFace's layers")
    parser.add_argument("--model", default="default")
    parser.add_argument("--photos", type=int, default=200, help="at least 20")
    parser.add_argument("--large", type=int, default=10, help="12-megapixel photos; dlib takes seconds on each")
    parser.add_argument("--network-only", action="store_true", help="leave out dlib and LBPH")
    arguments = parser.parse_args()
    yunet = arguments.data / "models" / "face_detection_yunet_2023mar.onnx"
    paths = list(find_photos(arguments.data / "lfw" / "images"))
    small = [path.read_bytes() for path in paths[:: len(paths) // arguments.photos][: arguments.photos]]
    large = [enlarged(jpeg) for jpeg in small[: arguments.large]]
    model, sface = mien.load(arguments.model), SFaceShaped(arguments.network, yunet, 96)
    others = {} if arguments.network_only else {"dlib": Dlib(), "OpenCV's cascade and LBPH": Lbph()}

    print("| Job | mien, ms | Peer | Peer, ms | Peer / mien |\n|---|---|---|---|---|")
    with single_threaded():
        one_face(model, {PIPELINE: sface} | others, "250x250", small)
        one_face(model, {PIPELINE: sface} | others, "12-megapixel", large)
        many_faces(model, sface, small)
        no_face(model, sface, load_colour(arguments.data / "faceless" / "gravel.jpg"))


if __name__ == "__main__":
    main()
