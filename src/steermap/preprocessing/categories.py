"""Columns of categories as weighted indicator columns."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from steermap.preprocessing.names import by_name, require_all
from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.validation.labels import MISSING_LABELS
from steermap.validation.matrix import Array, Matrix

# A column is more like an id if it has more categories than this, most of them with one row.
_MANY_CATEGORIES = 20


class CategoricalRecipe(TransformerMixin, BaseEstimator):
    """Encode columns of categories so that each counts as much as one standardised number.

    Every input column becomes one indicator column per category. These are weighted so that
    their variances add up to 1. A missing value, or a category that `fit` did not see, is zero
    in all of them. Categories are compared as text, and 1 and 1.0 are the same category.

    For a table that also has numbers, use it in a `sklearn.compose.ColumnTransformer`.

    Attributes
    ----------
    categories_ : list of list of str
        The categories of each column, sorted.
    weights_ : ndarray of shape (n_features_in_,)
        The value that marks a row's category, for each column.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `fit` was given a data frame.

    Examples
    --------
    >>> import steermap as sm
    >>> encoded = sm.CategoricalRecipe().fit_transform([["red"], ["blue"], ["red"], ["green"]])
    >>> encoded.shape, round(float(encoded.var(axis=0).sum()), 6)
    ((4, 3), 1.0)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's categories and its weight.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Categories, as text or codes.
        y : None, default=None
            Ignored.

        Returns
        -------
        self
            The fitted recipe.
        """
        columns = self._columns(X, reset=True)
        self.categories_: list[list[str]] = []
        variances = []
        for name, column in zip(self._input_names(), columns, strict=True):
            categories, counts = column.drop_nulls().alias("name").value_counts().sort("name")
            if len(categories) > max(_MANY_CATEGORIES, len(column) / 2):
                warn(
                    f"column {name!r} has {len(categories):,} categories in "
                    f"{counted(len(column), 'row')}, so it looks like an id or a measurement."
                )
            shares = counts.to_numpy() / len(column)
            self.categories_.append(categories.to_list())
            variances.append(float(np.sum(shares * (1 - shares))) or 1.0)
        self.weights_ = 1 / np.sqrt(variances)
        return self

    def transform(self, X: Any) -> Array:
        """Return the weighted indicator columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Categories. If both this and the training data are data frames, columns are matched
            by name.

        Returns
        -------
        ndarray of shape (n_samples, n_categories)
            One column for each category of each input column.
        """
        check_is_fitted(self)
        encoded = self._indicators(X)
        job = f"{encoded.shape[1]:,} columns of categories"
        require_memory(8.0 * np.prod(encoded.shape), job, "Use fewer rows or categories.")
        encoded.data *= np.repeat(self.weights_, list(map(len, self.categories_)))[encoded.indices]
        return encoded.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the indicator columns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns. By default, those seen in `fit`, or x0, x1 and so on.

        Returns
        -------
        ndarray of shape (n_categories,)
            Names of the form "column=category".
        """
        check_is_fitted(self)
        names = self._input_names() if input_features is None else input_features
        columns = zip(names, self.categories_, strict=True)
        return np.array([f"{name}={each}" for name, found in columns for each in found], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _indicators(self, X: Any) -> Matrix:
        """Return the unweighted indicator columns, as a sparse matrix."""
        parts = []
        for column, categories in zip(self._columns(X, False), self.categories_, strict=True):
            codes = column.cast(pl.Enum(categories), strict=False).to_physical()
            rows, places = codes.is_not_null().arg_true().to_numpy(), codes.drop_nulls().to_numpy()
            shape = len(column), len(categories)
            parts.append(sparse.csr_array((np.ones(len(rows)), (rows, places)), shape))
        return sparse.hstack(parts, format="csr")

    def _input_names(self) -> Sequence[str]:
        numbered = [f"x{position}" for position in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _columns(self, X: Any, reset: bool) -> list[pl.Series]:
        if not reset and hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            wanted, names = self._input_names(), list(map(str, X.columns))
            sources = by_name(wanted, names)
            require_all(wanted, sources, names)
            return [_as_categories(X[sources[name]]) for name in wanted]
        if isinstance(X, pl.DataFrame):  # Its columns need not become Python objects.
            validate_data(self, X, reset=reset, skip_check_array=True)
            return [_as_categories(column) for column in X]
        dtype = None if isinstance(X, np.ndarray) else object
        cells = validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=False)
        return [_as_categories(column) for column in cells.T]


def _as_categories(values: Any) -> pl.Series:
    """Return text that is the same however a file or a frame stored the value."""
    if not isinstance(values, pl.Series) or values.dtype in (pl.Binary, pl.Duration, pl.Object):
        values = pl.Series(
            [None if value is None else str(value) for value in values], dtype=pl.String
        )
    if values.dtype.is_nested():
        raise ValueError(f"column {values.name!r} holds lists, which cannot be categories.")
    text = values.cast(pl.String).str.normalize("NFC").str.strip_chars()
    text = text.str.replace(r"^(-?\d+)[.,]0*$", "${1}")
    text = text.str.replace("^(?i)true$", "true").str.replace("^(?i)false$", "false")
    return text.replace([*MISSING_LABELS, "NaT"], None)
