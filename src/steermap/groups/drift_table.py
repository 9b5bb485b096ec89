"""Where new rows differ from old ones: in which clusters, and in which pockets of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse
from scipy.stats import hypergeom

from steermap.groups.clusters import clusters
from steermap.groups.drift_evidence import LEVEL, Pocket, deviance
from steermap.groups.markers import Features
from steermap.groups.naming import Traits
from steermap.groups.sample import MIN_ROWS
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Metric, Space
from steermap.neighbors.votes import VOTERS, majority
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix, stacked_rows, to_dense

# Of larger sets, a random sample is compared. It gives a share to within about 0.01.
_MAX_OLD_ROWS, _MAX_NEW_ROWS = 10_000, 5000


@dataclass(frozen=True)
class Pool:
    """The old rows that are compared and then the new, with what is known of them."""

    matrix: Matrix
    metric: Metric
    is_new: Array
    is_drawn: Array  # Of all the new rows, whether each is in the pool.
    texts: Sequence[pl.Series | None]  # Of the old rows, and of the new.
    feature_names: Sequence[str] | None
    clusters: Labels | None  # Of the old rows. Its classes are their names.

    @classmethod
    def of(
        cls,
        old: Matrix,
        new: Matrix,
        metric: Metric,
        rng: np.random.Generator,
        texts: Sequence[pl.Series | None],
        feature_names: Sequence[str] | None,
        clusters: Labels | None = None,
    ) -> "Pool":
        drawn = [
            np.sort(rng.choice(side.shape[0], min(side.shape[0], most), replace=False))
            for side, most in ((old, _MAX_OLD_ROWS), (new, _MAX_NEW_ROWS))
        ]
        added = new[drawn[1]] if sparse.issparse(old) else to_dense(new[drawn[1]])
        return cls(
            stacked_rows([old[drawn[0]], added]),
            metric,
            np.repeat([False, True], [len(rows) for rows in drawn]),
            np.isin(np.arange(new.shape[0]), drawn[1]),
            [None if own is None else own[rows] for own, rows in zip(texts, drawn, strict=True)],
            feature_names,
            clusters and clusters.take(drawn[0]),
        )

    @cached_property
    def space(self) -> Space:
        return make_space(self.matrix, self.metric)


def drift_table(pool: Pool, pockets: list[Pocket]) -> tuple[pl.DataFrame, Array]:
    """Return the table of the parts, and each row's place in it."""
    is_new, homes = pool.is_new, _clusters_of_rows(pool)
    n_clusters = homes.max() + 1
    parts, is_typical = homes.copy(), np.ones(len(homes), bool)
    for number, pocket in enumerate(pockets, n_clusters):
        # Where pockets meet, a row stays with the one that has too many of its kind.
        rows = pocket.rows & ((parts < n_clusters) | (is_new == pocket.is_new))
        parts[rows], is_typical[rows] = number, is_new[rows] == pocket.is_new
    numbers, parts = np.unique(parts, return_inverse=True)
    sizes, n_new = np.bincount(parts), np.bincount(parts, is_new).astype(int)
    chance = hypergeom(len(parts), is_new.sum(), sizes)
    p_values = np.minimum(2 * len(sizes) * np.minimum(chance.cdf(n_new), chance.sf(n_new - 1)), 1)
    terms, records = _terms(pool, parts, is_typical), []
    for part, number in enumerate(numbers):
        home = np.bincount(homes[parts == part]).argmax()
        known = None if pool.clusters is None else str(pool.clusters.classes[home])
        if number < n_clusters:
            kind, name = "cluster", known or terms.get(part, f"cluster {home}")
        else:
            pocket = pockets[number - n_clusters]
            kind, p_values[part] = "new" if pocket.is_new else "vanished", pocket.p_value
            name = terms.get(part, f"{kind} rows near {known or f'cluster {home}'}")
        records.append({"name": name, "kind": kind, "cluster": int(home)})
    table = pl.DataFrame(records).with_columns(
        n_old=sizes - n_new,
        n_new=n_new,
        share_old=(sizes - n_new) / np.sum(~is_new),
        share_new=n_new / is_new.sum(),
        p_value=p_values,
    )
    order = np.lexsort([-deviance(n_new, sizes, is_new.mean()), p_values >= LEVEL])
    return table[order], np.argsort(order)[parts]


def _clusters_of_rows(pool: Pool) -> Array:
    """Each row's cluster, by a vote of other old rows, so that old and new are treated alike."""
    old = pool.space.subset(np.flatnonzero(~pool.is_new))
    if old.n_rows < MIN_ROWS:
        return np.zeros(len(pool.is_new), np.intp)
    known = pool.clusters
    codes = clusters(old.matrix, metric=old.metric).labels if known is None else known.codes
    nearest = old.search(pool.matrix, min(VOTERS + 1, old.n_rows))[0]
    # An old row is its own nearest, and so is a new row that is a copy of one.
    is_known = old.equal_rows(pool.matrix) >= 0
    voters = np.where(is_known[:, None], nearest[:, 1:], nearest[:, :-1])
    return majority(codes[voters]).astype(np.intp)


def _terms(pool: Pool, parts: Array, is_typical: Array) -> dict[int, str]:
    """The names of the parts that have words or markers. A new pocket has its new rows' own."""
    given = [text for text in pool.texts if text is not None]
    has_text = np.array([text is not None for text in pool.texts])[pool.is_new.astype(int)]
    rows = np.flatnonzero(is_typical & has_text if given else is_typical)
    if not len(rows):
        return {}
    texts = pl.concat(given).filter(is_typical[has_text]) if given else None
    names = pool.feature_names
    features = None if names is None else Features.of(pool.matrix[rows], names, len(rows))
    named, groups = np.unique(parts[rows], return_inverse=True)
    table = Traits(features, texts).describe(groups, "cluster")[0].with_columns(part=named)
    return dict(table.filter(pl.coalesce("words", "markers").is_not_null())["part", "name"].rows())
