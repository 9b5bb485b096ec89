"""`duplicates`: exact and near copies of rows, within one table or across two."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from steermap.indicators.outliers import empty_rows
from steermap.indicators.spelling import n_letters, plain, resemblance, respellings
from steermap.neighbors.near_copies import NearCopies
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Metric, Space
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix, as_matrix, to_dense
from steermap.validation.texts import as_texts

# Below this, near vectors are the embedder's doing: it cut the texts short, or lacks their script.
_MIN_RESEMBLANCE = 0.4
_SAMPLED_TEXTS, _FOLLOWING_SHARE = (
    300,
    0.8,
)  # Texts that are unrelated to the rows give 0.5.
# A word is a mere addition if the text without it is among this many nearest of the text with it.
_ADDED_WORD_RANK = 3
_ROUNDING = 1e-4  # The search works in single precision.
_PAIRS_PER_BLOCK = 256


def duplicates(
    X: Any,
    X_other: Any = None,
    text: Any = None,
    *,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
) -> pl.DataFrame:
    """Find exact and near copies of rows, within one table or across two.

    A near copy lies so much nearer to a row than that row's other neighbours that chance does not
    explain it. The threshold follows the density and the dimension of the data around each row.

    Equal rows form a set, and are paired only with its first row, which also stands for the set in
    other pairs. So 10,000 equal rows give 9,999 pairs. Blank rows and empty texts are not copies.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, such as a training set.
    X_other : array-like or sparse matrix of shape (n_other, n_features), optional
        Other rows, such as a test set. Only pairs with one row from each table are then listed.
    text : array-like of shape (n_samples,), or a pair of these, optional
        The texts that the rows stand for; with `X_other`, those of both tables. Texts are then
        copies too if they differ only in case, spacing and punctuation, and by at most one typo or
        one added word that moves the row little. Rows with quite unlike texts are then not copies.
    metric : str or callable, default="euclidean"
        The distance, as in `neighbor_graph`.
    n_jobs : int, optional
        The number of threads. None and -1 use every core. The result doesn't depend on it.

    Returns
    -------
    polars.DataFrame
        A row for each pair, sorted by `a` and `b`. `a` is a row number in X, and `b` a later one,
        or one in `X_other`. `distance` is theirs, and `exact` says that all their values, and any
        texts, are equal.

    Examples
    --------
    >>> import numpy as np
    >>> import steermap as sm
    >>> X = np.random.default_rng(0).normal(size=(500, 20))
    >>> sm.duplicates(X, [X[7], X[9] + 0.01, -X[3]]).select("a", "b", "exact").rows()
    [(7, 0, True), (9, 1, False)]
    """
    if metric == "precomputed" and not (X_other is None and text is None):
        raise ValueError('metric="precomputed" takes neither X_other nor text. Pass the features.')
    with using_threads(n_jobs):
        space = make_space(as_matrix(X, metric=metric), metric)
        if X_other is None:
            own = None if text is None else as_texts(text, space.n_rows)
            return CopyFinder(space, own).within()
        other = as_matrix(X_other, "X_other", metric)
        if other.shape[1] != (width := space.matrix.shape[1]):
            raise ValueError(
                f"X_other must have the {width:,} columns of X; got {other.shape[1]:,}"
            )
        texts = _both_texts(text, space.n_rows, other.shape[0])
        return CopyFinder(space, texts[0]).across(other, texts[1])


@dataclass
class _Table:
    matrix: Matrix
    texts: pl.Series | None

    @cached_property
    def is_blank(self) -> Array:
        if self.texts is None:
            return empty_rows(self.matrix)
        return (self.texts.fill_null("").str.strip_chars() == "").to_numpy()

    @cached_property
    def words(self) -> pl.Series:
        assert self.texts is not None
        return plain(self.texts)

    def spelled(self, name: str) -> pl.DataFrame:
        """The rows that have `words`, with their numbers in the column `name`."""
        rows = pl.DataFrame({name: np.arange(len(self.words)), "words": self.words})
        return rows.filter(~self.is_blank, pl.col("words") != "")

    def keys(self, equal: Array) -> pl.DataFrame:
        """The rows that are not blank, with what exact copies share: `equal` and `text`."""
        keys = {"row": np.arange(len(equal)), "equal": equal.astype(np.int64)}
        text = pl.lit("") if self.texts is None else self.texts
        return pl.DataFrame(keys).with_columns(text=text).filter(~self.is_blank)


class CopyFinder:
    """Finds the copies among the rows of a space, or the rows of it that others are copies of."""

    def __init__(
        self, space: Space, texts: pl.Series | None = None, is_blank: Array | None = None
    ) -> None:
        self._space, self._table = space, _Table(space.matrix, texts)
        if space.metric == "precomputed":  # Its zeros are distances.
            self._table.is_blank = np.zeros(space.n_rows, bool)
        if is_blank is not None:
            self._table.is_blank = self._table.is_blank | is_blank
        self._near = NearCopies(space, self._table.is_blank)
        self._keys = self._table.keys(space.equal_rows())
        self._firsts = self._keys.unique(["equal", "text"], keep="first", maintain_order=True)

    def within(self) -> pl.DataFrame:
        """The pairs of `duplicates` in one table. The space's graph, if any, saves a search."""
        table, graph, firsts = self._table, self._space.given_graph, self._firsts
        a, b = pl.col("a"), pl.col("b")
        found = None if graph is None else (graph.indices, graph.distances)
        exact, near = self._by_values(table, self._keys, found)
        near = near.filter(b.is_in(firsts["row"].implode()))
        if table.texts is not None:
            rows = table.spelled("b").filter(b.is_in(firsts["row"].implode()))
            leaders = rows.unique("words", keep="first").rename({"b": "a"})
            edited = _alike(leaders, leaders.rename({"a": "b"})).filter(a < b)
            spelled = pl.concat([leaders.join(rows, on="words").select(a, b), edited])
            near = pl.concat([near, self._confirmed(spelled.filter(a != b), table)])
        near = near.with_columns(a=pl.min_horizontal(a, b), b=pl.max_horizontal(a, b))
        return _listed(exact.filter(a != b), near.filter(a != b))

    def across(
        self, matrix: Matrix, texts: pl.Series | None, nearest: tuple[Array, Array] | None = None
    ) -> pl.DataFrame:
        """The pairs of `duplicates` in two tables.

        Given each new row's `nearest` rows and distances, only their spelling is compared with its.
        """
        is_sparse = sparse.issparse(self._space.matrix)
        matrix = sparse.csr_array(matrix) if is_sparse else to_dense(matrix)
        ours, theirs = self._table, _Table(matrix, texts)
        exact, near = self._by_values(theirs, theirs.keys(self._space.equal_rows(matrix)), nearest)
        if texts is None:
            return _listed(exact, near)
        if nearest is None:
            spelled = _alike(ours.spelled("a").unique("words", keep="first"), theirs.spelled("b"))
        else:
            rows = nearest[0]
            own = _pairs(rows.ravel(), np.arange(len(rows)).repeat(rows.shape[1]))
            listed = ours.spelled("a").join(own, on="a", how="semi")
            spelled = _alike(listed, theirs.spelled("b")).join(own, on=["a", "b"], how="semi")
        return _listed(exact, pl.concat([near, self._confirmed(spelled, theirs)]))

    def _by_values(
        self, theirs: _Table, keys: pl.DataFrame, nearest: tuple[Array, Array] | None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The exact pairs, and those that are near in the space."""
        exact = self._firsts.join(keys, on=["equal", "text"])
        near = _pairs(*self._near.find(theirs.matrix, nearest)).filter(
            pl.col("a").is_in(self._firsts["row"].implode()),
            pl.col("b").is_in(keys["row"].implode()),
        )
        if theirs.texts is not None:
            equal = self._firsts.unique("equal", keep="first").join(keys, on="equal")
            equal = equal.filter(pl.col("text") != pl.col("text_right"))
            near = pl.concat([near, _pairs(equal["row"], equal["row_right"])])
            shares = resemblance(self._table.words[near["a"]], theirs.words[near["b"]])
            near = near.filter(shares >= _MIN_RESEMBLANCE)
        return _pairs(exact["row"], exact["row_right"]), near

    def _confirmed(self, spelled: pl.DataFrame, theirs: _Table) -> pl.DataFrame:
        """Measure pairs that are spelled alike, and drop those whose added word means much."""
        a, b = spelled["a"].to_numpy(), spelled["b"].to_numpy()
        distances, reach = _distances(self._space, a, theirs.matrix, b), np.full(len(a), np.inf)
        added = (n_letters(theirs.words[b]) - n_letters(self._table.words[a])).to_numpy()
        for is_longer, matrix, rows in (
            (added > 1, theirs.matrix, b),
            (added < -1, self._space.matrix, a),
        ):
            reach[is_longer] = self._near.reach(matrix[rows[is_longer]], _ADDED_WORD_RANK)
        return _pairs(a, b, distances).filter(distances <= reach * (1 + _ROUNDING))


def _alike(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """Pair the rows `a` and `b` whose `words` are equal or one edit apart."""
    spellings = pl.concat([ours["words"], theirs["words"]]).unique()
    edited = respellings(spellings)
    links = np.vstack([edited, edited[:, ::-1], np.arange(len(spellings)).repeat(2).reshape(-1, 2)])
    alike = pl.DataFrame({"words": spellings[links[:, 0]], "other": spellings[links[:, 1]]})
    pairs = ours.join(alike, on="words").join(theirs, left_on="other", right_on="words")
    return pairs.select("a", "b")


def texts_follow_rows(texts: pl.Series, space: Space) -> bool:
    """Whether neighbours have like texts, as when the rows are the texts' vectors."""
    rows = np.flatnonzero(texts.fill_null("") != "")
    if not len(rows) or space.metric == "precomputed":
        return False
    rows, others = np.random.default_rng(0).choice(rows, (2, _SAMPLED_TEXTS))
    if space.given_graph is None:
        nearest = space.search(space.matrix[rows], 2)[0][:, 1]
    else:
        nearest = space.given_graph.indices[rows, 0]
    near, far = (resemblance(plain(texts[rows]), plain(texts[each])) for each in (nearest, others))
    return bool(np.sum(near > far) > _FOLLOWING_SHARE * np.sum(near != far))


def conflicting_copies(pairs: pl.DataFrame, labels: Labels) -> Array:
    """Return for each row the first with another label that `pairs` links it to, or -1."""
    n_rows = len(labels.codes)
    links = sparse.coo_array((np.ones(len(pairs)), (pairs["a"], pairs["b"])), (n_rows, n_rows))
    sets = connected_components(links, directed=False)[1]
    rows = np.flatnonzero(labels.known & (np.bincount(sets)[sets] > 1))
    table = pl.DataFrame({"row": rows, "set": sets[rows], "label": labels.codes[rows]})
    row, differs = pl.col("row"), pl.col("label") != pl.col("label").first()
    other = pl.when(differs).then(row.first()).otherwise(row.filter(differs).first()).over("set")
    found = np.full(n_rows, -1)
    found[rows] = table.select(other.fill_null(-1)).to_series()
    return found


def _pairs(a: Any, b: Any, distances: Array | None = None) -> pl.DataFrame:
    distance = np.zeros(len(a)) if distances is None else distances
    return pl.DataFrame(
        {"a": np.asarray(a, np.int64), "b": np.asarray(b, np.int64), "distance": distance}
    )


def _listed(exact: pl.DataFrame, near: pl.DataFrame) -> pl.DataFrame:
    pairs = pl.concat([exact.with_columns(exact=True), near.with_columns(exact=False)])
    return pairs.unique(["a", "b"], keep="first").sort("a", "b")


def _distances(space: Space, rows: Array, queries: Matrix, partners: Array) -> Array:
    """The distance of each of the space's `rows` to its partner among the queries."""
    distances = np.empty(len(rows))
    for start in range(0, len(rows), _PAIRS_PER_BLOCK):
        block = slice(start, start + _PAIRS_PER_BLOCK)
        between = space.subset(rows[block]).distances_from(queries[partners[block]])
        distances[block] = between.diagonal()
    return distances


def _both_texts(text: Any, n_rows: int, n_other: int) -> tuple[pl.Series | None, pl.Series | None]:
    if text is None:
        return None, None
    if not isinstance(text, tuple | list) or len(text) != 2 or isinstance(text[0], str):
        raise ValueError("with X_other, text must be a pair: (texts of X, texts of X_other)")
    return as_texts(text[0], n_rows), as_texts(text[1], n_other)
