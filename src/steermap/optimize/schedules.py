"""The schedules of a new map, each a list of stages. They ask an engine only for gradients."""

from dataclasses import dataclass, field, replace

import numpy as np

from steermap.coupling.affinities import Fuzzy
from steermap.coupling.divergences import NeRVDivergence
from steermap.coupling.kernels import Gaussian
from steermap.coupling.model import Coupling
from steermap.optimize.anchor import Anchor
from steermap.optimize.descent import Stage, run_stages
from steermap.optimize.optimisers import SMALLEST_MAP, Adam, Momentum
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.refinement import Refinement, with_kl
from steermap.validation.matrix import Array


@dataclass(frozen=True)
class Settings:
    """What a method may set. None leaves a value to the schedule."""

    exaggeration: float = 1.0  # At the end.
    global_weight: float = 0.0
    refinement: Refinement = field(default_factory=Refinement)
    early_exaggeration: float | None = None
    has_clusters: bool = False  # Whether the start has formed its clusters already.
    learning_rate: float | None = None  # In scikit-learn's units for t-SNE, and a factor for UMAP.


REFERENCE_ROWS = 70_000  # The size for which the steps and the spreads below are stated.
_EARLY_STEPS, _LATE_STEPS = 80, 120
_FEWEST_STEPS, _STEPS_POWER = 0.9, 0.29  # As a factor on those, and how it grows on fewer rows.
_EARLY_RATE, _LATE_RATE = 1.4, 4.0
_FAST_ADAM, _FAST_SPREAD = Adam((0.85, 0.9)), 2.0
# Too much exaggeration shrinks a map to a point, and how much that is depends on the data. So it
# is lowered whenever the map is smaller than a spread that rises between these two.
_MIN_EXAGGERATION, _MAX_EXAGGERATION = 1.5, 8.0
_HELD_SPREADS, _FEEDBACK = (1.0, 4.5), 0.15
# A smaller map loses recall, and a larger one trustworthiness. By the number of axes.
_EXPANDED_SPREADS = {1: 60.0, 2: 37.0, 3: 22.0}
# Twice the attraction, fading out halfway, lets rows that the expansion stranded find their way.
_FADING_EXAGGERATION = 2.0
# The map goes on growing while it is refined, which sorts out the very nearest neighbours. These
# are sizes, over the reference, and their factors. Exaggeration would undo most of it.
_GROWTH, _GROWTH_RESTRAINT = ((0.05, 0.3, 1, 4), (1.1, 1.25, 1.55, 1.2)), 1.5
# A start that has its clusters needs only a few gentle early steps, in which stray rows go home.
_SETTLING_SHARE, _SETTLING_RATE, _SETTLING_EXAGGERATION = 0.25, 0.3, 4.0
_SETTLED_SHARE = 0.85  # Of the late steps, which such a start needs.


