"""Read an FCS file of flow or mass cytometry, with one column for each channel.

Compensation happens here and not in the recipe. The spill matrix belongs to one file, as the
gains do, and it needs all its channels, whichever of them become features.
"""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from steermap.preprocessing import intensities
from steermap.preprocessing.channels import (
    are_isotopes,
    is_detector,
    is_marker,
    named_as_compensated,
    usual_features,
)
from steermap.preprocessing.spillover import compensated, look_compensated, unmixing_matrix
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.tables.formats.errors import damage_errors
from steermap.tables.formats.fcs_segments import DataSet, data_sets
from steermap.tables.options import ReadOptions
from steermap.tables.table import Instrument, Table, distinct_names, require_table_memory
from steermap.validation.matrix import Array

_MASS_CYTOMETER = re.compile(r"(?i)cytof|helios|dvs ?sciences|fluidigm|standard biotools")
_SPILL_KEYWORDS = "SPILLOVER", "SPILL"
# Two-byte values become float64, and are held up to four times.
_MEMORY_PER_BYTE = 16
# Two copies of a channel differ only by rounding and scale. This many events are compared.
_MIN_COPY_CORRELATION, _EVENTS_COMPARED = 0.95, 2000
# A narrow scale is logarithmic above this share of its range, as 5 is of 1,000.
_LINEAR_SHARE = 0.005
_ADVICE = "Copy it again, or export it as FCS 3.1."


def read_fcs(path: Path, options: ReadOptions) -> Table:
    require_table_memory(_MEMORY_PER_BYTE * path.stat().st_size, f"reading {path.name}")
    with damage_errors(path, "list-mode FCS", ValueError, LookupError, TypeError, advice=_ADVICE):
        *earlier, data = data_sets(path.read_bytes())
        linear, ranges, floors = _linear_values(data)
    if earlier and not (len(earlier) == 1 and _is_finer_copy(data, earlier[0])):
        raise ValueError(f"{path.name} holds several data sets. Export each to a file of its own.")
    channels = distinct_names(data.of_channels("N"))
    pairs = zip(channels, data.of_channels("S"), strict=True)
    stains = [stain if re.search(r"\w", stain) else channel for channel, stain in pairs]
    mass = bool(_MASS_CYTOMETER.search(data.keywords.get("CYT", ""))) or are_isotopes(channels)
    usual, transformed = _markers(data.events, channels, stains, mass)
    values = data.events if transformed else linear
    cofactor = (
        intensities.NARROW_COFACTOR
        if mass
        else _cofactor(values[:, usual], ranges[usual], floors[usual])
    )
    used = usual | (options.recipe == "none")
    names = _column_names(channels, stains, used)
    notes = [f"Read {path.name} as {'mass' if mass else 'flow'} cytometry (FCS {data.version})."]
    if earlier:
        notes.append("The file stores its events twice. The second and finer copy is read.")
    done = False
    if options.recipe in ("auto", "cytometry"):
        done, outcome = _compensate(values, data, transformed, options.compensate, path.name)
        notes += [outcome] if done or not mass else []
    unscaled = [
        name
        for name, *both in zip(names, channels, stains, strict=True)
        if not all(map(is_marker, both))
    ]
    return Table(
        pl.DataFrame(dict(zip(names, values.T, strict=True))),
        metadata=np.array(names)[~used].tolist(),
        usual_recipe="cytometry",
        instrument=Instrument(
            cofactor, transformed, done, unscaled, dict(zip(names, channels, strict=True))
        ),
        notes=notes,
    )


def _is_finer_copy(second: DataSet, first: DataSet) -> bool:
    """Beckman Coulter saves a sample as FCS 2.0, and again with more bits as FCS 3.0."""
    if not (first.version < "3" <= second.version and len(first.events) == len(second.events) > 1):
        return False
    heads = [data.events[:_EVENTS_COMPARED] for data in (first, second)]
    # Time rises in any sample, so it is no evidence.
    a, b = (head[:, np.mean(np.diff(head, axis=0) < 0, axis=0) > 0.1] for head in heads)
    ranks = pl.DataFrame(np.hstack([a, b]), orient="row").select(pl.all().rank()).to_numpy()
    correlations = np.atleast_2d(np.corrcoef(ranks.T))[: a.shape[1], a.shape[1] :]
    return bool(np.any(correlations > _MIN_COPY_CORRELATION))


