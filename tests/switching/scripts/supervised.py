"""Let all or half of the labels shape a map, and place rows that have none."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from umap import UMAP

X, y = load_digits(return_X_y=True)
train, test = slice(0, 600), slice(600, 800)

mapper = UMAP(n_neighbors=10, target_metric="categorical", random_state=1).fit(X[train], y[train])
classifier = KNeighborsClassifier().fit(mapper.embedding_, y[train])
assert classifier.score(mapper.embedding_, y[train]) > 0.98
assert classifier.score(mapper.transform(X[test]), y[test]) > 0.85

partial = np.where(np.arange(600) % 2, y[train], -1)
embedding = UMAP(target_weight=0.7, random_state=1).fit_transform(X[train], y=partial)
assert cross_val_score(KNeighborsClassifier(), embedding, y[train]).mean() > 0.9
