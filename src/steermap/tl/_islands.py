"""A map's islands in an AnnData object's terms. pandas comes with AnnData, not with steermap."""

from typing import Any

import numpy as np
from scipy import sparse

from steermap.groups.islands import Islands


def stored_genes(adata: Any) -> tuple[Any, list[str] | None]:
    """Return X and the names of its genes, if it is in memory and they are not just numbers."""
    names = list(map(str, adata.var_names))
    in_memory = isinstance(adata.X, np.ndarray) or sparse.issparse(adata.X)
    return (adata.X, names) if in_memory and not all(map(str.isdecimal, names)) else (None, None)


def island_columns(found: Islands) -> list[Any]:
    """Return each cell's island by number, as scanpy stores clusters, and by name."""
    import pandas as pd

    numbers = [str(island) for island in range(len(found.names))]
    return [pd.Categorical.from_codes(found.labels, names) for names in (numbers, found.names)]


def pair_columns(found: Islands) -> dict[str, Any]:
    return {column.name: np.array(column.to_list()) for column in found.pairs}
