"""A small model: one that keeps some representative training rows in place of all."""

from copy import copy

import numpy as np

from steermap.methods.base import MIN_ROWS, Embedding
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.methods.projection import Projection
from steermap.neighbors.search import make_space
from steermap.placement.novelty import distances_to_kept
from steermap.placement.representatives import representative_rows
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_whole

_ONE_PER_ROW = (
    *("embedding_", "moved_", "rad_orig_", "rad_emb_"),
    *("_training_rows", "_label_codes", "_bandwidths"),
)


def check_can_shrink(model: Embedding, has_features: bool) -> None:
    if not (has_features and isinstance(model, NeighborEmbedding | Projection)):
        raise ValueError(
            "a small model needs a neighbour embedding or a linear method, fitted on features. "
            f"Fit this {type(model).__name__} on a sample instead."
        )


def shrunk(model: Embedding, labels: Labels | None, max_rows: int) -> tuple[Embedding, Array]:
    """Return a copy of the model with at most `max_rows` training rows, and which they are."""
    check_whole("max_rows", max_rows, least=MIN_ROWS)
    n_rows, matrix = len(model.embedding_), model._training_rows
    if n_rows <= max_rows:
        return model, np.arange(n_rows)
    check_can_shrink(model, has_features=matrix is not None)
    assert matrix is not None
    small = copy(model)
    with using_threads(model.n_jobs):
        space, codes = make_space(matrix, model._metric), labels.codes if labels else None
        rows = representative_rows(space, model.embedding_, codes, max_rows)
        dropped = np.setdiff1d(np.arange(n_rows), rows)
        small._gaps = distances_to_kept(space.subset(rows), matrix[dropped])
    state = vars(small)
    state |= {name: state[name][rows] for name in _ONE_PER_ROW if state.get(name) is not None}
    if "_targets" in state:
        state["_targets"] = [
            {name: array if name == "classes" else array[rows] for name, array in target.items()}
            for target in state["_targets"]
        ]
    if "graph_" in state:
        state["graph_"] = state["graph_"][rows][:, rows]
    if "repulsion_weight_" in state:  # Each kept row repels for those that it stands for.
        state["repulsion_weight_"] *= n_rows / max_rows
    if not isinstance(state.get("init", ""), str):
        state["init"] = np.asarray(state["init"])[rows]
    if "precomputed_knn" in state:  # It lists rows that are gone.
        state["precomputed_knn"] = None
    return small, rows
