"""Write a scored map's files: the tables of rows, islands and suspects, and quality.json."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from steermap import __version__
from steermap.analysis.pipeline import answers
from steermap.analysis.pipeline.growth import Growth
from steermap.analysis.pipeline.plan import with_earlier_keys
from steermap.analysis.pipeline.scoring import ScoredMap
from steermap.indicators.outliers import outlier_scores
from steermap.runtime.files import whole_file
from steermap.tables.coordinates import coordinate_columns
from steermap.tables.csv_writer import write_csv
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

QUALITY_FILE = "quality.json"
SCORE_FILES = (QUALITY_FILE, answers.ISLANDS_FILE, answers.GAPS_FILE, answers.SUSPECTS_FILE)


@dataclass(frozen=True)
class MapResult:
    """A scored map, with the title and the settings that describe how it was made."""

    scored: ScoredMap
    title: str
    settings: dict[str, Any]
    is_steered: bool = False
    # The map that the same model makes without labels.
    unsteered: Array | None = None
    growth: Growth | None = None


def write_results(result: MapResult, rows_path: Path, warnings: list[str]) -> None:
    """Write the table of rows, and the other files next to it."""
    scored, rows, beside = result.scored, _row_table(result.scored), rows_path.with_name
    texts = scored.dataset.text
    added = result.growth.columns if result.growth else pl.DataFrame()
    texts = texts.alias("text") if texts is not None and texts.name in added.columns else texts
    write_csv(answers.with_text(rows, texts).hstack(added), rows_path)
    write_csv(answers.islands_table(scored.islands), beside(answers.ISLANDS_FILE))
    write_csv(answers.gaps_table(scored.islands), beside(answers.GAPS_FILE))
    if scored.audit is not None:
        write_csv(answers.suspects_table(rows, scored.audit, texts), beside(answers.SUSPECTS_FILE))
    text = json.dumps(_quality_document(result, warnings), indent=2, default=str)
    with whole_file(beside(QUALITY_FILE)) as draft:
        draft.write_text(text + "\n")


def label_column(labels: Labels) -> pl.Series:
    return pl.Series([*labels.classes.tolist(), None]).gather(labels.codes)


def _row_table(scored: ScoredMap) -> pl.DataFrame:
    """One row for each row of the data, with the same columns whether or not there are labels."""
    labels, audit = scored.dataset.scored_labels, scored.audit
    empty = pl.Series([None] * len(scored.positions), dtype=pl.String)
    return pl.DataFrame(
        {
            "id": scored.dataset.ids,
            **coordinate_columns(scored.positions),
            "label": empty if labels is None else label_column(labels),
            "false_neighbors": scored.quality.false_neighbors,
            "missed_neighbors": scored.quality.missed_neighbors,
            "label_suspicion": empty if audit is None else audit.suspicion,
            "suggested_label": empty if audit is None else audit.suggestions.tolist(),
            "island": scored.islands.labels,
            "error_score": empty if audit is None else audit.error_score,
            "outlier_score": outlier_scores(scored.graph) if audit is None else audit.outlier_score,
        },
        nan_to_null=True,
    )


def _quality_document(result: MapResult, warnings: list[str]) -> dict[str, Any]:
    scored, dataset = result.scored, result.scored.dataset
    return scored.quality.to_dict() | {
        "n_unlabelled": len(dataset.ids) - scored.quality.n_labelled,
        "shuffle_test": scored.shuffle and scored.shuffle.to_dict(),
        "warnings": warnings + scored.cautions,
        "read": dataset.notes,
        "settings": with_earlier_keys(result.settings, dataset),
        "steermap": __version__,
        "twin_test": scored.twin and scored.twin.to_dict(),
        "color": scored.color_quality and scored.color_quality.to_dict(),
        **answers.answers(scored),
        "earlier_map": result.growth and result.growth.to_dict(),
    }
