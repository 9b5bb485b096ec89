"""The fits that follow a supervised fit: with shuffled labels, a split class and no labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.base import clone

from steermap.analysis.pipeline.hooks import Log
from steermap.analysis.pipeline.scoring import ScoredMap
from steermap.analysis.shuffle import shuffle_test
from steermap.analysis.twin import MIN_ROWS_TO_SPLIT, twin_test
from steermap.methods.neighborhoods import neighbors_used
from steermap.methods.registry import make_method
from steermap.methods.steermap import SteerMap
from steermap.runtime.arguments import argument
from steermap.runtime.background import in_background
from steermap.runtime.threads import thread_count, using_threads
from steermap.tables.dataset import Dataset
from steermap.validation.matrix import Array

# Each control takes as long as the fit itself, so larger data gets them only on request.
_MAX_ROWS_TESTED = 20_000
# A fit of so few rows cannot keep the cores busy, and is over too soon to need a progress bar.
_MAX_ROWS_IN_PARALLEL = 5_000
_SHUFFLING = "Fitting again on shuffled labels, to see whether the method invents classes."
_SPLITTING = "Fitting again with the largest class split at random, to see whether the halves part."


def with_control_fits(
    scored: ScoredMap, model: Any, asked: bool | None, seed: int, log: Log
) -> ScoredMap:
    """Add both tests where they apply. If `asked` is None, the size of the data decides."""
    X, labels = scored.dataset.X, scored.dataset.labels
    if not _are_wanted(model, scored.dataset, asked, log) or labels is None:
        return scored
    graph = scored.graph if neighbors_used(model) else None
    given: dict[str, Any] = {"X": X, "y": labels, "graph": graph, "random_state": seed}
    run_shuffle: Callable[[Any], Any] = partial(shuffle_test, k=scored.quality.k, **given)
    run_twin: Callable[[Any], Any] = partial(twin_test, **given)
    can_split = labels.counts.max() >= MIN_ROWS_TO_SPLIT
    log(_SHUFFLING)
    if can_split and isinstance(model, SteerMap) and X.shape[0] <= _MAX_ROWS_IN_PARALLEL:
        log(_SPLITTING)
        with using_threads(model.n_jobs):
            quiet = clone(model).set_params(verbose=False, n_jobs=max(1, thread_count() // 2))
            with in_background(partial(run_twin, quiet)) as twin:
                shuffle = run_shuffle(quiet)
        return replace(scored, shuffle=shuffle, twin=twin.result())
    shuffle = run_shuffle(model)
    if not can_split:
        log(f"No twin test: it needs a class of at least {MIN_ROWS_TO_SPLIT} rows.")
        return replace(scored, shuffle=shuffle)
    log(_SPLITTING)
    return replace(scored, shuffle=shuffle, twin=run_twin(model))


def unsteered_map(scored: ScoredMap, model: Any, asked: bool | None, log: Log) -> Array | None:
    """Return the map that the model, or the method that it extends, makes without labels."""
    X = scored.dataset.X
    if asked is None and X.shape[0] > _MAX_ROWS_TESTED:
        log(
            f"No map without labels above {_MAX_ROWS_TESTED:,} rows. "
            f"{argument('unsteered')} adds one to the report."
        )
        return None
    if asked is False:
        return None
    log("Fitting again without labels, to show what they did.")
    plain = clone(model)
    if model.needs_labels:
        plain = make_method(model.unsupervised_alternative.lower())
        shared = model.get_params().keys() & plain.get_params().keys()
        plain.set_params(**{name: model.get_params()[name] for name in shared})
    graph = scored.graph if 0 < neighbors_used(plain) <= scored.graph.indices.shape[1] else None
    return plain.fit(X, graph=graph).embedding_


def _are_wanted(model: Any, dataset: Dataset, asked: bool | None, log: Log) -> bool:
    if asked is False:
        return False
    if not model.uses_labels:
        if asked:
            log(f"No shuffle test or twin test: {type(model).__name__} never sees the labels.")
        return False
    if dataset.labels is None:
        if dataset.target is not None:
            log("No shuffle test or twin test: they need classes. Compare the two R² instead.")
        elif asked:
            log(f"No shuffle test or twin test: there is no {argument('label')}.")
        return False
    if asked is None and len(dataset.ids) > _MAX_ROWS_TESTED:
        log(
            f"No shuffle test or twin test above {_MAX_ROWS_TESTED:,} rows. "
            f"{argument('shuffle_test')} asks for both."
        )
        return False
    return bool(dataset.labels.known.sum() > 1)
