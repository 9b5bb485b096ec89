"""What goes into the template: for one map, for a comparison, and for both."""

from typing import Any

import numpy as np

from steermap.analysis.comparison_result import Comparison
from steermap.html.comparison_table import comparison_findings, indicator_table
from steermap.html.evidence import MAX_CLASSES
from steermap.html.findings import Finding, Fit, map_findings, steering_caption
from steermap.html.maps import aligned
from steermap.html.packing import Json
from steermap.html.payload import curve, payload
from steermap.html.source import Source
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
from steermap.runtime.wording import counted
from steermap.validation.matrix import Array

Content = dict[str, Any]


def map_content(
    source: Source,
    positions: Array,
    quality: Quality,
    curves: Curves,
    fit: Fit,
    unsteered: Array | None,
) -> Content:
    distortions = {name: getattr(quality, name) for name in ("false_neighbors", "missed_neighbors")}
    findings = map_findings(quality, fit, source)
    unsteered = None if unsteered is None else aligned(unsteered, positions)
    content = _shared_content(source, {"": positions}, distortions, findings, unsteered)
    content["data"]["caption"] = steering_caption(quality, fit.steering)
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
    caption = "A dot marks the method's own neighbourhood size."
    if comparison.table["seed"].n_unique() > 1:
        caption += " A line is the median over the seeds, and a band their whole range."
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
    source: Source,
    maps: dict[str, Array],
    distortions: dict[str, Array],
    findings: list[Finding],
    unsteered: Array | None = None,
) -> Content:
    data, limits, n_detailed = payload(source, maps, distortions, unsteered)
    return {
        "data": data,
        "subtitle": _subtitle(source),
        "findings": findings,
        "caveats": _caveats(source, maps, n_detailed),
        "limits": limits,
        "n_suspects": 0 if source.evidence is None else len(source.evidence.suspects),
    }


def _subtitle(source: Source) -> str:
    parts = [counted(source.space.n_rows, "point")]
    if source.n_features:
        parts.append(counted(source.n_features, "feature"))
    if source.labels is not None:
        parts.append(counted(len(source.labels.classes), "class", "es"))
        if not source.labels.known.all():
            parts.append(f"{np.count_nonzero(~source.labels.known):,} unlabelled")
    if source.measurements is not None:
        n_missing = np.count_nonzero(~source.measurements.known)
        name = "a continuous target" if source.target_name == UNNAMED_TARGET else source.target_name
        parts.append(name + (f" (missing for {n_missing:,})" if n_missing else ""))
    return " · ".join(parts)


def _caveats(source: Source, maps: dict[str, Array], n_detailed: int) -> list[str]:
    """What a reader must know of the picture itself."""
    notes = {name: flattening_note(positions.shape[1]) for name, positions in maps.items()}
    caveats = [f"{name}: {note}" if name else note for name, note in notes.items() if note]
    if n_detailed < source.space.n_rows:
        kept = " that keeps rare classes" if source.labels is not None else ""
        caveats.append(
            f"Every point is drawn and can be selected. Neighbours and features are held for a "
            f"random sample of {n_detailed:,}{kept}."
        )
    if source.labels is not None and len(source.labels.classes) > MAX_CLASSES:
        caveats.append(f"With over {MAX_CLASSES} classes, no confusion or suspects are listed.")
    return caveats
