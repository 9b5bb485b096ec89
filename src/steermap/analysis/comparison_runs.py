"""Fit a compared method for each seed, score its maps, and collect all that in one result."""

import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from steermap.analysis.comparison_result import Comparison
from steermap.analysis.fitting import (
    fit_map,
    unfitted_copy,
)
from steermap.indicators.curves import Curves, compute_curves, figure_sample_size
from steermap.indicators.inputs import scoring_inputs
from steermap.indicators.predictions import R2_SCORES
from steermap.indicators.quality import SCORES, Quality, compute_quality
from steermap.indicators.sampling import SampleSize
from steermap.methods.base import Embedding
from steermap.methods.neighborhoods import neighborhood_size
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import as_generator
from steermap.validation.targets import Measurements

# As a share of the map's range. It allows for an eigensolver, whose seed sets only its start.
_SAME_MAP_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Run:
    embedding: Array
    quality: Quality
    curves: Curves
    seconds: float


@dataclass(frozen=True)
class Scorer:
    """Scores every map on the same rows, with the same draws."""

    data: Space
    labels: Labels | None
    values: Measurements | None
    k: int
    sample_size: SampleSize
    seed: int

    def score(self, Z: Any, seconds: float) -> Run:
        inputs = scoring_inputs(self.data, Z, self.labels, self.values)
        quality = compute_quality(inputs, self.k, self.sample_size, as_generator(self.seed))
        size = figure_sample_size(inputs.n_rows) if self.sample_size == "auto" else self.sample_size
        curves = compute_curves(inputs, size, as_generator(self.seed))
        return Run(inputs.layout.matrix, quality, curves, seconds)


def seeded_runs(
    model: Any,
    X: Any,
    y: Any,
    graph: NeighborGraph | None,
    seeds: list[int],
    scorer: Scorer,
) -> Iterator[tuple[int, Run]]:
    """Fit each seed, but stop refitting a deterministic model or one that repeats its map."""
    last, repeats = None, False
    for seed in seeds:
        if last is None or not repeats:
            copy = unfitted_copy(model)
            if names := _seed_parameters(copy):
                copy.set_params(**dict.fromkeys(names, seed))
            start = time.perf_counter()
            Z = fit_map(copy, X, deepcopy(y), graph)
            run = scorer.score(Z, time.perf_counter() - start)
            repeats = _is_deterministic(model) or (last is not None and _same_map(last, run))
            last = run
        yield seed, last


def _is_deterministic(model: Any) -> bool:
    """Our estimators declare it. Another library's is deterministic if it takes no seed."""
    return model.is_deterministic if isinstance(model, Embedding) else not _seed_parameters(model)


def _same_map(first: Run, second: Run) -> bool:
    a, b = first.embedding, second.embedding
    return a.shape == b.shape and bool(np.abs(a - b).max() <= _SAME_MAP_TOLERANCE * np.ptp(a))


def _seed_parameters(model: Any) -> list[str]:
    """Return the names of the model's `random_state` and of those of any pipeline steps."""
    names = model.get_params() if hasattr(model, "get_params") else ()
    return [name for name in names if name.split("__")[-1] == "random_state"]


def collected(
    runs: dict[str, dict[int, Run]],
    failures: dict[str, str],
    models: dict[str, Any],
    scorer: Scorer,
) -> Comparison:
    flat = [(name, seed, run) for name, seeds in runs.items() for seed, run in seeds.items()]
    r2_scores = () if scorer.values is None else R2_SCORES
    rows = [
        [
            name,
            seed,
            *(getattr(run.quality, s) for s in SCORES),
            run.curves.auc["r_nx"],
            run.seconds,
            *(getattr(run.quality, s) for s in r2_scores),
        ]
        for name, seed, run in flat
    ]
    numbers = (*SCORES, "auc_r_nx", "seconds", *r2_scores)
    schema = {"method": pl.String, "seed": pl.Int64} | dict.fromkeys(numbers, pl.Float64)
    return Comparison(
        table=pl.DataFrame(rows, schema, orient="row"),
        maps={name: {s: run.embedding for s, run in runs[name].items()} for name in runs},
        curves={name: {s: run.curves for s, run in runs[name].items()} for name in runs},
        neighborhood_sizes={n: size for n in runs if (size := neighborhood_size(models[n]))},
        failures=failures,
        labels=None if scorer.labels is None else scorer.labels.decode(scorer.labels.codes),
        k=scorer.k,
        sampled=any(run.quality.sampled or run.curves.sampled for _, _, run in flat),
        values=None if scorer.values is None else scorer.values.values,
    )
