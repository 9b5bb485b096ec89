"""Antibodies, guides and peaks are counted on other scales than genes, so one type is read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from steermap.preprocessing.names import normalized
from steermap.runtime.arguments import argument
from steermap.runtime.wording import listed
from steermap.validation.matrix import Array

GENES = "Gene Expression"


def named_type(types: Sequence[str], asked: str | None) -> str | None:
    return next(
        (kind for kind in set(types) if asked and normalized(kind) == normalized(asked)), None
    )


def features_of_type(types: Sequence[str], asked: str | None) -> tuple[Array | None, list[str]]:
    """Return the positions of the features to read, or None for all of them, and a note."""
    sizes = Counter(types)
    if asked is None and len(sizes) <= 1:
        return None, []
    if (kind := named_type(types, asked or GENES)) is None:
        raise ValueError(
            f"the file has no features of type {asked or GENES!r}. Choose one with "
            f"{argument('use_rep')}: {listed(list(sizes))}."
        )
    if not (others := [f"{n:,} of {other}" for other, n in sizes.items() if other != kind]):
        return None, []
    return np.flatnonzero([found == kind for found in types]), [
        f"Read the features of type {kind}, and not {listed(others)}, which "
        f"{argument('use_rep')} can name."
    ]
