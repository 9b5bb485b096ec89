"""`curves`: the indicators at every scale, from the nearest neighbour to the whole data."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from steermap.indicators.inputs import ScoringInputs, data_space, scoring_inputs
from steermap.indicators.sampling import SampleSize, sample_rows
from steermap.indicators.scores import (
    INDICATORS,
    MAX_ESTIMATED_WIDTH,
    Scores,
    estimates_ranks,
    score_rows,
)
from steermap.neighbors.space import Metric
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator

# Half the sample of `assess`, because a curve needs a full sort of each sampled row's distances.
_DEFAULT_SAMPLE_SIZE = 1000
# The distances ranked for a figure: all of them up to 4,000 rows, and no more time above that.
_PAIRS_PER_FIGURE = 16_000_000
# Curves are smooth at large k, so steps of 1% lose nothing and keep the arrays short.
_EVERY_SIZE_UP_TO, _STEP = 1000, 1.01
_MIN_PART, _MAX_THINNING = 10_000, 100  # The part in which large neighbourhoods are scored.


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves:
    """The result of `curves`: each indicator as a function of the neighbourhood size k.

    `Quality` explains the indicators. Those that need classes are None without them.

    Attributes
    ----------
    k : ndarray of shape (n_sizes,)
        Neighbourhood sizes from 1 to N - 2: every size up to 1,000, then steps of 1%. N // 4 and
        N // 2 are always included.
    trustworthiness, continuity, recall, r_nx : ndarray of shape (n_sizes,)
        The indicators at each size.
    between_class_trustworthiness, within_class_continuity, knn_gain : ndarray or None
        The class indicators at each size.
    auc : dict of str to float
        The area under each curve on a logarithmic k axis: its mean, weighted by 1/k.
    n_rows : int
        The number of rows in the data, N.
    n_scored : int
        The number of rows that the curves are averaged over.
    sampled : bool
        Whether those rows are a sample.
    standard_errors : dict of str to ndarray
        The standard error of each curve at each size. It is 0 unless rows were sampled.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> result = sm.curves(X, Z)
    >>> result.k[:3].tolist(), result.trustworthiness.shape
    ([1, 2, 3], (148,))
    """

    k: Array = field(repr=False)
    trustworthiness: Array = field(repr=False)
    continuity: Array = field(repr=False)
    between_class_trustworthiness: Array | None = field(repr=False)
    within_class_continuity: Array | None = field(repr=False)
    recall: Array = field(repr=False)
    r_nx: Array = field(repr=False)
    knn_gain: Array | None = field(repr=False)
    auc: dict[str, float]
    n_rows: int
    n_scored: int = field(repr=False)
    sampled: bool
    standard_errors: dict[str, Array] = field(repr=False)

    def at(self, k: int) -> dict[str, float]:
        """Return every indicator at one neighbourhood size.

        Parameters
        ----------
        k : int
            The size, from 1 to N - 2. Between two computed sizes, the values are interpolated.

        Returns
        -------
        dict of str to float
            The value of each indicator, by name.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> Z = sm.PCA().fit_transform(X)
        >>> round(sm.curves(X, Z).at(10)["trustworthiness"], 2)
        0.98
        """
        if not 1 <= k <= self.k[-1]:
            raise ValueError(f"k must be from 1 to {self.k[-1]}; got {k!r}")
        return {name: float(np.interp(k, self.k, getattr(self, name))) for name in self.auc}


def curves(
    X: Any,
    Z: Any,
    y: Any = None,
    *,
    metric: Metric = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Curves:
    """Score a map at every neighbourhood size, from local detail to the global layout.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    Z : array-like of shape (n_samples, n_components)
        The map, made by any tool, with its rows in the order of `X`.
    y : array-like of shape (n_samples,), optional
        The class of each row, for the class indicators. None and NaN mean unlabelled.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    sample_size : int, "auto" or None, default="auto"
        The number of rows to score, each against all rows. None scores every row. "auto" does so
        up to 20,000 rows, and samples 1,000 rows above that. For a sample from over 50,000 rows,
        ranks beyond the 1,000th are estimated.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the sample.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Curves
        One array for each indicator. `plot_curves` draws them.

    References
    ----------
    Lee, J. A., Peluffo-Ordóñez, D. H. and Verleysen, M. (2015). Multi-scale similarities in
    stochastic neighbour embedding. Neurocomputing 169. Describes the area under a curve. `assess`
    gives the source of each indicator.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> result = sm.curves(X, Z, y)
    >>> result.at(50)["r_nx"] > result.at(1)["r_nx"]  # PCA keeps the global layout best.
    True
    """
    with using_threads(n_jobs):
        inputs = scoring_inputs(data_space(X, metric, None), Z, y)
        return compute_curves(inputs, sample_size, as_generator(random_state))


def figure_sample_size(n_rows: int, minimum: int = _DEFAULT_SAMPLE_SIZE) -> int:
    """Return how many rows to score for a figure, given that each is ranked against all rows."""
    return max(minimum, _PAIRS_PER_FIGURE // n_rows)


def compute_curves(inputs: ScoringInputs, size: SampleSize, rng: np.random.Generator) -> Curves:
    rows = sample_rows(inputs.n_rows, size, _DEFAULT_SAMPLE_SIZE, rng)
    sizes = _sizes(inputs.n_rows)
    scores = (_in_two_parts if estimates_ranks(inputs, rows) else score_rows)(inputs, rows, sizes)
    means: dict[str, Any] = dict.fromkeys(INDICATORS) | scores.means
    return Curves(
        k=sizes,
        **means,
        auc={name: _area(sizes, curve) for name, curve in scores.means.items()},
        n_rows=inputs.n_rows,
        n_scored=len(rows),
        sampled=len(rows) < inputs.n_rows,
        standard_errors=scores.errors,
    )


def _in_two_parts(inputs: ScoringInputs, rows: Array, sizes: Array) -> Scores:
    """Score large neighbourhoods as the same share of a random part of the data."""
    n_rows, is_small = inputs.n_rows, sizes <= MAX_ESTIMATED_WIDTH
    near = score_rows(inputs, rows, sizes[is_small])
    n_others = max(_MIN_PART, n_rows // _MAX_THINNING)
    part = np.union1d(rows, np.random.default_rng(0).choice(n_rows, n_others, replace=False))
    scaled = sizes[~is_small] * (len(part) - 1) / (n_rows - 1)
    whole = np.unique(np.r_[np.floor(scaled), np.ceil(scaled)].clip(1, len(part) - 2)).astype(int)
    far = score_rows(inputs.subset(part), np.searchsorted(part, rows), whole)

    def joined(first: dict[str, Array], second: dict[str, Array]) -> dict[str, Array]:
        return {name: np.r_[first[name], np.interp(scaled, whole, second[name])] for name in first}

    means, errors = joined(near.means, far.means), joined(near.errors, far.errors)
    return replace(near, means=means, errors=errors)


def _sizes(n_rows: int) -> Array:
    largest = n_rows - 2
    steps = np.exp(np.arange(np.log(_EVERY_SIZE_UP_TO), np.log(largest), np.log(_STEP)))
    every = np.arange(1, _EVERY_SIZE_UP_TO + 1)
    sizes = np.concatenate([every, np.rint(steps), [n_rows // 4, n_rows // 2, largest]])
    return np.unique(sizes.clip(1, largest)).astype(np.int64)


def _area(sizes: Array, curve: Array) -> float:
    defined = np.isfinite(curve)  # The kNN gain is NaN until a row has a labelled neighbour.
    if not defined.any():
        return np.nan
    every = np.arange(sizes[defined][0], sizes[-1] + 1)
    return float(np.average(np.interp(every, sizes[defined], curve[defined]), weights=1 / every))
