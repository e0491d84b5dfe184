"""Descriptors and their settings, on LFW View 1."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from mien.evaluation.papers.lab import Lab, Row, Steps
from mien.model.recipes import RECIPES, ChannelRecipe
from mien.training.embedding import train_embeddings, unlabelled_descriptor, whitened_channel


def code_length(lab: Lab) -> Steps:
    return _sweep(lab, "bits", (6, 9, 12, 15, 16))


def dictionary_size(lab: Lab) -> Steps:
    return _sweep(lab, "atoms", (100, 200, 400, 600, 1000))


def blocks(lab: Lab) -> Steps:
    return _sweep(lab, "blocks", (4, 6, 8, 10, 12))


def ablations(lab: Lab) -> Steps:
    variants: dict[str, dict[str, object]] = {
        "all terms": {},
        "no J2 (quantisation)": {"lambda1": 0.0},
        "no J3 (balance)": {"lambda2": 0.0},
        "no J4 (variance)": {"lambda3": 0.0},
        "two stages": {"joint": False},
        "local": {"local": True},
        "no mirror image": {"mirror": False},
    }
    for label, options in variants.items():
        yield label, partial(_whitened, lab, _changed("slbfle-r4", **options))


def cross_dataset(lab: Lab) -> Steps:
    """The filters and dictionary come from either collection, and the whitening from LFW."""

    def run(studio: bool) -> Row:
        spec, seed = _changed("slbfle-r3"), lab.bench.seed
        descriptor = unlabelled_descriptor(spec, (lab.studio if studio else lab.training).chips, seed)
        return lab.score(whitened_channel(spec, lab.training.chips, seed, descriptor))

    yield "learned on LFW", partial(run, False)
    yield "learned on ORL and Yale B", partial(run, True)


def scales(lab: Lab) -> Steps:
    """The recipe `amlbp`, with as many scales at each landmark as AdaBoost chooses, or the same number at all."""
    levels = _changed("amlbp").descriptor.options["scales"]

    def run(**options: object) -> Row:
        recipe, faces = replace(RECIPES["amlbp"], channels=(_changed("amlbp", **options),)), lab.sample(2 * lab.photos)
        [embedding] = train_embeddings(recipe, faces, seed=lab.bench.seed, progress=lab.bench.progress)
        return lab.score(embedding.channels[0])

    yield "adaptive", run
    for count in range(len(levels), 0, -1):
        yield f"{count} fixed", partial(run, adaptive=False, scales=levels[:count])


def descriptors(lab: Lab) -> Steps:
    """Each through whitened PCA and the cosine. Only the choice of adaptive scales uses names."""

    def adaptive() -> Row:
        spec, faces, seed = _changed("amlbp-gp"), lab.training, lab.bench.seed
        descriptor = spec.descriptor.build(seed).fit(spec.crop.cut(faces.chips), faces.people).descriptor_
        return lab.score(whitened_channel(spec, faces.chips, seed, descriptor))

    yield "adaptive multi-scale LBP", adaptive
    for recipe in ("lbp", "hog", "gabor", "dense-sift", "le"):
        yield recipe, partial(_whitened, lab, _changed(recipe))


def _sweep(lab: Lab, parameter: str, values: Iterable[int]) -> Steps:
    def run(value: int) -> Row:
        return _whitened(lab, _changed("slbfle-r4", **{parameter: value})) | {"x": value}

    return ((str(value), partial(run, value)) for value in values)


def _changed(recipe: str, **options: object) -> ChannelRecipe:
    [spec] = RECIPES[recipe].channels
    return replace(spec, descriptor=spec.descriptor.but(**options))


def _whitened(lab: Lab, spec: ChannelRecipe) -> Row:
    return lab.score(whitened_channel(spec, lab.training.chips, lab.bench.seed))
