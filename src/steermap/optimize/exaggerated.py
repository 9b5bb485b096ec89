"""Prior E, the classic way: momentum, with the attraction exaggerated until clusters form."""

from dataclasses import dataclass, field

import numpy as np

from steermap.coupling.divergences import TwoWay
from steermap.coupling.kernels import Gaussian
from steermap.optimize.anchor import Anchor
from steermap.optimize.descent import Stage, scaled_start
from steermap.optimize.optimisers import Momentum
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.refinement import Refinement, with_kl
from steermap.validation.matrix import Array

_STEPS, _EARLY_STEPS = 750, 250
_TWO_WAY_STEPS = 540  # Its forces are stronger, and its maps settle sooner.
_START_SPREAD = 1e-4
# The lighter the tails, the more the attraction grows with distance, and a long step overshoots.
_MAX_STEP, _MAX_GAUSSIAN_STEP = 5.0, 0.3


@dataclass(frozen=True)
class Exaggerated:
    early_exaggeration: float = 12.0
    learning_rate: float | None = None  # In scikit-learn's units. None is N / (4·exaggeration).
    exaggeration: float = 1.0  # After the early steps.
    global_weight: float = 0.0
    refinement: Refinement = field(default_factory=Refinement)

    def solve(self, problem: Problem) -> Solution:
        coupling, n_rows = problem.coupling, problem.space.n_rows
        n_steps = problem.steps(
            _TWO_WAY_STEPS if isinstance(coupling.divergence, TwoWay) else _STEPS
        )
        n_early, start = min(_EARLY_STEPS, n_steps // 3), scaled_start(problem, _START_SPREAD)
        anchor = Anchor.of(problem, start, 4 * self.global_weight / n_rows)
        lightness = (
            np.inf if isinstance(coupling.kernel, Gaussian) else getattr(coupling.kernel, "dof", 1)
        )
        longest_step = float(np.clip(_MAX_STEP / lightness, _MAX_GAUSSIAN_STEP, _MAX_STEP))

        for loss, steps, exaggeration in (
            (with_kl(coupling), range(n_early), self.early_exaggeration),
            (self.refinement.first_loss(coupling), range(n_early, n_steps), self.exaggeration),
        ):
            stage = Stage(problem, loss, start, anchor)
            optimiser = Momentum(stage.positions, longest_step)
            rate = self.learning_rate or n_rows / 4 / exaggeration
            for step in steps:
                self.refinement.revise(stage, coupling, step - n_early, n_steps - n_early)
                optimiser.step(stage.positions, stage.gradient(exaggeration), rate)
                if step % 10 == 0:
                    _keep_resolved(stage.positions)
                if stage.count_step((step + 1) / n_steps):
                    return stage.solution()
            start = stage.map()
        return stage.solution()


def _keep_resolved(positions: Array) -> None:
    """Exaggeration can shrink a map without end; float32 must still tell its points apart."""
    sample = positions[:: 1 + len(positions) // 500]
    if np.ptp(sample, axis=0).max() < _START_SPREAD:
        positions -= positions.mean(axis=0, dtype=np.float64).astype(np.float32)
        positions *= max(1, _START_SPREAD / max(np.abs(positions).max(), 1e-30))
