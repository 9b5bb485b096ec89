"""`contrast`: whether two groups of rows are distinct in the data, and how they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from steermap.groups.gaps import GapTest
from steermap.groups.markers import Features, Moments, effect_table
from steermap.groups.words import WordCounts
from steermap.indicators.inputs import data_space
from steermap.neighbors.space import Metric
from steermap.runtime.forks import fork_safe
from steermap.runtime.threads import using_threads
from steermap.validation.labels import as_column
from steermap.validation.matrix import Array
from steermap.validation.texts import as_texts


@dataclass(frozen=True, eq=False)
class Contrast:
    """The result of `contrast`.

    Attributes
    ----------
    valley : float
        The density of the data between the groups, over that of the sparser group: 0 for an empty
        gap, and 1 for no dip at all, or for a group of fewer than six rows.
    p_value : float
        The chance of so deep a dip in level data. It is a guide and not exact, as groups are
        usually chosen by looking at the same data.
    distinct : bool
        Whether `valley` is below 0.5 and `p_value` below 0.001. False means that there is no
        evidence of a gap. The groups may still differ, as the two ends of a gradient do.
    verdict : str
        "distinct"; "shallow dip", if `valley` is below 0.75 with the same `p_value`; "no gap"; or
        "too few rows", if the test cannot tell.
    features : polars.DataFrame
        Each `feature` with its `effect_size` (Cohen's d, positive if higher in the first group),
        and its `mean_a` and `mean_b` in its own units. The largest effects come first.
    words : polars.DataFrame or None
        With texts, each `word` with its `score` (positive if commoner in the first group), and
        the shares `share_a` and `share_b` of texts that hold it. The most telling come first.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.contrast(X, y == 0, y == 1).valley
    0.0
    """

    valley: float
    p_value: float
    distinct: bool
    verdict: str
    features: pl.DataFrame
    words: pl.DataFrame | None


@fork_safe
def contrast(
    X: Any,
    rows_a: Any,
    rows_b: Any = None,
    groups: Any = None,
    text: Any = None,
    feature_names: Sequence[str] | None = None,
    *,
    features: Any = None,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
) -> Contrast:
    """Test whether the data thins out between two groups of rows, and find what sets them apart.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    rows_a : array-like
        The first group, as row numbers, or as a mask of booleans or of 0 and 1.
    rows_b : array-like, optional
        The second group. By default, all other rows.
    groups : array-like of shape (n_samples,), optional
        The cluster or class of every row. `rows_a` and `rows_b` may then each be one of its values.
    text : array-like of shape (n_samples,), optional
        A text for each row, whose words are compared.
    feature_names : sequence of str, optional
        The names of the compared columns. By default, those of a data frame.
    features : array-like or sparse matrix of shape (n_samples, n_columns), optional
        The columns to compare in place of X, such as genes if X holds principal components.
        NaN is a missing value.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Contrast
        With `valley`, `p_value`, `verdict`, `features` and `words`.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris()
    >>> result = sm.contrast(iris.data, iris.target == 0, feature_names=iris.feature_names)
    >>> result.distinct, result.features["feature"][0]
    (True, 'petal length (cm)')
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, None)
        n_rows = space.n_rows
        if groups is not None:
            named = as_column(groups)
            rows_a, rows_b = (named == r if np.isscalar(r) else r for r in (rows_a, rows_b))
        sides = _sides(rows_a, rows_b, n_rows)
        columns = Features.of(X if features is None else features, feature_names, n_rows)
        texts = None if text is None else as_texts(text, n_rows)
        valley = GapTest(space).between(np.flatnonzero(sides == 0), np.flatnonzero(sides == 1))
        rows = np.flatnonzero(sides < 2)
        effects = (each[0] for each in Moments.of(columns, rows, sides[rows], 2).against_rest())
        table = effect_table(columns, *effects)
    words = None if texts is None else WordCounts.of(texts[rows], sides[rows], 2).against_rest(0)
    if metric == "precomputed" and features is None:
        table = table.clear()
    return Contrast(valley.ratio, valley.p_value, valley.is_distinct, valley.verdict, table, words)


def _sides(rows_a: Any, rows_b: Any, n_rows: int) -> Array:
    """Return 0 for the first group, 1 for the second, and 2 for any other row."""
    in_a = _as_mask("rows_a", rows_a, n_rows)
    in_b = ~in_a if rows_b is None else _as_mask("rows_b", rows_b, n_rows)
    if n_shared := np.sum(in_a & in_b):
        raise ValueError(f"rows_a and rows_b share {n_shared:,} rows. Give each row to one group.")
    if not (in_a.any() and in_b.any()):
        raise ValueError(f"each group needs a row; got {in_a.sum():,} and {in_b.sum():,} rows")
    return np.select([in_a, in_b], [0, 1], 2)


def _as_mask(name: str, rows: Any, n_rows: int) -> Array:
    rows = np.asarray(rows)
    if rows.shape == (n_rows,) and rows.dtype.kind in "biuf" and np.isin(rows, [0, 1]).all():
        return rows.astype(bool)
    are_numbers = rows.ndim == 1 and (rows.dtype.kind in "iu" or not rows.size)
    if not (are_numbers and np.all((rows >= 0) & (rows < n_rows))):
        raise ValueError(
            f"{name} must be a boolean mask of {n_rows:,} rows, or row numbers from 0 to "
            f"{n_rows - 1:,}; got {rows.size:,} values of type {rows.dtype}"
        )
    return np.isin(np.arange(n_rows), rows)
