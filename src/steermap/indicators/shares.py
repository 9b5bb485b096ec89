"""The share that each class has of a row's neighbours in the data, weighted by nearness."""

from typing import NamedTuple

import numpy as np

from steermap.coupling.affinities import Entropic, entropic_rows
from steermap.indicators.inputs import nearest_rows
from steermap.neighbors.space import Space
from steermap.runtime.threads import run_chunks
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_range

# Bounds the temporary arrays of one thread to a few megabytes each.
_ROWS_PER_CHUNK = 4096
_APART_SHARE = 0.65
_MAX_FILL = 0.75  # The highest perplexity, over the neighbours: the nearest must count most.


class Shares(NamedTuple):
    """Shares of each row's labelled neighbours. They are 0 if it has none."""

    own: Array  # Of the row's class.
    rival: Array  # Of the strongest other class.
    suggested: Array  # The code of the strongest class of all.

    @property
    def strongest(self) -> Array:
        return np.maximum(self.own, self.rival)


def n_heard(perplexity: float, labels: Labels) -> int:
    """How many neighbours a row hears. In large data few suffice, unless many lack a label."""
    affinity = Entropic(check_range("perplexity", perplexity, least=1))
    narrow = affinity.narrowed(len(labels), widest=affinity.reach).n_neighbors
    return min(affinity.n_neighbors, round(narrow / max(labels.known.mean(), 0.01)))


def neighbor_shares(space: Space, labels: Labels, perplexity: float) -> Shares:
    """The neighbours that this finds become the space's given graph."""
    width = n_heard(perplexity, labels)
    space.given_graph = graph = nearest_rows(space, min(width, space.n_rows - 1))
    perplexity = Entropic(min(perplexity, _MAX_FILL * width)).suited_to(space).perplexity
    # A class smaller than the perplexity would be outvoted, however far from all others it lay. So
    # a row whose classmates are its nearest neighbours hears no others.
    sizes = np.append(labels.counts, 0)[labels.codes]
    classmates = np.where((sizes > 1) & (sizes < perplexity), sizes - 1, np.inf)

    def work(start: int, stop: int) -> Shares:
        weights, _ = entropic_rows(graph.distances[start:stop], perplexity, np.float32)
        codes = labels.codes.take(graph.indices[start:stop])
        is_labelled = codes != UNLABELLED
        weights *= is_labelled
        few = np.flatnonzero(classmates[start:stop] < np.inf)
        is_near = is_labelled[few].cumsum(axis=1) <= classmates[start + few, None]
        n_own = np.sum(is_near & (codes[few] == labels.codes[start + few, None]), axis=1)
        weights[few] *= is_near | (n_own <= _APART_SHARE * classmates[start + few])[:, None]
        classes, totals = _class_totals(weights, codes, len(labels.classes))
        sums = totals.sum(axis=1)
        is_own = classes == labels.codes[start:stop, None]
        shares = totals / np.where(sums > 0, sums, 1)[:, None]
        strongest = classes[np.arange(len(classes)), totals.argmax(axis=1)]
        return Shares(
            (shares * is_own).sum(axis=1),
            (shares * ~is_own).max(axis=1),
            np.where(sums > 0, strongest, UNLABELLED),
        )

    chunks = run_chunks(work, space.n_rows, _ROWS_PER_CHUNK)
    return Shares(*map(np.concatenate, zip(*chunks, strict=True)))


def suspicion(labels: Labels, shares: Shares) -> Array:
    return np.where(labels.known & (shares.suggested != UNLABELLED), 1 - shares.own, np.nan)


def suggested_classes(labels: Labels, shares: Shares) -> Array:
    is_complete = np.all(shares.suggested != UNLABELLED)
    return labels.classes[shares.suggested] if is_complete else labels.decode(shares.suggested)


def _class_totals(weights: Array, codes: Array, n_classes: int) -> tuple[Array, Array]:
    """Return the classes among each row's neighbours, and the total weight of each."""
    n_rows, n_neighbors = codes.shape
    if n_classes <= n_neighbors:
        cells = np.maximum(codes, 0) + n_classes * np.arange(n_rows)[:, None]
        totals = np.bincount(cells.ravel(), weights.ravel(), n_rows * n_classes)
        return np.tile(np.arange(n_classes), (n_rows, 1)), totals.reshape(n_rows, n_classes)
    # Sort the classes within each row, so that the cost does not grow with their number.
    order = np.argsort(codes, axis=1)
    classes, weights = (np.take_along_axis(each, order, 1) for each in (codes, weights))
    opens = np.diff(classes, axis=1, prepend=UNLABELLED - 1) != 0
    sums = np.zeros(weights.shape)
    sums[opens] = np.add.reduceat(weights.ravel(), np.flatnonzero(opens))
    return classes, sums
