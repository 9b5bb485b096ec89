"""The report's confusion matrix and suspect labels, which come from the data alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from steermap.coupling.affinities import Entropic
from steermap.groups.markers import Features
from steermap.indicators.audit import PERPLEXITY, LabelAudit, audit_labels
from steermap.indicators.confusion import count_votes
from steermap.indicators.votes import cast_votes
from steermap.neighbors.space import Space
from steermap.neighbors.votes import VOTERS
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array

# A larger confusion matrix cannot be read, and so many classes are more likely row names.
MAX_CLASSES = 500


@dataclass(frozen=True)
class Evidence:
    """For each row: the class that its neighbours vote for, and the result of the audit.

    `order` lists the classes with confused classes next to each other, and `suspects` the
    rows whose labels are probably wrong, the most suspect first.
    """

    labels: Labels
    votes: Array
    order: Array
    scores: dict[str, Array]
    suspects: Array
    suggested: Labels

    @cached_property
    def tally(self) -> Counter[tuple[int, int]]:
        """How many rows of each class have each vote."""
        voted = self.votes != UNLABELLED
        return Counter(
            zip(self.labels.codes[voted].tolist(), self.votes[voted].tolist(), strict=True)
        )

    @property
    def n_outvoted(self) -> int:
        """The number of rows off the diagonal of the confusion matrix."""
        return sum(count for (actual, voted), count in self.tally.items() if actual != voted)


def gather_evidence(
    space: Space, labels: Labels | None, audit: LabelAudit | None, features: Features | None
) -> Evidence | None:
    """Return None without labels, with a single class, or with too many classes."""
    if labels is None or not 2 <= np.count_nonzero(labels.counts) <= MAX_CLASSES:
        return None
    if audit is None:
        # Searched here, so that the votes and the page find the same graph in the space's cache.
        graph = space.neighbors(Entropic(PERPLEXITY).n_neighbors)
        audit = audit_labels(space.matrix, labels, metric=space.metric, graph=graph)
    n_voters = min(VOTERS, int(labels.known.sum()) - 1)
    votes = cast_votes(space, labels, n_voters, np.random.default_rng(0))
    order = _codes(count_votes(labels, votes).classes, labels)
    suggested = Labels(_codes(audit.suggestions, labels), labels.classes)
    scores = {name: getattr(audit, name) for name in ("error_score", "confidence", "outlier_score")}
    scores = {name: values for name, values in scores.items() if values is not None}
    suspects = audit.suspects
    if features is not None and not sparse.issparse(features.values):
        # A row without any value was filled in, which says nothing about its label.
        suspects = suspects[~np.isnan(features.values[suspects]).all(axis=1)]
    scores["label_suspicion"] = audit.suspicion
    return Evidence(labels, votes, order, scores, suspects, suggested)


def _codes(names: Array, labels: Labels) -> Array:
    code_of = {name: code for code, name in enumerate(labels.classes.tolist())}
    return np.array([code_of.get(name, UNLABELLED) for name in names.tolist()], dtype=np.int32)
