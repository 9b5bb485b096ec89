"""The shuffle test and the twin test, as `steermap map` runs them after a fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.base import clone

from steermap.cli.console import say
from steermap.cli.findings import Findings
from steermap.methods.neighborhoods import neighbors_used
from steermap.methods.steermap import SteerMap
from steermap.runtime.background import in_background
from steermap.runtime.threads import thread_count, using_threads
from steermap.tables.dataset import Dataset
from steermap.workflows.shuffle import shuffle_test
from steermap.workflows.twin import MIN_ROWS_TO_SPLIT, twin_test

_MOST_ROWS_TESTED = 20_000
# A fit of so few rows cannot keep the cores busy, and is over too soon to need a progress bar.
_MOST_ROWS_SIDE_BY_SIDE = 5_000
_SHUFFLING = "Fitting again on shuffled labels, to see whether the method invents classes."
_SPLITTING = "Fitting again with the largest class split at random, to see whether the halves part."


def with_tests(findings: Findings, model: Any, asked: bool | None, seed: int) -> Findings:
    """Add both tests where they apply. `asked` is --shuffle-test, or None if it was not given."""
    X, labels = findings.dataset.matrix, findings.dataset.labels
    if not _are_wanted(model, findings.dataset, asked) or labels is None:
        return findings
    graph = findings.graph if neighbors_used(model) else None
    given: dict[str, Any] = {"X": X, "y": labels, "graph": graph, "random_state": seed}
    run_shuffle: Callable[[Any], Any] = partial(shuffle_test, k=findings.quality.k, **given)
    run_twin: Callable[[Any], Any] = partial(twin_test, **given)
    can_split = labels.counts.max() >= MIN_ROWS_TO_SPLIT
    say(_SHUFFLING)
    if can_split and isinstance(model, SteerMap) and X.shape[0] <= _MOST_ROWS_SIDE_BY_SIDE:
        say(_SPLITTING)
        with using_threads(model.n_jobs):
            quiet = clone(model).set_params(verbose=False, n_jobs=max(1, thread_count() // 2))
            with in_background(partial(run_twin, quiet)) as twin:
                shuffle = run_shuffle(quiet)
        return replace(findings, shuffle=shuffle, twin=twin.result())
    shuffle = run_shuffle(model)
    if not can_split:
        say(f"No twin test: it needs a class of at least {MIN_ROWS_TO_SPLIT} rows.")
        return replace(findings, shuffle=shuffle)
    say(_SPLITTING)
    return replace(findings, shuffle=shuffle, twin=run_twin(model))


def _are_wanted(model: Any, dataset: Dataset, asked: bool | None) -> bool:
    if asked is False:
        return False
    if not model.uses_labels:
        if asked:
            say(f"No shuffle test or twin test: {type(model).__name__} never sees the labels.")
        return False
    if dataset.labels is None:
        if dataset.target is not None:
            say("No shuffle test or twin test: they need classes. Compare the two R² instead.")
        elif asked:
            say("No shuffle test or twin test: there is no --label.")
        return False
    if asked is None and len(dataset.ids) > _MOST_ROWS_TESTED:
        say(
            f"No shuffle test or twin test above {_MOST_ROWS_TESTED:,} rows. "
            "--shuffle-test asks for both."
        )
        return False
    return bool(dataset.labels.known.sum() > 1)
