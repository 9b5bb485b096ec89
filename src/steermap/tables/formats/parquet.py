"""A Parquet file, or a folder of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from steermap.tables.table import (
    BATCH_CELLS,
    Table,
    counted,
    first_line,
    literal_name,
    require_table_memory,
)


@dataclass(frozen=True)
class ParquetSlice:
    """Some rows of one file. A Dask worker reads them itself, bypassing the scheduler."""

    file: Path
    root: Path
    start: int
    size: int
    first_row: int

    def read(self) -> Table:
        if not self.file.is_file():
            raise FileNotFoundError(
                f"there is no file {self.file}. Every worker must see the input at that path."
            )
        with _parquet_errors(self.file):
            frame = _scan(self.file, self.root).slice(self.start, self.size).collect()
        return Table(frame, first_row=self.first_row)


def read_parquet(path: Path) -> Table:
    with _parquet_errors(path):
        scans = [_scan(file, path) for file in _files(path)]
        n_cells = sum(map(_count_rows, scans)) * _cells_per_row(scans[0])
        require_table_memory(16 * n_cells, f"reading {path.name}")
        if len({frozenset(scan.collect_schema()) for scan in scans}) > 1:
            raise ValueError(f"the files in {path} differ in their columns. Keep one table there.")
        frame = pl.concat(scans, how="diagonal_relaxed").collect()
    return Table(frame, notes=[f"{counted(len(scans), 'Parquet file')}."] * path.is_dir())


def parquet_slices(root: Path, max_rows: int = BATCH_CELLS) -> Iterator[ParquetSlice]:
    first_row = 0
    for file in _files(root):
        with _parquet_errors(file):
            scan = _scan(file, root)
            n_rows, width = _count_rows(scan), _cells_per_row(scan)
        size = min(max(BATCH_CELLS // width, 1), max_rows)
        for start in range(0, n_rows, size):
            yield ParquetSlice(file, root, start, size, first_row + start)
        first_row += n_rows


def _files(path: Path) -> list[Path]:
    """Return the file itself, or a folder's files in order of name, without metadata files."""
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in (".parquet", ".pq")
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    )
    if not files:
        raise ValueError(f"{path} is a folder with no Parquet files in it. Name a file.")
    return files


def _scan(file: Path, root: Path) -> pl.LazyFrame:
    """Hive partitions below `root` become columns: of text, so that all files agree."""
    inner, every = _partitions(file.relative_to(root)), _partitions(file.absolute())
    schema = dict.fromkeys(every, pl.String) if inner else None
    scan = pl.scan_parquet(
        file.absolute(), glob=False, hive_partitioning=bool(inner), hive_schema=schema
    )
    return scan.drop(set(schema or ()) - set(inner), strict=False).rename(literal_name)


def _partitions(file: Path) -> list[str]:
    return [folder.partition("=")[0] for folder in file.parent.parts if "=" in folder]


def _count_rows(scan: pl.LazyFrame) -> int:
    return int(scan.select(pl.len()).collect().item())


def _cells_per_row(scan: pl.LazyFrame) -> int:
    schema = scan.collect_schema()
    if not any(dtype.is_nested() for dtype in schema.values()):
        return max(len(schema), 1)
    cells = (cell for row in scan.head(1).collect().rows() for cell in row)
    return max(sum(len(cell) if isinstance(cell, list) else 1 for cell in cells), 1)


@contextmanager
def _parquet_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(
            f"{path.name} cannot be read as Parquet ({first_line(error)}). Copy or save it again."
        ) from error
