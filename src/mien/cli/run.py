"""Run a command, and turn every failure into one line and exit status 2. Statuses 1 and 3 are verdicts."""

import atexit
import gc
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import typer

from mien.cli.app import make_app
from mien.cli.output import FAILED, complain, note
from mien.errors import MienError

INTERRUPTED = 130


class _Notes(logging.Handler):
    """Shows what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            note(f"mien: {record.getMessage()}")


_NOTES = _Notes()


def console() -> NoReturn:
    """Run the command line in a process that does nothing else."""
    # Imports make a great many objects that live to the end. Searching them for garbage takes a fifth of a run, and
    # freeing them a twentieth. Exit handlers run from the last registered, so those of later imports still do.
    status = FAILED
    gc.set_threshold(200_000)
    atexit.register(lambda: os._exit(status))
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about metadata and sizes, which mien checks itself
    status = main()
    _drop_unwritable()
    sys.exit(status)


def main(args: Sequence[str] | None = None) -> int:
    """The exit status of `mien` with these arguments, or with the process's own."""
    args = list(sys.argv[1:] if args is None else args)
    logging.getLogger("mien").setLevel(logging.INFO)
    logging.getLogger("mien").addHandler(_NOTES)
    try:
        status = typer.main.get_command(make_app(*args[:1])).main(args or ["--help"], "mien", standalone_mode=False)
        sys.stdout.flush()
        return int(status or 0) if args else FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit as stop:  # Typer and Rich exit with 1 on a broken pipe
        _drop_unwritable()
        return FAILED if stop.code else 0
    except Exception as error:
        with suppress(OSError):
            if os.environ.get("MIEN_DEBUG"):
                traceback.print_exc()
            if not isinstance(error, BrokenPipeError):
                complain(describe(error))
        _drop_unwritable()
        return FAILED


def describe(error: Exception) -> str:
    if isinstance(error, MienError):
        return str(error)
    if isinstance(error, typer.TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "mien")
        return f"{error.format_message()} See `{command} --help`."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, typer.Abort):
        return "stopped"
    return f"unexpected {type(error).__name__}: {error} (set MIEN_DEBUG=1 for the traceback)"


def _drop_unwritable() -> None:
    """Python flushes both streams as it exits, and changes the exit status if that fails."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
