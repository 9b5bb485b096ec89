"""Fit near an earlier map: first the free rows find their places, and then all rows settle."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from steermap.coupling.priors import Prior
from steermap.optimize.descent import Stage
from steermap.optimize.earlier import EarlierMap, Springs
from steermap.optimize.optimisers import Adam
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.refinement import Refinement, with_kl
from steermap.optimize.seating import starting_positions, without_strays
from steermap.validation.matrix import Array

# The steps of each phase, for data on which a step costs much. Small data takes more.
_JOINING_STEPS, _SETTLING_STEPS, _MANY_ROWS, _MAX_STEP_FACTOR = 10, 28, 70_000, 4
# If more than this share of the rows is free, the fit is mostly a new one, and needs its steps.
_USUAL_FREE_SHARE = 0.2
_DECAYS = (0.85, 0.9)
# The first step of each phase, over the map's radius. Held rows take shorter steps, or they would
# be shaken into other arrangements that are no better.
_JOINING_RATE, _SETTLING_RATE, _HELD_STEP = 0.15, 0.06, 0.5
# Free rows join as in the early steps of t-SNE: in a small map, with strong attraction. UMAP's
# maps are like that all along.
_SMALL_RADIUS, _JOINING_EXAGGERATION = 6.0, 4.0
# A spring at hold=0.5, as a share of the pull of all of a row's edges. It reaches this many radii.
_STIFFNESS, _REACH = 0.008, 0.1
# Makes a spring hold a UMAP, whose forces are larger and noisier, as firmly as a t-SNE.
_BINARY_SCALE = 600.0
# No neighbour embedding has a radius outside these bounds.
_MIN_RADIUS, _MAX_RADIUS = 1.0, 500.0
_SCALE_MARGIN = 3.0  # A map within this factor of its natural size is fitted at its own size.
_BISECTIONS = 7  # They find the natural size to within 5%.


@dataclass(frozen=True)
class Growing:
    exaggeration: float = 1.0
    refinement: Refinement = field(default_factory=Refinement)

    def solve(self, problem: Problem, earlier: EarlierMap) -> Solution:
        if problem.density:  # Steps without the term would undo what the earlier map shows.
            problem.density = replace(problem.density, start=0)
        if not earlier.is_own and earlier.hold < 1:
            earlier = without_strays(problem, earlier)
        start = starting_positions(problem, earlier)
        scale = 1.0 if earlier.is_own else self._natural_scale(problem, start, earlier)
        radius = scale * earlier.radius or _SMALL_RADIUS
        start *= scale
        is_free = ~earlier.is_held
        start[is_free] += problem.rng.normal(0, radius / 1000, start[is_free].shape)

        factor = max((_MANY_ROWS / len(start)) ** 0.5, is_free.mean() / _USUAL_FREE_SHARE)
        factor = float(np.clip(factor, 1, _MAX_STEP_FACTOR))
        n_joining = round(factor * _JOINING_STEPS) if is_free.any() else 0
        n_settling = round(factor * _SETTLING_STEPS)

        springs = _springs(problem, earlier, start, radius)
        stage = Stage(problem, self.refinement.first_loss(problem.coupling), start, springs)
        problem.forget_edges()
        is_free, shrinking = is_free[stage.order], min(1, _SMALL_RADIUS / radius)
        steps = chain(
            _joining(stage, is_free, shrinking, _JOINING_RATE * radius, n_joining),
            self._settling(
                problem,
                stage,
                np.where(is_free, 1, _HELD_STEP * (earlier.hold < 1)),
                _SETTLING_RATE * radius,
                n_settling,
            ),
        )
        for step, _ in enumerate(steps, 1):
            if stage.count_step(step / (n_joining + n_settling)):
                break
        solution = stage.solution()
        positions = solution.positions / scale + earlier.centre
        if earlier.hold == 1:  # Exactly, though the steps were taken in single precision.
            positions[earlier.is_held] = earlier.positions[earlier.is_held]
        return solution._replace(positions=positions)

    def _settling(
        self, problem: Problem, stage: Stage, sizes: Array, rate: float, n_steps: int
    ) -> Iterator[None]:
        """Move all rows, and yield after each step."""
        optimiser = Adam(stage.positions, _DECAYS, sizes)
        for step in range(n_steps):
            self.refinement.revise(stage, problem.coupling, step, n_steps)
            optimiser.step(
                stage.positions, stage.gradient(self.exaggeration), rate * (1 - step / n_steps)
            )
            yield

    def _natural_scale(self, problem: Problem, start: Array, earlier: EarlierMap) -> float:
        """The factor that gives a map in any units about the size at which the forces balance."""
        if not earlier.radius:
            return 1.0
        stage = Stage(problem, with_kl(problem.coupling), start / earlier.radius, None)

        def growth(radius: float) -> float:
            gradient = stage.gradient_at(stage.positions * np.float32(radius), self.exaggeration)
            return -float(np.vdot(gradient, stage.positions))

        radius = earlier.radius
        is_usual = _MIN_RADIUS <= radius <= _MAX_RADIUS
        if is_usual and growth(radius * _SCALE_MARGIN) < 0 < growth(radius / _SCALE_MARGIN):
            return 1.0
        low, high = _MIN_RADIUS, _MAX_RADIUS
        for _ in range(_BISECTIONS):
            middle = (low * high) ** 0.5
            low, high = (middle, high) if growth(middle) > 0 else (low, middle)
        return low / radius


def _joining(
    stage: Stage, is_free: Array, shrinking: float, rate: float, n_steps: int
) -> Iterator[None]:
    """Move the free rows by the forces in a shrunken copy of the map, and yield after each step."""
    exaggeration = 1.0 if stage.coupling.prior is Prior.BINARY else _JOINING_EXAGGERATION
    optimiser = Adam(stage.positions, _DECAYS, is_free)
    for step in range(n_steps):
        gradient = stage.gradient_at(stage.positions * np.float32(shrinking), exaggeration)
        optimiser.step(stage.positions, gradient, rate * (1 - step / n_steps))
        yield


def _springs(problem: Problem, earlier: EarlierMap, homes: Array, radius: float) -> Springs:
    scale = _BINARY_SCALE if problem.coupling.prior is Prior.BINARY else 4 / len(homes)
    odds = earlier.hold / (1 - earlier.hold) if earlier.hold < 1 else 0
    strengths = earlier.is_held * np.float32(_STIFFNESS * scale * odds)
    return Springs(homes.astype(np.float32), strengths, _REACH * radius)
