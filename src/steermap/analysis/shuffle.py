"""`shuffle_test`: whether a supervised method separates classes whose labels are random."""

from dataclasses import dataclass, field
from typing import Any

from steermap.analysis.fitting import fit_on_codes, model_metric, unfitted_copy
from steermap.indicators.inputs import classes_to_test, data_space, scoring_inputs
from steermap.indicators.quality import compute_quality, usable_k
from steermap.indicators.sampling import SampleSize, check_sample_size
from steermap.methods.epsilon import MAX_SHUFFLED_GAIN
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator


@dataclass(frozen=True, kw_only=True, eq=False)
class ShuffleTestResult:
    """The result of `shuffle_test`: a map fitted on shuffled labels, and scored against them.

    Attributes
    ----------
    k : int
        The neighbourhood size of the kNN gain.
    knn_gain : float
        The share of same-class neighbours in the map, minus that in the data. It should be near 0.
    standard_error : float
        The standard error of the gain. It is 0 unless rows were sampled.
    knn_accuracy, data_knn_accuracy : float or None
        The kNN accuracy of the shuffled labels, in the map and in the data.
    invents_classes : bool
        Whether the method fails the test, with a gain above 0.03.
    embedding : ndarray of shape (n_samples, n_components)
        The map.
    labels : ndarray of shape (n_samples,)
        The shuffled labels.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = sm.shuffle_test(sm.PCA(), X, y)
    >>> ax = sm.plot(result.embedding, result.labels)
    """

    k: int
    knn_gain: float
    standard_error: float
    knn_accuracy: float | None
    data_knn_accuracy: float | None
    embedding: Array = field(repr=False)
    labels: Array = field(repr=False)

    @property
    def invents_classes(self) -> bool:
        """Whether the method fails the test, with a gain above 0.03."""
        return self.knn_gain > MAX_SHUFFLED_GAIN

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain Python values, ready for `json.dump`.

        Returns
        -------
        dict
            Every attribute except `embedding` and `labels`.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> sm.shuffle_test(sm.PCA(), X, y).to_dict()["invents_classes"]
        False
        """
        names = "k knn_gain standard_error knn_accuracy data_knn_accuracy invents_classes"
        return {name: getattr(self, name) for name in names.split()}


def shuffle_test(
    model: Any,
    X: Any,
    y: Any,
    k: int = 30,
    *,
    metric: Metric | None = None,
    sample_size: SampleSize = "auto",
    graph: NeighborGraph | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> ShuffleTestResult:
    """Test whether a supervised method invents classes, by fitting it on shuffled labels.

    Shuffled labels carry no information, so any separation between them in the map was created
    by the method.

    Parameters
    ----------
    model : estimator
        An estimator or pipeline from any library. It is copied, not changed. The copy gets the
        classes as integers from 0, with -1 for an unlabelled row.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    y : array-like of shape (n_samples,)
        The true classes. The shuffle keeps the class sizes, and unlabelled rows stay unlabelled.
    k : int, default=30
        The neighbourhood size of the kNN gain.
    metric : str or callable, optional
        The distance in the data. By default, the model's own metric, or else "euclidean".
    sample_size : int, "auto" or None, default="auto"
        The number of rows to score. None scores every row. "auto" does so up to 20,000 rows, and
        samples 2,000 rows above that.
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, for a model whose `fit` accepts them.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the shuffle and the scoring. The model keeps its own seed.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    ShuffleTestResult
        With `knn_gain`, `invents_classes` and the map.

    References
    ----------
    Colange, B., Peltonen, J., Aupetit, M., Dutykh, D. and Lespinats, S. (2020). Steering
    distortions to preserve classes and neighbors in supervised dimensionality reduction. NeurIPS.
    Compares supervised methods on random labels.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.shuffle_test(sm.PCA(), X, y).invents_classes
    False
    >>> sm.shuffle_test(sm.SupervisedUMAP(), X, y).invents_classes
    True
    """
    rng = as_generator(random_state)
    check_sample_size(sample_size)
    copy = unfitted_copy(model)
    with using_threads(n_jobs):
        space = data_space(X, metric or model_metric(model), graph)
        k = usable_k(k, space.n_rows)
        # A child generator, or labels that were drawn from this same seed could be reproduced.
        labels = classes_to_test(y, space.n_rows, "shuffle_test").shuffled(rng.spawn(1)[0])
        inputs = scoring_inputs(space, fit_on_codes(copy, X, labels, graph), labels)
        quality = compute_quality(inputs, k, sample_size, rng)
    return ShuffleTestResult(
        k=k,
        knn_gain=quality.knn_gain or 0.0,
        standard_error=quality.standard_errors.get("knn_gain", 0.0),
        knn_accuracy=quality.knn_accuracy,
        data_knn_accuracy=quality.data_knn_accuracy,
        embedding=inputs.layout.matrix,
        labels=labels.decode(labels.codes),
    )
