"""A scored map's islands and suspect labels, as tables and as a summary."""

from typing import Any

import numpy as np
import polars as pl

from steermap.analysis.pipeline.scoring import ScoredMap
from steermap.groups.islands import Islands
from steermap.indicators.audit import LabelAudit

ISLANDS_FILE, GAPS_FILE, SUSPECTS_FILE = "islands.csv", "gaps.csv", "suspects.csv"
_LISTED_CLASS_PAIRS = 10


def islands_table(found: Islands) -> pl.DataFrame:
    """Return the islands, each with those from which a false gap parts it."""
    others: list[list[int]] = [[] for _ in found.names]
    for a, b in found.false_gaps.select("a", "b").rows():
        others[a].append(b)
        others[b].append(a)
    listed = [" ".join(map(str, sorted(own))) or None for own in others]
    return found.table.with_columns(false_gaps_to=pl.Series(listed, dtype=pl.String))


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
    return with_text(table, text)[np.r_[suspects, np.setdiff1d(np.flatnonzero(has_copy), suspects)]]


def with_text(table: pl.DataFrame, text: pl.Series | None) -> pl.DataFrame:
    if text is None:
        return table
    return table.hstack([text.alias("text") if text.name in table.columns else text])


def answers(scored: ScoredMap) -> dict[str, Any]:
    """Return what quality.json records. Without labels, the last four are None."""
    found, audit = scored.islands, scored.audit
    split, pairs = found.split_classes, found.class_pairs
    return {
        "n_islands": len(found.names),
        "false_gaps": found.false_gaps.sort("valley", descending=True, maintain_order=True)
        .select("a", "b", "valley", "verdict")
        .to_dicts(),
        "torn_classes": None if split is None else split.filter(verdict="torn")["label"].to_list(),
        "indistinct_classes": None if pairs is None else _indistinct(pairs),
        "confused_classes": audit and audit.class_pairs.head(_LISTED_CLASS_PAIRS).to_dicts(),
        "n_suspects": audit and len(audit.suspects),
    }


def _indistinct(pairs: pl.DataFrame) -> list[dict[str, Any]]:
    return pairs.filter(pl.col("verdict") == "no gap").select("a", "b", "valley").to_dicts()
