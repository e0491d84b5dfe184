"""Queries against a gallery, as in FERET and PaSC."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from mien._internal.arrays import Doubles, Indices
from mien._internal.files import PathLike
from mien.datasets.feret import read_feret
from mien.datasets.pasc import read_pasc
from mien.errors import DataError, MienError
from mien.evaluation.bench import Bench, eye_hints
from mien.evaluation.figures import face_figures
from mien.evaluation.method import Method, System, bench_for, describe
from mien.evaluation.omissions import Omissions
from mien.evaluation.outcome import Evaluation
from mien.evaluation.protocols.cosines import project
from mien.evaluation.protocols.grid import Grid, PairCounter, Scorer, model_scorer
from mien.model.model import Model
from mien.model.recipes import WHITENED
from mien.training.embedding import unlabelled_descriptor, whitened_channel
from mien.training.faceset import FaceSet

_FERET_COMPONENTS, _PASC_COMPONENTS = 1196, 500
_INCOMPLETE = "The lists are of the grey release, so don't compare with published figures. Listed images left out"


class Labelled(Protocol):
    """`paths[i]` shows `people[i]`."""

    @property
    def paths(self) -> Sequence[Path]: ...

    @property
    def people(self) -> Sequence[str]: ...


def evaluate_feret(
    root: PathLike, system: System, bench: Bench | None = None, *, lists: PathLike | None = None
) -> Evaluation:
    """fb, fc, dup1 and dup2 against the gallery fa. A method learns from the standard training list."""
    bench, feret = bench_for(_searchable(system), bench), read_feret(root, lists)
    faces = bench.find("FERET", feret.paths, feret.people, hints=eye_hints(feret.eyes))
    queries = np.unique(np.concatenate(list(feret.probes.values())))
    omissions = Omissions()
    omissions.add(_INCOMPLETE, [f"{name}: has no image of its own in the colour release" for name in feret.absent])
    counter = search(bench, system, faces, feret, queries, feret.gallery, omissions, feret.training, _FERET_COMPONENTS)
    ranks = {name: counter.ranks[photos][~np.isnan(counter.ranks[photos])] for name, photos in feret.probes.items()}
    evaluation = _concluded(counter, system, faces, feret.paths, omissions)
    evaluation.figures["probes"] = {name: float(np.mean(each <= 1)) for name, each in ranks.items() if len(each)}
    return evaluation


def evaluate_pasc(
    root: PathLike,
    system: System,
    bench: Bench | None = None,
    *,
    query: PathLike | None = None,
    target: PathLike | None = None,
    eyes: PathLike | None = None,
) -> Evaluation:
    """The query set against the target set. `verification_rate` is at 1% false accepts."""
    if isinstance(system, Method) and system.protocol == "unrestricted" and system.train_on is None:
        raise MienError("PaSC's signature sets hold no training photos; name a folder to train on")
    bench, pasc = bench_for(_searchable(system), bench), read_pasc(root, query, target, eyes)
    faces = bench.find("PaSC", pasc.paths, pasc.people, hints=eye_hints(pasc.eyes))
    queries, targets, omissions = np.unique(pasc.query), np.unique(pasc.target), Omissions()
    if np.array_equal(queries, targets):
        omissions.notes.append("One signature set is both query and target. No file is compared with itself.")
    counter = search(bench, system, faces, pasc, queries, targets, omissions)
    evaluation = _concluded(counter, system, faces, pasc.paths, omissions)
    evaluation.figures["verification_rate"] = evaluation.counts.true_accepts(0.01)
    return evaluation


def search(
    bench: Bench,
    system: System,
    faces: FaceSet,
    photos: Labelled,
    queries: Indices,
    gallery: Indices,
    omissions: Omissions,
    training: Indices | None = None,
    components: int = _PASC_COMPONENTS,
) -> PairCounter:
    """The indices are of photos. With no labels, descriptors come from `training` and whitening from `gallery`."""
    people, seen = photos.people, faces.sources[omissions.seen(system, faces, photos.paths)]
    queries, gallery = queries[~np.isin(queries, seen)], gallery[~np.isin(gallery, seen)]
    known, listed = (
        faces[np.isin(faces.sources, chosen)] for chosen in (gallery, () if training is None else training)
    )
    if len(known) < 2:
        raise DataError(f"{faces.name}: a face was found in only {len(known)} of the gallery's photos")
    if isinstance(system, Model):
        scorer = model_scorer(bench, system, faces, len(people))
    elif system.protocol == "unrestricted":
        if system.train_on is None and not len(listed):
            raise DataError(f"{faces.name}: has no photo of its training list; name a folder to train on")
        scorer = model_scorer(bench, system.trained(bench, listed, faces), faces, len(people))
    else:
        learned = system.elsewhere(faces) or listed or known
        if np.isin(queries, gallery).any():
            # Whitening n photos in all of their n - 1 dimensions puts every two of them at the same angle, so their
            # scores with each other would say nothing. Only the leading dimensions describe more than single photos.
            components = min(components, max(len(known) // 3, 2))
        scorer = _cosine_scorer(bench, system, faces, len(people), learned, known, components)
    counter = PairCounter(people)
    counter.add(bench, Grid(scorer, queries, gallery, gallery))
    return counter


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


def _searchable(system: System) -> System:
    if isinstance(system, Method) and system.protocol == "restricted":
        raise MienError("this benchmark lists no training pairs, so its protocol is unsupervised or unrestricted")
    return system


def _concluded(
    counter: PairCounter, system: System, faces: FaceSet, paths: Sequence[Path], omissions: Omissions
) -> Evaluation:
    return counter.evaluation(paths, describe(system) | face_figures(faces, len(paths), omissions), omissions.notes)
