"""The data that the page's script reads, and notes of what had to be left out of it.

Every row has its position, id, label and scores. The rest shares the room that these leave.
"""

from typing import Any, NamedTuple

import numpy as np

from steermap.analysis.comparison_result import CurveBand
from steermap.analysis.sharing import REPORTED_NEIGHBORS
from steermap.groups.valleys import MAX_P_VALUE, MAX_VALLEY, MIN_LINKS, TESTED_ROWS
from steermap.groups.words import FUNCTION_WORDS
from steermap.html.columns import (
    as_texts,
    beside_target,
    class_column,
    heading,
    id_column,
    kept_columns,
    number_column,
    target_column,
)
from steermap.html.evidence import Evidence
from steermap.html.features import page_features
from steermap.html.maps import packed_islands, packed_map
from steermap.html.packing import Json, pack_counts, pack_floats, size_of
from steermap.html.rows import random_rows, ranked_rows
from steermap.html.source import Source
from steermap.html.thumbnails import thumbnails
from steermap.indicators.inputs import nearest_rows
from steermap.indicators.names import TERMS
from steermap.neighbors.space import Space
from steermap.plots.geometry import flatten
from steermap.plots.palette import GREY, PALETTE, Scale, class_colors, ramp
from steermap.plots.wording import UNLABELLED_NAME
from steermap.runtime.wording import counted
from steermap.spectral.principal import leading_coordinates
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
_VALLEY_AXES = 50
_CURVE_POINTS = 120  # Enough for a smooth line in a chart a few hundred pixels wide.
_AUDIT_MEANINGS = {
    "error_score": "How likely the label is to be wrong. Above 0.5 it is a suspect.",
    "confidence": "The support in the data for the suggested label.",
    "outlier_score": "How far the row lies from all others. Above 0.5, consider dropping it.",
}


class Payload(NamedTuple):
    data: Json
    limits: list[str]
    n_detailed: int


def payload(
    source: Source, maps: dict[str, Array], distortions: dict[str, Array], unsteered: Array | None
) -> Payload:
    space, evidence = source.space, source.evidence
    suspects = np.arange(0) if evidence is None else evidence.suspects[:_SUSPECTS_ALWAYS_HELD]
    n_detailed = space.n_rows if space.n_rows <= MAX_DETAILED else SAMPLE_SIZE
    ranked = ranked_rows(space.n_rows, n_detailed, source.labels, suspects)
    rows = np.sort(ranked)
    neighbors = nearest_rows(space, min(REPORTED_NEIGHBORS, space.n_rows - 1)).indices[rows]
    data = _of_every_row(source, maps, distortions) | {
        "unsteered": None if unsteered is None else packed_map("without labels", unsteered),
        "sample": None if n_detailed == space.n_rows else pack_counts(rows),
        "neighbors": pack_counts(neighbors),
        "valleys": _valley_data(space),
    }
    limits = [f"This page holds {counted(neighbors.shape[1], 'data neighbour')} per point."]
    most = np.interp(space.n_rows, list(_ROOM), list(_ROOM.values()))

    def room(share: float) -> int:
        return int(share * max(most - size_of(data), _MIN_ROOM))

    columns, text_name = _columns(source)
    data["kept"], losses = kept_columns(columns, rows, room(_COLUMNS_SHARE))
    data["text"] = text_name and {"name": text_name, "ignored": FUNCTION_WORDS.split()}
    if source.images is not None:
        data["images"], notes = thumbnails(source.images, ranked, room(_PICTURES_SHARE))
        losses += notes
    if source.features is None:
        limits.append("The data came as distances, so it has no features to compare.")
    else:
        markers = [] if source.islands is None else source.islands.markers["feature"].to_list()
        data["features"], note = page_features(
            source.features, source.groups, markers, rows, room(1)
        )
        limits.append(note)
    return Payload(data, limits + losses, n_detailed)


def curve(name: str, color: str, band: CurveBand) -> Json:
    """A band's low, median and high, thinned to what a logarithmic axis can show."""
    wanted = np.geomspace(1, band.k[-1], _CURVE_POINTS).round()
    kept = np.unique(np.searchsorted(band.k, wanted))
    lines = zip(("k", "low", "median", "high"), band, strict=True)
    return {"name": name, "color": color} | {key: pack_floats(line[kept]) for key, line in lines}


def _of_every_row(source: Source, maps: dict[str, Array], distortions: dict[str, Array]) -> Json:
    labels, evidence, measurements = source.labels, source.evidence, source.measurements
    points = flatten(next(iter(maps.values())))
    data: Json = {
        "ids": id_column(source.ids),
        "colors": {"palette": PALETTE, "grey": GREY, "ramp": ramp()},
        "maps": [packed_map(name, positions) for name, positions in maps.items()],
        "scores": [_score(key, each, Scale.of_ratios(each)) for key, each in distortions.items()],
        "islands": None if source.islands is None else packed_islands(source.islands, points),
        "classes": None,
        "target": None,
    }
    if labels is not None:
        colors = class_colors(points, labels.codes, len(labels.classes))
        data["classes"] = class_column("label", labels, UNLABELLED_NAME) | {"colors": colors}
    if measurements is not None:
        data["target"] = target_column(source.target_name, measurements.values)
    if evidence is not None:
        data["scores"] += [_score(key, each, Scale(0, 1)) for key, each in evidence.scores.items()]
        suggested = class_column("suggested", evidence.suggested, "none")
        data["confusion"] = _confusion(evidence)
        data["suspects"] = {
            "rows": pack_counts(evidence.suspects),
            "suggested": suggested | {"key": "suggested_label"},
        }
    return data


def _score(key: str, values: Array, scale: Scale) -> Json:
    name = TERMS[key].title.lower() if key in TERMS else key.replace("_", " ")
    # The page shows two decimals. On a large one, more would take the room of the features.
    values, width = (values, 4) if len(values) <= MAX_DETAILED else (values.round(2), 2)
    meaning = _AUDIT_MEANINGS.get(key) or TERMS[key].meaning
    return {"key": key, "meaning": meaning} | number_column(name, values, scale, width)


def _columns(source: Source) -> tuple[dict[str, Array], str | None]:
    """Return the kept columns with the texts among them, and the name of the latter."""
    columns = source.columns
    if source.measurements is not None:
        columns = beside_target(columns, source.target_name, source.measurements.values)
    if source.text is None:
        return columns, None
    name = heading(source.text.name or "text")
    if name in columns and not as_texts(columns[name]).equals(source.text):
        name += " (text)"
    return {name: source.text.to_numpy()} | columns, name


def _valley_data(space: Space) -> Json | None:
    """What assets/valley.js needs to test any two groups: principal coordinates of a sample."""
    if not space.has_all_pairs:
        return None
    rows = random_rows(space.n_rows, TESTED_ROWS)
    tested = space if len(rows) == space.n_rows else space.subset(rows)
    return {
        "rows": pack_counts(rows),
        "points": pack_floats(leading_coordinates(tested, _VALLEY_AXES), 2),
        "limits": {"valley": MAX_VALLEY, "p": MAX_P_VALUE, "links": MIN_LINKS},
    }


def _confusion(evidence: Evidence) -> Json:
    sizes = evidence.labels.counts
    cells: list[Any] = [
        (actual, voted, size, round(size / int(sizes[actual]), 4))
        for (actual, voted), size in sorted(evidence.tally.items())
    ]
    votes = pack_counts(evidence.votes + 1)
    return {"order": evidence.order.tolist(), "cells": cells, "votes": votes}
