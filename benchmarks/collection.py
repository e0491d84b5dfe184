"""Measure group photos, clips, clustering and audits, all with the default settings.

    python benchmarks/collection.py DATA CACHE [--model FILE] [--only group card clip tracks cluster scale audit]

DATA holds `lfw/` and `celeba/test/`. CACHE keeps the templates and the clip for later runs. Times are processor
seconds with one job, unless you give --jobs.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import made_up
import numpy as np
from sklearn.metrics import adjusted_rand_score

import mien
from mien.bulk.embedding import embed_files, read_embedded
from mien.bulk.identification import identify_files
from mien.bulk.workers import Run
from mien.datasets.folder import read_people

CLIP_SECONDS = 300


class Bench:
    def __init__(self, options):
        self.options, self.model, self.run = options, mien.load(options.model), Run(options.jobs)
        self.lfw = {}
        found = read_people(options.data / "lfw" / "images")
        for name, path in zip(found.people, found.paths, strict=True):
            self.lfw.setdefault(name, []).append(path)

    def people(self, count, photos, seed):
        names = [name for name in self.lfw if len(self.lfw[name]) >= photos]
        return np.random.default_rng(seed).permutation(names)[:count].tolist()

    def gallery(self, folder, names):
        """Each member is enrolled from their second to fourth photos."""
        gallery = mien.Gallery(Path(folder, "members.db"), self.model)
        for name in names:
            made = self.model.embed_batch(self.lfw[name][1:4], face="centre", jobs=self.run.jobs)
            gallery.enroll(name, [each for each in made if isinstance(each, mien.Template)], force=True)
        return gallery

    def embedded(self, folder):
        path = self.options.cache / f"{self.model.fingerprint}-{folder.replace('/', '-')}.npz"
        if not path.exists():
            embed_files(self.model, self.options.data / folder, path, self.run, face="centre")
        return path

    def group(self, folder):
        names = self.people(100, 4, 0)
        with self.gallery(folder, names) as gallery:
            for chosen in (names[:30], names[30:60], names[60:90]):
                portraits = [self.lfw[name][0] for name in chosen]
                alone = sum(
                    isinstance(face, mien.Template) and gallery.identify(face).name == name
                    for face, name in zip(self.model.embed_batch(portraits, face="centre"), chosen, strict=True)
                )
                photo, centres = made_up.group_photo(portraits)
                photo.save(path := Path(folder, "group.jpg"), quality=92)
                start = time.process_time()
                named = [each for each in gallery.identify_all(path) if each]
                seconds = time.process_time() - start
                places = [np.abs(np.array(centres) - complex(*each.face.box[:2])).argmin() for each in named]
                right = sum(chosen[place] == each.name for place, each in zip(places, named, strict=True))
                yield f"{right} of 30 named rightly and {len(named) - right} wrongly in {seconds:.2f} s; {alone} alone"

    def card(self, folder):
        rng, portraits = np.random.default_rng(0), [self.lfw[name][0] for name in self.people(200, 1, 1)]
        for label, seconds in (("a faint copy", [None] * 200), ("a second person", portraits[1:] + portraits[:1])):
            cards = [made_up.card(portrait, rng, second) for portrait, second in zip(portraits, seconds, strict=True)]
            counts = [getattr(each, "faces", 0) for each in self.model.embed_batch(cards, jobs=self.run.jobs)]
            two = [each for each, count in zip(cards, counts, strict=True) if count == 2]
            made = self.model.embed_batch(two, face="only", jobs=self.run.jobs)
            refused = sum(isinstance(each, mien.SeveralFacesError) for each in made)
            yield f"with {label}: {len(two)} of 200 cards show two rival faces, and {refused} are refused"

    def clip(self, folder):
        names = self.people(110, 4, 2)  # the first ten are strangers
        planned = made_up.stays(20, CLIP_SECONDS, np.random.default_rng(0))
        if not (path := self.options.cache / "door.mp4").exists():
            portraits = [self.lfw[name][0] for name in names[:20]]
            made_up.film(partial := path.with_name("partial.mp4"), portraits, planned, CLIP_SECONDS)
            partial.rename(path)
        with self.gallery(folder, names[10:]) as gallery:
            start, wall = time.process_time(), time.perf_counter()
            rows = identify_files(gallery, path, self.run, face="all").rows()
            seconds, wall = time.process_time() - start, time.perf_counter() - wall
        once, outcomes = 0, Counter()
        for stay in planned:
            own = [
                row
                for row in rows
                if (row["box"][0] + row["box"][2] / 2) // 320 == stay.lane and stay.start <= row["time"] <= stay.end
            ]
            once += len(own) == 1 and max(abs(own[0]["start"] - stay.start), abs(own[0]["end"] - stay.end)) <= 1
            for row in own:
                answer = "unnamed" if not row["name"] else "right" if row["name"] == names[stay.person] else "wrong"
                outcomes[f"{'member' if stay.person >= 10 else 'stranger'} {answer}"] += 1
        yield f"{once} of {len(planned)} appearances reported once, within a second; {len(rows)} rows; {dict(outcomes)}"
        yield f"{seconds:.1f} processor seconds and {wall:.1f} by the clock, for {CLIP_SECONDS}"

    def tracks(self, folder):
        """Each track is judged against one photo of every other person in LFW, and so is its first frame alone."""
        stored, rng = read_embedded(self.embedded("lfw/images")), np.random.default_rng(0)
        names, firsts = np.unique([Path(path).parent.name for path in stored.paths], return_index=True)
        others, accepted, pairs = stored.templates.take(firsts), np.zeros(2), 0
        for name in self.people(100, 1, 3):
            frames = list(made_up.shaken(self.lfw[name][0], 20, rng))
            short, long = (list(mien.track(part, model=self.model, fps=3)) for part in (frames[:1], frames))
            if short and long:
                longest = max(long, key=lambda each: each.end - each.start)
                judged = self.model.judge_all(mien.Templates.of([short[0].template, longest.template]), others)
                accepted += (self.model.decision.verdicts(judged)[:, names != name] > 0).sum(axis=1)
                pairs += len(names) - 1
        one, many = accepted / pairs
        yield f"false accepts at --far 0.001: {one:.3%} for one frame and {many:.3%} for 20, of {pairs:,} pairs"

    def cluster(self, folder):
        for name in ("celeba/test", "lfw/images"):
            rows = mien.cluster(self.embedded(name), model=self.model, face="centre", run=self.run).rows()
            truth = [Path(row["path"]).parent.name for row in rows]
            labels = [row["person"] or -number for number, row in enumerate(rows)]  # one without a person stands alone
            precision, recall, score = bcubed(truth, labels)
            yield (
                f"{name}: adjusted Rand index {adjusted_rand_score(truth, labels):.3f}, BCubed F {score:.3f} "
                f"(precision {precision:.3f}, recall {recall:.3f}); "
                f"{len(set(labels))} groups for {len(set(truth))} people"
            )

    def scale(self, folder, size=100_000):
        """Copies of both collections' templates. Each copy has its own pattern of signs, and so shows new people."""
        parts = [read_embedded(self.embedded(name)).templates for name in ("celeba/test", "lfw/images")]
        vectors = np.concatenate([part.vectors for part in parts])
        copies = -(-size // len(vectors))
        signs = np.random.default_rng(0).choice(np.int8([-1, 1]), (copies, 1, vectors.shape[1]))
        signs[..., ~self.model.embedding.similarity.counts] = 1  # those values are not about identity
        quality = np.concatenate([part.quality for part in parts])
        np.savez(
            path := Path(folder, "large.npz"),
            format_version=1,
            embedding=self.model.fingerprint,
            paths=[f"{number}.jpg" for number in range(size)],
            vectors=(vectors * signs).reshape(-1, vectors.shape[1])[:size],
            traits=np.tile(quality, (copies, 1))[:size],
            boxes=np.ones((size, 4), np.float32),
            faces=np.ones(size, np.int32),
            failed=np.array([], str),
            errors=np.array([], str),
        )
        command = [sys.executable, "-m", "mien", "cluster", path, "--model", self.options.model, f"-j{self.run.jobs}"]
        wall = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        wall, used = time.perf_counter() - wall, resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds, peak = used.ru_utime + used.ru_stime, used.ru_maxrss // 1000
        yield f"{size:,} templates: {seconds:.0f} processor seconds, {wall:.0f} by the clock, {peak} MB"

    def audit(self, folder):
        labels, planted, split = made_up.faulty_labels(self.lfw, np.random.default_rng(0))
        for path, name in labels.items():
            Path(folder, name).mkdir(exist_ok=True)
            Path(folder, name, path.name).symlink_to(path.resolve())
        found = mien.audit(folder, model=self.model, run=self.run)
        flagged, wrong = {Path(each.face.path).name for each in found.misfiled}, {path.name for path in planted}
        pairs = set(map(frozenset, found.same_person))
        yield f"{len(flagged & wrong)} of {len(wrong)} planted photos"
        yield f"{len(flagged - wrong)} of {len(labels) - len(wrong)} other photos"
        yield f"{len(pairs & split)} of {len(split)} people under two names, and {len(pairs - split)} other pairs"


def bcubed(truth, labels):
    """Precision, recall and F, averaged over the faces (Bagga and Baldwin)."""
    both, people, groups = Counter(zip(truth, labels, strict=True)), Counter(truth), Counter(labels)
    precision = sum(count**2 / groups[label] for (_, label), count in both.items()) / len(truth)
    recall = sum(count**2 / people[name] for (name, _), count in both.items()) / len(truth)
    return precision, recall, 2 * precision * recall / (precision + recall)


def main():
    parts = ["group", "card", "clip", "tracks", "cluster", "scale", "audit"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    bench = Bench(options)
    for part in options.only:
        with tempfile.TemporaryDirectory() as folder:
            for line in getattr(bench, part)(folder):
                print(f"{part}: {line}", flush=True)


if __name__ == "__main__":
    main()
