"""Commands that start quickly.

Typer imports Pydantic to convert any value, which takes an eighth of a `verify`. But text needs no converting, and
neither does an option that was left out.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

from typer.core import TyperCommand, TyperGroup


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _spare_conversions(self, ctx)
        return super().parse_args(ctx, args)


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _spare_conversions(self, ctx)
        return super().parse_args(ctx, args)


def _spare_conversions(command: Any, ctx: Any) -> None:
    kinds = get_type_hints(inspect.unwrap(command.callback))
    for param in command.get_params(ctx):
        text = kinds.get(param.name) in (str, str | None) and not param.callback
        param.process_value = partial(_converted, param.process_value, text, param.required)


def _converted(convert: Callable[[Any, Any], Any], text: bool, required: bool, ctx: Any, value: Any) -> Any:
    needless = not required if value is None else text
    return value if needless else convert(ctx, value)
