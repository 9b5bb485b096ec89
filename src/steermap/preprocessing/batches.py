"""Remove the differences between batches from the data, before it is mapped."""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from steermap.preprocessing.batch_shifts import (
    MIN_ROWS,
    Reference,
    Shifts,
    learn_against,
    learn_together,
    sampled,
)
from steermap.validation.batches import as_batches
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator

# The shifts are learnt from about this many rows, but from no fewer than the second of a batch.
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_BATCH = 20_000, 1000
_BLOCK_ROWS = 1024  # Their weights stay in the cache.


class BatchCorrection(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Shift batches onto each other, as far as the data shows that they differ.

    A batch may be a day, a site or a camera. Batches that differ only by chance are not moved, and
    a group of rows that one batch alone has is not merged into another. Use it on dense data of up
    to a few hundred columns, such as principal components.

    Parameters
    ----------
    random_state : int, Generator, RandomState or None, default=0
        Seeds the clusters, and the sample of rows that the shifts are learnt from.

    Attributes
    ----------
    batches_ : ndarray of shape (n_batches,)
        The names of the known batches, as text. Those of several columns are joined by " / ".
    shifted_ : ndarray of shape (n_batches,)
        False for each batch that stays where it is. One of fewer than 10 rows always does.
    notes_ : list of str
        What is done to the data, in sentences.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` has any.

    References
    ----------
    Korsunsky, I. et al. (2019). Fast, sensitive and accurate integration of single-cell data with
    Harmony. Nature Methods 16. The source of the soft clusters and their offsets.

    Examples
    --------
    >>> import numpy as np
    >>> from steermap import BatchCorrection
    >>> X = np.random.default_rng(0).normal(size=(600, 5))
    >>> batch = np.repeat(["Monday", "Friday"], 300)
    >>> X[:300] += 3
    >>> corrected = BatchCorrection().fit_transform(X, batch=batch)
    >>> bool(abs(corrected[:300].mean() - corrected[300:].mean()) < 0.2)
    True
    """

    def __init__(self, *, random_state: Seed = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, batch: Any) -> Self:
        """Learn each batch's shifts.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Dense data with no missing value.
        y : array-like, optional
            Ignored.
        batch : array-like of shape (n_samples,) or (n_samples, n_columns)
            Each row's batch. With several columns, each combination of values is a batch.

        Returns
        -------
        BatchCorrection
            This transformer.

        Examples
        --------
        >>> from steermap import BatchCorrection
        >>> step = BatchCorrection().fit([[0, 1], [2, 3]], batch=["a", "b"])
        >>> step.batches_.tolist()
        ['a', 'b']
        """
        values, batches = self._validated(X, batch, reset=True)
        rng = as_generator(self.random_state)
        members = _members(batches)
        by_size = sorted(members, key=lambda name: -len(members[name]))
        names = [name for name in by_size if len(members[name]) >= MIN_ROWS] or by_size[:1]
        most = max(_SAMPLE_ROWS // len(names), _SAMPLE_ROWS_PER_BATCH)
        samples = [values[sampled(members[name], most, rng)] for name in names]
        pooled = np.vstack(samples, dtype=np.float64)
        self._origin = pooled.mean(axis=0)
        self._unit = float(np.sqrt(pooled.var(axis=0).sum())) or 1.0
        shifts, reference = learn_together([self._standard(rows) for rows in samples], rng)
        self._seed = int(rng.integers(2**31))
        # Model files store the state, so it is plain dictionaries of arrays.
        self._reference = reference.to_dict()
        self._shifts = dict.fromkeys(members) | dict(zip(names, map(_stored, shifts), strict=True))
        return self

    def fit_transform(self, X: Any, y: Any = None, *, batch: Any) -> Array:
        """Learn each batch's shifts, and apply them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Dense data with no missing value.
        y : array-like, optional
            Ignored.
        batch : array-like of shape (n_samples,) or (n_samples, n_columns)
            Each row's batch. With several columns, each combination of values is a batch.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The corrected data.

        Examples
        --------
        >>> from steermap import BatchCorrection
        >>> BatchCorrection().fit_transform([[0, 1], [2, 3]], batch=["a", "b"]).shape
        (2, 2)
        """
        return self.fit(X, batch=batch).transform(X, batch=batch)

    def transform(self, X: Any, *, batch: Any) -> Array:
        """Correct rows of known batches or of new ones.

        A row of a known batch gets the same result whatever rows come with it. A new batch is
        shifted onto the fitted rows, by what its rows in `X` show.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows in the form that `fit` took.
        batch : array-like of shape (n_samples,) or (n_samples, n_columns)
            Each row's batch.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The corrected data.

        Examples
        --------
        >>> from steermap import BatchCorrection
        >>> step = BatchCorrection().fit([[0, 1], [2, 3]], batch=["a", "b"])
        >>> step.transform([[4, 5]], batch=["c"]).tolist()  # Too few rows to show a shift.
        [[4.0, 5.0]]
        """
        values, batches = self._validated(X, batch, reset=False)
        known, clusters = (
            self._shifts_for(values, batches),
            Reference.from_dict(self._reference).clusters,
        )
        result = values.copy()
        for name, rows in _members(batches).items():
            if (stored := known[name]) is None:
                continue
            shifts = Shifts(**stored)
            for start in range(0, len(rows), _BLOCK_ROWS):
                part = rows[start : start + _BLOCK_ROWS]
                block = values[part]
                shift = shifts.of_rows(self._standard(block), clusters)
                result[part] = block - shift * np.float64(self._unit)
        return result

    def extended(self, X: Any, batch: Any) -> Self:
        """Return a copy that also knows the new batches among these rows.

        Use it to learn a new batch once, and then transform its rows in parts.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The new rows, or a random sample of them.
        batch : array-like of shape (n_samples,) or (n_samples, n_columns)
            Each row's batch.

        Returns
        -------
        BatchCorrection
            The copy. It treats the batches that were known already as before.

        Examples
        --------
        >>> from steermap import BatchCorrection
        >>> step = BatchCorrection().fit([[0, 1], [2, 3]], batch=["a", "b"])
        >>> step.extended([[4, 5]], ["c"]).batches_.tolist()
        ['a', 'b', 'c']
        """
        values, batches = self._validated(X, batch, reset=False)
        extended = copy(self)
        extended._shifts = self._shifts_for(values, batches)
        return extended

    @property
    def batches_(self) -> Array:
        """The names of the known batches."""
        return np.array(list(self._shifts))

    @property
    def shifted_(self) -> Array:
        """Whether each known batch is moved at all."""
        return np.array([each is not None for each in self._shifts.values()])

    @property
    def notes_(self) -> list[str]:
        """What is done to the data, in sentences."""
        n_batches, n_shifted = len(self._shifts), int(self.shifted_.sum())
        if n_batches == 1:
            return ["There is only one batch, so nothing is corrected."]
        if not n_shifted:
            return ["The batches are too small or too alike to show a shift, so none is corrected."]
        return [f"Shifted {n_shifted:,} of the {n_batches:,} batches, to bring them together."]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_shifts")

    def _validated(self, X: Any, batch: Any, reset: bool) -> tuple[Array, Labels]:
        if not reset:
            check_is_fitted(self)
        if sparse.issparse(X):
            raise ValueError(
                "batch correction needs dense data; got a sparse matrix. Reduce it to principal "
                "components first, with CountsRecipe or PCA."
            )
        values = np.asarray(validate_data(self, X, reset=reset, dtype=[np.float64, np.float32]))
        return values, as_batches(batch, len(values))

    def _standard(self, rows: Array) -> Array:
        """Centred rows of about unit length, for which float32 is precise enough."""
        return ((rows - self._origin) / self._unit).astype(np.float32)

    def _shifts_for(self, values: Array, batches: Labels) -> dict[str, dict[str, Any] | None]:
        """The shifts of the known batches, and those learnt for the new ones."""
        members = _members(batches)
        new = {
            name: self._learnt(values, rows)
            for name, rows in members.items()
            if name not in self._shifts
        }
        return self._shifts | new

    def _learnt(self, values: Array, rows: Array) -> dict[str, Any] | None:
        if len(rows) < MIN_ROWS:
            return None
        rng = as_generator(self._seed)
        sample = self._standard(values[sampled(rows, _SAMPLE_ROWS, rng)])
        return _stored(learn_against(sample, Reference.from_dict(self._reference), rng))


def _members(batches: Labels) -> dict[str, Array]:
    rows = np.split(np.argsort(batches.codes, kind="stable"), np.cumsum(batches.counts)[:-1])
    return dict(zip(batches.spellings, rows, strict=True))


def _stored(shifts: Shifts) -> dict[str, Any] | None:
    return vars(shifts) if shifts else None
