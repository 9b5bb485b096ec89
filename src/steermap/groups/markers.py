"""The features that set a group of rows apart, by effect size."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.utils import check_array

from steermap.validation.matrix import Array, Matrix, membership_matrix, to_dense, without_mask
from steermap.validation.stored import StoredMatrix

_BLOCK_VALUES = 1 << 22
# Counts of genes or words: whole numbers in many columns, most of them 0.
_MIN_COUNT_COLUMNS, _MAX_COUNT_DENSITY, _COUNT_TOTAL = 100, 0.4, 1e4
# Added to a spread, as a share of the column's: two constant groups differ by a finite effect.
_MIN_SPREAD = 0.05
_MIN_MARKER_EFFECT = 0.5  # A medium effect, in Cohen's terms.
_MAX_NARROW_COLUMNS = 60  # Among more, such as genes, a low value says little about a group.
_ALIKE = 2  # The most similar groups, against which a marker is chosen.
_SHARED_WEIGHT = 0.3  # A marker that those share still says what kind of group this is.
# Ribosomal and mitochondrial genes tell more of a cell's state and depth than of its type.
_HOUSEKEEPING = re.compile(r"(?i)M?RP[LS](\d+[AXYL]?\d?|P\d|A)$|RP[LS]-\d|MT-")


@dataclass(frozen=True)
class Features:
    """The original columns, in their own units. NaN is a missing value."""

    values: Matrix
    names: list[str] | None

    @classmethod
    def of(cls, values: Any, names: Sequence[str] | None, n_rows: int) -> "Features":
        given = getattr(values, "columns", None) if names is None else names
        matrix: Matrix = values
        if not isinstance(values, StoredMatrix):
            matrix = check_array(
                without_mask(values), "csr", ensure_all_finite="allow-nan", input_name="features"
            )
        if matrix.shape[0] != n_rows:
            raise ValueError(f"features has {matrix.shape[0]} rows, but the data has {n_rows}")
        if given is not None and len(given) != matrix.shape[1]:
            raise ValueError(f"there are {len(given)} feature names for {matrix.shape[1]} columns")
        matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
        return cls(matrix, None if given is None else [str(name) for name in given])

    @cached_property
    def are_counts(self) -> bool:
        sample = self.values[:: 1 + self.values.shape[0] // 200]
        stored = sample.data if sparse.issparse(sample) else sample[sample != 0]
        n_rows, n_columns = sample.shape
        is_wide = n_columns >= _MIN_COUNT_COLUMNS
        is_sparse = len(stored) <= _MAX_COUNT_DENSITY * n_rows * n_columns
        return bool(is_wide and is_sparse and np.all((stored >= 0) & (stored % 1 == 0)))


@dataclass(frozen=True)
class Moments:
    """Sums over each group's rows, of shape (groups, columns).

    `totals` is in the features' own units. For counts, `sums` and `squares` are of logged shares,
    so that a group is not marked by its sequencing depth or the length of its texts.
    """

    counts: Array
    totals: Array
    sums: Array
    squares: Array

    @classmethod
    def of(cls, features: Features, rows: Array, groups: Array, n_groups: int) -> "Moments":
        """`groups` has the group of each of the `rows`."""
        moments = np.zeros((4, n_groups, features.values.shape[1]))
        for part, terms in _terms(features, rows):
            adder = membership_matrix(groups[part], n_groups)
            moments += [to_dense(adder @ term) for term in terms]
        moments[0] = np.bincount(groups, minlength=n_groups)[:, None] - moments[0]
        return cls(*moments)

    def weighted(self, weights: Array) -> "Moments":
        """Let each row of a group stand for so many."""
        return self._each(lambda layer: layer * weights[:, None])

    def against_rest(self) -> tuple[Array, Array, Array]:
        """Return Cohen's d of each group against all the others, its mean, and theirs."""
        rest = self._each(lambda layer: layer.sum(axis=0) - layer)
        with np.errstate(invalid="ignore", divide="ignore"):
            return self._effects(rest), self.totals / self.counts, rest.totals / rest.counts

    def against(self, others: Array) -> Array:
        """Return Cohen's d of each group against the one that `others` names for it."""
        return self._effects(self._each(lambda layer: layer[others]))

    def _each(self, change: Callable[[Array], Array]) -> "Moments":
        return Moments(*map(change, (self.counts, self.totals, self.sums, self.squares)))

    def _variances(self) -> Array:
        return np.maximum(self.squares / self.counts - (self.sums / self.counts) ** 2, 0)

    def _effects(self, other: "Moments") -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            least = _MIN_SPREAD**2 * self._each(lambda layer: layer.sum(axis=0))._variances()
            pooled = np.maximum((self._variances() + other._variances()) / 2, least)
            effects = (self.sums / self.counts - other.sums / other.counts) / np.sqrt(pooled)
        return np.where(np.isfinite(effects), effects, 0)


