"""What every estimator does alike: check its input, keep its rows, and place new ones."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from steermap.neighbors.precomputed import PrecomputedSpace
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Metric, Space
from steermap.placement.novelty import NOVELTY_NEIGHBORS, novelty, typical_gaps
from steermap.placement.rows import NewRows, interpolate
from steermap.runtime.notices import warn
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array, as_matrix
from steermap.validation.parameters import Seed, as_generator, check_whole
from steermap.validation.targets import looks_continuous

LEAST_ROWS = 4


@dataclass(frozen=True)
class Placement:
    """New rows' positions and novelty, and their nearest training rows, nearest first."""

    positions: Array
    novelty: Array
    neighbors: Array


@dataclass(repr=False, eq=False)
class Embedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A method defines `_embed`, and `_place` if it has its own way with new rows."""

    n_components: int = 2
    _: KW_ONLY
    random_state: Seed = 0
    n_jobs: int | None = None
    verbose: bool | int = False

    uses_labels: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = False
    # The method to suggest when labels are needed and missing.
    unsupervised_twin: ClassVar[str | None] = None

    def _embed(self, space: Space, labels: Any, rng: np.random.Generator) -> Array:
        """`labels` are what `_labels` made of y."""
        raise NotImplementedError

    def _place(self, rows: NewRows) -> Array:
        return interpolate(self.embedding_, rows)

    def fit(self, X: Any, y: Any = None, *, graph: Any = None) -> Self:
        """Map the rows of X. `graph` is a NeighborGraph of them, which saves the search."""
        check_whole("n_components", self.n_components)
        matrix = as_matrix(X)
        if (n_rows := matrix.shape[0]) < LEAST_ROWS:
            raise ValueError(f"a map needs at least {LEAST_ROWS} rows; got n_samples={n_rows}")
        labels = self._labels(y, n_rows)
        earlier = dict(vars(self))
        for name in [name for name in earlier if name.endswith("_")]:
            delattr(self, name)
        try:
            validate_data(self, X, skip_check_array=True)
            with using_threads(self.n_jobs):
                self._fit(make_space(matrix, self._metric, graph), labels)
        except BaseException:  # A fit that fails or is interrupted costs no earlier one.
            self.__dict__ = earlier
            raise
        return self

    def _fit(self, space: Space, labels: Any) -> None:
        firsts = space.equal_rows()
        if not firsts.any():
            warn("all rows are equal, so the map is a single point")
        positions = self._embed(space, labels, as_generator(self.random_state))
        # Equal rows share one position: nothing in the data can part them.
        self.embedding_ = np.asarray(positions, np.float64)[firsts]
        classes = self._classes_among(labels)
        self._label_codes = None if classes is None else classes.codes
        self._classes = None if classes is None else classes.classes
        precomputed = self._metric == "precomputed"
        self._training_rows = None if precomputed else space.matrix.copy()
        self._gaps = typical_gaps(space) if precomputed else None
        self._cache: dict[str, Any] = {}

    def fit_transform(self, X: Any, y: Any = None, *, graph: Any = None) -> Array:
        """Fit, and return the map: one row of `n_components` coordinates for each row of X."""
        return self.fit(X, y, graph=graph).embedding_.copy()

    def transform(self, X: Any) -> Array:
        """Place new rows on the fitted map. Each lands where it would land alone.

        With precomputed distances, X holds each new row's distances to the training rows.
        """
        rows = self._new_rows(X)
        with using_threads(self.n_jobs):
            return self._positions(rows)

    def novelty(self, X: Any) -> Array:
        """How far each row lies from the training data, from 0 to 1.

        It is the share of training rows that lie nearer to their own neighbours, so about one in
        twenty rows like the training data exceeds 0.95.
        """
        rows = self._new_rows(X)
        with using_threads(self.n_jobs):
            return self._novelty(rows.nearest[1])

    def place(self, X: Any) -> Placement:
        """`transform`, `novelty` and the ten nearest training rows, from one search."""
        rows = self._new_rows(X)
        with using_threads(self.n_jobs):
            neighbors, distances = rows.nearest
            return Placement(
                self._positions(rows), self._novelty(distances), neighbors[:, :NOVELTY_NEIGHBORS]
            )

    def _novelty(self, distances: Array) -> Array:
        if "gaps" not in self._cache:
            known = self._gaps is not None
            self._cache["gaps"] = self._gaps if known else typical_gaps(self._training_space())
        return novelty(distances, self._cache["gaps"])

    def _positions(self, rows: NewRows) -> Array:
        """A copy of a training row gets that row's position."""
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
        matrix = as_matrix(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        if sparse.issparse(self._training_rows):
            matrix = sparse.csr_array(matrix)
        return NewRows(matrix, self._training_space)

    def _labels(self, y: Any, n_rows: int) -> Any:
        if not self.uses_labels:
            return None
        labels = None if y is None else as_labels(y, n_rows)
        if labels is None or not labels.known.any():
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None or has "
                f"no label. Without labels, use {self.unsupervised_twin}."
            )
        if looks_continuous(labels):
            warn(
                f"y looks continuous, but {type(self).__name__} takes each of its "
                f"{len(labels.classes):,} values for a class. To steer by a number, use SteerMap."
            )
        return labels

    def _classes_among(self, labels: Any) -> Labels | None:
        """The classes by which new rows are placed and named."""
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
        tags.input_tags.pairwise = self._metric == "precomputed"
        tags.target_tags.required = self.needs_labels
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class MetricEmbedding(Embedding):
    """A method that sees the data only through distances."""

    metric: Metric = "euclidean"

    @property
    def _metric(self) -> Metric:
        return self.metric
