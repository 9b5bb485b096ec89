"""Keep a wide cluster wider than a tight one."""

import numpy as np
import umap
from sklearn.datasets import make_blobs

X, y = make_blobs(450, 10, centers=3, cluster_std=[0.2, 0.6, 1.8], random_state=0)

_, radii, plain_radii = umap.UMAP(output_dens=True, random_state=42).fit_transform(X)
mapper = umap.UMAP(densmap=True, dens_lambda=2.0, dens_frac=0.3, output_dens=True, random_state=42)
embedding, radii, dense_radii = mapper.fit_transform(X)

assert np.corrcoef(radii, dense_radii)[0, 1] > max(0.8, np.corrcoef(radii, plain_radii)[0, 1])
assert embedding[y == 2].std(axis=0).mean() > 2 * embedding[y == 0].std(axis=0).mean()
