"""Locally linear embedding."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.manifold import locally_linear_embedding
from threadpoolctl import ThreadpoolController

from steermap.methods.base import Embedding
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.placement.rows import NewRows
from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.spectral.barycentres import barycentric_weights
from steermap.spectral.edges import Edges, nearest
from steermap.spectral.principal import fix_signs, principal_axes
from steermap.spectral.products import blend, in_chunks
from steermap.spectral.scaling import EXACT_ROWS, choose_landmarks
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix, to_dense
from steermap.validation.parameters import check_positive

_native_pools = cache(ThreadpoolController)  # Finding them takes longer than a small fit.


@dataclass(kw_only=True, repr=False, eq=False)
class LLE(Embedding):
    """The map in which each row is the same weighted mean of its neighbours as in the data.

    It wraps scikit-learn's locally linear embedding, which is given each distinct row once. If the
    neighbour graph falls apart, each piece is mapped alone and set where PCA has it, with a
    warning. New rows are placed at the weighted mean of their nearest landmarks.

    Parameters
    ----------
    n_neighbors : int, default 12
    reg : float, default 0.001
        Added to the diagonal of each neighbourhood's Gram matrix, as a share of its trace.
    n_landmarks : int, None or "auto", default "auto"
        How many random rows are solved for; the others are placed as new rows are. None takes
        all distinct rows, and "auto" at most 3,000.

    Attributes
    ----------
    landmarks_ : the indices of those rows.
    """

    n_neighbors: int = 12
    reg: float = 1e-3
    n_landmarks: int | str | None = "auto"

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        check_positive("reg", self.reg)
        distinct = np.unique(space.equal_rows())
        chosen = choose_landmarks(self.n_landmarks, len(distinct), rng, auto=EXACT_ROWS)
        self.landmarks_, self.n_neighbors_ = distinct[chosen], 1
        positions = np.zeros((space.n_rows, self.n_components))
        if len(distinct) > 1:
            solved = self._solve(space.matrix[self.landmarks_], rng)
            if len(chosen) < len(distinct):
                positions = self._between(space.subset(self.landmarks_), solved, space.matrix)
            positions[self.landmarks_] = solved
        return positions * fix_signs(positions)

    def _solve(self, matrix: Matrix, rng: np.random.Generator) -> Array:
        n_rows, n_features = matrix.shape
        require_memory(
            24 * n_rows * (n_rows + n_features),
            f"LLE of {n_rows:,} rows and {n_features:,} columns",
            "Use fewer rows with n_landmarks.",
        )
        rows = to_dense(matrix, np.float64)
        rows = rows - rows.mean(axis=0)
        rows /= np.abs(rows).max()
        graph = nearest(make_space(rows), self.n_neighbors)
        self.n_neighbors_ = graph.n_neighbors
        if len(pieces := Edges.of(graph).pieces()) == 1:
            return self._unroll(rows)
        warn(
            f"the neighbour graph falls into {len(pieces)} pieces, which are mapped one by one "
            "and bridged by PCA. Raise n_neighbors to join them by real neighbours"
        )
        positions = rows @ principal_axes(rows, self.n_components, rng)[1].T
        for piece in pieces:
            spread = np.sqrt(positions[piece].var(axis=0).mean())
            positions[piece] = positions[piece].mean(axis=0) + spread * self._unroll(rows[piece])
        return positions / np.sqrt(positions.var(axis=0).mean())

    def _unroll(self, rows: Array) -> Array:
        """Unit variance on as many axes as the rows allow, and zeros on the rest."""
        n_axes = min(self.n_components, rows.shape[1], len(rows) - 1)
        # Threads would break ties between equally near rows in another order.
        with _native_pools().limit(limits=1, user_api="openmp"):
            vectors, _ = locally_linear_embedding(
                rows,
                n_neighbors=self.n_neighbors_,
                n_components=n_axes,
                reg=self.reg,
                eigen_solver="dense",
            )
        return np.pad(vectors * len(rows) ** 0.5, [(0, 0), (0, self.n_components - n_axes)])

    def _between(self, landmarks: Space, positions: Array, matrix: Matrix) -> Array:
        def place(rows: Matrix) -> Array:
            indices, _ = landmarks.search(rows, self.n_neighbors_)
            weights = barycentric_weights(rows, landmarks.matrix, indices, self.reg)
            return blend(positions, indices, weights)

        return in_chunks(place, matrix)

    def _place(self, new: NewRows) -> Array:
        if "landmarks" not in self._cache:
            self._cache["landmarks"] = self._training_space().subset(self.landmarks_)
        return self._between(self._cache["landmarks"], self.embedding_[self.landmarks_], new.matrix)
