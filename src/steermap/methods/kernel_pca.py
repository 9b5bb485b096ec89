"""Kernel PCA."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, Literal, TypeAlias, get_args

import numpy as np
from sklearn import decomposition
from sklearn.metrics.pairwise import pairwise_kernels

from steermap.methods.base import Embedding
from steermap.methods.state import OPTIONAL
from steermap.neighbors.space import Space
from steermap.placement.rows import NewRows
from steermap.runtime.memory import require_memory
from steermap.spectral.eigen import fix_signs
from steermap.spectral.products import in_chunks, project, row_by_row
from steermap.spectral.scaling import distances_to
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import check_choice, check_positive, check_range, check_whole

Similarity: TypeAlias = Literal["rbf", "linear", "poly", "sigmoid", "cosine"]

_DIRECT_ROWS = 1000  # Up to here, LAPACK is fast enough. Beyond, ARPACK is used.


@dataclass(kw_only=True, repr=False, eq=False)
class KernelPCA(Embedding):
    """Kernel principal component analysis.

    PCA in the feature space of a kernel. It wraps scikit-learn's ``KernelPCA``. Time and
    memory grow with the square of the number of rows.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "sigmoid", "cosine"}, default="rbf"
        The similarity between rows. "rbf" is exp(-gamma |x - y|²), "poly" is
        (gamma x·y + coef0)^degree, and "sigmoid" is tanh(gamma x·y + coef0).
    gamma : float or None, default=None
        The factor in those kernels. None is one over the total variance for "rbf", and one over
        the number of columns for the others.
    degree : int, default=3
        The degree of the "poly" kernel.
    coef0 : float, default=1.0
        The constant in the "poly" and "sigmoid" kernels.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The largest eigenvalues of the centred kernel matrix.

    References
    ----------
    .. [1] Schölkopf, Smola and Müller, "Kernel Principal Component Analysis", ICANN, 1997.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.KernelPCA().fit_transform(load_iris().data).shape
    (150, 2)
    """

    kernel: Similarity = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0

    eigenvalues_: Array = field(init=False)
    _kernel_means: Array = field(init=False)
    _axes: Array = field(init=False)
    _width: float = field(init=False, metadata=OPTIONAL)  # Of the RBF kernel.

    is_deterministic: ClassVar[bool] = True

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        self._check(space.n_rows)
        gram = self._gram(space)
        self._kernel_means = gram.mean(axis=0)
        values, vectors = _decompose(gram, self.n_components, rng)
        roots, vectors = np.sqrt(values), vectors * fix_signs(vectors)
        self.eigenvalues_, self._axes = values, vectors / np.where(roots > 0, roots, np.inf)
        return vectors * roots

    def _check(self, n_rows: int) -> None:
        check_choice("kernel", self.kernel, get_args(Similarity))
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
    """Return the centred matrix's leading eigenpairs, and zeros once none is positive."""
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
