"""A table's features as its file held them, for describing groups by genes or markers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from steermap.preprocessing.scaling import COMPONENT_NAME
from steermap.preprocessing.steps import side_by_side
from steermap.tables.inputs import read_input
from steermap.tables.options import ReadOptions
from steermap.tables.preparation import Preparation
from steermap.tables.sample_names import are_paths, input_paths
from steermap.validation.matrix import Array, Matrix
from steermap.validation.stored import StoredMatrix

# The genes only describe a map of stored components, so they must not cost more than the map.
_MAX_BYTES_FOR_GENES = 500 << 20
_NUMBERED_NAME = re.compile(rf"{COMPONENT_NAME.pattern}|(column_|feature_?|[fvx]_?)?\d+|.*\[\d+\]")


@dataclass(frozen=True)
class Originals:
    """Every feature in its own units, dense or CSR, with NaN where a value was missing.

    A category is a column of 0 and 1, with a name such as island=Biscoe. `values` may be the
    matrix that is mapped, so it must not be modified. It may also be a `StoredMatrix`.
    """

    values: Matrix
    names: list[str] | None

    @property
    def have_names(self) -> bool:
        """Whether the names mean something, unlike those of components, pixels or positions."""
        return not all(map(_NUMBERED_NAME.fullmatch, self.names or ()))


def table_originals(preparation: Preparation, raw: Matrix, categories: pl.DataFrame) -> Originals:
    names, recipe = preparation.shown_feature_names, preparation.steps.categories
    if recipe is None or isinstance(raw, StoredMatrix):
        return Originals(raw, names)
    indicators = recipe._indicators(categories).astype(np.result_type(raw.dtype, np.float32))
    return Originals(side_by_side(raw, indicators), [*names, *recipe.get_feature_names_out()])


def stored_genes(
    source: Any, options: ReadOptions, rows: Array | None, components: Callable[[], Originals]
) -> Originals:
    """Return X of an AnnData, or some `rows` of it; the `components` if it is large or absent."""
    if are_paths(source):
        files = [file for path in input_paths(source) for file in (path, *path.rglob("*"))]
        if sum(file.stat().st_size for file in files) > _MAX_BYTES_FOR_GENES:
            return components()
    try:
        table = read_input(source, replace(options, use_rep="X", samples=None))
    except ValueError:
        return components()
    if table.matrix is None or not table.matrix_names:
        return components()
    return Originals(table.matrix if rows is None else table.matrix[rows], table.matrix_names)
