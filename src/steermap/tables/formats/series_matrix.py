"""GEO's series matrix: lines that describe the samples, then a table with a column for each."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import polars as pl

from steermap.tables.formats.records import split_records
from steermap.tables.formats.whole_text import decoded_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, distinct_names
from steermap.tables.transposing import transposed

_BEGIN = re.compile(r'(?m)^"?!series_matrix_table_begin.*\n(?="?ID_REF"?(.))')
_END = re.compile(r'(?m)^"?!series_matrix_table_end')


def read_series_matrix(path: Path, options: ReadOptions) -> Table:
    """The format fixes which way the table lies, so the samples are always the rows."""
    text = decoded_text(path, options.encoding)
    if not ((begin := _BEGIN.search(text)) and (end := _END.search(text, begin.end()))):
        raise ValueError(
            f"{path.name} is a GEO series matrix that is cut short. Download it again."
        )
    sep, body = begin[1], text[begin.end() : end.start()].encode()
    try:
        frame = pl.read_csv(body, separator=sep, infer_schema=False)
    except pl.exceptions.ComputeError as error:
        raise ValueError(f"the rows of {path.name} differ in length. Download it again.") from error
    if frame.is_empty():
        raise ValueError(
            f"{path.name} describes its samples, but holds no values. Map the supplementary file "
            "of the series, where GEO keeps the counts of sequencing studies."
        )
    stored = Table(
        frame, decimal=options.decimal, default_id="ID_REF", notes=["GEO series matrix."]
    )
    table = transposed([stored])
    described = _characteristics(text[: begin.start()], sep, table.n_rows)
    names = distinct_names([*table.frame.columns, *described])
    columns = [*table.frame, *(pl.Series(cells, dtype=pl.String) for cells in described.values())]
    return replace(table, frame=pl.DataFrame(dict(zip(names, columns, strict=True))))


def _characteristics(head: str, sep: str, n_samples: int) -> dict[str, list[str | None]]:
    """A cell such as "tissue: leaf" names its own column, as one line may mix several."""
    columns: dict[str, list[str | None]] = defaultdict(lambda: [None] * n_samples)
    for _, cells in split_records(head, sep):
        if cells and cells[0].startswith("!Sample_characteristics"):
            for sample, cell in enumerate(cells[1 : n_samples + 1]):
                name, _, value = cell.partition(":")
                if value:
                    columns[name.strip()][sample] = value.strip()
    return columns