def _terms(features: Features, rows: Array) -> Iterator[tuple[slice, list[Matrix]]]:
    """Yield blocks of rows as: 1 if missing, the value, the compared value, and its square."""
    values, are_counts = features.values, features.are_counts
    step = max(1, _BLOCK_VALUES * values.shape[0] // max(values.size, 1))
    # Squares lose their digits far from 0, so dense columns are measured from one of their values.
    is_shifted = not (are_counts or sparse.issparse(values[:1]))
    origin = np.fmax.reduce(values[rows[:step]].astype(np.float64)) if is_shifted else 0
    for start in range(0, len(rows), step):
        block = values[rows[start : start + step]].astype(np.float64)
        if is_shifted:
            is_missing, compared = np.isnan(block), np.nan_to_num(block - np.nan_to_num(origin))
            block = np.nan_to_num(block)
        else:
            block = sparse.csr_array(block)
            is_missing = sparse.csr_array(
                (np.isnan(block.data), block.indices, block.indptr), block.shape
            )
            np.nan_to_num(block.data, copy=False)
            compared = _logged_shares(block) if are_counts else block
        yield slice(start, start + step), [is_missing, block, compared, compared**2]


def _logged_shares(counts: Any) -> Any:
    factors = _COUNT_TOTAL / np.maximum(counts.sum(axis=1), 1)
    logged = np.log1p(np.abs(counts.data) * np.repeat(factors, np.diff(counts.indptr)))
    return sparse.csr_array((logged, counts.indices, counts.indptr), counts.shape)


def effect_table(features: Features, effects: Array, mean_a: Array, mean_b: Array) -> pl.DataFrame:
    """Return one row for each feature, the largest effect of either sign first."""
    names = features.names or [f"column_{position}" for position in range(len(effects))]
    columns = {"feature": names, "effect_size": effects, "mean_a": mean_a, "mean_b": mean_b}
    return pl.DataFrame(columns, nan_to_null=True)[np.argsort(-np.abs(effects), kind="stable")]


def telling_markers(moments: Moments, names: list[str], most: int) -> list[Array]:
    """Return the columns that mark each group, the best first.

    A good marker sets a group apart from all rows, and also from the groups that are most like it.
    """
    effects = moments.against_rest()[0]
    signs = 1 if len(names) > _MAX_NARROW_COLUMNS else np.sign(effects)
    strengths = signs * effects
    alike = np.argsort(squareform(pdist(effects)), axis=1, kind="stable")[:, 1 : 1 + _ALIKE]
    least = reduce(np.minimum, (signs * moments.against(others) for others in alike.T), strengths)
    scores = least.clip(0) + _SHARED_WEIGHT * strengths
    is_common = [bool(_HOUSEKEEPING.match(name)) for name in names]
    orders = (np.lexsort((-own, is_common)) for own in scores)
    return [
        o[own[o] >= _MIN_MARKER_EFFECT][:most] for o, own in zip(orders, strengths, strict=True)
    ]


def marker_phrase(name: str, effect: float, n_columns: int) -> str:
    if n_columns > _MAX_NARROW_COLUMNS:
        return name
    if "=" in name:  # A category, such as island=Biscoe.
        return name if effect > 0 else f"not {name}"
    return f"{'high' if effect > 0 else 'low'} {name}"
