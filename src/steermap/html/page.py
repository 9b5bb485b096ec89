"""The page of a map, and that of a comparison of maps."""

from dataclasses import replace
from typing import Any

import numpy as np

from steermap.analysis.changes import Changes
from steermap.analysis.comparison_result import Comparison
from steermap.analysis.of_data import DataAnalysis
from steermap.analysis.of_map import MapAnalysis
from steermap.analysis.votes import MAX_CLASSES
from steermap.html.changes import OVERLAP, change_findings
from steermap.html.columns import heading
from steermap.html.comparison_table import comparison_findings, indicator_table
from steermap.html.findings import Finding, cluster_findings, map_caption, map_findings
from steermap.html.groups import records
from steermap.html.packing import Json
from steermap.html.payload import curve, payload
from steermap.html.rendering import Report, render
from steermap.indicators.curves import Curves
from steermap.indicators.names import TERMS
from steermap.indicators.scores import Indicator
from steermap.plots.geometry import flattening_note
from steermap.plots.palette import color_of
from steermap.plots.series import (
    error_band,
    first_maps,
    marked_name,
    marked_size,
    shown_indicators,
    up_to_half,
)
from steermap.plots.targets import UNNAMED_TARGET
from steermap.runtime.wording import counted
from steermap.validation.matrix import Array


def map_page(result: MapAnalysis, color_by: str | None = None) -> Report:
    quality, curves = result.quality, result.curves
    indicators = shown_indicators(curves)
    caption = f"The dot marks k = {quality.k}."
    if curves.sampled:
        caption += (
            f" These are means over {curves.n_scored:,} sampled points, with a band of two "
            "standard errors."
        )
    drawn = {
        "caption": map_caption(result),
        "curves": [[_map_curve(curves, name, quality.k)] for name in indicators],
    }
    return _page(
        result,
        {"": result.embedding},
        drawn,
        color_by,
        findings=map_findings(result),
        batches=result.batches,
        drift=result.drift and records(result.drift.table),
        indicators=[TERMS[name] for name in indicators],
        curves_caption=caption,
        settings=result.settings | {"k": quality.k},
    )


def comparison_page(
    result: DataAnalysis, comparison: Comparison, color_by: str | None = None
) -> Report:
    maps = {marked_name(comparison, name): Z for name, Z in first_maps(comparison).items()}
    indicators = shown_indicators(comparison)
    seeds = comparison.table["seed"].unique().sort().to_list()
    caption = "A dot marks the method's own neighbourhood size."
    if len(seeds) > 1:
        caption += " A line is the median over the seeds, and a band their whole range."
    curves = next(each for by_seed in comparison.curves.values() for each in by_seed.values())
    if curves.sampled:
        caption += f" Every map is scored on the same {curves.n_scored:,} sampled points."
    settings = {name: value for name, value in result.settings.items() if name != "seeds"}
    # The seeds are named in full, as "seeds 0" would read as none.
    settings["random seed" + "s" * (len(seeds) > 1)] = ", ".join(map(str, seeds))
    changes = Changes.of(comparison, result)
    return _page(
        result,
        maps,
        {"curves": [_method_curves(comparison, name) for name in indicators]},
        color_by,
        changes=changes,
        findings=change_findings(changes) if changes else comparison_findings(comparison, result),
        table=indicator_table(comparison),
        indicators=[TERMS[name] for name in indicators],
        curves_caption=caption,
        settings=settings | {"k": comparison.k},
    )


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


def _page(
    result: DataAnalysis,
    maps: dict[str, Array],
    drawn: Json,
    color_by: str | None,
    findings: list[Finding],
    settings: dict[str, Any],
    changes: Changes | None = None,
    **content: Any,
) -> Report:
    data, limits, n_detailed = payload(result, maps, changes)
    color = result.data.color
    if color_by is None and color is not None and color is not result.classes:
        color_by = result.data._name_of(color)
    if color_by is not None:
        data["colorBy"] = _coloring(color_by, data, result)
    elif changes is not None:
        data["colorBy"] = OVERLAP
    findings = findings if changes else cluster_findings(result.clusters) + findings
    page = render(
        title=result.title,
        subtitle=_subtitle(result),
        data=data | drawn,
        findings=findings,
        caveats=_caveats(result, maps, n_detailed),
        limits=limits,
        contents=result.contents,
        notes=result.notes,
        settings={"metric": getattr(result.metric, "__name__", result.metric), **settings},
        n_suspects=len(result.audit.suspects) if result.votes and result.audit else 0,
        **content,
    )
    return replace(page, _leaves=result.clusters and result.cluster_tree.leaves)


def _coloring(name: str, data: Json, result: DataAnalysis) -> str:
    """Return the page's own name for the column that `color_by` asks for."""
    if name in (column.name for column in result.columns):
        return heading(name)
    groups = [
        data["clusters"] and {"name": "cluster"},
        data["islands"] and data["islands"]["column"],
    ]
    own = filter(None, [data["classes"], data["target"], *groups, *data["scores"], *data["kept"]])
    names = {column.get("key", column["name"]): column["name"] for column in own}
    if name in [*names, *names.values(), *((result.features and result.features.names) or ())]:
        return str(names.get(name, name))
    raise ValueError(f"color_by must name a feature or one of {', '.join(names)}; got {name!r}")


def _subtitle(result: DataAnalysis) -> str:
    parts = [counted(result.space.n_rows, "point")]
    if result.features is not None:
        parts.append(counted(result.features.values.shape[1], "feature"))
    if (labels := result.classes) is not None:
        parts.append(counted(len(labels.classes), "class", "es"))
        if not labels.known.all():
            parts.append(f"{np.count_nonzero(~labels.known):,} unlabelled")
    if (values := result.measurements) is not None:
        name, n_missing = result.data._name_of(values), np.count_nonzero(~values.known)
        name = "a continuous target" if name == UNNAMED_TARGET else name
        parts.append(name + (f" (missing for {n_missing:,})" if n_missing else ""))
    return " · ".join(parts)


def _caveats(result: DataAnalysis, maps: dict[str, Array], n_detailed: int) -> list[str]:
    """What a reader must know of the picture itself."""
    notes = {name: flattening_note(positions.shape[1]) for name, positions in maps.items()}
    caveats = [f"{name}: {note}" if name else note for name, note in notes.items() if note]
    if n_detailed < result.space.n_rows:
        kept = " that keeps rare classes" if result.classes is not None else ""
        caveats.append(
            f"Every point is drawn and can be selected. Neighbours and features are held for a "
            f"random sample of {n_detailed:,}{kept}."
        )
    if result.classes is not None and len(result.classes.classes) > MAX_CLASSES:
        caveats.append(f"With over {MAX_CLASSES} classes, no confusion or suspects are listed.")
    return caveats
