"""A map's islands in an AnnData object's terms. pandas comes with AnnData, not with steermap."""

from typing import Any

import numpy as np
from scipy import sparse

from steermap.groups.islands import Islands
from steermap.tables.originals import Originals


def stored_genes(adata: Any) -> Originals | None:
    """Return X and the names of its genes, if it is in memory."""
    names = list(map(str, adata.var_names))
    in_memory = isinstance(adata.X, np.ndarray) or sparse.issparse(adata.X)
    return Originals(adata.X, names) if in_memory else None


def island_columns(found: Islands) -> list[Any]:
    """Return each cell's island by number, as scanpy stores clusters, and by name."""
    import pandas as pd

    numbers = [str(island) for island in range(len(found.names))]
    return [pd.Categorical.from_codes(found.labels, names) for names in (numbers, found.names)]


def pair_columns(found: Islands) -> dict[str, Any]:
    return {column.name: np.array(column.to_list()) for column in found.pairs}
