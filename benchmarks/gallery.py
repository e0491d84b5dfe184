"""Measure the gallery: `python benchmarks/gallery.py DATA`, where DATA holds celeba/, lfw/, orl/ and yaleb/.

The figures for ORL and Yale B mean something only with a `--model` that has seen neither. A photo with no face found
counts as a miss. `--size 1000000` takes 3.5 GB of disk. `benchmarks/gallery_kills.py` kills writers.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import mien
from mien._internal.parallel import batches
from mien.faces.geometry import as_complex
from mien.images import load_image
from mien.images.folders import find_photos
from mien.training.conditions import painted

PARTS = ("naming", "strangers", "enrolment", "crowd")


class Faces:
    """Each person's templates, with None for a photo in which no face was found."""

    def __init__(self, data, model, cache, limit):
        self.data, self.model, self.cache, self.limit = data, model, cache, limit

    def of(self, folder, least=1, most=5, condition=None, limit=None):
        people = [sorted(find_photos(path)) for path in sorted((self.data / folder).iterdir()) if path.is_dir()]
        people = [photos for photos in people if len(photos) >= least][: limit or self.limit]
        rng = np.random.default_rng(0)
        people = [[photos[row] for row in rng.permutation(len(photos))[:most]] for photos in people]
        name = f"{self.model.fingerprint}-{folder.replace('/', '-')}-{least}-{most}-{condition}-{len(people)}.txt"
        if not (file := self.cache / name).exists():
            model = mien.load(self.model.to_bytes(), detector="none") if folder == "yaleb" else self.model
            rows = [",".join(embedded(model, photo, condition, rng) for photo in photos) for photos in people]
            file.write_text("\n".join(rows))
        rows = [row.split(",") for row in file.read_text().split("\n")]
        return [[mien.Template.from_bytes(bytes.fromhex(text)) if text else None for text in row] for row in rows]


def embedded(model, path, condition, rng):
    """In hexadecimal. Everyone wears the same mask or glasses, painted on the aligned face and then found afresh."""
    try:
        if condition is None:
            return model.embed(path, face="centre").to_bytes().hex()
        photo = load_image(path)
        chip = model.finder.align(photo, model.finder.one(photo, "centre")[0])
        image = painted(condition, chip.images[0], as_complex(chip.landmarks[0]), 0, rng)
        return model.embed(np.pad(image, 24, "edge"), face="centre").to_bytes().hex()
    except mien.NoFaceError:
        return ""


@contextmanager
def scratch(model):
    with tempfile.TemporaryDirectory() as folder, mien.Gallery(Path(folder, "g.db"), model) as gallery:
        yield gallery


def enrolled(people, each):
    return [(str(number), photo) for number, photos in enumerate(people) for photo in photos[:each] if photo]


def names_given(gallery, people, each):
    """For each later photo of each member: whether it got the right name, and whether it got a wrong one."""
    answers = [
        (str(number), photo and gallery.identify(photo).name)
        for number, photos in enumerate(people)
        for photo in photos[each:]
    ]
    return [(name == own, name not in (own, None)) for own, name in answers]


def open_set(title, model, people, size, draws):
    for each in (1, 3):
        members, strangers = [], []
        for draw in range(draws):
            order = [people[row] for row in np.random.default_rng(draw).permutation(len(people))]
            with scratch(model) as gallery:
                gallery.add(enrolled(order[:size], each))
                members += names_given(gallery, order[:size], each)
                others = [photo for photos in order[size:] for photo in photos if photo][:2000]
                strangers += [bool(gallery.identify(photo)) for photo in others]
        right, wrong = np.mean(members, axis=0)
        print(
            f"{title}, {size} members, {each} enrolled: named rightly {right:.1%}, wrongly {wrong:.2%} of "
            f"{len(members):,}; strangers named {np.mean(strangers):.2%} of {len(strangers):,}"
        )


