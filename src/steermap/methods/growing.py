"""Neighbour embeddings whose maps can grow, and can stay near an earlier map."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from steermap.methods.density import DensityEmbedding
from steermap.methods.state import OPTIONAL
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.optimize.earlier import DEFAULT_HOLD, EarlierMap
from steermap.placement.groups import NO_GROUP, find_new_groups
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, as_matrix, stacked_rows
from steermap.validation.parameters import check_range, check_whole
from steermap.validation.targets import joined_targets


@dataclass(kw_only=True, repr=False, eq=False)
class GrowingEmbedding(DensityEmbedding):
    """Base class of the methods with `update` and ``like=``.

    Attributes
    ----------
    moved_ : ndarray of shape (n_samples,)
        After `update`, or a fit with `like`: how far each row moved, over the earlier map's root
        mean square radius. It is NaN for a new row.
    new_groups_ : ndarray of shape (n_samples,)
        After the same: each new row's group as `new_groups` finds them, and -1 for other rows.
    """

    moved_: Array = field(init=False, metadata=OPTIONAL)

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        graph: Any = None,
        like: Any = None,
        hold: float = DEFAULT_HOLD,
    ) -> Self:
        """Compute the map of X.

        If the fit fails or is interrupted, the estimator keeps any earlier fit.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data. With ``metric="precomputed"``, the distances between the rows.
        y : array-like of shape (n_samples,), default=None
            The labels, which unsupervised methods ignore. None, NaN and -1 mark an
            unlabelled row. `SteerMap` also takes numbers, and several columns.
        graph : NeighborGraph or sparse matrix, default=None
            The nearest neighbours of the rows of X, to use instead of searching for them.
        like : array-like of shape (n_samples, n_components), default=None
            An earlier map of these rows, from any tool, with NaN for a row that it lacks. The
            new map stays near it, in its frame and units. It takes the place of `init`, and
            the fit chooses its own number and length of steps.
        hold : float, default=0.5
            How firmly rows are held at their places in `like`, from 0 (they only start there)
            to 1 (they do not move).

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X = load_iris().data
        >>> Z = sm.TSNE().fit_transform(X)
        >>> bool(sm.TSNE(perplexity=20).fit(X, like=Z).moved_.mean() < 0.1)
        True
        """
        n_rows = 0 if like is None else as_matrix(X, metric=self._metric).shape[0]
        shape = n_rows, check_whole("n_components", self.n_components)
        with self._staying_near(EarlierMap.checked(like, hold, shape)):
            return super().fit(X, y, graph=graph)

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        *,
        graph: Any = None,
        like: Any = None,
        hold: float = DEFAULT_HOLD,
    ) -> Array:
        """Compute the map of X, and return it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, as in `fit`.
        y : array-like of shape (n_samples,), default=None
            The labels, as in `fit`.
        graph : NeighborGraph or sparse matrix, default=None
            The nearest neighbours of the rows of X, as in `fit`.
        like : array-like of shape (n_samples, n_components), default=None
            An earlier map to stay near, as in `fit`.
        hold : float, default=0.5
            How firmly rows are held there, as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            A copy of `embedding_`. With `output_dens`, a tuple of it, `rad_orig_` and `rad_emb_`.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> sm.TSNE().fit_transform(load_iris().data).shape
        (150, 2)
        """
        positions = self.fit(X, y, graph=graph, like=like, hold=hold).embedding_.copy()
        output: Any = (positions, self.rad_orig_, self.rad_emb_) if self.output_dens else positions
        return output

    def update(self, X: Any, y: Any = None, *, hold: float = DEFAULT_HOLD) -> Self:
        """Add new rows to the fitted map, and keep the old rows nearly where they are.

        Unlike in `transform`, the new rows act on each other and on the old ones, so a new group
        gets room of its own. If the update fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
            The new rows.
        y : array-like of shape (n_new,), default=None
            Their labels, as in `fit`. There may be new classes and unlabelled rows.
        hold : float, default=0.5
            How firmly the old rows are held, from 0 (not at all) to 1 (they do not move).

        Returns
        -------
        self : object
            The estimator, whose `embedding_` holds the old rows and then the new ones.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> sm.SteerMap().fit(X[50:], y[50:]).update(X[:50], y[:50]).embedding_.shape
        (150, 2)
        """
        new = self._new_rows(X).matrix
        if self._training_rows is None or self._metric == "precomputed":
            raise ValueError(
                "update needs features, but the model was fitted on distances. Call fit with the "
                "distances between all rows, and like=, with NaN for the new rows."
            )
        if self._gaps is not None:
            raise ValueError(
                f"update needs the whole model, but this small one holds only "
                f"{len(self.embedding_):,} of the map's rows. Fit all rows with like= instead."
            )
        if self.n_components != (n_axes := self.embedding_.shape[1]):
            raise ValueError(f"n_components is {self.n_components}, but the map has {n_axes} axes")
        positions = np.vstack([self.embedding_, np.full((new.shape[0], n_axes), np.nan)])
        steering = getattr(self, "steering_", None) or None
        earlier = EarlierMap(positions, check_range("hold", hold, most=1), True, steering)
        labels = self._joined_labels(y, new.shape[0])
        space = make_space(stacked_rows([self._training_rows, new]), self._metric)
        space.is_rough = True
        kept = "n_features_in_", "feature_names_in_", "batch_correction_"
        with self._staying_near(earlier), self._refitting(*kept):
            self._fit(space, labels)
        return self

    @property
    def new_groups_(self) -> Array:
        """Each row's group among the rows that the last `update` added, or -1."""
        is_new = np.isnan(self.moved_)
        if "new_groups" not in self._cache:
            groups, rows = np.full(len(is_new), NO_GROUP), self._training_rows
            if rows is not None and is_new.any():
                with using_threads(self.n_jobs):
                    old = make_space(rows[~is_new], self._metric)
                    groups[is_new] = find_new_groups(old, rows[is_new])
            self._cache["new_groups"] = groups
        return self._cache["new_groups"]

    def _joined_labels(self, y: Any, n_new: int) -> Any:
        """Return what `_labels` would make of the labels of the old and the new rows."""
        if self._label_codes is None or self._classes is None:
            return self._labels(y, n_new)
        old = Labels(self._label_codes, self._classes)
        return joined_targets([old], len(old.codes), y, n_new, "classes")[0]

    @contextmanager
    def _staying_near(self, earlier: EarlierMap | None) -> Iterator[None]:
        self._earlier = earlier
        try:
            yield
        finally:
            del self._earlier

    def _fit(self, space: Space, labels: Any) -> None:
        super()._fit(space, labels)
        if (earlier := self._earlier) is None:
            return
        if earlier.hold == 1:  # Even rows that have become equal keep their places.
            self.embedding_[earlier.is_held] = earlier.positions[earlier.is_held]
        self.moved_ = earlier.moved(self.embedding_)
