"""Warnings that point at the caller's line, however deep they are raised."""

import sys
import warnings
from types import FrameType


def warn(message: str | UserWarning) -> None:
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("steermap", "sklearn")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
