"""Map kernels, as functions of the squared distance: ln k, and its slope ∂ln k/∂d²."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.optimize import curve_fit

from steermap.validation.matrix import Array

TOUCHING = 1e-12  # Added to d² where a kernel is infinite at 0.


@dataclass(frozen=True)
class Gaussian:
    """k = exp(-d²). With `data_bandwidths`, row i's d² is in units of the data's 2σᵢ²."""

    data_bandwidths: bool = False

    def log(self, squares: Array) -> Array:
        return -squares

    def slope(self, squares: Array) -> Array:
        return np.full_like(squares, -1)


@dataclass(frozen=True)
class Student:
    """k = (1 + d²/dof)^-dof. A lower `dof` gives heavier tails (Kobak et al., 2019)."""

    dof: float = 1.0
    data_bandwidths = False

    def log(self, squares: Array) -> Array:
        return -self.dof * np.log1p(squares / self.dof)

    def slope(self, squares: Array) -> Array:
        return -1 / (1 + squares / self.dof)


@dataclass(frozen=True)
class Power:
    """k = 1 / (a·d^2b), which with independent edges gives Q = 1 / (1 + a·d^2b)."""

    a: float = 1.0
    b: float = 1.0
    data_bandwidths = False

    @staticmethod
    @cache
    def fitted(min_dist: float, spread: float) -> "Power":
        """The kernel whose Q best fits 1 up to `min_dist`, and an exponential decay beyond."""
        d = np.linspace(0, 3, 300)  # In units of the spread.
        wanted = np.minimum(1, np.exp(min_dist / spread - d))
        (a, b), _ = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), d, wanted)
        return Power(float(a / spread ** (2 * b)), float(b))

    def log(self, squares: Array) -> Array:
        return -np.log(self.a) - self.b * np.log(squares + TOUCHING)

    def slope(self, squares: Array) -> Array:
        return -self.b / (squares + TOUCHING)


Kernel: TypeAlias = Gaussian | Student | Power

KernelName: TypeAlias = Literal["gaussian", "student"]
KERNELS: dict[str, Kernel] = {"gaussian": Gaussian(), "student": Student()}


def describe(kernel: Kernel) -> dict[str, Any]:
    """A kernel as plain values, which a model file can hold."""
    return {"name": type(kernel).__name__.lower(), **asdict(kernel)}


def from_description(description: dict[str, Any]) -> Kernel:
    settings = dict(description)
    kinds: dict[str, type[Kernel]] = {"gaussian": Gaussian, "student": Student, "power": Power}
    return kinds[settings.pop("name")](**settings)
