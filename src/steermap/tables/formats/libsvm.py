"""LIBSVM and SVMlight files: on each line a label, and then `index:value` pairs."""

import re
from pathlib import Path

import polars as pl
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.tables.formats.errors import damage_errors
from steermap.tables.formats.matrices import compact_matrix
from steermap.tables.formats.whole_text import warn_if_unfinished, whole_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, require_table_memory

# Every feature gets a name, a median and so on, whether or not it has a value.
_BYTES_PER_FEATURE = 200


def read_libsvm(path: Path, options: ReadOptions) -> Table:
    """The file does not state its width, so the range of indices is stored as a representation.

    New rows then get the model's columns, even if they don't use the first or the last.
    """
    text = whole_text(path, options.encoding)
    with damage_errors(path, "LIBSVM with one label on each line", ValueError, OverflowError):
        stored, labels = load_svmlight_file(text, zero_based=True)
    warn_if_unfinished(path, text)
    first, last = (int(stored.indices.all()), stored.shape[1] - 1)
    if asked := re.fullmatch(r"(\d+)-(\d+)", options.use_rep or ""):
        first, last = int(asked[1]), int(asked[2])
    if last < first:
        raise ValueError(f"{argument('use_rep')}: there are no indices from {first} to {last}")
    require_table_memory(_BYTES_PER_FEATURE * last, f"a matrix of {last:,} columns")
    stored.resize(stored.shape[0], max(stored.shape[1], last + 1))
    matrix = sparse.csr_array(stored)[:, first : last + 1]
    if n_outside := stored.nnz - matrix.nnz:
        warn(f"left out {counted(n_outside, 'value')} with an index outside {first} to {last}")
    return Table(
        pl.DataFrame({"label": labels}),
        compact_matrix(matrix, path.name),
        [f"feature_{index}" for index in range(first, last + 1)],
        named=False,
        default_label="label",
        representation=f"{first}-{last}",
        notes=[f"LIBSVM, with indices from {first} to {last}."],
    )
