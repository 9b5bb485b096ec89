"""Use a map as the features of a classifier, alone and in a pipeline."""

import pickle

import umap
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X[:800], y[:800], random_state=0)

reducer = umap.UMAP(n_neighbors=5, random_state=42, transform_seed=3).fit(X_train)
classifier = SVC(C=100).fit(reducer.embedding_, y_train)
assert classifier.score(reducer.transform(X_test), y_test) > 0.9

pipeline = make_pipeline(MinMaxScaler(), umap.UMAP(init="pca", random_state=42)).fit(X_train)
restored = pickle.loads(pickle.dumps(pipeline))
classifier = SVC(C=100).fit(restored.transform(X_train), y_train)
assert classifier.score(restored.transform(X_test), y_test) > 0.9
