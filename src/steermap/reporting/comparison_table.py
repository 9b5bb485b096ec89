"""A comparison in words and in a table."""

import polars as pl

from steermap.comparison import Comparison
from steermap.reporting.evidence import Evidence
from steermap.reporting.findings import Finding, overlap
from steermap.reporting.packing import Json
from steermap.reporting.palette import color_of
from steermap.reporting.wording import TERMS

# More kNN gain or map accuracy is not better: a method can have both by ignoring the data.
_HIGHER_IS_BETTER = (
    "trustworthiness",
    "continuity",
    "recall",
    "between_class_trustworthiness",
    "within_class_continuity",
)
_SCORES = (*_HIGHER_IS_BETTER, "knn_gain", "knn_accuracy", "data_knn_accuracy", "seconds")
_FORMATS = dict.fromkeys(_SCORES, ".3f") | {"knn_gain": "+.3f", "seconds": ".2f"}


def indicator_table(comparison: Comparison) -> Json:
    table = comparison.table
    scores = [name for name in _SCORES if not table[name].has_nulls()]
    best = comparison.medians.select(_HIGHER_IS_BETTER).max().row(0, named=True)
    rows = [
        {
            "name": method,
            "color": color_of(index),
            "cells": [_cell(table.filter(method=method)[name], best.get(name)) for name in scores],
        }
        for index, method in enumerate(comparison.maps)
    ]
    caption = f"At k = {comparison.k}{', on a sample of the points' * comparison.sampled}."
    if (n_seeds := table["seed"].n_unique()) > 1:
        caption += f" Medians of {n_seeds} seeds, over their range; the maps show the first seed."
    headings = [TERMS[name].title if name in TERMS else name.title() for name in scores]
    return {"headings": headings, "rows": rows, "caption": f"{caption} The best is in bold."}


def comparison_findings(comparison: Comparison, evidence: Evidence | None) -> list[Finding]:
    medians = comparison.medians
    ranked = medians.sort("recall", descending=True, maintain_order=True)
    first, last = ranked.row(0, named=True), ranked.row(-1, named=True)
    lead = f"{first['method']} keeps {first['recall']:.0%} of a point's {comparison.k} nearest"
    against = f" neighbours, the most here; {last['method']} keeps {last['recall']:.0%}."
    findings = [
        Finding(
            lead + (against if len(medians) > 1 else " neighbours."),
            f"{_leader(medians, 'trustworthiness')} and {_leader(medians, 'continuity')}.",
        )
    ]
    if evidence is not None:
        findings += [*_separation(medians), overlap(evidence)]
    failures = comparison.failures.items()
    return findings + [Finding(f"{name} failed:", why, caution=True) for name, why in failures]


def _leader(medians: pl.DataFrame, score: str) -> str:
    method, value = medians.top_k(1, by=score).select("method", score).row(0)
    return f"{method} has the best {score} ({value:.3f})"


def _separation(medians: pl.DataFrame) -> list[Finding]:
    if medians["knn_accuracy"].has_nulls():
        return []
    ranked = medians.sort("knn_accuracy", maintain_order=True)
    low, high = ranked.row(0, named=True), ranked.row(-1, named=True)
    lead = (
        f"In the data, neighbours name a point's class {low['data_knn_accuracy']:.0%} of the time."
    )
    detail = (
        f"In the maps they do so from {low['knn_accuracy']:.0%} ({low['method']}) to "
        f"{high['knn_accuracy']:.0%} ({high['method']}). A map that scores far above the data "
        "parts the classes more than the data does."
    )
    return [Finding(lead, detail)]


def _cell(runs: pl.Series, best: float | None) -> Json:
    values = runs.min(), runs.median(), runs.max()
    low, median, high = (format(value, _FORMATS[runs.name]) for value in values)
    return {
        "median": median,
        "spread": f"{low} to {high}" if low != high else "",
        "best": best is not None and median == format(best, _FORMATS[runs.name]),
    }
