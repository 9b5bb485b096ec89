"""`abundance`: the regions and the groups that hold more rows in one condition than in another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.groups.clusters import Clusters, find_clusters
from steermap.groups.design import FALSE_DISCOVERY_RATE, Design, row_labels
from steermap.groups.gaps import GapTest
from steermap.groups.naming import Traits
from steermap.indicators.inputs import data_space
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric, Space
from steermap.runtime.forks import fork_safe
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_NEIGHBORS, _STEPS = 15, 4
# This many times the median variance is added to each row's. A correlation alone would call rows
# whose share falls a little, but steadily, only because other rows became more common.
_MODERATION = 8.0
# The rows that are scored under every permutation. Neighbours score alike, so more add little.
_PERMUTED_ROWS = 3000
# Shares are held to at least this part of their mean, so that an absent group has a finite effect.
_LEAST_SHARE = 0.01
# Scores that differ by less are tied, and differ only by rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Abundance:
    """The result of `abundance`.

    Attributes
    ----------
    effect : ndarray of shape (n_samples,)
        For each row, the log2 ratio of the shares of a sample that lie around it, in the conditions
        with the most and the least. It is positive if the later one, in sorted order, has more. For
        a number, the ratio is between its two ends.
    q_value : ndarray of shape (n_samples,)
        The false discovery rate at which each row is called. It is never below `p_value`.
    called : ndarray of shape (n_samples,)
        True where `q_value` is below 0.1.
    p_value : float
        For the study as a whole: the chance of so large a change if the conditions do not differ.
    table : polars.DataFrame
        Each `group` with its `name`, `n_rows`, `effect`, `p_value` and `q_value`, and the
        conditions that it is `most_in` and `least_in`.
    shares : polars.DataFrame
        For each `group` and `sample`: the `condition`, `n_rows`, and their `share` of the sample.

    Examples
    --------
    >>> import numpy as np
    >>> import steermap as sm
    >>> X, sample = np.random.default_rng(0).random((800, 2)), np.arange(800) % 8
    >>> int(sm.abundance(X, sample, sample < 4).called.sum())
    0
    """

    effect: Array = field(repr=False)
    q_value: Array = field(repr=False)
    p_value: float
    table: pl.DataFrame = field(repr=False)
    shares: pl.DataFrame = field(repr=False)
    _design: Design = field(repr=False)

    @property
    def called(self) -> Array:
        """True where `q_value` is below 0.1."""
        return self.q_value < FALSE_DISCOVERY_RATE


@fork_safe
def abundance(
    X: Any,
    sample: Any,
    condition: Any,
    groups: Any = None,
    block: Any = None,
    *,
    metric: Metric = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> Abundance:
    """Test which regions of the data, and which groups, hold more rows in one condition.

    Samples are the replicates: the conditions are permuted among them, never among rows.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, without its batch effects. With `metric="precomputed"`, its distances.
    sample : array-like of shape (n_samples,)
        The sample of each row, such as a donor or a biopsy.
    condition : array-like of shape (n_samples,)
        The condition of each row's sample. Numbers with more than two values are tested for a
        trend. Rows without a sample, and samples without a condition, are not counted.
    groups : Clusters or array-like of shape (n_samples,), optional
        The groups for `table`, such as cell types. By default, the result of `clusters`.
    block : array-like of shape (n_samples,), optional
        The block of each row's sample, such as the patient in a paired design. Samples are then
        compared only within blocks.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. This saves a search of large data.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Abundance
        With `effect` and `q_value` for each row, `table` for the groups, and the study's `p_value`.

    Raises
    ------
    ValueError
        If there are too few samples for any result to be significant, if a sample has two
        conditions, or if the blocks do not let the conditions be compared.

    References
    ----------
    Reshef, Y. A. et al. (2022). Co-varying neighborhood analysis identifies cell populations
    associated with phenotypes of interest from single-cell transcriptomics. Nature Biotechnology.

    Tusher, V. G., Tibshirani, R. and Chu, G. (2001). Significance analysis of microarrays applied
    to the ionizing radiation response. PNAS. Gives the moderated score and the q-values.

    Examples
    --------
    >>> import numpy as np
    >>> import steermap as sm
    >>> rng, sample = np.random.default_rng(0), np.arange(2000) % 10
    >>> treated = sample >= 5
    >>> is_rare = rng.random(2000) < np.where(treated, 0.3, 0.1)
    >>> change = sm.abundance(rng.normal(size=(2000, 3)) + 9 * is_rare[:, None], sample, treated)
    >>> bool(change.p_value < 0.01), (change.table["effect"] > 0).to_list()
    (True, [False, True])
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        design = Design.of(sample, condition, block, space.n_rows)
        if groups is None:
            groups = find_clusters(GapTest(space), Traits.of(space, X, None, None, None, None))
        return find_abundance(space, design, groups)


