"""Correct a data set's batches, and measure what that did."""

import logging
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.indicators.mixing import MIXING_NEIGHBORS, batch_mixing, neighbors_kept
from steermap.neighbors.search import neighbor_graph
from steermap.neighbors.space import Metric
from steermap.preprocessing.batches import BatchCorrection
from steermap.preprocessing.count_signs import METRICS_OF_COUNTS
from steermap.preprocessing.rows import choose_rows
from steermap.runtime.arguments import argument
from steermap.runtime.wording import listed
from steermap.tables.dataset import Dataset
from steermap.validation.batches import as_batches
from steermap.validation.matrix import Array

# The scores need the neighbours of the uncorrected data too, which a sample keeps cheap.
_MAX_ROWS_SCORED = 20_000
# A cluster lacks a sample if it has under a tenth of the rows that chance would give, and those
# are at least five. It is one-sided if the samples that it lacks hold a third of all rows.
_LACKING, _MIN_EXPECTED, _ONE_SIDED = 0.1, 5, 1 / 3

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Corrected(Dataset):
    """A data set whose `X` is what `correction` made of `uncorrected`."""

    correction: BatchCorrection
    uncorrected: Array

    @classmethod
    def of(cls, data: Dataset, correction: BatchCorrection, X: Array) -> "Corrected":
        kept = {each.name: getattr(data, each.name) for each in fields(Dataset)}
        kept |= {"X": X, "load_originals": lambda: data.originals}
        return cls(**kept, correction=correction, uncorrected=np.asarray(data.X))


@dataclass(frozen=True)
class BatchEffect:
    """`mixing` is 1 if batches mix as by chance. `neighbors_kept` counts those within a batch."""

    n_batches: int
    n_shifted: int
    mixing_before: float
    mixing: float
    neighbors_kept: float
    n_scored: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def corrected(data: Dataset, metric: Metric | None) -> Dataset:
    """Return the data with its batches corrected, or as it is if it has none."""
    if "batch" not in data.study or isinstance(data, Corrected):
        return data
    if metric == "precomputed":
        raise ValueError(
            f"{argument('batch')} shifts the features of each batch, but these are distances "
            "between rows. Give the features, or correct them before computing the distances."
        )
    if metric in METRICS_OF_COUNTS:
        raise ValueError(
            f"{argument('batch')} shifts the features of each batch, so they are no longer the "
            f"counts or flags that the metric {metric!r} compares. Use the Euclidean distance."
        )
    if sparse.issparse(data.X):
        raise ValueError(
            f"{argument('batch')} needs dense features, but these are sparse. Reduce them to "
            f"principal components with {argument('pca', 50)}."
        )
    log.info("Correcting the batches.")
    correction = BatchCorrection()
    result = Corrected.of(
        data, correction, correction.fit_transform(data.X, batch=data.study["batch"])
    )
    for note in correction.notes_:
        log.info(note)
    return replace(result, notes=[*data.notes, *correction.notes_])


def batch_effect(data: Corrected, metric: Metric, seed: int) -> BatchEffect | None:
    """Compare the data with what it was. None if it has one batch, or no two rows share one."""
    rows = choose_rows(len(data.ids), _MAX_ROWS_SCORED, seed)
    batches = as_batches(data.study["batch"].gather(rows), len(rows))
    k = min(MIXING_NEIGHBORS, len(rows) - 1)
    before, after = (neighbor_graph(X[rows], k, metric=metric) for X in (data.uncorrected, data.X))
    old, new = batch_mixing(before, batches), batch_mixing(after, batches)
    kept = neighbors_kept(before, after, batches)
    if old is None or new is None or kept is None:
        return None
    shifted = data.correction.shifted_
    return BatchEffect(len(shifted), int(shifted.sum()), old, new, kept, len(rows))


def samples_apart(samples: pl.Series, clusters: Array) -> list[str]:
    """Return the samples with most of their rows in clusters that lack many of the others."""
    known = samples.is_not_null().to_numpy()
    names = samples.drop_nulls().unique().sort()
    codes = samples.drop_nulls().rank("dense").to_numpy() - 1
    counts = np.zeros((clusters.max() + 1, len(names)))
    np.add.at(counts, (clusters[known], codes), 1)
    shares = counts.sum(axis=0) / max(known.sum(), 1)
    expected = counts.sum(axis=1, keepdims=True) * shares
    lacks = (counts < _LACKING * expected) & (expected >= _MIN_EXPECTED)
    one_sided = lacks @ shares >= _ONE_SIDED
    return names.filter(counts[one_sided].sum(axis=0) > counts.sum(axis=0) / 2).to_list()


def advice_on_samples(samples: list[str]) -> str:
    return (
        f"Most rows of {listed(samples)} are in clusters that many other samples lack. "
        f"If that is a batch effect, {argument('batch')} corrects it."
    )
