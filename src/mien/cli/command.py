"""Commands that start quickly.

Typer imports Pydantic to convert any value, which takes an eighth of a `verify`. But text needs no converting, and
neither does an option that was left out.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

from typer.core import TyperCommand, TyperGroup


class _Sparing:
    def parse_args(self: Any, ctx: Any, args: list[str]) -> Any:
        kinds = get_type_hints(inspect.unwrap(self.callback))
        for param in self.get_params(ctx):
            text = kinds.get(param.name) in (str, str | None) and not param.callback
            param.process_value = partial(_converted, param.process_value, text, param.required)
        return super().parse_args(ctx, args)  # type: ignore[misc]


class Command(_Sparing, TyperCommand):
    pass


class Group(_Sparing, TyperGroup):
    pass


def _converted(convert: Callable[[Any, Any], Any], text: bool, required: bool, ctx: Any, value: Any) -> Any:
    needless = not required if value is None else text
    return value if needless else convert(ctx, value)
