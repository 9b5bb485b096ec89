"""Axes to draw on, and the style that all charts share."""

import math
from collections.abc import Callable
from typing import Any, TypeGuard

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from steermap.analysis.comparison_result import CurveBand

Size = tuple[float, float]

OFFSCREEN = object()  # In place of axes, it asks for a new figure that is only to be saved.
_OWN_FIGURE_ID = "steermap"


def axes_for(given: Any, n: int, size: Size, across: int = 3) -> list[Axes]:
    """The caller's axes, or new ones: for None on a pyplot figure, which `plt.show` will show."""
    if given is OFFSCREEN:
        return new_axes(n, size, across)
    if given is None:
        from matplotlib import pyplot

        return new_axes(n, size, across, pyplot.figure)
    axes = list(np.ravel(given))
    if len(axes) < n or not all(isinstance(ax, Axes) for ax in axes):
        raise ValueError(f"ax must hold {n} Matplotlib axes; got {given!r}")
    return axes[:n]


def new_axes(
    n: int, size: Size, across: int = 3, make_figure: Callable[..., Figure] = Figure
) -> list[Axes]:
    """`n` axes of `size` inches, at most `across` in a row; by default outside pyplot."""
    down = math.ceil(n / across)
    across = math.ceil(n / down)
    figure = make_figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    if n == 1:  # About where the layout will put the axes, so that names are planned for that room.
        figure.subplotpars.update(left=0.02, right=0.98, bottom=0.05, top=0.95)
    figure.set_gid(_OWN_FIGURE_ID)
    return [figure.add_subplot(down, across, place + 1) for place in range(n)]


def is_own_figure(figure: object) -> TypeGuard[Figure]:
    """Whether `new_axes` made the figure. A caller's figure is never resized."""
    return isinstance(figure, Figure) and figure.get_gid() == _OWN_FIGURE_ID


def size_in_points(ax: Axes) -> Size:
    per_pixel = 72 / ax.figure.dpi
    return ax.bbox.width * per_pixel, ax.bbox.height * per_pixel


def draw_band(ax: Axes, band: CurveBand, color: str, name: str) -> None:
    k, low, median, high = band
    ax.fill_between(k, low, high, color=color, alpha=0.2, linewidth=0)
    ax.plot(k, median, color=color, label=name)


def style_curve_axes(ax: Axes) -> None:
    ax.set(xscale="log", xlabel="Neighbourhood size k")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.margins(x=0)
    style_chart(ax)


def style_chart(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#eceef1")
    ax.set_axisbelow(True)
