"""`twin_test`: whether a supervised method separates two classes that are really one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from steermap.analysis.fitting import fit_on_codes, unfitted_copy
from steermap.indicators.inputs import classes_to_test, nearest_rows
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.search import make_space
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, as_map
from steermap.validation.parameters import Seed, as_generator

# Up to this purity the halves still look mixed.
MAX_TWIN_PURITY = 0.56
# Two rows for each half, so that a row can have a neighbour on its own side.
MIN_ROWS_TO_SPLIT = 4
# In a small class, chance alone often passes MAX_TWIN_PURITY. It rarely passes this as well.
_STANDARD_ERRORS = 3
# Few enough to detect halves that form small patches rather than two clusters.
_NEIGHBORS = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class TwinTestResult:
    """The result of `twin_test`: a map fitted with the largest class split in two at random.

    Attributes
    ----------
    purity : float
        Take the 10 map neighbours of each row of the split class, and keep those of that class.
        The purity is the share of them in the row's own half. It should be 0.5; 1 means that the
        map shows two separate classes.
    standard_error : float
        How much the purity varies by chance, in a map that ignores the split.
    invents_classes : bool
        Whether the method fails the test: the purity is above 0.56, and more than three standard
        errors above 0.5.
    split_class : object
        The class that was split.
    n_split : int
        The number of rows in that class.
    embedding : ndarray of shape (n_samples, n_components)
        The map.
    labels : ndarray of shape (n_samples,)
        The labels that the map was fitted on. One half of class "a" is named "a (twin)".

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = sm.twin_test(sm.PCA(), X, y)
    >>> result.split_class, result.n_split
    (0, 50)
    """

    purity: float
    standard_error: float
    split_class: Any
    n_split: int
    embedding: Array = field(repr=False)
    labels: Array = field(repr=False)

    @property
    def invents_classes(self) -> bool:
        """Whether the purity is above 0.56, and more than three standard errors above 0.5."""
        return self.purity > max(MAX_TWIN_PURITY, 0.5 + _STANDARD_ERRORS * self.standard_error)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain Python values, ready for `json.dump`.

        Returns
        -------
        dict
            Every attribute except `embedding` and `labels`.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> sm.twin_test(sm.PCA(), X, y).to_dict()["invents_classes"]
        False
        """
        return {
            "purity": self.purity,
            "standard_error": self.standard_error,
            "split_class": str(self.split_class),
            "n_split": self.n_split,
            "invents_classes": self.invents_classes,
        }


def twin_test(
    model: Any,
    X: Any,
    y: Any,
    *,
    graph: NeighborGraph | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> TwinTestResult:
    """Test whether a supervised method separates two classes that do not differ.

    The largest class is split in two at random, and the model is fitted on the new labels. Nothing
    in the data distinguishes the halves, so the map should leave them mixed. A method can pass
    `shuffle_test` and fail this test: shuffling spreads many classes over all the data, whereas
    here two classes share one region.

    Parameters
    ----------
    model : estimator
        An estimator or pipeline from any library. It is copied, not changed. The copy gets the
        classes as integers from 0, with -1 for an unlabelled row.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, in any form that the model accepts.
    y : array-like of shape (n_samples,)
        The true classes. Rows may be unlabelled. The largest class needs at least 4 rows.
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, for a model whose `fit` accepts them.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the split. The model keeps its own seed.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    TwinTestResult
        With `purity`, `invents_classes` and the map.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.twin_test(sm.SteerMap(), X, y).invents_classes
    False
    """
    rng = as_generator(random_state)
    copy = unfitted_copy(model)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    labels = classes_to_test(y, n_rows, "twin_test")
    largest = int(labels.counts.argmax())
    rows = np.flatnonzero(labels.codes == largest)
    if len(rows) < MIN_ROWS_TO_SPLIT:
        raise ValueError(
            f"twin_test needs a class of at least {MIN_ROWS_TO_SPLIT} rows; "
            f"the largest has {len(rows)}"
        )
    name, codes = labels.classes.tolist()[largest], labels.codes.copy()
    # A child generator: data that was itself drawn from this seed must not predict the split.
    codes[rng.spawn(1)[0].permutation(rows)[: len(rows) // 2]] = len(labels.classes)
    split = Labels(codes, np.array([*labels.classes.tolist(), f"{name} (twin)"], dtype=object))
    with using_threads(n_jobs):
        positions = as_map(fit_on_codes(copy, X, split, graph), n_rows)
        purity, standard_error = _purity(positions, rows, codes)
    return TwinTestResult(
        purity=purity,
        standard_error=standard_error,
        split_class=name,
        n_split=len(rows),
        embedding=positions,
        labels=split.decode(codes),
    )


def _purity(positions: Array, rows: Array, codes: Array) -> tuple[float, float]:
    """The purity of the split class, whose rows are `rows`, and its standard error."""
    n_rows = len(positions)
    neighbors = nearest_rows(make_space(positions), min(_NEIGHBORS, n_rows - 1)).indices[rows]
    inside = np.isin(neighbors, rows)
    heads, tails = rows[np.nonzero(inside)[0]], neighbors[inside]
    if not len(heads):  # No two rows of the class touch, so the map shows no halves.
        return 0.5, 0.5
    # By chance alone each pair agrees like a coin toss, uncorrelated with any other pair.
    # Mutual neighbours are one toss that counts twice.
    edges = sparse.csr_array((np.ones(len(heads)), (heads, tails)), shape=(n_rows, n_rows))
    variance = (len(heads) + edges.multiply(edges.T).sum()) / (2 * len(heads)) ** 2
    return float(np.mean(codes[heads] == codes[tails])), float(np.sqrt(variance))
