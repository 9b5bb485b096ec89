"""The command's PNG files. They are drawn without pyplot, so they need no display."""

import os
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from steermap.plots import comparison_figures as compared
from steermap.plots.canvas import new_axes
from steermap.plots.figures import MAP_SIZE, plot, plot_curves
from steermap.plots.series import first_maps, shown_indicators
from steermap.runtime.files import whole_file
from steermap.validation.matrix import Array
from steermap.validation.targets import Target
from steermap.workflows.comparison_result import Comparison

# Makes a single map about 1,000 pixels wide.
_DPI = 160


def write_map_image(
    path: str | os.PathLike[str],
    positions: Array,
    target: Target | None = None,
    title: str | None = None,
    target_name: str | None = None,
) -> None:
    (ax,) = new_axes(1, MAP_SIZE)
    _write(path, plot(positions, target, target_name=target_name, ax=ax, title=title))


def write_comparison_images(
    folder: str | os.PathLike[str],
    comparison: Comparison,
    target: Target | None = None,
    target_name: str | None = None,
) -> list[Path]:
    """Write maps.png, curves.png and tradeoffs.png, and return their paths.

    The maps are coloured by `target`, or by the comparison's own.
    """
    maps, curves, tradeoffs = (Path(folder, f"{n}.png") for n in ("maps", "curves", "tradeoffs"))
    n_maps = len(first_maps(comparison))
    axes = new_axes(n_maps, compared.PANEL_SIZE, compared.maps_across(n_maps))
    _write(maps, plot(comparison, target, target_name=target_name, ax=axes)[0])
    axes = new_axes(len(shown_indicators(comparison)), compared.CHART_SIZE)
    _write(curves, plot_curves(comparison, ax=axes)[0])
    axes = new_axes(len(compared.pairs_of(comparison)), compared.PAIR_SIZE)
    _write(tradeoffs, compared.plot_tradeoffs(comparison, ax=axes)[0])
    return [maps, curves, tradeoffs]


def _write(path: str | os.PathLike[str], ax: Axes) -> None:
    figure: Any = ax.figure
    with whole_file(path) as draft:
        figure.savefig(draft, format="png", dpi=_DPI)
