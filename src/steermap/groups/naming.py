"""Describe groups of rows by their words, their marker features and their commonest label."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.groups.markers import Features, Moments, marker_phrase, telling_markers
from steermap.groups.phrases import telling_terms
from steermap.indicators.inputs import optional_labels
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.texts import as_texts

_LISTED, _IN_NAME = 10, 3
_MAX_NAME_LENGTH = 48  # In characters. A name stops before the term that would pass it.
# Of a group. They give a mean to two digits.
_DESCRIBED_ROWS = 3000
# Many groups share one sample. A group's smallest share still gives Cohen's d to about 0.06.
_DESCRIBED_IN_ALL, _MIN_DESCRIBED_ROWS = 100_000, 300
_MARKER_COLUMNS = {"feature": pl.String} | dict.fromkeys(
    ["effect_size", "mean", "mean_elsewhere"], pl.Float64
)


@dataclass(frozen=True)
class Traits:
    """What is known of the rows, besides the data that they are grouped by."""

    features: Features | None = None
    texts: pl.Series | None = None
    labels: Labels | None = None

    @classmethod
    def of(cls, space: Space, X: Any, text: Any, names: Any, y: Any, features: Any) -> "Traits":
        n_rows, has_features = space.n_rows, features is not None or space.metric != "precomputed"
        values = X if features is None else features
        has_names = names is not None or hasattr(values, "columns")
        return cls(
            Features.of(values, names, n_rows) if has_features and has_names else None,
            None if text is None else as_texts(text, n_rows),
            optional_labels(y, n_rows),
        )

    def describe(self, groups: Array, kind: str) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return a table with a row for each group, and the table of their markers."""
        markers, phrases = _markers(groups, self.features, kind)
        words, commonest = group_words(groups, self.texts), _commonest_labels(groups, self.labels)
        terms = [own or others for own, others in zip(words, phrases, strict=True)]
        # Labels may name a patch of a map, but have no say in the clusters.
        labels = commonest["label"] if kind == "island" else [None] * len(terms)
        table = {
            kind: np.arange(len(terms)),
            "name": _names(terms, labels, kind),
            "n_rows": np.bincount(groups),
            **commonest.to_dict(),
            "words": pl.Series([", ".join(own) or None for own in words], dtype=pl.String),
            "markers": pl.Series([", ".join(own) or None for own in phrases], dtype=pl.String),
        }
        return pl.DataFrame(table), markers


def described_rows(groups: Array) -> tuple[Array, Array]:
    """Return a sample of each group, and how many rows a sampled row of each stands for."""
    sizes = np.bincount(groups)
    most = np.clip(_DESCRIBED_IN_ALL / len(sizes), _MIN_DESCRIBED_ROWS, _DESCRIBED_ROWS)
    weights = np.maximum(sizes / most, 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(groups)) * weights[groups] < 1)
    return rows, sizes / np.bincount(groups[rows]).clip(1)


def _markers(
    groups: Array, features: Features | None, kind: str
) -> tuple[pl.DataFrame, list[list[str]]]:
    n_groups, table = groups.max() + 1, []
    phrases: list[list[str]] = [[] for _ in range(n_groups)]
    if features is not None and (names := features.names) is not None:
        rows, weights = described_rows(groups)
        moments = Moments.of(features, rows, groups[rows], n_groups).weighted(weights)
        effects, means, elsewhere = moments.against_rest()
        for group, columns in enumerate(telling_markers(moments, names, _LISTED)):
            for at in columns:
                numbers = effects[group, at], means[group, at], elsewhere[group, at]
                table.append((group, names[at], *numbers))
                phrases[group].append(marker_phrase(names[at], numbers[0], len(names)))
    return pl.DataFrame(table, {kind: pl.Int64} | _MARKER_COLUMNS, orient="row"), phrases


def group_words(groups: Array, texts: pl.Series | None) -> list[list[str]]:
    """Return the words and phrases that set each group's texts apart, the most telling first."""
    n_groups = groups.max() + 1
    if texts is None or n_groups == 1:
        return [[] for _ in range(n_groups)]
    return telling_terms(texts.cast(pl.String), groups, n_groups, _LISTED)


def _commonest_labels(groups: Array, labels: Labels | None) -> pl.DataFrame:
    """Return each group's commonest `label`, and its `label_share` of the labelled rows."""
    n_groups = int(groups.max()) + 1
    if labels is None:
        return pl.DataFrame(schema={"label": str, "label_share": float}).clear(n_groups)
    cells = groups[labels.known], labels.codes[labels.known]
    counts = sparse.csr_array((np.ones(len(cells[0])), cells), (n_groups, len(labels.classes)))
    totals = pl.Series(counts.sum(axis=1)).replace(0, None)
    names = pl.Series(labels.classes.tolist()).gather(counts.argmax(axis=1))
    shares = pl.Series(counts.max(axis=1).toarray().ravel()) / totals
    return pl.DataFrame({"label": names.set(totals.is_null(), None), "label_share": shares})


def _names(terms: list[list[str]], labels: Any, kind: str) -> list[str]:
    """No two names hold the same terms, in any order. Any that still repeat are numbered."""
    names, taken = [], set()
    for group, (own, label) in enumerate(zip(terms, labels, strict=True)):
        chosen = own[:_IN_NAME]
        while len(chosen) > 1 and len(", ".join(chosen)) > _MAX_NAME_LENGTH:
            chosen.pop()
        options = ([*chosen[:-1], last] for last in own[len(chosen) - 1 :])
        chosen = next((each for each in options if frozenset(each) not in taken), sorted(chosen))
        taken.add(frozenset(chosen))
        names.append(", ".join(chosen) or (f"{kind} {group}" if label is None else str(label)))
    keys = [frozenset(name.split(", ")) for name in names]
    uses = Counter(keys)
    return [name if uses[keys[at]] == 1 else f"{name} ({at})" for at, name in enumerate(names)]
