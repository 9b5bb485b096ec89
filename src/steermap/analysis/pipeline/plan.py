"""Choose the estimator for a table, check that it suits the table, and record its settings.

Before SteerMap, the default methods were ClassNeRV with labels and t-SNE without. Calls and
programs that were written for them keep working.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from steermap.analysis.fitting import accepts_continuous_target
from steermap.analysis.pipeline.hooks import Log
from steermap.methods.compatibility import parameters_to_show
from steermap.methods.growing import GrowingEmbedding
from steermap.methods.registry import make_method
from steermap.model_file.shrinking import check_can_shrink
from steermap.optimize.earlier import DEFAULT_HOLD
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.tables.dataset import Dataset

DEFAULT_METHOD = "steermap"
# These parameters do not change the map.
_NOT_RECORDED = ("verbose", "n_jobs", "callback")
_AUTO_CHOICES = ("epsilon_", "engine_")


@dataclass(frozen=True)
class MapPlan:
    """How to make a map. A choice that is None is made from the data."""

    method: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    k: int = 30
    # Whether to run the shuffle test and the twin test.
    control_fits: bool | None = None
    # Whether to map the data without labels too.
    unsteered: bool | None = None
    # A file with an earlier map to stay near, and how firmly.
    like: Path | None = None
    hold: float = DEFAULT_HOLD
    # The most training rows that the model file keeps.
    model_rows: int | None = None

    def __post_init__(self) -> None:
        if self.method:  # A mistyped name is reported before a large file is read.
            make_method(self.method, **self.parameters)

    def model_for(self, dataset: Dataset, log: Log) -> Any:
        method = self.method or _default_method(self.parameters, dataset, log)
        _check_suits(make_method(method), dataset)
        distances = {"metric": "precomputed"} if dataset.precomputed else {}
        defaults = {"random_state": self.seed, "verbose": True, **distances}
        model = make_method(method, **(defaults | self.parameters))
        if self.like:
            check_can_grow(model, argument("like"))
        elif self.hold != DEFAULT_HOLD:
            warn(f"{argument('hold')} has no effect without an earlier map in {argument('like')}")
        if self.model_rows:
            check_can_shrink(model, has_features=not dataset.precomputed)
        return model


def check_can_grow(model: Any, job: str) -> None:
    if not isinstance(model, GrowingEmbedding):
        raise ValueError(
            f"{job} needs steermap, tsne, umap or supervisedumap, and the method is "
            f"{type(model).__name__.lower()}. `steermap apply` places new rows on any map."
        )


def check_accepts_target(model: Any, dataset: Dataset) -> None:
    if dataset.target is not None and model.uses_labels and not accepts_continuous_target(model):
        raise ValueError(
            f"{type(model).__name__.lower()} is steered by classes only, and {argument('target')} "
            f"gives a number. Use steermap; or pass the column as {argument('color')}, which only "
            f"shades and scores the map; or as {argument('label')}, if it holds classes."
        )


def used_settings(model: Any) -> dict[str, Any]:
    """Return a fitted model's parameters, and the values that it chose for "auto"."""
    parameters = {k: v for k, v in parameters_to_show(model).items() if k not in _NOT_RECORDED}
    chosen = {k: getattr(model, k) for k in (*_AUTO_CHOICES, "steering_") if hasattr(model, k)}
    return {"estimator": type(model).__name__, **parameters, **chosen}


def with_earlier_keys(settings: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Add the earlier default method's keys, as None, for programs that read quality.json."""
    if settings.get("estimator", "").lower() != DEFAULT_METHOD:
        return settings
    earlier = make_method(_earlier_default(dataset))
    names = [*used_settings(earlier), *(["engine_"] if dataset.labels is None else _AUTO_CHOICES)]
    return dict.fromkeys(names) | settings


def _check_suits(model: Any, dataset: Dataset) -> None:
    name = type(model).__name__.lower()
    check_accepts_target(model, dataset)
    if model.needs_labels and dataset.labels is None:
        raise ValueError(
            f"{name} needs labels. Name their column with {argument('label')}, or use "
            f"{model.unsupervised_alternative.lower()}, which needs none."
        )
    if dataset.precomputed and not hasattr(model, "metric"):
        raise ValueError(f"the file holds distances, but {name} needs features. Try mds or tsne.")


def _default_method(parameters: dict[str, Any], dataset: Dataset, log: Log) -> str:
    """Return SteerMap, unless the parameters suit only the earlier default method."""
    earlier = _earlier_default(dataset)
    known = make_method(DEFAULT_METHOD).get_params()
    unknown = [name for name in parameters if name not in known]
    if earlier == "classnerv" and parameters.get("engine") == "sampled":
        unknown.append("engine=sampled")
    if not unknown or not parameters.keys() <= make_method(earlier).get_params().keys():
        return DEFAULT_METHOD
    log(
        f"Using {earlier}, as the default method, {DEFAULT_METHOD}, has no setting "
        f"{unknown[0]}. To choose it without this note, pass {argument('method', earlier)}."
    )
    return earlier


def _earlier_default(dataset: Dataset) -> str:
    return "tsne" if dataset.labels is None else "classnerv"
