"""Word a warning about one cell in the table's own terms: its id, its column and its value."""

from dataclasses import replace

from steermap.tables.dataset import Dataset
from steermap.validation.extremes import ExtremeCell


def describe_cell(data: Dataset, cell: ExtremeCell) -> str:
    if (preparation := data.preparation) is None:
        return cell.describe()
    names = data.ids if data.precomputed else preparation.matrix_names
    value, scale, center = cell.value, preparation.scale or [], preparation.center
    if preparation.steps.components is None and cell.column < len(scale):
        # The fit saw the standardised value.
        value = value * scale[cell.column] + (center[cell.column] if center else 0)
    place = f"the row with id {data.ids[cell.row]!r}, column {names[cell.column]!r}"
    return replace(cell, value=value).describe(place)
