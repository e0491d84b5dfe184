"""Throughput, latency and endurance of `mien serve` on loopback.

    python benchmarks/server.py          # throughput and latency
    python benchmarks/server.py --soak   # 20,000 requests, many of them malformed

The client sends prepared bytes over plain sockets, so that it leaves the cores to the server.
"""

import argparse
import asyncio
import io
import itertools
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import mien
from mien._internal.parallel import cores, threaded

CLIENTS = 32
PORMEASURES = [
    ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg", (50, 0, 470, 420)),
    ("skimage", "data/astronaut.png", (110, 0, 340, 230)),
]
SIZES = [("250 px, 100 people", 250, 100), ("1.2 MP, 1,000", 1100, 1000), ("12 MP, 10,000", 3480, 10_000)]


def portrait(which, side, turn=0.0):
    """A square JPEG. Grain gives a large one about the bytes of a camera's."""
    package, file, crop = PORMEASURES[which]
    image = Image.open(Path(find_spec(package).origin).parent / file).convert("RGB").crop(crop)
    pixels = np.asarray(image.rotate(turn, Image.Resampling.BICUBIC).resize((side, side)), np.int16)
    grain = np.random.default_rng(0).integers(-6, 7, (side, side, 1), np.int16)
    stream = io.BytesIO()
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(stream, "JPEG", quality=90)
    return stream.getvalue()


def form(**fields):
    """Bytes are sent as files, and all else as text."""
    parts = []
    for name, value in fields.items():
        filename, content = ('; filename="x.jpg"', value) if isinstance(value, bytes) else ("", str(value).encode())
        parts += [f'--cut-here\r\nContent-Disposition: form-data; name="{name}"{filename}\r\n\r\n'.encode(), content]
        parts += [b"\r\n"]
    return b"".join(parts) + b"--cut-here--\r\n"


