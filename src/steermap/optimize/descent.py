"""The one loop of gradient descent, and the description of a stage that it follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from steermap.coupling.model import Coupling
from steermap.engines.edges import add_scaled
from steermap.optimize.anchor import Anchor
from steermap.optimize.earlier import Springs
from steermap.optimize.objective import Objective
from steermap.optimize.optimisers import Adam, Momentum
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.refinement import Refinement
from steermap.validation.matrix import Array


@dataclass(frozen=True)
class Stage:
    """A run of steps, whose size goes linearly from `rate` to `last_rate`."""

    n_steps: int
    optimiser: Adam | Momentum
    rate: float
    last_rate: float = 0.0
    # The rest is for `run_stages`. A stage with a loss sorts the rows anew, by their places on
    # the map, and one without goes on with the objective of the stage before.
    loss: Coupling | None = None
    spread: float | None = None  # The standard deviation to which the map is resized first.
    exaggeration: float = 1.0
    # Gives each step's exaggeration, from the last one, the positions and the step's number.
    adapt: Callable[[float, Array, int], float] | None = None
    refinement: Refinement | None = None
    growth: float = 1.0  # The map is enlarged by this in all, a little before each step.
    zoom: float | None = None  # Follow the loss alone, in a copy of the map scaled by this.


def descend(
    stage: Stage,
    positions: Array,
    gradient: Callable[[int], Array],
    report: Callable[[int], bool],
    order: Array | slice = slice(None),
) -> None:
    """Move `positions`, which hold the rows in this `order`, in place.

    `gradient` is called with each step's number before it, and `report` after it. True stops.
    """
    move = stage.optimiser.start(positions, order)
    for step in range(stage.n_steps):
        move(gradient(step), stage.rate + (stage.last_rate - stage.rate) * step / stage.n_steps)
        if report(step):
            break


def run_stages(
    problem: Problem, stages: Sequence[Stage], start: Array, pull: Anchor | Springs | None
) -> Solution:
    monitor, n_steps = problem.monitor, sum(stage.n_steps for stage in stages)
    objective: Objective | None = None

    def report(objective: Objective, step: int) -> bool:
        return monitor.step((monitor.steps + 1) / n_steps, objective.snapshot)

    for stage in stages:
        if stage.loss:
            if objective:  # Free its edges, which are as large as the next one's.
                start, objective = objective.map(), None
            start = start if stage.spread is None else _resized(start, stage.spread)
            objective = Objective(problem, stage.loss, start, pull)
        assert objective
        descend(
            stage,
            objective.positions,
            _gradients(stage, objective, problem.coupling),
            partial(report, objective),
            objective.order,
        )
        if monitor.stopped:
            break
    assert objective
    return objective.solution()


def _gradients(stage: Stage, objective: Objective, final: Coupling) -> Callable[[int], Array]:
    exaggeration = stage.exaggeration

    def gradient(step: int) -> Array:
        nonlocal exaggeration
        if stage.growth != 1:
            growth = stage.growth ** (1 / stage.n_steps) - 1
            add_scaled(objective.positions, objective.positions, growth)
        if stage.refinement:
            stage.refinement.revise(objective, final, step, stage.n_steps)
        if stage.adapt:
            exaggeration = stage.adapt(exaggeration, objective.positions, step)
        if stage.zoom:
            return objective.zoomed_gradient(stage.zoom, exaggeration)
        return objective.gradient(exaggeration)

    return gradient


def _resized(positions: Array, spread: float) -> Array:
    axes = np.array(positions.T, np.float64, order="C")  # Sums along a row are far faster.
    axes -= axes.mean(axis=1, keepdims=True)
    axes *= spread / (np.sqrt(np.vecdot(axes, axes).max() / len(positions)) or 1)
    return np.column_stack(list(axes))
