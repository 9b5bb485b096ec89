"""How the figures and the report write and order class names."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from steermap.indicators.scores import Indicator
from steermap.validation.labels import Labels

UNLABELLED_NAME = "unlabelled"
MISSING_NAME = "missing"
_FLOATS = (float, np.floating)

# Recall is left out: R_NX is the same curve, corrected for chance.
CURVES: tuple[Indicator, ...] = (
    "trustworthiness",
    "continuity",
    "r_nx",
    "between_class_trustworthiness",
    "within_class_continuity",
    "knn_gain",
)


def as_text(value: Any) -> str:
    """A label or cell as a reader would write it: 3 for 3.0, and bytes without their b''."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).removesuffix(".0") if isinstance(value, _FLOATS) else str(value)


def class_names(labels: Labels) -> list[str]:
    return [as_text(name) for name in labels.classes]


def reading_order(names: Sequence[str]) -> list[int]:
    """The order in which a legend lists names, with 2 before 10."""
    keys: list[Any]
    try:
        keys = [float(name) for name in names]
    except ValueError:
        keys = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in names]
    return sorted(range(len(names)), key=keys.__getitem__)
