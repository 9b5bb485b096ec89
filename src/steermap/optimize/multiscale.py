"""SNE and NeRV on all pairs: L-BFGS at perplexities that halve from N/2 to the one asked for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from steermap.coupling.affinities import Complete, Entropic
from steermap.coupling.bandwidths import map_unit
from steermap.coupling.kernels import Gaussian
from steermap.coupling.model import Coupling
from steermap.engines.reference import AllPairsEngine
from steermap.engines.registry import EXACT_ROWS, find_engine
from steermap.optimize.problem import Problem, Solution
from steermap.validation.matrix import Array

_COARSE_STEPS, _FINAL_STEPS = 100, 500
_TOLERANCE = 1e-7
# A step costs N², and on more rows than this the late steps of a stage change little that can be
# measured. So the steps get fewer, until a fit costs what the sampled engine's does.
_MAX_ROWS_IN_FULL, _MIN_SHARE_OF_STEPS = 600, 0.1
# Beyond this, the tables of P cost as much as the steps, and every second stage is left out.
_MAX_ROWS_HALVING = 1600


def multiscale(problem: Problem, share_of_run: float = 1.0, watched: bool = True) -> Solution:
    """`share_of_run` and `watched` are for a run of which this is only the first part."""
    coupling, n_rows, monitor = problem.coupling, problem.space.n_rows, problem.monitor
    stages, n_coarse, n_final = _plan(problem)

    def solve_stage(number: int, start: Array) -> tuple[Solution, Array]:
        """One stage's result, and its map in the data's units, from which the next one starts."""
        target = problem.target(stages[number])
        assert target.sigma is not None
        # A kernel without the data's bandwidths makes its map in this unit; so do we, for any.
        unit = map_unit(target.sigma)
        shown = unit if coupling.kernel.data_bandwidths else 1.0
        budget = n_final if number == len(stages) - 1 else n_coarse
        steps_before = monitor.steps

        def on_step(loss: float, current: Array) -> bool:
            done = (number + (monitor.steps + 1 - steps_before) / budget) / len(stages)
            snapshot = (lambda: (loss / n_rows, current * shown)) if watched else None
            return monitor.step(share_of_run * done, snapshot)

        # The sampled engine's first level, too, is small enough for all pairs.
        name = "reference" if problem.engine == "reference" else "exact"
        dense = find_engine(name, stages[number], problem.n_axes)
        assert issubclass(dense, AllPairsEngine)
        engine = dense(stages[number], Complete(target.log_rows, target.sigma / unit), n_rows)
        start = start / (shown if problem.start_is_given else unit)
        loss, found = _lbfgs(engine, start, budget, on_step)
        return Solution(found * shown, loss / n_rows, target.sigma), found * unit

    positions = _start_in_data_units(problem)
    for number in range(len(stages)):
        solution, positions = solve_stage(number, positions)
        if monitor.stopped:
            break
    return solution


def _plan(problem: Problem) -> tuple[list[Coupling], int, int]:
    """The stages, the most steps in each coarse one, and the most in the last."""
    stages, n_rows, coupling = _stages(problem), problem.space.n_rows, problem.coupling
    is_exact = problem.engine == "exact" and len(stages) > 1
    in_between = _MAX_ROWS_IN_FULL < n_rows <= EXACT_ROWS[coupling.prior]
    is_shortened = is_exact and in_between and isinstance(coupling.kernel, Gaussian)
    stride = 2 if is_shortened and n_rows > _MAX_ROWS_HALVING else 1
    kept = stages[(len(stages) - 1) % stride :: stride]
    if problem.max_iter is not None or not is_shortened:
        n_final = problem.steps(_FINAL_STEPS)
        return kept, min(_COARSE_STEPS, n_final), n_final
    share = max((_MAX_ROWS_IN_FULL / n_rows) ** 2, _MIN_SHARE_OF_STEPS)
    return kept, round(stride * share * _COARSE_STEPS), round(share * _FINAL_STEPS)


def _stages(problem: Problem) -> list[Coupling]:
    """A start that the caller gave is only refined."""
    coupling, n_rows = problem.coupling, problem.space.n_rows
    assert isinstance(coupling.affinity, Entropic)
    halved = n_rows / 2.0 ** np.arange(1, np.log2(n_rows / coupling.affinity.perplexity) - 0.2)
    coarse = [] if problem.start_is_given else halved.tolist()
    return [*(replace(coupling, affinity=Entropic(value)) for value in coarse), coupling]


def _start_in_data_units(problem: Problem) -> Array:
    start, space = problem.start(), problem.space
    if problem.start_is_given or (problem.init == "pca" and not space.is_angular):
        return start
    rows = np.arange(space.n_rows)[:: 1 + space.n_rows // 16]
    start = start / (np.abs(start).max() or 1)
    typical = np.linalg.norm(start[rows, None] - start, axis=2).mean()
    return start * (0.7 * space.distances(rows).mean() / (typical or 1))


def _lbfgs(
    engine: Any, start: Array, n_steps: int, on_step: Callable[[float, Array], bool]
) -> tuple[float, Array]:
    start = start - start.mean(axis=0)
    if n_steps == 0:
        return engine.loss_and_gradient(start)[0], start

    def objective(flat: Array) -> tuple[float, Array]:
        loss, gradient = engine.loss_and_gradient(flat.reshape(start.shape))
        return loss, gradient.ravel()

    def callback(intermediate_result: Any) -> None:
        if on_step(intermediate_result.fun, intermediate_result.x.reshape(start.shape)):
            raise StopIteration

    options = {"maxiter": n_steps, "ftol": _TOLERANCE, "gtol": 1e-7}
    found = minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", callback=callback, options=options
    )
    return float(found.fun), found.x.reshape(start.shape)
