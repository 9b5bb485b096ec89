"""Recognise a map that y steered, so that its figure can say so.

A map is a plain array, which can carry no mark. So this process remembers a checksum of each
steered map that it fits or loads. A copy is recognised, but a part or a rescaled map is not.
"""

from hashlib import sha256
from typing import Any

import numpy as np

from steermap.validation.matrix import Array

_STEERED_BY: dict[bytes, str] = {}


def remember_steering(model: Any) -> None:
    by = ["the labels"] * (model._label_codes is not None)
    by += ["the target"] * any("values" in column for column in getattr(model, "_targets", []))
    if by and getattr(model, "steering_", 1) > 0:
        _STEERED_BY[_checksum(model.embedding_)] = " and ".join(by)
    elif _STEERED_BY:  # Labels that changed nothing give the same map as none.
        _STEERED_BY.pop(_checksum(model.embedding_), None)


def steered_by(positions: Array) -> str | None:
    """Return words such as "the labels", or None if the map is not known to be steered."""
    return _STEERED_BY.get(_checksum(positions))


def _checksum(positions: Array) -> bytes:
    """Of the two axes that a figure shows."""
    return sha256(np.asarray(positions[:, :2], np.float64).tobytes()).digest()
