"""The dot plot of markers by cluster."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, ScaledTranslation

from steermap.analysis.marker_profiles import MarkerProfiles, marker_profiles
from steermap.groups.clusters import Clusters
from steermap.plots.canvas import axes_for, may_grow, size_in_points
from steermap.plots.lettering import plain_text, rough_size, set_notes, shortened
from steermap.plots.palette import INK, ramp

_MAX_CLUSTERS, _MAX_MARKERS_EACH, _MAX_COLUMNS = 40, 3, 60
_CELL, _FONT_SIZE = 16.0, 8.0  # In points.
_KEY_WIDTH, _KEY_HEIGHT = 110.0, 170.0
_MAX_NAME, _MAX_FEATURE = 56, 28  # In letters.
_KEY_SHARES = (0.25, 0.5, 1.0)


def plot_markers(clusters: Clusters, *, ax: Any = None) -> Axes:
    """Draw a dot plot of the features that mark the clusters.

    A dot's colour is the cluster's mean, scaled from the lowest cluster to the highest. Its area
    is the share of the cluster's rows above zero, for data such as counts that is often zero and
    never negative, and otherwise the share above the mean of all rows.

    Parameters
    ----------
    clusters : Clusters
        The result of `clusters`, for named features. The 40 largest are drawn, with up to three
        markers of each.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> ax = sm.plot_markers(sm.clusters(load_iris(as_frame=True).data))
    >>> len(ax.get_yticks())
    2
    """
    if not isinstance(clusters, Clusters):
        raise ValueError(f"plot_markers draws a result of clusters; got {type(clusters).__name__}")
    n_shown = min(len(clusters.names), _MAX_CLUSTERS)
    shown = clusters.markers.filter(pl.col("cluster") < n_shown)
    if shown.is_empty():
        raise ValueError(
            "these clusters have no markers. That takes several clusters, and features with names: "
            "give clusters a data frame, or feature_names."
        )
    place = pl.int_range(pl.len()).over("cluster")
    best = shown.filter(place < min(_MAX_MARKERS_EACH, _MAX_COLUMNS // n_shown))
    profiles = marker_profiles(clusters, best["feature"].unique(maintain_order=True).to_list())
    names = [f"{shortened(name, _MAX_NAME)}  {at}" for at, name in enumerate(clusters.names)]
    names, features = names[:n_shown], [shortened(f, _MAX_FEATURE) for f in profiles.features]

    left, below = (_FONT_SIZE * max(rough_size(t)[0] for t in texts) for texts in (names, features))
    width = left + _CELL * len(features) + _KEY_WIDTH
    height = below + max(_CELL * (n_shown + 2), _KEY_HEIGHT)
    (axes,) = axes_for(ax, 1, (width / 72, height / 72))
    cell = min(np.divide(size_in_points(axes), (len(features), n_shown)).min(), _CELL)
    _draw_dots(axes, profiles, n_shown, 0.85 * (_CELL if may_grow(axes.figure) else cell))
    axes.set_xticks(
        range(len(features)), features, rotation=90, **plain_text(features, fontsize=_FONT_SIZE)
    )
    axes.set_yticks(range(n_shown), names, **plain_text(names, fontsize=_FONT_SIZE))
    axes.set(xlim=(-0.6, len(features) - 0.4), ylim=(n_shown - 0.4, -0.6), axisbelow=True)
    axes.tick_params(length=0)
    axes.grid(color="#eceef1")
    axes.spines[:].set_visible(False)
    if n_shown < len(clusters.names):
        set_notes(axes, [f"Only the largest {n_shown} of {len(clusters.names):,} are drawn."])
    return axes


def _draw_dots(ax: Axes, profiles: MarkerProfiles, n_shown: int, diameter: float) -> None:
    levels, shares = profiles.levels[:n_shown], profiles.shares[:n_shown]
    down, across = np.indices(levels.shape)
    style: dict[str, Any] = {"vmin": 0, "vmax": 1, "edgecolors": INK, "linewidths": 0.2}
    areas = diameter**2 * np.nan_to_num(shares)
    dots = ax.scatter(across, down, areas, levels.ravel(), cmap=ListedColormap(ramp()), **style)

    handles = [
        Line2D([], [], ls="", marker="o", ms=diameter * share**0.5, mew=0, color="grey")
        for share in _KEY_SHARES
    ]
    ax.legend(
        handles,
        [f"{share:.0%}" for share in _KEY_SHARES],
        title="Rows above zero" if profiles.counts_presence else "Rows above\nthe overall mean",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        alignment="left",
        frameon=False,
        fontsize=_FONT_SIZE,
        title_fontsize=_FONT_SIZE,
        labelspacing=0.9,
    )
    # In points from the lower right corner, so that the bar has one size in any figure.
    corner = ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    in_points = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans + corner
    bar = ax.figure.colorbar(dots, cax=ax.inset_axes((14, 4, 8, 48), transform=in_points))
    bar.set_ticks([0, 1], labels=["lowest mean", "highest mean"], fontsize=_FONT_SIZE)
    bar.ax.spines[:].set_visible(False)
