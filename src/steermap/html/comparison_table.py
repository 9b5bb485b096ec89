"""The opening sentences and the table of scores in the report of a comparison."""

import numpy as np
import polars as pl

from steermap.analysis.comparison_result import Comparison
from steermap.analysis.of_data import DataAnalysis
from steermap.html.findings import Finding, overlap, target_phrase
from steermap.html.packing import Json
from steermap.indicators.names import TERMS
from steermap.indicators.predictions import R2_SCORES
from steermap.plots.palette import color_of

# More kNN gain, accuracy or R² is not better: a method can have them by ignoring the data.
_HIGHER_IS_BETTER = (
    "trustworthiness",
    "continuity",
    "recall",
    "between_class_trustworthiness",
    "within_class_continuity",
)
_SCORES = (
    *_HIGHER_IS_BETTER,
    "knn_gain",
    "knn_accuracy",
    "data_knn_accuracy",
    *R2_SCORES,
    "seconds",
)
_FORMATS = dict.fromkeys(_SCORES, ".3f") | {"knn_gain": "+.3f", "seconds": ".2f"}


def indicator_table(comparison: Comparison) -> Json:
    table = comparison.table
    scores = [name for name in _SCORES if _is_scored(table, name)]
    best = comparison.medians.select(_HIGHER_IS_BETTER).max().row(0, named=True)
    if comparison.overlap is not None:  # A space that is easier to map is no better for that.
        best = {}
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
    caption += " The best is in bold." if best else " Each map is scored on its own space."
    headings = [TERMS[name].title for name in scores]
    return {"headings": headings, "rows": rows, "caption": caption}


def comparison_findings(comparison: Comparison, result: DataAnalysis) -> list[Finding]:
    medians = comparison.medians
    ranked = medians.sort("recall", descending=True, maintain_order=True)
    first, last = ranked.row(0, named=True), ranked.row(-1, named=True)
    lead = f"{first['method']} keeps {first['recall']:.0%} of a point's {comparison.k} nearest"
    against = f" neighbours, the most here; {last['method']} keeps {last['recall']:.0%}."
    findings = [
        Finding(
            lead + (against if len(medians) > 1 else " neighbours."),
            f"{_leader(medians, 'trustworthiness')} and {_leader(medians, 'continuity')}.",
            is_answer=True,
        )
    ]
    if result.votes is not None:
        findings += [*_separation(medians), overlap(result.votes)]
    findings += _prediction(medians, _scored_target(comparison, result))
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
    in_data = low["data_knn_accuracy"]
    lead = f"In the data, neighbours predict a point's class {in_data:.0%} of the time."
    detail = (
        f"In the maps they do so from {low['knn_accuracy']:.0%} ({low['method']}) to "
        f"{high['knn_accuracy']:.0%} ({high['method']}). A map that scores far above the data "
        "separates the classes more than the data does."
    )
    return [Finding(lead, detail)]


def _prediction(medians: pl.DataFrame, name: str) -> list[Finding]:
    if not _is_scored(medians, "knn_r2"):
        return []
    ranked = medians.sort("knn_r2", maintain_order=True)
    low, high = ranked.row(0, named=True), ranked.row(-1, named=True)
    lead = f"In the data, neighbours predict {name} with R² {low['data_knn_r2']:.2f}."
    detail = (
        f"In the maps, R² goes from {low['knn_r2']:.2f} ({low['method']}) to "
        f"{high['knn_r2']:.2f} ({high['method']}). A map that scores far above the data shows a "
        "smoother trend than the data has."
    )
    return [Finding(lead, detail)]


def _scored_target(comparison: Comparison, result: DataAnalysis) -> str:
    """The page may be shaded by other numbers than those that the maps were scored on."""
    scored, shown = comparison.values, result.measurements
    if scored is None or shown is None or not np.array_equal(scored, shown.values, equal_nan=True):
        return "the target"
    return target_phrase(result)


def _is_scored(table: pl.DataFrame, score: str) -> bool:
    return score in table.columns and not table[score].has_nulls()


def _cell(runs: pl.Series, best: float | None) -> Json:
    values = runs.min(), runs.median(), runs.max()
    low, median, high = (format(value, _FORMATS[runs.name]) for value in values)
    return {
        "median": median,
        "spread": f"{low} to {high}" if low != high else "",
        "best": best is not None and median == format(best, _FORMATS[runs.name]),
    }
