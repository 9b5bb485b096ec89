"""Notes and warnings go to stderr, the summary to stdout."""

import io
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# Text from a file must not be able to send control codes to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_seen: ContextVar[list[str]] = ContextVar("steermap_warnings")
_describe_cell: ContextVar[Callable[[Any], str] | None] = ContextVar("steermap_describe_cell")


def log(message: str) -> None:
    print(_CONTROL.sub("?", message), file=sys.stderr, flush=True)


def show(summary: str) -> None:
    print(_CONTROL.sub("?", summary), flush=True)


def plain_streams() -> None:
    """Whatever the locale, a name that cannot be shown is escaped instead of being an error."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def logged_warnings() -> Iterator[None]:
    """Log each warning once, as a sentence, and keep it for the report."""
    seen: list[str] = []
    cells: list[Any] = []

    def log_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if (cell := getattr(message, "cell", None)) is not None:  # An ExtremeValueWarning.
            cells.append(cell)
            if len(cells) > 1:  # Every further fit of the table finds it again.
                return
            if describe := _describe_cell.get(None):
                message = describe(cell)
        for_developers = issubclass(category, DeprecationWarning | FutureWarning | ResourceWarning)
        # Reading the table has already reported this, in terms of the flags.
        for_python = str(message).startswith("y looks continuous")
        if not (for_developers or for_python) and str(message) not in seen:
            seen.append(str(message))
            log(f"warning: {message}")

    token = _seen.set(seen)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = log_warning
            yield
    finally:
        _seen.reset(token)
        _describe_cell.set(None)


def describe_cells_with(describe: Callable[[Any], str]) -> None:
    """Set how a warning about an extreme cell is worded, for the rest of the command."""
    _describe_cell.set(describe)


def warnings_so_far() -> list[str]:
    return list(_seen.get([]))
