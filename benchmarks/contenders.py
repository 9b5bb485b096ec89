"""Us and the peers, each as a function from data and labels to a map.

Every peer's t-SNE runs 750 steps at perplexity 30 from a PCA start, which only tsne-h2pack lacks.
Every UMAP has 15 neighbours and min_dist 0.1, and every peer's has umap-learn's number of epochs.
scikit-learn's TSNE keeps its defaults.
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


def scikit_learn() -> Fit:
    from sklearn.manifold import TSNE

    return TSNE(random_state=0, n_jobs=THREADS).fit_transform


def open_tsne() -> Fit:
    from openTSNE import TSNE

    return lambda X, y: TSNE(n_jobs=THREADS, random_state=0).fit(X)


def h2pack(max_iter: int = 750) -> Fit:
    from tsne_h2pack import TSNE

    model = TSNE(max_iter=max_iter, knn_method="faiss", n_jobs=THREADS, random_state=0)
    return lambda X, y: model.fit_transform(X)


def manifolds_tsne(approx: str) -> Fit:
    from manifolds_rs import TSNE

    return lambda X, y: TSNE(n_epochs=750, approx=approx).fit_transform(X)


def manifolds_umap() -> Fit:
    from manifolds_rs import UMAP

    return lambda X, y: UMAP(min_dist=0.1, n_epochs=200 if len(X) > 10_000 else 500).fit_transform(
        X
    )


def umap_learn(supervised: bool = False, **parameters: Any) -> Fit:
    from umap import UMAP

    # No random_state: it would hold umap-learn to one thread.
    model = UMAP(n_jobs=THREADS, **parameters)
    return lambda X, y: model.fit_transform(X, np.int64(y) if supervised else None)


def pacmap(method: str) -> Fit:
    import pacmap

    return lambda X, y: getattr(pacmap, method)(random_state=0).fit_transform(X)


PEERS: dict[str, Callable[..., Fit]] = {
    "scikit-learn TSNE": scikit_learn,
    "openTSNE": open_tsne,
    "tsne-h2pack": h2pack,
    "manifolds-rs TSNE, fft": lambda: manifolds_tsne("fft"),
    "manifolds-rs TSNE, Barnes-Hut": lambda: manifolds_tsne("barnes_hut"),
    "manifolds-rs UMAP": manifolds_umap,
    "PaCMAP": lambda: pacmap("PaCMAP"),
    "LocalMAP": lambda: pacmap("LocalMAP"),
    "umap-learn, default": umap_learn,
    "umap-learn, new path": lambda: umap_learn(compatibility_layout=False),
    "densMAP": lambda: umap_learn(compatibility_layout=False, densmap=True),
    "supervised umap-learn, default": lambda: umap_learn(supervised=True),
    "supervised umap-learn, new path": lambda: umap_learn(True, compatibility_layout=False),
}


def contender(name: str, parameters: dict[str, Any]) -> Fit:
    return PEERS[name](**parameters) if name in PEERS else ours(name, **parameters)
