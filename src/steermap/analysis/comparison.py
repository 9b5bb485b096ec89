"""`compare`: several methods on one data set, or one on two spaces, all scored the same way."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from steermap.analysis.alignment import aligned
from steermap.analysis.compared_methods import (
    as_models,
    check_input_kind,
    ignores_labels,
    neighbors_needed,
    seeds_by_method,
    steering_for,
)
from steermap.analysis.comparison_result import Comparison
from steermap.analysis.comparison_runs import Run, Scorer, collected, seeded_runs
from steermap.analysis.of_data import REPORTED_NEIGHBORS
from steermap.indicators.inputs import data_space, labels_and_values, nearest_rows
from steermap.indicators.overlap import check_comparable, compute_overlap
from steermap.indicators.quality import usable_k
from steermap.indicators.sampling import SampleSize, check_sample_size
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.precomputed import tabulated
from steermap.neighbors.space import Metric, Space
from steermap.runtime.notices import warn
from steermap.runtime.threads import using_threads
from steermap.validation.parameters import check_choice, check_whole
from steermap.validation.targets import TargetKind

Seeds: TypeAlias = int | Iterable[int]

_DEFAULT_METHODS_WITHOUT_LABELS = ("pca", "tsne", "umap", "nerv", "steermap")
_DEFAULT_METHODS_WITH_LABELS = ("pca", "tsne", "umap", "classnerv", "supervisedumap", "steermap")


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
        models = as_models(methods, metric)
        seeds_of = seeds_by_method(seeds, models)
        for name in without_labels:
            check_choice("each of without_labels", name, models)
        k = usable_k(k, space.n_rows)
        graphs = {key: _shared_graph(s, models.values(), metric) for key, s in searched.items()}
        scored = labels or color_labels, values or color_values
        scorers = {
            key: Scorer(tabulated(each), *scored, k, sample_size, random_state)
            for key, each in searched.items()
        }

        runs: dict[str, dict[int, Run]] = {}
        failures: dict[str, str] = {}
        steered = []
        for name, model in models.items():
            unsupervised = name in without_labels or ignores_labels(model)
            key = "X" if spaces is None else name
            data, scorer = given[key], scorers[key]
            shared = graphs[key] if neighbors_needed(model, metric, data.shape[0]) else None
            try:
                check_input_kind(model, metric)
                steering = (
                    None if unsupervised else steering_for(model, labels, values, target == "auto")
                )
                steered += [name] * (steering is not None)
                for seed, run in seeded_runs(model, data, steering, shared, seeds_of[name], scorer):
                    runs.setdefault(name, {})[seed] = run
                    if verbose:
                        print(f"{name}, seed {seed}: {run.seconds:.2f} s", file=sys.stderr)
            except Exception as error:  # Any library's estimator may raise anything.
                if spaces is not None:  # One space alone is no comparison.
                    raise
                failures[name] = str(error) or type(error).__name__
        comparison = replace(collected(runs, failures, models, scorer), steered=steered)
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
    models = as_models("steermap" if methods is None else methods, metric)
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


def _shared_graph(space: Space, models: Iterable[Any], metric: Metric) -> NeighborGraph | None:
    needed = max(neighbors_needed(model, metric, space.n_rows) for model in models)
    widest = min(needed, space.n_rows - 1)
    return nearest_rows(space, widest) if widest else None
