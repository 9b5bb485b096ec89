"""The data that the page's script reads, and notes of what had to be left out of it.

Every row has its position, id, label and scores. The rest shares the room that these leave.
"""

import hashlib
import json
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from steermap.analysis.alignment import aligned
from steermap.analysis.changes import Changes
from steermap.analysis.comparison_result import CurveBand
from steermap.analysis.of_data import REPORTED_NEIGHBORS, DataAnalysis
from steermap.analysis.of_map import MapAnalysis
from steermap.analysis.votes import Votes
from steermap.groups.words import FUNCTION_WORDS
from steermap.html.changes import overlap_column, packed_changes
from steermap.html.columns import (
    beside_target,
    class_column,
    heading,
    id_column,
    kept_columns,
    number_column,
    target_column,
)
from steermap.html.features import page_features, value_bands
from steermap.html.groups import packed_clusters, packed_gap_test, packed_islands, records
from steermap.html.maps import packed_map
from steermap.html.packing import Json, pack_counts, pack_floats, size_of
from steermap.html.rows import ranked_rows
from steermap.html.thumbnails import thumbnails
from steermap.indicators.inputs import nearest_rows
from steermap.indicators.names import TERMS
from steermap.plots.geometry import flatten
from steermap.plots.palette import GREY, PALETTE, Scale, class_colors, palette_colors, ramp
from steermap.plots.wording import UNLABELLED_NAME, class_names
from steermap.runtime.wording import counted
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

# With more rows than the first, neighbours and features are held for a sample of the second size.
MAX_DETAILED, SAMPLE_SIZE = 100_000, 50_000
# A sample keeps the most suspect rows, as many as a person is likely to check.
_SUSPECTS_ALWAYS_HELD = 500
# Bytes of data for up to 70,000 rows, and for a million: 20 and 45 MB, less the rest of the page.
_ROOM = {70_000: 19_300_000, 200_000: 44_000_000}
# The most that the columns, and then the pictures, may take of the room that is left.
_COLUMNS_SHARE, _PICTURES_SHARE = 0.6, 0.5
_MIN_ROOM = 1_000_000  # Ids are never cut, and long ones must not push out everything else.
_CURVE_POINTS = 120  # Enough for a smooth line in a chart a few hundred pixels wide.
_MAX_COPIES = 50_000
_PALETTES = ("tab10", "tab20", "Dark2", "Set1", "Set2", "Paired")
_OTHER_MAPS = {"unsteered": "without labels", "uncorrected": "without the batch correction"}
_AUDIT_MEANINGS = {
    "error_score": "How likely the label is to be wrong. Above 0.5 it is a suspect.",
    "confidence": "The support in the data for the suggested label.",
    "outlier_score": "How far the row lies from all others. Above 0.5, consider dropping it.",
}


class Payload(NamedTuple):
    data: Json
    limits: list[str]
    n_detailed: int


def payload(result: DataAnalysis, maps: dict[str, Array], changes: Changes | None) -> Payload:
    space, audit = result.space, result.votes and result.audit
    suspects = audit.suspects[:_SUSPECTS_ALWAYS_HELD] if audit else np.arange(0)
    n_detailed = space.n_rows if space.n_rows <= MAX_DETAILED else SAMPLE_SIZE
    ranked = ranked_rows(space.n_rows, n_detailed, result.classes, suspects)
    rows = np.sort(ranked)
    neighbors = nearest_rows(space, min(REPORTED_NEIGHBORS, space.n_rows - 1)).indices[rows]
    data: Json = _of_every_row(result, maps) | {
        "sample": None if n_detailed == space.n_rows else pack_counts(rows),
        "neighbors": pack_counts(neighbors),
        "gaps": packed_gap_test(result.gaps),
    }
    if changes is not None:
        data["changes"] = packed_changes(changes)
        data["scores"].insert(0, overlap_column(changes))
        data["neighbors"], data["maps"][1]["neighbors"] = (
            pack_counts(each[rows, : neighbors.shape[1]])
            for each in changes.comparison._neighbors.values()
        )
    limits = [f"This page holds {counted(neighbors.shape[1], 'data neighbour')} per point."]
    if len(result.duplicates) > _MAX_COPIES:
        limits.append(f"Only the first {_MAX_COPIES:,} pairs of copies can be reviewed.")
    most = np.interp(space.n_rows, list(_ROOM), list(_ROOM.values()))

    def room(share: float) -> int:
        return int(share * max(most - size_of(data), _MIN_ROOM))

    columns, text_name = _columns(result)
    data["kept"], losses = kept_columns(columns, rows, room(_COLUMNS_SHARE))
    data["text"] = text_name and {"name": text_name, "ignored": FUNCTION_WORDS.split()}
    if result.images is not None:
        data["images"], notes = thumbnails(result.images, ranked, room(_PICTURES_SHARE))
        losses += notes
    if result.features is None:
        limits.append("The data came as distances, so it has no features to compare.")
    else:
        markers = result.clusters.markers["feature"].to_list() if result.clusters else []
        values = result.measurements
        groups = result.classes or (value_bands(values) if values else None)
        data["features"], note = page_features(result.features, groups, markers, rows, room(1))
        limits.append(note)
    # Work that is saved in a browser, or in a file, belongs to these very rows and groups.
    known = [data[key] for key in ("ids", "classes", "maps", "clusters", "suspects", "copies")]
    data["identity"] = hashlib.sha256(json.dumps(known, default=str).encode()).hexdigest()[:32]
    return Payload(data, limits + losses, n_detailed)


