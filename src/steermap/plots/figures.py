"""Matplotlib figures of a map, its distortions, its curves and the confusion of its classes."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter
from sklearn.utils.validation import check_is_fitted

from steermap.analysis.comparison_result import Comparison
from steermap.groups.clusters import Clusters
from steermap.groups.islands import Islands
from steermap.indicators.confusion import Confusion
from steermap.indicators.curves import Curves
from steermap.indicators.names import TERMS
from steermap.indicators.quality import Quality
from steermap.indicators.scores import Indicator
from steermap.methods.base import Embedding
from steermap.methods.steered import remember_steering, steered_by
from steermap.plots import comparison_figures
from steermap.plots.canvas import (
    OFFSCREEN,
    NewFigure,
    as_millimetres,
    axes_for,
    draw_band,
    style_curve_axes,
)
from steermap.plots.dots import draw_ratios
from steermap.plots.groups import as_names
from steermap.plots.lettering import plain_text, set_title, shortened
from steermap.plots.maps import draw_maps
from steermap.plots.naming import NameStyle
from steermap.plots.palette import INK, color_of
from steermap.plots.series import error_band, first_maps, shown_indicators
from steermap.plots.split import plot_split
from steermap.plots.targets import name_of, shown_target
from steermap.plots.wording import as_text, steering_caption
from steermap.validation.matrix import as_map
from steermap.validation.parameters import check_choice
from steermap.validation.targets import TargetKind

Distortion: TypeAlias = Literal["false_neighbors", "missed_neighbors"]

MAP_SIZE = (6.4, 5.6)
# With more classes, the counts and then the names in a confusion matrix are too small to read.
_MAX_CELLS_NUMBERED, _MAX_CLASSES_NAMED = 30, 80


def plot(
    Z: Any,
    y: Any = None,
    *,
    target: TargetKind = "auto",
    target_name: str | None = None,
    ax: Any = None,
    title: str | None = None,
    clusters: Clusters | None = None,
    islands: Islands | None = None,
    highlight: Any = None,
    names: NameStyle = "auto",
    steered: Quality | None = None,
    caption: str | None = None,
    split: Any = None,
    palette: Any = None,
    size: Any = None,
) -> Any:
    """Draw a map as a scatter plot, coloured by class or by a number, with its groups named.

    Names are written in full, in free places, when the figure is drawn. A few points far from all
    others are shown as triangles at the edge. A note under the map says what was left out.

    Parameters
    ----------
    Z : array-like of shape (n_samples, n_components), estimator or Comparison
        A map from any tool, or a fitted estimator; only the first two dimensions are drawn. Given
        the result of `compare`, the methods' maps are drawn side by side.
    y : array-like of shape (n_samples,), optional
        A class or a number for each row. Rows without one are grey. For a comparison, the default
        is the column that it was scored on.
    target : {"auto", "classes", "continuous"}, default="auto"
        What `y` holds. "auto" treats numbers as continuous if they take many different values and
        do not look like class codes.
    target_name : str, optional
        The title of the colour bar. By default, the name of `y` if it is a series.
    ax : Axes or sequence of Axes, optional
        Where to draw. A comparison or a split needs one Axes for each panel. By default, a new
        figure.
    title : str, optional
        The title, which is drawn as plain text.
    clusters : Clusters, optional
        The result of `clusters`. Without `y`, the clusters are coloured and named. With a number or
        up to six classes as `y`, they are named. More classes are named in their place.
    islands : Islands, optional
        The result of `islands` for this map, to show in the same way if `clusters` is not given.
    highlight : name or sequence of names, optional
        The classes, the clusters or the islands to colour and name. All other rows are grey.
    names : {"auto", "map", "key", "none"}, default="auto"
        "map" writes names beside their groups, with leader lines. "key" writes numbers there, and
        lists the names in a key. "none" leaves the map bare. "auto" uses only a legend for up to
        six classes; for more, it takes "map" if all names fit, and otherwise "key".
    steered : Quality, optional
        For a map that was fitted with `y`, the result of `assess(X, Z, y)`. The caption then
        gives the accuracy or R² in the map and in the data. Without it, the caption still says
        that the map was steered if `Z` is the estimator, or its whole, unchanged map and this
        process fitted or loaded it.
    caption : str, optional
        Small print under the map, which is drawn as plain text.
    split : array-like of shape (n_samples,), optional
        A value for each row, such as its condition. Each value gets a panel, on the same
        coordinates, with as many random rows as the rarest value has. A value with under 500 rows
        and under a tenth of the mean does not thin the others; its title gives its number.
    palette : str, list or dict, optional
        The colours of classes and clusters: a Matplotlib colormap's name, a list of colours, or a
        dict from some names to their colours.
    size : float or pair of float, optional
        The width of a new figure, or its width and height, in millimetres. Its type is then sized
        for print. By default, the figure grows to hold its names.

    Returns
    -------
    Axes or ndarray of Axes
        The axes drawn on; an array for a comparison or with `split`.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> sm.plot(Z, y, title="Iris").get_title()
    'Iris'
    >>> ax = sm.plot(Z, y, highlight=[1, 2])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['1', '2', 'other']
    """
    if not isinstance(clusters, Clusters | None):
        raise ValueError(f"clusters must be the result of clusters; got {type(clusters).__name__}")
    if not isinstance(islands, Islands | None):
        raise ValueError(f"islands must be the result of islands; got {type(islands).__name__}")
    if not isinstance(steered, Quality | None):
        raise ValueError(f"steered must be the result of assess(X, Z, y); got {steered!r}")
    if isinstance(Z, Embedding):
        check_is_fitted(Z, "embedding_")
        remember_steering(Z)  # It may have been fitted in another process.
        Z = Z.embedding_
    by = None if isinstance(Z, Comparison) else steered_by(as_map(Z, len(Z)))
    captions = [steering_caption(steered) if steered else by and f"Steered by {by}.", caption]
    options: dict[str, Any] = {
        "highlight": as_names(highlight),
        "style": check_choice("names", names, get_args(NameStyle)),
        "caption": "\n".join(filter(None, captions)),
        "palette": palette,
    }
    if size is not None:
        if not (ax is None or ax is OFFSCREEN):
            raise ValueError("size is that of a new figure, so it does not go with ax")
        ax = NewFigure(ax is None, as_millimetres(size))
    name = name_of(y, target_name)
    groupings = [each for each in (clusters, islands) if each is not None]
    if isinstance(Z, Comparison):
        if groupings or steered is not None or split is not None:
            raise ValueError("clusters, islands, steered and split go with one map; plot it alone")
        shown = shown_target(Z, y, len(next(iter(first_maps(Z).values()))), target)
        return comparison_figures.plot_maps(Z, shown, name, ax, title, **options)
    positions = as_map(Z, len(Z))
    shown = shown_target(Z, y, len(positions), target)
    if split is not None:
        return plot_split(positions, split, shown, name, ax, title, groupings=groupings, **options)
    (ax,) = axes_for(ax, 1, MAP_SIZE)
    draw_maps([ax], [positions], shown, name, groupings=groupings, **options)
    set_title(ax, title)
    return ax


def plot_distortions(
    Z: Any, quality: Quality, kind: Distortion = "false_neighbors", *, ax: Axes | None = None
) -> Axes:
    """Draw a map with the most distorted points darkest.

    Parameters
    ----------
    Z : array-like of shape (n_samples, n_components)
        The map.
    quality : Quality
        The result of `assess` for this map.
    kind : {"false_neighbors", "missed_neighbors"}, default="false_neighbors"
        "false_neighbors" shows points whose neighbours in the map are far away in the data.
        "missed_neighbors" shows points whose neighbours in the data are far away in the map.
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
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> ax = sm.plot_distortions(Z, sm.assess(X, Z), "missed_neighbors")
    """
    ratios = getattr(quality, check_choice("kind", kind, get_args(Distortion)))
    positions = as_map(Z, len(ratios))
    (axes,) = axes_for(ax, 1, MAP_SIZE)
    label = f"{TERMS[kind].title} (times too far; 1 is none)"
    draw_ratios(axes, positions, ratios, label)
    return axes


def plot_curves(
    curves: Curves | Comparison,
    indicators: Indicator | Sequence[Indicator] | None = None,
    *,
    ax: Any = None,
) -> Any:
    """Plot indicators against the neighbourhood size k, up to half the number of rows.

    Parameters
    ----------
    curves : Curves or Comparison
        The result of `curves` is drawn in one panel, with a band of two standard errors if rows
        were sampled. The result of `compare` gets a panel for each indicator, which shows each
        method's median and range over the seeds, and a marker at its own neighbourhood size.
    indicators : str or sequence of str, optional
        Any of "trustworthiness", "continuity", "r_nx" and "recall"; with classes, also
        "between_class_trustworthiness", "within_class_continuity" and "knn_gain". By default, all
        except "recall".
    ax : Axes or sequence of Axes, optional
        Where to draw. A comparison needs one Axes for each indicator. By default, a new figure.

    Returns
    -------
    Axes or ndarray of Axes
        The axes drawn on; an array for a comparison.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> ax = sm.plot_curves(sm.curves(X, Z), ["trustworthiness", "continuity"])
    >>> [line.get_label() for line in ax.lines]
    ['Trustworthiness', 'Continuity']
    """
    if not isinstance(curves, Curves | Comparison):
        found = type(curves).__name__
        raise ValueError(f"plot_curves draws the result of curves or of compare; got {found}")
    defaults = shown_indicators(curves)
    names = [indicators] if isinstance(indicators, str) else list(indicators or defaults)
    for name in names:
        check_choice("each indicator", name, [*defaults, "recall"])
    if isinstance(curves, Comparison):
        return comparison_figures.plot_bands(curves, names, ax)

    (ax,) = axes_for(ax, 1, (6.4, 4.2))
    for index, name in enumerate(names):
        draw_band(ax, error_band(curves, name), color_of(index), TERMS[name].title)
    style_curve_axes(ax)
    ax.legend(frameon=False, fontsize="small", ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def plot_confusion(confusion: Confusion, *, ax: Axes | None = None) -> Axes:
    """Draw a confusion matrix, with each cell shaded by its share of the class.

    Parameters
    ----------
    confusion : Confusion
        The result of `confusion`.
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
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.plot_confusion(sm.confusion(X, y)).get_ylabel()
    'Label'
    """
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
    if n_classes <= _MAX_CELLS_NUMBERED:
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
    named = confusion.classes.tolist() if len(confusion.classes) <= _MAX_CLASSES_NAMED else []
    names = [shortened(as_text(name), 24) for name in named]
    style = plain_text(names, fontsize=min(10, 1.2 * size))
    rotated = any(len(name) > 2 for name in names)
    ax.set_xticks(range(len(names)), names, rotation=90 if rotated else 0, **style)
    ax.set_yticks(range(len(names)), names, **style)
    ax.tick_params(length=0)
