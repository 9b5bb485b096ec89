"""Labels of any type, as class numbers."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from steermap.validation.matrix import Array, without_mask

UNLABELLED = -1
# How files spell a missing label or category.
MISSING_LABELS = ["", "NA", "N/A", "n/a", "NaN", "nan", "?", "#N/A", "<NA>", "NULL", "null"]


@dataclass(frozen=True)
class Labels:
    """`codes` holds an int32 index into the sorted `classes` for each row, or UNLABELLED."""

    codes: Array
    classes: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Each row's label. If some rows have none, they are objects, with None for those."""
        values = self.classes[self.codes] if self.known.all() else self.decode(self.codes)
        return np.asarray(values, dtype)

    @property
    def known(self) -> Array:
        return self.codes != UNLABELLED

    @property
    def counts(self) -> Array:
        return np.bincount(self.codes[self.known], minlength=len(self.classes))

    @property
    def spellings(self) -> list[str]:
        """The classes as text, with whole numbers written without a point."""
        suffix = ".0" if self.classes.dtype.kind == "f" else ""
        return [str(name).removesuffix(suffix) for name in self.classes.tolist()]

    def take(self, rows: Array) -> "Labels":
        return Labels(self.codes[rows], self.classes)

    def shuffled(self, rng: np.random.Generator) -> "Labels":
        """The same labels, dealt at random to the labelled rows."""
        codes = self.codes.copy()
        codes[self.known] = rng.permutation(codes[self.known])
        return Labels(codes, self.classes)

    def encode(self, names: Array) -> Array:
        """The codes of the classes `names`, with UNLABELLED for any other name."""
        code_of = {name: code for code, name in enumerate(self.classes.tolist())}
        return np.array([code_of.get(name, UNLABELLED) for name in names.tolist()], dtype=np.int32)

    def decode(self, codes: Array) -> Array:
        """The classes that `codes` name, as objects, with None for UNLABELLED."""
        return np.array([*self.classes.tolist(), None], dtype=object)[codes]


def as_labels(y: Any, n_rows: int, signed: bool = False) -> Labels:
    """None and NaN mean unlabelled; so does -1, unless the labels are, or seem to be, `signed`."""
    labels = y if isinstance(y, Labels) else _encode(as_column(y), signed)
    if len(labels.codes) != n_rows:
        raise ValueError(f"y has {len(labels.codes)} labels, but the data has {n_rows} rows")
    return labels


def as_column(y: Any) -> Array:
    # NumPy would turn a NaN in a list of strings into the text "nan".
    values = (
        np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(without_mask(y))
    )
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"y must hold one label per row; got an array of shape {values.shape}")
    return values


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself.
        return True


def _encode(values: Array, signed: bool) -> Labels:
    if values.dtype == object:
        known = ~np.array([is_missing(value) for value in values], dtype=bool)
        present = values[known].tolist()
        if not all(isinstance(value, Real | np.bool_) for value in present):
            present = [str(value) for value in present]
    else:
        known = values == values
        present = values[known]
    classes, found = np.unique(present, return_inverse=True)
    if not signed and _minus_one_is_unlabelled(classes):
        classes, found = classes[1:], found - 1
    codes = np.full(len(values), UNLABELLED, dtype=np.int32)
    codes[known] = found
    return Labels(codes, classes)


def _minus_one_is_unlabelled(classes: Array) -> bool:
    if classes.dtype.kind not in "if" or len(classes) == 0 or classes[0] != -1:
        return False
    return classes.tolist() != [-1, 1] and bool(np.all(classes[1:] >= 0))
