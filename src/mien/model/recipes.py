"""Recipes: data that names each stage of a model. One pipeline trains and runs them all."""

import importlib
from dataclasses import dataclass, field, replace
from typing import Any

from mien.errors import MienError
from mien.faces.aligned import CHIP, Crop
from mien.faces.quality import SHARPNESS, SINGLENESS, TURN
from mien.metrics.appraisal import CROWDING, DISTINCTNESS, NOVELTY
from mien.model.decision import Inputs

_BASELINES = "mien.descriptors.baselines.estimators"
_TRAINERS = {
    **dict.fromkeys(("LandmarkPatches", "JoinedPatches"), "mien.descriptors.patches.estimator"),
    "SLBFLE": "mien.descriptors.slbfle.estimator",
    **dict.fromkeys(
        ("LBP", "CSLBP", "FPLBP", "HighDimLBP", "DenseSIFT", "SparseSIFT", "HOG", "Gabor", "LE"), _BASELINES
    ),
    "JointBayesian": "mien.metrics.joint_bayesian",
    "WhitenedPCA": "mien.metrics.whitened",
    "DDML": "mien.metrics.ddml_training",
    "Euclidean": "mien.metrics.euclidean",
    "GaussianProcessClassifier": "mien.gp.classifier",
}


@dataclass(frozen=True)
class Stage:
    """The name of a scikit-learn style trainer, and its parameters."""

    trainer: str
    options: dict[str, Any] = field(default_factory=dict)

    def but(self, **options: Any) -> "Stage":
        return Stage(self.trainer, self.options | options)

    def build(self, seed: int) -> Any:
        trainer = getattr(importlib.import_module(_TRAINERS[self.trainer]), self.trainer)(**self.options)
        return trainer.set_params(random_state=seed) if "random_state" in trainer.get_params() else trainer


@dataclass(frozen=True)
class ChannelRecipe:
    """`weight` is the channel's share in the fused similarity, in its own standard deviations."""

    name: str
    descriptor: Stage
    metric: Stage
    crop: Crop = CHIP
    weight: float = 1.0


_PLAIN = Inputs((SINGLENESS,), (SINGLENESS,))


@dataclass(frozen=True)
class Calibration:
    """How cross-fitted scores become a decision. docs/model.md gives the reason for each setting.

    process: the Gaussian process. inputs: the measures of quality that it sees beside the similarities.
    pairs: how many pairs of one person it learns from, at most.
    own, other, shared, one_sided, burst: the shares of those pairs that come from the training people, from each
        other collection, and from the three kinds of simulated trial.
    margin: real impostors count this many times over, because those of other populations and cameras score higher.
    simulated_margin: the same for the impostors of simulated trials.
    headroom: `same` needs this many times the odds that hold on all the collections, for the cameras that they lack.
    """

    process: Stage = Stage("GaussianProcessClassifier", {"inducing": 64, "max_iter": 30, "subsample": 8000})
    inputs: Inputs = _PLAIN
    pairs: int = 24_000
    own: float = 8.0
    other: float = 0.6
    shared: float = 4.0
    one_sided: float = 0.7
    burst: float = 0.3
    margin: float = 1.0
    simulated_margin: float = 1.0
    headroom: float = 1.0


@dataclass(frozen=True)
class Recipe:
    """`most_photos` bounds the memory and time of training; a larger folder is sampled.

    `conditions` are painted on copies of the training faces. The metric learns to ignore each with its weight, against
    1 for the variation among one person's photos, and the decision learns what is left of them.
    A `five_point` recipe is aligned by YuNet's points and has no landmark locator.
    """

    name: str
    summary: str
    channels: tuple[ChannelRecipe, ...]
    calibration: Calibration = Calibration()
    most_photos: int = 4000
    conditions: dict[str, float] = field(default_factory=dict)
    five_point: bool = False


