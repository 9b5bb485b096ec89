"""`compare`: several methods on one data set, or one on two spaces, all scored the same way."""

import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from steermap.analysis.alignment import aligned
from steermap.analysis.comparison_result import Comparison
from steermap.analysis.fitting import (
    accepts_continuous_target,
    as_y,
    declare_target,
    fit_map,
    unfitted_copy,
)
from steermap.analysis.of_data import REPORTED_NEIGHBORS
from steermap.indicators.curves import Curves, compute_curves, figure_sample_size
from steermap.indicators.inputs import data_space, labels_and_values, nearest_rows, scoring_inputs
from steermap.indicators.overlap import check_comparable, compute_overlap
from steermap.indicators.predictions import R2_SCORES
from steermap.indicators.quality import SCORES, Quality, compute_quality, usable_k
from steermap.indicators.sampling import SampleSize, check_sample_size
from steermap.methods.base import Embedding
from steermap.methods.neighborhoods import neighborhood_size, neighbors_used
from steermap.methods.registry import make_method
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.precomputed import tabulated
from steermap.neighbors.space import Metric, Space
from steermap.runtime.notices import warn
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import as_generator, check_choice, check_whole
from steermap.validation.targets import Measurements, TargetKind

Seeds: TypeAlias = int | Iterable[int]

_DEFAULT_METHODS_WITHOUT_LABELS = ("pca", "tsne", "umap", "nerv", "steermap")
_DEFAULT_METHODS_WITH_LABELS = ("pca", "tsne", "umap", "classnerv", "supervisedumap", "steermap")
# As a share of the map's range. It allows for an eigensolver, whose seed sets only its start.
_SAME_MAP_TOLERANCE = 1e-9


