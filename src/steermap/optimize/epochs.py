"""Prior B: every point steps once an epoch, by Adam, at a rate that falls to nothing."""

from dataclasses import dataclass

import numpy as np

from steermap.coupling.affinities import Fuzzy
from steermap.optimize.anchor import Anchor
from steermap.optimize.descent import Stage, scaled_start
from steermap.optimize.optimisers import Adam
from steermap.optimize.problem import Problem, Solution

_START_SPREAD = 3.0
_DECAYS = (0.5, 0.9)
_RATE = 1.5
# Makes a `global_weight` hold a UMAP about as firmly as it holds a t-SNE.
_ANCHOR_SCALE = 150.0


@dataclass(frozen=True)
class Epochs:
    learning_rate: float = 1.0
    global_weight: float = 0.0

    def solve(self, problem: Problem) -> Solution:
        n_epochs = problem.steps(_usual_epochs(problem))
        start = scaled_start(problem, _START_SPREAD * min(1, np.sqrt(2 / problem.n_axes)))
        anchor = Anchor.of(problem, start, _ANCHOR_SCALE * self.global_weight)

        # A second stage orders the rows anew, once neighbours have come together.
        for epochs in range(n_epochs // 5), range(n_epochs // 5, n_epochs):
            stage = Stage(problem, problem.coupling, start, anchor)
            optimiser = Adam(stage.positions, _DECAYS)
            for epoch in epochs:
                rate = _RATE * self.learning_rate * (1 - epoch / n_epochs)
                optimiser.step(stage.positions, stage.gradient(), rate)
                if stage.count_step((epoch + 1) / n_epochs):
                    return stage.solution()
            start = stage.map()
        return stage.solution()


def _usual_epochs(problem: Problem) -> int:
    if isinstance(problem.coupling.affinity, Fuzzy):
        return 500 if problem.space.n_rows <= 10_000 else 200
    return 800  # An entropic row pulls a sixth as hard, so its clusters form slowly.
