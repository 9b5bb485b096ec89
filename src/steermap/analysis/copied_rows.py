"""Each new row's nearest training row, and the training row that it is a copy of."""

from pathlib import Path

import numpy as np
import polars as pl

from steermap.analysis.texts import saved_texts
from steermap.indicators.duplicates import CopyFinder, texts_follow_rows
from steermap.model_file.saving import SavedModel
from steermap.placement.rows import Placement
from steermap.tables.embedders import are_blank
from steermap.validation.matrix import Array, Matrix


def is_small(saved: SavedModel) -> bool:
    """Whether the model has kept only some of its training rows."""
    return saved.model._training_rows is not None and saved.model._gaps is not None


def embeds_its_text(saved: SavedModel) -> bool:
    preparation = saved.preparation
    return bool(preparation and preparation.embedder and preparation.text in preparation.features)


def training_texts(saved: SavedModel, model_file: Path) -> pl.Series | None:
    """The texts that the training rows stand for, if the map.csv beside the model has them."""
    name = saved.preparation and saved.preparation.text
    if not name or (saved.ids is None and is_small(saved)):
        return None
    ids = _ids(saved, np.arange(len(saved.model.embedding_)))
    texts = saved_texts(model_file.with_name("map.csv"), name, ids)
    is_usable = not texts.has_nulls() and texts_follow_rows(texts, saved.model._training_space())
    return texts if is_usable else None


def copy_columns(saved: SavedModel, placed: Placement, sources: Array) -> pl.DataFrame:
    is_copy = pl.Series(sources >= 0)
    return pl.DataFrame(
        {
            "nearest_id": _ids(saved, placed.neighbors[:, 0]),
            "nearest_distance": placed.distances[:, 0],
            # A small model cannot rule out that a row is a copy of one that it dropped.
            "is_copy": is_copy.set(~is_copy, None) if is_small(saved) else is_copy,
            "copy_of": _ids(saved, sources).set(~is_copy, None),
        }
    )


def copied_rows(
    saved: SavedModel,
    matrix: Matrix,
    placed: Placement,
    old_texts: pl.Series | None,
    texts: pl.Series | None,
) -> Array:
    """Return the training row that each new row is the closest copy of, or -1."""
    model, nearest = saved.model, (placed.neighbors, placed.distances)
    if model._training_rows is None:  # It has no distances between its own rows to judge by.
        return np.where(placed.distances[:, 0] == 0, placed.neighbors[:, 0], -1)
    spelling, old_texts = (None, None) if texts is None or old_texts is None else (texts, old_texts)
    if (key := "copies" if spelling is None else "copies of texts") not in model._cache:
        model._cache[key] = CopyFinder(model._training_space(), old_texts)
    pairs = model._cache[key].across(matrix, spelling, nearest)
    best = pairs.sort(~pl.col("exact"), "distance", "a").unique("b", keep="first")
    sources = np.full(matrix.shape[0], -1)
    sources[best["b"]] = best["a"]
    return sources if texts is None else np.where(are_blank(texts), -1, sources)


def _ids(saved: SavedModel, rows: Array) -> pl.Series:
    if saved.ids is not None:
        return pl.Series([saved.ids[row] for row in rows], dtype=pl.String)
    numbers = pl.Series(rows).cast(pl.String)
    # A small model does not know which numbers its rows had.
    return numbers.clear(len(rows)) if is_small(saved) else numbers
