"""Colour bars, and legends of classes, islands and methods."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from steermap.plots.canvas import OwnFigure, may_grow, size_in_points
from steermap.plots.lettering import plain_text, wrapped
from steermap.plots.palette import GREY
from steermap.plots.wording import MISSING_NAME
from steermap.validation.matrix import Array

# In letters. Longer lines make a legend wider than its map, or a bar's title longer than the bar.
NAME_LENGTH, _BAR_TITLE_LENGTH = 40, 40
# In points. A legend gets the largest of these at which it fits in one column, or else the last.
_FONT_SIZES = (9.0, 8.0, 7.0)
# The height of an entry's first line and of each further one, in font sizes.
_ENTRY_HEIGHT, _LINE_HEIGHT = 1.45, 1.2
# Letters look too large beside axes that fewer lines than this would fill.
_LINES_IN_AXES = 24
_STYLE = {"frameon": False, "handletextpad": 0.1, "columnspacing": 0.6, "labelspacing": 0.35}
_NOVELTY_TICKS = (0, 0.5, 0.8, 0.9, 0.95, 0.99, 1)


class Entry(NamedTuple):
    """One line of a legend."""

    name: str
    color: str
    marker: str = "o"


def draw_legend(ax: Axes, entries: list[Entry]) -> None:
    """Draw a legend to the right of the axes."""
    if entries:
        ax.set_anchor("E")  # Else the layout counts the gap beside the axes as room for the legend.
        blank = _blank(entries, size_in_points(ax)[1])
        _fill(ax.legend(**blank, loc="center left", bbox_to_anchor=(1, 0.5)), entries)


def draw_shared_legend(axes: list[Axes], entries: list[Entry]) -> None:
    """Draw one legend to the right of our own figure, or of the last axes in a caller's."""
    figure = axes[0].figure
    if entries and isinstance(figure, OwnFigure):
        blank = _blank(entries, 0.9 * 72 * figure.get_figheight())
        _fill(figure.legend(**blank, loc="outside right center"), entries)
    else:
        draw_legend(axes[-1], entries)


def draw_color_bar(axes: list[Axes], shades: ScalarMappable, values: Array, name: str) -> None:
    """Draw a bar to the right of the axes. An end is pointed if some values lie beyond it."""
    below, above = np.any(values < shades.norm.vmin), np.any(values > shades.norm.vmax)
    extend = ("both" if below else "max") if above else ("min" if below else "neither")
    bar = axes[0].figure.colorbar(
        shades, ax=axes if len(axes) > 1 else axes[0], shrink=0.6, aspect=28, extend=extend
    )
    bar.set_label(wrapped(name, _BAR_TITLE_LENGTH), **plain_text([name], fontsize=9))
    bar.ax.tick_params(labelsize=8)
    bar.ax.spines[:].set_visible(False)
    if np.isnan(values).any():
        key = _blank([Entry(MISSING_NAME, GREY)], math.inf)
        key.update(labels=[MISSING_NAME], borderaxespad=0, borderpad=0, handlelength=1)
        bar.ax.legend(**key, loc="upper left", bbox_to_anchor=(0, -0.06))


def draw_novelty_bar(ax: Axes, shades: ScalarMappable) -> None:
    bar = ax.figure.colorbar(shades, ax=ax, shrink=0.6, aspect=28)
    bar.set_label("Novelty (1 in 20 ordinary rows is above 0.95)", fontsize=8)
    bar.set_ticks(_NOVELTY_TICKS, labels=[f"{tick:g}" for tick in _NOVELTY_TICKS], fontsize=8)
    bar.ax.spines[:].set_visible(False)


def _blank(entries: list[Entry], height: float) -> dict[str, Any]:
    """The arguments for a legend without its names, in as many columns as `height` calls for."""
    breaks = [wrapped(entry.name, NAME_LENGTH).count("\n") for entry in entries]
    heights = _ENTRY_HEIGHT + _LINE_HEIGHT * np.array(breaks)
    needed = max(heights.sum(), _LINES_IN_AXES)
    size = next((s for s in _FONT_SIZES if s * needed <= height), _FONT_SIZES[-1])
    n_columns = 1
    while n_columns < len(entries):
        if size * max(map(np.sum, np.array_split(heights, n_columns))) <= height:
            break
        n_columns += 1
    dots = [
        Line2D([], [], linestyle="", marker=marker, color=color, markersize=0.62 * size)
        for _, color, marker in entries
    ]
    labels = [""] * len(dots)
    return {"handles": dots, "labels": labels, "ncols": n_columns, "fontsize": size, **_STYLE}


def _fill(legend: Legend, entries: list[Entry]) -> None:
    """Write the names in afterwards: Matplotlib would drop one that starts with an underscore."""
    style = plain_text(entry.name for entry in entries)
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(text=wrapped(entry.name, NAME_LENGTH), **style)
    if may_grow(figure := legend.figure):  # Long names must not squeeze the map.
        figure.set_figwidth(figure.get_figwidth() + legend.get_window_extent().width / figure.dpi)