def naming(faces, options):
    people = faces.of("celeba/test")
    for size in sorted({min(size, len(people) // 2) for size in (100, 500)}):
        open_set("celeba/test", faces.model, people, size, options.draws)


def strangers(faces, options):
    for folder in ("orl", "yaleb"):
        people = faces.of(folder, most=10)
        open_set(folder, faces.model, people, len(people) // 2, options.draws)
    for condition in ("glasses", "mask"):
        people = faces.of("celeba/test", condition=condition, limit=min(faces.limit or 300, 300))
        open_set(f"celeba/test, all in {condition}", faces.model, people, len(people) // 3, options.draws)


def enrolment(faces, options):
    people = [photos for photos in faces.of(options.enrol_from, least=3, most=3) if all(photos)]
    members, planted = people[: len(people) * 2 // 3], people[len(people) * 2 // 3 :]
    with scratch(faces.model) as gallery:
        outcomes = gallery.add(enrolled(members, 3))
        working = [
            str(number) in gallery and any(gallery.verify(str(number), photo) for photo in photos)
            for number, photos in enumerate(members)
        ]
        causes = [refusal.cause for each in outcomes for refusal in each.refused]
        print(
            f"{options.enrol_from}, {len(members)} members with three photos: {working.count(False)} locked out, "
            f"{np.mean([bool(each.refused) for each in outcomes]):.1%} lose a photo "
            f"({causes.count('another_member')} of {len(causes)} photos taken for another member)"
        )
    refused, passing = [], []
    with scratch(faces.model) as gallery:
        for number, photos in enumerate(members):
            stranger, *later = planted[number % len(planted)]
            place = number % 4
            outcome = gallery.enroll("member", [*photos[:place], stranger, *photos[place:]])
            refused.append(f"photo {place + 1} of 4" in [each.photo for each in outcome.refused])
            passing += [bool(gallery.verify("member", photo)) for photo in later]
            gallery.remove("member")
    print(f"a stranger's photo planted among three: {np.mean(refused):.1%} refused;", end=" ")
    print(f"the stranger's other photos pass under that name {np.mean(passing):.1%} of the time")


def made_up(model, real, count, seed):
    """Real templates whose identity is replaced by a random one of the same length, with the real ones' spread."""
    rng, counts = np.random.default_rng(seed), model.embedding.similarity.counts
    chosen = real.take(rng.integers(len(real), size=count))
    identity = rng.standard_normal((count, counts.sum()), np.float32) * real.vectors[:, counts].std(axis=0)
    lengths = np.linalg.norm(chosen.vectors[:, counts].astype(np.float32), axis=1) / np.linalg.norm(identity, axis=1)
    chosen.vectors[:, counts] = np.rint(identity * lengths[:, None]).clip(-127, 127)
    return chosen


def crowd(faces, options):
    """Real three-photo members among made-up ones. Real strangers' searches are the hard case for the codes."""
    model, people = faces.model, faces.of("celeba/test")
    members, others = people[: len(people) // 2], [photos[0] for photos in people[len(people) // 2 :] if photos[0]]
    queries = [*[photos[-1] for photos in members if photos[-1]][:150], *others[:150]]
    real = mien.Templates.of([photos[0] for photos in faces.of("celeba/train", most=1, limit=500) if photos[0]])
    asked, best, hits = model.query_vectors(queries), np.full(len(queries), -np.inf), np.full(len(queries), "", object)

    def search_exactly(names, templates):
        scores = asked @ model.index_vectors(templates).T
        better = scores.max(axis=1) > best
        best[better], hits[better] = scores.max(axis=1)[better], np.array(names)[scores.argmax(axis=1)][better]

    with scratch(model) as gallery:
        gallery.add(enrolled(members, 3), force=True)
        pools = {
            str(number): list(filter(None, photos[:3])) for number, photos in enumerate(members) if any(photos[:3])
        }
        search_exactly(list(pools), [model.pool(photos) for photos in pools.values()])
        for part in batches(options.size - len(pools), 20_000):
            names = [f"made up {row}" for row in range(part.start, part.stop)]
            templates = made_up(model, real, len(names), part.start)
            gallery.add(zip(names, templates, strict=True), force=True)
            search_exactly(names, templates)
        right = np.mean(names_given(gallery, members, 3), axis=0)[0]
        named = np.mean([bool(gallery.identify(photo)) for photo in others])
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            answers, figures = fresh.submit(time_operations, gallery.path, queries).result()
        kept = [hit in [each.name for each in answer.candidates] for hit, answer in zip(hits, answers, strict=True)]
        figures |= {
            "exact top hit found": f"{np.mean(kept):.1%} of {len(kept)}",
            "real members named rightly": f"{right:.1%}",
            "strangers named": f"{named:.2%} of {len(others)}",
            "file": f"{gallery.path.stat().st_size / 1e6:,.0f} MB",
        }
    print(f"{options.size:,} members, one thread")
    print("\n".join(f"  {name:32}{value}" for name, value in figures.items()))


def timed(function, *arguments, clock=time.process_time):
    start = clock()
    return function(*arguments), 1000 * (clock() - start)


def time_operations(path, queries):
    """Searches are in processor time. Writes wait for the disk, so they are in elapsed time."""
    with threadpool_limits(1):
        with mien.Gallery(path) as gallery:
            removing = timed(gallery.remove, "made up 0", clock=time.perf_counter)[1]
        gallery, opening = timed(mien.Gallery, path)
        first = timed(gallery.identify, queries[0])[1]
        answers, times = zip(*(timed(gallery.identify, query, None, 20) for query in queries), strict=True)
        memory = psutil.Process().memory_info().rss
        enrolling = timed(gallery.enroll, "one more", queries[-1], clock=time.perf_counter)[1]
        again = timed(gallery.remove, "made up 1", clock=time.perf_counter)[1]
    return answers, {
        "open, and search once": f"{opening + first:,.0f} ms",
        "search, median": f"{statistics.median(times):.1f} ms",
        "enrol one more": f"{enrolling:.0f} ms",
        "remove one": f"{removing:,.0f} ms just after opening, then {again:.0f} ms",
        "memory of the process": f"{memory / 1e6:,.0f} MB",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="by default the bundled one")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cache", type=Path, help="a folder that keeps templates; empty it if the detector changes")
    parser.add_argument("--people", type=int, help="use only this many of each collection")
    parser.add_argument("--draws", type=int, default=3, help="random choices of members")
    parser.add_argument("--size", type=int, default=100_000, help="members of the crowd")
    parser.add_argument("--enrol-from", default="lfw/images", help="the folder in DATA for the part `enrolment`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (cache := options.cache or Path(folder)).mkdir(parents=True, exist_ok=True)
        faces = Faces(options.data, mien.load(options.model), cache, options.people)
        for part in options.parts:
            globals()[part](faces, options)


if __name__ == "__main__":
    main()
