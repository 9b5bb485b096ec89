"""`islands`: find a map's islands, name them, and test the gaps between them in the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.groups import verdicts
from steermap.groups.basins import find_basins
from steermap.groups.gaps import GapTest
from steermap.groups.hierarchy import Hierarchy
from steermap.groups.naming import Traits
from steermap.indicators.inputs import data_space
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric
from steermap.runtime.forks import fork_safe
from steermap.runtime.threads import using_threads
from steermap.tables.coordinates import coordinate_columns
from steermap.validation.matrix import Array, as_map, group_means


@dataclass(frozen=True, eq=False)
class Islands:
    """The result of `islands`.

    Attributes
    ----------
    labels : ndarray of shape (n_tests,)
        The island of each row. Islands are numbered from 0, the largest first.
    names : list of str
        A different name for each island: its words, else its markers, else its commonest label.
    table : polars.DataFrame
        Each `island` with its `name`, `n_rows`, centre, commonest `label` and `label_share`,
        `words` and `markers`. `continuum` is the cluster of the data that most of its rows are in.
    markers : polars.DataFrame
        Up to ten rows for each `island`: a `feature`, its `effect_size` (Cohen's d), and its `mean`
        and `mean_elsewhere` in its own units. It is empty if the features have no names.
    pairs : polars.DataFrame
        The islands `a` and `b` that are `touching` on the map or `joined` by neighbours in the
        data, with `valley`, `p_value`, `distinct` and `verdict` as in `Contrast`. They are
        `closest` if one of them has more neighbours in the other than in any third island.
    class_pairs : polars.DataFrame or None
        With labels, the classes `a` and `b` that are neighbours in the data, with the same test.
        Those that the data tells apart least come first.
    split_classes : polars.DataFrame or None
        With labels, each `label` that lies in two places on the map, round the islands `a` and `b`,
        with the test of those parts. The `verdict` is "no gap" if the map tore the class, and
        "distinct" if the class really has two kinds of rows.
    torn_clusters : polars.DataFrame
        Each `cluster` that the map draws as several `islands`.
    merged_clusters : polars.DataFrame
        Each `island` that holds most of the rows of several `clusters`, the largest first.
    false_gaps : polars.DataFrame
        The rows of `pairs` that are touching or closest, and whose verdict is "no gap".

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> found = sm.islands(X, sm.TSNE().fit_transform(X))
    >>> len(set(found.labels[:50]))
    1
    """

    labels: Array
    names: list[str]
    table: pl.DataFrame
    markers: pl.DataFrame
    pairs: pl.DataFrame
    class_pairs: pl.DataFrame | None
    split_classes: pl.DataFrame | None
    torn_clusters: pl.DataFrame
    merged_clusters: pl.DataFrame

    @property
    def false_gaps(self) -> pl.DataFrame:
        """The rows of `pairs` that are touching or closest, and whose verdict is "no gap"."""
        return self.pairs.filter(pl.col("touching") | pl.col("closest"), verdict="no gap")


@fork_safe
def islands(
    X: Any,
    Z: Any,
    text: Any = None,
    feature_names: Sequence[str] | None = None,
    *,
    y: Any = None,
    features: Any = None,
    metric: Metric = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> Islands:
    """Find the islands of a map, name them, and test whether the gaps between them are real.

    The islands come from the map alone, and the tests from the data alone.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_tests, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    Z : array-like of shape (n_tests, n_components)
        A map of X, from any tool.
    text : array-like of shape (n_tests,), optional
        A text for each row, whose words name the islands.
    feature_names : sequence of str, optional
        The names of the columns that may mark an island. By default, those of a data frame.
    y : array-like of shape (n_tests,), optional
        The class of each row. Classes change no island, but are tested too.
    features : array-like or sparse matrix of shape (n_tests, n_columns), optional
        The columns to find markers in, in place of X, such as genes if X holds principal
        components. NaN is a missing value.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. This saves the search.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Islands
        With `labels`, `names` and `pairs`, among others.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris()
    >>> Z = sm.TSNE().fit_transform(iris.data)
    >>> found = sm.islands(iris.data, Z, feature_names=iris.feature_names)
    >>> found.names[found.labels[0]].startswith("low petal length")
    True
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        positions = as_map(Z, space.n_rows)
        traits, test = Traits.of(space, X, text, feature_names, y, features), GapTest(space)
        return find_islands(test, traits, positions, Hierarchy.of(test).cut())


def find_islands(test: GapTest, traits: Traits, positions: Array, clusters: Array) -> Islands:
    basins, labels = find_basins(positions), traits.labels
    table, markers = traits.describe(basins.labels, "island")
    centres = coordinate_columns(group_means(positions, basins.labels, len(table)))
    table = pl.DataFrame([*table[:, :3], *pl.DataFrame(centres), *table[:, 3:]])
    found = Islands(
        basins.labels,
        table["name"].to_list(),
        table,
        markers,
        verdicts.island_pairs(test, basins),
        verdicts.class_pairs(test, labels) if labels else None,
        verdicts.split_classes(test, labels, basins) if labels else None,
        torn_clusters=pl.DataFrame(),
        merged_clusters=pl.DataFrame(),
    )
    return judged_against(found, clusters)


def judged_against(found: Islands, clusters: Array) -> Islands:
    """Return the islands with their clusters, and with those that the map tore or merged."""
    counts = sparse.csr_array((np.ones(len(clusters)), (found.labels, clusters)))
    cluster_of, island_of = counts.argmax(axis=1), counts.argmax(axis=0)
    return replace(
        found,
        table=found.table.with_columns(continuum=pl.Series(cluster_of, dtype=pl.Int64)),
        torn_clusters=_shared(cluster_of, "cluster", "islands"),
        merged_clusters=_shared(island_of, "island", "clusters"),
    )


def _shared(owners: Array, owner: str, owned: str) -> pl.DataFrame:
    """List the owners that have several groups, which are numbered by their places in `owners`."""
    table = pl.DataFrame({owner: owners, owned: np.arange(len(owners))}).cast(pl.Int64)
    return table.group_by(owner).agg(owned).filter(pl.col(owned).list.len() > 1).sort(owner)
