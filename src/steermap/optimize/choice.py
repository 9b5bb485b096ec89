"""The schedule that suits a coupling and its engine, where a method has no settings for one.

`Expanding`, `Exaggerated` and `Epochs` ask only for gradients, so they run under any prior.
"""

from collections.abc import Callable
from typing import TypeAlias

from steermap.coupling.kernels import Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.optimize.epochs import Epochs
from steermap.optimize.exaggerated import Exaggerated
from steermap.optimize.expanding import Expanding
from steermap.optimize.falling import falling_perplexity
from steermap.optimize.levels import growing_levels
from steermap.optimize.problem import Problem, Solution

Schedule: TypeAlias = Callable[[Problem], Solution]


def exaggerating(coupling: Coupling, is_classic: bool) -> type[Expanding] | type[Exaggerated]:
    """The fast schedule is made for heavy tails under prior E, whose maps are slow to grow."""
    kernel = coupling.kernel
    suits = coupling.prior is Prior.EDGES and type(kernel) is Student and kernel.dof <= 1
    return Expanding if suits and not is_classic else Exaggerated


def default_schedule(problem: Problem) -> Schedule:
    coupling = problem.coupling
    if coupling.prior is Prior.EDGES:
        return exaggerating(coupling, is_classic=problem.max_iter is not None)().solve
    if coupling.prior is Prior.DEGREE and coupling.has_one_perplexity:
        return growing_levels if problem.engine == "sampled" else falling_perplexity
    return Epochs().solve
