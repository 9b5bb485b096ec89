"""Warnings that point at the caller's line, however deep they are raised."""

import logging
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

_record: ContextVar[list[str]] = ContextVar("steermap_warnings")


@contextmanager
def recorded_warnings(earlier: Iterable[str] = ()) -> Iterator[list[str]]:
    """Yield a list of the block's warnings, for a result to keep. They are shown as usual."""
    token = _record.set(list(earlier))
    try:
        yield _record.get()
    finally:
        _record.reset(token)


@contextmanager
def held_back() -> Iterator[None]:
    """Show no warning or note of a trial, whose result may not be used."""
    earlier = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings(action="ignore"), recorded_warnings():
            yield
    finally:
        logging.disable(earlier)


def warn(message: str | UserWarning) -> None:
    if str(message) not in (record := _record.get([])):
        record.append(str(message))
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("steermap", "sklearn")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
