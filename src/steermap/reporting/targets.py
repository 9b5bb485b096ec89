"""What a picture is coloured by, and what that is called."""

from typing import Any

from steermap.comparison import Comparison
from steermap.data.parameters import check_choice
from steermap.data.targets import TARGET_KINDS, Target, as_target
from steermap.reporting.wording import as_text

UNNAMED_TARGET = "target"


def shown_target(Z: Any, y: Any, n_rows: int, kind: str) -> Target | None:
    """Read `y`, or without it a comparison's own. One with no value at all counts as none."""
    check_choice("target", kind, TARGET_KINDS)
    if y is None and isinstance(Z, Comparison):
        y, kind = Z.labels, "classes" if kind == "auto" else kind
    target = None if y is None else as_target(y, n_rows, kind)
    return target if target is not None and target.known.any() else None


def name_of(y: Any, given: str | None) -> str:
    """The name that was given, or else that of a pandas or Polars series."""
    name = getattr(y, "name", None) if given is None else given
    return UNNAMED_TARGET if name is None else as_text(name) or UNNAMED_TARGET
