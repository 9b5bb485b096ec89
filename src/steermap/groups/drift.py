"""`drift`: whether new rows differ from old ones more than chance explains, how much, and where."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from steermap.groups.drift_evidence import LEVEL, Evidence, Pocket
from steermap.groups.drift_table import Pool, drift_table
from steermap.neighbors.space import Metric
from steermap.runtime.forks import fork_safe
from steermap.runtime.threads import using_threads
from steermap.runtime.wording import counted, listed
from steermap.validation.matrix import Array, as_matrix
from steermap.validation.parameters import Seed, as_generator
from steermap.validation.texts import as_texts


@dataclass(frozen=True, eq=False, repr=False)
class Drift:
    """The result of `drift`. Printed, it gives the verdict.

    Attributes
    ----------
    p_value : float
        The chance of so large a difference if the rows had been split at random. It is at least
        0.001.
    effect : float
        The share of the new rows that would have to move for them to lie as the old ones do. It
        counts only what can be told from chance, so it is 0 unless `p_value` is below 0.05.
    n_old, n_new : int
        The numbers of rows that were compared.
    table : polars.DataFrame
        The parts of the data, the most clearly changed first. Each has a `name` and a `kind`: a
        "cluster" of the old rows, or a part of one that is "new" or has "vanished". Then come the
        number of that `cluster`, `n_old`, `n_new`, `share_old`, `share_new`, and a `p_value` that
        allows for the number of parts.
    labels : ndarray of shape (n_new_samples,)
        For each new row, its row of `table`, or -1 if it was not among those compared.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> sm.drift(X, X).effect
    0.0
    """

    p_value: float
    effect: float
    n_old: int
    n_new: int
    _locate: Callable[[], tuple[pl.DataFrame, Array]]

    @property
    def table(self) -> pl.DataFrame:
        """The parts of the data, the most clearly changed first."""
        return self._located[0]

    @property
    def labels(self) -> Array:
        """For each new row, its row of `table`, or -1."""
        return self._located[1]

    @cached_property
    def _located(self) -> tuple[pl.DataFrame, Array]:
        """Finding the clusters takes longer than the test, so it waits until it is needed."""
        return self._locate()

    def __repr__(self) -> str:
        compared = f"{counted(self.n_new, 'new row')} against {self.n_old:,} old"
        test = f"p = {self.p_value:.3f}, {compared}"
        if self.p_value >= LEVEL:
            return f"No drift found: the new rows differ no more than chance explains ({test})."
        size = f"about {self.effect:.0%} of the new rows would have to move to match the old"
        if self.effect < 0.01:
            size = "the new rows differ from the old, but by too little to measure"
        verdict = f"Drift: {size} ({test})."
        top = self.table.row(0, named=True)
        if top["p_value"] >= LEVEL:
            return f"{verdict} No one cluster stands out."
        shares = f"{top['share_new']:.1%} of the new rows and {top['share_old']:.1%} of the old"
        return f'{verdict} The clearest change is in "{top["name"]}", with {shares}.'


@fork_safe
def drift(
    X_old: Any,
    X_new: Any,
    *,
    text_old: Any = None,
    text_new: Any = None,
    feature_names: Sequence[str] | None = None,
    metric: Metric = "euclidean",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Drift:
    """Test whether new rows differ from old ones more than chance explains, and say where.

    It finds new groups, groups that have grown, shrunk or vanished, and a shift of all rows. Up to
    10,000 old rows and 5,000 new ones are compared, drawn at random.

    Parameters
    ----------
    X_old, X_new : array-like or sparse matrix of shape (n_samples, n_features)
        The two sets. Data frames are matched by their columns' names. Fit a step such as PCA on
        both sets or on neither: rows that it was fitted on differ from all others.
    text_old, text_new : array-like of shape (n_samples,), optional
        A text for each row, whose words name the parts of the data. Either will do alone.
    feature_names : sequence of str, optional
        The names of the columns that may mark a part. By default, those of a data frame.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric or a function of two rows.
    random_state : int, Generator or None, default=0
        The seed of the samples and the shuffles.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Drift
        With `p_value`, `effect` and `table`.

    See Also
    --------
    abundance : Compare conditions that each have several samples.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> old, new = X[::2][y[::2] != 0], X[1::2]
    >>> found = sm.drift(old, new)
    >>> found.p_value < 0.05, round(found.effect, 1), found.table["kind"][0]
    (True, 0.1, 'new')
    """
    if metric == "precomputed":
        raise ValueError("drift needs the rows' features, and cannot use precomputed distances")
    if hasattr(X_old, "columns") and hasattr(X_new, "columns"):
        if odd := sorted(map(str, set(X_old.columns) ^ set(X_new.columns))):
            raise ValueError(f"X_old and X_new need the same columns; only one has {listed(odd)}")
        X_new = X_new[list(X_old.columns)]
    old, new = as_matrix(X_old, "X_old", metric), as_matrix(X_new, "X_new", metric)
    if old.shape[1] != new.shape[1]:
        raise ValueError(f"X_old has {old.shape[1]} columns, but X_new has {new.shape[1]}")
    if feature_names is None:
        columns = getattr(X_old, "columns", ())
        feature_names = list(columns) if len(columns) == old.shape[1] else None
    elif len(feature_names) != old.shape[1]:
        raise ValueError(f"there are {len(feature_names)} feature names for {old.shape[1]} columns")
    texts = [
        None if text is None else as_texts(text, rows.shape[0])
        for text, rows in ((text_old, old), (text_new, new))
    ]
    rng = as_generator(random_state)
    return find_drift(Pool.of(old, new, metric, rng, texts, feature_names), rng, n_jobs)


def find_drift(
    pool: Pool, rng: np.random.Generator, n_jobs: int | None, coarse: bool = False
) -> Drift:
    with using_threads(n_jobs):
        evidence = Evidence(pool.space, pool.is_new, rng, coarse)
    n_old, n_new = np.bincount(pool.is_new).tolist()
    locate = partial(_located, pool, list(evidence.pockets()), n_jobs)
    return Drift(evidence.p_value, evidence.effect, n_old, n_new, locate)


@fork_safe
def _located(pool: Pool, pockets: list[Pocket], n_jobs: int | None) -> tuple[pl.DataFrame, Array]:
    with using_threads(n_jobs):
        table, parts = drift_table(pool, pockets)
    labels = np.full(len(pool.is_drawn), -1)
    labels[pool.is_drawn] = parts[pool.is_new]
    return table, labels
