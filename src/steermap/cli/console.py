"""Notes and warnings go to stderr, the summary to stdout."""

import io
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# Text from a file must not be able to send control codes to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_seen: ContextVar[list[str]] = ContextVar("steermap_warnings")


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

    def log_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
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


def warnings_so_far() -> list[str]:
    return list(_seen.get([]))
