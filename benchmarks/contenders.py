"""Us and the peers, each as a function from data and labels to a map.

tsne-h2pack runs 750 steps at perplexity 30. Every UMAP has 15 neighbours and min_dist 0.1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

THREADS = 2

Fit = Callable[[Any, Any], Any]


def ours(method: str, **parameters: Any) -> Fit:
    import steermap

    def fit(X: Any, y: Any) -> Any:
        # A new model each time: an old one would hold its last fit until the next had succeeded.
        model = getattr(steermap, method)(**{"n_jobs": THREADS} | parameters)
        return model.fit_transform(X, y if model.uses_labels else None)

    return fit


def h2pack(max_iter: int = 750) -> Fit:
    from tsne_h2pack import TSNE

    model = TSNE(max_iter=max_iter, knn_method="faiss", n_jobs=THREADS, random_state=0)
    return lambda X, y: model.fit_transform(X)


def umap_learn(supervised: bool) -> Fit:
    from umap import UMAP

    # No random_state: it would hold umap-learn to one thread.
    model = UMAP(n_jobs=THREADS, compatibility_layout=False)
    return lambda X, y: model.fit_transform(X, np.int64(y) if supervised else None)


def local_map() -> Fit:
    import pacmap

    return lambda X, y: pacmap.LocalMAP(random_state=0).fit_transform(X)


PEERS: dict[str, Callable[..., Fit]] = {
    "tsne-h2pack": h2pack,
    "LocalMAP": local_map,
    "umap-learn, new path": lambda: umap_learn(supervised=False),
    "supervised umap-learn, new path": lambda: umap_learn(supervised=True),
}


def contender(name: str, parameters: dict[str, Any]) -> Fit:
    return PEERS[name](**parameters) if name in PEERS else ours(name, **parameters)
