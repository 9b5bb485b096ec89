"""Graphs drawn from the posterior under each prior, on points of uneven density."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.sparse.csgraph import connected_components

import steermap as sm
from benchmarks.reproduce.results import Check, Claim, Result, markdown
from benchmarks.reproduce.study import Study
from steermap.plots.canvas import new_axes
from steermap.validation.matrix import Array

DATA_SETS = ()

PRIORS = {"B": "independent edges", "D": "one edge from each point", "E": "N edges in all"}
N_DRAWS, BANDWIDTH = 200, 0.4
# The rules, set before the first run.
OUTLYING_SHARE, NEGLECT = 0.2, 2


def run(study: Study) -> Result:
    X = make_points()
    gaps = sm.neighbor_graph(X, n_neighbors=5).distances.mean(axis=1)
    outlying = gaps > np.quantile(gaps, 1 - OUTLYING_SHARE)
    axes = new_axes(len(PRIORS), (4.2, 3.6))
    rows, alone = [], {}
    for ax, (prior, meaning) in zip(axes, PRIORS.items(), strict=True):
        graphs = [
            sm.coupling.draw_graph(X, prior, bandwidth=BANDWIDTH, random_state=seed)
            for seed in range(N_DRAWS)
        ]
        _draw(ax, X, graphs[0], f"{prior}: {meaning}")
        chances = np.mean([_isolated(graph) for graph in graphs], axis=0)
        alone[prior] = chances[outlying].mean(), chances[~outlying].mean()
        edges = np.mean([graph.sum() for graph in graphs])
        pieces = np.mean([connected_components(graph, directed=False)[0] for graph in graphs])
        rows.append([prior, f"{edges:.0f}", f"{pieces:.0f}", *(f"{s:.0%}" for s in alone[prior])])
    study.save_figure("priors", axes[0])

    headings = ["prior", "edges", "components", "outliers with no edge", "others with no edge"]
    outliers, others = alone["E"]
    checks = [
        Check(outliers >= NEGLECT * others, f"under E, {outliers:.0%} against {others:.0%}"),
        Check(alone["D"][0] == 0, f"under D, {alone['D'][0]:.0%}"),
    ]
    return Result(
        {f"Graphs on {len(X)} points": markdown(headings, rows)},
        [Claim("Priors: E neglects outliers, and D does not", checks)],
    )


def make_points() -> Array:
    """Three clusters in the plane, from tight to loose."""
    rng = np.random.default_rng(0)
    clusters = ((0, 0), 0.4), ((3, 3), 0.7), ((6, 0), 1.1)
    return np.vstack([rng.normal(centre, spread, (40, 2)) for centre, spread in clusters])


def _isolated(graph: Any) -> Array:
    return graph.sum(axis=0) + graph.sum(axis=1) == 0


def _draw(ax: Axes, X: Array, graph: Any, title: str) -> None:
    ends = np.column_stack(graph.nonzero())
    ax.add_collection(LineCollection(list(X[ends]), colors="#667", linewidths=0.8))
    alone = _isolated(graph)
    ax.scatter(X[~alone, 0], X[~alone, 1], s=12, color="tab:blue", zorder=2)
    ax.scatter(X[alone, 0], X[alone, 1], s=18, color="tab:red", marker="x", linewidths=1, zorder=2)
    ax.set(title=title, aspect="equal", xticks=[], yticks=[])
