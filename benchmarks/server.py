"""Throughput, latency and endurance of `mien serve` on loopback.

python benchmarks/server.py                    # throughput and latency
python benchmarks/server.py --against OLD/src  # latency beside another version of mien
python benchmarks/server.py --soak             # 20,000 requests, many of them malformed or oversized
"""

import argparse
import io
import itertools
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from command_inputs import film
from PIL import Image
from soak import soak
from wire import CLIENTS, made_up, portrait, post, post_json, request, serving, succeed

import mien
from mien._internal.parallel import cores, threaded

# A title, a photo's side, the gallery's members, and a clip's seconds.
SIZES = [
    ("250 px, 100 people", 250, 100, 1),
    ("1.2 MP, 1,000", 1100, 1000, 10),
    ("12 MP, 10,000", 3480, 10_000, 100),
]


def fill(gallery, count):
    """Up to `count` people, whose templates are shuffles of a real one."""
    real, rng = gallery.model.embed(portrait(1, 250)), np.random.default_rng(count)
    gallery.add(((f"member {number}", made_up(real, rng)) for number in range(gallery.count(), count)), force=True)


def template_id(port, gallery, photo):
    """The id that `photo` gets whenever it is enrolled."""
    succeed(port, [post("/enroll", name="Grace", photo=photo)])
    [template] = gallery.show("Grace").templates
    gallery.remove("Grace")
    return template.id


def clip(seconds):
    pictures = [Image.open(io.BytesIO(portrait(0, 480, turn))) for turn in range(-2, 3)]
    film(stream := io.BytesIO(), itertools.islice(itertools.cycle(pictures), seconds))
    return stream.getvalue()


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
    for _, side, people, length in SIZES:
        fill(gallery, people)
        a, b, c = (portrait(0, side, turn) for turn in (0, 3, -3))
        rounds = [
            ("enroll", post("/enroll", name="Grace", photo=b)),
            ("enroll a second", post("/enroll", name="Grace", photo=c)),
            ("remove a template", request(f"DELETE /templates?name=Grace&id={template_id(port, gallery, c)}")),
            ("verify", post("/verify", a=a, b=b)),
            ("verify, explained", post("/verify", a=a, b=b, explain=True)),
            ("verify a name", post("/verify", a=a, name="Grace")),
            ("detect", post("/detect", photo=a)),
            ("identify", post("/identify", photo=a)),
            ("identify, all", post("/identify", photo=a, face="all")),
            ("identify, a clip", post("/identify", photo=clip(length))),
            ("embed, as JSON", post_json("/embed", photo=a)),
            ("preview", post("/preview", photo=a)),
            ("templates", request("GET /templates?name=Grace")),
            ("list", request("GET /people")),
            ("rename", post("/rename", name="Grace", new="Hopper")),
            ("remove", request("DELETE /people?name=Hopper")),
            *((path, request(f"GET /{path}")) for path in ("health", "ready", "metrics", "openapi.json")),
            ("the page", request("GET /")),
        ]
        seconds = succeed(port, [message for _, message in rounds] * repeats)
        for place, (name, _) in enumerate(rounds):
            rows.setdefault(name, []).append(statistics.median(seconds[place :: len(rounds)]))
    print(f"{'Median latency, ms':18}", *(f"{title:>19}" for title, *_ in SIZES))
    for name, medians in rows.items():
        print(f"{name:18}", *(f"{1000 * median:19.1f}" for median in medians))
    print("The clips are 480 pixels wide, and last", ", ".join(f"{size[-1]} s" for size in SIZES))


def against(source, rounds=5, repeats=20):
    """Both versions serve at once, without a gallery, and take turns."""
    a, b, other = portrait(0, 250), portrait(0, 250, 3), portrait(1, 250)
    jobs = {
        "detect": post("/detect", photo=a),
        "explained, same": post("/verify", a=a, b=b, explain=True),
        "explained, different": post("/verify", a=a, b=other, explain=True),
    }
    print(f"{'250 px, one thread':22}{'median ms':>10}{'other':>8}{'ratio':>7}{'CPU ms':>10}{'other':>8}{'ratio':>7}")
    with serving("--jobs", 1) as ours, serving("--jobs", 1, source=source) as theirs:
        for name, message in jobs.items():
            seconds, processor = ([], []), np.zeros(2)
            for _, (side, (port, server)) in itertools.product(range(rounds), enumerate((ours, theirs))):
                succeed(port, [message])
                before = sum(server.cpu_times()[:2])
                seconds[side].extend(succeed(port, [message] * repeats))
                processor[side] += sum(server.cpu_times()[:2]) - before
            pairs = 1000 * np.median(seconds, axis=1), 1000 * processor / (rounds * repeats)
            print(f"{name:22}" + "".join(f"{new:10.1f}{old:8.1f}{new / old:7.2f}" for new, old in pairs))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--soak", type=int, nargs="?", const=20_000, metavar="REQUESTS")
    parser.add_argument("--seconds", type=float, default=12, help="of throughput, for each of library and service")
    parser.add_argument("--against", metavar="FOLDER", help="that holds another version of the package")
    options = parser.parse_args()
    if options.against:
        return against(options.against)
    with (
        tempfile.TemporaryDirectory() as folder,
        mien.Gallery(Path(folder, "people.db")) as gallery,
        serving("--gallery", gallery.path) as (port, server),
    ):
        if options.soak:
            soak(port, server, options.soak)
        else:
            throughput(port, server, gallery.model, options.seconds)
            latency(port, gallery)


if __name__ == "__main__":
    main()