_CODES = {"feature": "codes", "cell_size": 32, "patch_size": 64}
_GRADIENTS = {"feature": "gradient", "cells": 5, "cell": 6, "patch_size": 64}
_PARTS = (
    _CODES | {"canvas": "frontal", "scales": (64, 44), "adaptive": True},
    _CODES | {"canvas": "frontal", "radius": 2, "bits": 6, "cells": 5, "cell": 5, "cell_size": 20, "patch_size": 48},
    _CODES | {"anchors": "outline", "scales": (36,), "patch_size": 80},
    _GRADIENTS | {"canvas": "frontal", "anchors": "dense", "cells": 7, "cell": 4},
    _GRADIENTS,
    _GRADIENTS | {"scales": (24,), "patch_size": 32},
)
_CONDITIONS = (
    "mask glasses sunglasses hat hood hand face_paint "
    "lamp blinds overexposed dark "
    "blurred shaken pixelated compressed grainy rippled stamped photocopied stretched cropped"
)
_DEFAULT = Recipe(
    "default",
    "learned binary codes at the landmarks and adaptive scales, Joint Bayesian, a Gaussian process",
    (
        ChannelRecipe(
            "joined",
            Stage("JoinedPatches", {"parts": _PARTS, "black": 2}),
            Stage(
                "JointBayesian", {"components": 1500, "size": 288, "conditions": 256, "sketch": 416, "shrinkage": 0.7}
            ),
        ),
    ),
    Calibration(
        Stage("GaussianProcessClassifier", {"inducing": 160, "max_iter": 40, "subsample": 16_000}),
        Inputs((SHARPNESS, SINGLENESS, DISTINCTNESS, NOVELTY), (TURN, SINGLENESS, CROWDING, NOVELTY)),
        pairs=40_000,
        margin=7.0,
        simulated_margin=6.0,
        headroom=1.8,
    ),
    most_photos=200_000,
    conditions=dict.fromkeys(_CONDITIONS.split(), 0.004)
    | {"glasses": 0.06, "lamp": 0.02, "sunglasses": 0.01, "mask": 0.01},
)
_AMLBP = Stage(
    "LandmarkPatches", {"feature": "lbp", "anchors": "all", "fold": False, "scales": (68, 48, 34, 24), "adaptive": True}
)

WHITENED, PAIRWISE = Stage("WhitenedPCA"), Stage("DDML")
_FACE, _HEAD = Crop(80, 104, 48, 36), Crop(112, 144, 48, 60)
_RADII = {
    radius: ChannelRecipe(f"slbfle-r{radius}", Stage("SLBFLE", {"radius": radius}), WHITENED, crop)
    for radius, crop in ((2, Crop(80, 104, 32, 44)), (3, _FACE), (4, _FACE))
}
_OTHERS = {
    name: ChannelRecipe(name, Stage(trainer), WHITENED, crop)
    for name, trainer, crop in (
        ("lbp", "LBP", _HEAD),
        ("cslbp", "CSLBP", _HEAD),
        ("fplbp", "FPLBP", _HEAD),
        ("hog", "HOG", _HEAD),
        ("gabor", "Gabor", _HEAD),
        ("le", "LE", _HEAD),
        ("dense-sift", "DenseSIFT", _HEAD),
        ("sparse-sift", "SparseSIFT", CHIP),
        ("high-dim-lbp", "HighDimLBP", CHIP),
    )
}


def _with_ddml(*others: str) -> tuple[ChannelRecipe, ...]:
    channels = *_RADII.values(), *(_OTHERS[name] for name in others)
    return tuple(ChannelRecipe(each.name, each.descriptor, PAIRWISE, each.crop) for each in channels)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        _DEFAULT,
        replace(
            _DEFAULT,
            name="five-point",
            summary="the default, aligned by YuNet's five points: nothing learned from 300-W",
            five_point=True,
        ),
        Recipe(
            "amlbp-gp",
            "Zhou and Cao as written: adaptive multi-scale LBP, Euclidean distances, a Gaussian process",
            (ChannelRecipe("amlbp", _AMLBP, Stage("Euclidean", {"part": 16 * 59})),),
            most_photos=2400,
        ),
        Recipe(
            "amlbp",
            "adaptive multi-scale LBP with a learned metric",
            (ChannelRecipe("amlbp", _AMLBP.but(patch_size=48), Stage("JointBayesian", {"size": 384})),),
            most_photos=15_000,
        ),
        Recipe(
            "slbfle",
            "Lu, Liong and Zhou: SLBFLE at radii 2, 3 and 4, whitened PCA, cosine",
            tuple(_RADII.values()),
        ),
        *(Recipe(channel.name, f"SLBFLE at radius {radius}", (channel,)) for radius, channel in _RADII.items()),
        Recipe(
            "slbfle-local",
            "SLBFLE at radius 4, learned for each block",
            (ChannelRecipe("slbfle-local", _RADII[4].descriptor.but(local=True), WHITENED, _FACE),),
        ),
        Recipe(
            "slbfle-combined",
            "SLBFLE with sparse and dense SIFT, LBP, HOG and high-dimensional LBP, through DDML",
            _with_ddml("sparse-sift", "dense-sift", "lbp", "hog", "high-dim-lbp"),
        ),
        Recipe(
            "slbfle-video",
            "SLBFLE with LBP, CSLBP and FPLBP, through DDML",
            _with_ddml("lbp", "cslbp", "fplbp"),
        ),
        *(
            Recipe(
                name,
                f"the baseline descriptor {channel.descriptor.trainer}, whitened PCA, cosine",
                (channel,),
            )
            for name, channel in _OTHERS.items()
        ),
    )
}


def find_recipe(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise MienError(f"unknown recipe {recipe!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[recipe]
