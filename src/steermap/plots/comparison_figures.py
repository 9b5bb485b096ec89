"""Figures of a comparison: the maps side by side, bands along k, and the paired indicators."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from steermap.analysis.comparison_result import Comparison
from steermap.indicators.names import TERMS
from steermap.indicators.scores import Indicator
from steermap.plots.canvas import axes_for, draw_band, style_chart, style_curve_axes
from steermap.plots.legends import Entry, draw_shared_legend
from steermap.plots.lettering import set_figure_title, set_title
from steermap.plots.maps import draw_maps
from steermap.plots.palette import color_of
from steermap.plots.series import first_maps, marked_name, marked_size, shown_indicators, up_to_half
from steermap.validation.matrix import Array
from steermap.validation.targets import Target

# In inches, so that three panels and a legend fit across a screen.
_PANEL_SIZE, _CHART_SIZE, _PAIR_SIZE = (3.6, 3.8), (3.9, 3.3), (4.2, 4.0)
_PAIRS = (
    ("trustworthiness", "continuity"),
    ("between_class_trustworthiness", "within_class_continuity"),
)
_MARKERS = "osD^vP<X>"


def plot_maps(
    comparison: Comparison,
    target: Target | None,
    target_name: str,
    ax: Any,
    title: str | None,
    **options: Any,
) -> Array:
    """Draw each method's first map. `options` go to `draw_maps`."""
    maps = first_maps(comparison)
    axes = axes_for(ax, len(maps), _PANEL_SIZE, max(3, math.ceil(math.sqrt(len(maps)))))
    draw_maps(axes, list(maps.values()), target, target_name, **options)
    for panel, method in zip(axes, maps, strict=True):
        set_title(panel, marked_name(comparison, method))
    set_figure_title(axes[0], title)
    return np.array(axes)


def plot_bands(comparison: Comparison, indicators: list[Indicator], ax: Any) -> Array:
    axes = axes_for(ax, len(indicators), _CHART_SIZE)
    for chart, indicator in zip(axes, indicators, strict=True):
        for index, method in enumerate(comparison.maps):
            band = up_to_half(comparison.band(method, indicator))
            draw_band(chart, band, color_of(index), method)
            if mark := marked_size(band, comparison.neighborhood_sizes.get(method)):
                _mark(chart, mark, index)
        style_curve_axes(chart)
        set_title(chart, TERMS[indicator].title)
    draw_shared_legend(axes, _method_entries(comparison))
    return np.array(axes)


def plot_tradeoffs(comparison: Comparison, *, ax: Any = None) -> Array:
    """Plot each method's continuity against its trustworthiness.

    Up and to the right is better. Each marker is the median over the seeds, and its bars show
    their range. With classes, a second panel shows the within-class and between-class scores.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare`.
    ax : Axes or sequence of Axes, optional
        Where to draw: two axes, or one if there are no classes. By default, a new figure.

    Returns
    -------
    ndarray of Axes
        The panels.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> len(sm.plot_tradeoffs(sm.compare(X, y, methods=["pca", "mds"])))
    2
    """
    pairs = [pair for pair in _PAIRS if pair[0] in shown_indicators(comparison)]
    axes = axes_for(ax, len(pairs), _PAIR_SIZE)
    for chart, (x_score, y_score) in zip(axes, pairs, strict=True):
        for index, method in enumerate(comparison.maps):
            runs = comparison.table.filter(method=method).select(x_score, y_score).to_numpy()
            low, median, high = np.quantile(runs, [0, 0.5, 1], axis=0)
            chart.plot([low[0], high[0]], [median[1]] * 2, color=color_of(index), linewidth=1)
            chart.plot([median[0]] * 2, [low[1], high[1]], color=color_of(index), linewidth=1)
            _mark(chart, (median[0], median[1]), index)
        at = f" at k = {comparison.k}"
        chart.set(xlabel=TERMS[x_score].title + at, ylabel=TERMS[y_score].title + at)
        chart.locator_params(nbins=5)
        style_chart(chart)
    draw_shared_legend(axes, _method_entries(comparison))
    return np.array(axes)


def _method_entries(comparison: Comparison) -> list[Entry]:
    return [
        Entry(method, color_of(index), _MARKERS[index % len(_MARKERS)])
        for index, method in enumerate(comparison.maps)
    ]


def _mark(ax: Axes, point: tuple[float, float], index: int) -> None:
    shape = _MARKERS[index % len(_MARKERS)]
    ax.plot(*point, shape, color=color_of(index), markersize=8, markeredgecolor="white", zorder=3)
