"""Read a column as class labels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from steermap.preprocessing.names import normalized
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.tables.columns.numbers import as_text
from steermap.tables.columns.target import holds_measurements
from steermap.validation.labels import MISSING_LABELS, UNLABELLED, Labels, as_labels

# These can only mean that a row has no label. Those of `_NO_LABEL` may also be a class.
_SAYS_UNLABELLED = r"(?i)^((un|not[ _-]?|non[ _-]?)label+ed|no[ _-]?label)$"
_NO_LABEL = (
    r"(?i)^(un|not[ _-]?|non[ _-]?)(known|assigned|annotated|classified|gated|identified"
    r"|determined|defined)$"
)


def column_labels(column: pl.Series, role: str, unlabelled: Sequence[str] = ()) -> Labels:
    """Labels that are all numbers are compared as numbers, so that 1, 1. and 1.0 are one class."""
    option = argument(role)
    if column.dtype.is_nested():
        raise ValueError(f"the label column {column.name!r} holds lists. Choose another {option}.")
    written = as_text(column).str.normalize("NFC")
    declared = column.dtype == pl.Enum  # Then even NA and -1 are classes.
    text = written.str.strip_chars().replace([""] if declared else MISSING_LABELS, None)
    if dropped := _named_spellings(text, unlabelled, role):
        text = text.replace(dropped, None)
        if text.null_count() == len(text):
            raise ValueError(f"{argument('unlabelled')} names every label in {column.name!r}")
    if not declared:
        text = text.set(text.str.contains(_SAYS_UNLABELLED).fill_null(False), None)
    spellings = text.drop_nulls().unique().sort()
    classes = as_labels(_as_classes(spellings), len(spellings))
    if declared and not classes.known.all():
        classes = as_labels(spellings.to_list(), len(spellings))
    if not classes.known.any():
        raise ValueError(f"the label column {column.name!r} is empty. Choose another {option}.")
    places = text.cast(pl.Enum(spellings)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    labels = Labels(np.append(classes.codes, np.int32(UNLABELLED))[places], classes.classes)
    _warn_of_lookalikes(written.filter(text.is_not_null()).unique().sort())
    for name in spellings.filter(spellings.str.contains(_NO_LABEL)):
        warn(
            f"the label {name!r} ({counted(int((text == name).sum()), 'row')}) is used as a class. "
            f"If it means that a row has no label, pass {argument('unlabelled', name)}."
        )
    found = (
        f"the label column {column.name!r} has {counted(len(labels.classes), 'value')} in "
        f"{counted(int(labels.known.sum()), 'row')}"
    )
    if holds_measurements(column):
        warn(
            f"{found} and looks like a measurement, but {option} makes each value a class. To "
            f"steer by it, use {argument('target')}; to only colour by it, {argument('color')}."
        )
    elif len(labels.classes) > max(0.5 * labels.known.sum(), 4):
        warn(
            f"{found}, so it looks like an id or a measurement rather than classes. "
            f"Check {option}, or pass a measurement as {argument('target')}."
        )
    return labels


def further_labels(column: pl.Series, old: Labels, unlabelled: Sequence[str]) -> np.ndarray:
    """Read the labels of new rows as they would be read among the `old` ones. None is no label."""
    text = as_text(column).str.normalize("NFC").str.strip_chars()
    missing = [word for word in MISSING_LABELS if word not in old.spellings]
    text = text.replace([*missing, *_named_spellings(text, unlabelled, "new rows")], None)
    if old.classes.dtype.kind in "if":
        text = text.str.replace(r"^(-?\d+)\.0*$", "${1}")
        spellings = pl.concat([text.drop_nulls(), pl.Series(old.spellings)]).unique()
        if (classes := _as_classes(spellings)).dtype.kind in "if":
            text = text.replace_strict(spellings, pl.Series(classes), default=None)
    return np.array(text.to_list(), object)


def _named_spellings(text: pl.Series, unlabelled: Sequence[str], role: str) -> list[str]:
    """Find the labels that the user named, in any letter case. An item may be `a,b,c`."""
    if not unlabelled:
        return []
    spellings = text.drop_nulls().unique().sort()
    classes = _as_classes(spellings)
    folded = np.array([normalized(spelling) for spelling in spellings], str)

    def matches(typed: str) -> list[str]:
        number = pl.Series([typed.strip()]).cast(pl.Float64, strict=False)[0]
        if classes.dtype.kind in "if" and number is not None:
            return spellings.filter(classes == number).to_list()
        return spellings.filter(folded == normalized(typed)).to_list()

    found: list[str] = []
    for item in map(str, unlabelled):
        for part in [item] if matches(item) else item.split(","):
            found += (named := matches(part))
            # The option is meant for the label, so a colour need not have the value.
            if not named and role == "label" and part.strip() not in MISSING_LABELS:
                warn(
                    f"{argument('unlabelled')}: no row has the label {part.strip()!r}. The labels "
                    f"are: {listed(spellings.to_list())}."
                )
    return list(dict.fromkeys(found))


def _as_classes(spellings: pl.Series) -> np.ndarray:
    if spellings.str.contains(r"^(0|-?[1-9]\d{0,17})(\.0*)?$|^-?\d\.\d+e\+\d\d$").all():
        numbers = spellings.cast(pl.Float64)
        if (numbers == numbers.round()).all() and (numbers.abs() < 2**53).all():
            return numbers.cast(pl.Int64).to_numpy()
    if spellings.str.contains(r"^-?(0|[1-9]\d{0,8})(\.\d+)?$").all():
        numbers = spellings.cast(pl.Float64)
        # Section 1.10 is not section 1.1, so it stays as it is written.
        if numbers.n_unique() == len(numbers) and not spellings.str.contains(r"\.\d+0$").any():
            return numbers.to_numpy()
    return np.array(spellings.to_list())


def _warn_of_lookalikes(written: pl.Series) -> None:
    stripped = written.str.strip_chars()
    padded = written.filter(stripped.is_duplicated() & (stripped != written))
    if len(padded):
        warn(
            f"some labels differ only in padding, such as {padded[0]!r} and "
            f"{padded[0].strip()!r}. They are merged into one class."
        )
    names = stripped.unique().sort()
    lower = names.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    if (repeated := lower.is_duplicated()).any():
        first, second = names.filter(lower == lower.filter(repeated)[0])[:2]
        warn(
            f"some labels differ only in letter case or form, such as {first!r} and {second!r}. "
            "They are separate classes. If they are one, spell them the same way."
        )
