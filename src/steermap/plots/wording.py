"""What figures and page call things."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from steermap.validation.labels import Labels

UNLABELLED_NAME = "unlabelled"
MISSING_NAME = "missing"
_FLOATS = (float, np.floating)


class Term(NamedTuple):
    title: str
    meaning: str


TERMS = {
    "trustworthiness": Term(
        "Trustworthiness", "Are neighbours in the map also near in the data? 1 is perfect."
    ),
    "continuity": Term(
        "Continuity", "Are neighbours in the data also near in the map? 1 is perfect."
    ),
    "between_class_trustworthiness": Term(
        "Between-class trustworthiness",
        "Do classes that meet in the map meet in the data?",
    ),
    "within_class_continuity": Term(
        "Within-class continuity", "Does the map keep each class from tearing?"
    ),
    "recall": Term("Recall", "The share of neighbours in the data that stay so in the map."),
    "r_nx": Term("R_NX", "Neighbours kept beyond chance: 0 is random, 1 is perfect."),
    "knn_gain": Term("kNN gain", "Above 0, classes look purer in the map than in the data."),
    "knn_accuracy": Term("Map accuracy", "How often neighbours in the map name a point's class."),
    "data_knn_accuracy": Term("Data accuracy", "The same in the data."),
    "knn_r2": Term("Map R²", "How well neighbours in the map predict a point's value."),
    "data_knn_r2": Term("Data R²", "The same in the data."),
    "false_neighbors": Term(
        "False neighbours",
        "How many times farther, in the data, a point's map neighbours are than its true ones. "
        "Dark points sit among strangers.",
    ),
    "missed_neighbors": Term(
        "Missed neighbours",
        "How many times farther, in the map, a point's true neighbours are than its map ones. "
        "Dark points were torn from their neighbours.",
    ),
    "label_suspicion": Term(
        "Label suspicion",
        "The share of a point's neighbourhood in the data that is of other classes.",
    ),
}

# Recall is left out: R_NX is the same curve, less what chance would give.
CURVES = (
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
