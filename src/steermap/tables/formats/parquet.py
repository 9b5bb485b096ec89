"""A Parquet file, or a folder of them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from steermap.runtime.wording import counted, listed
from steermap.tables.formats.errors import damage_errors
from steermap.tables.formats.parquet_folder import parquet_files
from steermap.tables.formats.parquet_types import (
    POLARS_ERRORS,
    allow_time_offsets,
    with_plain_types,
)
from steermap.tables.options import ReadOptions
from steermap.tables.table import BATCH_CELLS, Table, literal_name, require_table_memory

# What pandas and Dask call an index that has no name.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_ERRORS = (*POLARS_ERRORS, json.JSONDecodeError)


@dataclass(frozen=True)
class _Columns:
    """The columns that all the files share, and those that are an index or a partition."""

    schema: pl.Schema
    index: list[str]

    def of(self, scan: pl.LazyFrame) -> pl.LazyFrame:
        own = scan.collect_schema()
        other_types = {name: dtype for name, dtype in self.schema.items() if own[name] != dtype}
        return scan.select(self.schema.names()).cast(other_types)  # type: ignore[arg-type]


@dataclass(frozen=True)
class ParquetSlice:
    """Some rows of one file. A Dask worker reads them itself, bypassing the scheduler."""

    file: Path
    root: Path
    columns: _Columns
    start: int
    size: int
    first_row: int

    def read(self) -> Table:
        if not self.file.is_file():
            raise FileNotFoundError(
                f"there is no file {self.file}. Every worker must see the input at that path."
            )
        with damage_errors(self.file, "Parquet", *_ERRORS):
            scan = self.columns.of(_scan(self.file, self.root))
            frame = scan.slice(self.start, self.size).collect()
        return Table(frame, first_row=self.first_row, metadata=self.columns.index)


def read_parquet(path: Path, options: ReadOptions) -> Table:
    sizes, columns = _survey(path)
    with damage_errors(path, "Parquet", *_ERRORS):
        scans = [columns.of(_scan(file, path)) for file in sizes]
        n_cells = sum(sizes.values()) * cells_per_row(scans[0])
        require_table_memory(16 * n_cells, f"reading {path.name}")
        frame = pl.concat(scans).collect()
    notes = [f"{counted(len(scans), 'Parquet file')}."] * path.is_dir()
    return Table(frame, metadata=columns.index, notes=notes)


def parquet_slices(root: Path, max_rows: int = BATCH_CELLS) -> Iterator[ParquetSlice]:
    sizes, columns = _survey(root)
    first_row = 0
    for file, n_rows in sizes.items():
        with damage_errors(file, "Parquet", *_ERRORS):
            width = cells_per_row(_scan(file, root))
        size = min(max(BATCH_CELLS // width, 1), max_rows)
        for start in range(0, n_rows, size):
            yield ParquetSlice(file, root, columns, start, size, first_row + start)
        first_row += n_rows


def _survey(root: Path) -> tuple[dict[Path, int], _Columns]:
    """Return each file's number of rows, and the columns. An empty file's columns don't count."""
    files, sizes, index = parquet_files(root), {}, set()
    schemas: dict[Path, pl.Schema] = {}
    for file in files:
        with damage_errors(file, "Parquet", *_ERRORS):
            scan = _scan(file, root)
            if n_rows := int(scan.select(pl.len()).collect().item()):
                sizes[file] = n_rows
                index.update(_pandas_index(file))
                if (schema := scan.collect_schema()) not in schemas.values():
                    schemas[file] = schema
    if not sizes:
        raise ValueError(f"{root.name} has no rows of data")
    (first, names), *others = schemas.items()
    for file, schema in others:
        # pandas stores no column for an index that only counts, so some files may lack it.
        if differing := sorted((set(names) ^ set(schema)) - index):
            raise ValueError(
                f"the files in {root} differ in their columns: only one of "
                f"{first.relative_to(root)} and {file.relative_to(root)} has {listed(differing)}. "
                "Keep one table there."
            )
    shared = [name for name in names if all(name in schema for schema in schemas.values())]
    with damage_errors(root, "Parquet", *_ERRORS):
        empty = [pl.LazyFrame(schema=schema).select(shared) for schema in schemas.values()]
        widest = pl.concat(empty, how="vertical_relaxed").collect_schema()
    index.update(filter(UNNAMED_INDEX.fullmatch, shared))  # Other programs drop the metadata.
    index.update(_partitions(first.relative_to(root)))
    return sizes, _Columns(widest, [name for name in shared if name in index])


def _pandas_index(file: Path) -> list[str]:
    with file.open("rb") as stream:
        return index_columns(pl.read_parquet_metadata(stream).get("pandas", ""))


def index_columns(metadata: str) -> list[str]:
    """Return the columns of the index, from text that holds pandas' description of a table."""
    key = re.search(r'"index_columns":\s*', metadata)
    levels = json.JSONDecoder().raw_decode(metadata, key.end())[0] if key else []
    return [literal_name(level) for level in levels if isinstance(level, str)]


def _scan(file: Path, root: Path) -> pl.LazyFrame:
    """Hive partitions below `root` become columns: of text, so that all files agree."""
    allow_time_offsets()
    inner, every = _partitions(file.relative_to(root)), _partitions(file.absolute())
    schema = dict.fromkeys(every, pl.String) if inner else None
    scan = pl.scan_parquet(
        file.absolute(), glob=False, hive_partitioning=bool(inner), hive_schema=schema
    )
    return with_plain_types(scan.drop(set(schema or ()) - set(inner), strict=False))


def _partitions(file: Path) -> list[str]:
    return [folder.partition("=")[0] for folder in file.parent.parts if "=" in folder]


def cells_per_row(scan: pl.LazyFrame) -> int:
    schema = scan.collect_schema()
    if not any(dtype.is_nested() for dtype in schema.values()):
        return max(len(schema), 1)
    cells = (cell for row in scan.head(1).collect().rows() for cell in row)
    return max(sum(len(cell) if isinstance(cell, list) else 1 for cell in cells), 1)
