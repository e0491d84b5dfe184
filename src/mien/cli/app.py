"""The table of commands.

A command is a function whose docstring is its help. It imports NumPy, and all that uses it, inside its body, so
that `mien --help` is instant. It fails by raising, and sets any other exit status with `typer.Exit`.
"""

import pkgutil
from typing import Annotated

import typer

from mien import __version__
from mien.cli.command import Command, Group

# Each name is a function, or a `typer.Typer` of subcommands, in a module of this package.
COMMANDS = {
    "verify": "verify:verify",
    "compare": "bulk:compare",
    "detect": "detect:detect",
    "embed": "bulk:embed",
    "enroll": "gallery:enroll",
    "identify": "identify:identify",
    "gallery": "gallery:gallery",
    "cluster": "collection:cluster",
    "find": "collection:find",
    "audit": "collection:audit",
    "train": "training:train",
    "calibrate": "training:calibrate",
    "train-landmarks": "training:train_landmarks",
    "train-detector": "train_detector:train_detector",
    "evaluate": "evaluate:app",
    "serve": "serve:serve",
    "info": "info:info",
}


def make_app(wanted: str = "") -> typer.Typer:
    """With every command or, which is quicker, with only the one that is `wanted`."""
    app = typer.Typer(
        cls=Group, add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_root)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        command = pkgutil.resolve_name(f"mien.cli.{COMMANDS[name]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=Command)(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mien {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Are these two photos the same person, and how sure can you be?"""
