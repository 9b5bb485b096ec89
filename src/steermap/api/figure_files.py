"""What is asked of the figures in a folder of results, and the colours that a later map keeps."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steermap.analysis.of_map import MapAnalysis
from steermap.plots.geometry import flatten
from steermap.plots.palette import class_colors
from steermap.plots.wording import class_names
from steermap.runtime.arguments import argument
from steermap.validation.parameters import check_choice

_FORMATS = ("png", "svg", "pdf")
_NAMES = ("map", "markers", "abundance", "shares", "split")
FIGURE_FILES = [f"{name}.{suffix}" for name in _NAMES for suffix in _FORMATS]
_MAX_RECORDED_CLASSES = 1000


@dataclass(frozen=True)
class FigureOptions:
    formats: tuple[str, ...] = ("png",)
    highlight: Any = None
    size: tuple[float, ...] | None = None

    @classmethod
    def of(cls, formats: str | Sequence[str] | None, highlight: Any, size: Any) -> "FigureOptions":
        """Check the options, so that a mistake shows before the work."""
        typed = formats if isinstance(formats, str) else ",".join(formats or ())
        suffixes = dict.fromkeys(filter(None, ["png", *re.split(r"[,.\s]+", typed.lower())]))
        checked = tuple(check_choice(argument("figure"), each, _FORMATS) for each in suffixes)
        if size is None:
            return cls(checked, highlight)
        from steermap.plots.canvas import as_millimetres  # Matplotlib is slow to import.

        return cls(checked, highlight, as_millimetres(size))


def colors_by_class(result: MapAnalysis) -> dict[str, str] | None:
    if (classes := result.classes) is None or len(classes.classes) > _MAX_RECORDED_CLASSES:
        return None
    names = class_names(classes)
    colors = class_colors(flatten(result.embedding), classes.codes, names, result.palette)
    return dict(zip(names, colors, strict=True))


def earlier_colors(path: Path) -> dict[str, str] | None:
    """The classes' colours in a folder of results, given the folder or a file in it."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # It may be another tool's map.
        folder = path if path.is_dir() else path.parent
        return dict(json.loads((folder / "quality.json").read_bytes())["colors"])
    return None
