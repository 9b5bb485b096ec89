"""How strongly, and in how many of its rows, each cluster shows the markers of all."""

from dataclasses import dataclass

import numpy as np

from steermap.groups.clusters import Clusters
from steermap.groups.markers import Moments
from steermap.groups.naming import described_rows
from steermap.validation.matrix import Array, group_means, to_dense

# Values that are never negative, and are 0 this often, tell whether a feature is present.
_MIN_ZERO_SHARE = 0.25


@dataclass(frozen=True)
class MarkerProfiles:
    """`levels` and `shares` have a row for each cluster, and a column for each of the `features`.

    A level is a mean, scaled from 0 in the lowest cluster to 1 in the highest. A share is that of
    the rows above zero if `counts_presence`, and otherwise above the mean of all rows.
    """

    features: list[str]
    levels: Array
    shares: Array
    counts_presence: bool


def marker_profiles(found: Clusters, features: list[str]) -> MarkerProfiles:
    source, n_clusters = found._traits.features, len(found.names)
    assert source is not None and source.names is not None
    columns = [source.names.index(name) for name in features]
    rows, weights = described_rows(found.labels)
    groups = found.labels[rows]
    moments = Moments.of(source, rows, groups, n_clusters).weighted(weights)
    counts, totals, sums = (m[:, columns] for m in (moments.counts, moments.totals, moments.sums))
    values = to_dense(source.values[:, columns][rows])
    counts_presence = bool(not np.any(values < 0) and np.mean(values == 0) >= _MIN_ZERO_SHARE)
    threshold = 0 if counts_presence else totals.sum(axis=0) / counts.sum(axis=0)
    above, known = (
        group_means(marked.astype(float), groups, n_clusters)
        for marked in (values > threshold, ~np.isnan(values))
    )
    with np.errstate(invalid="ignore"):  # A cluster may lack all values of a feature.
        means = sums / counts
        raised = means - np.nanmin(means, axis=0)
        levels, shares = raised / np.nanmax(raised, axis=0), above / known
    return MarkerProfiles(features, levels, shares, counts_presence)
