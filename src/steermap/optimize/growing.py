"""Fit near an earlier map: first the free rows find their places, and then all rows settle."""

from dataclasses import replace

import numpy as np

from steermap.coupling.priors import Prior
from steermap.optimize.descent import Stage, run_stages
from steermap.optimize.earlier import EarlierMap, Springs
from steermap.optimize.objective import Objective
from steermap.optimize.optimisers import Adam
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.refinement import with_kl
from steermap.optimize.schedules import Settings
from steermap.optimize.starting_positions import starting_positions, without_strays
from steermap.validation.matrix import Array

# The steps of each phase, for data on which a step costs much. Small data takes more.
_JOINING_STEPS, _SETTLING_STEPS, _MANY_ROWS, _MAX_STEP_FACTOR = 10, 28, 70_000, 4
# If more than this share of the rows is free, the fit is mostly a new one, and needs its steps.
_USUAL_FREE_SHARE = 0.2
_SMALL_UPDATE = 0.03  # The share of new rows below which old rows are held more firmly.
_DECAYS = (0.85, 0.9)
# The first step of each phase, over the map's radius. Held rows take shorter steps, or they would
# be shaken into other arrangements that are no better.
_JOINING_RATE, _SETTLING_RATE, _HELD_STEP = 0.15, 0.06, 0.5
# Free rows join as in the early steps of t-SNE: in a small map, with strong attraction. UMAP's
# maps are like that all along.
_SMALL_RADIUS, _JOINING_EXAGGERATION = 6.0, 4.0
# A spring at hold=0.5, as a share of the pull of all of a row's edges. It reaches this many radii.
_STIFFNESS, _REACH = 0.008, 0.1
_FOR_PULL = 10.0  # Springs also take over from the pull towards a coarse layout, so much stiffer.
# Makes a spring hold a UMAP, whose forces are larger and noisier, as firmly as a t-SNE.
_BINARY_SCALE = 600.0
# No neighbour embedding has a radius outside these bounds.
_MIN_RADIUS, _MAX_RADIUS = 1.0, 500.0
_SCALE_MARGIN = 3.0  # A map within this factor of its natural size is fitted at its own size.
_BISECTIONS = 7  # They find the natural size to within 5%.


def near_earlier_map(problem: Problem, earlier: EarlierMap, settings: Settings) -> Solution:
    if problem.density:  # Steps without the term would undo what the earlier map shows.
        problem.density = replace(problem.density, start=0)
    if not earlier.is_own and earlier.hold < 1:
        earlier = without_strays(problem, earlier)
    start = starting_positions(problem, earlier)
    scale = 1.0 if earlier.is_own else _natural_scale(problem, start, earlier.radius, settings)
    radius = scale * earlier.radius or _SMALL_RADIUS
    start *= scale
    is_free = ~earlier.is_held
    start[is_free] += problem.rng.normal(0, radius / 1000, start[is_free].shape)

    factor = max((_MANY_ROWS / len(start)) ** 0.5, is_free.mean() / _USUAL_FREE_SHARE)
    factor = float(np.clip(factor, 1, _MAX_STEP_FACTOR))
    joining = Stage(
        round(factor * _JOINING_STEPS) if is_free.any() else 0,
        Adam(_DECAYS, sizes=is_free),
        _JOINING_RATE * radius,
        loss=settings.refinement.first_loss(problem.coupling),
        exaggeration=1.0 if problem.coupling.prior is Prior.BINARY else _JOINING_EXAGGERATION,
        zoom=min(1, _SMALL_RADIUS / radius),
    )
    settling = Stage(
        round(factor * _SETTLING_STEPS),
        Adam(_DECAYS, sizes=np.where(is_free, 1, _HELD_STEP * _freedom(earlier))),
        _SETTLING_RATE * radius,
        exaggeration=settings.exaggeration,
        refinement=settings.refinement,
    )
    springs = _springs(problem, earlier, start, radius, settings.global_weight)
    solution = run_stages(problem, [joining, settling], start, springs)
    positions = solution.positions / scale + earlier.centre
    if earlier.hold == 1:  # Exactly, though the steps were taken in single precision.
        positions[earlier.is_held] = earlier.positions[earlier.is_held]
    return solution._replace(positions=positions)


def _freedom(earlier: EarlierMap) -> float:
    """How much of their usual room held rows get, from 0 to 1.

    Old rows give way to the loss at every update, and the next holds them where they ended. So a
    few new rows get only their share, and many small updates add up to about one large one.
    """
    if not earlier.is_own or earlier.hold in (0, 1):
        return float(earlier.hold < 1)
    return min(1.0, float(np.mean(~earlier.is_held)) / _SMALL_UPDATE)


def _natural_scale(problem: Problem, start: Array, radius: float, settings: Settings) -> float:
    """The factor that gives a map in any units about the size at which the forces balance."""
    if not radius:
        return 1.0
    objective = Objective(problem, with_kl(problem.coupling), start / radius, None)

    def growth(size: float) -> float:
        gradient = objective.zoomed_gradient(size, settings.exaggeration)
        return -float(np.vdot(gradient, objective.positions))

    is_usual = _MIN_RADIUS <= radius <= _MAX_RADIUS
    if is_usual and growth(radius * _SCALE_MARGIN) < 0 < growth(radius / _SCALE_MARGIN):
        return 1.0
    low, high = _MIN_RADIUS, _MAX_RADIUS
    for _ in range(_BISECTIONS):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if growth(middle) > 0 else (low, middle)
    return low / radius


def _springs(
    problem: Problem, earlier: EarlierMap, homes: Array, radius: float, global_weight: float
) -> Springs:
    scale = _BINARY_SCALE if problem.coupling.prior is Prior.BINARY else 4 / len(homes)
    odds = earlier.hold / (1 - earlier.hold) / _freedom(earlier) if earlier.hold < 1 else 0
    stiffness = _STIFFNESS + _FOR_PULL * global_weight
    strengths = earlier.is_held * np.float32(stiffness * scale * odds)
    return Springs(homes.astype(np.float32), strengths, _REACH * radius)
