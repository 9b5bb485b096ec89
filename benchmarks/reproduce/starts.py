"""How much of the large scale t-SNE keeps from a random, a PCA and a ccPCA start."""

from itertools import pairwise

import numpy as np
import polars as pl

import steermap as sm
from benchmarks.reproduce.results import Check, Claim, Result, markdown
from benchmarks.reproduce.study import Study, compare_all

DATA_SETS = ("fashion_pca50",)

N_ROWS, MAX_SEEDS, N_SCORED = 10_000, 5, 2000
STARTS = {"random": "random", "PCA": "pca", "ccPCA": "ccpca"}
RATES: dict[str, float | str] = {"rate 50": 50, "default rate": sm.TSNE().learning_rate}
GLOBAL_WEIGHT = 0.0005
PUBLISHED = {"random": (27.2, 12.3), "PCA": (36.9, 28.5), "ccPCA": (41.6, 35.7)}
# The rule, set before the first run: the least lead that counts, in 100 · R_NX.
LEAD = 1.0

_SIZES = {"N/4": N_ROWS // 4, "N/2": N_ROWS // 2}


def run(study: Study) -> Result:
    X, y = (array[-N_ROWS:] for array in study.load("fashion_pca50"))
    methods = {
        f"{start}, {rate}": sm.TSNE(init=init, learning_rate=value)
        for rate, value in RATES.items()
        for start, init in STARTS.items()
    }
    for start in "PCA", "ccPCA":
        methods[f"{start}, global_weight"] = sm.TSNE(
            init=STARTS[start], global_weight=GLOBAL_WEIGHT
        )
    comparison = compare_all(X, y, methods, min(study.seeds, MAX_SEEDS), 30, N_SCORED)
    study.save_maps("starts", comparison, across=3)

    runs = [curves for by_seed in comparison.curves.values() for curves in by_seed.values()]
    table = comparison.table.select("method", "seed", "recall").with_columns(
        pl.Series(name, [100 * curves.at(k)["r_nx"] for curves in runs])
        for name, k in _SIZES.items()
    )
    study.save_table("starts", table)
    values = {method: table.filter(method=method) for method in methods}
    rows = [
        [method, *(_spread(seeds[size]) for size in _SIZES), f"{np.median(seeds['recall']):.3f}"]
        for method, seeds in values.items()
    ]
    rows += [[f"{start}, published", *map(str, pair), ""] for start, pair in PUBLISHED.items()]
    headings = ["start", *(f"100 · R_NX({size})" for size in _SIZES), "recall at k = 30"]
    claims = [
        Claim(
            f"Starts, {rate}: {better} keeps the large scale better than {worse}",
            [_leads(values[f"{better}, {rate}"], values[f"{worse}, {rate}"], k) for k in _SIZES],
        )
        for rate in RATES
        for worse, better in pairwise(STARTS)
    ]
    return Result({"Starts of t-SNE": markdown(headings, rows)}, claims)


def _spread(values: pl.Series) -> str:
    least, median, most = np.quantile(values, [0, 0.5, 1])
    return f"{median:.1f}" + (f" ({least:.1f} to {most:.1f})" if most > least else "")


def _leads(better: pl.DataFrame, worse: pl.DataFrame, size: str) -> Check:
    first, second = np.median(better[size]), np.median(worse[size])
    return Check(bool(first - second >= LEAD), f"at {size}, {first:.1f} to {second:.1f}")
