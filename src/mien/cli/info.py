"""`mien info`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from mien.cli import options
from mien.cli.output import show, show_json

_FIRST = ("recipe", "summary", "data", "terms", "figures", "limits")


def info(
    file: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="[default: the bundled model]")] = None,
    model: options.Model = None,
    json: options.Json = False,
) -> None:
    """Show a model's card: recipe, data, terms, figures and limits."""
    from mien.model.loading import load

    card = load(file or model).info()
    if json:
        show_json(card)
    else:
        order = [*_FIRST, *(key for key in card if key not in (*_FIRST, "stages"))]
        show(*_outline({key: card[key] for key in order if key in card}))


def _outline(value: Any, indent: str = "") -> Iterator[str]:
    """Nested values as an indented list. A record of a few plain values in a list takes one line."""
    for key, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
        label = f"{indent}{key.replace('_', ' ')}:" if key else f"{indent}-"
        if not isinstance(item, dict | list):
            yield f"{label} {_plain(item)}"
        elif not key and isinstance(item, dict) and not any(isinstance(part, dict | list) for part in item.values()):
            yield f"{label} " + ", ".join(f"{name.replace('_', ' ')}: {_plain(part)}" for name, part in item.items())
        elif item:
            yield label
            yield from _outline(item, indent + "  ")


def _plain(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
