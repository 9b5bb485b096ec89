"""Axes to draw on, and the style that all charts share."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeGuard

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from steermap.analysis.comparison_result import CurveBand
from steermap.runtime.arguments import argument

Size = tuple[float, float]

_MM_PER_INCH, _PRINT_DPI = 25.4, 300
_LEAST_MM, _MOST_MM = 40, 1200
# The room for a legend beside the panels, and for the title and the notes.
_LEAST_PANEL_MM, _LEGEND_MM, _TEXT_MM = 32, 20, 16
# With these and without a date, the same map gives the same file, and its text can be edited.
_EDITABLE_TEXT: Any = {"svg.fonttype": "none", "svg.hashsalt": "steermap", "pdf.fonttype": 42}


class OwnFigure(Figure):
    """A figure that we made. It is saved sharp enough to print, and its text stays text."""

    may_grow = True

    def savefig(self, *arguments: Any, **options: Any) -> None:
        if rcParams["savefig.dpi"] == "figure":
            options.setdefault("dpi", max(_PRINT_DPI, self.dpi))
        with rc_context(_EDITABLE_TEXT):
            super().savefig(*arguments, **options)


@dataclass(frozen=True)
class NewFigure:
    """In place of axes, it asks for a new figure. `size` is its width, and any height, in mm."""

    is_shown: bool = False
    size: tuple[float, ...] = ()


OFFSCREEN = NewFigure()


def as_millimetres(size: Any) -> tuple[float, ...]:
    """Check a width, a width and a height, or a text such as 180x120."""
    typed = re.split("[x×,]", size.lower().removesuffix("mm")) if isinstance(size, str) else size
    with suppress(TypeError, ValueError):
        sides = tuple(map(float, np.atleast_1d(typed)))
        if len(sides) in (1, 2) and all(_LEAST_MM <= side <= _MOST_MM for side in sides):
            return sides
    raise ValueError(
        f"{argument('size')} takes a width, or a width and a height, from {_LEAST_MM} to "
        f"{_MOST_MM:,} millimetres, such as 180x120; got {size!r}"
    )


def axes_for(given: Any, n: int, size: Size, across: int = 3) -> list[Axes]:
    """The caller's axes, or new ones: for None on a pyplot figure, which `plt.show` will show."""
    if given is None or isinstance(given, NewFigure):
        return new_axes(n, size, across, given or NewFigure(is_shown=True))
    axes = list(np.ravel(given))
    if len(axes) < n or not all(isinstance(ax, Axes) for ax in axes):
        raise ValueError(f"ax must hold {n} Matplotlib axes; got {given!r}")
    return axes[:n]


def new_axes(n: int, size: Size, across: int = 3, wanted: NewFigure = OFFSCREEN) -> list[Axes]:
    """`n` axes of `size` inches, at most `across` in a row; by default outside pyplot."""
    if wanted.size:
        across = int(np.clip((wanted.size[0] - _LEGEND_MM) // _LEAST_PANEL_MM, 1, across))
    down = math.ceil(n / across)
    across = math.ceil(n / down)
    inches = np.multiply(size, (across, down))
    if wanted.size:
        height = (wanted.size[0] - _LEGEND_MM) * inches[1] / inches[0] + _TEXT_MM + 5 * down
        inches = np.array([*wanted.size, height][:2]) / _MM_PER_INCH
    make: Any = OwnFigure
    if wanted.is_shown:
        from matplotlib import pyplot

        make = partial(pyplot.figure, FigureClass=OwnFigure)
    figure = make(figsize=tuple(inches), layout="constrained")
    figure.may_grow = not wanted.size
    if n == 1:  # About where the layout will put the axes, so that names are planned for that room.
        figure.subplotpars.update(left=0.02, right=0.98, bottom=0.05, top=0.95)
    return [figure.add_subplot(down, across, place + 1) for place in range(n)]


def may_grow(figure: object) -> TypeGuard[Figure]:
    """A caller's figure is never resized, nor is one whose size was asked for."""
    return isinstance(figure, OwnFigure) and figure.may_grow


def is_sized(figure: object) -> TypeGuard[Figure]:
    """Whether the figure was asked for in millimetres, and so is meant for print."""
    return isinstance(figure, OwnFigure) and not figure.may_grow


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
