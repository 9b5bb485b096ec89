"""`islands`: find a map's islands, name them, and test the gaps between them in the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from steermap.groups import naming, verdicts
from steermap.groups.basins import find_basins
from steermap.groups.gaps import GapTest
from steermap.groups.markers import Features
from steermap.groups.words import as_texts
from steermap.indicators.inputs import data_space, optional_labels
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
        `words` and `markers`. Islands that the data joins into one stretch share a number in
        `continuum`.
    markers : polars.DataFrame
        Up to ten rows for each `island`: a `feature`, its `effect_size` (Cohen's d), and its `mean`
        and `mean_elsewhere` in its own units. It is empty if the features have no names.
    pairs : polars.DataFrame
        The islands `a` and `b` that are `touching` on the map or `joined` by neighbours in the
        data, with `valley`, `p_value` and `distinct` as in `Contrast`, and a `verdict`:

        - "distinct": the data thins out between them.
        - "invented gap": it does not, and they touch on the map.
        - "torn": it does not, and no island is closer to one of them, yet the map parts them.
        - "continuum": the data joins them by way of other islands.
        - "too few rows": the test cannot tell.
    class_pairs : polars.DataFrame or None
        With labels, the classes `a` and `b` that are neighbours in the data, with `valley`,
        `p_value`, `distinct` and a `verdict`: "distinct", "no gap" or "too few rows". Those that
        the data tells apart least come first.
    split_classes : polars.DataFrame or None
        With labels, each `label` that lies in two places on the map, round the islands `a` and `b`,
        with the test of those parts. The `verdict` is "torn" if the map tore the class, and
        "distinct" if the class really has two kinds of rows.
    false_gaps : polars.DataFrame
        The rows of `pairs` that are torn, or that touch on the map and are not distinct.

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

    @property
    def false_gaps(self) -> pl.DataFrame:
        """The rows of `pairs` that are torn, or that touch on the map and are not distinct."""
        is_shown = pl.col("touching") | (pl.col("verdict") == "torn")
        return self.pairs.filter(is_shown, distinct=False)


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
        n_rows = space.n_rows
        positions, labels = as_map(Z, n_rows), optional_labels(y, n_rows)
        texts = None if text is None else as_texts(text, n_rows)
        columns = Features.of(X if features is None else features, feature_names, n_rows)
        if metric == "precomputed" and features is None:
            columns = Features(columns.values, None)

        basins, test = find_basins(positions), GapTest(space)
        pairs, continua = verdicts.island_pairs(test, basins)
        class_pairs = verdicts.class_pairs(test, labels) if labels else None
        split_classes = verdicts.split_classes(test, labels, basins) if labels else None
        markers, phrases = naming.island_markers(basins.labels, columns)
    words = naming.island_words(basins.labels, texts)
    commonest = naming.commonest_labels(basins.labels, labels)
    names = naming.island_names(words, phrases, commonest["label"])
    table = pl.DataFrame(
        {
            "island": np.arange(len(names)),
            "name": names,
            "n_rows": np.bincount(basins.labels),
            **coordinate_columns(group_means(positions, basins.labels, len(names))),
            **commonest.to_dict(),
            "words": pl.Series([", ".join(own) or None for own in words], dtype=pl.String),
            "markers": pl.Series([", ".join(own) or None for own in phrases], dtype=pl.String),
            "continuum": pl.Series(continua, dtype=pl.Int64),
        }
    )
    return Islands(basins.labels, names, table, markers, pairs, class_pairs, split_classes)
