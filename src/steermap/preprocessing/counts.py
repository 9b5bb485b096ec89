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
from steermap.preprocessing.held_out import distance_shrinkage
from steermap.preprocessing.names import by_name, in_wanted_order, report_absent
from steermap.preprocessing.residuals import Residuals
from steermap.preprocessing.rows import MAX_FITTED_ROWS, block_rows, choose_rows, sparse_rows
from steermap.runtime.threads import run_chunks
from steermap.spectral.principal import reduction_axes
from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import check_whole

ABSENT_GENES = "The cells are placed by the genes that they have."

# New cells are placed only if their genes carry this share of what all the genes tell.
_MIN_SIGNAL = 0.5
# An older model cannot estimate absent genes, and counts up to this share of them as zero.
_MAX_ZEROED = 0.1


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
    variances_ : ndarray of shape (n_components,)
        The variance along each axis.
    shrinkage_ : ndarray of shape (5,)
        New cells' distances to their neighbours over the training cells', at five quantiles.
        An estimator's `novelty` takes it.
    shares_ : ndarray of shape (n_features_in_,)
        Each column's share of all counts.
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
            return self._logged(counts[rows[start:stop]], 0, stop - start, self.total_, self.genes_)

        sample = sparse.vstack(run_chunks(sampled, len(rows), step), format="csr")
        self.mean_, self.components_ = reduction_axes(sample, count, np.float32)
        scores = Components(self.mean_, self.components_).transform(sample)
        self.variances_ = scores.var(axis=0, dtype=np.float64)
        # Training rows beyond the sample are as new to the axes as any later ones.
        self.shrinkage_ = distance_shrinkage(sample, scores) ** (len(rows) / n_rows)
        sums = np.ravel(counts.sum(axis=0, dtype=np.float64))
        self.shares_ = (sums / sums.sum()).astype(np.float32)
        return self

    def transform(self, X: Any) -> Array:
        """Return the principal components of rows of counts.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_cells, n_features)
            Non-negative counts. If both this and the training data are data frames, genes are
            matched by name, and cells that lack some are placed by the others, with a warning.

        Returns
        -------
        ndarray of shape (n_cells, n_components)
            The components, as float32. A row's values do not depend on the other rows.
        """
        check_is_fitted(self)
        return self._scores(*self._matched(X))

    def residuals(self, X: Any) -> Residuals:
        """Return what the components leave out of new cells, for an estimator's `new_groups`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_cells, n_features)
            Non-negative counts, as in `transform`.

        Returns
        -------
        Residuals
            The logged counts less their principal components, held in sparse form.
        """
        check_is_fitted(self)
        return self._residuals(self._kept_genes(*self._matched(X)))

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

    def _matched(self, X: Any) -> tuple[Matrix, list[int]]:
        """Return the counts in the training order, and the positions of the absent genes."""
        if not (hasattr(X, "columns") and hasattr(self, "feature_names_in_")):
            return validate_data(self, X, accept_sparse="csr", reset=False), []
        names, wanted = list(map(str, X.columns)), list(self.feature_names_in_)
        sources = by_name(wanted, names)
        report_absent(wanted, sources, names, "gene", ABSENT_GENES)
        present = list(sources.values())
        counts = check_array(X[present], accept_sparse="csr")
        absent = [position for position, name in enumerate(wanted) if name not in sources]
        return in_wanted_order(counts, present, wanted, sources), absent

    def _scores(self, counts: Matrix, absent: list[int]) -> Array:
        """The columns of the `absent` genes hold zeros."""
        total, axes = self._without(absent) if absent else (self.total_, self.components_)
        components = Components(self.mean_, axes)

        def scores(start: int, stop: int) -> Array:
            return components.transform(self._logged(counts, start, stop, total, self.genes_))

        return np.vstack(run_chunks(scores, counts.shape[0], block_rows(counts)))

    def _kept_genes(self, counts: Matrix, absent: list[int]) -> Matrix:
        total = self._without(absent)[0] if absent else self.total_
        return self._logged(counts, 0, counts.shape[0], total, self.genes_)

    def _residuals(self, logged: Matrix) -> Residuals:
        """A gene that no new cell has may not have been measured, so it is no evidence."""
        seen = np.flatnonzero(logged.sum(axis=0))
        axes = np.linalg.qr(self.components_[:, seen].T.astype(np.float64))[0].T
        return Residuals(logged[:, seen], Components(self.mean_[seen], axes), self.variances_.min())

    def _without(self, absent: list[int]) -> tuple[float, Array]:
        """Return the total and the axes that estimate a cell's components from its other genes.

        Each absent gene takes its expected value under probabilistic PCA (Tipping and Bishop
        1999), with the last component's variance as the noise.
        """
        lacking = f"the new rows lack {len(absent):,} of the model's {self.n_features_in_:,} genes"
        if not hasattr(self, "shares_"):
            if len(absent) > _MAX_ZEROED * self.n_features_in_:
                raise ValueError(f"{lacking}, which this older model needs. Fit the map again.")
            return self.total_, self.components_
        axes = self.components_.astype(np.float64)
        seen = axes * ~np.isin(self.genes_, absent)
        noise = max(self.variances_.min(), 1e-3 * self.variances_.mean(), 1e-12)
        signal = np.maximum(self.variances_ - noise, 1e-3 * noise)
        inverse = np.linalg.inv(seen @ seen.T + np.diag(noise / signal))
        recovered = np.sum(signal - noise * inverse.diagonal())
        if recovered < _MIN_SIGNAL * np.sum(signal**2 / (signal + noise)):
            raise ValueError(
                f"{lacking}, and the others are too few to place them. Give more of the genes, "
                "or fit the map on the genes that both have."
            )
        estimating = seen + (axes - seen) @ axes.T @ inverse @ seen
        total = self.total_ * float(np.delete(self.shares_, absent).sum())
        return total, estimating.astype(np.float32)

    def _logged(
        self, counts: Matrix, start: int, stop: int, total: float, genes: Array | None = None
    ) -> Matrix:
        block, totals = _block(counts, start, stop)
        block = block if genes is None else block[:, genes]
        factors = total / np.where(totals > 0, totals, 1)
        block.data *= np.repeat(factors.astype(np.float32), np.diff(block.indptr))
        np.log1p(block.data, out=block.data)
        return block

    def _variances(self, counts: Matrix) -> Array:
        n_rows, width = counts.shape

        def sums(start: int, stop: int) -> Array:
            block = self._logged(counts, start, stop, self.total_)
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
