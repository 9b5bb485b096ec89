"""ClassNeRV (Colange, Peltonen, Aupetit, Dutykh and Lespinats, 2020)."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from steermap.coupling.divergences import NeRVDivergence
from steermap.coupling.evidence import distinct_classes
from steermap.coupling.model import Coupling
from steermap.methods.epsilon import calibrated_epsilon, safe_epsilon
from steermap.methods.nerv import NeRV
from steermap.neighbors.space import Space
from steermap.optimize.progress import Monitor
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import as_generator, check_choice, check_range


@dataclass(kw_only=True, repr=False, eq=False)
class ClassNeRV(NeRV, unsupervised_alternative="NeRV"):
    """Class-guided neighbour retrieval visualiser (ClassNeRV).

    Every map misses some neighbours and shows some false ones. ClassNeRV uses class labels to
    choose where: it prefers missed neighbours between classes, and false ones within a class.

    Parameters
    ----------
    epsilon : float, "auto" or "calibrate", default="auto"
        The influence of the labels, from 0 to min(tau, 1 - tau). Too large a value separates
        even random labels. "auto" is smaller the larger the largest class is. "calibrate" fits
        shuffled labels several times, and uses the largest value at which they stay mixed.
        Both treat classes that the data does not tell apart as one class; a number does not.
    weights : tuple of four floats or None, default=None
        Replaces `tau` and `epsilon`. They are twice the weights of missed and false neighbours
        within a class, then of missed and false neighbours between classes.

    Attributes
    ----------
    epsilon_ : float or None
        The value of `epsilon` that was used, or None if `weights` was given.

    References
    ----------
    .. [1] Colange, Peltonen, Aupetit, Dutykh and Lespinats, "Steering Distortions to Preserve
       Classes and Neighbors in Supervised Dimensionality Reduction", NeurIPS, 2020.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.ClassNeRV().fit_transform(X, y).shape
    (150, 2)
    """

    epsilon: float | Literal["auto", "calibrate"] = "auto"
    weights: tuple[float, float, float, float] | None = None

    epsilon_: float | None = field(init=False)

    def _embed(self, space: Space, labels: Labels, rng: np.random.Generator) -> Array:
        self.epsilon_ = self._epsilon(space, labels)
        return self._run(self._coupling_at(self.epsilon_, labels), space, labels, rng)

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        assert labels is not None
        return self._coupling_at(self._epsilon(space, labels), labels)

    def _stress_coupling(self, space: Space, labels: Labels) -> Coupling:
        fitted = getattr(self, "epsilon_", None)
        if self.epsilon != "calibrate" or self.weights is not None or fitted is None:
            return super()._stress_coupling(space, labels)
        coupling = self._coupling_at(fitted, labels).suited_to(space)
        return self._with_evidence(coupling, space, labels)

    def _coupling_at(self, epsilon: float | None, labels: Labels) -> Coupling:
        """Return the coupling at this epsilon, or that of `weights` for None."""
        if epsilon is not None:
            return self._coupling_with(NeRVDivergence.steered(self.tau, epsilon, labels.codes))
        if self.weights is None or np.shape(self.weights) != (4,):
            raise ValueError(f"weights must be four numbers or None; got {self.weights!r}")
        weights = np.array([check_range("each of weights", weight) for weight in self.weights])
        return self._coupling_with(NeRVDivergence.ablated(weights, labels.codes))

    def _with_evidence(self, coupling: Coupling, space: Space, labels: Labels) -> Coupling:
        if self.weights is not None or not isinstance(self.epsilon, str):
            return coupling
        assert isinstance(coupling.divergence, NeRVDivergence)
        codes = distinct_classes(space, labels, coupling.affinity.n_neighbors)
        return replace(coupling, divergence=replace(coupling.divergence, codes=codes))

    def _epsilon(self, space: Space, labels: Labels) -> float | None:
        if self.weights is not None:
            return None
        tau = check_range("tau", self.tau, most=1)
        limit = min(tau, 1 - tau)
        if not isinstance(self.epsilon, str):
            if check_range("epsilon", self.epsilon) > limit + 1e-12:
                raise ValueError(
                    f"epsilon must be at most min(tau, 1 - tau) = {limit:g}; got {self.epsilon:g}"
                )
            return min(float(self.epsilon), limit)
        if check_choice("epsilon", self.epsilon, ("auto", "calibrate")) == "auto":
            return 2 * limit * safe_epsilon(labels, self.kernel)
        rng = as_generator(self.random_state)

        def fit(epsilon: float, shuffled: Labels) -> Array:
            problem = self._problem(self._coupling_at(epsilon, shuffled), space, rng, Monitor())
            return self._solve(problem).positions

        return calibrated_epsilon(fit, limit, space, labels, rng)
