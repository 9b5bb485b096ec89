"""How the loss changes while a map like t-SNE's is refined, whichever schedule runs it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from steermap.coupling.divergences import KullbackLeibler, NeRVDivergence
from steermap.coupling.label_prior import Column, LabelPrior
from steermap.coupling.model import Coupling
from steermap.neighbors.votes import VOTERS, prediction_score
from steermap.optimize.objective import Objective
from steermap.runtime.threads import even_chunk, run_chunks
from steermap.validation.matrix import Array

# Automatic steering starts here, which is about right for images, text and cells.
FIRST_STRENGTH = 0.35
_MAX_STRENGTH = 0.8
_CHECKS = (0.35, 0.55, 0.75)  # When the strength is adjusted, as shares of the refinement.
_SCORED_ROWS, _TREE_ROWS = 5000, 30_000
_MIN_ERROR = 0.02  # Added to both errors, so that a few rows of easy data don't swing the ratio.


@dataclass(frozen=True)
class Refinement:
    """`nerv_share` of the steps, at the end, use NeRV's divergence in place of KL."""

    nerv_share: float = 1.0
    adjusts_steering: bool = False

    def first_loss(self, coupling: Coupling) -> Coupling:
        return coupling if self.nerv_share == 1 else with_kl(coupling)

    def revise(self, objective: Objective, final: Coupling, step: int, n_steps: int) -> None:
        """Call before each step. `final` is the method's own coupling."""
        loss, checks = objective.coupling, [int(share * n_steps) for share in _CHECKS]
        if self.adjusts_steering and loss.label_prior and step > 0 and step in checks:
            loss = replace(loss, label_prior=adjusted(loss.label_prior, objective.map()))
        if self.nerv_share < 1 and step == int((1 - self.nerv_share) * n_steps):
            loss = replace(loss, divergence=final.divergence)
        if loss is not objective.coupling:
            objective.switch_to(loss)


def with_kl(coupling: Coupling) -> Coupling:
    """Clusters form best, and fastest, under KL, so NeRV's divergence starts out as that."""
    is_nerv = isinstance(coupling.divergence, NeRVDivergence)
    return replace(coupling, divergence=KullbackLeibler()) if is_nerv else coupling


def adjusted(prior: LabelPrior, positions: Array) -> LabelPrior:
    """Labels may repair the mixing that flattening causes, and no more.

    So the prior gets stronger if the map predicts the labels worse than the data does, and weaker
    if better. The log of the errors' ratio falls by at most about 1 for a unit of strength, so a
    step of that size doesn't overshoot.
    """
    excess = min(_excess_error(column, positions) for column in prior.columns)
    return replace(prior, strength=float(np.clip(prior.strength + excess, 0, _MAX_STRENGTH)))


def _excess_error(column: Column, positions: Array) -> float:
    known = np.flatnonzero(column.target.known)
    rows = np.sort(np.random.default_rng(0).choice(known, min(len(known), _SCORED_ROWS), False))
    k, queries = min(VOTERS + 1, len(known)), positions[rows]

    def nearest(start: int, stop: int) -> tuple[Array, Array]:
        part = known[start:stop]
        tree = KDTree(positions[part], leafsize=128, balanced_tree=False, compact_nodes=False)
        distances, found = tree.query(queries, k)
        return part[found], distances

    # A tree for each part of the rows, as one thread builds a tree.
    parts = run_chunks(nearest, len(known), even_chunk(len(known), _TREE_ROWS, most_tasks=8))
    found, distances = map(np.hstack, zip(*parts, strict=True))
    found = np.take_along_axis(found, np.argsort(distances, axis=1, kind="stable")[:, 1:k], axis=1)
    in_map, in_data = (
        1 + _MIN_ERROR - prediction_score(column.target, rows, neighbors)
        for neighbors in (found, column.neighbors[rows])
    )
    return float(np.log(in_map / in_data))