def fast(problem: Problem, settings: Settings) -> Solution:
    """t-SNE in few steps: form the clusters in a small map, expand it at once, then refine it.

    Most of the classic schedule's steps only wait for the map to grow.
    """
    size = problem.space.n_rows / REFERENCE_ROWS
    # Steps on small data cost next to nothing, and give clusters more time to pass each other.
    factor = float(np.clip(_FEWEST_STEPS * size**-_STEPS_POWER, _FEWEST_STEPS, 2))
    if problem.max_iter is not None:
        factor = problem.max_iter / (_EARLY_STEPS + _LATE_STEPS)
    n_early, n_late = round(factor * _EARLY_STEPS), round(factor * _LATE_STEPS)
    if settings.has_clusters:
        n_early, n_late = round(_SETTLING_SHARE * n_early), round(_SETTLED_SHARE * n_late)
    stride, tightness = size**0.35, max(1, settings.exaggeration / _FADING_EXAGGERATION)
    spread = _EXPANDED_SPREADS[min(problem.n_axes, 3)] * max(size**0.2, size**0.3)
    strongest = settings.early_exaggeration or _MAX_EXAGGERATION

    def holding_spread(last: float, positions: Array, step: int) -> float:
        if step == 0:
            return last
        found = positions[:: 1 + len(positions) // 2000].std(axis=0, dtype=np.float64).max()
        last *= (found / np.interp((step - 1) / n_early, (0, 1), _HELD_SPREADS)) ** _FEEDBACK
        return float(min(max(last, _MIN_EXAGGERATION), strongest))

    def fading(last: float, positions: Array, step: int) -> float:
        return max(1 + (_FADING_EXAGGERATION - 1) * (1 - 2 * step / n_late), settings.exaggeration)

    early = Stage(
        n_early,
        _FAST_ADAM,
        stride * _EARLY_RATE,
        loss=with_kl(problem.coupling),
        spread=_FAST_SPREAD,
        exaggeration=strongest,
        adapt=holding_spread,
    )
    late = Stage(
        n_late,
        _FAST_ADAM,
        stride * _LATE_RATE / tightness,
        loss=settings.refinement.first_loss(problem.coupling),
        spread=spread / tightness,
        adapt=fading,
        refinement=settings.refinement,
        growth=float(np.interp(size, *_GROWTH)) ** (settings.exaggeration**-_GROWTH_RESTRAINT),
    )
    if settings.has_clusters:
        early = replace(
            early,
            rate=early.rate * _SETTLING_RATE,
            spread=_HELD_SPREADS[1],
            exaggeration=_SETTLING_EXAGGERATION,
            adapt=None,
        )
    pull = 4 * settings.global_weight / problem.space.n_rows
    return _from_start(problem, [early, late], _FAST_SPREAD, pull)


CLASSIC_EXAGGERATION = 12.0  # scikit-learn's default.
_CLASSIC_STEPS, _CLASSIC_EARLY_STEPS = 750, 250
_CLASSIC_NERV_STEPS = 540  # Its forces are stronger, and its maps settle sooner.
# The lighter the tails, the more the attraction grows with distance, and a long step overshoots.
_MAX_STEP, _MAX_GAUSSIAN_STEP = 5.0, 0.3


def classic(problem: Problem, settings: Settings) -> Solution:
    """t-SNE as published: momentum, with the attraction exaggerated until clusters form."""
    coupling, n_rows, refinement = problem.coupling, problem.space.n_rows, settings.refinement
    is_nerv = isinstance(coupling.divergence, NeRVDivergence)
    n_steps = problem.steps(_CLASSIC_NERV_STEPS if is_nerv else _CLASSIC_STEPS)
    n_early = min(_CLASSIC_EARLY_STEPS, n_steps // 3)
    dof = np.inf if isinstance(coupling.kernel, Gaussian) else getattr(coupling.kernel, "dof", 1)
    momentum = Momentum(float(np.clip(_MAX_STEP / dof, _MAX_GAUSSIAN_STEP, _MAX_STEP)))

    def stage(steps: int, loss: Coupling, factor: float, changes: Refinement | None) -> Stage:
        rate = settings.learning_rate or n_rows / 4 / factor
        return Stage(steps, momentum, rate, rate, loss, exaggeration=factor, refinement=changes)

    early, late = settings.early_exaggeration or CLASSIC_EXAGGERATION, settings.exaggeration
    stages = [
        stage(n_early, with_kl(coupling), early, None),
        stage(n_steps - n_early, refinement.first_loss(coupling), late, refinement),
    ]
    return _from_start(problem, stages, SMALLEST_MAP, 4 * settings.global_weight / n_rows)


_EPOCH_ADAM, _EPOCH_SPREAD = Adam((0.5, 0.9)), 3.0
_EPOCH_PULL = 150.0  # Makes a `global_weight` hold a UMAP about as firmly as it holds a t-SNE.
_EPOCH_SHARES, _EPOCH_RATES = (0, 0.2, 0.6, 1), (1.5, 1.2, 0.6)  # Each stage's first rate.
# A large map would take many epochs to expand by itself. So it starts wider and is enlarged, and
# it spends longer on the short steps that sort out neighbours.
_LARGE_ROWS, _LARGE_RATES, _LARGE_SPREAD, _LARGE_GROWTH = 50_000, (2.0, 1.2, 0.3), 5.0, 1.4


def epochs(problem: Problem, settings: Settings) -> Solution:
    """UMAP and LargeVis: every point steps once an epoch, at a rate that falls to nothing."""
    n_rows, loss = problem.space.n_rows, problem.coupling
    n_epochs, rates, spread, growth = (
        500 if n_rows <= 10_000 else 200,
        _EPOCH_RATES,
        _EPOCH_SPREAD,
        1.0,
    )
    if not isinstance(loss.affinity, Fuzzy):
        n_epochs = 800  # An entropic row pulls a sixth as hard.
    elif n_rows > _LARGE_ROWS and not problem.start_is_given:
        n_epochs, rates, spread, growth = 120, _LARGE_RATES, _LARGE_SPREAD, _LARGE_GROWTH
    counts = np.diff([round(share * problem.steps(n_epochs)) for share in _EPOCH_SHARES]).tolist()
    first, second, third = (rate * (settings.learning_rate or 1) for rate in rates)
    stages = [  # The second sorts the rows anew, once neighbours have come together.
        Stage(counts[0], _EPOCH_ADAM, first, second, loss),
        Stage(counts[1], _EPOCH_ADAM, second, third, loss, growth=growth),
        Stage(counts[2], _EPOCH_ADAM, third),
    ]
    spread *= min(1, np.sqrt(2 / problem.n_axes))
    return _from_start(problem, stages, spread, _EPOCH_PULL * settings.global_weight)


def _from_start(problem: Problem, stages: list[Stage], spread: float, pull: float) -> Solution:
    """The start is centred, with this standard deviation on its widest axis, unless it is given."""
    start = problem.start()
    if not problem.start_is_given:
        start -= start.mean(axis=0)
        start /= np.abs(start).max() or 1
        start *= spread / (start.std(axis=0).max() or 1)
        flat = np.ptp(start, axis=0) == 0  # No force could ever open these axes.
        start[:, flat] = problem.rng.normal(0, spread / 100, (len(start), flat.sum()))
    start = start.astype(np.float32)
    return run_stages(problem, stages, start, Anchor.of(problem, start, pull))
