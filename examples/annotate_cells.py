"""Give unlabelled cells the type of their labelled neighbours, and map all the cells.

python examples/annotate_cells.py cells.h5ad cell_type annotated.h5ad
"""

import sys

import anndata

import steermap as sm

source, column, target = sys.argv[1:]
cells = anndata.read_h5ad(source)
sm.tl.embed(cells, method="steermap", label=column)

given = cells.obs[column].astype(object)
cells.obs["annotation"] = given.fillna(cells.obs["steermap_suggested_label"].astype(object))
cells.write_h5ad(target)

doubted = cells.obs["steermap_label_suspicion"] > 0.8
print(f"{given.isna().sum()} cells had no type. The neighbours doubt {doubted.sum()} given types.")
