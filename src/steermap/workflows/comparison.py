"""`compare`: several methods and seeds on one data set, scored alike."""

import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from steermap.indicators.curves import Curves, quick_sample, subject_curves
from steermap.indicators.quality import SCORES, Quality, assess_subject, usable_k
from steermap.indicators.regression import R2_SCORES
from steermap.indicators.sampling import SampleSize, check_sample_size
from steermap.indicators.subject import as_subject, data_space, labels_and_values, nearest_rows
from steermap.methods.base import Embedding
from steermap.methods.neighborhoods import neighborhood_size, neighbors_used
from steermap.methods.registry import make_method
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.precomputed import tabulated
from steermap.neighbors.space import Space
from steermap.runtime.notices import warn
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import as_generator, check_choice, check_whole
from steermap.validation.targets import Measurements
from steermap.workflows.fitting import as_y, declare_target, fit_map, takes_numbers, unfitted_copy

Seeds: TypeAlias = int | Iterable[int]

_WITHOUT_LABELS = ("pca", "tsne", "umap", "nerv", "steermap")
_WITH_LABELS = ("pca", "tsne", "umap", "classnerv", "supervisedumap", "steermap")


class Band(NamedTuple):
    """One indicator along `k`, over the seeds of one method."""

    k: Array
    minimum: Array
    median: Array
    maximum: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes:
        table: a Polars frame with a row for each method and seed: `method`, `seed`, the scores
            of `assess` at `k`, `auc_r_nx`, and the `seconds` of the fit, less the shared search.
            With a continuous target, `knn_r2` and `data_knn_r2` follow.
        maps, curves: by method and then by seed, as in `maps["tsne"][0]`.
        neighborhood_sizes: the perplexity or `n_neighbors` of each method that has one.
        failures: why a method stopped. Any seeds that it had finished are kept.
        labels: for colouring the maps; None if there were none.
        sampled: whether the scores come from a sample of rows, the same one for every map.
        values: the continuous target, with NaN where it is missing; None if there was none.
    """

    table: pl.DataFrame
    maps: dict[str, dict[int, Array]] = field(repr=False)
    curves: dict[str, dict[int, Curves]] = field(repr=False)
    neighborhood_sizes: dict[str, float] = field(repr=False)
    failures: dict[str, str]
    labels: Array | None = field(repr=False)
    k: int
    sampled: bool
    values: Array | None = field(default=None, repr=False)

    @property
    def medians(self) -> pl.DataFrame:
        """The table with one row for each method."""
        return self.table.group_by("method", maintain_order=True).agg(pl.exclude("seed").median())

    def band(self, method: str, indicator: str) -> Band:
        """The least, median and greatest value of one of the curves, over the seeds."""
        runs = list(self.curves[check_choice("method", method, self.curves)].values())
        check_choice("indicator", indicator, runs[0].auc)
        values = np.array([getattr(run, indicator) for run in runs])
        return Band(runs[0].k, values.min(axis=0), np.median(values, axis=0), values.max(axis=0))


def compare(
    X: Any,
    y: Any = None,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    seeds: Seeds | Mapping[str, Seeds] = 1,
    *,
    target: str | Sequence[str] = "auto",
    color: Any = None,
    k: int = 30,
    metric: Any = "euclidean",
    without_labels: Collection[str] = (),
    sample_size: SampleSize = "auto",
    graph: NeighborGraph | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Comparison:
    """Map the same data with several methods and seeds, score each map, and return a `Comparison`.

    The methods share one neighbour search. One whose map does not depend on the seed is fitted
    once, and listed under every seed. One that fails gets a warning, and the others go on.

    Args:
        methods: names such as "tsne", or estimators from any library, which are copied; or a dict
            of either, under names of your choice. By default PCA, t-SNE, UMAP, NeRV and
            SteerMap; with classes, ClassNeRV and supervised UMAP take the place of NeRV.
        seeds: how many, counted from 0; or the seeds themselves; or a dict of either by method,
            in which a method that is left out has one seed.
        color: classes or numbers that no method sees. They are scored if y has none of their kind.
        metric: the distance by which maps are scored, and that methods given by name use.
        without_labels: the methods to fit without y. Other libraries' estimators may need this:
            umap-learn's UMAP, for one, is supervised whenever it is given labels.
        sample_size: as for `assess`, but "auto" takes the curves from a sample above 4,000 rows.
        random_state: seeds the scoring alone.
        verbose: name each fit on stderr.

    The other arguments are those of `assess`.
    """
    check_sample_size(sample_size)
    check_whole("random_state", random_state, least=0)
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        labels, values = labels_and_values(y, space.n_rows, target)
        color_labels, color_values = labels_and_values(color, space.n_rows, "auto")
        if methods is None:
            methods = _WITHOUT_LABELS if labels is None else _WITH_LABELS
        models = _as_models(methods, metric)
        seeds_of = _seeds_by_method(seeds, models)
        for name in without_labels:
            check_choice("each of without_labels", name, models)
        k = usable_k(k, space.n_rows)
        graph = _shared_graph(space, models.values(), metric)
        scored = labels or color_labels, values or color_values
        judge = _Judge(tabulated(space), *scored, k, sample_size, random_state)

        runs: dict[str, dict[int, _Run]] = {}
        failures: dict[str, str] = {}
        for name, model in models.items():
            blind = name in without_labels or _ignores_labels(model)
            shared = graph if _neighbors_needed(model, metric) else None
            try:
                _check_input_kind(model, metric)
                steering = None if blind else _steering(model, labels, values, target == "auto")
                for seed, run in _runs(model, X, steering, shared, seeds_of[name], judge):
                    runs.setdefault(name, {})[seed] = run
                    if verbose:
                        print(f"{name}, seed {seed}: {run.seconds:.2f} s", file=sys.stderr)
            except Exception as error:  # Any library's estimator may raise anything.
                failures[name] = str(error) or type(error).__name__
    for name, reason in failures.items():
        warn(f"{name} failed, and the comparison went on without it: {reason}")
    return _collect(runs, failures, models, judge)


@dataclass(frozen=True)
class _Run:
    embedding: Array
    quality: Quality
    curves: Curves
    seconds: float


@dataclass(frozen=True)
class _Judge:
    """Scores every map on the same rows, with the same draws."""

    data: Space
    labels: Labels | None
    values: Measurements | None
    k: int
    sample_size: SampleSize
    seed: int

    def score(self, Z: Any, seconds: float) -> _Run:
        subject = as_subject(self.data, Z, self.labels, self.values)
        quality = assess_subject(subject, self.k, self.sample_size, as_generator(self.seed))
        size = quick_sample(subject.n_rows) if self.sample_size == "auto" else self.sample_size
        curves = subject_curves(subject, size, as_generator(self.seed))
        return _Run(subject.layout.matrix, quality, curves, seconds)


def _steering(model: Any, labels: Labels | None, values: Measurements | None, guessed: bool) -> Any:
    """The y for `model`, which is told its kind. A model that takes one column gets classes."""
    if takes_numbers(model):
        y, kind = as_y(labels, values)
        declare_target(model, kind)
        return y
    if labels is not None:
        declare_target(model, "classes")
        return labels.codes
    if values is None:
        return None
    # Where we only guessed that y is continuous, the method warns and takes it as classes.
    if isinstance(model, Embedding) and not guessed:
        raise ValueError(f"{type(model).__name__} is steered by classes only, and y is continuous")
    declare_target(model, "continuous")
    return values.values


def _runs(
    model: Any,
    X: Any,
    y: Any,
    graph: NeighborGraph | None,
    seeds: list[int],
    judge: _Judge,
) -> Iterator[tuple[int, _Run]]:
    """Fit seed after seed, until one fit draws no random number or two give the same map."""
    last, settled = None, False
    for seed in seeds:
        if last is None or not settled:
            copy, rng = unfitted_copy(model), as_generator(seed)
            ours = isinstance(copy, Embedding)
            _set_seed(copy, rng if ours else seed)
            start = time.perf_counter()
            Z = fit_map(copy, X, deepcopy(y), graph)
            run = judge.score(Z, time.perf_counter() - start)
            settled = (ours and _unused(rng, seed)) or (last is not None and _same_map(last, run))
            last = run
        yield seed, last


def _unused(rng: np.random.Generator, seed: int) -> bool:
    """Whether nothing was drawn from `rng`, and no other generator was spawned from it."""
    fresh = as_generator(seed)
    return rng.random() == fresh.random() and rng.spawn(1)[0].random() == fresh.spawn(1)[0].random()


def _same_map(first: _Run, second: _Run) -> bool:
    """Up to the tolerance of an eigensolver, whose seed picks only where it starts."""
    a, b = first.embedding, second.embedding
    return a.shape == b.shape and bool(np.abs(a - b).max() <= 1e-9 * np.ptp(a))


def _set_seed(model: Any, seed: int | np.random.Generator) -> None:
    names = model.get_params() if hasattr(model, "get_params") else ()
    if seeded := {name: seed for name in names if name.split("__")[-1] == "random_state"}:
        model.set_params(**seeded)


def _seeds_by_method(seeds: Any, names: Collection[str]) -> dict[str, list[int]]:
    if not isinstance(seeds, Mapping):
        return dict.fromkeys(names, _as_seeds(seeds))
    for name in seeds:
        check_choice("each key of seeds", name, names)
    return {name: _as_seeds(seeds.get(name, 1)) for name in names}


def _as_seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, Integral) or not isinstance(seeds, Iterable):
        return list(range(check_whole("seeds", seeds)))
    chosen = list(dict.fromkeys(check_whole("each seed", seed, least=0) for seed in seeds))
    if not chosen:
        raise ValueError("seeds is empty; give a number of seeds, or a list of them")
    return chosen


def _as_models(methods: Any, metric: Any) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        models = {str(name): _as_model(method, metric) for name, method in methods.items()}
    else:
        models = {}
        several = isinstance(methods, Iterable) and not isinstance(methods, str)
        for method in methods if several else [methods]:
            model = _as_model(method, metric)
            name, copies = type(model).__name__.lower(), 1
            while name in models:
                copies += 1
                name = f"{type(model).__name__.lower()}_{copies}"
            models[name] = model
    if not models:
        raise ValueError('methods is empty; give names such as "tsne", or estimators')
    return models


def _as_model(method: Any, metric: Any) -> Any:
    if not isinstance(method, str):
        return unfitted_copy(method)
    model: Any = make_method(method)
    return model.set_params(metric=metric) if hasattr(model, "metric") else model


def _check_input_kind(model: Any, metric: Any) -> None:
    """A method that wants features would take a matrix of distances for them, and say nothing."""
    if metric == "precomputed" and isinstance(model, Embedding) and not _uses(model, metric):
        raise ValueError(f'{type(model).__name__} does not have metric="precomputed"')


def _ignores_labels(model: Any) -> bool:
    return isinstance(model, Embedding) and not model.uses_labels


def _uses(model: Any, metric: Any) -> bool:
    return bool(getattr(model, "metric", None) == metric)


def _neighbors_needed(model: Any, metric: Any) -> int:
    """How many of the shared neighbours the model would use; 0 if it must find its own."""
    return neighbors_used(model) if isinstance(model, Embedding) and _uses(model, metric) else 0


def _shared_graph(space: Space, models: Iterable[Any], metric: Any) -> NeighborGraph | None:
    widest = min(max(_neighbors_needed(model, metric) for model in models), space.n_rows - 1)
    return nearest_rows(space, widest) if widest else None


def _collect(
    runs: dict[str, dict[int, _Run]],
    failures: dict[str, str],
    models: dict[str, Any],
    judge: _Judge,
) -> Comparison:
    flat = [(name, seed, run) for name, seeds in runs.items() for seed, run in seeds.items()]
    r2_scores = () if judge.values is None else R2_SCORES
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
        labels=None if judge.labels is None else judge.labels.decode(judge.labels.codes),
        k=judge.k,
        sampled=any(run.quality.sampled or run.curves.sampled for _, _, run in flat),
        values=None if judge.values is None else judge.values.values,
    )
