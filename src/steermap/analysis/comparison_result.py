"""The result of `compare`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from steermap.indicators.curves import Curves
from steermap.indicators.inputs import required_labels
from steermap.indicators.scores import Indicator
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_choice


class CurveBand(NamedTuple):
    """The result of `Comparison.band`: the range of one method's curve over the seeds.

    Attributes
    ----------
    k : ndarray of shape (n_sizes,)
        The neighbourhood sizes.
    minimum, median, maximum : ndarray of shape (n_sizes,)
        The indicator's smallest, median and largest value at each size.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = sm.compare(X, y, methods=["pca", "mds"], seeds=2)
    >>> k, minimum, median, maximum = result.band("pca", "recall")
    >>> bool((minimum <= maximum).all())
    True
    """

    k: Array
    minimum: Array
    median: Array
    maximum: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """The result of `compare`: the maps and scores of several methods and seeds.

    In a comparison of two spaces, their names stand where those of the methods would.

    Attributes
    ----------
    table : polars.DataFrame
        One row for each method and seed, with `method`, `seed`, the scores of `assess` at `k`,
        `auc_r_nx` and `seconds`, the time of the fit without the shared neighbour search. With a
        continuous target, `knn_r2` and `data_knn_r2` follow.
    medians : polars.DataFrame
        One row for each method, with the median of each score over the seeds.
    maps : dict of str to dict of int to ndarray
        The maps, by method and then by seed, as in ``maps["tsne"][0]``.
    curves : dict of str to dict of int to Curves
        The curves of each map, by method and then by seed.
    neighborhood_sizes : dict of str to float
        The perplexity or `n_neighbors` of each method that has one.
    failures : dict of str to str
        The error of each method that failed. Seeds that it had already finished are kept.
    labels : ndarray of shape (n_samples,) or None
        The classes that were scored, with None for an unlabelled row.
    values : ndarray of shape (n_samples,) or None
        The continuous target that was scored, with NaN where it is missing.
    k : int
        The neighbourhood size of the scores.
    sampled : bool
        Whether scores or curves come from a sample of rows. It is the same sample for every map.
    overlap : ndarray of shape (n_samples,) or None
        For two spaces, the `neighbor_overlap` of each row at `k`.
    steered : list of str
        The methods that were given the labels or the target.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = sm.compare(X, y, methods=["pca", "mds"], seeds=2)
    >>> len(result.table), len(result.medians), result.maps["mds"][1].shape
    (4, 2, (150, 2))
    """

    table: pl.DataFrame
    maps: dict[str, dict[int, Array]] = field(repr=False)
    curves: dict[str, dict[int, Curves]] = field(repr=False)
    neighborhood_sizes: dict[str, float] = field(repr=False)
    failures: dict[str, str]
    labels: Array | None = field(repr=False)
    k: int
    sampled: bool
    values: Array | None = field(default=None, repr=False)
    steered: list[str] = field(default_factory=list)
    overlap: Array | None = field(default=None, repr=False)
    # Each row's nearest others in each of two spaces: at least k, and as many as a page lists.
    _neighbors: dict[str, Array] = field(default_factory=dict, repr=False)

    @property
    def medians(self) -> pl.DataFrame:
        """One row for each method, with the median of each score over the seeds."""
        return self.table.group_by("method", maintain_order=True).agg(pl.exclude("seed").median())

    def overlap_by(self, groups: Any = None) -> pl.DataFrame:
        """Return the mean overlap of each group in a comparison of two spaces, the lowest first.

        Parameters
        ----------
        groups : array-like of shape (n_samples,), optional
            A class or a cluster for each row. By default, `labels`.

        Returns
        -------
        polars.DataFrame
            `group`, `n_rows` and `overlap`. Then, for each space, `same_group_in_` and its name:
            the share of a row's `k` neighbours there that are of its own group.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> spaces = {"sepals": X[:, :2], "petals": X[:, 2:]}
        >>> sm.compare(y=y, spaces=spaces, methods="pca").overlap_by().columns
        ['group', 'n_rows', 'overlap', 'same_group_in_sepals', 'same_group_in_petals']
        """
        if self.overlap is None:
            raise ValueError("overlap_by needs a comparison of two spaces; give compare spaces=")
        groups = self.labels if groups is None else groups
        labels = required_labels(groups, len(self.overlap), "overlap_by")
        columns = {"group": labels.codes, "overlap": self.overlap}
        for name, neighbors in self._neighbors.items():
            same = labels.codes[neighbors[:, : self.k]] == labels.codes[:, None]
            columns[f"same_group_in_{name}"] = same.mean(axis=1)
        table = (
            pl.DataFrame(columns, nan_to_null=True)
            .filter(labels.known)
            .group_by("group")
            .agg(pl.len().alias("n_rows"), pl.all().mean())
            .sort("overlap", "group", nulls_last=True)
        )
        return table.with_columns(group=pl.Series(labels.classes.tolist()).gather(table["group"]))

    def band(self, method: str, indicator: Indicator) -> CurveBand:
        """Return the minimum, median and maximum of one method's curve over the seeds.

        Parameters
        ----------
        method : str
            A key of `maps`.
        indicator : str
            One of "trustworthiness", "continuity", "recall" and "r_nx"; with classes, also
            "between_class_trustworthiness", "within_class_continuity" and "knn_gain".

        Returns
        -------
        CurveBand
            The arrays `k`, `minimum`, `median` and `maximum`.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> result = sm.compare(X, y, methods=["pca", "mds"], seeds=2)
        >>> result.band("pca", "trustworthiness").median.shape
        (148,)
        """
        runs = list(self.curves[check_choice("method", method, self.curves)].values())
        check_choice("indicator", indicator, runs[0].auc)
        values = np.array([getattr(run, indicator) for run in runs])
        return CurveBand(
            runs[0].k, values.min(axis=0), np.median(values, axis=0), values.max(axis=0)
        )
