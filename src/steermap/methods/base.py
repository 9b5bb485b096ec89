"""What all estimators share: checking the input, keeping the training rows, placing new rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from steermap.methods.compatibility import check_compatibility, compatibility_fields
from steermap.methods.docstrings import completed_docstring
from steermap.methods.estimator import Transformer
from steermap.methods.state import OPTIONAL, state_names
from steermap.methods.steered import remember_steering
from steermap.neighbors.precomputed import PrecomputedSpace
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Metric, Space
from steermap.placement.groups import find_new_groups
from steermap.placement.novelty import NOVELTY_NEIGHBORS, novelty, shrunken, typical_distances
from steermap.placement.rows import NewRows, Placement, interpolate
from steermap.preprocessing.residuals import Residuals
from steermap.runtime.notices import warn
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix, as_matrix, as_rows
from steermap.validation.parameters import Seed, as_generator, check_flag, check_whole
from steermap.validation.targets import required_classes

MIN_ROWS = 4  # Three rows fit in a plane exactly, and have no neighbourhoods to tell apart.


@dataclass(repr=False, eq=False)
class Embedding(Transformer):
    """Base class of all estimators.

    A subclass defines `_embed`, and `_place` if new rows need more than interpolation.

    Parameters
    ----------
    n_components : int, default=2
        The number of dimensions of the map.
    random_state : int, RandomState, Generator or None, default=0
        The seed. One seed gives one map, on any number of threads. It has no effect if
        `is_deterministic` is True.
    n_jobs : int or None, default=None
        The number of threads. None and -1 use all cores, and -2 all but one.
    verbose : bool or int, default=False
        Whether methods that optimise step by step show a progress bar.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The map. Equal rows share one position.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. Set only if X was a data frame with strings as names.
    is_deterministic : bool
        Whether the method gives the same map for every `random_state`, on any data.
    """

    n_components: int = 2
    _: KW_ONLY
    random_state: Seed = 0
    n_jobs: int | None = None
    verbose: bool | int = False

    embedding_: Array = field(init=False)
    n_features_in_: int = field(init=False)
    feature_names_in_: Array = field(init=False, metadata=OPTIONAL)
    batch_correction_: Any = field(init=False, metadata=OPTIONAL)  # Set by `analyze`.
    _label_codes: Array | None = field(init=False)
    _classes: Array | None = field(init=False)
    _training_rows: Matrix | None = field(init=False)  # None for precomputed distances.
    _gaps: Array | None = field(init=False)  # `typical_distances`, unless all rows are kept.

    uses_labels: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = False
    is_deterministic: ClassVar[bool] = False
    unsupervised_alternative: ClassVar[str | None] = None

    def __init_subclass__(cls, unsupervised_alternative: str | None = None, **options: Any) -> None:
        """A method that needs labels names the class to suggest when there are none."""
        super().__init_subclass__(**options)
        if unsupervised_alternative:
            cls.uses_labels = cls.needs_labels = True
            cls.unsupervised_alternative = unsupervised_alternative
        base = next(each for each in cls.__bases__ if issubclass(each, Embedding))
        cls.__doc__ = completed_docstring(cls, base)

    def _embed(self, space: Space, labels: Any, rng: np.random.Generator) -> Array:
        """Return the map. `labels` is what `_labels` made of y."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_whole("n_components", self.n_components)
        check_compatibility(self)
        for flag in fields(self):
            if flag.init and flag.type is bool and flag.name not in compatibility_fields(self):
                check_flag(flag.name, getattr(self, flag.name))

    def _graph(self, given: Any, n_rows: int) -> Any:
        """Return the neighbours to fit on, or None to search for them."""
        return given

    def _working_space(self, space: Space) -> Space:
        """Return the space to map. New rows are still compared with the original one."""
        return space

    def _place(self, rows: NewRows) -> Array:
        return interpolate(self.embedding_, rows)

    def fit(self, X: Any, y: Any = None, *, graph: Any = None) -> Self:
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

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> sm.PCA().fit(load_iris().data).embedding_.shape
        (150, 2)
        """
        self._check_parameters()
        matrix = as_matrix(X := as_rows(X), metric=self._metric)
        if (n_rows := matrix.shape[0]) < MIN_ROWS:
            raise ValueError(f"a map needs at least {MIN_ROWS} rows; got n_samples={n_rows}")
        labels, graph = self._labels(y, n_rows), self._graph(graph, n_rows)
        with self._refitting():
            validate_data(self, X, skip_check_array=True)
            self._fit(make_space(matrix, self._metric, graph), labels)
        return self

    @contextmanager
    def _refitting(self, *kept: str) -> Iterator[None]:
        """Remove the fitted state but for `kept`, and restore it if the block fails."""
        earlier = dict(vars(self))
        try:
            for name in set(state_names(self)).difference(kept):
                vars(self).pop(name, None)
            with using_threads(self.n_jobs):
                yield
            remember_steering(self)
        except BaseException:
            self.__dict__ = earlier
            raise

    def _fit(self, space: Space, labels: Any) -> None:
        firsts = space.equal_rows()
        if not firsts.any():
            warn("all rows are equal, so the map is a single point")
        rng = as_generator(self.random_state)
        if self.is_deterministic:  # An eigensolver's random start would still change the rounding.
            rng = as_generator(0)
        positions = self._embed(self._working_space(space), labels, rng)
        # Equal rows share one position: nothing in the data can separate them.
        self.embedding_ = np.asarray(positions, np.float64)[firsts]
        classes = self._class_labels(labels)
        self._label_codes = None if classes is None else classes.codes
        self._classes = None if classes is None else classes.classes
        precomputed = self._metric == "precomputed"
        self._training_rows = None if precomputed else space.matrix.copy()
        self._gaps = typical_distances(space) if precomputed else None
        # What placing rows builds from the fitted state. It is never saved or pickled.
        self._cache: dict[str, Any] = {}

    def fit_transform(self, X: Any, y: Any = None, *, graph: Any = None) -> Array:
        """Compute the map of X, and return it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, as in `fit`.
        y : array-like of shape (n_samples,), default=None
            The labels, as in `fit`.
        graph : NeighborGraph or sparse matrix, default=None
            The nearest neighbours of the rows of X, as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            A copy of `embedding_`.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> sm.PCA().fit_transform(load_iris().data).shape
        (150, 2)
        """
        return self.fit(X, y, graph=graph).embedding_.copy()

    def transform(self, X: Any) -> Array:
        """Place new rows on the fitted map.

        A row's position does not depend on the other rows of X. A copy of a training row
        gets that row's position.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
            The new rows. With ``metric="precomputed"``, their distances to the training rows.

        Returns
        -------
        ndarray of shape (n_new, n_components)
            Their positions.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X = load_iris().data
        >>> sm.PCA().fit(X[::2]).transform(X[1::2]).shape
        (75, 2)
        """
        rows = self._new_rows(X)
        with using_threads(self.n_jobs):
            return self._positions(rows)

    def novelty(self, X: Any, *, shrinkage: Array | None = None) -> Array:
        """Return how far each row lies from the training data, from 0 to 1.

        It is the share of training rows that lie nearer to their own ten nearest neighbours.
        So about one in twenty rows that resemble the training data exceeds 0.95.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
            The new rows, as in `transform`.
        shrinkage : ndarray, default=None
            The `shrinkage_` of the `CountsRecipe` that made the rows. Its components fit the
            training rows best, so without this new rows seem less novel than they are.

        Returns
        -------
        ndarray of shape (n_new,)
            The novelty of each row.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> model = sm.PCA().fit(load_iris().data)
        >>> (model.novelty([[5.0, 3.4, 1.5, 0.3], [20, 20, 20, 20]]) > 0.95).tolist()
        [False, True]
        """
        rows = self._new_rows(X)
        with using_threads(self.n_jobs):
            return self._novelty(rows.nearest[1], shrinkage)

    def place(self, X: Any, *, shrinkage: Array | None = None) -> Placement:
        """Return the positions, novelty and nearest training rows of new rows.

        This is faster than `transform` and `novelty`, as it searches for neighbours once.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
            The new rows, as in `transform`.
        shrinkage : ndarray, default=None
            As in `novelty`.

        Returns
        -------
        Placement
            With the attributes `positions`, `novelty`, `neighbors` and `distances`.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X = load_iris().data
        >>> sm.PCA().fit(X[::2]).place(X[1::2]).neighbors.shape
        (75, 10)
        """
        rows = self._new_rows(X)
        with using_threads(self.n_jobs):
            neighbors, distances = rows.nearest
            scores = self._novelty(distances, shrinkage)
            nearest = neighbors[:, :NOVELTY_NEIGHBORS], distances[:, :NOVELTY_NEIGHBORS]
            return Placement(self._positions(rows), scores, *nearest)

    def new_groups(self, X: Any, *, residuals: Residuals | None = None) -> Array:
        """Find candidates for a new class among new rows.

        A new group is a set of at least ten rows that are each other's neighbours, and that are
        unlike the training rows nearest to them. It can be found even if no one of its rows has a
        high `novelty`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
            The new rows.
        residuals : Residuals, default=None
            What a recipe left out of these rows, from `CountsRecipe.residuals`. An unseen cell
            type often differs only there.

        Returns
        -------
        ndarray of shape (n_new,)
            Each row's group, numbered from 0 for the largest, or -1 if it is in none.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X = load_iris().data
        >>> groups = sm.PCA().fit(X[60:]).new_groups(X[:60])
        >>> set(groups[:50].tolist()), set(groups[50:].tolist())
        ({0}, {-1})
        """
        rows = self._new_rows(X)
        if self._training_rows is None:
            raise ValueError("new groups need features, but the model was fitted on distances")
        if residuals is not None and (n_given := residuals.rows.shape[0]) != rows.matrix.shape[0]:
            raise ValueError(f"residuals has {n_given:,} rows, but X has {rows.matrix.shape[0]:,}")
        with using_threads(self.n_jobs):
            return find_new_groups(self._training_space(), rows.matrix, residuals)

    def _novelty(self, distances: Array, shrinkage: Array | None) -> Array:
        if self._gaps is None and "typical_distances" not in self._cache:
            self._cache["typical_distances"] = typical_distances(self._training_space())
        typical = self._cache["typical_distances"] if self._gaps is None else self._gaps
        return novelty(distances, typical if shrinkage is None else shrunken(typical, shrinkage))

    def _positions(self, rows: NewRows) -> Array:
        positions, equal = self._place(rows), self._training_space().equal_rows(rows.matrix)
        return np.where(equal[:, None] >= 0, self.embedding_[equal], positions)

    def _training_space(self) -> Space:
        if "space" not in self._cache:
            self._cache["space"] = (
                PrecomputedSpace.of_size(len(self.embedding_))
                if self._training_rows is None
                else make_space(self._training_rows, self._metric)
            )
        return self._cache["space"]

    def _new_rows(self, X: Any) -> NewRows:
        check_is_fitted(self, "embedding_")
        matrix = as_matrix(X := as_rows(X), metric=self._metric)
        validate_data(self, X, reset=False, skip_check_array=True)
        if sparse.issparse(self._training_rows):
            matrix = sparse.csr_array(matrix)
        return NewRows(matrix, self._training_space)

    def _labels(self, y: Any, n_rows: int) -> Any:
        if not self.uses_labels:
            return None
        return required_classes(y, n_rows, type(self).__name__, self.unsupervised_alternative)

    def _class_labels(self, labels: Any) -> Labels | None:
        """Return the classes by which new rows are placed and named."""
        return labels

    @property
    def _metric(self) -> Metric:
        return "euclidean"

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_cache": {}} if "_cache" in state else state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "metric", None) == "precomputed"
        tags.target_tags.required = self.needs_labels
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class MetricEmbedding(Embedding):
    """Base class of the methods that see the data only through distances.

    Parameters
    ----------
    metric : str or callable, default="euclidean"
        The distance between rows: the name of a scikit-learn or umap-learn metric, a function
        of two rows, or "precomputed" if X holds the distances.
    """

    metric: Metric = "euclidean"

    @property
    def _metric(self) -> Metric:
        return self.metric
