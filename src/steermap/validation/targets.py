"""What `y` holds: classes, a number for each row, or several such columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from steermap.runtime.notices import warn
from steermap.validation.labels import UNLABELLED, Labels, as_column, as_labels, is_missing
from steermap.validation.matrix import Array, without_mask
from steermap.validation.parameters import check_choice

TargetKind: TypeAlias = Literal["auto", "classes", "continuous"]
TARGET_KINDS = ("auto", "classes", "continuous")

# Up to this many different numbers are always classes: grades, doses, the letters of an alphabet.
_FEW_VALUES = 26
# A measurement has rare values in its tails. Whole numbers that each have this many rows are codes.
_ROWS_PER_CLASS = 5


@dataclass(frozen=True)
class Measurements:
    """A continuous target: one float64 for each row, and NaN where it is missing."""

    values: Array

    @property
    def known(self) -> Array:
        return ~np.isnan(self.values)

    def standardized(self) -> Array:
        """The values with mean 0 and standard deviation 1."""
        values = self.values / (np.nanmax(np.abs(self.values)) or 1)  # No square may overflow.
        return (values - np.nanmean(values)) / (np.nanstd(values) or 1)

    def take(self, rows: Array) -> "Measurements":
        return Measurements(self.values[rows])

    def shuffled(self, rng: np.random.Generator) -> "Measurements":
        """The same values, dealt at random to the rows that have one."""
        values = self.values.copy()
        values[self.known] = rng.permutation(values[self.known])
        return Measurements(values)


Target: TypeAlias = Labels | Measurements


def looks_continuous(labels: Labels) -> bool:
    """Whether these classes are more likely the values of a measurement."""
    if labels.classes.dtype.kind not in "iuf" or len(labels.classes) <= _FEW_VALUES:
        return False
    values = labels.classes.astype(np.float64)
    if np.any(values != np.round(values)):
        return True
    if labels.counts.min() >= _ROWS_PER_CLASS:
        return False
    # Class codes leave few gaps in their range, and usually count from 0 or 1.
    filled = len(values) / (values[-1] - values[0] + 1)
    return bool(filled < (0.5 if values[0] in (0, 1) else 0.95))


def as_target(y: Any, n_rows: int, kind: str = "auto") -> Target:
    """Read one column. Under "auto", numbers that look continuous are measurements."""
    check_choice("target", kind, TARGET_KINDS)
    if isinstance(y, Labels) and kind != "continuous":
        return as_labels(y, n_rows)
    if kind == "continuous" or isinstance(y, Measurements):
        return _as_measurements(y, n_rows)
    labels = as_labels(y, n_rows)
    is_categorical = str(getattr(y, "dtype", "")) == "category"
    if kind == "auto" and not is_categorical and looks_continuous(labels):
        return _as_measurements(y, n_rows)
    return labels


def as_targets(y: Any, n_rows: int, kinds: str | Sequence[str] = "auto") -> list[Target]:
    """Read every column of `y`, and leave out those without a value. `kinds` may name each's."""
    columns = _columns(y)
    if not isinstance(kinds, list | tuple):
        kinds = [check_choice("target", kinds, TARGET_KINDS)] * len(columns)
    if columns and len(kinds) != len(columns):
        raise ValueError(f"target names {len(kinds)} kinds, but y has {len(columns)} columns")
    targets = [as_target(c, n_rows, kind) for c, kind in zip(columns, kinds, strict=False)]
    return [target for target in targets if target.known.any()]


def joined_targets(
    old: Sequence[Target], n_old: int, y: Any, n_new: int, kinds: Any
) -> list[Target]:
    """Append the labels of new rows to those of old ones. Either side may have none."""
    columns = _columns(y)
    if not old:
        return [_after_unlabelled(target, n_old) for target in as_targets(y, n_new, kinds)]
    if columns and len(columns) != len(old):
        raise ValueError(
            f"y has {len(columns)} columns, but the model was fitted with values in {len(old)}. "
            "Give the same columns, with None or NaN where a value is missing."
        )
    columns = columns or [np.full(n_new, None)] * len(old)
    return [_joined(target, column, n_new) for target, column in zip(old, columns, strict=True)]


def _after_unlabelled(target: Target, n_rows: int) -> Target:
    if isinstance(target, Measurements):
        return Measurements(np.r_[np.full(n_rows, np.nan), target.values])
    return Labels(np.r_[np.full(n_rows, UNLABELLED, np.int32), target.codes], target.classes)


def _joined(old: Target, y: Any, n_new: int) -> Target:
    if isinstance(old, Measurements):
        return Measurements(np.r_[old.values, _as_measurements(y, n_new).values])
    new = as_labels(y, n_new, signed=True)
    names, values = old.classes.tolist(), new.classes.tolist()
    # A -1 is a class if it has been one, or if it would be one among all the labels.
    signed = "-1" in old.spellings or (isinstance(y, Labels) and "-1" in y.spellings)
    if "U" in (old.classes.dtype.kind, new.classes.dtype.kind):
        new = as_labels(y, n_new, signed)
        names, values = old.spellings, new.spellings
    elif old.classes.dtype.kind == "i":  # One NaN makes floats of a column of whole numbers.
        values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    rows = np.array([*values, None], object)[new.codes]
    both = as_labels([*names, *rows], len(names) + n_new, signed)
    renumbered, new_codes = np.split(both.codes, [len(old.classes)])
    old_codes = np.append(renumbered, np.int32(UNLABELLED))[old.codes]
    return Labels(np.r_[old_codes, new_codes], both.classes)


def _columns(y: Any) -> list[Any]:
    if y is None:
        return []
    if isinstance(y, Labels | Measurements):
        return [y]
    if hasattr(y, "columns"):  # A frame's columns each keep their own type.
        return [y.iloc[:, at] for at in range(y.shape[1])] if hasattr(y, "iloc") else [*y]
    values = (
        np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(without_mask(y))
    )
    return list(values.T) if values.ndim == 2 else [y]


def _as_measurements(y: Any, n_rows: int) -> Measurements:
    if isinstance(y, Labels):
        y = y.decode(y.codes)
    column = y.values if isinstance(y, Measurements) else as_column(y)
    if column.dtype == object:
        column = np.array([np.nan if is_missing(value) else value for value in column], object)
    try:
        values = column.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"a continuous target must hold numbers: {error}") from None
    if len(values) != n_rows:
        raise ValueError(f"y has {len(values)} values, but the data has {n_rows} rows")
    if np.isinf(values).any():
        raise ValueError("a continuous target must be finite; use NaN for a missing value")
    return Measurements(values)


def required_classes(y: Any, n_rows: int, method: str, alternative: str | None) -> Labels:
    """Read y for a method that needs classes. The `alternative` is one that needs none."""
    labels = None if y is None else as_labels(y, n_rows)
    if labels is None or not labels.known.any():
        raise ValueError(
            f"{method} requires y to be passed, but the target y is None or has no label. "
            f"Without labels, use {alternative}."
        )
    if not isinstance(y, Labels) and looks_continuous(labels):  # Labels are declared as classes.
        warn(
            f"y looks continuous, but {method} treats each of its {len(labels.classes):,} values "
            "as a class. To steer by a number, use SteerMap."
        )
    return labels
