"""The groups of a figure: their names and colours, and which are highlighted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np

from steermap.groups.clusters import Clusters
from steermap.groups.islands import Islands
from steermap.plots.palette import GREY, MUTED, PALETTE, as_rgb, class_colors
from steermap.plots.wording import as_text, class_names, reading_order
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

Kind = Literal["classes", "clusters", "islands"]


@dataclass(frozen=True)
class Groups:
    """`codes` holds each row's group, or -1. A key lists the groups by their `numbers`."""

    kind: Kind
    codes: Array
    names: list[str]
    numbers: list[int]
    colors: list[str]
    highlighted: tuple[int, ...] = ()

    @classmethod
    def of_classes(cls, points: Array, labels: Labels, palette: Any = None) -> "Groups":
        names = class_names(labels)
        numbers = (np.argsort(reading_order(names)) + 1).tolist()
        colors = class_colors(points, labels.codes, names, palette)
        return cls("classes", labels.codes, names, numbers, colors)

    @classmethod
    def of_found(cls, points: Array, found: Clusters | Islands, palette: Any) -> "Groups":
        """These keep their own numbers, so that a key agrees with their table."""
        kind: Kind = "clusters" if isinstance(found, Clusters) else "islands"
        codes, names = found.labels, list(found.names)
        if len(codes) != len(points):
            sizes = f"{kind} has {len(codes)} rows, but the map has {len(points)}"
            raise ValueError(f"{sizes}. Pass the {kind} of this map.")
        colors = class_colors(points, codes, names, palette)
        return cls(kind, codes, names, list(range(len(names))), colors)

    def largest_first(self) -> list[int]:
        """The groups to name: those that are highlighted, or else all that have rows."""
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))
        wanted = self.highlighted or np.flatnonzero(counts).tolist()
        return sorted((code for code in wanted if counts[code]), key=lambda code: -counts[code])

    def highlighting(self, wanted: Sequence[str]) -> "Groups":
        """Mute all other groups. Colours that are shared are dealt again, so that these differ."""
        codes = find_names(wanted, self.names)
        colors = [MUTED] * len(self.names)
        for place, code in enumerate(codes):
            is_own = len(self.names) <= len(PALETTE)
            colors[code] = self.colors[code] if is_own else PALETTE[place % len(PALETTE)]
        return replace(self, colors=colors, highlighted=codes)

    def in_front(self) -> Array | None:
        """Which rows are highlighted, or None if no group is."""
        return np.isin(self.codes, self.highlighted) if self.highlighted else None

    def row_colors(self) -> Array:
        return as_rgb([*self.colors, MUTED if self.highlighted else GREY])[self.codes]


def as_names(highlight: Any) -> list[str]:
    """One name or several, as they are written in a figure."""
    if highlight is None:
        return []
    is_one = isinstance(highlight, str | bytes) or not isinstance(highlight, Iterable)
    return [as_text(name) for name in ([highlight] if is_one else highlight)]


def find_names(wanted: Sequence[str], names: Sequence[str]) -> tuple[int, ...]:
    """Return the place of each wanted name, or raise an error that offers the nearest ones."""
    places = {name: place for place, name in enumerate(names)}
    for name in wanted:
        if name not in places:
            folded = {known.casefold(): known for known in names}
            near = [known for known in folded if name.casefold() in known]
            near += get_close_matches(name.casefold(), folded)
            offered = [folded[known] for known in dict.fromkeys(near)] or names
            hint = "The nearest names are" if near else "The names include"
            raise ValueError(
                f"cannot highlight {name!r}: no group in the figure has that name. "
                f"{hint} {', '.join(map(repr, offered[:5]))}."
            )
    return tuple(dict.fromkeys(places[name] for name in wanted))
