"""Neighbourhood components analysis."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NeighborhoodComponentsAnalysis

from steermap.methods.projection import Projection
from steermap.neighbors.space import Space
from steermap.runtime.memory import require_memory
from steermap.spectral.principal import principal_axes
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, to_dense
from steermap.validation.parameters import check_choice, check_whole


@dataclass(kw_only=True, repr=False, eq=False)
class NCA(Projection, unsupervised_alternative="PCA"):
    """Neighbourhood components analysis (NCA).

    The linear projection in which a point's near neighbours most often have its class. It
    wraps scikit-learn's ``NeighborhoodComponentsAnalysis``, and learns from the labelled rows
    alone. Time and memory grow with the square of their number.

    Parameters
    ----------
    init : {"lda", "pca"}, default="lda"
        The projection to start from. If there are too few classes for `n_components`
        discriminant axes, principal axes make up the rest.
    max_iter : int, default=100
        The maximum number of L-BFGS steps.

    Attributes
    ----------
    n_iter_ : int
        The number of steps taken.

    References
    ----------
    .. [1] Goldberger, Hinton, Roweis and Salakhutdinov, "Neighbourhood Components Analysis",
       NeurIPS, 2004.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.NCA().fit_transform(X, y).shape
    (150, 2)
    """

    init: Literal["lda", "pca"] = "lda"
    max_iter: int = 100

    n_iter_: int = field(init=False)

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        assert labels is not None
        check_choice("init", self.init, ("lda", "pca"))
        known = np.flatnonzero(labels.known)
        n_features = space.matrix.shape[1]
        if len(known) < 2:
            raise ValueError("NCA needs at least 2 labelled rows; got 1")
        require_memory(
            8 * len(known) * (5 * len(known) + 5 * n_features),
            f"NCA on {len(known):,} labelled rows",
            "Fit on a sample and transform the rest, or use ClassNeRV.",
        )
        rows, codes = to_dense(space.matrix[known], np.float64), labels.codes[known]
        mean = rows.mean(axis=0)
        unit = np.abs(rows - mean).max() or 1.0
        rows = (rows - mean) / unit
        start = self._start(rows, codes, rng)
        model = NeighborhoodComponentsAnalysis(
            len(start), init=start, max_iter=check_whole("max_iter", self.max_iter)
        ).fit(rows, codes)
        self.n_iter_ = int(model.n_iter_)
        axes = np.pad(model.components_ / unit, [(0, self.n_components - len(start)), (0, 0)])
        return self._set_projection(space.matrix, mean, axes)

    def _start(self, rows: Array, codes: Array, rng: np.random.Generator) -> Array:
        n_axes = min(self.n_components, rows.shape[1])
        axes = _discriminant_axes(rows, codes)[: n_axes if self.init == "lda" else 0]
        if len(axes) == n_axes:
            return axes
        taken = np.linalg.qr(axes.T)[0]
        _, others = principal_axes(rows - rows @ taken @ taken.T, n_axes - len(axes), rng)
        spreads = np.std(rows @ others.T, axis=0)[:, None]
        return np.vstack([axes, others / np.where(spreads > 0, spreads, 1)])


def _discriminant_axes(rows: Array, codes: Array) -> Array:
    """Return LDA's axes as rows. There are none with one class, or no variance in any class."""
    _, firsts, which = np.unique(codes, return_index=True, return_inverse=True)
    if len(firsts) < 2 or np.array_equal(rows, rows[firsts[which]]):
        return np.empty((0, rows.shape[1]))
    return LinearDiscriminantAnalysis().fit(rows, codes).scalings_.T[: len(firsts) - 1]
