"""The usual steps from raw single-cell counts to principal components."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from steermap.preprocessing.components import (
    Components,
    component_names,
)
from steermap.preprocessing.names import by_name, in_wanted_order, report_absent
from steermap.preprocessing.rows import MAX_FITTED_ROWS, block_rows, choose_rows, sparse_rows
from steermap.runtime.threads import run_chunks
from steermap.spectral.principal import reduction_axes
from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import check_whole

ABSENT_GENES = "They count as zero."

# Fewer columns of whole numbers are more often answers or measurements than genes or words.
_MIN_COUNT_COLUMNS = 100
# Counts have a long tail. Pixels, genotypes and ratings stay within this multiple of their median.
_MIN_TAIL = 5
_VALUES_PER_CHECK = 1 << 20


class CountsRecipe(TransformerMixin, BaseEstimator):
    """Turn raw counts, such as those of single-cell RNA sequencing, into principal components.

    Each row is scaled to the median total and transformed by log(1 + x). The columns that then
    vary most are reduced to their principal components. Sparse input is never made dense.

    Parameters
    ----------
    n_components : int, default=50
        The number of principal components. Data with fewer rows or genes gets fewer.
    n_genes : int, default=2000
        The number of most variable columns to keep.

    Attributes
    ----------
    total_ : float
        The median total of the training rows that are not empty.
    genes_ : ndarray of shape (n_kept,)
        The positions of the kept columns, in increasing order.
    mean_ : ndarray of shape (n_kept,)
        Their means, after scaling and the logarithm.
    components_ : ndarray of shape (n_components, n_kept)
        The principal axes. They are fitted on at most 50,000 random rows.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `fit` was given a data frame.

    Examples
    --------
    >>> import numpy as np
    >>> import steermap as sm
    >>> from sklearn.pipeline import make_pipeline
    >>> counts = np.random.default_rng(0).poisson(0.5, (100, 300))
    >>> make_pipeline(sm.CountsRecipe(), sm.PCA()).fit_transform(counts).shape
    (100, 2)
    """

    def __init__(self, n_components: int = 50, *, n_genes: int = 2000) -> None:
        self.n_components = n_components
        self.n_genes = n_genes

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the median total, the most variable genes and their principal components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_cells, n_features)
            Non-negative counts.
        y : None, default=None
            Ignored.

        Returns
        -------
        self
            The fitted recipe.
        """
        count = check_whole("n_components", self.n_components)
        n_genes = check_whole("n_genes", self.n_genes)
        counts = validate_data(self, X, accept_sparse="csr", ensure_min_samples=2)
        n_rows, step = counts.shape[0], block_rows(counts)
        totals = np.concatenate(run_chunks(lambda *rows: _block(counts, *rows)[1], n_rows, step))
        if not totals.any():
            raise ValueError("every count is zero. Check that this is the right matrix.")
        self.total_ = float(np.median(totals[totals > 0]))
        self.genes_ = np.sort(np.argsort(-self._variances(counts), kind="stable")[:n_genes])
        rows = choose_rows(n_rows, MAX_FITTED_ROWS)

        def sampled(start: int, stop: int) -> Matrix:
            return self._logged(counts[rows[start:stop]], 0, stop - start, self.genes_)

        sample = sparse.vstack(run_chunks(sampled, len(rows), step), format="csr")
        self.mean_, self.components_ = reduction_axes(sample, count, np.float32)
        return self

    def transform(self, X: Any) -> Array:
        """Return the principal components of rows of counts.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_cells, n_features)
            Non-negative counts. If both this and the training data are data frames, genes are
            matched by name, and missing ones count as zero, with a warning.

        Returns
        -------
        ndarray of shape (n_cells, n_components)
            The components, as float32. A row's values do not depend on the other rows.
        """
        check_is_fitted(self)
        counts, components = self._matched(X), Components(self.mean_, self.components_)

        def scores(start: int, stop: int) -> Array:
            return components.transform(self._logged(counts, start, stop, self.genes_))

        return np.vstack(run_chunks(scores, counts.shape[0], block_rows(counts)))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the components.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Ignored.

        Returns
        -------
        ndarray of shape (n_components,)
            "PC1", "PC2" and so on.
        """
        check_is_fitted(self)
        return np.array(component_names(len(self.components_)), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _matched(self, X: Any) -> Matrix:
        if not (hasattr(X, "columns") and hasattr(self, "feature_names_in_")):
            return validate_data(self, X, accept_sparse="csr", reset=False)
        names, wanted = list(map(str, X.columns)), list(self.feature_names_in_)
        sources = by_name(wanted, names)
        report_absent(wanted, sources, names, "gene", ABSENT_GENES)
        present = list(sources.values())
        counts = check_array(X[present], accept_sparse="csr")
        return in_wanted_order(counts, present, wanted, sources)

    def _logged(self, counts: Matrix, start: int, stop: int, genes: Array | None = None) -> Matrix:
        block, totals = _block(counts, start, stop)
        block = block if genes is None else block[:, genes]
        factors = self.total_ / np.where(totals > 0, totals, 1)
        block.data *= np.repeat(factors.astype(np.float32), np.diff(block.indptr))
        np.log1p(block.data, out=block.data)
        return block

    def _variances(self, counts: Matrix) -> Array:
        n_rows, width = counts.shape

        def sums(start: int, stop: int) -> Array:
            block = self._logged(counts, start, stop)
            return np.array([np.bincount(block.indices, block.data**p, width) for p in (1, 2)])

        means, mean_squares = np.sum(run_chunks(sums, n_rows, block_rows(counts)), axis=0) / n_rows
        return mean_squares - means**2


def _block(counts: Matrix, start: int, stop: int) -> tuple[Matrix, Array]:
    """Return a sparse copy of some rows, and their totals."""
    block = sparse_rows(counts, start, stop, np.float32)
    if (lowest := block.data.min(initial=0)) < 0:
        raise ValueError(
            f"Negative values in data, such as {lowest:g}, cannot be counts. "
            "The counts recipe needs the raw counts, before any scaling."
        )
    return block, block @ np.ones(block.shape[1])


def empty_rows(counts: Matrix) -> Array:
    """Return a mask of the rows without any count."""

    def are_empty(start: int, stop: int) -> Array:
        return np.ravel((counts[start:stop] > 0).sum(axis=1)) == 0

    return np.concatenate(run_chunks(are_empty, counts.shape[0], block_rows(counts)))


def are_counts(matrix: Matrix, allow_empty: bool = False) -> bool:
    """Whether every value that is present is whole and non-negative, and some are positive."""
    values = matrix.data[:, None] if sparse.issparse(matrix) else matrix
    step, has_positive = max(1, _VALUES_PER_CHECK // max(values.shape[1], 1)), allow_empty
    for start in range(0, len(values), step):
        block = values[start : start + step]
        if np.any(block < 0) or (block.dtype.kind == "f" and np.any(block > np.floor(block))):
            return False
        has_positive = has_positive or bool(np.any(block > 0))
    return has_positive


def looks_like_counts(matrix: Matrix) -> bool:
    """Whether a table of unknown origin has many columns of counts with zeros and a long tail."""
    if matrix.shape[1] < _MIN_COUNT_COLUMNS:
        return False
    sample = matrix[:: max(1, matrix.size // _VALUES_PER_CHECK)]
    if not are_counts(sample):
        return False
    values = sample.data if sparse.issparse(sample) else sample
    positive = values[values > 0]
    has_zeros = len(positive) < np.prod(sample.shape)
    return bool(has_zeros and positive.max() > _MIN_TAIL * np.median(positive))
