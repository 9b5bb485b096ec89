"""Colour bars, and legends of classes and of methods, whose entries are a code and a name."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from steermap.plots.canvas import is_own_figure
from steermap.plots.lettering import plain_text, shortened
from steermap.plots.palette import PALETTE, color_of
from steermap.plots.wording import MISSING_NAME, UNLABELLED_NAME, class_names, reading_order
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array

# As many entries, and characters of a colour bar's title, as fit in the height of a map.
_ENTRIES_PER_COLUMN = 14
_MAX_BAR_TITLE_LENGTH = 40
_STYLE = {"frameon": False, "handletextpad": 0.1, "columnspacing": 0.6}


def legend_entries(labels: Labels | None) -> dict[int, str]:
    """Every class while each has a colour of its own, and the unlabelled rows if there are any."""
    if labels is None:
        return {}
    names = class_names(labels)
    listed = reading_order(names) if len(names) <= len(PALETTE) else []
    entries = {code: names[code] for code in listed}
    return entries if labels.known.all() else entries | {UNLABELLED: UNLABELLED_NAME}


def draw_legend(ax: Axes, entries: dict[int, str], markers: str = "o") -> None:
    """Draw a legend to the right of the axes."""
    if entries:
        ax.set_anchor("E")  # Else the layout counts the gap beside the axes as room for the legend.
        place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        _fill(ax.legend(**_blank(entries, markers), **place), entries)


def draw_shared_legend(axes: list[Axes], entries: dict[int, str], markers: str = "o") -> None:
    """Draw one legend to the right of our own figure, or of the last axes in a caller's."""
    figure = axes[0].figure
    if entries and is_own_figure(figure):
        _fill(figure.legend(**_blank(entries, markers), loc="outside right center"), entries)
    else:
        draw_legend(axes[-1], entries, markers)


def draw_color_bar(axes: list[Axes], shades: ScalarMappable, values: Array, name: str) -> None:
    """Draw a bar to the right of the axes. An end is pointed if some values lie beyond it."""
    below, above = np.any(values < shades.norm.vmin), np.any(values > shades.norm.vmax)
    extend = ("both" if below else "max") if above else ("min" if below else "neither")
    bar = axes[0].figure.colorbar(
        shades, ax=axes if len(axes) > 1 else axes[0], shrink=0.7, extend=extend
    )
    bar.set_label(shortened(name, _MAX_BAR_TITLE_LENGTH), **plain_text([name]))
    if np.isnan(values).any():
        key = _blank({UNLABELLED: MISSING_NAME}, "o")
        key.update(labels=[MISSING_NAME], borderaxespad=0, borderpad=0, handlelength=1)
        bar.ax.legend(**key, loc="upper left", bbox_to_anchor=(0, -0.06))


def _blank(entries: dict[int, str], markers: str) -> dict[str, Any]:
    dots = [
        Line2D([], [], linestyle="", marker=markers[code % len(markers)], color=color_of(code))
        for code in entries
    ]
    n_columns = math.ceil(len(entries) / _ENTRIES_PER_COLUMN)
    return {"handles": dots, "labels": [""] * len(dots), "ncols": n_columns, **_STYLE}


def _fill(legend: Legend, entries: dict[int, str]) -> None:
    """Write the names in afterwards: Matplotlib would drop one that starts with an underscore."""
    style = plain_text(entries.values())
    for text, name in zip(legend.get_texts(), entries.values(), strict=True):
        text.set(text=shortened(name), **style)
    if is_own_figure(figure := legend.figure):  # Long names must not squeeze the map.
        figure.set_figwidth(figure.get_figwidth() + legend.get_window_extent().width / figure.dpi)
