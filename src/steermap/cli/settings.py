"""Check the parameters given with --set, and pass them to the methods."""

from typing import Any

from steermap.methods.compatibility import parameters_to_show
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
    suggested = {"metric"}
    for method, model in models.items():
        suggested |= {
            each for name in parameters_to_show(model) for each in (name, f"{method}.{name}")
        }
        for name in model.get_params():
            owners.setdefault(name, []).append((model, name))
            owners[f"{method}.{name}"] = [(model, name)]
    general_first = sorted({**parameters, "metric": metric}.items(), key=lambda p: "." in p[0])
    for setting, value in general_first:
        if setting not in owners:
            alike = [s for s in owners if s in suggested and ("." in s) == ("." in setting)]
            check_choice("--set", setting, alike)
        for model, name in owners[setting]:
            model.set_params(**{name: value})
    return models
