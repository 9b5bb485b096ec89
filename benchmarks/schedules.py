"""t-SNE's fast schedule beside the classic one."""

from pathlib import Path

import steermap as sm
from benchmarks.data import FASHION, load
from benchmarks.results import record
from benchmarks.scores import quality, torn_classes
from benchmarks.trust import DATA_SETS


def schedules(folder: Path) -> None:
    rows = []
    for data, n_rows in (FASHION, 2000), *((name, None) for name in DATA_SETS):
        X, y = load(folder, data, n_rows)
        for name, model in ("fast", sm.TSNE()), ("classic", sm.TSNE(schedule="classic")):
            Z = model.fit_transform(X)
            found = quality(X, Z, y)
            rows.append(
                {"data": f"{data}, {len(X):,} rows", "schedule": name, "steps": model.n_iter_}
                | {score: found[score] for score in ("T", "C", "recall")}
                | {"recall of 10": sm.assess(X, Z, k=10, sample_size=2000).recall}
                | {"torn classes": torn_classes(Z, y)}
            )
    record("schedules", rows)
