"""A map's scores, as the files and the summary that `map` and `assess` give."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from steermap import __version__
from steermap.cli.console import say, show, warnings_so_far
from steermap.data.labels import Labels
from steermap.data.matrix import Array
from steermap.indicators.audit import Audit
from steermap.indicators.cautions import cautions
from steermap.indicators.quality import Quality, assess
from steermap.indicators.sharing import usual_audit
from steermap.indicators.shuffle import ShuffleTest
from steermap.io.coordinates import coordinate_columns
from steermap.io.dataset import Dataset
from steermap.neighbors.graph import NeighborGraph
from steermap.reporting.images import write_map_image
from steermap.reporting.page import report

SHARED_FILES = ("quality.json", "map.png", "report.html")
_SCORE_NAMES = {
    "trustworthiness": "trustworthiness",
    "continuity": "continuity",
    "between_class_trustworthiness": "between-class trustworthiness",
    "within_class_continuity": "within-class continuity",
    "recall": "recall",
}


@dataclass(frozen=True)
class Findings:
    dataset: Dataset
    positions: Array
    metric: str
    graph: NeighborGraph
    quality: Quality
    audit: Audit | None
    shuffle: ShuffleTest | None = None


def examine(
    dataset: Dataset, positions: Array, metric: str, graph: NeighborGraph, k: int, seed: int
) -> Findings:
    say("Scoring the map.")
    X, labels = dataset.matrix, dataset.labels
    quality = assess(X, positions, labels, k, metric=metric, graph=graph, random_state=seed)
    audit = usual_audit(X, labels, metric, graph)
    return Findings(dataset, positions, metric, graph, quality, audit)


def row_table(findings: Findings) -> pl.DataFrame:
    """One row for each row of the data, with the same columns whether or not there are labels."""
    labels, audit = findings.dataset.labels, findings.audit
    absent = pl.Series([None] * len(findings.positions), dtype=pl.String)
    return pl.DataFrame(
        {
            "id": findings.dataset.ids,
            **coordinate_columns(findings.positions),
            "label": absent if labels is None else label_column(labels),
            "false_neighbors": findings.quality.false_neighbors,
            "missed_neighbors": findings.quality.missed_neighbors,
            "label_suspicion": absent if audit is None else audit.suspicion,
            "suggested_label": absent if audit is None else audit.suggestions.tolist(),
        },
        nan_to_null=True,
    )


def label_column(labels: Labels) -> pl.Series:
    return pl.Series([*labels.classes.tolist(), None]).gather(labels.codes)


def write_findings(findings: Findings, folder: Path, title: str, settings: dict[str, Any]) -> None:
    """Write quality.json, map.png and report.html."""
    say("Writing the report.")
    dataset, shuffle = findings.dataset, findings.shuffle
    document = findings.quality.to_dict() | {
        "n_unlabelled": len(dataset.ids) - findings.quality.n_labelled,
        "shuffle_test": shuffle and shuffle.to_dict(),
        "warnings": warnings_so_far() + cautions(findings.quality, shuffle),
        "read": dataset.account,
        "settings": settings,
        "steermap": __version__,
    }
    (folder / "quality.json").write_text(json.dumps(document, indent=2, default=str) + "\n")
    write_map_image(folder / "map.png", findings.positions, dataset.labels, title)
    write_report(
        dataset,
        findings.positions,
        folder,
        metric=findings.metric,
        graph=findings.graph,
        quality=findings.quality,
        audit=findings.audit,
        shuffle=shuffle,
        settings=settings,
        title=title,
    )


def write_report(dataset: Dataset, shown: Any, folder: Path, **details: Any) -> None:
    report(
        dataset.matrix,
        shown,
        dataset.labels,
        path=folder / "report.html",
        ids=dataset.ids,
        columns=dataset.kept if dataset.kept.width else None,
        feature_names=dataset.preparation.feature_names,
        notes=[*dataset.account, *(f"Warning: {text}" for text in warnings_so_far())],
        **details,
    )


def summarise(findings: Findings, title: str, folder: Path) -> None:
    quality, shuffle = findings.quality, findings.shuffle
    lines = {
        name: f"{value:.3f}"
        for score, name in _SCORE_NAMES.items()
        if (value := getattr(quality, score)) is not None
    }
    if quality.knn_gain is not None:
        lines["kNN gain"] = f"{quality.knn_gain:+.3f}"
    if quality.knn_accuracy is not None:
        lines["kNN accuracy"] = (
            f"{quality.knn_accuracy:.3f} in the map, {quality.data_knn_accuracy:.3f} in the data"
        )
    if shuffle is not None:
        verdict = "the method invents classes" if shuffle.invents_classes else "passed"
        lines["shuffle test"] = f"kNN gain {shuffle.knn_gain:+.3f} on shuffled labels: {verdict}"
    sampled = f", scored on a sample of {quality.n_scored:,}" if quality.sampled else ""
    show(f"{title}: {quality.n_rows:,} rows{sampled}, k = {quality.k}")
    for name, value in lines.items():
        show(f"  {name:<31}{value}")
    for caution in cautions(quality, shuffle):
        say(f"warning: {caution}")
    show(f"The results are in {folder}. Open {folder / 'report.html'} in a browser.")
