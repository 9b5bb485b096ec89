"""Describe each island by its words, its marker features and its commonest label."""

from collections import Counter

import numpy as np
import polars as pl
from scipy import sparse

from steermap.groups.markers import Features, Moments, marker_phrase, strongest
from steermap.groups.words import WordCounts
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_LISTED, _IN_NAME = 10, 3
_MAX_NAME_LENGTH = 48  # In characters. A name stops before the term that would pass it.
_DESCRIBED_ROWS = 50_000  # They give a mean to two digits in an island of a few hundred.
_MARKER_SCHEMA = {"island": pl.Int64, "feature": pl.String} | dict.fromkeys(
    ["effect_size", "mean", "mean_elsewhere"], pl.Float64
)


def _described_rows(islands: Array) -> Array:
    return np.sort(np.random.default_rng(0).permutation(len(islands))[:_DESCRIBED_ROWS])


def island_markers(islands: Array, features: Features) -> tuple[pl.DataFrame, list[list[str]]]:
    """Return the table of each island's markers, and the same as phrases."""
    n_islands, rows = islands.max() + 1, _described_rows(islands)
    phrases: list[list[str]] = [[] for _ in range(n_islands)]
    table = []
    if (names := features.names) is not None:
        columns = Moments.of(features, rows, islands[rows], n_islands).against_rest()
        for island, (effects, means, elsewhere) in enumerate(zip(*columns, strict=True)):
            for at in strongest(effects, _LISTED):
                table.append((island, names[at], effects[at], means[at], elsewhere[at]))
                phrases[island].append(marker_phrase(names[at], effects[at], len(names)))
    return pl.DataFrame(table, _MARKER_SCHEMA, orient="row"), phrases


def island_words(islands: Array, texts: pl.Series | None) -> list[list[str]]:
    n_islands, rows = islands.max() + 1, _described_rows(islands)
    if texts is None or n_islands == 1:
        return [[] for _ in range(n_islands)]
    counts = WordCounts.of(texts[rows], islands[rows], n_islands)
    tables = (counts.against_rest(island) for island in range(n_islands))
    return [table.filter(pl.col("score") > 0)["word"][:_LISTED].to_list() for table in tables]


def commonest_labels(islands: Array, labels: Labels | None) -> pl.DataFrame:
    """Return each island's commonest `label`, and its `label_share` of the labelled rows."""
    n_islands = int(islands.max()) + 1
    if labels is None:
        nothing = pl.DataFrame(schema={"label": str, "label_share": float})
        return nothing.clear(n_islands)
    cells = islands[labels.known], labels.codes[labels.known]
    counts = sparse.csr_array((np.ones(len(cells[0])), cells), (n_islands, len(labels.classes)))
    totals = pl.Series(counts.sum(axis=1)).replace(0, None)
    names = pl.Series(labels.classes.tolist()).gather(counts.argmax(axis=1))
    shares = pl.Series(counts.max(axis=1).toarray().ravel()) / totals
    return pl.DataFrame({"label": names.set(totals.is_null(), None), "label_share": shares})


def island_names(words: list[list[str]], markers: list[list[str]], labels: pl.Series) -> list[str]:
    """Use the first that an island has of words, markers and a label. Number any repeats."""
    names = [
        _joined(own_words or own_markers) or (f"island {island}" if label is None else str(label))
        for island, (own_words, own_markers, label) in enumerate(
            zip(words, markers, labels, strict=True)
        )
    ]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({island})" for island, name in enumerate(names)]


def _joined(terms: list[str]) -> str:
    options = [", ".join(terms[:count]) for count in range(_IN_NAME, 0, -1)]
    return next((name for name in options if len(name) <= _MAX_NAME_LENGTH), options[-1])