def compare(
    X: Any = None,
    y: Any = None,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    seeds: Seeds | Mapping[str, Seeds] = 1,
    *,
    spaces: Mapping[str, Any] | None = None,
    target: TargetKind | Sequence[TargetKind] = "auto",
    color: Any = None,
    k: int = 30,
    metric: Metric = "euclidean",
    without_labels: Collection[str] = (),
    sample_size: SampleSize = "auto",
    graph: NeighborGraph | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Comparison:
    """Map the same data with several methods and seeds, and score every map.

    The methods share one neighbour search. A deterministic method is fitted once and listed under
    every seed, and a method that gives the same map for two seeds is not fitted again. If a method
    fails, a warning is given and the others continue.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features), optional
        The data, or the matrix of all its distances if `metric="precomputed"`. Leave it out if
        you give `spaces`.
    y : array-like of shape (n_samples,) or (n_samples, 2), optional
        A class or a number for each row, or one column of each. It steers the supervised methods,
        and every map is scored on it.
    methods : iterable or dict of str or estimator, optional
        Method names such as "tsne", or estimators from any library, which are copied. The keys of a
        dict name the results. The default is PCA, t-SNE, UMAP, NeRV and SteerMap; with classes,
        ClassNeRV and supervised UMAP replace NeRV.
    seeds : int, iterable of int or dict, default=1
        The number of seeds, counted from 0, or the seeds themselves. A dict gives either for each
        method; a method that it leaves out gets one seed.
    spaces : dict of str to array-like or sparse matrix, optional
        Two embeddings of the same rows, by name, to compare in place of methods. One method, by
        default SteerMap, maps each without `y`, and each map is scored on its own space. The
        second map is turned, mirrored and scaled to lie on the first. The result has `overlap`.
    target : {"auto", "classes", "continuous"} or list of these, default="auto"
        What `y` holds; a list gives the kind of each column. "auto" treats numbers as continuous
        if they take many different values and do not look like class codes.
    color : array-like of shape (n_samples,), optional
        Classes or numbers that no method sees. They are scored if `y` has no column of their kind.
    k : int, default=30
        The neighbourhood size of the scores.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
        It is used for the scores, and by the methods that are given by name.
    without_labels : collection of str, default=()
        The methods to fit without `y`. Estimators from other libraries may need this: umap-learn's
        UMAP, for example, is supervised whenever it is given labels.
    sample_size : int, "auto" or None, default="auto"
        The number of rows to score. None scores every row. "auto" samples rows for the curves above
        4,000 rows, and for the scores above 20,000.
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, or in the first of `spaces`, if they are already known.
        This saves the search.
    random_state : int, default=0
        Seeds the scoring only. `seeds` seeds the fits.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.
    verbose : bool, default=False
        Whether to print each fit and its time on stderr.

    Returns
    -------
    Comparison
        The maps, their curves and a table of scores. `plot`, `plot_curves`, `plot_tradeoffs` and
        `report` draw it.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = sm.compare(X, y, methods=["pca", sm.TSNE(perplexity=20)])
    >>> result.medians["method"].to_list()
    ['pca', 'tsne']
    """
    check_sample_size(sample_size)
    check_whole("random_state", random_state, least=0)
    with using_threads(n_jobs):
        given = _as_inputs(X, spaces)
        searched = {
            name: data_space(matrix, metric, known)
            for (name, matrix), known in zip(given.items(), [graph, None], strict=False)
        }
        space = next(iter(searched.values()))
        if spaces is not None:
            check_comparable(searched)
        labels, values = labels_and_values(y, space.n_rows, target)
        color_labels, color_values = labels_and_values(color, space.n_rows, "auto")
        if spaces is not None:
            # The same labels would draw both maps alike, whatever their spaces.
            methods, without_labels = dict.fromkeys(given, _only_model(methods, metric)), given
        elif methods is None:
            methods = (
                _DEFAULT_METHODS_WITHOUT_LABELS if labels is None else _DEFAULT_METHODS_WITH_LABELS
            )
        models = _as_models(methods, metric)
        seeds_of = _seeds_by_method(seeds, models)
        for name in without_labels:
            check_choice("each of without_labels", name, models)
        k = usable_k(k, space.n_rows)
        graphs = {key: _shared_graph(s, models.values(), metric) for key, s in searched.items()}
        scored = labels or color_labels, values or color_values
        scorers = {
            key: _Scorer(tabulated(each), *scored, k, sample_size, random_state)
            for key, each in searched.items()
        }

        runs: dict[str, dict[int, _Run]] = {}
        failures: dict[str, str] = {}
        steered = []
        for name, model in models.items():
            unsupervised = name in without_labels or _ignores_labels(model)
            key = "X" if spaces is None else name
            data, scorer = given[key], scorers[key]
            shared = graphs[key] if _neighbors_needed(model, metric, data.shape[0]) else None
            try:
                _check_input_kind(model, metric)
                steering = (
                    None if unsupervised else _steering(model, labels, values, target == "auto")
                )
                steered += [name] * (steering is not None)
                for seed, run in _runs(model, data, steering, shared, seeds_of[name], scorer):
                    runs.setdefault(name, {})[seed] = run
                    if verbose:
                        print(f"{name}, seed {seed}: {run.seconds:.2f} s", file=sys.stderr)
            except Exception as error:  # Any library's estimator may raise anything.
                if spaces is not None:  # One space alone is no comparison.
                    raise
                failures[name] = str(error) or type(error).__name__
        comparison = replace(_collect(runs, failures, models, scorer), steered=steered)
        if spaces is not None:
            comparison = _of_spaces(comparison, searched)
    for name, reason in failures.items():
        warn(f"{name} failed, and the comparison went on without it: {reason}")
    return comparison


def _as_inputs(X: Any, spaces: Any) -> dict[str, Any]:
    if (X is None) == (spaces is None):
        raise ValueError("give either X, to compare methods, or spaces, to compare two embeddings")
    if spaces is None:
        return {"X": X}
    if not isinstance(spaces, Mapping) or len(set(map(str, spaces))) != 2:
        raise ValueError('spaces must be a dict of two embeddings, such as {"old": A, "new": B}')
    return {str(name): matrix for name, matrix in spaces.items()}


def _only_model(methods: Any, metric: Metric) -> Any:
    models = _as_models("steermap" if methods is None else methods, metric)
    if len(models) > 1:
        raise ValueError(f"both spaces are mapped by one method; got {', '.join(models)}")
    return next(iter(models.values()))


def _of_spaces(comparison: Comparison, spaces: dict[str, Space]) -> Comparison:
    """Add what the two spaces agree on, and lay every map on the first."""
    first, second = spaces.values()
    reference = next(Z for by_seed in comparison.maps.values() for Z in by_seed.values())
    maps = {
        name: {seed: Z if Z is reference else aligned(Z, reference) for seed, Z in by_seed.items()}
        for name, by_seed in comparison.maps.items()
    }
    width = min(max(comparison.k, REPORTED_NEIGHBORS), first.n_rows - 1)
    neighbors = {name: nearest_rows(space, width).indices for name, space in spaces.items()}
    overlap = compute_overlap(first, second, comparison.k)
    return replace(comparison, maps=maps, overlap=overlap, _neighbors=neighbors)


@dataclass(frozen=True)
class _Run:
    embedding: Array
    quality: Quality
    curves: Curves
    seconds: float


@dataclass(frozen=True)
class _Scorer:
    """Scores every map on the same rows, with the same draws."""

    data: Space
    labels: Labels | None
    values: Measurements | None
    k: int
    sample_size: SampleSize
    seed: int

    def score(self, Z: Any, seconds: float) -> _Run:
        inputs = scoring_inputs(self.data, Z, self.labels, self.values)
        quality = compute_quality(inputs, self.k, self.sample_size, as_generator(self.seed))
        size = figure_sample_size(inputs.n_rows) if self.sample_size == "auto" else self.sample_size
        curves = compute_curves(inputs, size, as_generator(self.seed))
        return _Run(inputs.layout.matrix, quality, curves, seconds)


def _steering(model: Any, labels: Labels | None, values: Measurements | None, guessed: bool) -> Any:
    """Return the y for `model`, and declare its kind. A model with one column gets the classes."""
    if accepts_continuous_target(model):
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
    scorer: _Scorer,
) -> Iterator[tuple[int, _Run]]:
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


