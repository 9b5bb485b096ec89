"""`assess`: every indicator of a map at one neighbourhood size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from steermap.indicators.distortions import LazyDistortions, measure_distortions
from steermap.indicators.inputs import ScoringInputs, data_space, labels_and_values, scoring_inputs
from steermap.indicators.mixing import mixing_of_rows
from steermap.indicators.predictions import ACCURACIES, R2_SCORES, neighbor_r2, vote_accuracy
from steermap.indicators.sampling import SampleSize, sample_rows
from steermap.indicators.scores import INDICATORS, score_rows
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric
from steermap.neighbors.votes import VOTERS, draw_tie_breakers
from steermap.runtime.threads import using_threads
from steermap.validation.batches import as_batches
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator, check_whole, lowered
from steermap.validation.targets import Measurements, TargetKind

# The scores of a Quality, in the order in which tables show them. R2_SCORES come after these.
SCORES = (*INDICATORS, *ACCURACIES)

# The standard error of an accuracy is then at most 0.011.
_DEFAULT_SAMPLE_SIZE = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class Quality:
    """The result of `assess`: how well a map preserves the `k` nearest neighbours of each row.

    Scores that need classes, or a continuous target, are None without them.

    Attributes
    ----------
    k : int
        The neighbourhood size.
    trustworthiness : float
        1 if every neighbour in the map is a neighbour in the data; about 0.5 for a random map.
    continuity : float
        1 if every neighbour in the data is a neighbour in the map; about 0.5 for a random map.
    between_class_trustworthiness : float or None
        Trustworthiness, counting only pairs of rows from different classes.
    within_class_continuity : float or None
        Continuity, counting only pairs of rows from the same class.
    recall : float
        The share of neighbours in the data that are also neighbours in the map.
    r_nx : float
        Recall, rescaled so that a random map scores 0.
    knn_gain : float or None
        The share of same-class neighbours in the map, minus that in the data.
    knn_accuracy, data_knn_accuracy : float or None
        The leave-one-out accuracy of a vote by the 10 nearest labelled rows, in the map and in
        the data.
    chance_accuracy : float or None
        The accuracy of always predicting the largest class.
    parted_classes : list of tuple
        The pairs of classes that are separated in the map but not in the data.
    knn_r2, data_knn_r2 : float or None
        The R² of predicting a continuous target by the mean of the 10 nearest other rows that
        have a value, in the map and in the data.
    batch_mixing : float or None
        The share of neighbours in the map that are from other batches, over the share that chance
        would give: 0 if the batches lie apart, and about 1 if they mix. With classes, only
        neighbours of a row's own class count. It is None without batches that could mix.
    false_neighbors : ndarray of shape (n_samples,)
        For each row, how many times farther its map neighbours are in the data than its true
        neighbours. 1 is perfect.
    missed_neighbors : ndarray of shape (n_samples,)
        For each row, how many times farther its true neighbours are in the map than its map
        neighbours. 1 is perfect.
    n_rows, n_labelled : int
        The number of rows in the data, and the number that have a class.
    n_scored : int
        The number of rows that the scores are averaged over.
    sampled : bool
        Whether those rows are a sample. If so, the first use of `false_neighbors` or
        `missed_neighbors` runs a neighbour search.
    standard_errors : dict of str to float
        The standard error of each score. It is 0 unless rows were sampled.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> quality = sm.assess(X, Z)
    >>> quality.false_neighbors.shape, quality.knn_accuracy
    ((150,), None)
    """

    k: int
    trustworthiness: float
    continuity: float
    between_class_trustworthiness: float | None
    within_class_continuity: float | None
    recall: float
    r_nx: float
    knn_gain: float | None
    knn_accuracy: float | None
    data_knn_accuracy: float | None
    chance_accuracy: float | None
    parted_classes: list[tuple[Any, Any]] = field(repr=False)
    n_rows: int
    n_labelled: int = field(repr=False)
    n_scored: int = field(repr=False)
    sampled: bool
    standard_errors: dict[str, float] = field(repr=False)
    knn_r2: float | None
    data_knn_r2: float | None
    _distortions: LazyDistortions = field(repr=False)
    batch_mixing: float | None = None

    @property
    def false_neighbors(self) -> Array:
        """For each row, how many times too far its map neighbours are in the data."""
        return self._distortions.get().false_neighbors

    @property
    def missed_neighbors(self) -> Array:
        """For each row, how many times too far its true neighbours are in the map."""
        return self._distortions.get().missed_neighbors

    def to_dict(self) -> dict[str, Any]:
        """Return the scores as plain Python values, ready for `json.dump`.

        Returns
        -------
        dict
            Every attribute except `false_neighbors` and `missed_neighbors`.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> Z = sm.PCA().fit_transform(X)
        >>> sm.assess(X, Z, k=10).to_dict()["k"]
        10
        """
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        return values | {
            "parted_classes": [[str(name) for name in pair] for pair in self.parted_classes],
            "standard_errors": dict(self.standard_errors),
        }


def assess(
    X: Any,
    Z: Any,
    y: Any = None,
    k: int = 30,
    *,
    batch: Any = None,
    target: TargetKind | Sequence[TargetKind] = "auto",
    metric: Metric = "euclidean",
    sample_size: SampleSize = "auto",
    graph: NeighborGraph | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Quality:
    """Score how well a map preserves the neighbours, classes and trends of its data.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    Z : array-like of shape (n_samples, n_components)
        The map, made by any tool, with its rows in the order of `X`.
    y : array-like of shape (n_samples,) or (n_samples, 2), optional
        A class or a number for each row, or one column of each. Values may be missing. Classes
        add the class scores, and numbers add the R² scores.
    k : int, default=30
        The neighbourhood size. It is lowered to N - 2, with a warning, if the data is too small.
    batch : array-like of shape (n_samples,) or (n_samples, n_columns), optional
        Each row's batch, which adds `batch_mixing`.
    target : {"auto", "classes", "continuous"} or list of these, default="auto"
        What `y` holds; a list gives the kind of each column. "auto" treats numbers as continuous
        if they take many different values and do not look like class codes.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
        Distances in the map are always Euclidean.
    sample_size : int, "auto" or None, default="auto"
        The number of rows to score, each against all rows. None scores every row. "auto" does so
        up to 20,000 rows, and samples 2,000 rows above that. For a sample from over 50,000 rows,
        the `k` nearest are exact and the ranks beyond them are estimated.
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. When rows are sampled, this saves
        the search behind the per-row distortions. The scores always use exact distances.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the sample, and the draw that breaks tied votes.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Quality
        Trustworthiness, continuity, recall, kNN accuracy and the distortion of each row.

    References
    ----------
    Venna, J. and Kaski, S. (2001). Neighborhood preservation in nonlinear projection methods:
    an experimental study. ICANN. Defines trustworthiness and continuity.

    Lee, J. A., Peluffo-Ordóñez, D. H. and Verleysen, M. (2015). Multi-scale similarities in
    stochastic neighbour embedding. Neurocomputing 169. Describes R_NX and the area under it.

    de Bodt, C., Mulders, D., López-Sánchez, D., Verleysen, M. and Lee, J. A. (2019). Class-aware
    t-SNE: cat-SNE. ESANN. Defines the kNN gain.

    Colange, B., Peltonen, J., Aupetit, M., Dutykh, D. and Lespinats, S. (2020). Steering
    distortions to preserve classes and neighbors in supervised dimensionality reduction. NeurIPS.
    Defines between-class trustworthiness and within-class continuity.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> quality = sm.assess(X, Z, y, k=10)
    >>> round(quality.trustworthiness, 2), round(quality.continuity, 2)
    (0.98, 0.99)
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        labels, values = labels_and_values(y, space.n_rows, target)
        guessed = target == "auto" and labels is None and not isinstance(y, Measurements)
        if guessed and values and np.all(values.values[values.known] % 1 == 0):
            labels = as_labels(values.values, space.n_rows)  # They may be class codes after all.
        inputs = scoring_inputs(space, Z, labels, values)
        k = usable_k(k, inputs.n_rows)
        batches = None if batch is None else as_batches(batch, inputs.n_rows)
        quality = compute_quality(inputs, k, sample_size, as_generator(random_state), batches)
    if not quality.sampled:
        return quality
    # The distortions are measured when first read, and by then the caller may have changed X.
    inputs = replace(inputs, data=data_space(space.matrix.copy(), metric, graph))
    return replace(quality, _distortions=LazyDistortions.by_search(inputs, k, n_jobs))


