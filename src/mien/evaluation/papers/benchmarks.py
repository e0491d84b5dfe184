"""The papers' tables on LFW View 2 and on YouTube Faces."""

from functools import partial

from mien.evaluation.lfw import evaluate_lfw
from mien.evaluation.method import Method
from mien.evaluation.papers.lab import Lab, Row, Steps, brief
from mien.evaluation.ytf import evaluate_ytf
from mien.model.recipes import RECIPES

_SLBFLE = ("slbfle-r2", "slbfle-r3", "slbfle-r4", "slbfle")


def lfw(lab: Lab) -> Steps:
    def run(recipe: str, protocol: str) -> Row:
        return brief(evaluate_lfw(lab.data / "lfw", Method(RECIPES[recipe], protocol), lab.bench).figures)

    # A restricted run leaves the unsupervised scores in the cache, so it goes first.
    recipes = (*_SLBFLE, "lbp", "dense-sift", "high-dim-lbp", "slbfle-combined")
    runs = [(recipe, protocol) for recipe in recipes for protocol in ("restricted", "unsupervised")]
    for recipe, protocol in (*runs, ("slbfle-local", "unsupervised"), ("amlbp-gp", "unrestricted")):
        yield f"{recipe}, {protocol}", partial(run, recipe, protocol)


def ytf(lab: Lab) -> Steps:
    def run(recipe: str, protocol: str | None) -> Row:
        system = Method(RECIPES[recipe], protocol) if protocol else lab.model
        return brief(evaluate_ytf(lab.data / "ytf", system, lab.bench).figures)

    for recipe in (*_SLBFLE, "lbp", "cslbp", "fplbp", "slbfle-video"):
        for protocol in ("restricted", "unsupervised"):
            yield f"{recipe}, {protocol}", partial(run, recipe, protocol)
    yield "default, trained on LFW", partial(run, "default", None)
