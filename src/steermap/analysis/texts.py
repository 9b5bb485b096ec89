"""The texts of a saved map's rows and of new ones, and the words that mark a new group."""

from pathlib import Path

import numpy as np
import polars as pl

from steermap.groups.naming import group_words as words_of_groups
from steermap.placement.groups import NO_GROUP
from steermap.tables.columns.numbers import as_text
from steermap.tables.csv_writer import unescape_formulas
from steermap.tables.ids import comparable, paired, respelled
from steermap.validation.matrix import Array

_WORDS_PER_GROUP = 4
# A text column with one of these names is called "text" in map.csv.
_OWN_COLUMNS = ("label", "island", "rows", "cluster", "cluster_name")


def saved_texts(rows_file: Path, name: str, ids: pl.Series) -> pl.Series:
    """Return the texts of a saved map's rows, with null for a row that its map.csv lacks."""
    rows = saved_rows(rows_file)
    if name not in rows or name in _OWN_COLUMNS:
        name = "text"
    if not {"id", name} <= set(rows.columns):
        return pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    ids = comparable(ids)
    found = paired(ids, respelled(comparable(rows["id"]), ids))
    return unescape_formulas(rows[name]).fill_null("").extend_constant(None, 1).gather(found)


def saved_rows(rows_file: Path) -> pl.DataFrame:
    """Return the map.csv that was written with a model, or nothing if it is not there."""
    if not rows_file.is_file():
        return pl.DataFrame()
    return pl.read_csv(
        rows_file,
        infer_schema=False,
        glob=False,
        encoding="utf8-lossy",
        raise_if_empty=False,
        truncate_ragged_lines=True,
    )


def joined_texts(new: pl.Series | None, rows_file: Path, old_ids: pl.Series) -> pl.Series | None:
    """The texts for a page of old and new rows. Those that are not found stay blank."""
    if new is None:
        return None
    old = saved_texts(rows_file, new.name, old_ids).fill_null("")
    return pl.concat([old, as_text(new)]).alias(new.name)


def group_words(groups: Array, texts: pl.Series | None) -> list[str]:
    """Return a few words for each new group, or empty strings if there are no texts."""
    words = words_of_groups(np.where(groups == NO_GROUP, 0, groups + 1), texts)
    return [", ".join(own[:_WORDS_PER_GROUP]) for own in words[1:]]