def _linear_values(data: DataSet) -> tuple[Array, Array, Array]:
    """Undo gains and logarithmic amplifiers.

    Also return each channel's range, and its amplifier's lowest value, which is 0 if it is linear.
    """
    ranges = np.array(data.of_channels("R", "inf"), float)
    gains = np.array(data.of_channels("G", "1"), float)
    decades, floors = np.array([pair.split(",") for pair in data.of_channels("E", "0,0")], float).T
    # The standard allows a logarithmic amplifier only for integers. Elsewhere it is a leftover.
    kinds = np.char.upper(data.of_channels("DATATYPE", data.keywords["DATATYPE"]))
    logged = (kinds == "I") & (decades > 0)
    floors = np.where(floors > 0, floors, 1) * logged
    gains[gains == 0] = 1
    scales = 1 / gains
    scales[np.char.lower(data.of_channels("N")) == "time"] = float(data.keywords.get("TIMESTEP", 1))
    values = data.events.copy()
    values[:, logged] = floors[logged] * 10 ** (
        decades[logged] * values[:, logged] / ranges[logged]
    )
    values *= scales
    return values, ranges * scales, floors * scales


def _markers(
    stored: Array, channels: list[str], stains: list[str], mass: bool
) -> tuple[Array, bool]:
    """Return a mask of the channels to map, and whether they are transformed already."""
    usual = np.array(usual_features(channels, stains, mass))
    # Programs add columns under any name, so those that were surely measured decide.
    measured = usual & [is_detector(c) or c != s for c, s in zip(channels, stains, strict=True)]
    if not intensities.look_transformed(stored[:, measured if measured.any() else usual]):
        return usual, False
    return usual & intensities.have_fractions(stored) & ~intensities.beyond_transformed(
        stored
    ), True


def _cofactor(markers: Array, ranges: Array, floors: Array) -> float:
    """Return the cofactor that suits the scale of a flow cytometer."""
    if np.count_nonzero(floors) > len(floors) / 2:
        return intensities.NARROW_COFACTOR * float(np.median(floors))
    if len(ranges) and intensities.fit_narrow_range(markers, top := float(ranges.max())):
        return min(intensities.NARROW_COFACTOR, _LINEAR_SHARE * top)
    return intensities.WIDE_COFACTOR


def _column_names(channels: list[str], stains: list[str], used: Array) -> list[str]:
    """Name a column by its marker, and a repeat also by its channel. Unused copies give way."""
    among_all, among_used = Counter(stains), Counter(np.array(stains)[used].tolist())
    return distinct_names(
        stain
        if stain == channel or (among_used if use else among_all)[stain] == 1
        else f"{stain} ({channel})"
        for channel, stain, use in zip(channels, stains, used, strict=True)
    )


def _compensate(
    values: Array, data: DataSet, transformed: bool, asked: bool | None, file: str
) -> tuple[bool, str]:
    """Compensate in place if that is still to do. Return whether it is now done, and a note.

    BD's keyword APPLY COMPENSATION is no evidence, as it describes only the display.
    """
    channels = data.of_channels("N")
    written = next(filter(None, map(data.keywords.get, _SPILL_KEYWORDS)), None)
    if asked is False:
        return True, "No spill matrix is applied, as was asked."
    if transformed:
        return True, "No spill matrix is applied, as transformed values count as compensated."
    if named_as_compensated(channels):
        return True, "No spill matrix is applied, as the channels are named as compensated."
    if not written and not asked:
        return False, "Not compensated, as the file has no spill matrix."
    try:
        columns, spillover = _spill_matrix(written, channels)
        unmixing = unmixing_matrix(spillover)
    except ValueError as error:
        raise ValueError(
            f"{file} cannot be compensated, as {error}. Export it again with compensation "
            f"applied, or pass {argument('compensate', False)} if its values need none."
        ) from None
    if np.array_equal(spillover, np.eye(len(columns))):
        return False, "Not compensated, as the spill matrix is the identity."
    if not asked and look_compensated(values[:, columns], spillover):
        warn(
            f"the spill matrix of {file} is not applied, as the values lack the spillover that it "
            f"describes. They are taken as already compensated; {argument('compensate', True)} "
            "applies it anyway."
        )
        return True, "The spill matrix is not applied, as the values look compensated."
    values[:, columns] = compensated(values[:, columns], unmixing)
    return True, f"Compensated {counted(len(columns), 'channel')} with the file's spill matrix."


def _spill_matrix(written: str | None, channels: list[str]) -> tuple[list[int], Array]:
    """Parse "n, n channels, n × n numbers". Some programs give the channels by number."""
    if not written:
        raise ValueError("it has no spill matrix")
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
