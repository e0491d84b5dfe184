"""The model card: how a model was made, from what, and what that means for its users."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from mien.training.faceset import FaceSet

Card = dict[str, Any]

LIMITS = [
    "There is no liveness check: a photo of a photo passes.",
    "Error rates differ between populations, ages and cameras. Measure your own with `mien evaluate folder`.",
    "Twins and close relatives are accepted far more often than the stated false-accept rate.",
]


def describe_data(faces: FaceSet) -> dict[str, Any]:
    """Counts only: a model holds no names."""
    return {
        "name": faces.name,
        "people": len(set(faces.people)),
        "photos": len(faces),
        "without_face": len(faces.failures),
    }


def new_card(
    recipe: dict[str, Any], seed: int, training: list[dict[str, Any]], calibration: list[dict[str, Any]]
) -> Card:
    return {
        "recipe": recipe["name"],
        "summary": recipe["summary"],
        "stages": recipe,
        "seed": seed,
        "data": {"embedding": training, "calibration": calibration},
        "terms": [],
        "figures": {},
        "limits": LIMITS,
    }


def with_terms(card: Card, *terms: Sequence[str]) -> Card:
    """The card with these lists of terms after its own, each term once."""
    return card | {"terms": list(dict.fromkeys(chain(card.get("terms", ()), *terms)))}


def with_data(card: Card, **data: Any) -> Card:
    return card | {"data": card["data"] | data}
