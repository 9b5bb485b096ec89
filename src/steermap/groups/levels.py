"""A few named cuts of the hierarchy, from an overview down to the details."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from steermap.groups.hierarchy import Hierarchy
from steermap.groups.naming import Traits
from steermap.validation.matrix import Array

_N_LEVELS = 3
STEP = 3  # A level has this many times the groups of the one above.
_MIN_GROUPS = 3  # Of a coarser level.
MIN_MEAN_SIZE = 20  # Of the groups of a finer level. Smaller ones share too few words for a name.


@dataclass(frozen=True, eq=False)
class Level:
    """Each row's group at one cut, and a different name for each group."""

    labels: Array = field(repr=False)
    names: list[str]


def levels_around(own: Level, hierarchy: Hierarchy, traits: Traits) -> list[Level]:
    """Return `own` with the levels above it, and with those below it if there is room left."""
    n_own, steps = len(own.names), [STEP**power for power in range(1, _N_LEVELS)]
    coarser = [n_own // step for step in steps if n_own // step >= _MIN_GROUPS]
    most = len(hierarchy.clusters) / MIN_MEAN_SIZE
    finer = [n_own * step for step in steps if n_own * step <= most]
    levels = [own]
    for n_groups in (coarser + finer)[: _N_LEVELS - 1]:
        labels = hierarchy.cut(n_groups)
        levels.append(Level(labels, traits.describe(labels, "group")[0]["name"].to_list()))
    return sorted(levels, key=lambda level: len(level.names))


def level_columns(own: Level, levels: list[Level]) -> pl.DataFrame:
    """Return a row for each of `own`'s groups, with the groups that hold it and that it holds."""
    at = levels.index(own)
    columns: dict[str, Any] = {}
    for title, level in zip(["parent", "grandparent"], reversed(levels[:at]), strict=False):
        holders = _holders(own, level)
        columns |= {title: pl.Series(holders), f"{title}_name": pl.Series(level.names)[holders]}
    if own is not levels[-1]:
        finer = levels[at + 1]
        names, holders = pl.Series(finer.names), _holders(finer, own)
        parts = ["; ".join(names.filter(holders == group)) for group in range(len(own.names))]
        columns["child_names"] = pl.Series(parts)
    return pl.DataFrame(columns)


def _holders(finer: Level, coarser: Level) -> Array:
    holders = np.empty(len(finer.names), np.int64)
    holders[finer.labels] = coarser.labels
    return holders