def find_abundance(space: Space, design: Design, groups: Any) -> Abundance:
    is_found = isinstance(groups, Clusters)
    members = row_labels("groups", groups.labels if is_found else groups, space.n_rows)
    graph = space.neighbors(min(_NEIGHBORS, space.n_rows - 1))
    roots = _relative_roots(_local_shares(graph, design.samples))
    profiles = _profiles(roots, design, _MODERATION)
    scored = np.random.default_rng(0).permutation(len(profiles))[:_PERMUTED_ROWS]
    permuted = _scores(profiles[scored], design.permuted_bases)
    p_value = float(_p_values(np.square(np.square(permuted)).mean(axis=0)))
    scores = _scores(profiles, design.permuted_bases[:1])[:, 0]
    # Gains and losses are judged apart, so that many true gains cannot cover for false losses.
    q_value = np.minimum(_q_values(scores, permuted), _q_values(-scores, -permuted))
    names = groups.names if is_found else members.spellings
    table, shares = _test_groups(members, names, design)
    table = table.with_columns(pl.col("q_value").clip(p_value))
    effect = _effects(roots, design)[0]
    return Abundance(effect, np.maximum(q_value, p_value), p_value, table, shares, design)


def _test_groups(
    groups: Labels, names: Sequence[str], design: Design
) -> tuple[pl.DataFrame, pl.DataFrame]:
    samples, conditions = design.samples, design.conditions
    if not groups.known.any():
        raise ValueError("groups has only missing values; leave it out to test the clusters")
    counts = np.zeros((len(names), len(conditions)), np.int64)
    counted = groups.known & samples.known
    np.add.at(counts, (groups.codes[counted], samples.codes[counted]), 1)
    roots = _relative_roots(counts / samples.counts)
    permuted = np.abs(_scores(_profiles(roots, design, 0), design.permuted_bases))
    effect, most, least = _effects(roots, design)
    values = pl.Series(conditions.classes.tolist())
    table = {
        "group": np.arange(len(names)),
        "name": names,
        "n_rows": groups.counts,
        "effect": effect,
        "p_value": _p_values(permuted),
        "q_value": np.maximum(_q_values(permuted[:, 0], permuted), _p_values(permuted)),
        "most_in": values.gather(most),
        "least_in": values.gather(least),
    }
    group, sample = np.indices(counts.shape).reshape(2, -1)
    shares = {
        "group": group,
        "sample": pl.Series(samples.classes.tolist()).gather(sample),
        "condition": values.gather(conditions.codes[sample]),
        "n_rows": counts.ravel(),
        "share": (counts / samples.counts).ravel(),
    }
    return pl.DataFrame(table), pl.DataFrame(shares)


def _local_shares(graph: NeighborGraph, samples: Labels) -> Array:
    """The share of each sample that lies around each row, as a short random walk finds it."""
    n_rows, rows = len(samples), np.flatnonzero(samples.known)
    ends = graph.indices[:, :_NEIGHBORS]
    starts = np.arange(n_rows + 1) * ends.shape[1]
    links = sparse.csr_array((np.ones(ends.size), ends.ravel(), starts), (n_rows, n_rows))
    links = links + links.T + sparse.eye_array(n_rows)
    step = sparse.diags_array(1 / links.sum(axis=1)) @ links
    shares = np.zeros((n_rows, len(samples.classes)))
    shares[rows, samples.codes[rows]] = 1 / samples.counts[samples.codes[rows]]
    for _ in range(_STEPS):
        shares = step @ shares
    return shares


def _relative_roots(shares: Array) -> Array:
    """The square root evens out the noise of counts. Shares that are all zero count as equal."""
    means = shares.mean(axis=1, keepdims=True)
    return np.sqrt(np.divide(shares, means, out=np.ones_like(shares), where=means > 0))


def _profiles(roots: Array, design: Design, moderation: float) -> Array:
    """Centre and scale each row, so that without moderation its score is a correlation."""
    centred = design.within_blocks(roots)
    squares = np.square(centred).sum(axis=1, keepdims=True)
    return centred / np.sqrt(squares + moderation * np.median(squares) + _ROUNDING)


def _scores(profiles: Array, bases: Array) -> Array:
    """How well each permutation fits each profile. With one regressor, the score has a sign."""
    if bases.shape[2] == 1:
        return profiles @ bases[:, :, 0].T
    return np.sqrt(sum(np.square(profiles @ regressor) for regressor in bases.T))


def _p_values(permuted: Array) -> Array:
    return np.mean(permuted >= permuted[..., :1] * (1 - _ROUNDING) - _ROUNDING**2, axis=-1)


def _q_values(scores: Array, permuted: Array) -> Array:
    """The share of permuted scores at least as high over that of real ones, at the best cut."""
    ordered, null = np.sort(scores), np.sort(permuted[permuted > 0])
    by_chance = (len(null) - np.searchsorted(null, ordered - _ROUNDING)) / permuted.size
    found = 1 - np.searchsorted(ordered, ordered) / len(scores)
    rates = np.where(ordered > _ROUNDING, np.minimum(by_chance / found, 1), 1)
    return np.minimum.accumulate(rates)[np.searchsorted(ordered, scores)]


def _effects(roots: Array, design: Design) -> tuple[Array, Array, Array]:
    """Return log2 ratios of fitted shares, and the conditions with the most and the least."""
    coding = design.coding - design.coding[design.conditions.codes].mean(axis=0)
    weights = coding @ np.linalg.pinv(design.regressors)
    fitted = roots.mean(axis=1, keepdims=True) + roots @ weights.T
    most, least = fitted.argmax(axis=1), fitted.argmin(axis=1)
    logs = 2 * np.log2(np.maximum(fitted, _LEAST_SHARE**0.5))
    return np.sign(most - least) * np.ptp(logs, axis=1), most, least
