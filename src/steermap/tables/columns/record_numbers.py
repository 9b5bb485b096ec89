"""Find the features that look like the numbers of records, and not like measurements."""

import numpy as np

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.tables.columns.kinds import name_words
from steermap.tables.table import positional_name
from steermap.validation.matrix import Array

# With fewer rows, measurements count upwards, or are all different, by chance.
_MIN_COUNTED_ROWS, _MIN_SAMPLE_ROWS = 10, 20
# Sample numbers are larger than most counts and ages, and only a few of them repeat.
_MIN_SAMPLE_NUMBER, _MIN_DISTINCT_SHARE = 1000, 0.85
# Under a name that may be a measurement's, nearly all must differ and be equally long, and longer
# than most scores and prices.
_NEARLY_ALL, _MIN_LONG_NUMBER = 0.95, 10_000
# Where more columns look alike, they are large counts.
_MAX_SUSPECTS = 3
_HEAD_ROWS = 50
_NUMBER_WORDS = {"number", "num", "no", "nr", "code", "key", "case", "record", "serial", "subject"}


def record_numbers(matrix: Array, features: list[str], columns: list[str]) -> list[str]:
    """Return the features that plainly number the rows, and warn of those that only may.

    `features` names the matrix's columns, and `columns` all those of the file.
    """
    if len(matrix) < _MIN_COUNTED_ROWS:
        return []
    head = np.sort(matrix[:_HEAD_ROWS].astype(float), axis=0)
    whole = np.all((head == np.floor(head)) | np.isnan(head), axis=0)
    varied = np.mean(head[1:] > head[:-1], axis=0) > _MIN_DISTINCT_SHARE**2
    counters: list[str] = []
    numbers: list[str] = []
    for index in np.flatnonzero(whole & varied):
        values = matrix[:, index].astype(float)
        values = values[np.isfinite(values)]
        if _counts_rows(values):
            counters.append(features[index])
        elif len(numbers) <= _MAX_SUSPECTS and _are_sample_numbers(values, features[index]):
            numbers.append(features[index])
    counters, numbers = (own if len(own) <= _MAX_SUSPECTS else [] for own in (counters, numbers))
    for name in numbers:
        if name == positional_name(0) or _NUMBER_WORDS.intersection(name_words(name)):
            counters.append(name)
            continue
        position = columns.index(name)
        typed = str(position) if name == positional_name(position) else name
        warn(
            f"column {name!r} is used as a feature, but it looks like a sample number. If it is "
            f"not a measurement, pass {argument('id', typed)} or {argument('exclude', typed)}."
        )
    return counters if len(counters) < len(features) else []


def _counts_rows(values: Array) -> bool:
    """Consecutive whole numbers in any order, or whole numbers in equal steps."""
    if len(values) < _MIN_COUNTED_ROWS or np.any(values % 1):
        return False
    if np.ptp(values) == len(values) - 1:
        return len(np.unique(values)) == len(values)
    return bool(np.ptp(np.diff(values)) == 0)


def _are_sample_numbers(values: Array, name: str) -> bool:
    if len(values) < _MIN_SAMPLE_ROWS or np.any(values % 1) or values.min() < 0:
        return False
    if np.all(np.diff(values) > 0):  # Row numbers, after some rows were removed.
        return True
    if (median := np.median(values)) <= _MIN_SAMPLE_NUMBER:
        return False
    distinct = len(np.unique(values)) / len(values)
    if name.startswith("column_") or _NUMBER_WORDS.intersection(name_words(name)):
        return distinct > _MIN_DISTINCT_SHARE
    least = 10 ** np.floor(np.log10(median))
    same_length = np.mean((values >= least) & (values < 10 * least))
    return bool(least >= _MIN_LONG_NUMBER and min(distinct, same_length) >= _NEARLY_ALL)
