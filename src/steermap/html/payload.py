"""The data that the page's script reads, and notes of what had to be left out of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from steermap.html.columns import (
    beside_target,
    class_column,
    kept_columns,
    score_column,
    size_of,
    target_column,
)
from steermap.html.evidence import Evidence
from steermap.html.features import MAX_FEATURES, has_several_classes, page_features, value_bands
from steermap.html.packing import Json, pack_counts, pack_floats
from steermap.html.rows import shown_rows
from steermap.indicators.inputs import nearest_rows
from steermap.neighbors.space import Space
from steermap.plots.geometry import class_anchors, drawing_order, flatten
from steermap.plots.palette import GREY, PALETTE, Scale, ramp
from steermap.plots.targets import UNNAMED_TARGET
from steermap.plots.wording import as_text
from steermap.tables.table import counted
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Measurements
from steermap.workflows.comparison_result import CurveBand
from steermap.workflows.sharing import REPORTED_NEIGHBORS

# More points make the page too large to share, and plotly.js slow to respond.
MAX_POINTS = 100_000
_MAX_POINTS_IN_ALL_MAPS = 400_000
# A sampled page keeps the most suspect rows, as many as a person is likely to check.
_SUSPECTS_ALWAYS_SHOWN = 500
# Bytes for ids and kept columns together: what 20 MB leaves at 70,000 points.
_ROOM_FOR_TEXT = 3_300_000
# Long ids must not push out every kept column.
_MIN_ROOM_FOR_COLUMNS = 300_000
# Enough for a smooth line in a chart a few hundred pixels wide.
_CURVE_POINTS = 120


@dataclass(frozen=True, kw_only=True)
class Source:
    """The data that was mapped, with all that is known of its rows."""

    space: Space
    labels: Labels | None
    measurements: Measurements | None
    target_name: str
    evidence: Evidence | None
    ids: Array
    columns: dict[str, Array]
    feature_names: list[str]

    @property
    def target_phrase(self) -> str:
        """What a sentence calls the continuous target."""
        return "the target" if self.target_name == UNNAMED_TARGET else self.target_name

    @cached_property
    def groups(self) -> Labels | None:
        """The groups of rows that the page's features are chosen to tell apart."""
        if self.labels is None and self.measurements is not None:
            return value_bands(self.measurements)
        return self.labels


def payload(
    source: Source, maps: dict[str, Array], distortions: dict[str, Array]
) -> tuple[Json, list[str], Array]:
    """The data, sentences on its limits, and the rows that it holds."""
    labels, evidence = source.labels, source.evidence
    limit = min(MAX_POINTS, _MAX_POINTS_IN_ALL_MAPS // len(maps))
    suspects = np.arange(0) if evidence is None else evidence.suspects
    rows = shown_rows(source.space.n_rows, limit, labels, suspects[:_SUSPECTS_ALWAYS_SHOWN])
    shown = None if labels is None else labels.take(rows)

    space = source.space if len(rows) == source.space.n_rows else source.space.subset(rows)
    neighbors = nearest_rows(space, min(REPORTED_NEIGHBORS, len(rows) - 1)).indices
    ids = [as_text(value) for value in source.ids[rows]]
    target, columns = None, source.columns
    if source.measurements is not None:
        name, values = source.target_name, source.measurements.values
        target = target_column(name, values[rows], Scale.of_measurements(values))
        columns = beside_target(columns, name, values)
    room = max(_ROOM_FOR_TEXT - size_of(ids) - size_of(target), _MIN_ROOM_FOR_COLUMNS)
    kept, losses = kept_columns({n: values[rows] for n, values in columns.items()}, room)
    data: Json = {
        "ids": ids,
        "order": pack_counts(drawing_order(len(rows))),
        "colors": {"palette": PALETTE, "grey": GREY, "ramp": ramp()},
        "maps": [_map(name, positions[rows], shown) for name, positions in maps.items()],
        "classes": None if shown is None else class_column("label", shown),
        "target": target,
        "scores": [score_column(k, v[rows], Scale.of_ratios(v)) for k, v in distortions.items()],
        "kept": kept,
        "neighbors": pack_counts(neighbors),
        "features": _features(source, rows),
    }
    if evidence is not None:
        data["scores"] += [score_column("label_suspicion", evidence.suspicion[rows], Scale(0, 1))]
        data |= {"confusion": _confusion(evidence, rows), "suspects": _suspects(evidence, rows)}
    return data, [*_limits(source, neighbors.shape[1]), *losses], rows


def curve(name: str, color: str, band: CurveBand) -> Json:
    """A band's low, median and high, thinned to what a logarithmic axis can show."""
    wanted = np.geomspace(1, band.k[-1], _CURVE_POINTS).round()
    kept = np.unique(np.searchsorted(band.k, wanted))
    lines = zip(("k", "low", "median", "high"), band, strict=True)
    return {"name": name, "color": color} | {key: pack_floats(line[kept]) for key, line in lines}


def _map(name: str, positions: Array, labels: Labels | None) -> Json:
    """Centred and scaled, so that float32 serves a map in any units."""
    points = flatten(positions)
    points = points - (points.min(axis=0) + points.max(axis=0)) / 2
    points /= np.abs(points).max() or 1.0
    return {
        "name": name,
        "x": pack_floats(points[:, 0]),
        "y": pack_floats(points[:, 1]),
        "extent": np.abs(points).max(axis=0).tolist(),
        "anchors": [] if labels is None else class_anchors(points, labels),
    }


def _features(source: Source, rows: Array) -> list[Json]:
    if not source.feature_names:
        return []
    return page_features(source.space.matrix, source.groups, source.feature_names, rows)


def _confusion(evidence: Evidence, rows: Array) -> Json:
    sizes = evidence.labels.counts
    cells: list[Any] = [
        (actual, voted, size, round(size / int(sizes[actual]), 4))
        for (actual, voted), size in sorted(evidence.tally.items())
    ]
    no_vote = len(evidence.labels.classes)
    votes = np.where(evidence.votes[rows] < 0, no_vote, evidence.votes[rows])
    return {"order": evidence.order.tolist(), "cells": cells, "votes": pack_counts(votes)}


def _suspects(evidence: Evidence, rows: Array) -> Json:
    shown = evidence.suspects[np.isin(evidence.suspects, rows)]
    suggested = class_column("suggested", evidence.suggested.take(rows), "none")
    return {
        "rows": pack_counts(np.searchsorted(rows, shown)),
        "suggested": suggested | {"key": "suggested_label"},
    }


def _limits(source: Source, n_neighbors: int) -> list[str]:
    held = f"To stay small, this page holds {counted(n_neighbors, 'data neighbour')} per point"
    n_features = len(source.feature_names)
    if n_features == 0:
        return [f"{held}. The data came as distances, so it has no features to compare."]
    if n_features <= MAX_FEATURES:
        return [f"{held}, and {counted(n_features, 'feature')} at one byte per value."]
    criterion = "follow the target best" if source.labels is None else "best separate the classes"
    criterion = criterion if has_several_classes(source.groups) else "vary most"
    chosen = f"the {MAX_FEATURES} of {n_features:,} features that {criterion}"
    return [f"{held}, and {chosen}, at one byte per value."]
