"""An analysis as the tables and the JSON document that are written to files."""

from typing import Any

import numpy as np
import polars as pl

from steermap import __version__
from steermap.analysis.of_data import STUDY_COLUMNS, as_series
from steermap.analysis.of_map import MapAnalysis
from steermap.groups.abundance import Abundance
from steermap.groups.clusters import Clusters
from steermap.groups.islands import Islands
from steermap.indicators.audit import LabelAudit
from steermap.indicators.outliers import outlier_scores
from steermap.tables.coordinates import coordinate_columns

CLUSTERS_FILE = "clusters.csv"
ISLANDS_FILE = "islands.csv"
GAPS_FILE = "gaps.csv"
DUPLICATES_FILE = "duplicates.csv"
SUSPECTS_FILE = "suspects.csv"
_LISTED_CLASS_PAIRS = 10


def rows_table(result: MapAnalysis) -> pl.DataFrame:
    """One row for each row of the data, with the same columns whether or not there are labels."""
    audit, empty = result.audit, pl.Series([None] * len(result.embedding), dtype=pl.String)
    rows = pl.DataFrame(
        {
            "id": result.data.ids,
            **coordinate_columns(result.embedding),
            "label": empty if result.classes is None else as_series(result.classes),
            "false_neighbors": result.quality.false_neighbors,
            "missed_neighbors": result.quality.missed_neighbors,
            "label_suspicion": empty if audit is None else audit.suspicion,
            "suggested_label": empty if audit is None else audit.suggestions.tolist(),
            "island": result.islands.labels,
            "error_score": empty if audit is None else audit.error_score,
            "outlier_score": outlier_scores(result.graph) if audit is None else audit.outlier_score,
        },
        nan_to_null=True,
    )
    clusters = pl.Series("cluster", result.clusters.labels)
    names = pl.Series("cluster_name", result.clusters.names).gather(clusters)
    study = [column for column in result.data.study if column.name in STUDY_COLUMNS]
    if (change := result.abundance) is not None:
        study += [
            pl.Series("abundance_effect", change.effect),
            pl.Series("abundance_q_value", change.q_value),
        ]
    growth = result.growth.columns if result.growth else pl.DataFrame()
    added = pl.DataFrame([*growth, clusters, names, *study])
    added = added.hstack(result.cell_quality.cells) if result.cell_quality else added
    return _with_text(rows, result.data.text, added.columns).hstack(added)


def clusters_table(found: Clusters) -> pl.DataFrame:
    """Return the clusters, each with its nearest others by the kind of boundary between them."""
    return found.table.with_columns(
        _partners(found.pairs.filter(boundary=kind), len(found.names)).alias(column)
        for kind, column in [("gap", "gap_to"), ("convenience", "convenience_to")]
    )


def abundance_table(change: Abundance) -> pl.DataFrame:
    return change.table.rename({"group": "cluster"})


def islands_table(found: Islands) -> pl.DataFrame:
    """Return the islands, each with those from which a false gap parts it."""
    return found.table.with_columns(false_gaps_to=_partners(found.false_gaps, len(found.names)))


def _partners(pairs: pl.DataFrame, n_groups: int) -> pl.Series:
    """Return the numbers of the groups that each one is paired with, as text."""
    others: list[list[int]] = [[] for _ in range(n_groups)]
    for a, b in pairs.select("a", "b").rows():
        others[a].append(b)
        others[b].append(a)
    return pl.Series([" ".join(map(str, sorted(own))) or None for own in others], dtype=pl.String)


def gaps_table(found: Islands) -> pl.DataFrame:
    names = pl.Series(found.names)
    return found.pairs.with_columns(
        name_a=names.gather(found.pairs["a"]), name_b=names.gather(found.pairs["b"])
    )


def suspects_table(rows: pl.DataFrame, audit: LabelAudit, text: pl.Series | None) -> pl.DataFrame:
    """Return the suspects, then the other rows that have a near-copy with another label."""
    suspects, has_copy = audit.suspects, audit.duplicate_of >= 0
    table = rows.select(
        "id",
        "label",
        "suggested_label",
        pl.Series("confidence", audit.confidence, nan_to_null=True),
        "error_score",
        "outlier_score",
        rows["id"].extend_constant(None, 1).gather(audit.duplicate_of).alias("duplicate_of"),
    )
    listed = np.r_[suspects, np.setdiff1d(np.flatnonzero(has_copy), suspects)]
    return _with_text(table, text, [])[listed]


def duplicates_table(result: MapAnalysis) -> pl.DataFrame:
    """Return the pairs of copies by their ids, with any labels and texts."""
    pairs, text = result.duplicates, result.data.text

    def of_both(name: str, column: pl.Series) -> list[pl.Series]:
        return [column.gather(pairs[side]).alias(f"{name}_{side}") for side in "ab"]

    columns = [*of_both("id", result.data.ids), pairs["distance"], pairs["exact"]]
    if result.classes is not None:
        a, b = of_both("label", as_series(result.classes))
        columns += [a, b, (a != b).alias("labels_conflict")]
    return pl.DataFrame(columns if text is None else columns + of_both("text", text))


def _with_text(table: pl.DataFrame, text: pl.Series | None, reserved: list[str]) -> pl.DataFrame:
    if text is None:
        return table
    return table.hstack([text.alias("text") if text.name in table.columns + reserved else text])


def quality_document(result: MapAnalysis) -> dict[str, Any]:
    """Return what quality.json records. What needs labels is None without them."""
    found, audit = result.islands, result.audit
    split, pairs = found.split_classes, found.class_pairs
    untested = found.pairs.filter(pl.col("touching") | pl.col("closest"), verdict="too few rows")
    return result.quality.to_dict() | {
        "n_unlabelled": result.quality.n_rows - result.quality.n_labelled,
        "shuffle_test": result.shuffle and result.shuffle.to_dict(),
        "warnings": result.warnings + result.cautions,
        "read": result.data.notes,
        "settings": result.settings,
        "steermap": __version__,
        "twin_test": result.twin and result.twin.to_dict(),
        "color": result.color_quality and result.color_quality.to_dict(),
        "n_clusters": len(result.clusters.names),
        "torn_clusters": found.torn_clusters.to_dicts(),
        "merged_clusters": found.merged_clusters.to_dicts(),
        "distance_agreement": result.distance_agreement,
        "n_islands": len(found.names),
        "false_gaps": found.false_gaps.sort("valley", descending=True, maintain_order=True)
        .select("a", "b", "valley", "verdict")
        .to_dicts(),
        "untested_gaps": untested.select("a", "b").to_dicts(),
        "torn_classes": None
        if split is None
        else split.filter(verdict="no gap")["label"].to_list(),
        "indistinct_classes": None if pairs is None else _indistinct(pairs),
        "confused_classes": audit and audit.class_pairs.head(_LISTED_CLASS_PAIRS).to_dicts(),
        "n_suspects": audit and len(audit.suspects),
        "n_duplicate_pairs": len(result.duplicates),
        "earlier_map": result.growth and result.growth.to_dict(),
        "batches": result.batches and result.batches.to_dict(),
        "conditions": result.abundance and _changes(result.abundance),
    }


def _changes(change: Abundance) -> dict[str, Any]:
    return {"p_value": change.p_value, "n_rows_called": int(change.called.sum())}


def _indistinct(pairs: pl.DataFrame) -> list[dict[str, Any]]:
    return pairs.filter(pl.col("verdict") == "no gap").select("a", "b", "valley").to_dicts()
