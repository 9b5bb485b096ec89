"""The fits that check a fit: with shuffled labels, a split class, no labels or no correction."""

import logging
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from steermap.analysis.batches import Corrected
from steermap.analysis.fitting import as_y
from steermap.analysis.of_map import MapAnalysis
from steermap.analysis.shuffle import ShuffleTestResult, shuffle_test
from steermap.analysis.twin import MIN_ROWS_TO_SPLIT, TwinTestResult, twin_test
from steermap.methods.neighborhoods import neighbors_used
from steermap.methods.registry import make_method
from steermap.methods.steermap import SteerMap
from steermap.runtime.arguments import argument
from steermap.runtime.background import in_background
from steermap.runtime.threads import thread_count
from steermap.tables.dataset import Dataset
from steermap.validation.matrix import Array
from steermap.validation.parameters import as_generator

# Each control takes as long as the fit itself, so larger data gets them in full only on request.
_MAX_ROWS_TESTED, _SAMPLED_ROWS = 20_000, 5_000
# A fit of so few rows cannot keep the cores busy, and is over too soon to need a progress bar.
_MAX_ROWS_IN_PARALLEL = 5_000

log = logging.getLogger(__name__)


def control_tests(
    result: MapAnalysis, asked: bool | None
) -> tuple[ShuffleTestResult | None, TwinTestResult | None]:
    """Run both tests where they apply. Unless they are asked for, large data gets a sample."""
    model, X, labels = result.model, result.data.X, result.data.labels
    if not _are_wanted(model, result.data, asked) or labels is None:
        return None, None
    graph = result.graph if neighbors_used(model, X.shape[0]) else None
    if asked is None and X.shape[0] > _MAX_ROWS_TESTED:
        log.info(f"The two tests use a sample of {_SAMPLED_ROWS:,} rows.")
        rows = np.sort(as_generator(result.random_state).permutation(X.shape[0])[:_SAMPLED_ROWS])
        X, labels, graph = result.space.subset(rows).matrix, labels.take(rows), None
        model = _for_rows(model, rows)
    if labels.known.sum() < 2:
        return None, None
    given: dict[str, Any] = {"graph": graph, "random_state": result.random_state}
    run_shuffle: Any = partial(shuffle_test, X=X, y=labels, k=result.quality.k, **given)
    run_twin: Any = partial(twin_test, X=X, y=labels, **given)
    log.info("Fitting again on shuffled labels, to see whether the method invents classes.")
    if labels.counts.max() < MIN_ROWS_TO_SPLIT:
        log.info(f"No twin test: it needs a class of at least {MIN_ROWS_TO_SPLIT} rows.")
        return run_shuffle(model), None
    log.info("Fitting again with the largest class split at random, to see if the halves part.")
    if not isinstance(model, SteerMap) or X.shape[0] > _MAX_ROWS_IN_PARALLEL:
        return run_shuffle(model), run_twin(model)
    quiet = clone(model).set_params(verbose=False, n_jobs=max(1, thread_count() // 2))
    with in_background(partial(run_twin, quiet)) as twin:
        return run_shuffle(quiet), twin.result()


def _for_rows(model: Any, rows: Array) -> Any:
    """Return a copy without the parameters that describe other rows."""
    copy, parameters = clone(model), model.get_params()
    if not isinstance(parameters.get("init", ""), str):
        copy.set_params(init=np.asarray(parameters["init"])[rows])
    return copy.set_params(precomputed_knn=None) if "precomputed_knn" in parameters else copy


def unsteered_map(result: MapAnalysis, asked: bool | None) -> Array | None:
    """Return the map that the model, or the method that it extends, makes without labels."""
    model, X = result.model, result.data.X
    if not (result.is_steered and _fits_again(result, asked, "unsteered", "labels")):
        return None
    plain = clone(model)
    if model.needs_labels:
        plain = make_method(model.unsupervised_alternative.lower())
        shared = model.get_params().keys() & plain.get_params().keys()
        plain.set_params(**{name: model.get_params()[name] for name in shared})
    needed = neighbors_used(plain, X.shape[0])
    graph = result.graph if 0 < needed <= result.graph.n_neighbors else None
    return plain.fit(X, graph=graph).embedding_


def uncorrected_map(result: MapAnalysis, asked: bool | None) -> Array | None:
    """Return the map that the model makes of the data before its batches were corrected."""
    model, data = result.model, result.data
    if not (
        isinstance(data, Corrected) and _fits_again(result, asked, "uncorrected", "correction")
    ):
        return None
    y = as_y(data.labels, data.target)[0] if model.uses_labels else None
    return clone(model).fit(data.uncorrected, y).embedding_


def _fits_again(result: MapAnalysis, asked: bool | None, option: str, without: str) -> bool:
    if asked is None and len(result.embedding) > _MAX_ROWS_TESTED:
        log.info(
            f"No map without {without} above {_MAX_ROWS_TESTED:,} rows. "
            f"{argument(option)} adds one to the report."
        )
        return False
    if asked is not False:
        log.info(f"Fitting again without {without}, to show the difference.")
    return asked is not False


def _are_wanted(model: Any, data: Dataset, asked: bool | None) -> bool:
    if asked is False:
        return False
    if not model.uses_labels:
        why_not = asked and f"{type(model).__name__} never sees the labels."
    elif data.labels is None and data.target is not None:
        why_not = "they need classes. Compare the two R² instead."
    elif data.labels is None:
        why_not = asked and f"there is no {argument('label')}."
    else:
        return True
    if why_not:
        log.info(f"No shuffle test or twin test: {why_not}")
    return False
