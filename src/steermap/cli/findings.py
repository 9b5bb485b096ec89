"""A map's scores, as the files and the summary that `map` and `assess` give."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from steermap import __version__
from steermap.cli.console import say, show, warnings_so_far
from steermap.cli.defaults import with_earlier_keys
from steermap.html.page import report
from steermap.indicators.audit import Audit
from steermap.indicators.quality import Quality, assess
from steermap.neighbors.graph import NeighborGraph
from steermap.runtime.background import in_background
from steermap.tables.coordinates import coordinate_columns
from steermap.tables.dataset import Dataset
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Target
from steermap.workflows.cautions import cautions
from steermap.workflows.fitting import as_y
from steermap.workflows.sharing import usual_audit
from steermap.workflows.shuffle import ShuffleTest
from steermap.workflows.twin import MAX_TWIN_PURITY, TwinTest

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
    # The scores by --color, where the label or the target has taken its place in `quality`.
    color_quality: Quality | None = None
    shuffle: ShuffleTest | None = None
    twin: TwinTest | None = None

    @property
    def cautions(self) -> list[str]:
        return cautions(self.quality, self.shuffle, self.twin)


def examine(
    dataset: Dataset, positions: Array, metric: str, graph: NeighborGraph, k: int, seed: int
) -> Findings:
    say("Scoring the map.")
    X, labels, values = dataset.matrix, dataset.scored_labels, dataset.scored_values
    score = partial(assess, X, positions, k=k, metric=metric, graph=graph, random_state=seed)
    y, kind = as_y(labels, values)
    quality, audit = score(y, target=kind), usual_audit(X, labels, metric, graph)
    is_scored = any(dataset.color is column for column in (None, labels, values))
    color_quality = None if is_scored else score(dataset.color)
    return Findings(dataset, positions, metric, graph, quality, audit, color_quality)


def row_table(findings: Findings) -> pl.DataFrame:
    """One row for each row of the data, with the same columns whether or not there are labels."""
    labels, audit = findings.dataset.scored_labels, findings.audit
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


def drawing_map(
    dataset: Dataset, positions: Array, folder: Path, title: str
) -> AbstractContextManager[Any]:
    """Write map.png during the block, as drawing can use only one core."""
    name, pictured = pictured_column(dataset)
    return in_background(
        partial(write_map_image, folder / "map.png", positions, pictured, title, name)
    )


def write_map_image(*arguments: Any) -> None:
    """Importing Matplotlib takes as long as drawing, so it goes into the background too."""
    from steermap.plots import images

    images.write_map_image(*arguments)


def write_findings(findings: Findings, folder: Path, title: str, settings: dict[str, Any]) -> None:
    """Write quality.json and report.html."""
    say("Writing the report.")
    dataset, shuffle, twin = findings.dataset, findings.shuffle, findings.twin
    document = findings.quality.to_dict() | {
        "n_unlabelled": len(dataset.ids) - findings.quality.n_labelled,
        "shuffle_test": shuffle and shuffle.to_dict(),
        "warnings": warnings_so_far() + findings.cautions,
        "read": dataset.account,
        "settings": with_earlier_keys(settings, dataset),
        "steermap": __version__,
        "twin_test": twin and twin.to_dict(),
        "color": findings.color_quality and findings.color_quality.to_dict(),
    }
    (folder / "quality.json").write_text(json.dumps(document, indent=2, default=str) + "\n")
    _, pictured = pictured_column(dataset)
    # The report's sections on classes are about the column that it shows, and no other.
    shows_labels = pictured is dataset.scored_labels
    own = findings.color_quality or findings.quality
    told = cautions(own, shuffle, twin) if shows_labels else cautions(own)
    write_report(
        dataset,
        findings.positions,
        folder,
        metric=findings.metric,
        graph=findings.graph,
        warnings=[caution for caution in findings.cautions if caution not in told],
        quality=own,
        audit=findings.audit if shows_labels else None,
        shuffle=shuffle if shows_labels else None,
        twin=twin if shows_labels else None,
        settings=settings,
        title=title,
    )


def pictured_column(dataset: Dataset) -> tuple[str | None, Target | None]:
    """The column that colours the pictures, and its name."""
    return next(iter(dataset.named_targets.items()), (None, None))


def write_report(
    dataset: Dataset, shown: Any, folder: Path, warnings: Sequence[str] = (), **details: Any
) -> None:
    name, pictured = pictured_column(dataset)
    others = [
        label_column(column).alias(other)
        if isinstance(column, Labels)
        else pl.Series(other, column.values, nan_to_null=True)
        for other, column in dataset.named_targets.items()
        if other != name
    ]
    columns = pl.DataFrame([*others, *dataset.kept])
    report(
        dataset.matrix,
        shown,
        pictured,
        target_name=name,
        path=folder / "report.html",
        ids=dataset.ids,
        columns=columns if columns.width else None,
        feature_names=dataset.preparation.feature_names,
        notes=[*dataset.account, *(f"Warning: {text}" for text in [*warnings_so_far(), *warnings])],
        **details,
    )


def summarise(findings: Findings, title: str, folder: Path) -> None:
    quality, shuffle, twin = findings.quality, findings.shuffle, findings.twin
    lines = {
        name: f"{value:.3f}"
        for score, name in _SCORE_NAMES.items()
        if (value := getattr(quality, score)) is not None
    }
    if quality.knn_gain is not None:
        lines["kNN gain"] = f"{quality.knn_gain:+.3f}"
    lines |= _map_beside_data(quality)
    if findings.color_quality is not None:
        by_color = _map_beside_data(findings.color_quality)
        lines |= {f"{name} of --color": value for name, value in by_color.items()}
    if shuffle is not None:
        gain = f"kNN gain {shuffle.knn_gain:+.3f} on shuffled labels"
        lines["shuffle test"] = f"{gain}: {_verdict(shuffle)}"
    if twin is not None:
        purity = f"purity {twin.purity:.3f}, where 0.5 is right"
        lines["twin test"] = f"{purity}: {_verdict(twin)}"
        if twin.purity > MAX_TWIN_PURITY and not twin.invents_classes:
            lines["twin test"] += f", as luck can do that in a class of {twin.n_split:,} rows"
    sampled = f", scored on a sample of {quality.n_scored:,}" if quality.sampled else ""
    show(f"{title}: {quality.n_rows:,} rows{sampled}, k = {quality.k}")
    for name, value in lines.items():
        show(f"  {name:<31}{value}")
    for caution in findings.cautions:
        say(f"warning: {caution}")
    show(f"The results are in {folder}. Open {folder / 'report.html'} in a browser.")


def _map_beside_data(quality: Quality) -> dict[str, str]:
    pairs = {
        "kNN accuracy": (quality.knn_accuracy, quality.data_knn_accuracy),
        "kNN R²": (quality.knn_r2, quality.data_knn_r2),
    }
    return {
        name: f"{in_map:.3f} in the map, {in_data:.3f} in the data"
        for name, (in_map, in_data) in pairs.items()
        if in_map is not None
    }


def _verdict(test: ShuffleTest | TwinTest) -> str:
    return "the method invents classes" if test.invents_classes else "passed"
