"""Map the wines, and then handwritten digits with the settings that BERTopic uses."""

import numpy as np
import umap
from sklearn.datasets import load_digits, load_wine
from sklearn.manifold import trustworthiness
from sklearn.preprocessing import StandardScaler

wines = StandardScaler().fit_transform(load_wine().data)
assert trustworthiness(wines, umap.UMAP().fit_transform(wines)) > 0.9

digits = load_digits().data[:600]
reducer = umap.UMAP(
    n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", low_memory=False, random_state=42
)
reducer.fit(digits, y=None)
assert np.array_equal(reducer.transform(digits), reducer.embedding_)
assert trustworthiness(digits, reducer.embedding_, metric="cosine") > 0.97
assert reducer.graph_.shape == (600, 600)
