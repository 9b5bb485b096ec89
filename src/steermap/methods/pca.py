"""Principal component analysis."""

from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from steermap.methods.compatibility import PCACompatibility, with_other_parameters
from steermap.methods.projection import Projection
from steermap.methods.state import OPTIONAL
from steermap.neighbors.space import Space
from steermap.placement.rows import NewRows
from steermap.runtime.memory import require_memory
from steermap.spectral.principal import axes_for_share, principal_axes, total_deviation
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix, as_matrix, to_dense
from steermap.validation.parameters import check_flag, check_positive


@with_other_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class PCA(PCACompatibility, Projection):
    """Principal component analysis (PCA).

    Projects the data on its directions of greatest variance. Sparse data stays sparse. Axes
    beyond the data's rank are zero. The sign of an axis may differ from scikit-learn's.

    Parameters
    ----------
    n_components : int, float or None, default=2
        The number of axes. A number between 0 and 1 keeps the fewest axes that explain more than
        that share of the variance. None keeps min(n_samples, n_features).
    $inherited
    gamma : float, default=1.0
        1 is ordinary PCA. Otherwise an axis with the sum of squares e is rescaled to
        gamma * (1 + e) - 1, so a value below 1 shrinks the map and removes its weakest axes.
    whiten : bool, default=False
        Whether to divide each axis of the map by its standard deviation. `components_` stays
        as it is.

    Attributes
    ----------
    explained_variance_ : ndarray of shape (n_components,)
        The data's variance along each axis.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The same, as shares of the data's total variance.
    singular_values_ : ndarray of shape (n_components,)
        The singular values of the centred data.
    noise_variance_ : float
        The mean variance along the axes that were left out, or 0 if there are none.
    n_components_ : int
        The number of axes.
    n_samples_ : int
        The number of rows seen in `fit`.

    Other Parameters
    ----------------
    $other_parameters

    Notes
    -----
    For centred X, the map Z minimises tr(Zᵀ(I + XXᵀ)⁻¹Z) - gamma ln det(I + ZZᵀ) [1]_.

    References
    ----------
    .. [1] Van Assel, Espinasse, Chiquet and Picard, "A Probabilistic Graph Coupling View of
       Dimension Reduction", NeurIPS, 2022.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.PCA().fit_transform(load_iris().data).shape
    (150, 2)
    """

    n_components: int | float | None = field(default=2, kw_only=False)  # type: ignore[assignment]
    gamma: float = 1.0
    whiten: bool = False

    explained_variance_: Array = field(init=False)
    # The number of rows and their `total_deviation`. Older model files lack them.
    _totals: tuple[int, float] = field(init=False, metadata=OPTIONAL)
    _divisors: Array = field(init=False, metadata=OPTIONAL)  # Of the axes of a whitened map.

    def _check_parameters(self) -> None:
        count = self.n_components
        is_whole = isinstance(count, Integral) and not isinstance(count, bool) and count >= 1
        if not (count is None or is_whole or (isinstance(count, Real) and 0 < count < 1)):
            raise ValueError(
                "n_components must be a whole number, at least 1; a share of the variance, such "
                f"as 0.95; or None; got {count!r}"
            )
        check_flag("whiten", self.whiten)
        if check_positive("gamma", self.gamma) != 1 and self.whiten:
            raise ValueError(f"whiten would undo gamma={self.gamma:g}; set only one of them")

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        gamma, n_rows = float(self.gamma), space.n_rows
        scores = self._set_projection(space.matrix, *self._axes(space.matrix, rng))
        squares = np.square(scores).sum(axis=0)
        stretch = np.sqrt(np.maximum(gamma + (gamma - 1) / np.where(squares > 0, squares, 1), 0))
        self.explained_variance_ = squares / (n_rows - 1)
        self._totals = n_rows, total_deviation(space.matrix, self.mean_)
        self.components_ *= stretch[:, None]
        if self.whiten:
            self._divisors = np.sqrt(np.where(squares > 0, self.explained_variance_, 1))
        return scores * stretch / getattr(self, "_divisors", 1)

    def _axes(self, matrix: Matrix, rng: np.random.Generator) -> tuple[Array, Array]:
        if self.n_components is None:
            n_axes = min(matrix.shape)
            require_memory(
                24 * n_axes * sum(matrix.shape),
                f"PCA with all {n_axes:,} axes",
                "Set n_components to the number that you need.",
            )
            return principal_axes(matrix, n_axes, rng)
        if self.n_components < 1:
            return axes_for_share(matrix, self.n_components, rng)
        return principal_axes(matrix, int(self.n_components), rng)

    def _place(self, new: NewRows) -> Array:
        return super()._place(new) / getattr(self, "_divisors", 1)

    def inverse_transform(self, X: Any) -> Array:
        """Return the rows that lie at these positions, in the span of the principal axes.

        Parameters
        ----------
        X : array-like of shape (n_points, n_components)
            Positions on the map.

        Returns
        -------
        ndarray of shape (n_points, n_features)
            The rows. They are dense, even if the training data was sparse.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> model = sm.PCA(4).fit(load_iris().data)
        >>> model.inverse_transform(model.embedding_[:1]).round(1).tolist()
        [[5.1, 3.5, 1.4, 0.2]]
        """
        check_is_fitted(self, "embedding_")
        positions = to_dense(as_matrix(X))
        if (n_axes := positions.shape[1]) != self.n_components_:
            raise ValueError(f"X has {n_axes} columns, but the map has {self.n_components_} axes")
        squares = np.square(self.components_).sum(axis=1)  # `gamma` stretches the axes.
        factors = getattr(self, "_divisors", 1) / np.where(squares > 0, squares, 1)
        return (positions * factors) @ self.components_ + self.mean_

    @property
    def n_components_(self) -> int:
        """The number of axes."""
        return len(self.components_)

    @property
    def n_samples_(self) -> int:
        """The number of rows seen in `fit`."""
        return self._totals[0] if hasattr(self, "_totals") else len(self.embedding_)

    @property
    def explained_variance_ratio_(self) -> Array:
        """The share of the data's variance along each axis."""
        return self.explained_variance_ / (self._total_variance or 1)

    @property
    def singular_values_(self) -> Array:
        """The singular values of the centred data."""
        return np.sqrt(self.explained_variance_ * (self.n_samples_ - 1))

    @property
    def noise_variance_(self) -> float:
        """The mean variance along the axes that were left out."""
        n_left = min(self.n_samples_, len(self.mean_)) - self.n_components_
        rest = self._total_variance - float(self.explained_variance_.sum())
        return rest / n_left if n_left > 0 else 0.0

    @property
    def _total_variance(self) -> float:
        if hasattr(self, "_totals"):
            deviation = self._totals[1]
        else:
            deviation = total_deviation(self._training_rows, self.mean_)
        return max(deviation * deviation, float(self.explained_variance_.sum()))
