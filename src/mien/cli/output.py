"""Results go to stdout and messages to stderr. Names from users can't move the cursor or forge a line."""

import json
import re
import sys
from collections.abc import Iterable

from typer import Exit

FAILED = 2

# Control characters, line separators, changes of writing direction, and the undecodable bytes of file names.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A database's address that is given in the wrong place is quoted as an unknown argument, or as a missing file.
_PASSWORD = re.compile(r"(postgres\w*:[/\\]+[^\s:@]*:)\S+(?=@)|(\bpassword=)[^\s&]+", re.IGNORECASE)


def plain(text: object, encoding: str | None = None) -> str:
    """`text` on one line, with escapes such as `\\x1b` for all that a terminal would act on or can't show."""
    shown = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))
    return shown.encode(encoding, "backslashreplace").decode(encoding) if encoding else shown


def show(*lines: object) -> None:
    """Print results, one line each."""
    for line in lines:
        print(plain(line, sys.stdout.encoding))


def show_json(value: object) -> None:
    """Print ASCII JSON: indented on a terminal, else on one line."""
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None, allow_nan=False))


def show_result(value: object, lines: Iterable[str], as_json: bool, *, failed: bool = False) -> None:
    """Print `lines` on a terminal, and otherwise `value` as JSON. If a part of the work `failed`, then exit with 2."""
    if as_json or not sys.stdout.isatty():
        show_json(value)
    else:
        show(*lines)
    if failed:
        raise Exit(FAILED)


def note(message: object) -> None:
    """Print one line on stderr."""
    if sys.stderr:  # `print` would fall back on stdout
        print(plain(message, sys.stderr.encoding), file=sys.stderr, flush=True)


def complain(error: object) -> None:
    """Report a failure. A command that carries on afterwards ends with `typer.Exit(FAILED)`."""
    note(_PASSWORD.sub(r"\1\2***", f"mien: {error}"))
