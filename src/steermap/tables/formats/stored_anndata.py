"""A large matrix of an h5ad file or a zarr folder, left there to be read in blocks of rows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from steermap.tables.formats.errors import damage_errors, import_extra
from steermap.tables.formats.matrices import compact_matrix
from steermap.validation.matrix import Matrix
from steermap.validation.stored import StoredMatrix

MAX_LOADED_VALUES = 60_000_000  # Half a gigabyte of sparse counts.


def stored_matrix(path: Path, node: Any) -> StoredMatrix | None:
    """Return None if the matrix is small, or is not stored row by row."""
    kind = node.attrs.get("encoding-type")
    if kind not in ("csr_matrix", "array"):
        return None
    values, shape = (node, node.shape) if kind == "array" else (node["data"], node.attrs["shape"])
    if (size := int(np.prod(values.shape))) <= MAX_LOADED_VALUES or len(shape) != 2:
        return None
    n_rows, n_columns = map(int, shape)
    opener = partial(_opened, path.absolute(), node.name.lstrip("/"), n_columns)
    with opener() as read:
        dtype = read(0, 1).dtype
    return StoredMatrix(
        opener, np.arange(n_rows), np.arange(n_columns), n_columns, size / n_rows, dtype
    )


@contextmanager
def _opened(path: Path, name: str, n_columns: int) -> Iterator[Callable[[int, int], Matrix]]:
    if not path.exists():
        raise FileNotFoundError(
            f"there is no {path}. Every worker must see the input at that path."
        )
    # Each of zarr's codecs has its own error classes.
    as_damage = partial(damage_errors, path, "AnnData", Exception)

    def read(start: int, stop: int) -> Matrix:
        with as_damage():
            if not hasattr(node, "keys"):
                block = node[start:stop]
            else:
                starts = node["indptr"][start : stop + 1]
                values, columns = (node[key][starts[0] : starts[-1]] for key in ("data", "indices"))
                arrays = values, columns, (starts - starts[0]).astype(np.int32)
                block = sparse.csr_array(arrays, (stop - start, n_columns))
        return compact_matrix(block, name)

    with ExitStack() as stack:
        if path.is_dir():
            root = import_extra("zarr", "anndata", "zarr folders").open(path, mode="r")
        else:
            root = stack.enter_context(
                import_extra("h5py", "anndata", "h5ad files").File(path, "r")
            )
        with as_damage():
            node = root[name]
        yield read
