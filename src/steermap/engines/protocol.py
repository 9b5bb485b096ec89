"""What every engine offers, and how it says which couplings it supports."""

from dataclasses import dataclass
from typing import Protocol, Self

from steermap.coupling.kernels import Gaussian, Power, Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.input import EngineInput
from steermap.validation.matrix import Array

COMPILED_KERNELS = (Gaussian, Student, Power)


@dataclass(frozen=True)
class Support:
    """Types are matched exactly: a subclass may have another formula, which compiled code lacks."""

    prior: Prior
    divergences: tuple[type, ...]
    kernels: tuple[type, ...] = COMPILED_KERNELS
    most_axes: int | None = None
    takes_any_affinity: bool = True
    takes_any_tail: bool = True

    def obstacle(self, coupling: Coupling, n_axes: int) -> str | None:
        """What the engine would need, for a coupling under its prior. None if it has all."""
        for part, kinds in ("kernel", self.kernels), ("divergence", self.divergences):
            if type(getattr(coupling, part)) not in kinds:
                return f"the {' or '.join(kind.__name__ for kind in kinds)} {part}"
        if coupling.kernel.data_bandwidths and self.prior is not Prior.DEGREE:
            return "one bandwidth for all rows"
        if not self.takes_any_tail and coupling.kernel != Student():
            return "dof=1"
        if self.most_axes is not None and n_axes > self.most_axes:
            return f"n_components of at most {self.most_axes}"
        if not self.takes_any_affinity and not coupling.has_one_perplexity:
            return "one perplexity for all rows, and no label prior"
        return None


class Engine(Protocol):
    """The loss of one coupling on one data set. Positions are in the order of `data.order`."""

    name: str
    supports: tuple[Support, ...]

    @classmethod
    def build(cls, coupling: Coupling, data: EngineInput) -> Self: ...

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        """Exaggeration scales the attraction, Σ P·∂ln K, alone."""

    def loss(self, positions: Array) -> float: ...
