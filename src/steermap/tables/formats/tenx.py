"""The count matrices of 10x Genomics' Cell Ranger: a folder, or an HDF5 file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from scipy import sparse

from steermap.runtime.arguments import argument
from steermap.runtime.wording import counted, listed
from steermap.tables.formats.feature_types import GENES, features_of_type, named_type
from steermap.tables.formats.matrices import compact_matrix
from steermap.tables.formats.matrix_market import market_matrix
from steermap.tables.formats.signatures import tenx_matrices, tenx_names
from steermap.tables.formats.whole_text import decoded_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, distinct_names, require_table_memory
from steermap.validation.matrix import Matrix

# AnnData's name for the counts, so that a model fitted on either format applies to the other.
_DEFAULT = "X"


def read_tenx(path: Path, options: ReadOptions) -> Table:
    """Read a folder, or the matrix in it. Its columns are the cells, whatever `transpose` says."""
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for file in tenx_matrices(path)]
        if len({name.removesuffix(".gz") for name in names}) > 1:
            raise ValueError(
                f"{path} holds several samples or genomes: {listed(names)}. Name one of the files."
            )
        path /= names[0]
    barcodes, genes = tenx_names(path)
    if not (barcodes and genes):
        prefix = path.name.rpartition("matrix")[0]
        raise ValueError(
            f"{path.parent} has {path.name}, but a 10x folder also needs {prefix}barcodes.tsv, and "
            f"{prefix}features.tsv or {prefix}genes.tsv, gzipped or not. Add what is missing."
        )
    matrix = market_matrix(path, options.encoding, transpose=True)
    cells = _lines(barcodes, matrix.shape[0], "columns", options)
    features = _lines(genes, matrix.shape[1], "rows", options)
    if ".bed" in genes.suffixes:
        features = [[f"{row[0]}:{'-'.join(row[1:3])}"] for row in features]
    symbols = [row[1] if len(row) > 1 and row[1] else row[0] for row in features]
    types = [row[2] if len(row) > 2 else GENES for row in features]
    return _table(matrix, [row[0] for row in cells], symbols, types, options.use_rep)


def tenx_groups(file: Any) -> list[str]:
    """Return the groups of an HDF5 file that hold counts: `matrix`, or in version 2 the genomes."""
    return [name for name in file if f"{name}/barcodes" in file and f"{name}/indptr" in file]


def read_tenx_hdf5(file: Any, options: ReadOptions) -> Table:
    names = tenx_groups(file)
    if len(names) > 1 and options.use_rep not in names:
        raise ValueError(
            f"the file has several genomes: {listed(names)}. Choose one with {argument('use_rep')}."
        )
    genome = options.use_rep if options.use_rep in names else None
    group = file[genome or names[0]]
    parts = [group[name] for name in ("data", "indices", "indptr")]
    require_table_memory(1.5 * sum(part.nbytes for part in parts), "reading the counts")
    barcodes = _texts(group["barcodes"])
    symbols = _texts(group["features/name" if "features" in group else "gene_names"])
    types = (
        _texts(group["features/feature_type"]) if "features" in group else [GENES] * len(symbols)
    )
    if tuple(group["shape"]) != (len(symbols), len(barcodes)):
        raise KeyError("the matrix does not have a row for each gene and a column for each cell")
    # Compressed columns of genes by cells are compressed rows of cells by genes.
    stored = sparse.csr_array(tuple(part[:] for part in parts), (len(barcodes), len(symbols)))
    matrix = compact_matrix(stored, "the matrix")
    table = _table(matrix, barcodes, symbols, types, None if genome else options.use_rep)
    return replace(table, representation=genome) if genome else table


def _texts(dataset: Any) -> list[str]:
    return dataset.asstr("utf-8", "replace")[:].tolist()


def _lines(path: Path, expected: int, axis: str, options: ReadOptions) -> list[list[str]]:
    try:
        lines = decoded_text(path, options.encoding).split("\n")
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error
    rows = [[cell.strip(' "') for cell in line.split("\t")] for line in lines if line.strip()]
    if len(rows) != expected:
        raise ValueError(
            f"{path.name} has {counted(len(rows), 'line')}, but the matrix has {expected:,} "
            f"{axis}. Check that it has no header, is not cut short, and is from the same run."
        )
    return rows


def _table(
    matrix: Matrix, barcodes: list[str], symbols: list[str], types: list[str], asked: str | None
) -> Table:
    asked = None if asked == _DEFAULT else asked
    kept, notes = features_of_type(types, asked)
    notes = ["10x Genomics counts, with a row for each cell.", *notes]
    if kept is not None:
        matrix, symbols = matrix[:, kept], [symbols[index] for index in kept]
    if n_repeats := len(symbols) - len(set(symbols)):
        notes.append(f"Numbered {counted(n_repeats, 'repeated gene symbol')}, as in NAME_2.")
    return Table(
        pl.DataFrame({"barcode": barcodes}),
        matrix,
        distinct_names(symbols),
        representation=named_type(types, asked) or _DEFAULT,
        usual_recipe="counts",
        notes=notes,
    )
