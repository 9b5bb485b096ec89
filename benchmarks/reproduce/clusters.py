"""The large-scale deficiency: t-SNE keeps each cluster, and PCA keeps where the clusters lie."""

import numpy as np

import steermap as sm
from benchmarks.reproduce.results import Check, Claim, Result, markdown
from benchmarks.reproduce.study import Study, compare_all
from steermap.plots.canvas import new_axes
from steermap.validation.matrix import Array

DATA_SETS = ()

N_CLUSTERS, ROWS_EACH, N_FEATURES, SIDE = 12, 80, 10, 100.0
# The rules, set before the first run.
SMALL_K, LARGE_KS, LEAD = 10, (N_CLUSTERS * ROWS_EACH // 4, N_CLUSTERS * ROWS_EACH // 2), 0.01


def run(study: Study) -> Result:
    methods = {"PCA": sm.PCA(), "t-SNE, random start": sm.TSNE(init="random")}
    comparison = compare_all(*make_clusters(), methods, study.seeds, SMALL_K)
    study.save_maps("clusters-maps", comparison, across=2)
    curves = sm.plot_curves(comparison, "r_nx", ax=new_axes(1, (6.4, 3.3)))
    study.save_figure("clusters-curves", curves[0])

    sizes = SMALL_K, *LARGE_KS
    pca, tsne = (
        {k: np.median([run.at(k)["r_nx"] for run in runs.values()]) for k in sizes}
        for runs in comparison.curves.values()
    )
    rows = [
        [method, *(f"{values[k]:.3f}" for k in sizes)]
        for method, values in zip(methods, (pca, tsne), strict=True)
    ]

    def leads(first: dict[int, float], second: dict[int, float], k: int) -> Check:
        return Check(first[k] - second[k] >= LEAD, f"R_NX({k}): {first[k]:.3f} to {second[k]:.3f}")

    return Result(
        {"R_NX on clusters": markdown(["method", *(f"K = {k}" for k in sizes)], rows)},
        [
            Claim("Clusters: t-SNE beats PCA at small K", [leads(tsne, pca, SMALL_K)]),
            Claim("Clusters: PCA beats t-SNE at large K", [leads(pca, tsne, k) for k in LARGE_KS]),
        ],
    )


def make_clusters() -> tuple[Array, Array]:
    """Round clusters whose centres lie at random in a plane, so that a flat map could be right."""
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(N_CLUSTERS), ROWS_EACH)
    X = rng.standard_normal((len(y), N_FEATURES))
    X[:, :2] += rng.uniform(0, SIDE, (N_CLUSTERS, 2))[y]
    return X, y