def curve(name: str, color: str, band: CurveBand) -> Json:
    """A band's low, median and high, thinned to what a logarithmic axis can show."""
    wanted = np.geomspace(1, band.k[-1], _CURVE_POINTS).round()
    kept = np.unique(np.searchsorted(band.k, wanted))
    lines = zip(("k", "low", "median", "high"), band, strict=True)
    return {"name": name, "color": color} | {key: pack_floats(line[kept]) for key, line in lines}


def _of_every_row(result: DataAnalysis, maps: dict[str, Array]) -> Json:
    labels, measurements, audit = result.classes, result.measurements, result.votes and result.audit
    points, palette = flatten(next(iter(maps.values()))), result.palette
    data: Json = dict.fromkeys(
        ["clusters", "islands", "classes", "target", "abundance", *_OTHER_MAPS]
    ) | {
        "ids": id_column(result.data.ids),
        "colors": {"palette": PALETTE, "grey": GREY, "ramp": ramp(), "others": _other_palettes()},
        "copies": _copies(result.duplicates),
        "study": {role: _column_of(result, role) for role in ("batch", "split")},
        "maps": [packed_map(name, positions) for name, positions in maps.items()],
        "scores": [],
        "suspects": None,
    }
    if result.clusters is not None:
        data["clusters"] = packed_clusters(result.clusters, result.cluster_tree, points, palette)
    if isinstance(result, MapAnalysis):
        data |= _of_one_map(result, points)
    if labels is not None:
        colors = class_colors(points, labels.codes, class_names(labels), palette)
        data["classes"] = class_column("label", labels, UNLABELLED_NAME) | {"colors": colors}
    if measurements is not None:
        data["target"] = target_column(result.data._name_of(measurements), measurements.values)
    if result.votes is not None:
        data["confusion"] = _confusion(result.votes)
    if labels and audit:
        scores = {name: getattr(audit, name) for name in _AUDIT_MEANINGS}
        scores["label_suspicion"] = audit.suspicion
        data["scores"] += [_score(k, v, Scale(0, 1)) for k, v in scores.items() if v is not None]
        suggested = Labels(labels.encode(audit.suggestions), labels.classes)
        data["suspects"] = {
            "rows": pack_counts(audit.suspects),
            "suggested": class_column("suggested", suggested, "none") | {"key": "suggested_label"},
        }
    return data


def _of_one_map(result: MapAnalysis, points: Array) -> Json:
    ratios = {key: getattr(result.quality, key) for key in ("false_neighbors", "missed_neighbors")}
    data: Json = {"scores": [_score(k, each, Scale.of_ratios(each)) for k, each in ratios.items()]}
    if result.islands is not None:
        data["islands"] = packed_islands(result.islands, points, result.palette)
    if result.abundance is not None:
        data["abundance"] = records(result.abundance.table)
    for key, name in _OTHER_MAPS.items():
        if (positions := getattr(result, key)) is not None:
            data[key] = packed_map(name, aligned(flatten(positions), points))
    return data


def _other_palettes() -> Json:
    return {name: palette_colors(name, 0) for name in _PALETTES}


def _copies(pairs: pl.DataFrame) -> Json:
    listed = pairs.head(_MAX_COPIES)
    packed = {name: pack_counts(listed[name].to_numpy()) for name in ("a", "b", "exact")}
    return packed | {"count": len(pairs)}


def _column_of(result: DataAnalysis, role: str) -> str | None:
    """The name of the first of the page's columns that has this role in the study."""
    names = getattr(result.data.preparation, role, None) or role
    return heading(np.ravel(names)[0]) if role in result.data.study else None


def _score(key: str, values: Array, scale: Scale) -> Json:
    name = TERMS[key].title.lower() if key in TERMS else key.replace("_", " ")
    # The page shows two decimals. On a large one, more would take the room of the features.
    values, width = (values, 4) if len(values) <= MAX_DETAILED else (values.round(2), 2)
    meaning = _AUDIT_MEANINGS.get(key) or TERMS[key].meaning
    return {"key": key, "meaning": meaning} | number_column(name, values, scale, width)


def _columns(result: DataAnalysis) -> tuple[dict[str, Array], str | None]:
    """Return the kept columns with the texts among them, and the name of the latter."""
    columns = {heading(column.name): column.to_numpy() for column in result.columns}
    if (values := result.measurements) is not None:
        columns = beside_target(columns, result.data._name_of(values), values.values)
    if (text := result.data.text) is None:
        return columns, None
    name = heading(text.name or "text")
    return {name: text.to_numpy()} | columns, name


def _confusion(votes: Votes) -> Json:
    sizes = votes.labels.counts
    cells: list[Any] = [
        (actual, voted, size, round(size / int(sizes[actual]), 4))
        for (actual, voted), size in sorted(votes.tally.items())
    ]
    return {"order": votes.order.tolist(), "cells": cells, "votes": pack_counts(votes.votes + 1)}
