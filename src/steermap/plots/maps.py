"""Whole figures of maps: the dots, the names, the legend or colour bar, and the notes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from steermap.groups.clusters import Clusters
from steermap.groups.islands import Islands
from steermap.plots.canvas import may_grow, size_in_points
from steermap.plots.dots import draw_dots, measurement_shades, novelty_shades, shade
from steermap.plots.geometry import View, flatten, flattening_note, view_bounds
from steermap.plots.groups import Groups, find_names
from steermap.plots.legends import (
    Entry,
    draw_color_bar,
    draw_legend,
    draw_novelty_bar,
    draw_shared_legend,
)
from steermap.plots.lettering import set_notes
from steermap.plots.naming import (
    MAX_CLASSES_BY_COLOR_ALONE,
    NameStyle,
    Naming,
    growth_for,
    legend_entries,
    plan_names,
    write_names,
)
from steermap.plots.palette import MUTED, as_rgb, color_of
from steermap.plots.wording import far_note
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Measurements, Target

# Highlighted dots have at least this many times the area of the others, and more if they are few.
_HIGHLIGHT_AREA = 2.0
# New dots shrink by their share of all rows, to this power.
_NEW_DOT_RESTRAINT = 0.2
# A flat map gets a lower figure, down to this share of the usual height, with room for names.
_MIN_HEIGHT, _HEADROOM = 0.65, 0.25


def draw_maps(
    axes: list[Axes],
    maps: list[Array],
    target: Target | None,
    target_name: str,
    *,
    groupings: Sequence[Clusters | Islands] = (),
    highlight: Sequence[str] = (),
    style: NameStyle = "auto",
    caption: str | None = None,
    subsets: Sequence[Array | slice] = (),
    palette: Any = None,
) -> None:
    """Draw maps of the same rows, one on each axes, with the same colours and one legend.

    The first of the `groupings` is shown, unless `highlight` names groups of another. With
    `subsets`, each axes shows only those rows, in the frame of all.
    """
    views = [View.of(flatten(positions)) for positions in maps]
    colored, named = _choose_groups(views[0].points, target, groupings, highlight, style, palette)
    naming = _plan(axes, views[0].points, named, style)
    in_front = None if named is None else named.in_front()
    if isinstance(target, Measurements):
        shades = measurement_shades(target.values)
        colors = shade(shades, target.values)
        draw_color_bar(axes, shades, target.values, target_name)
    elif colored is None:
        colors = as_rgb([color_of(0)]).repeat(len(maps[0]), axis=0)
    else:
        colors = colored.row_colors()
    if in_front is not None:
        rarity = len(in_front) / max(int(in_front.sum()), 1)
        enlarged = np.where(in_front, max(_HIGHLIGHT_AREA, rarity**0.5), 1.0)
        colors[~in_front] = as_rgb([MUTED])

    every: Sequence[Array | slice] = [slice(None)] * len(axes)
    for ax, view, positions, rows in zip(axes, views, maps, subsets or every, strict=True):
        part = View(view.points[rows], view.beyond[rows])
        ax.update_datalim([view.points.min(axis=0), view.points.max(axis=0)])
        if in_front is None:
            draw_dots(ax, part, colors[rows])
        else:
            draw_dots(ax, part, colors[rows], in_front[rows], enlarged[rows])
        notes = [flattening_note(positions.shape[1]), far_note(part.n_far)]
        if named is not None:
            shown = replace(named, codes=named.codes[rows])
            write_names(ax, part.points, shown, naming, colored=named is colored)
        if ax is axes[0]:
            if naming.texts and named is not None and named is not colored:
                notes.append(f"The names on the map are those of {named.kind}.")
            notes += [naming.note, caption or ""]
        set_notes(ax, notes)

    entries = (
        [] if colored is None else legend_entries(colored, naming.key if named is colored else ())
    )
    if named is not colored:
        entries += _without_colors(naming.key)
    if len(axes) == 1 and not isinstance(target, Measurements):
        draw_legend(axes[0], entries)
    else:
        draw_shared_legend(axes, entries)


def draw_placement(ax: Axes, old: Array, labels: Labels | None, new: Array, novelty: Array) -> None:
    """Draw new rows over the muted map that they were placed on, the most novel on top."""
    old_points, new_points = np.split(flatten(np.vstack([old, new])), [len(old)])
    # Each has its own say in the frame, so that a million new rows cannot crop the old map.
    frames = np.array([view_bounds(points) for points in (old_points, new_points) if len(points)])
    (x0, _, y0, _), (_, x1, _, y1) = frames.min(axis=0), frames.max(axis=0)
    old_view, new_view = (View.of(points, (x0, x1, y0, y1)) for points in (old_points, new_points))
    groups = None if labels is None else Groups.of_classes(old_view.points, labels)
    naming = _plan([ax], np.reshape([x0, y0, x1, y1], (2, 2)), groups, "auto")
    shades = novelty_shades()
    draw_dots(ax, old_view, as_rgb([MUTED]).repeat(len(old), axis=0))
    if len(new):
        # A few new rows would get dots so large that they hid the old map.
        enlarged = (len(new) / (len(new) + len(old))) ** _NEW_DOT_RESTRAINT
        draw_dots(ax, new_view, shade(shades, novelty), novelty, enlarged)
    if groups is not None:
        codes = np.concatenate([groups.codes, np.full(len(new), -1)])
        points = np.vstack([old_view.points, new_view.points])
        write_names(ax, points, replace(groups, codes=codes), naming, colored=False)
    draw_novelty_bar(ax, shades)
    draw_shared_legend([ax], _without_colors(naming.key))
    counts = f"New rows ({len(new):,}) are in colour, over the map's own ({len(old):,}) in grey."
    far = far_note(old_view.n_far + new_view.n_far)
    set_notes(ax, [counts, flattening_note(old.shape[1]), far, naming.note])


def _choose_groups(
    points: Array,
    target: Target | None,
    groupings: Sequence[Clusters | Islands],
    highlight: Sequence[str],
    style: NameStyle,
    palette: Any,
) -> tuple[Groups | None, Groups | None]:
    """Return the groups that give the colours, and those that are named on the map."""
    classes = Groups.of_classes(points, target, palette) if isinstance(target, Labels) else None
    others = [Groups.of_found(points, each, palette) for each in groupings]
    if highlight:
        choices = [groups for groups in (classes, *others) if groups is not None]
        if not choices:
            raise ValueError("cannot highlight anything in a map without classes or clusters")
        find_names(highlight, [name for groups in choices for name in groups.names])
        having_all = [groups for groups in choices if set(highlight) <= set(groups.names)]
        if not having_all:
            raise ValueError("cannot highlight groups of two kinds at once; choose one kind")
        named = having_all[0].highlighting(highlight)
        return None if isinstance(target, Measurements) else named, named
    # A map that is all one group has nothing to tell apart.
    found = others[0] if others and len(others[0].names) > 1 else None
    if classes is None:
        return found if target is None else None, found
    if len(classes.names) > MAX_CLASSES_BY_COLOR_ALONE or style in ("map", "key"):
        return classes, classes
    # The legend names these few classes, which leaves the map free for the clusters.
    return classes, found


def _plan(axes: list[Axes], points: Array, groups: Groups | None, style: NameStyle) -> Naming:
    """Choose how to name the groups, after fitting a figure of our own to its map and names."""
    figure = axes[0].figure
    if may_grow(figure) and len(figure.axes) == 1:
        width, height = np.ptp(points, axis=0)
        if width > height:
            share = np.clip(height / width + _HEADROOM, _MIN_HEIGHT, 1)
            figure.set_figheight(figure.get_figheight() * share)
        if groups is not None and style != "none":
            growth = growth_for(groups, size_in_points(axes[0]))
            figure.set_size_inches(*figure.get_size_inches() * growth)
    if groups is None:
        return Naming({})
    return plan_names(groups, style, axes[0])


def _without_colors(key: Sequence[Entry]) -> list[Entry]:
    return [entry._replace(marker="") for entry in key]
