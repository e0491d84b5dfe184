"""What every way of making a model checks before the work and after it."""

from collections.abc import Sequence

from mien._internal.files import PathLike, check_output
from mien.errors import DataError, MienError
from mien.model.decision import DEFAULT_FAR, DEFAULT_FRR
from mien.model.model import Model
from mien.model.storage import output_kind
from mien.training.faceset import FaceSet
from mien.training.sources import Notify
from mien.training.thresholds import RATES

Terms = str | Sequence[str]

# Seeing no error bounds a rate with 80% confidence only if this many errors were to be expected at that rate.
_LEAST_ERRORS = 1.6


def listed(terms: Terms) -> list[str]:
    return [terms] if isinstance(terms, str) else list(terms)


def check_request(
    output: PathLike | None,
    seed: int,
    far: float | None = None,
    *,
    overwrite: bool = False,
    kind: str = "model",
    inputs: Sequence[PathLike | None] = (),
) -> None:
    if output is not None:
        check_output(output, output_kind(kind), overwrite=overwrite, inputs=inputs)
    if not 0 <= seed < 2**32:
        raise MienError(f"seed must be from 0 to {2**32 - 1}, not {seed}")
    if far is not None and not RATES[0] <= far <= RATES[-1]:
        raise MienError(f"far must be from {RATES[0]:g} to {RATES[-1]:g}, not {far}")


def check_reach(collections: Sequence[FaceSet], far: float | None) -> None:
    """Refuse, before training, a `far` that even all pairs of the largest collection can't show."""
    largest = max(collections, key=len)
    pairs = len(largest) * (len(largest) - 1) // 2
    if far is not None and far * pairs < _LEAST_ERRORS:
        raise DataError(
            f"{largest.name}: far {far:g} needs at least {_LEAST_ERRORS / far:,.0f} pairs of different people's "
            f"photos, and these photos make under {pairs:,}; add people, or ask for a higher far"
        )


def deliver(
    model: Model,
    folder: PathLike,
    output: PathLike | None,
    far: float | None,
    notify: Notify,
    *,
    overwrite: bool = False,
) -> Model:
    """Refuse a model that can't support `far`, tell of defaults that it can't support, and save it."""
    accept, reject = model.decision.accept.least_rate, model.decision.reject.least_rate
    if far is not None and far < accept:
        reach = f"only {accept:g} and above" if accept < 1 else "no rate at all"
        raise DataError(f"{folder}: too few people and usable photos for far {far:g}; they support {reach}")
    for verdict, name, least, default in (
        ("same", "far", accept, DEFAULT_FAR),
        ("different", "frr", reject, DEFAULT_FRR),
    ):
        if least > default:
            remedy = f"until given --{name} {least:g} or more" if least < 1 else f"at every --{name}"
            notify(
                f"too few people and usable photos for the default {name} of {100 * default:g}%: "
                f"this model answers unsure in place of {verdict} {remedy}"
            )
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model
