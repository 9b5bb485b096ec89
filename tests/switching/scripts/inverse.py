"""Make up a digit for each point of a grid over the map, and rebuild digits from their places."""

import numpy as np
import umap
from sklearn.datasets import load_digits

X = load_digits().data
train, test = X[:500], X[500:540]
mapper = umap.UMAP(random_state=42).fit(train)

low, high = np.percentile(mapper.embedding_, [30, 70], axis=0)
grid = np.array([low + (high - low) * (u, v) for u in (0, 0.5, 1) for v in (0, 0.5, 1)])
images = mapper.inverse_transform(grid).reshape(9, 8, 8)
assert np.isfinite(images).all()

rebuilt = mapper.inverse_transform(mapper.transform(test))
assert np.mean((rebuilt - test) ** 2) < np.mean((train.mean(axis=0) - test) ** 2)
