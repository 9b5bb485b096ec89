"""`shuffle_test`: what a supervised method shows when the labels mean nothing."""

from dataclasses import dataclass, field
from typing import Any

from steermap.indicators.quality import assess_subject, usable_k
from steermap.indicators.sampling import SampleSize, check_sample_size
from steermap.indicators.subject import as_subject, classes_to_test, data_space
from steermap.methods.epsilon import MOST_INNOCENT_GAIN
from steermap.neighbors.graph import NeighborGraph
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator
from steermap.workflows.fitting import fit_on_codes, unfitted_copy


@dataclass(frozen=True, kw_only=True, eq=False)
class ShuffleTest:
    """A map made from shuffled labels, scored against those same labels.

    Attributes:
        knn_gain: the class structure that the method invented, at `k` neighbours. Near 0 is honest.
        standard_error: of the gain; 0 unless rows were sampled.
        knn_accuracy, data_knn_accuracy: of the shuffled labels, in the map and in the data.
        embedding, labels: the map and the shuffled labels, for `plot`.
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
        """Whether the gain is above 0.03."""
        return self.knn_gain > MOST_INNOCENT_GAIN

    def to_dict(self) -> dict[str, Any]:
        """Everything but the map and its labels, ready for `json.dump`."""
        names = "k knn_gain standard_error knn_accuracy data_knn_accuracy invents_classes"
        return {name: getattr(self, name) for name in names.split()}


def shuffle_test(
    model: Any,
    X: Any,
    y: Any,
    k: int = 30,
    *,
    metric: Any = None,
    sample_size: SampleSize = "auto",
    graph: NeighborGraph | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> ShuffleTest:
    """Fit a copy of `model` on shuffled labels, and measure how far it parts them.

    Args:
        model: an estimator from any library, or a pipeline; it is left as it is. Its copy gets
            the classes as numbers from 0, with -1 for an unlabelled row.
        X, y: the data and its true labels. Class sizes and unlabelled rows are kept.
        metric: the distance in the data; by default the model's own, or Euclidean.
        graph: neighbours in the data, for a model whose `fit` takes them.
        random_state: seeds the shuffle and the scoring. The model keeps its own seed.

    The other arguments are those of `assess`.
    """
    rng = as_generator(random_state)
    check_sample_size(sample_size)
    copy = unfitted_copy(model)
    with using_threads(n_jobs):
        space = data_space(X, metric or getattr(model, "metric", "euclidean"), graph)
        k = usable_k(k, space.n_rows)
        # A child generator: labels that were themselves drawn from this seed must not come back.
        labels = classes_to_test(y, space.n_rows, "shuffle_test").shuffled(rng.spawn(1)[0])
        subject = as_subject(space, fit_on_codes(copy, X, labels, graph), labels)
        quality = assess_subject(subject, k, sample_size, rng)
    return ShuffleTest(
        k=k,
        knn_gain=quality.knn_gain or 0.0,
        standard_error=quality.standard_errors.get("knn_gain", 0.0),
        knn_accuracy=quality.knn_accuracy,
        data_knn_accuracy=quality.data_knn_accuracy,
        embedding=subject.layout.matrix,
        labels=labels.decode(labels.codes),
    )
