"""One map as a panel for each value of a column."""

import math
from typing import Any

import numpy as np

from steermap.groups.design import row_labels
from steermap.plots.canvas import axes_for
from steermap.plots.geometry import sample_of_each
from steermap.plots.lettering import set_figure_title, set_title
from steermap.plots.maps import draw_maps
from steermap.plots.wording import class_names, reading_order
from steermap.runtime.wording import counted
from steermap.validation.matrix import Array
from steermap.validation.targets import Target

_PANEL_SIZE = (4.2, 4.2)
_MAX_PANELS = 36
# A value is rare below this share of the mean number of rows, unless it has enough for a picture.
_RARE_SHARE, _ENOUGH_ROWS = 0.1, 500


def plot_split(
    positions: Array,
    split: Any,
    target: Target | None,
    target_name: str,
    ax: Any,
    title: str | None,
    caption: str,
    **options: Any,
) -> Array:
    """Draw equally many rows in each panel, so that densities compare. See `draw_maps`.

    A rare value shows the rows that it has, and does not thin the other panels.
    """
    values = row_labels("split", split, len(positions))
    names, counts = class_names(values), values.counts
    if not names:
        raise ValueError("split has only missing values, so there is no panel to draw")
    largest = np.argsort(-counts, kind="stable")[:_MAX_PANELS]
    shown = [code for code in reading_order(names) if code in largest]
    sizes = counts[shown]
    is_rare = sizes < min(_RARE_SHARE * sizes.mean(), _ENOUGH_ROWS)
    n_each = int(sizes[~is_rare].min())
    drawn = sample_of_each(values.codes, n_each)
    exception = ", unless its title says fewer" if is_rare.any() else ""
    notes = [f"Each panel has {counted(n_each, 'row')}, drawn at random{exception}."]
    if len(shown) < len(names):
        notes.append(f"Only the largest {len(shown)} of {len(names):,} values are drawn.")
    if n_missing := int((~values.known).sum()):
        notes.append(f"Not drawn: {counted(n_missing, 'row')} with no value.")
    axes = axes_for(ax, len(shown), _PANEL_SIZE, max(3, math.ceil(math.sqrt(len(shown)))))
    draw_maps(
        axes,
        [positions] * len(shown),
        target,
        target_name,
        subsets=[drawn[values.codes[drawn] == code] for code in shown],
        caption="\n".join([*notes, caption]),
        **options,
    )
    for panel, code, size in zip(axes, shown, sizes, strict=True):
        fewer = f" (only {counted(size, 'row')})" if size < n_each else ""
        set_title(panel, names[code] + fewer)
    set_figure_title(axes[0], title)
    return np.array(axes)
