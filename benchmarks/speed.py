"""Time mien beside its peers, in turn on the same photos and one thread: `make bench SFACE=NETWORK.onnx`."""

import argparse
import io
import statistics
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from peers import Dlib, Lbph, SFaceShaped
from PIL import Image

import mien
from mien._internal.parallel import single_threaded
from mien.images import load_image
from mien.images.folders import find_photos

_ROUND = 10  # photos in a turn, so that each contestant runs with warm caches and shares any noise


def enlarged(jpeg):
    """A 12-megapixel colour JPEG with the photo in its middle, and a camera's grain."""
    canvas = Image.new("RGB", (4000, 3000), "grey")
    canvas.paste(Image.open(io.BytesIO(jpeg)).convert("RGB").resize((3000, 3000), Image.BICUBIC), (500, 0))
    grain = np.random.default_rng(0).integers(-4, 5, (3000, 4000, 1))
    stream = io.BytesIO()
    Image.fromarray(np.clip(np.asarray(canvas) + grain, 0, 255).astype(np.uint8)).save(stream, "JPEG", quality=90)
    return stream.getvalue()


def race(contestants, count):
    """The median milliseconds of each function of a photo's number."""
    times = {name: [] for name in contestants}
    for start in range(0, count, _ROUND):
        for name, function in contestants.items():
            for number in range(start, min(start + _ROUND, count)):
                began = time.perf_counter()
                with suppress(mien.NoFaceError):
                    function(number)
                times[name].append(1000 * (time.perf_counter() - began))
    return {name: statistics.median(values) for name, values in times.items()}


def show(job, medians):
    (_, ours), *peers = medians.items()
    for name, theirs in peers:
        print(f"| {job} | {ours:.2f} | {name} | {theirs:.2f} | {theirs / ours:.2f}x |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("network", type=Path, help="an ONNX network with SFace's layers")
    parser.add_argument("--photos", type=int, default=200)
    parser.add_argument("--large", type=int, default=3, help="12-megapixel photos; dlib takes seconds on each")
    arguments = parser.parse_args()
    yunet = arguments.data / "models" / "face_detection_yunet_2023mar.onnx"
    paths = list(find_photos(arguments.data / "lfw" / "images"))
    small = [path.read_bytes() for path in paths[:: len(paths) // arguments.photos][: arguments.photos]]
    large = [enlarged(jpeg) for jpeg in small[: arguments.large]]
    default, with_yunet = mien.load(), mien.load(detector=yunet)
    sface, dlib, lbph = SFaceShaped(arguments.network, yunet, 96), Dlib(), Lbph()

    print("| Job | mien, ms | Peer | Peer, ms | Ratio |\n|---|---|---|---|---|")
    with single_threaded():
        boxed = [(load_image(jpeg).grey, face.box) for jpeg in small for face in with_yunet.detect(jpeg)[:1]]
        chip = np.asarray(Image.open(io.BytesIO(small[0])).convert("RGB").resize((112, 112)))
        contestants = {
            "mien": lambda number: default.embed(boxed[number][0], box=boxed[number][1]),
            "SFace-shaped network": lambda number: sface.network(chip),
        }
        show("Face box to template", race(contestants, len(boxed)))
        for size, photos in (("250x250", small), ("12-megapixel", large)):
            for setting, contestants in (
                ("YuNet", {"mien": with_yunet, "YuNet and the SFace-shaped network": sface}),
                ("default settings", {"mien": default, "dlib": dlib, "OpenCV's cascade and LBPH": lbph}),
            ):
                calls = {name: lambda n, each=each, at=photos: each.embed(at[n]) for name, each in contestants.items()}
                calls["mien"](0)
                show(f"{size} JPEG to template, {setting}", race(calls, len(photos)))


if __name__ == "__main__":
    main()
