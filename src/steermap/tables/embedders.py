"""Embed a column with a model or a function, and record which, so that new rows get the same."""

import os
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from steermap.preprocessing.text_models import (
    DEFAULT_MODEL,
    TextModel,
    downloaded_model,
    find_model,
    hub_name,
)
from steermap.preprocessing.texts import TextEmbedder, embed
from steermap.runtime.arguments import argument
from steermap.runtime.wording import counted
from steermap.tables.columns.numbers import as_text
from steermap.validation.matrix import Array, to_dense


@dataclass(frozen=True)
class EmbedderRecord:
    """What a model file says of its embedder. It holds no path and no code."""

    source: Literal["hub", "folder", "function"]
    name: str = "a function"
    fingerprint: str | None = None
    revision: str | None = None

    def vectors(self, column: pl.Series, given: Any, width: int) -> Array:
        """Embed new rows. `given` is the user's `embedder`, without which nothing is fetched."""
        vectors = _vectors(self._checked(given), column, width)
        if vectors.shape[1] != width:
            raise ValueError(
                f"{argument('embedder')} gives vectors of {vectors.shape[1]:,} numbers, but the "
                f"map was made from vectors of {width:,}. Give the same embedder."
            )
        return vectors

    def _checked(self, given: Any) -> Any:
        if given is None:
            embedder = self._on_disk()
        elif isinstance(given, str) and hub_name(given) == self.name:
            embedder = find_model(given, self.revision)
        else:
            embedder = _resolved(given)
        if self.source != "function" and getattr(embedder, "fingerprint", "") != self.fingerprint:
            raise ValueError(
                f"the map was made with the model {self.name}, and {argument('embedder')} is a "
                "different one, whose vectors cannot be compared. Give the same model."
            )
        return embedder

    def _on_disk(self) -> TextModel:
        if self.source == "function":
            raise ValueError(
                "the map's rows were embedded by a function, which a model file cannot hold. In "
                "Python, give the same one again: steermap.apply(..., embedder=function)."
            )
        if self.source == "folder":
            raise ValueError(
                f"the map's texts were embedded by the model in a folder named {self.name!r}. "
                f"Give that folder to {argument('embedder')}."
            )
        if (model := downloaded_model(self.name, self.revision)) is None:
            raise ValueError(
                f"the map's texts were embedded by {self.name}, which is not on this machine. To "
                f"download it, pass {argument('embedder', self.name)}."
            )
        return model


def embed_column(column: pl.Series, given: Any) -> tuple[Array, EmbedderRecord]:
    if are_blank(column).all():
        raise ValueError(f"{argument('embed')}: column {column.name!r} is empty.")
    embedder = _resolved(DEFAULT_MODEL if given is None else given)
    record = EmbedderRecord("function")
    if isinstance(model := embedder, TextModel):
        source: Any = "hub" if model.revision else "folder"
        record = EmbedderRecord(source, model.name, model.fingerprint, model.revision)
    return _vectors(embedder, column), record


def are_blank(column: pl.Series) -> Array:
    return (as_text(column).fill_null("").str.strip_chars() == "").to_numpy()


def _resolved(given: Any) -> Any:
    given = given.model if isinstance(given, TextEmbedder) else given
    if isinstance(given, str | os.PathLike):
        return find_model(given)
    if not callable(given):
        raise ValueError(
            f"{argument('embedder')} must be a model's name, a folder, or a function from a list "
            f"to vectors; got a {type(given).__name__}"
        )
    return given


def _vectors(embedder: Any, column: pl.Series, width: int = 0) -> Array:
    """A function never sees an empty cell. That row's values are missing."""
    cells = as_text(column).fill_null("")
    if isinstance(embedder, TextModel):
        return embed(embedder, cells.to_list())
    blank = are_blank(cells)
    items = cells.filter(~blank).to_list()
    result = embedder(items) if items else np.empty((0, width))
    found = np.asarray(to_dense(result) if hasattr(result, "shape") else list(result))
    if found.ndim != 2 or len(found) != len(items) or found.dtype.kind not in "fiub":
        raise ValueError(
            f"{argument('embedder')} must return a vector of numbers for each item. For "
            f"{counted(len(items), 'item')} it returned {found.dtype} of shape {found.shape}."
        )
    vectors = np.full((len(cells), found.shape[1]), np.nan, np.float32)
    vectors[~blank] = found
    return vectors