def usable_k(k: int, n_rows: int) -> int:
    """At N - 1 every map is perfect, and no indicator is defined."""
    return lowered("k", check_whole("k", k), n_rows - 2, n_rows)


def compute_quality(
    inputs: ScoringInputs,
    k: int,
    size: SampleSize,
    rng: np.random.Generator,
    batches: Labels | None = None,
) -> Quality:
    n_rows, labels = inputs.n_rows, inputs.labels
    tie_breakers = draw_tie_breakers(n_rows, rng)
    rows = sample_rows(n_rows, size, _DEFAULT_SAMPLE_SIZE, rng)
    scores = score_rows(inputs, rows, np.array([k]), max(k, min(VOTERS, n_rows - 1)))
    accuracy = vote_accuracy(inputs, rows, scores, tie_breakers, rng)
    r2 = neighbor_r2(inputs, rows, scores, rng)

    if len(rows) < n_rows:
        distortions = LazyDistortions.by_search(inputs, k, None)
    else:
        neighbors = scores.data_neighbors[:, :k], scores.map_neighbors[:, :k]
        distortions = LazyDistortions(measure_distortions(inputs, *neighbors))

    mixing = None
    if batches is not None:
        mixing = mixing_of_rows(rows, scores.map_neighbors[:, :k], batches, labels)

    means: dict[str, Any] = dict.fromkeys(SCORES + R2_SCORES)
    means |= _defined(scores.means) | accuracy.means | r2.means
    return Quality(
        k=k,
        **means,
        chance_accuracy=accuracy.chance,
        parted_classes=accuracy.parted_classes,
        n_rows=n_rows,
        n_labelled=0 if labels is None else int(labels.known.sum()),
        n_scored=len(rows),
        sampled=len(rows) < n_rows,
        standard_errors=_defined(scores.errors) | accuracy.errors | r2.errors,
        batch_mixing=mixing,
        _distortions=distortions,
    )


def _defined(values: dict[str, Array]) -> dict[str, float]:
    return {name: float(value) for name, (value,) in values.items() if math.isfinite(value)}
