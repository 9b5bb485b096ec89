"""The rows that are most typical of each group, and their texts."""

from difflib import SequenceMatcher

import numpy as np
import polars as pl

from steermap.groups.gaps import GapTest
from steermap.validation.matrix import Array, membership_matrix

_SHOWN, _CANDIDATES = 3, 30
_MAX_CHARACTERS = 300  # Of a text in the table. The row's number leads to the rest.
_NEAR_COPY = 0.85  # The share of their characters that two texts have in common.


def typical_table(test: GapTest, groups: Array, texts: pl.Series | None) -> pl.DataFrame:
    """Return a row for each group. Each row number or text has a column, as CSV holds no lists."""
    chosen = [
        rows[:_SHOWN] if texts is None else _with_different_texts(rows, texts)
        for rows in _central_rows(test, groups)
    ]
    lists = pl.Series(chosen, dtype=pl.List(pl.Int64))
    rows = {rank + 1: lists.list.get(rank, null_on_oob=True) for rank in range(_SHOWN)}
    table = {f"typical_row_{rank}": each for rank, each in rows.items()}
    if texts is not None:
        table |= {
            f"typical_text_{rank}": _shortened(texts.gather(each)) for rank, each in rows.items()
        }
    return pl.DataFrame(table)


def _central_rows(test: GapTest, groups: Array) -> list[list[int]]:
    """Return different rows of each group, those nearest to its mean first.

    Only the rows of the sample have coordinates. Others fill up a group that has few of them.
    """
    members = membership_matrix(groups[test.distinct], groups.max() + 1)
    central = []
    for places in np.split(members.indices, members.indptr[1:-1]):
        spots = places[places < len(test.sample.rows)]
        points = test.sample.points[spots]
        distances = np.linalg.norm(points - points.sum(axis=0) / max(len(spots), 1), axis=1)
        order = np.r_[spots[np.argsort(distances, kind="stable")], places[len(spots) :]]
        central.append(test.distinct[order[:_CANDIDATES]].tolist())
    return central


def _with_different_texts(rows: list[int], texts: pl.Series) -> list[int]:
    """Pass over blank texts and near copies. A group without any text keeps its first rows."""
    chosen: dict[int, str] = {}
    for row in rows:
        text = " ".join((texts[row] or "")[:_MAX_CHARACTERS].casefold().split())
        ratios = (SequenceMatcher(None, text, each, False).ratio() for each in chosen.values())
        if text and all(ratio < _NEAR_COPY for ratio in ratios):
            chosen[row] = text
        if len(chosen) == _SHOWN:
            break
    return list(chosen) or rows[:_SHOWN]


def _shortened(texts: pl.Series) -> pl.Series:
    is_long = texts.str.len_chars().fill_null(0) > _MAX_CHARACTERS
    return (texts.str.head(_MAX_CHARACTERS - 1) + "…").zip_with(is_long, texts)
