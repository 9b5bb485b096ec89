"""ClassNeRV (Colange, Peltonen, Aupetit, Dutykh and Lespinats, 2020)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from steermap.coupling.divergences import TwoWay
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
class ClassNeRV(NeRV):
    """NeRV whose unavoidable distortions are steered: tears between classes, overlaps within.

    epsilon: how hard to steer, from 0 to min(tau, 1 - tau). Too hard parts even random labels.
        "auto" steers less the larger the largest class is. "calibrate" fits shuffled labels
        several times, and takes the most at which they stay mixed. `epsilon_` is the value used.
        Both steer classes that the data does not tell apart as one class; a number does not.
    weights: in place of tau and epsilon, twice the weights on missed and false neighbours within
        a class, then on missed and false neighbours between classes.
    """

    epsilon: float | str = "auto"
    weights: tuple[float, float, float, float] | None = None

    uses_labels: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = True
    unsupervised_twin: ClassVar[str] = "NeRV"

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        assert labels is not None
        if self.weights is None:
            # `stress` asks for this, and means the fitted map's loss if there is one.
            fitted = getattr(self, "epsilon_", None) if self.epsilon == "calibrate" else None
            return self._steered(self._epsilon(space, labels) if fitted is None else fitted, labels)
        if np.shape(self.weights) != (4,):
            raise ValueError(f"weights must be four numbers or None; got {self.weights!r}")
        weights = np.array([check_range("each of weights", weight) for weight in self.weights])
        return self._weighing(TwoWay.ablated(weights, labels.codes))

    def _with_evidence(self, coupling: Coupling, space: Space, labels: Labels) -> Coupling:
        if self.weights is not None or not isinstance(self.epsilon, str):
            return coupling
        assert isinstance(coupling.divergence, TwoWay)
        codes = distinct_classes(space, labels, coupling.affinity.n_neighbors)
        return replace(coupling, divergence=replace(coupling.divergence, codes=codes))

    def _steered(self, epsilon: float, labels: Labels) -> Coupling:
        return self._weighing(TwoWay.steered(self.tau, epsilon, labels.codes))

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        assert labels is not None
        self.epsilon_: float | None = None
        if self.weights is not None:
            return super()._embed(space, labels, rng)
        self.epsilon_ = self._epsilon(space, labels)
        return self._run(self._steered(self.epsilon_, labels), space, labels, rng)

    def _epsilon(self, space: Space, labels: Labels) -> float:
        tau = check_range("tau", self.tau, most=1)
        most = min(tau, 1 - tau)
        if not isinstance(self.epsilon, str):
            if check_range("epsilon", self.epsilon) > most + 1e-12:
                raise ValueError(
                    f"epsilon must be at most min(tau, 1 - tau) = {most:g}; got {self.epsilon:g}"
                )
            return min(float(self.epsilon), most)
        if check_choice("epsilon", self.epsilon, ("auto", "calibrate")) == "auto":
            return 2 * most * safe_epsilon(labels, self.kernel)
        rng = as_generator(self.random_state)

        def fit(epsilon: float, shuffled: Labels) -> Array:
            problem = self._problem(self._steered(epsilon, shuffled), space, rng, Monitor())
            return self._solve(problem).positions

        return calibrated_epsilon(fit, most, space, labels, rng)
