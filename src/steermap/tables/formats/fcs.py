"""Read an FCS file of flow or mass cytometry, with one column for each channel.

Compensation happens here and not in the recipe. The spill matrix belongs to one file, as the
gains do, and it needs all its channels, whichever of them become features.
"""

import re
import struct
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from flowio import FlowData
from flowio.exceptions import FlowIOException, MultipleDataSetsError

from steermap.preprocessing.channels import are_isotopes, is_marker, look_transformed
from steermap.preprocessing.spillover import compensated, look_compensated, unmixing_matrix
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.tables.formats.errors import damage_errors
from steermap.tables.options import ReadOptions
from steermap.tables.table import Instrument, Table, distinct_names, require_table_memory
from steermap.validation.matrix import Array

_MASS_CYTOMETER = re.compile(r"(?i)cytof|helios|dvs ?sciences|fluidigm")
# How FlowJo names the channels that it has compensated.
_COMPENSATED_NAME = re.compile(r"(?i)(?:fj)?comp-(.+)|<(.+)>")
# Two-byte values become float64, and are held up to four times.
_MEMORY_PER_BYTE = 16
_ERRORS = (
    FlowIOException,
    NotImplementedError,
    ValueError,
    LookupError,
    EOFError,
    TypeError,
    struct.error,
    re.error,
)


def read_fcs(path: Path, options: ReadOptions) -> Table:
    flow = _open(path)
    channels = [name.strip() for name in flow.pnn_labels]
    names = _column_names(channels, [stain.strip() for stain in flow.pns_labels])
    markers = np.array(
        [is_marker(a) and is_marker(b) for a, b in zip(channels, names, strict=True)]
    )
    values, transformed = _linear_values(flow, markers)
    mass = bool(_MASS_CYTOMETER.search(flow.text.get("cyt", ""))) or are_isotopes(
        np.array(channels)[markers].tolist()
    )
    not_markers = np.array(names)[~markers].tolist()
    notes = [f"Read {path.name} as {'mass' if mass else 'flow'} cytometry (FCS {flow.version})."]
    left_out, done = [], False
    if options.recipe != "none":
        originals = _uncompensated_copies(channels)
        left_out = not_markers + [names[j] for j, name in enumerate(channels) if name in originals]
    if options.recipe in ("auto", "cytometry"):
        if written := flow.text.get("spillover", "").strip() or flow.text.get("spill", "").strip():
            done, outcome = _compensate(values, written, channels, transformed, path.name)
            notes.append(outcome)
        elif not (done := transformed or bool(_uncompensated_copies(channels))) and not mass:
            notes.append("Not compensated, as the file has no spill matrix.")
    return Table(
        pl.DataFrame(dict(zip(names, values.T, strict=True))),
        metadata=left_out,
        usual_recipe="cytometry",
        instrument=Instrument(mass, transformed, done, not_markers),
        notes=notes,
    )


def _open(path: Path) -> Any:
    require_table_memory(_MEMORY_PER_BYTE * path.stat().st_size, f"reading {path.name}")
    advice = "Copy it again, or export it as FCS 3.1."
    with damage_errors(path, "list-mode FCS", *_ERRORS, advice=advice), path.open("rb") as file:
        try:
            # Many cytometers state an end that is one byte too far. The count is checked below.
            flow = FlowData(file, ignore_offset_error=True)
        except MultipleDataSetsError:
            flow = None
    if flow is None:
        raise ValueError(f"{path.name} holds several data sets. Export each to a file of its own.")
    n_values = 0 if flow.events is None else len(flow.events)
    complete = len(flow.channels) == flow.channel_count > 0
    if not complete or n_values != flow.event_count * flow.channel_count:
        raise ValueError(
            f"{path.name} is damaged or cut short: its header states "
            f"{counted(flow.event_count, 'event')} of {counted(flow.channel_count, 'channel')}, "
            f"but {counted(n_values, 'value')} of {len(flow.channels)} could be read. {advice}"
        )
    return flow


def _column_names(channels: list[str], stains: list[str]) -> list[str]:
    """Name a column by its marker ($PnS). Its channel ($PnN) settles a blank or a repeat."""
    pairs = zip(channels, stains, strict=True)
    names = [stain if re.search(r"\w", stain) else channel for channel, stain in pairs]
    uses = Counter(names)
    return distinct_names(
        name if uses[name] == 1 or name == channel else f"{name} ({channel})"
        for name, channel in zip(names, channels, strict=True)
    )


def _linear_values(flow: Any, markers: Array) -> tuple[Array, bool]:
    """Undo gains and logarithmic amplifiers, unless the stored values are transformed ones."""
    if flow.data_type.upper() != "I":
        if look_transformed((stored := flow.as_array(preprocess=False))[:, markers]):
            return stored, True
        # The standard allows a logarithmic amplifier only for integers. Here it is a leftover.
        for channel in flow.channels.values():
            channel["pne"] = (0.0, 0.0)
    return flow.as_array(preprocess=True), False


def _uncompensated_copies(channels: list[str]) -> set[str]:
    """Return the names that the compensated channels had before."""
    matches = map(_COMPENSATED_NAME.fullmatch, channels)
    return {match[1] or match[2] for match in matches if match}


def _compensate(
    values: Array, written: str, channels: list[str], transformed: bool, file: str
) -> tuple[bool, str]:
    """Compensate in place if that is still to do. Return whether it is now done, and a note.

    BD's keyword APPLY COMPENSATION is no evidence, as it describes only the display.
    """
    if transformed:
        return True, "The spill matrix is not applied, as transformed values count as compensated."
    if _uncompensated_copies(channels):
        return True, "The spill matrix is not applied, as the channels are named as compensated."
    try:
        columns, spillover = _spill_matrix(written, channels)
        unmixing = unmixing_matrix(spillover)
    except ValueError as error:
        warn(
            f"{file} is not compensated here, as {error}. If its values are uncompensated, export "
            "it again with compensation applied."
        )
        return False, "Not compensated, as the spill matrix cannot be used."
    if np.array_equal(spillover, np.eye(len(columns))):
        return False, "Not compensated, as the spill matrix is the identity."
    if look_compensated(values[:, columns], spillover):
        warn(
            f"the spill matrix of {file} is not applied, as the values lack the spillover that it "
            "describes. They are taken as already compensated. If they are not, correct the matrix."
        )
        return True, "The spill matrix is not applied, as the values look compensated."
    values[:, columns] = compensated(values[:, columns], unmixing)
    return True, f"Compensated {counted(len(columns), 'channel')} with the file's spill matrix."


def _spill_matrix(written: str, channels: list[str]) -> tuple[list[int], Array]:
    """Parse "n, n channels, n × n numbers". Some programs give the channels by number."""
    count, *cells = (cell.strip() for cell in written.rstrip(", ").split(","))
    try:
        size = int(count)
        spillover = np.array(cells[size:], float).reshape(size, size)
    except ValueError:
        raise ValueError("its spill matrix is malformed") from None
    positions = {str(j + 1): j for j in range(len(channels))}
    positions |= {name: j for j, name in enumerate(channels)}
    if absent := [name for name in cells[:size] if name not in positions]:
        raise ValueError(f"its spill matrix needs channels that it lacks: {listed(absent)}")
    return [positions[name] for name in cells[:size]], spillover
