"""The texts of a saved map's rows and of new ones, and the words that mark a new group."""

from pathlib import Path

import numpy as np
import polars as pl

from steermap.groups.naming import island_words
from steermap.placement.groups import NO_GROUP
from steermap.tables.columns.numbers import as_text
from steermap.tables.csv_writer import unescape_formulas
from steermap.validation.matrix import Array

_WORDS_PER_GROUP = 4


def joined_texts(new: pl.Series | None, rows_file: Path, old_ids: pl.Series) -> pl.Series | None:
    """A model holds no texts, so the old rows' come from the map.csv that was written with it."""
    if new is None:
        return None
    old = pl.repeat("", len(old_ids), eager=True)
    if rows_file.is_file():
        rows = pl.read_csv(
            rows_file,
            infer_schema=False,
            glob=False,
            encoding="utf8-lossy",
            raise_if_empty=False,
            truncate_ragged_lines=True,
        )
        if {"id", new.name} <= set(rows.columns) and unescape_formulas(rows["id"]).equals(old_ids):
            old = unescape_formulas(rows[new.name]).fill_null("")
    return pl.concat([old, as_text(new)]).alias(new.name)


def group_words(groups: Array, texts: pl.Series | None) -> list[str]:
    """Return a few words for each new group, or empty strings if there are no texts."""
    words = island_words(np.where(groups == NO_GROUP, 0, groups + 1), texts)
    return [", ".join(own[:_WORDS_PER_GROUP]) for own in words[1:]]
