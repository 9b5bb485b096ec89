"""Matplotlib figures of a map, its distortions, its curves and the confusion of its classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter

from steermap.indicators.confusion import Confusion
from steermap.indicators.curves import Curves
from steermap.indicators.quality import Quality
from steermap.plots import comparison_figures
from steermap.plots.canvas import axes_for, draw_band, style_curve_axes
from steermap.plots.dots import draw_classes, draw_measurements, draw_ratios
from steermap.plots.legends import draw_color_bar, draw_legend, legend_entries
from steermap.plots.lettering import plain_text, set_title, shortened
from steermap.plots.palette import INK, color_of
from steermap.plots.series import error_band, first_maps, shown_indicators
from steermap.plots.targets import name_of, shown_target
from steermap.plots.wording import TERMS, as_text
from steermap.validation.matrix import as_map
from steermap.validation.parameters import check_choice
from steermap.validation.targets import Measurements, TargetKind
from steermap.workflows.comparison import Comparison

MAP_SIZE = (6.4, 5.6)
_MOST_CELLS_NUMBERED, _MOST_CLASSES_NAMED = 30, 80


def plot(
    Z: Any,
    y: Any = None,
    *,
    target: TargetKind = "auto",
    target_name: str | None = None,
    ax: Any = None,
    title: str | None = None,
) -> Any:
    """Draw a map on equal axes, coloured by class or shaded by a number.

    Parameters
    ----------
    Z : array-like of shape (n_samples, n_components), or Comparison
        A map from any tool. Of more than two dimensions, the first two are drawn. Given what
        `compare` returned, its maps are drawn side by side, each under its method's name.
    y : array-like of shape (n_samples,), optional
        A class or a number for each row. Rows without one are grey. A comparison brings its own.
    target : {"auto", "classes", "continuous"}, default="auto"
        How to read `y`. "auto" shades by numbers that look like measurements, not class codes.
    target_name : str, optional
        The title of the colour bar. By default the name of `y`, if it is a series.
    ax : Axes or sequence of Axes, optional
        Where to draw, by default a new figure. A comparison needs one axes for each method.
    title : str, optional
        Written over the map as it is.

    Returns
    -------
    Axes, or for a comparison an array of them
    """
    name = name_of(y, target_name)
    if isinstance(Z, Comparison):
        n_rows = len(next(iter(first_maps(Z).values())))
        return comparison_figures.plot_maps(Z, shown_target(Z, y, n_rows, target), name, ax, title)
    positions = as_map(Z, len(Z))
    shown = shown_target(Z, y, len(positions), target)
    (ax,) = axes_for(ax, 1, MAP_SIZE)
    if isinstance(shown, Measurements):
        draw_color_bar([ax], draw_measurements(ax, positions, shown.values), shown.values, name)
    else:
        draw_classes(ax, positions, shown)
        draw_legend(ax, legend_entries(shown))
    set_title(ax, title)
    return ax


def plot_distortions(
    Z: Any, quality: Quality, kind: str = "false_neighbors", *, ax: Axes | None = None
) -> Axes:
    """Draw a map with each point as dark as it is misplaced, and return the axes.

    Args:
        Z: the map.
        quality: what `assess` returned for it.
        kind: "false_neighbors" for points that sit among strangers, or "missed_neighbors" for
            points torn from their neighbours in the data.
        ax: where to draw; by default a new figure.
    """
    ratios = getattr(quality, check_choice("kind", kind, ("false_neighbors", "missed_neighbors")))
    positions = as_map(Z, len(ratios))
    (axes,) = axes_for(ax, 1, MAP_SIZE)
    label = f"{TERMS[kind].title} (times too far; 1 is none)"
    draw_ratios(axes, positions, ratios, label)
    return axes


def plot_curves(
    curves: Curves | Comparison, indicators: str | Sequence[str] | None = None, *, ax: Any = None
) -> Any:
    """Draw indicators against the neighbourhood size k, up to half the rows; return the axes.

    Args:
        curves: what `curves` returned: the indicators share one axes, with a band of two standard
            errors if rows were sampled. Or what `compare` returned: each indicator has its own
            axes, with each method's median, its range over the seeds, and a dot at its own
            neighbourhood size.
        indicators: names such as "trustworthiness"; by default all but "recall".
        ax: where to draw, by default a new figure; for a comparison, one axes an indicator.
    """
    if not isinstance(curves, Curves | Comparison):
        found = type(curves).__name__
        raise ValueError(f"plot_curves draws the result of curves or of compare; got {found}")
    usual = shown_indicators(curves)
    names = [indicators] if isinstance(indicators, str) else list(indicators or usual)
    for name in names:
        check_choice("each indicator", name, [*usual, "recall"])
    if isinstance(curves, Comparison):
        return comparison_figures.plot_bands(curves, names, ax)

    (ax,) = axes_for(ax, 1, (6.4, 4.2))
    for index, name in enumerate(names):
        draw_band(ax, error_band(curves, name), color_of(index), TERMS[name].title)
    style_curve_axes(ax)
    ax.legend(frameon=False, fontsize="small", ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def plot_confusion(confusion: Confusion, *, ax: Axes | None = None) -> Axes:
    """Draw what `confusion` returned, each row shaded as shares of its class; return the axes."""
    n_classes = len(confusion.classes)
    side = float(np.clip(2.5 + 0.22 * n_classes, 4, 12))
    (axes,) = axes_for(ax, 1, (side + 1, side))
    # The square root lets small confusions show.
    norm = PowerNorm(0.5, vmin=0, vmax=1)
    image = axes.imshow(confusion.shares, cmap="Blues", norm=norm, interpolation="nearest")
    axes.figure.colorbar(
        image,
        ax=axes,
        shrink=0.7,
        label="Share of the class",
        format=PercentFormatter(1),
        ticks=[0, 0.05, 0.25, 0.5, 1],
    )
    size = min(10, 40 * min(axes.bbox.width, axes.bbox.height) / axes.figure.dpi / n_classes)
    if n_classes <= _MOST_CELLS_NUMBERED:
        _write_counts(axes, confusion, size)
    _name_classes(axes, confusion, size)
    axes.set(xlabel="Vote of the neighbours", ylabel="Label")
    return axes


def _write_counts(ax: Axes, confusion: Confusion, size: float) -> None:
    size *= min(1, 2.6 / len(str(confusion.matrix.max())))
    shares = confusion.shares
    for row, column in np.argwhere(confusion.matrix):
        color = "white" if shares[row, column] > 0.35 else INK
        count = str(confusion.matrix[row, column])
        ax.text(column, row, count, ha="center", va="center", color=color, fontsize=size)


def _name_classes(ax: Axes, confusion: Confusion, size: float) -> None:
    named = confusion.classes.tolist() if len(confusion.classes) <= _MOST_CLASSES_NAMED else []
    names = [shortened(as_text(name), 24) for name in named]
    style = plain_text(names, fontsize=min(10, 1.2 * size))
    turned = any(len(name) > 2 for name in names)
    ax.set_xticks(range(len(names)), names, rotation=90 if turned else 0, **style)
    ax.set_yticks(range(len(names)), names, **style)
    ax.tick_params(length=0)
