"""Prior E in few steps: form the clusters in a small map, expand it at once, then refine it.

Most of the classic schedule's steps only wait for the map to grow.
"""

from dataclasses import dataclass, field

import numpy as np

from steermap.optimize.anchor import Anchor
from steermap.optimize.descent import Stage, scaled_start
from steermap.optimize.optimisers import Adam
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.refinement import Refinement, with_kl
from steermap.validation.matrix import Array

# Neighbours per row, over the perplexity. The usual 3 takes longer and makes no better map.
REACH = 2.0
_REFERENCE_ROWS = 70_000  # The size for which the step and the spread below are stated.
_EARLY_STEPS, _LATE_STEPS = 80, 120
_DECAYS = (0.85, 0.9)
_LATE_RATE, _EARLY_RATE = 4.0, 1.4  # The length of the first step of each phase.
_START_SPREAD = 2.0
# Too much exaggeration shrinks a map to a point, and how much that is depends on the data. So it
# is lowered whenever the map is smaller than a spread that rises between these two.
_MIN_EXAGGERATION, _MAX_EXAGGERATION = 1.5, 8.0
_HELD_SPREADS = (1.0, 4.5)
_FEEDBACK = 0.15
# A smaller map loses recall, and a larger one trustworthiness. By the number of axes.
_EXPANDED_SPREADS = {1: 60.0, 2: 37.0, 3: 22.0}
# Twice the attraction, fading out halfway, lets rows that the expansion stranded find their way.
_FADING_EXAGGERATION = 2.0


@dataclass(frozen=True)
class Expanding:
    exaggeration: float = 1.0  # At the end.
    global_weight: float = 0.0
    refinement: Refinement = field(default_factory=Refinement)

    def solve(self, problem: Problem) -> Solution:
        start = scaled_start(problem, _START_SPREAD)
        anchor = Anchor.of(problem, start, 4 * self.global_weight / problem.space.n_rows)
        size = problem.space.n_rows / _REFERENCE_ROWS
        # Steps on small data cost next to nothing, and give clusters more time to pass each other.
        step_factor = float(np.clip(size**-0.25, 1, 2))
        n_early, n_late = round(step_factor * _EARLY_STEPS), round(step_factor * _LATE_STEPS)
        stride = size**0.35

        stage = Stage(problem, with_kl(problem.coupling), _resized(start, _START_SPREAD), anchor)
        optimiser, exaggeration = Adam(stage.positions, _DECAYS), _MAX_EXAGGERATION
        for step in range(n_early):
            done = step / n_early
            rate = stride * _EARLY_RATE * (1 - done)
            optimiser.step(stage.positions, stage.gradient(exaggeration), rate)
            exaggeration = _holding_spread(exaggeration, stage.positions, done)
            if stage.count_step((step + 1) / (n_early + n_late)):
                return stage.solution()

        tightness = max(1, self.exaggeration / _FADING_EXAGGERATION)
        spread = _EXPANDED_SPREADS[min(problem.n_axes, 3)] * max(size**0.2, size**0.3)
        expanded = _resized(stage.map(), spread / tightness)
        del stage  # Its edges are as large as the next stage's.
        stage = Stage(problem, self.refinement.first_loss(problem.coupling), expanded, anchor)
        problem.forget_edges()
        optimiser = Adam(stage.positions, _DECAYS)
        for step in range(n_late):
            done = step / n_late
            self.refinement.revise(stage, problem.coupling, step, n_late)
            fading = 1 + (_FADING_EXAGGERATION - 1) * (1 - 2 * done)
            rate = stride * _LATE_RATE * (1 - done) / tightness
            optimiser.step(stage.positions, stage.gradient(max(fading, self.exaggeration)), rate)
            if stage.count_step((n_early + step + 1) / (n_early + n_late)):
                break
        return stage.solution()


def _spread(positions: Array) -> float:
    return float(positions[:: 1 + len(positions) // 2000].std(axis=0, dtype=np.float64).max())


def _resized(positions: Array, spread: float) -> Array:
    centred = positions - positions.mean(axis=0, dtype=np.float64)
    return centred * (spread / (centred.std(axis=0).max() or 1))


def _holding_spread(exaggeration: float, positions: Array, done: float) -> float:
    wanted = np.interp(done, (0, 1), _HELD_SPREADS)
    exaggeration *= (_spread(positions) / wanted) ** _FEEDBACK
    return float(np.clip(exaggeration, _MIN_EXAGGERATION, _MAX_EXAGGERATION))
