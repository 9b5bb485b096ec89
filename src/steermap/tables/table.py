"""The table that every file format is read into, and how its columns are named and found."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from steermap.preprocessing.names import normalized
from steermap.runtime.arguments import argument
from steermap.runtime.memory import require_memory
from steermap.runtime.wording import listed
from steermap.tables.stored_axes import StoredAxes
from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import nearest_match
from steermap.validation.stored import StoredMatrix

# 32 MB as float64: small beside a worker's memory, and large beside the overhead of a batch.
BATCH_CELLS = 4 << 20


@dataclass(frozen=True)
class Instrument:
    """What an FCS header says. It describes the whole file, so all batches are treated alike.

    The spill matrix is not here, as the reader applies it while it still has every channel.
    """

    # The cofactor that suits the instrument's scale.
    cofactor: float
    # Whether the markers are already on a logarithm-like scale.
    transformed: bool
    # Whether spillover is known to be removed, by the reader or before.
    compensated: bool
    # The columns of time, scatter and pulse shape.
    not_markers: list[str]
    # The channel ($PnN) of each column.
    channels: dict[str, str]


@dataclass(frozen=True)
class Table:
    """The rows of a file, or one batch of them. Numbers may still be text."""

    frame: pl.DataFrame
    # Array formats hold their features here, and only metadata about the rows in `frame`.
    # For a caller that asks for it, a large one is a `StoredMatrix`.
    matrix: Matrix | None = None
    matrix_names: list[str] | None = None
    # False if the file has no header, so that columns are named by position.
    named: bool = True
    # The decimal mark of the numbers that are still text; None if none has been seen.
    decimal: str | None = None
    # The number of rows before this batch, and for a text file an estimate of those after it.
    first_row: int = 0
    rows_remaining: int = 0
    # The numbers of the rows in the file, if they are a sample of it.
    sampled_rows: Array | None = None
    # Roles that the file itself gives to columns. Those in `metadata` are not features.
    default_label: str | None = None
    default_id: str | None = None
    metadata: list[str] = field(default_factory=list)
    # The columns that a sheet hides, which are read only if an option names them.
    hidden: list[str] = field(default_factory=list)
    # The part of an AnnData file that `matrix` is.
    representation: str | None = None
    # Set if that part is in obsm, so that its columns are not the file's genes.
    axes: StoredAxes | None = None
    # The recipe that the format calls for, if its values turn out to be raw.
    usual_recipe: str | None = None
    # What the header of a cytometry file says.
    instrument: Instrument | None = None
    # The `file` that each row is from, by its sample's name, and the `row` that it is there.
    origin: pl.DataFrame = field(default_factory=pl.DataFrame)
    is_one_of_several: bool = False
    # The start and the end that the names of several files share.
    shared_name: list[str] = field(default_factory=list)
    # For each row, its sample's name if that is a file's, and what a table of samples says of it.
    of_samples: pl.DataFrame = field(default_factory=pl.DataFrame)
    # The user's `embedder`, for a worker, whose copy of the model has none.
    embedder: Any = None
    # How the file was read, in sentences for the user.
    notes: list[str] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return self.frame.height if self.matrix is None else int(self.matrix.shape[0])

    @property
    def feature_names(self) -> list[str]:
        """The names of the columns of `matrix`, if there is one."""
        width = 0 if self.matrix is None else self.matrix.shape[1]
        return self.matrix_names or list(map(positional_name, range(width)))

    def take(self, rows: Array | slice) -> "Table":
        frames = self.frame, self.origin, self.of_samples
        frame, origin, of_samples = (each[rows] if each.width else each for each in frames)
        matrix: Matrix
        if isinstance(self.matrix, StoredMatrix) and isinstance(rows, slice):
            matrix = self.matrix.span(rows)
        else:
            matrix = None if self.matrix is None else self.matrix[rows]
        return replace(self, frame=frame, matrix=matrix, origin=origin, of_samples=of_samples)

    def loaded(self) -> "Table":
        """The table with its matrix in memory, if that was left in its file."""
        if not isinstance(self.matrix, StoredMatrix):
            return self
        require_table_memory(24 * self.matrix.size, f"reading {self.representation}")
        return replace(self, matrix=self.matrix[:])


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def require_table_memory(n_bytes: float, job: str) -> None:
    advice = "Use fewer rows or columns, or map a sample of a Parquet or h5ad file with"
    require_memory(n_bytes, job, f"{advice} {argument('fit_sample')}.")


def positional_name(position: int) -> str:
    return f"column_{position}"


def literal_name(name: str) -> str:
    """Escape the names * and ^...$, which Polars would treat as patterns."""
    return f"({name})" if re.fullmatch(r"\*|\^.*\$", name) else name


def distinct_names(header: Iterable[str]) -> list[str]:
    """Return unique column names. An empty one is named by position, and a repeat is numbered."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = stem = literal_name(" ".join(cell.split())) or positional_name(position)
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return list(names)


def match_column(typed: str, names: Sequence[str]) -> str | None:
    """Find a column by its name, then by its name in any case, then by its position."""
    if typed in names:
        return typed
    similar = [name for name in names if normalized(name) == normalized(typed)]
    if len(similar) == 1:
        return similar[0]
    if re.fullmatch(r"-?\d+", typed) and -len(names) <= int(typed) < len(names):
        return names[int(typed)]
    return None


def find_column(typed: str, names: Sequence[str], option: str, where: str = "") -> str:
    """Like `match_column`, but raise an error that names `option` if there is no match."""
    if (name := match_column(typed, names)) is None:
        raise ValueError(
            f"{argument(option)}: there is no column {typed!r}{where}.{nearest_match(typed, names)}"
            f" The {len(names):,} columns, numbered from 0, are: {listed(names)}."
        )
    return name


def select_columns(
    typed: Sequence[str],
    names: Sequence[str],
    option: str,
    numbered: Sequence[str] = (),
    *,
    required: bool = True,
) -> list[str]:
    """Find the columns that an option lists. An item may be `a,b,c` or a pattern such as `PC*`.

    Positions count the `numbered` columns, if any are given.
    """
    found: list[str] = []
    for item in typed:
        parts = [item] if match_column(item, names) else item.split(",")
        for part in filter(None, map(str.strip, parts)):
            pattern = ".*".join(map(re.escape, normalized(part).split("*")))
            searched = names if "*" in part and part not in names else []
            matches = [name for name in searched if re.fullmatch(pattern, normalized(name))]
            if not matches and (required or match_column(part, names)):
                among = numbered if part not in names and match_column(part, numbered) else names
                matches = [find_column(part, among, option)]
            found += matches
    return list(dict.fromkeys(found))
