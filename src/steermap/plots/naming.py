"""How a figure names its groups: on the map, or by numbers with a key, as room allows."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from steermap.plots.callouts import Callouts
from steermap.plots.canvas import is_sized, may_grow, size_in_points
from steermap.plots.dots import dot_area
from steermap.plots.geometry import drawing_order, piece_anchors
from steermap.plots.groups import Groups
from steermap.plots.legends import NAME_LENGTH, Entry
from steermap.plots.lettering import rough_size, wrapped
from steermap.plots.palette import GREY, INK, MUTED, PALETTE, legible
from steermap.plots.wording import UNLABELLED_NAME
from steermap.validation.matrix import Array

NameStyle: TypeAlias = Literal["auto", "map", "key", "none"]

# With more classes than this, colour alone is a poor guide, and names are written on the map.
MAX_CLASSES_BY_COLOR_ALONE = 6
# A longer key is no longer read. Of more groups than that, only a few large ones are named.
_MAX_NAMED, _N_LARGEST = 300, 40
# In letters. Short lines make squarish boxes, which fit best between groups.
_LINE_LENGTH = 18
# In points, from the most comfortable to the least that journals accept.
_FONT_SIZES = (10.0, 9.0, 8.0, 7.0, 6.0)
# Names find free places while they take up to this share of the axes.
_MAX_SHARE, _MAX_PRINTED_SHARE = 0.2, 0.33
# Up to this share, nearly every name finds a place right beside its group.
_EASY_SHARE = 0.12
# Our own figure grows up to this many times in width and height, to hold names of this size.
_MAX_GROWTH, _GROWN_FONT_SIZE = 1.6, 7.0
# The more room names take, the more of them must stand around the map.
_MARGIN, _MARGIN_PER_SHARE = 0.05, 0.15
# The power by which the share allowed falls as letters grow: to a sixth at 10 points.
_RESTRAINT = 5
# Letters look too large if fewer lines than this would fill the axes.
_LINES_IN_AXES = 30
# Enough dots to tell where there is no room.
_MAX_OBSTACLES = 100_000


@dataclass(frozen=True)
class Naming:
    """What is written on the map for each named group, and the key to it if that is a number."""

    texts: dict[int, str]
    font_size: float = _FONT_SIZES[0]
    key: tuple[Entry, ...] = ()
    note: str = ""


def growth_for(groups: Groups, room: tuple[float, float]) -> float:
    """How many times wider and higher than `room` a map must be to hold its names."""
    share = _areas(_names(groups), _GROWN_FONT_SIZE).sum() / math.prod(room)
    return float(np.clip(math.sqrt(share / _EASY_SHARE), 1, _MAX_GROWTH))


def plan_names(groups: Groups, style: NameStyle, ax: Axes) -> Naming:
    """Name all groups on the map if they fit, or else in a key, or else the largest ones."""
    names = _names(groups)
    if style == "none" or not names:
        return Naming({})
    key, room = [], size_in_points(ax)
    # A key would take more from a figure of a fixed size than crowded names do.
    most = _MAX_PRINTED_SHARE if is_sized(ax.figure) else _MAX_SHARE
    numbers = {code: str(groups.numbers[code]) for code in names}
    if style == "auto" and _n_fitting(names, room, most) < len(names):
        saves_room = _areas(numbers, 1).sum() < _areas(names, 1).sum() / 1.5
        key_room = math.inf if may_grow(ax.figure) else math.prod(room) * _MAX_SHARE / most / 2
        full = {code: wrapped(groups.names[code], NAME_LENGTH) for code in names}
        if saves_room and 2 * _areas(full, _FONT_SIZES[-1]).sum() < key_room:
            style = "key"
    texts = numbers if style == "key" else names
    texts = dict(list(texts.items())[: _n_fitting(texts, room, most)])
    if style == "key":
        listed = sorted(texts, key=groups.numbers.__getitem__)
        key = [Entry(f"{texts[c]}  {groups.names[c]}", groups.colors[c]) for c in listed]
    n_groups = len(groups.largest_first())
    note = f"Only the largest {len(texts)} of the {n_groups:,} {groups.kind} are named."
    return Naming(texts, _font_size(texts, room), tuple(key), note if len(texts) < n_groups else "")


def write_names(ax: Axes, points: Array, groups: Groups, naming: Naming, colored: bool) -> None:
    """Write each name beside its group, and again beside any other large piece of that group."""
    present = set(groups.largest_first())  # A panel of a split may lack a group.
    if not (wanted := [code for code in naming.texts if code in present]):
        return
    room = size_in_points(ax)
    anchors = piece_anchors(points, groups.codes, wanted)
    texts = {place: naming.texts[anchor.code] for place, anchor in enumerate(anchors)}
    shares = _areas(texts, naming.font_size).cumsum() / math.prod(room)
    anchors = anchors[: max(len(wanted), int(np.sum(shares <= _MAX_SHARE)))]
    margin = _MARGIN + _MARGIN_PER_SHARE * min(shares[len(anchors) - 1], _MAX_SHARE)
    ax.margins(margin)
    callouts = Callouts(
        ax,
        [naming.texts[anchor.code] for anchor in anchors],
        np.array([anchor[1:] for anchor in anchors]),
        [legible(groups.colors[anchor.code]) if colored else INK for anchor in anchors],
        naming.font_size,
        points[drawing_order(len(points))[:_MAX_OBSTACLES]],
        math.sqrt(dot_area(ax, len(points))) / 2,
    )
    ax.add_artist(callouts)


def legend_entries(groups: Groups, key: tuple[Entry, ...]) -> list[Entry]:
    """The key, or else the classes while each has a colour of its own; then the grey rows."""
    entries = list(key)
    codes = groups.highlighted or range(len(groups.names))
    if not entries and groups.kind == "classes" and len(codes) <= len(PALETTE):
        listed = sorted(codes, key=groups.numbers.__getitem__)
        entries = [Entry(groups.names[code], groups.colors[code]) for code in listed]
    if groups.highlighted:
        has_others = not np.isin(groups.codes, groups.highlighted).all()
        return [*entries, Entry("other", MUTED)] if entries and has_others else entries
    return [*entries, Entry(UNLABELLED_NAME, GREY)] if np.any(groups.codes < 0) else entries


def _font_size(texts: dict[int, str], room: tuple[float, float]) -> float:
    """Large letters are for a few short names on large axes; the smallest are a last resort."""
    for size in _FONT_SIZES[:-1]:
        share = _areas(texts, size).sum() / math.prod(room)
        allowed = _MAX_SHARE * (_GROWN_FONT_SIZE / size) ** _RESTRAINT
        if share <= allowed and size * _LINES_IN_AXES <= min(room):
            return size
    return _FONT_SIZES[-1]


def _names(groups: Groups) -> dict[int, str]:
    codes = groups.largest_first()
    codes = codes if len(codes) <= _MAX_NAMED else codes[:_N_LARGEST]
    return {code: wrapped(groups.names[code], _LINE_LENGTH) for code in codes}


def _areas(texts: dict[int, str], font_size: float) -> Array:
    """The room that each text takes, with the gap around it."""
    sizes = np.reshape([rough_size(text) for text in texts.values()], (-1, 2))
    return (font_size * (sizes + np.array([0.8, 0.3]))).prod(axis=1)


def _n_fitting(texts: dict[int, str], room: tuple[float, float], share: float) -> int:
    taken = _areas(texts, _FONT_SIZES[-1]).cumsum()
    return int(np.count_nonzero(taken <= share * math.prod(room)))
