"""`clusters`: the groups that the data has, each parted from its neighbours by a tested gap."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from steermap.groups.gaps import GapTest, Partition, joined_pairs
from steermap.groups.hierarchy import Hierarchy
from steermap.groups.levels import Level, level_columns, levels_around
from steermap.groups.naming import Traits
from steermap.groups.typical import typical_table
from steermap.groups.verdicts import verdict_table
from steermap.indicators.inputs import data_space
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric
from steermap.runtime.forks import fork_safe
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Array, group_means
from steermap.validation.parameters import check_whole


@dataclass(frozen=True, eq=False)
class Clusters:
    """The result of `clusters`.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        The cluster of each row. Clusters are numbered from 0, the largest first.
    names : list of str
        A different name for each cluster: its words and phrases, else its markers, else its number.
    table : polars.DataFrame
        Each `cluster` with its `name`, `n_rows`, commonest `label` and `label_share`, `words` and
        `markers`, and the numbers of its most typical rows, `typical_row_1` to `typical_row_3`.
        With texts it also has theirs, `typical_text_1` to `typical_text_3`, and the other `levels`
        that there are: `parent`, `parent_name`, `grandparent`, `grandparent_name`, `child_names`.
    markers : polars.DataFrame
        Up to ten rows for each `cluster`: a `feature`, its `effect_size` against all other rows
        (Cohen's d), and its `mean` and `mean_elsewhere`. Those that also set the cluster apart from
        the clusters most like it come first. It is empty if the features have no names.
    pairs : polars.DataFrame
        Each cluster and its nearest others, as `a` and `b`, with `valley`, `p_value`, `distinct`
        and `verdict` as in `Contrast`. Their `boundary` is a "gap" or, after `cut`, may be only a
        "convenience".
    levels : list
        Up to three nested cuts, the coarsest first, each with its `labels` and `names`. This cut
        is among them, and each has about three times the groups of the one before.
    n_found : int
        The number of clusters that the data has, whatever `cut` this is.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> found = sm.clusters(load_iris().data)
    >>> found.table["n_rows"].to_list(), found.pairs["verdict"].to_list()
    ([100, 50], ['distinct'])
    """

    labels: Array = field(repr=False)
    names: list[str]
    table: pl.DataFrame = field(repr=False)
    markers: pl.DataFrame = field(repr=False)
    pairs: pl.DataFrame = field(repr=False)
    _test: GapTest = field(repr=False)
    _hierarchy: Hierarchy = field(repr=False)
    _traits: Traits = field(repr=False)
    _levels: list[Level] = field(repr=False)  # Empty until they are needed.

    @property
    def n_found(self) -> int:
        """The number of clusters that the data has, whatever `cut` this is."""
        return int(self._hierarchy.clusters.max()) + 1

    @property
    def levels(self) -> list[Level]:
        """Up to three nested cuts, the coarsest first."""
        if not self._levels:
            own = Level(self.labels, self.names)
            with using_threads(None):
                self._levels[:] = levels_around(own, self._hierarchy, self._traits)
        return self._levels

    def cut(self, n: int) -> "Clusters":
        """Return fewer groups or more. Each group of a finer cut lies within one of a coarser cut.

        Parameters
        ----------
        n : int
            The number of groups.

        Returns
        -------
        Clusters
            Its `pairs` say which boundaries are gaps, and which only a convenience.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> three = sm.clusters(load_iris().data).cut(3)
        >>> sorted(three.pairs["boundary"])
        ['convenience', 'gap']
        """
        if check_whole("n", n) > (most := len(self._hierarchy.clusters)):
            raise ValueError(f"this data can be cut into at most {most:,} groups; got {n:,}")
        with using_threads(None):
            return _described(self._test, self._hierarchy, self._traits, n)


@fork_safe
def clusters(
    X: Any,
    text: Any = None,
    feature_names: Sequence[str] | None = None,
    *,
    y: Any = None,
    features: Any = None,
    metric: Metric = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> Clusters:
    """Find the groups of rows between which the data thins out, and name them.

    It needs no resolution and no map. Data without a gap is one cluster, whatever its shape.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data. With `metric="precomputed"`, all its distances, or those of a neighbour graph as
        a sparse matrix. A `NeighborGraph` will do too.
    text : array-like of shape (n_samples,), optional
        A text for each row, whose words name the clusters.
    feature_names : sequence of str, optional
        The names of the columns that may mark a cluster. By default, those of a data frame.
    y : array-like of shape (n_samples,), optional
        The class of each row. It changes no cluster, and only gives each its commonest label.
    features : array-like or sparse matrix of shape (n_samples, n_columns), optional
        The columns to find markers in, in place of X, such as genes if X holds principal
        components. NaN is a missing value.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. This saves a search of large data.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Clusters
        With `labels`, `names` and `pairs`, among others, and the method `cut`.

    References
    ----------
    Blondel, V. D., Guillaume, J.-L., Lambiotte, R. and Lefebvre, E. (2008). Fast unfolding of
    communities in large networks. Journal of Statistical Mechanics. Gives the first pieces.

    Bonald, T., Charpentier, B., Galland, A. and Hollocou, A. (2018). Hierarchical graph clustering
    using node pair sampling. Gives the order in which they are merged.

    Examples
    --------
    >>> import numpy as np
    >>> import steermap as sm
    >>> sm.clusters(np.random.default_rng(0).random((1000, 2))).names
    ['cluster 0']
    """
    if isinstance(X, NeighborGraph):
        X, metric = X.to_sparse(), "precomputed"
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        return find_clusters(GapTest(space), Traits.of(space, X, text, feature_names, y, features))


def find_clusters(test: GapTest, traits: Traits) -> Clusters:
    return _described(test, Hierarchy.of(test), traits)


def _described(
    test: GapTest, hierarchy: Hierarchy, traits: Traits, n_groups: int | None = None
) -> Clusters:
    labels = hierarchy.cut(n_groups)
    table, markers = traits.describe(labels, "cluster")
    groups = Partition(test, labels, len(table))
    pairs = joined_pairs(groups.links)
    if len(table) > 1:  # A cluster without links is paired with the nearest.
        of_nodes = np.empty(len(hierarchy.points), np.intp)
        of_nodes[hierarchy.nodes] = labels
        centres = group_means(hierarchy.points, of_nodes, len(table))
        alone = sorted(set(range(len(table))).difference(*pairs))
        distances = cdist(centres[alone], centres)
        distances[np.arange(len(alone)), alone] = np.inf
        pairs |= {
            (min(p), max(p)) for p in zip(alone, distances.argmin(axis=1).tolist(), strict=True)
        }
    valleys = groups.valleys(pairs)
    boundaries = ["gap" if each.is_distinct else "convenience" for each in valleys.values()]
    tested = verdict_table(valleys).with_columns(boundary=pl.Series(boundaries, dtype=pl.String))
    own = Level(labels, table["name"].to_list())
    levels = [] if traits.texts is None else levels_around(own, hierarchy, traits)
    table = table.with_columns(*level_columns(own, levels or [own]))
    table = table.hstack(typical_table(test, labels, traits.texts))
    return Clusters(labels, own.names, table, markers, tested, test, hierarchy, traits, levels)
