"""The command's pictures. They are drawn without pyplot, so they need no display."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imsave

from steermap.analysis.comparison_result import Comparison
from steermap.plots.canvas import OFFSCREEN, new_axes
from steermap.plots.comparison_figures import plot_tradeoffs
from steermap.plots.figures import MAP_SIZE, plot, plot_curves
from steermap.plots.lettering import set_title
from steermap.plots.maps import draw_placement
from steermap.runtime.files import whole_file
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Measurements, Target

# Journals ask for 300 dots to the inch. A figure wider than a page is shrunk, so needs fewer.
_DPI, _MIN_DPI, _PAGE_WIDTH = 300, 200, 7.5
# Half the time of the default level, for a slightly larger file.
_PNG_COMPRESSION = 3
_VECTOR_DPI = 400  # For the dots, where they are an image.
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def map_axes() -> Axes:
    return new_axes(1, MAP_SIZE)[0]


def write_placement_image(
    path: Path,
    old_positions: Array,
    old_labels: Labels | None,
    new_positions: Array,
    novelty: Array,
    title: str | None = None,
) -> None:
    """Write a picture of new rows over the map that they were placed on, shaded by novelty."""
    ax = map_axes()
    draw_placement(ax, old_positions, old_labels, new_positions, novelty)
    set_title(ax, title)
    write_figure([path], ax)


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
    write_figure([maps], plot(comparison, target, target_name=target_name, ax=OFFSCREEN)[0])
    write_figure([curves], plot_curves(comparison, ax=OFFSCREEN)[0])
    write_figure([tradeoffs], plot_tradeoffs(comparison, ax=OFFSCREEN)[0])
    return [maps, curves, tradeoffs]


def write_overlap_image(path: Path, comparison: Comparison, overlap: Array) -> None:
    """Write the maps of two spaces, shaded by the share of each row's neighbours that changed."""
    name = f"share of {comparison.k} neighbours that changed"
    changed = Measurements(1 - overlap)
    write_figure([path], plot(comparison, changed, target_name=name, ax=OFFSCREEN)[0])


def write_figure(paths: Sequence[Path], ax: Axes) -> None:
    """Write the figure to each path, in the format of its suffix."""
    figure: Any = ax.figure
    figure.set_dpi(round(np.clip(_DPI * _PAGE_WIDTH / figure.get_figwidth(), _MIN_DPI, _DPI)))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    # Every format then has the same layout, with each name in the same place.
    figure.set_layout_engine("none")
    for path in paths:
        file_format = path.suffix[1:]
        with whole_file(path) as temporary:
            if file_format == "png":
                pixels, options = canvas.buffer_rgba(), {"compress_level": _PNG_COMPRESSION}
                imsave(temporary, pixels, format="png", dpi=figure.dpi, pil_kwargs=options)
            else:
                no_date = _NO_DATE[file_format]
                figure.savefig(temporary, format=file_format, dpi=_VECTOR_DPI, metadata=no_date)
