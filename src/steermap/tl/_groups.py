"""Clusters and islands in AnnData's terms. pandas comes with AnnData, not with steermap."""

from typing import Any

import numpy as np
from scipy import sparse

from steermap.groups.clusters import Clusters
from steermap.groups.islands import Islands
from steermap.tables.originals import Originals


def stored_genes(adata: Any) -> Originals | None:
    """Return the first of X, raw and the layers that is in memory, and the names of its genes."""
    stored = [(each.X, each) for each in (adata, adata.raw) if each is not None]
    for values, owner in [*stored, *((layer, adata) for layer in adata.layers.values())]:
        if isinstance(values, np.ndarray) or sparse.issparse(values):
            return Originals(values, list(map(str, owner.var_names)))
    return None


def group_columns(found: Clusters | Islands) -> list[Any]:
    """Return each cell's group by number, as scanpy stores clusters, and by name."""
    import pandas as pd

    numbers = [str(group) for group in range(len(found.names))]
    return [pd.Categorical.from_codes(found.labels, names) for names in (numbers, found.names)]


def pair_columns(found: Islands) -> dict[str, Any]:
    return {column.name: np.array(column.to_list()) for column in found.pairs}
