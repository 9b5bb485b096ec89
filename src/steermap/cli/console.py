"""Notes and warnings go to stderr, the summary to stdout. Both name flags, not Python arguments."""

import io
import logging
import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from steermap.runtime.arguments import argument_style

# Text from a file must not be able to send control codes to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def log(message: str) -> None:
    print(_CONTROL.sub("?", message), file=sys.stderr, flush=True)


def show(summary: object) -> None:
    print(_CONTROL.sub("?", str(summary)), flush=True)


def as_flag(name: str, value: object) -> str:
    """Return an argument as it is typed in a shell: `header=True` is `--header yes`."""
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        value = "yes" if value else "no"
    return flag if value is None else f"{flag} {shlex.quote(str(value))}"


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log(record.getMessage())


@contextmanager
def on_console() -> Iterator[None]:
    """Show the library's notes, and each warning once, as plain sentences."""
    seen: set[str] = set()

    def log_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        for_developers = issubclass(category, DeprecationWarning | FutureWarning | ResourceWarning)
        if not for_developers and str(message) not in seen:
            seen.add(str(message))
            log(f"warning: {message}")

    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # A name that cannot be shown is no error.
            stream.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("steermap"), _Notes()
    with ExitStack() as undo, warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = log_warning
        undo.callback(argument_style.reset, argument_style.set(as_flag))
        undo.callback(logger.setLevel, logger.level)
        undo.callback(logger.removeHandler, handler)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        yield
