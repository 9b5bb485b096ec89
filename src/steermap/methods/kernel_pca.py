"""Kernel PCA."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn import decomposition
from sklearn.metrics.pairwise import pairwise_kernels

from steermap.methods.base import Embedding
from steermap.neighbors.space import Space
from steermap.placement.rows import NewRows
from steermap.runtime.memory import require_memory
from steermap.spectral.principal import fix_signs
from steermap.spectral.products import in_chunks, project, row_by_row
from steermap.spectral.scaling import distances_to
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import check_choice, check_positive, check_range, check_whole

KERNELS = ("rbf", "linear", "poly", "sigmoid", "cosine")
_DIRECT_ROWS = 1000


@dataclass(kw_only=True, repr=False, eq=False)
class KernelPCA(Embedding):
    """PCA in the feature space of a kernel. It wraps scikit-learn's KernelPCA.

    Time and memory grow with the square of the number of rows.

    Parameters
    ----------
    kernel : "rbf", "linear", "poly", "sigmoid" or "cosine", default "rbf"
    gamma : float or None, default None
        The factor in exp(-γδ²), (γ x·y + coef0)^degree or tanh(γ x·y + coef0). None is one over
        the total variance for "rbf", and one over the number of columns for the others.
    degree : int, default 3
    coef0 : float, default 1

    Attributes
    ----------
    eigenvalues_ : those of the centred kernel.
    """

    kernel: str = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        self._check(space.n_rows)
        gram = self._gram(space)
        self._kernel_means = gram.mean(axis=0)
        values, vectors = _decompose(gram, self.n_components, rng)
        roots, vectors = np.sqrt(values), vectors * fix_signs(vectors)
        self.eigenvalues_, self._axes = values, vectors / np.where(roots > 0, roots, np.inf)
        return vectors * roots

    def _check(self, n_rows: int) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_whole("degree", self.degree)
        check_range("coef0", self.coef0, least=-np.inf)
        if self.gamma is not None:
            check_positive("gamma", self.gamma)
        require_memory(
            32 * n_rows**2,
            f"Kernel PCA of {n_rows:,} rows",
            "Fit on a sample and transform the rest, or use DiffusionMap.",
        )

    def _gram(self, space: Space) -> Array:
        if self.kernel != "rbf":
            return self._similarities(space, space.matrix)
        distances = distances_to(space, np.arange(space.n_rows))
        if self.gamma is None:
            unit = distances.max() or 1.0
            self._width = float(unit * np.sqrt(np.square(distances / unit).mean() / 2)) or 1.0
        else:
            self._width = float(self.gamma) ** -0.5
        return np.exp(-np.square(distances / self._width))

    def _similarities(self, space: Space, rows: Matrix) -> Array:
        if self.kernel == "rbf":
            return np.exp(-np.square(space.distances_from(rows) / self._width))
        settings = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        values = pairwise_kernels(
            rows.astype(np.float64), space.matrix, self.kernel, filter_params=True, **settings
        )
        if not np.isfinite(values).all():
            raise ValueError(f"the {self.kernel} kernel overflows on this data; standardise it")
        return values

    def _place(self, new: NewRows) -> Array:
        measure = partial(self._similarities, self._training_space())
        return in_chunks(
            lambda rows: project(row_by_row(measure, rows), self._axes, self._kernel_means),
            new.matrix,
        )


def _decompose(gram: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The centred kernel's leading eigenpairs, with zeros where it has no more positive ones."""
    values, vectors = np.zeros(count), np.zeros((len(gram), count))
    if np.ptp(gram) == 0:
        return values, vectors
    direct = len(gram) <= max(_DIRECT_ROWS, 10 * count)
    solver = partial(
        decomposition.KernelPCA,
        kernel="precomputed",
        eigen_solver="dense" if direct else "arpack",
        random_state=int(rng.integers(2**31)),
    )
    model = solver(count)
    with suppress(ValueError):
        model.fit(gram)
    if len(getattr(model, "eigenvalues_", ())) < count:
        # Asked for a few of many equal eigenvalues, LAPACK may return fewer, or none.
        model = solver(eigen_solver="dense").fit(gram)
    found = min(count, len(model.eigenvalues_))
    values[:found], vectors[:, :found] = model.eigenvalues_[:found], model.eigenvectors_[:, :found]
    return values, vectors
