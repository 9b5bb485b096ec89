"""A map's points on Matplotlib axes, and the shades that stand for numbers."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm, ListedColormap, LogNorm, Normalize
from matplotlib.markers import MarkerStyle

from steermap.plots.canvas import size_in_points
from steermap.plots.geometry import View, drawing_order, flatten, flattening_note
from steermap.plots.lettering import set_notes
from steermap.plots.palette import GREY, INK, Scale, ramp, target_ramp
from steermap.plots.wording import far_note
from steermap.validation.matrix import Array

# More points than this make a PDF or SVG file large and slow, so they are rasterised.
_MAX_VECTOR_POINTS = 5_000
# Above this, Matplotlib's markers are slow, and the points are painted into an image instead.
_MAX_MARKERS = 50_000
# In pixels: about 300 to the inch in a map of the default size.
_IMAGE_SIDE = 1_400
# In square points.
_MAX_DOT_AREA = 24
# Keeps the logarithmic scale of novelty finite at 1.
_NOVELTY_FLOOR = 0.004
# The palest steps of the ramp would be lost against the grey of the old map.
_PALE_STEPS = 6


def measurement_shades(values: Array) -> ScalarMappable:
    scale = Scale.of_measurements(values)
    # A colour bar needs two ends, even if every row has the same value.
    margin = 0.0 if scale.high > scale.low else abs(scale.low) / 10 or 1.0
    return _shades(Normalize(scale.low - margin, scale.high + margin), target_ramp())


def novelty_shades() -> ScalarMappable:
    """Ordinary rows have any novelty from 0 to 1, so the dark half is kept for those above 0.95."""
    norm = FuncNorm((_stretch_novelty, _unstretch_novelty), vmin=0, vmax=1)
    return _shades(norm, ramp()[_PALE_STEPS:])


def shade(shades: ScalarMappable, values: Array) -> Array:
    return shades.to_rgba(np.ma.masked_invalid(values), bytes=True)[:, :3]


def draw_ratios(ax: Axes, positions: Array, ratios: Array, label: str) -> None:
    scale = Scale.of_ratios(ratios)
    shades = _shades(LogNorm(scale.low, scale.high), ramp())
    view = View.of(flatten(positions))
    draw_dots(ax, view, shade(shades, ratios))
    set_notes(ax, [flattening_note(positions.shape[1]), far_note(view.n_far)])
    bar = ax.figure.colorbar(shades, ax=ax, shrink=0.7, extend="max", label=label)
    ticks = np.geomspace(scale.low, scale.high, 5)
    bar.set_ticks(ticks.tolist(), labels=[f"{tick:.{int(tick < 10)}f}" for tick in ticks])
    bar.minorticks_off()


def dot_area(ax: Axes, n_rows: int) -> float:
    """In square points. Dots shrink as they grow in number, so that they stay apart."""
    return float(np.clip(min(size_in_points(ax)) ** 2 / 5 / n_rows, 1, _MAX_DOT_AREA))


def draw_dots(
    ax: Axes, view: View, colors: Array, heights: Array | None = None, enlarged: Array | float = 1.0
) -> None:
    """Draw one dot per row, with equal scales and no ticks.

    `colors` holds RGB bytes. Rows of greater height lie on top, and the rest in a random order.
    `enlarged` multiplies the area of all dots, or of each.
    """
    width, height = size_in_points(ax)
    order = drawing_order(len(colors))
    if heights is not None:
        order = order[np.argsort(heights[order], kind="stable")]
    areas = np.minimum(dot_area(ax, len(order)) * enlarged, _MAX_DOT_AREA)
    is_far = np.count_nonzero(view.beyond[order], axis=1) > 0
    near, far = order[~is_far], order[is_far]
    if len(near) > _MAX_MARKERS:
        _paint(ax, view.points[near], colors[near])
    else:
        ax.scatter(
            view.points[near, 0],
            view.points[near, 1],
            s=areas if np.ndim(areas) == 0 else areas[near],
            c=colors[near] / 255,
            alpha=0.85,
            linewidths=0,
            rasterized=len(near) > _MAX_VECTOR_POINTS,
        )
    _mark_far(ax, view.points[far], view.beyond[far], colors[far])
    ax.set_aspect("equal", adjustable="datalim")
    # Without a fixed box, each pass of the layout would widen the limits and shrink the map.
    ax.set_box_aspect(height / width)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def _mark_far(ax: Axes, points: Array, beyond: Array, colors: Array) -> None:
    """Draw triangles that point the way to the rows outside the frame."""
    for direction in np.unique(beyond, axis=0):
        rows = (beyond == direction).all(axis=1)
        ax.scatter(
            points[rows, 0],
            points[rows, 1],
            s=36,
            c=colors[rows] / 255,
            marker=MarkerStyle(">").rotated(rad=math.atan2(direction[1], direction[0])),
            edgecolors=INK,
            linewidths=0.4,
            rasterized=len(points) > _MAX_VECTOR_POINTS,
            # An image of the dots would otherwise cover them.
            zorder=2,
        )


def _shades(norm: Normalize, colors: list[str]) -> ScalarMappable:
    return ScalarMappable(norm, ListedColormap(colors).with_extremes(bad=GREY))


def _stretch_novelty(novelty: Array) -> Array:
    return -np.log(1 + _NOVELTY_FLOOR - np.minimum(novelty, 1))


def _unstretch_novelty(stretched: Array) -> Array:
    return 1 + _NOVELTY_FLOOR - np.exp(-stretched)


def _paint(ax: Axes, points: Array, colors: Array) -> None:
    """Paint the dots into one image. Matplotlib takes ten seconds over a million markers."""
    width = 3 if len(points) < 4 * _MAX_MARKERS else 2
    corner = points.min(axis=0)
    pixel = (np.ptp(points, axis=0).max() or 1.0) / _IMAGE_SIDE
    column, row = ((points - corner) / pixel).astype(np.intp).T
    top = np.full((row.max() + width, column.max() + width), -1, dtype=np.intp)
    for up, across in np.ndindex(width, width):
        pixels = (row + up) * top.shape[1] + column + across
        np.maximum.at(top.ravel(), pixels, np.arange(len(points)))
    opaque = np.column_stack([colors, np.full(len(colors), 255, dtype=np.uint8)])
    image = np.vstack([opaque, np.array([255, 255, 255, 0], dtype=np.uint8)])[top]
    left, bottom = corner - pixel * (width - 1) / 2
    extent = (left, left + pixel * top.shape[1], bottom, bottom + pixel * top.shape[0])
    ax.use_sticky_edges = False
    ax.imshow(image, origin="lower", extent=extent, zorder=1)
    ax.autoscale()
