"""Locally linear embedding."""

from dataclasses import dataclass, field
from functools import cache
from typing import Literal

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
from steermap.spectral.eigen import fix_signs
from steermap.spectral.principal import principal_axes
from steermap.spectral.products import in_chunks, weighted_sums
from steermap.spectral.scaling import EXACT_ROWS, choose_landmarks
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix, to_dense
from steermap.validation.parameters import check_positive

_native_pools = cache(ThreadpoolController)  # Finding them takes longer than a small fit.


@dataclass(kw_only=True, repr=False, eq=False)
class LLE(Embedding):
    """Locally linear embedding (LLE).

    Unrolls a curved sheet, by keeping each point the same weighted mean of its neighbours as
    in the data. It wraps scikit-learn's LLE, which is given each distinct row once.

    If the neighbour graph is not connected, each component is mapped alone and put where PCA
    has it, with a warning. New rows go to the weighted mean of their nearest landmarks.

    Parameters
    ----------
    n_neighbors : int, default=12
        The number of neighbours from which each point is reconstructed.
    reg : float, default=0.001
        The regularisation: the share of its trace that is added to the diagonal of each
        neighbourhood's Gram matrix.
    n_landmarks : int, "auto" or None, default="auto"
        The number of random rows that are solved for. The others are placed as new rows are.
        None uses all distinct rows, and "auto" at most 3,000.

    Attributes
    ----------
    $landmarks_
    $n_neighbors_

    References
    ----------
    .. [1] Roweis and Saul, "Nonlinear Dimensionality Reduction by Locally Linear Embedding",
       Science, 2000.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import make_swiss_roll
    >>> X, _ = make_swiss_roll(400, random_state=0)
    >>> sm.LLE().fit_transform(X).shape
    (400, 2)
    """

    n_neighbors: int = 12
    reg: float = 1e-3
    n_landmarks: int | Literal["auto"] | None = "auto"

    landmarks_: Array = field(init=False)
    n_neighbors_: int = field(init=False)

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        check_positive("reg", self.reg)
        distinct = np.unique(space.equal_rows())
        chosen = choose_landmarks(self.n_landmarks, len(distinct), rng, auto=EXACT_ROWS)
        self.landmarks_, self.n_neighbors_ = distinct[chosen], 1
        positions = np.zeros((space.n_rows, self.n_components))
        if len(distinct) > 1:
            solved = self._solve(space.matrix[self.landmarks_], rng)
            if len(chosen) < len(distinct):
                positions = self._reconstruct(space.subset(self.landmarks_), solved, space.matrix)
            positions[self.landmarks_] = solved
        return positions * fix_signs(positions)

    def _solve(self, matrix: Matrix, rng: np.random.Generator) -> Array:
        n_rows, n_features = matrix.shape
        require_memory(
            24 * n_rows * (n_rows + n_features),
            f"LLE of {n_rows:,} rows and {n_features:,} columns",
            "Set n_landmarks to a smaller number.",
        )
        rows = to_dense(matrix, np.float64)
        rows = rows - rows.mean(axis=0)
        rows /= np.abs(rows).max()
        graph = nearest(make_space(rows), self.n_neighbors)
        self.n_neighbors_ = graph.n_neighbors
        if len(components := Edges.of(graph).components()) == 1:
            return self._solve_connected(rows)
        warn(
            f"the neighbour graph has {len(components)} connected components, which are mapped "
            "one by one and bridged by PCA. Raise n_neighbors to connect the graph"
        )
        positions = rows @ principal_axes(rows, self.n_components, rng)[1].T
        for members in components:
            spread = np.sqrt(positions[members].var(axis=0).mean())
            alone = self._solve_connected(rows[members])
            positions[members] = positions[members].mean(axis=0) + spread * alone
        return positions / np.sqrt(positions.var(axis=0).mean())

    def _solve_connected(self, rows: Array) -> Array:
        """Return LLE with unit variance on as many axes as the rows allow, and 0 on the rest."""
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

    def _reconstruct(self, landmarks: Space, positions: Array, matrix: Matrix) -> Array:
        def place(rows: Matrix) -> Array:
            indices, _ = landmarks.search(rows, self.n_neighbors_)
            weights = barycentric_weights(rows, landmarks.matrix, indices, self.reg)
            return weighted_sums(positions, indices, weights)

        return in_chunks(place, matrix)

    def _place(self, new: NewRows) -> Array:
        if "landmarks" not in self._cache:
            self._cache["landmarks"] = self._training_space().subset(self.landmarks_)
        return self._reconstruct(
            self._cache["landmarks"], self.embedding_[self.landmarks_], new.matrix
        )
