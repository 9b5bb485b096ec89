"""A map's points and class names on Matplotlib axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize

from steermap.plots.geometry import class_anchors, drawing_order, flatten, flattening_note
from steermap.plots.lettering import plain_text, shortened
from steermap.plots.palette import GREY, INK, Scale, as_rgb, color_of, ramp, target_ramp
from steermap.plots.wording import class_names
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array

# With more classes than this, colour alone is a poor guide, and names are written on the map.
_MAX_CLASSES_BY_COLOR_ALONE = 6
# More points than this make a PDF or SVG file large and slow, so they are rasterised.
_MAX_VECTOR_POINTS = 5_000
# Above this, Matplotlib's markers are slow, and the points are painted into an image instead.
_MAX_MARKERS = 50_000
# In pixels: more than the width of map.png, so that the image is never enlarged.
_IMAGE_SIDE = 1_400


def draw_classes(ax: Axes, positions: Array, labels: Labels | None) -> None:
    _draw_map(ax, positions, _class_colors(labels, len(positions)))
    if labels is not None and len(labels.classes) > _MAX_CLASSES_BY_COLOR_ALONE:
        _write_class_names(ax, positions, labels)


def draw_measurements(ax: Axes, positions: Array, values: Array) -> ScalarMappable:
    """Shade the map, and return the shades for its colour bar."""
    scale = Scale.of_measurements(values)
    # A colour bar needs two ends, even if every row has the same value.
    margin = 0.0 if scale.high > scale.low else abs(scale.low) / 10 or 1.0
    norm = Normalize(scale.low - margin, scale.high + margin)
    return _draw_shades(ax, positions, values, norm, target_ramp())


def draw_ratios(ax: Axes, positions: Array, ratios: Array, label: str) -> None:
    scale = Scale.of_ratios(ratios)
    shades = _draw_shades(ax, positions, ratios, LogNorm(scale.low, scale.high), ramp())
    bar = ax.figure.colorbar(shades, ax=ax, shrink=0.7, extend="max", label=label)
    ticks = np.geomspace(scale.low, scale.high, 5)
    bar.set_ticks(ticks.tolist(), labels=[f"{tick:.{int(tick < 10)}f}" for tick in ticks])
    bar.minorticks_off()


def _draw_shades(
    ax: Axes, positions: Array, values: Array, norm: Normalize, colors: list[str]
) -> ScalarMappable:
    shades = ScalarMappable(norm, ListedColormap(colors).with_extremes(bad=GREY))
    _draw_map(ax, positions, shades.to_rgba(np.ma.masked_invalid(values), bytes=True)[:, :3])
    return shades


def _draw_map(ax: Axes, positions: Array, colors: Array) -> None:
    """Draw one dot per row, with equal scales and no ticks. `colors` holds RGB bytes."""
    shape = ax.bbox.height / ax.bbox.width
    order = drawing_order(len(positions))
    points = flatten(positions)[order]
    if len(points) > _MAX_MARKERS:
        _paint(ax, points, colors[order])
    else:
        area = np.clip(_side_in_points(ax) ** 2 / 4 / len(points), 1, 30)
        ax.scatter(
            points[:, 0],
            points[:, 1],
            s=area,
            c=colors[order] / 255,
            alpha=0.85,
            linewidths=0,
            rasterized=len(points) > _MAX_VECTOR_POINTS,
        )
    ax.set_aspect("equal", adjustable="datalim")
    # Without a fixed box, each pass of the layout would widen the limits and shrink the map.
    ax.set_box_aspect(shape)
    ax.set(xticks=[], yticks=[])
    ax.set_xlabel(flattening_note(positions.shape[1]), fontsize="small")
    ax.spines[:].set_visible(False)


def _class_colors(labels: Labels | None, n_rows: int) -> Array:
    if labels is None:
        return as_rgb([color_of(0)]).repeat(n_rows, axis=0)
    codes = [*range(len(labels.classes)), UNLABELLED]
    return as_rgb([color_of(code) for code in codes])[labels.codes]


def _write_class_names(ax: Axes, positions: Array, labels: Labels) -> None:
    """Name each class where it is densest, unless a larger class's name is there already."""
    points = flatten(positions)
    names = [shortened(name, 20) for name in class_names(labels)]
    style = plain_text(names, ha="center", va="bottom", color=INK, clip_on=True)
    size = float(np.clip(_side_in_points(ax) / 28, 7, 9))
    background = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.8, "linewidth": 0}
    font_height = 1.2 * size * np.ptp(points, axis=0).max() / _side_in_points(ax)
    taken: list[tuple[float, float, float]] = []
    for code, x, y in class_anchors(points, labels):
        half_width = 0.3 * font_height * (len(names[code]) + 0.5)
        if all(abs(x - u) > half_width + r or abs(y - v) > font_height for u, v, r in taken):
            taken.append((x, y, half_width))
            ax.text(x, y, names[code], fontsize=size, bbox=background, **style)


def _side_in_points(ax: Axes) -> float:
    return 72 * min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi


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
    ax.imshow(image, origin="lower", extent=extent)
    ax.autoscale()
