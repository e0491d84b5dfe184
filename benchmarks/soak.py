"""`python benchmarks/server.py --soak`: sound, malformed and oversized requests, all at once. It needs Linux."""

import io
import itertools
import random
import re
import struct
import sys
import zlib
from collections import Counter
from pathlib import Path

from PIL import Image
from wire import CLIENTS, Abandoned, form, portrait, post, post_json, raw_json, request, send

import mien

MOST_MEGABYTES = 1000
RGB, PALETTE = 2, 3


def png(side, depth, colour_type):
    """A square of stripes, which takes little room until it is decoded. `side` is a multiple of 200."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    length = side * depth * (3 if colour_type == RGB else 1) // 8
    band = (b"\0" + bytes(length)) * 50 + (b"\0" + b"\xff" * length) * 50
    packer, checksum = zlib.compressobj(wbits=-15), 1
    packed = packer.compress(band) + packer.flush(zlib.Z_FULL_FLUSH)
    for _ in range(side // 100):
        checksum = zlib.adler32(band, checksum)
    chunks = [
        (b"IHDR", struct.pack(">IIBBBBB", side, side, depth, colour_type, 0, 0, 0)),
        (b"PLTE", b"\0\0\0\xff\xff\xff"),
        (b"IDAT", b"\x78\x9c" + packed * (side // 100) + packer.flush() + struct.pack(">I", checksum)),
        (b"IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)


def oversized():
    """Requests that take as much memory as is allowed, or would take more."""
    Image.effect_noise((8, 8), 50).save(gif := io.BytesIO(), "GIF", disposal=2)
    canvas = struct.pack("<HH", 13_800, 13_800)
    return [
        post("/detect", photo=png(11_000, 8, RGB)),
        post("/preview", photo=png(13_800, 1, PALETTE)),
        post("/detect", photo=gif.getvalue().replace(struct.pack("<HH", 8, 8), canvas)),
        post("/detect", photo=png(2400, 8, RGB)),
        post("/detect", photo=portrait(0, 250) + bytes(31_000_000)),
        post_json("/detect", photo=portrait(0, 250) + bytes(23_000_000)),
        raw_json("/enroll", b'{"name": "\\ud83d\\ude00' + b"x" * 31_000_000 + b'"}'),
        raw_json("/detect", b'{"photo": [' + b"{}," * 10_000_000 + b"{}]}"),
    ]


def mixture(rng):
    """Endless requests: about half of them sound, and half malformed."""
    photos = [portrait(turn % 2, 250, turn) for turn in range(8)]
    template, too_large = mien.load().embed(photos[0]).to_bytes(), png(13_800, 16, RGB)

    def photo():
        return rng.choice(photos)

    def name():
        return rng.choice(["<b>x</b>", "=1+1", "O'Neil", "李雷", "a/b", "Grace"])

    def damaged(content, reach):
        changed = bytearray(content)
        for _ in range(rng.randrange(1, 6)):
            changed[rng.randrange(min(reach, len(changed)))] = rng.randrange(256)
        return bytes(changed)

    kinds = [
        (15, lambda: post("/verify", a=photo(), b=photo())),
        (0.5, lambda: post("/verify", a=photo(), b=photo(), explain=True)),
        (5, lambda: post("/verify", a=photo(), name=name())),
        (2, lambda: post("/detect", photo=photo())),
        (10, lambda: post("/identify", photo=photo())),
        (2, lambda: post("/enroll", name=name(), photo=photo())),
        (0.2, lambda: request("DELETE /people?name=Grace")),
        (10, lambda: request(f"GET {rng.choice(['/people', '/health', '/', '/ready', '/metrics'])}")),
        (6, lambda: post("/identify", photo=photo()[: rng.randrange(3000)])),
        (3, lambda: post("/identify", photo=damaged(photo(), 150))),
        (6, lambda: post("/verify", a=rng.randbytes(2000), b=photo())),
        (4, lambda: post("/verify", a="a.jpg", b="b.jpg")),
        (4, lambda: post("/verify", a=photo(), b=photo(), far=rng.choice(["nan", "-1", "1e999", "x", "1e-300"]))),
        (3, lambda: post("/enroll", name=rng.choice(["", "\0", "x" * 5000]), photo=photo())),
        (6, lambda: request("POST /verify", damaged(form(a=b"1", b=b"2", far=0.01), 300))),
        (5, lambda: post_json("/verify", a=photo(), b=[photo()], box=[None, rng.choice([None, [60, 60, 130, 130]])])),
        (3, lambda: post_json(rng.choice(["/embed", "/preview"]), photo=photo())),
        (2, lambda: post_json("/identify", photo=photo(), face="all")),
        (3, lambda: post_json("/identify", photo=damaged(template, 60))),
        (6, lambda: raw_json("/verify", damaged(b'{"a": ["QUJD"], "b": "QUJD", "box": [null, [1, 2, 3, 4]]}', 99))),
        (0.5, lambda: post("/detect", photo=too_large)),
        (3, lambda: request("POST /detect", **{"Content-Length": 10**10})),
        (3, lambda: request("GET /people", **{rng.choice(["Host", "Origin"]): "other.example"})),
        (3, lambda: request(f"{rng.choice(['GET', 'PUT', 'DELETE'])} /people{rng.choice(['/%ff', '?name=%00'])}")),
        (3, lambda: b"\x16\x03not HTTP\r\n\r\n"),
        (3, lambda: Abandoned(post("/verify", a=photo(), b=photo())[:9000])),
    ]
    weights, makers = zip(*kinds, strict=True)
    while True:
        yield rng.choices(makers, weights)[0]()


def soak(port, server, count):
    """Each oversized request is sent once for every 2,000 others. A 503 is the right answer when memory is full."""
    rng, statuses, megabytes = random.Random(0), Counter(), []
    usual, large, rounds = mixture(rng), oversized(), -(-count // 2000)
    for _ in range(rounds):
        requests = list(itertools.islice(usual, count // rounds))
        requests[CLIENTS:CLIENTS] = rng.sample(large, len(large))
        statuses.update(status for status, _ in send(port, requests, CLIENTS))
        megabytes.append(round(server.memory_info().rss / 10**6))
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) * 1024 / 10**6
    print(f"{statuses.total():,} requests from {CLIENTS} clients:", dict(sorted(statuses.items())))
    print("Resident MB after each round:", *megabytes, f"and at the peak: {peak:.0f}")
    if statuses["500"] or peak > MOST_MEGABYTES:
        sys.exit("the server failed, or took too much memory")
