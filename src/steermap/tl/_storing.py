"""Where a map and its scores are stored, and what they must not replace."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from steermap.validation.labels import Labels

_CELL_SCORES = (
    *("false_neighbors", "missed_neighbors", "island", "island_name", "cluster", "cluster_name"),
    *("label_suspicion", "suggested_label", "error_score", "outlier_score"),
)
_MAX_MAP_COLUMNS = 3  # A wider array is data, unless a method is known to have drawn it.
_SCANPYS_MAPS = ("umap", "tsne")  # Under these names, scanpy stores what we do.
_SCANPYS_DATA = ("X_pca", "X_diffmap", "spatial")


def holds_our_map(adata: Any, map_key: str) -> bool:
    """Whether `embed` wrote obsm[map_key], and nothing of another width has replaced it."""
    records = [adata.uns.get(key) for key in (map_key, map_key.removeprefix("X_"))]
    widths = [record["params"].get("n_components") for record in filter(_is_ours, records)]
    return adata.obsm[map_key].shape[-1] in widths


def _is_ours(record: Any) -> bool:
    return isinstance(record, Mapping) and {"params", "quality"} <= record.keys()


def check_keys(adata: Any, method: str, key: str, map_key: str, use_rep: str | None) -> None:
    """A map may replace another map, but no result of another meaning."""
    if map_key == use_rep:
        raise ValueError(
            f"the map would overwrite its own input, obsm[{map_key!r}]. Set key_added."
        )
    if method in _SCANPYS_MAPS and (key, map_key) == (method, f"X_{method}"):
        return
    if map_key in adata.obsm:
        is_wide = adata.obsm[map_key].shape[-1] > _MAX_MAP_COLUMNS
        if (is_wide or map_key in _SCANPYS_DATA) and not holds_our_map(adata, map_key):
            raise _taken(f"obsm[{map_key!r}]")
    if key in adata.uns and not _is_ours(record := adata.uns[key]):
        only_settings = isinstance(record, Mapping) and record.keys() == {"params"}
        if not (only_settings and map_key in adata.obsm):  # Those of the map that is replaced.
            raise _taken(f"uns[{key!r}]")


def _taken(place: str) -> ValueError:
    return ValueError(
        f"the map would overwrite {place}, which holds another kind of result. "
        "Set key_added to a new name."
    )


def check_writable(adata: Any) -> None:
    if adata.isbacked and adata.is_view:
        raise ValueError(
            "nothing can be stored in a view of a backed AnnData object. "
            "Pass copy=True, or call its to_memory() first."
        )


def as_categorical(column: Any, labels: Labels, suggestions: Any) -> Any:
    """Return the suggestions in the column's own categories, which may be intervals or dates."""
    import pandas as pd  # A dependency of AnnData, but not of steermap.

    own = column.astype("category")
    category_of = dict(zip(labels.decode(labels.codes), own.cat.codes, strict=True)) | {None: -1}
    codes = [category_of[name] for name in suggestions.tolist()]
    return pd.Categorical.from_codes(codes, dtype=own.dtype)


def store_scores(adata: Any, key: str, scores: list[Any]) -> None:
    names = [f"{key}_{score}" for score in _CELL_SCORES]
    for name, values in zip(names, scores, strict=False):
        adata.obs[name] = values
    for name in adata.obs.columns.intersection(names[len(scores) :]):  # From a run with a label.
        del adata.obs[name]


def storable(record: dict[str, Any]) -> dict[str, Any]:
    """Keep what write_h5ad can write: drop None, and replace other objects by their names."""
    return {name: _storable_value(value) for name, value in record.items() if value is not None}


def _storable_value(value: Any) -> Any:
    if isinstance(value, dict):
        return storable(value)
    if isinstance(value, list | tuple):
        return np.array(value)
    if isinstance(value, str | int | float | np.generic | np.ndarray):
        return value
    return getattr(value, "__name__", type(value).__name__)
