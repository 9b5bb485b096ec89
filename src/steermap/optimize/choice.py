"""The schedule that suits a coupling and its engine."""

from steermap.coupling.kernels import Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.optimize.growing import near_earlier_map
from steermap.optimize.levels import growing_levels
from steermap.optimize.multiscale import multiscale
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.schedules import Settings, classic, epochs, fast


def suits_fast_schedule(coupling: Coupling) -> bool:
    """It is made for heavy tails that are normalised over all pairs, whose maps grow slowly."""
    kernel = coupling.kernel
    return coupling.prior is Prior.EDGES and type(kernel) is Student and kernel.dof <= 1


def solve(problem: Problem, settings: Settings) -> Solution:
    coupling = problem.coupling
    if problem.earlier:
        return near_earlier_map(problem, problem.earlier, settings)
    if coupling.prior is Prior.EDGES:
        return (fast if problem.is_fast else classic)(problem, settings)
    if coupling.prior is Prior.DEGREE and coupling.has_one_perplexity:
        return (growing_levels if problem.engine == "sampled" else multiscale)(problem)
    return epochs(problem, settings)
