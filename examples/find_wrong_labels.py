"""List the rows whose neighbours disagree with their label, the most suspect first.

python examples/find_wrong_labels.py embeddings.parquet suspects.csv

The table has the columns id, label and embedding, which holds a vector.
"""

import sys

import numpy as np
import polars as pl

import steermap as sm

source, target = sys.argv[1:]
table = pl.read_parquet(source)
X, y = np.stack(table["embedding"].to_numpy()), table["label"]

audit = sm.audit_labels(X, y, metric="cosine")
scored = table.select("id", "label").with_columns(
    suspicion=pl.Series(audit.suspicion, nan_to_null=True),
    suggested=pl.Series(audit.suggestions.tolist()),
)
suspects = scored.filter(pl.col("suspicion") > 0.9).sort("suspicion", descending=True)
suspects.write_csv(target)
print(f"{len(suspects):,} of {len(table):,} labels are suspect.")
