"""Word a warning about one cell in the table's own terms: its id, its column and its value."""

from dataclasses import replace
from functools import partial

from steermap.cli.console import describe_cells_with
from steermap.tables.dataset import Dataset
from steermap.validation.extremes import ExtremeCell


def naming_cells(dataset: Dataset) -> Dataset:
    """Return `dataset`, whose names the command's warnings use from now on."""
    describe_cells_with(partial(_describe, dataset))
    return dataset


def _describe(dataset: Dataset, cell: ExtremeCell) -> str:
    preparation = dataset.preparation
    names = dataset.ids if dataset.precomputed else preparation.matrix_names
    value, scale, center = cell.value, preparation.scale or [], preparation.center
    if preparation.steps.components is None and cell.column < len(scale):
        # The fit saw the standardised value.
        value = value * scale[cell.column] + (center[cell.column] if center else 0)
    row, column = f"the row with id {dataset.ids[cell.row]!r}", f"column {names[cell.column]!r}"
    return replace(cell, value=value).describe(row, column)
