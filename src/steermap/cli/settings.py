"""Check the parameters given with --set, and pass them to the methods."""

from typing import Any

from steermap.methods.registry import make_method
from steermap.validation.parameters import check_choice


def refuse_target_setting(parameters: dict[str, Any]) -> None:
    if any(name.split(".")[-1] == "target" for name in parameters):
        raise ValueError(
            "--set target has no use here, as the flags say what a column holds: "
            "--label for classes, and --target for a number."
        )


def models_with_settings(
    names: list[str], parameters: dict[str, Any], metric: str
) -> dict[str, Any]:
    """A setting goes to every method that has it. One written as tsne.perplexity goes to t-SNE."""
    models = {name.lower(): make_method(name) for name in names}
    owners: dict[str, list[tuple[Any, str]]] = {"metric": []}
    for method, model in models.items():
        for name in model.get_params():
            owners.setdefault(name, []).append((model, name))
            owners[f"{method}.{name}"] = [(model, name)]
    general_first = sorted({**parameters, "metric": metric}.items(), key=lambda p: "." in p[0])
    for setting, value in general_first:
        if setting not in owners:
            check_choice("--set", setting, [s for s in owners if ("." in s) == ("." in setting)])
        for model, name in owners[setting]:
            model.set_params(**{name: value})
    return models
