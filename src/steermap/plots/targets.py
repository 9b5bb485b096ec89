"""The column that colours a picture, and its name."""

from collections.abc import Sequence
from typing import Any

from steermap.analysis.comparison_result import Comparison
from steermap.indicators.inputs import labels_and_values, optional_labels
from steermap.plots.wording import as_text
from steermap.validation.labels import Labels
from steermap.validation.targets import Measurements, Target

UNNAMED_TARGET = "target"


def read_targets(
    Z: Any, y: Any, n_rows: int, kinds: str | Sequence[str]
) -> tuple[Labels | None, Measurements | None]:
    """Return the classes and the numbers in `y`; if it is None, those of a comparison."""
    if y is None and isinstance(Z, Comparison):
        if kinds == "auto":
            values = None if Z.values is None else Measurements(Z.values)
            return optional_labels(Z.labels, n_rows), values
        wanted, other = (Z.values, Z.labels) if kinds == "continuous" else (Z.labels, Z.values)
        y = other if wanted is None else wanted
    return labels_and_values(y, n_rows, kinds)


def shown_target(Z: Any, y: Any, n_rows: int, kind: str) -> Target | None:
    """What a figure is coloured by. It has room for one column, and prefers the classes."""
    labels, measurements = read_targets(Z, y, n_rows, kind)
    return measurements if labels is None else labels


def name_of(y: Any, given: str | None) -> str:
    """The name that was given, or else that of a pandas or Polars series."""
    name = getattr(y, "name", None) if given is None else given
    return UNNAMED_TARGET if name is None else as_text(name) or UNNAMED_TARGET
