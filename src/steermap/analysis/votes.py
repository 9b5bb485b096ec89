"""The votes behind the report's confusion matrix, which come from the data alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steermap.indicators.confusion import cast_votes, count_votes
from steermap.neighbors.space import Space
from steermap.neighbors.votes import VOTERS
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array

# A larger confusion matrix cannot be read, and so many classes are more likely row names.
MAX_CLASSES = 500


@dataclass(frozen=True)
class Votes:
    """`order` lists the classes with confused classes next to each other."""

    labels: Labels
    votes: Array
    order: Array

    @cached_property
    def tally(self) -> Counter[tuple[int, int]]:
        """How many rows of each class have each vote."""
        voted, size = self.votes != UNLABELLED, len(self.labels.classes)
        counts = np.bincount(self.labels.codes[voted] * size + self.votes[voted]).tolist()
        return Counter({divmod(cell, size): count for cell, count in enumerate(counts) if count})

    @property
    def n_outvoted(self) -> int:
        """The number of rows off the diagonal of the confusion matrix."""
        return sum(count for (actual, voted), count in self.tally.items() if actual != voted)


def take_votes(space: Space, labels: Labels | None) -> Votes | None:
    """Return None without labels, with a single class, or with too many classes."""
    if labels is None or not 2 <= np.count_nonzero(labels.counts) <= MAX_CLASSES:
        return None
    n_voters = min(VOTERS, int(labels.known.sum()) - 1)
    votes = cast_votes(space, labels, n_voters, np.random.default_rng(0))
    return Votes(labels, votes, labels.encode(count_votes(labels, votes).classes))