def request(line, body=b"", **headers):
    usual = {"Host": "localhost", "Content-Type": "multipart/form-data; boundary=cut-here", "Content-Length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in (usual | headers).items())
    return f"{line} HTTP/1.1\r\n{head}\r\n".encode() + body


def post(path, **fields):
    return request(f"POST {path}", form(**fields))


class Abandoned(bytes):
    """A request whose sender hangs up halfway."""


def send(port, requests, clients=1):
    """The status and the seconds of each request, in the order in which they finish."""
    remaining, outcomes = iter(requests), []

    async def client():
        writer = None
        for message in remaining:
            if writer is None:
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
            start, status, length = time.perf_counter(), "abandoned", None
            writer.write(message)
            if not isinstance(message, Abandoned):
                head = await reader.readuntil(b"\r\n\r\n")
                status, length = head[9:12].decode(), re.search(rb"content-length: (\d+)", head)
                await (reader.readexactly(int(length[1])) if length else reader.read())
            outcomes.append((status, time.perf_counter() - start))
            if not length or status == "413" or b"connection: close" in head.lower():
                writer = writer.close()
        if writer:
            writer.close()

    async def run():
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(run())
    return outcomes


def succeed(port, requests, clients=1):
    statuses, seconds = zip(*send(port, requests, clients), strict=True)
    if set(statuses) != {"200"}:
        sys.exit(f"unexpected statuses: {Counter(statuses)}")
    return seconds


@contextmanager
def serving(gallery):
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", "--gallery", gallery.path]
    environment = {name: value for name, value in os.environ.items() if name != "MIEN_API_KEY"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            greeting = server.stderr.readline()
            port = int((re.search(r"127\.0\.0\.1:(\d+)", greeting) or sys.exit(greeting))[1])
            threading.Thread(target=sys.stderr.writelines, args=(server.stderr,), daemon=True).start()
            yield port, psutil.Process(server.pid)
        finally:
            server.terminate()
            server.wait()


def fill(gallery, count):
    """Up to `count` people, whose templates are shuffles of a real one."""
    real, rng = gallery.model.embed(portrait(1, 250)), np.random.default_rng(count)
    gallery.add(
        (f"member {number}", mien.Template(rng.permutation(real.vector), real.quality, real.embedding))
        for number in range(len(gallery.people()), count)
    )


def throughput(port, server, model, seconds):
    """The two take turns, so that a change in the machine's load falls on both."""

    def until(deadline, items):
        return itertools.takewhile(lambda _: time.perf_counter() < deadline, itertools.cycle(items))

    pairs = [(portrait(0, 250, turn), portrait(turn % 2, 250, -turn)) for turn in range(1, 9)]
    requests = [post("/verify", a=a, b=b) for a, b in pairs]
    ways = {
        "library": lambda end: list(threaded(lambda pair: model.verify(*pair), until(end, pairs))),
        "service": lambda end: succeed(port, until(end, requests), CLIENTS),
    }

    def clocks():
        return np.array([time.perf_counter(), time.process_time() + sum(server.cpu_times()[:2])])

    done, spent = Counter(), {name: np.zeros(2) for name in ways}
    ways["library"](time.perf_counter() + 1)
    for _, (name, way) in itertools.product(range(4), ways.items()):
        before = clocks()
        done[name] += len(way(before[0] + seconds / 4))
        spent[name] += clocks() - before
    rates = {name: done[name] / spent[name][0] for name in ways}
    print(f"Verifying pairs of 250-pixel photos on {cores()} cores, with {CLIENTS} clients")
    for name in ways:
        print(f"  {name}  {rates[name]:6.1f} a second  {1000 * spent[name][1] / done[name]:5.1f} ms of CPU each")
    print(f"  the service reaches {rates['service'] / rates['library']:.0%} of the library (target: 70%)\n")


def latency(port, gallery, repeats=7):
    rows = {}
    for _, side, people in SIZES:
        fill(gallery, people)
        a, b = portrait(0, side), portrait(0, side, 3)
        rounds = [
            ("enroll", post("/enroll", name="Grace", photo=b)),
            ("verify", post("/verify", a=a, b=b)),
            ("verify, explained", post("/verify", a=a, b=b, explain=True)),
            ("verify a name", post("/verify", a=a, name="Grace")),
            ("detect", post("/detect", photo=a)),
            ("identify", post("/identify", photo=a)),
            ("list", request("GET /people")),
            ("remove", request("DELETE /people?name=Grace")),
            ("health", request("GET /health")),
        ]
        seconds = succeed(port, [message for _, message in rounds] * repeats)
        for place, (name, _) in enumerate(rounds):
            rows.setdefault(name, []).append(statistics.median(seconds[place :: len(rounds)]))
    print(f"{'Median latency, ms':18}", *(f"{title:>19}" for title, *_ in SIZES))
    for name, medians in rows.items():
        print(f"{name:18}", *(f"{1000 * median:19.1f}" for median in medians))


def mixture(rng):
    """Endless requests: about half of them sound, and half malformed."""
    photos = [portrait(turn % 2, 250, turn) for turn in range(8)]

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
        (10, lambda: request(f"GET {rng.choice(['/people', '/health', '/', '/openapi.json'])}")),
        (6, lambda: post("/identify", photo=photo()[: rng.randrange(3000)])),
        (3, lambda: post("/identify", photo=damaged(photo(), 150))),
        (6, lambda: post("/verify", a=rng.randbytes(2000), b=photo())),
        (4, lambda: post("/verify", a="a.jpg", b="b.jpg")),
        (4, lambda: post("/verify", a=photo(), b=photo(), far=rng.choice(["nan", "-1", "1e999", "x", "1e-300"]))),
        (3, lambda: post("/enroll", name=rng.choice(["", "\0", "x" * 5000]), photo=photo())),
        (6, lambda: request("POST /verify", damaged(form(a=b"1", b=b"2", far=0.01), 300))),
        (3, lambda: request("POST /verify", b'{"a": 1}', **{"Content-Type": "application/json"})),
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
    requests, statuses, megabytes = mixture(random.Random(0)), Counter(), []
    for _ in range(10):
        statuses.update(status for status, _ in send(port, itertools.islice(requests, count // 10), CLIENTS))
        megabytes.append(round(server.memory_info().rss / 10**6))
    print(f"{statuses.total():,} requests from {CLIENTS} clients:", dict(sorted(statuses.items())))
    print("Resident MB after each tenth:", *megabytes)
    if any(status.startswith("5") for status in statuses):
        sys.exit("the server failed or shed a request")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--soak", type=int, nargs="?", const=20_000, metavar="REQUESTS")
    parser.add_argument("--seconds", type=float, default=12, help="of throughput, for each of library and service")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        mien.Gallery(Path(folder, "people.db")) as gallery,
        serving(gallery) as (port, server),
    ):
        if options.soak:
            soak(port, server, options.soak)
        else:
            throughput(port, server, gallery.model, options.seconds)
            latency(port, gallery)


if __name__ == "__main__":
    main()
