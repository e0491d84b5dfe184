"""The time and memory that reading photos, clips and tables takes.

    python benchmarks/decoding.py photos [--megapixels 12] [--only NAME]
    python benchmarks/decoding.py clip
    python benchmarks/decoding.py table

Peak memory is that of a fresh process, less what it held before the work, as Linux reports it.
Times are processor time.
"""

import argparse
import io
import itertools
import multiprocessing
import re
import tempfile
import time
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import pillow_heif
import tifffile
from PIL import Image
from skimage.data import astronaut
from timing import processor_seconds

from mien import images, video
from mien.datasets.tables import read_pairs


def saved(kind, mode="RGB", **options):
    return lambda pixels, path: Image.fromarray(pixels).convert(mode).save(path, kind, **options)


def deep_png(pixels, path):
    path.write_bytes(cv2.imencode(".png", pixels.astype(np.uint16) * 16)[1])


WRITERS = {
    "JPEG": saved("JPEG", quality=90),
    "JPEG, progressive": saved("JPEG", quality=90, progressive=True),
    "PNG": saved("PNG", compress_level=1),
    "PNG, alpha": saved("PNG", "RGBA", compress_level=1),
    "PNG, 12 of 16 bits": deep_png,
    "GIF": saved("GIF", "L"),
    "BMP": saved("BMP"),
    "PPM": saved("PPM"),
    "TIFF, one LZW strip": saved("TIFF", compression="tiff_lzw", strip_size=2**31 - 1),
    "TIFF, float": lambda pixels, path: tifffile.imwrite(path, pixels / np.float32(255), photometric="rgb"),
    "WebP": saved("WEBP", "RGBA", lossless=True, method=0, quality=0),
    "HEIC": lambda pixels, path: pillow_heif.from_pillow(Image.fromarray(pixels)).save(
        path, chroma=444, enc_params={"preset": "ultrafast"}
    ),
    "HEIC, 10 bits, alpha": lambda pixels, path: pillow_heif.from_bytes(
        "RGBA;16", pixels.shape[1::-1], (np.dstack([pixels, pixels[..., 0]]).astype(np.uint16) * 257).tobytes()
    ).save(path, chroma=444, enc_params={"preset": "ultrafast"}),
    "AVIF": saved("AVIF", speed=10, subsampling="4:4:4"),
    "JPEG 2000": saved("JPEG2000", "RGBA", quality_layers=[200], irreversible=True),
}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def measure(function, path):
    before, start = megabytes("VmRSS"), time.process_time()
    function(path)
    return megabytes("VmHWM") - before, time.process_time() - start


def in_a_fresh_process(function, path):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(measure, (function, path))


def scene(width, height):
    return cv2.resize(astronaut(), (width, height))


def write_photo(kind, megapixels, path):
    width = round((megapixels * 1e6 * 4 / 3) ** 0.5)
    WRITERS[kind](scene(width, width * 3 // 4), path)


def photos(path, megapixels, only):
    for kind in only or WRITERS:
        in_a_fresh_process(partial(write_photo, kind, megapixels), path)
        peak, seconds = in_a_fresh_process(images.load_image, path)
        bound = images.decoding_bytes(path) / 1e6
        print(f"{kind:22} {seconds:6.2f} s   peak {peak:5.0f} MB   bound from the header {bound:5.0f} MB", flush=True)
    grain = np.random.default_rng(0).integers(-4, 5, (3000, 4000, 1), np.int16)
    saved("JPEG", quality=90)((scene(4000, 3000) + grain).clip(0, 255).astype(np.uint8), stream := io.BytesIO())
    for side in (images.MAX_SIDE, 1200, 600):
        seconds = processor_seconds(min, partial(images.load_image, max_side=side), stream.getvalue(), repeats=7)
        print(f"12-megapixel JPEG with grain, max_side={side}: {1000 * seconds:.1f} ms")


def clip(path, seconds=10, rate=30):
    """A moving picture with grain, in 720p H.264 at 4 Mbit/s."""
    picture, random = scene(1280 + seconds * rate, 720), np.random.default_rng(0)
    grains = [random.integers(0, 6, (720, 1280, 3), np.uint8) for _ in range(7)]
    with av.open(path, "w", format="mp4") as output:
        options = {"preset": "veryfast", "threads": "1"}
        stream = output.add_stream("libx264", rate, width=1280, height=720, bit_rate=4_000_000, options=options)
        for index in range(seconds * rate):
            frame = cv2.add(picture[:, index : index + 1280], grains[index % 7])
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        output.mux(stream.encode())
    for ticks in (rate, 10, 5, 2):
        taken = processor_seconds(min, lambda each: sum(1 for _ in video.timed_frames(path, each)), ticks, repeats=2)
        print(f"{ticks:2} frames a second: {seconds / taken:.0f} times real time")


def table(path):
    names = [f"photos/person{number:04}/1.jpg" for number in range(5000)]
    with path.open("w") as stream:
        stream.write("a,b\n")
        stream.writelines(f"{a},{b}\n" for a, b in itertools.islice(itertools.combinations(names, 2), 833_333))
    peak, seconds = in_a_fresh_process(read_pairs, path)
    print(f"{path.stat().st_size / 1e6:.0f} MB of pairs among 5,000 photos: {seconds:.1f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["photos", "clip", "table"])
    parser.add_argument("--megapixels", type=float, default=12)
    parser.add_argument("--only", action="append", choices=WRITERS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "photos": partial(photos, megapixels=arguments.megapixels, only=arguments.only),
            "clip": clip,
            "table": table,
        }
        jobs[arguments.job](Path(folder, "input"))