def _same_map(first: _Run, second: _Run) -> bool:
    a, b = first.embedding, second.embedding
    return a.shape == b.shape and bool(np.abs(a - b).max() <= _SAME_MAP_TOLERANCE * np.ptp(a))


def _seed_parameters(model: Any) -> list[str]:
    """Return the names of the model's `random_state` and of those of any pipeline steps."""
    names = model.get_params() if hasattr(model, "get_params") else ()
    return [name for name in names if name.split("__")[-1] == "random_state"]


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


def _as_models(methods: Any, metric: Metric) -> dict[str, Any]:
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


def _as_model(method: Any, metric: Metric) -> Any:
    if not isinstance(method, str):
        return unfitted_copy(method)
    model: Any = make_method(method)
    return model.set_params(metric=metric) if hasattr(model, "metric") else model


def _check_input_kind(model: Any, metric: Metric) -> None:
    """A method that needs features would silently treat a distance matrix as features."""
    if metric == "precomputed" and isinstance(model, Embedding) and not _uses(model, metric):
        raise ValueError(f'{type(model).__name__} does not have metric="precomputed"')


def _ignores_labels(model: Any) -> bool:
    return isinstance(model, Embedding) and not model.uses_labels


def _uses(model: Embedding, metric: Metric) -> bool:
    try:
        return hasattr(model, "metric") and model._metric == metric
    except ValueError:  # Its fit raises this again, and is then listed among the failures.
        return False


def _neighbors_needed(model: Any, metric: Metric, n_rows: int) -> int:
    """How many of the shared neighbours the model would use; 0 if it must find its own."""
    shares = isinstance(model, Embedding) and _uses(model, metric)
    return neighbors_used(model, n_rows) if shares else 0


def _shared_graph(space: Space, models: Iterable[Any], metric: Metric) -> NeighborGraph | None:
    needed = max(_neighbors_needed(model, metric, space.n_rows) for model in models)
    widest = min(needed, space.n_rows - 1)
    return nearest_rows(space, widest) if widest else None


def _collect(
    runs: dict[str, dict[int, _Run]],
    failures: dict[str, str],
    models: dict[str, Any],
    scorer: _Scorer,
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
