"""The default method, and what keeps calls that were written for the earlier defaults working."""

from typing import Any

from steermap.cli.console import say
from steermap.methods.registry import make_method
from steermap.tables.dataset import Dataset

DEFAULT_METHOD = "steermap"
_UNSAID = ("verbose", "n_jobs", "callback")
_CHOSEN = ("epsilon_", "engine_")


def default_method(parameters: dict[str, Any], dataset: Dataset) -> str:
    """SteerMap, unless the settings suit only the method that used to be the default."""
    earlier = _earlier_default(dataset)
    own = make_method(DEFAULT_METHOD).get_params()
    foreign = [name for name in parameters if name not in own]
    if earlier == "classnerv" and parameters.get("engine") == "sampled":
        foreign.append("engine=sampled")
    if not foreign or not parameters.keys() <= make_method(earlier).get_params().keys():
        return DEFAULT_METHOD
    say(
        f"Using {earlier}, as the default method, {DEFAULT_METHOD}, has no setting "
        f"{foreign[0]}. To choose it without this note, pass --method {earlier}."
    )
    return earlier


def used_settings(model: Any) -> dict[str, Any]:
    """The parameters, and what the method chose where they left it the choice."""
    parameters = {name: value for name, value in model.get_params().items() if name not in _UNSAID}
    chosen = {
        name: getattr(model, name) for name in (*_CHOSEN, "steering_") if hasattr(model, name)
    }
    return {"estimator": type(model).__name__, **parameters, **chosen}


def with_earlier_keys(settings: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Programs that read quality.json still find the earlier default's keys, with None."""
    if settings.get("estimator", "").lower() != DEFAULT_METHOD:
        return settings
    earlier = make_method(_earlier_default(dataset))
    names = [*used_settings(earlier), *(["engine_"] if dataset.labels is None else _CHOSEN)]
    return dict.fromkeys(names) | settings


def _earlier_default(dataset: Dataset) -> str:
    return "tsne" if dataset.labels is None else "classnerv"
