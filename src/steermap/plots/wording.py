"""How the figures and the report write and order class names, and their captions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from natsort import index_natsorted

from steermap.indicators.quality import Quality
from steermap.indicators.scores import Indicator
from steermap.neighbors.votes import VOTERS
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
    try:
        return index_natsorted([float(name) for name in names])
    except ValueError:
        return index_natsorted(names)


def far_note(n_far: int) -> str:
    if n_far == 1:
        return "1 point lies far outside the frame; a triangle at the edge shows where."
    note = f"{n_far:,} points lie far outside the frame; triangles at the edge show where."
    return note if n_far else ""


def steering_caption(quality: Quality) -> str:
    """Say that a map was steered, with how well neighbours predict in it and in the data."""
    by, scores = [], []
    if quality.knn_accuracy is not None and quality.data_knn_accuracy is not None:
        by.append("the labels")
        scores.append(
            f"accuracy {quality.knn_accuracy:.1%} in the map, "
            f"{quality.data_knn_accuracy:.1%} in the data"
        )
    if quality.knn_r2 is not None and quality.data_knn_r2 is not None:
        by.append("the target")
        scores.append(f"R² {quality.knn_r2:.2f} in the map, {quality.data_knn_r2:.2f} in the data")
    if not scores:
        raise ValueError(
            "the caption of a steered map needs its accuracy or R², and these scores have neither. "
            "Pass y to assess."
        )
    return f"Steered by {' and '.join(by)}. {VOTERS}-nearest-neighbour {'; '.join(scores)}."
