"""Queries against a gallery, as in FERET and PaSC."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien._internal.arrays import Doubles, Indices
from mien._internal.files import PathLike
from mien.datasets.feret import read_feret
from mien.datasets.pasc import read_pasc
from mien.errors import DataError, MienError
from mien.evaluation.bench import Bench, eye_hints
from mien.evaluation.cosines import project
from mien.evaluation.grid import Census, Grid, Scorer, model_scorer
from mien.evaluation.method import Method, Subject, bench_for, describe, unseen
from mien.evaluation.outcome import Evaluation, face_figures
from mien.model.model import Model
from mien.model.recipes import WHITENED
from mien.training.embedding import unlabelled_descriptor, whitened_channel
from mien.training.faceset import FaceSet

_FERET_COMPONENTS, _PASC_COMPONENTS = 1196, 500


def evaluate_feret(
    root: PathLike, subject: Subject, bench: Bench | None = None, *, lists: PathLike | None = None
) -> Evaluation:
    """fb, fc, dup1 and dup2 against the gallery fa. A method learns from the standard training list."""
    bench, feret = bench_for(_searchable(subject), bench), read_feret(root, lists)
    faces = bench.find("FERET", feret.paths, feret.people, hints=eye_hints(feret.eyes))
    queries = np.unique(np.concatenate(list(feret.probes.values())))
    census = search(bench, subject, faces, feret.people, queries, feret.gallery, feret.training, _FERET_COMPONENTS)
    probes = {name: float(np.mean(census.ranks[photos] <= 1)) for name, photos in feret.probes.items()}
    evaluation = _concluded(census, subject, faces, feret.paths)
    evaluation.figures["probes"] = probes
    return evaluation


def evaluate_pasc(
    root: PathLike,
    subject: Subject,
    bench: Bench | None = None,
    *,
    query: PathLike | None = None,
    target: PathLike | None = None,
    eyes: PathLike | None = None,
) -> Evaluation:
    """The query set against the target set. `verification_rate` is at 1% false accepts."""
    if isinstance(subject, Method) and subject.protocol == "unrestricted" and subject.train_on is None:
        raise MienError("PaSC's signature sets hold no training photos; name a folder to train on")
    bench, pasc = bench_for(_searchable(subject), bench), read_pasc(root, query, target, eyes)
    faces = bench.find("PaSC", pasc.paths, pasc.people, hints=eye_hints(pasc.eyes))
    census = search(bench, subject, faces, pasc.people, np.unique(pasc.query), np.unique(pasc.target))
    evaluation = _concluded(census, subject, faces, pasc.paths)
    evaluation.figures["verification_rate"] = evaluation.counts.true_accepts(0.01)
    return evaluation


def search(
    bench: Bench,
    subject: Subject,
    faces: FaceSet,
    people: Sequence[str],
    queries: Indices,
    gallery: Indices,
    training: Indices | None = None,
    components: int = _PASC_COMPONENTS,
) -> Census:
    """The indices are of photos. With no labels, descriptors come from `training` and whitening from `gallery`."""
    known, listed = (
        faces[np.isin(faces.sources, photos)] for photos in (gallery, () if training is None else training)
    )
    if len(known) < 2:
        raise DataError(f"{faces.name}: a face was found in only {len(known)} of the gallery's photos")
    if isinstance(subject, Model):
        scorer = model_scorer(bench, unseen(subject, faces), faces, len(people))
    elif subject.protocol == "unrestricted":
        if subject.train_on is None and not len(listed):
            raise DataError(f"{faces.name}: has no photo of its training list; name a folder to train on")
        scorer = model_scorer(bench, subject.trained(bench, listed, faces), faces, len(people))
    else:
        learned = subject.elsewhere(faces) or listed or known
        scorer = _cosine_scorer(bench, subject, faces, len(people), learned, known, components)
    census = Census(people)
    census.add(bench, Grid(scorer, queries, gallery, gallery))
    return census


def _cosine_scorer(
    bench: Bench, method: Method, faces: FaceSet, photos: int, learned: FaceSet, gallery: FaceSet, components: int
) -> Scorer:
    """The weighted mean of the channels' cosines. Whitening leaves the gallery's own scores no spread to scale by."""
    specs, parts = method.recipe.channels, []
    for done, spec in enumerate(specs):
        bench.progress("learning channels", done, len(specs))
        descriptor = unlabelled_descriptor(spec, learned.chips, bench.seed)
        whitening = replace(spec, metric=WHITENED.but(components=components))
        channel = whitened_channel(whitening, gallery.chips, bench.seed, descriptor)
        share = spec.weight / sum(each.weight for each in specs)
        parts.append(share**0.5 * project(channel, faces.chips, list(np.arange(len(faces))[:, None]), bench.jobs))
    vectors = np.full((photos, sum(part.shape[1] for part in parts)), np.nan, np.float32)
    vectors[faces.sources] = np.hstack(parts)

    def score(a: Indices, b: Indices) -> Doubles:
        return (vectors[a] @ vectors[b].T).astype(float)

    return score


def _searchable(subject: Subject) -> Subject:
    if isinstance(subject, Method) and subject.protocol == "restricted":
        raise MienError("this benchmark lists no training pairs, so its protocol is unsupervised or unrestricted")
    return subject


def _concluded(census: Census, subject: Subject, faces: FaceSet, paths: Sequence[Path]) -> Evaluation:
    return census.evaluation(paths, describe(subject) | face_figures(faces, len(paths)))
