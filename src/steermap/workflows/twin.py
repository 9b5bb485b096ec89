"""`twin_test`: whether a supervised method parts two classes that are really one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from steermap.indicators.subject import classes_to_test, nearest_rows
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.search import make_space
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, as_map
from steermap.validation.parameters import Seed, as_generator
from steermap.workflows.fitting import fit_on_codes, unfitted_copy

# Up to this purity the halves still look mixed.
MAX_TWIN_PURITY = 0.56
# Two rows for each half, so that a row can have a neighbour on its own side.
MIN_ROWS_TO_SPLIT = 4
# In a small class, luck alone often passes MAX_TWIN_PURITY. It rarely passes this as well.
_STANDARD_ERRORS = 3
_NEIGHBORS = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class TwinTest:
    """A map made after the largest class was split in two at random.

    Attributes
    ----------
    purity : float
        Among the 10 map neighbours of the split class's rows that are of that class too, the
        share in the same half. 0.5 is right, and 1 means that the map shows two classes.
    standard_error : float
        How much the purity varies by luck, in a map that ignores the split.
    split_class
        The class that was split.
    n_split : int
        Its number of rows.
    embedding : ndarray of shape (n_samples, n_components)
        The map, for `plot`.
    labels : ndarray of shape (n_samples,)
        The labels that it was fitted on. One half of class "a" is named "a (twin)".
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
        """Return everything but the map and its labels, ready for `json.dump`."""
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
) -> TwinTest:
    """Split the largest class in two at random, and measure how far a model parts the halves.

    Nothing in the data tells the halves apart, so a map should leave them mixed. A method can
    pass `shuffle_test` and fail this: shuffling spreads many classes thinly, while here two
    classes share one region.

    Parameters
    ----------
    model : estimator
        An estimator from any library, or a pipeline; it is left as it is. Its copy gets the
        classes as numbers from 0, with -1 for an unlabelled row.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, in any form that the model takes.
    y : array-like of shape (n_samples,)
        The true classes. Rows may be unlabelled.
    graph : NeighborGraph, optional
        Neighbours in the data, for a model whose `fit` takes them.
    random_state : int or Generator, default=0
        Seeds the split. The model keeps its own seed.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    TwinTest
        With `purity`, `invents_classes`, and the map.

    Examples
    --------
    >>> twin_test(SteerMap(), *load_iris(return_X_y=True)).invents_classes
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
    return TwinTest(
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
    # By luck alone each pair agrees like a coin toss, uncorrelated with any other pair.
    # Mutual neighbours are one toss that counts twice.
    edges = sparse.csr_array((np.ones(len(heads)), (heads, tails)), shape=(n_rows, n_rows))
    variance = (len(heads) + edges.multiply(edges.T).sum()) / (2 * len(heads)) ** 2
    return float(np.mean(codes[heads] == codes[tails])), float(np.sqrt(variance))
