"""An estimator's fitted state: the dataclass fields that its constructor does not take.

    stress_: float = field(init=False)

Model files store these by name, so a name that a release has written must stay readable.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

# The `metadata` of a field that only some fits set.
OPTIONAL = {"optional": True}


def state_names(model: Any) -> list[str]:
    return [field.name for field in fields(model) if not field.init]


def fitted_state(model: Any) -> dict[str, Any]:
    return {name: getattr(model, name) for name in state_names(model) if hasattr(model, name)}


def restore_state(model: Any, state: Mapping[str, Any]) -> None:
    """Make an unfitted model a fitted one. Raise ValueError if it would lack part of its state."""
    for field in fields(model):
        if not (field.init or field.metadata.get("optional") or field.name in state):
            raise ValueError(f"the fitted attribute {field.name} is missing")
    vars(model).update(state, _cache={})
