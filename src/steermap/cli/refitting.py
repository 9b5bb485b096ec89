"""The shuffle test and the twin test, as `steermap map` runs them after a fit."""

from dataclasses import replace
from typing import Any

from steermap.cli.console import say
from steermap.cli.findings import Findings
from steermap.indicators.shuffle import shuffle_test
from steermap.indicators.twin import MIN_ROWS_TO_SPLIT, twin_test
from steermap.io.dataset import Dataset
from steermap.methods.neighborhoods import neighbors_used

_MOST_ROWS_TESTED = 20_000


def with_tests(findings: Findings, model: Any, asked: bool | None, seed: int) -> Findings:
    """Add both tests where they apply. `asked` is --shuffle-test, or None if it was not given."""
    X, labels = findings.dataset.matrix, findings.dataset.labels
    if not _are_wanted(model, findings.dataset, asked) or labels is None:
        return findings
    graph = findings.graph if neighbors_used(model) else None
    say("Fitting again on shuffled labels, to see whether the method invents classes.")
    shuffle = shuffle_test(model, X, labels, findings.quality.k, graph=graph, random_state=seed)
    if labels.counts.max() < MIN_ROWS_TO_SPLIT:
        say(f"No twin test: it needs a class of at least {MIN_ROWS_TO_SPLIT} rows.")
        return replace(findings, shuffle=shuffle)
    say("Fitting again with the largest class split at random, to see whether the halves part.")
    twin = twin_test(model, X, labels, graph=graph, random_state=seed)
    return replace(findings, shuffle=shuffle, twin=twin)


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
