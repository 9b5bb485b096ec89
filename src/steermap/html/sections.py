"""What goes into the template: for one map, for a comparison, and for both."""

from typing import Any

import numpy as np

from steermap.html.comparison_table import comparison_findings, indicator_table
from steermap.html.evidence import MAX_CLASSES
from steermap.html.findings import Finding, Fit, map_findings
from steermap.html.packing import Json
from steermap.html.payload import Source, curve, payload
from steermap.indicators.curves import Curves
from steermap.indicators.names import TERMS
from steermap.indicators.quality import Quality
from steermap.indicators.scores import Indicator
from steermap.plots.geometry import flattening_note
from steermap.plots.palette import color_of
from steermap.plots.series import (
    error_band,
    first_maps,
    marked_size,
    shown_indicators,
    up_to_half,
)
from steermap.plots.targets import UNNAMED_TARGET
from steermap.tables.table import counted
from steermap.validation.matrix import Array
from steermap.workflows.comparison_result import Comparison

Content = dict[str, Any]


def map_content(
    source: Source, positions: Array, quality: Quality, curves: Curves, fit: Fit
) -> Content:
    distortions = {name: getattr(quality, name) for name in ("false_neighbors", "missed_neighbors")}
    findings = map_findings(quality, fit, source)
    content = _shared_content(source, {"": positions}, distortions, findings)
    indicators = shown_indicators(curves)
    content["data"]["curves"] = [[_map_curve(curves, name, quality.k)] for name in indicators]
    caption = f"The dot marks k = {quality.k}."
    if curves.sampled:
        caption += (
            f" These are means over {curves.n_scored:,} sampled points, with a band of two "
            "standard errors."
        )
    return content | {"indicators": [TERMS[name] for name in indicators], "curves_caption": caption}


def comparison_content(source: Source, comparison: Comparison) -> Content:
    maps = first_maps(comparison)
    findings = comparison_findings(comparison, source)
    content = _shared_content(source, maps, {}, findings)
    indicators = shown_indicators(comparison)
    content["data"]["curves"] = [_method_curves(comparison, name) for name in indicators]
    caption = (
        "A line is the median over the seeds and a band their whole range; a dot marks the "
        "method's own neighbourhood size."
    )
    curves = next(each for seeds in comparison.curves.values() for each in seeds.values())
    if curves.sampled:
        caption += f" Every map is scored on the same {curves.n_scored:,} sampled points."
    return content | {
        "table": indicator_table(comparison),
        "indicators": [TERMS[name] for name in indicators],
        "curves_caption": caption,
    }


def _map_curve(curves: Curves, indicator: Indicator, k: int) -> Json:
    band = error_band(curves, indicator)
    return curve("", color_of(0), band) | {"mark": marked_size(band, k)}


def _method_curves(comparison: Comparison, indicator: Indicator) -> list[Json]:
    series = []
    for index, method in enumerate(comparison.maps):
        band = up_to_half(comparison.band(method, indicator))
        mark = marked_size(band, comparison.neighborhood_sizes.get(method))
        series.append(curve(method, color_of(index), band) | {"mark": mark})
    return series


def _shared_content(
    source: Source, maps: dict[str, Array], distortions: dict[str, Array], findings: list[Finding]
) -> Content:
    data, limits, rows = payload(source, maps, distortions)
    return {
        "data": data,
        "subtitle": _subtitle(source),
        "findings": findings,
        "caveats": _caveats(source, maps, len(rows)),
        "limits": limits,
        **_audit_captions(source, rows),
    }


def _subtitle(source: Source) -> str:
    parts = [counted(source.space.n_rows, "point")]
    if source.feature_names:
        parts.append(counted(len(source.feature_names), "feature"))
    if source.labels is not None:
        parts.append(counted(len(source.labels.classes), "class", "es"))
        if not source.labels.known.all():
            parts.append(f"{np.count_nonzero(~source.labels.known):,} unlabelled")
    if source.measurements is not None:
        n_missing = np.count_nonzero(~source.measurements.known)
        name = "a continuous target" if source.target_name == UNNAMED_TARGET else source.target_name
        parts.append(name + (f" (missing for {n_missing:,})" if n_missing else ""))
    return " · ".join(parts)


def _caveats(source: Source, maps: dict[str, Array], n_shown: int) -> list[str]:
    """What a reader must know of the picture itself."""
    notes = {name: flattening_note(positions.shape[1]) for name, positions in maps.items()}
    caveats = [f"{name}: {note}" if name else note for name, note in notes.items() if note]
    if n_shown < source.space.n_rows:
        kept = " that keeps rare classes" if source.labels is not None else ""
        caveats.append(
            f"The map shows {n_shown:,} of the {source.space.n_rows:,} points, in a random "
            f"sample{kept}. Neighbours, selections and downloads are within that sample."
        )
    if source.labels is not None and len(source.labels.classes) > MAX_CLASSES:
        caveats.append(f"With over {MAX_CLASSES} classes, no confusion or suspects are listed.")
    return caveats


def _audit_captions(source: Source, rows: Array) -> Content:
    if source.evidence is None:
        return {}
    suspects = source.evidence.suspects
    n_shown = int(np.isin(suspects, rows).sum())
    caption = (
        f"{counted(len(suspects), 'point')} whose neighbourhood in the data favours another class, "
        "most suspect first. Nearer neighbours count for more here, unlike in the confusion "
        "matrix. Each point is mislabelled, or lies where classes overlap. Click an id to find it "
        "on the map."
        if len(suspects)
        else "None: every point's neighbourhood in the data favours its own class."
    )
    if n_shown < len(suspects):
        caption += f" The {n_shown:,} that the map shows are listed."
    sampled = len(rows) < source.space.n_rows
    return {
        "n_suspects": n_shown,
        "suspects_caption": caption,
        "confusion_caption": "It counts all points, shown or not." if sampled else "",
    }
