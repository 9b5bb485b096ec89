"""Map sparse word counts of documents on four topics, and place more documents."""

import numpy as np
import scipy.sparse
import umap
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import KNeighborsClassifier

rng = np.random.default_rng(0)
vocabularies = rng.dirichlet(np.full(500, 0.1), size=4)
topics = rng.integers(4, size=360)
counts = scipy.sparse.lil_matrix(rng.multinomial(40, vocabularies[topics]), dtype=np.float32)

mapper = umap.UMAP(metric="cosine", low_memory=True, random_state=42).fit(counts[:300])
classifier = KNeighborsClassifier().fit(mapper.embedding_, topics[:300])
assert classifier.score(mapper.transform(counts[300:]), topics[300:]) > 0.95

weighted = TfidfTransformer(norm="l1").fit_transform(counts)
mapper = umap.UMAP(metric="hellinger", random_state=42).fit(weighted[:300])
classifier = KNeighborsClassifier().fit(mapper.embedding_, topics[:300])
assert classifier.score(mapper.transform(weighted[300:]), topics[300:]) > 0.95
