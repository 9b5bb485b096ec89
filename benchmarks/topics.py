"""Named clusters of texts, beside BERTopic with its defaults on the same vectors."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

import steermap as sm
from benchmarks.data import load
from benchmarks.harness import alternate
from benchmarks.results import record

_WARM_UP_ROWS = 4200  # Above 4,096 rows, UMAP compiles its approximate search.
_QUOTED_NAMES = 10


def _bertopic(X: Any, texts: list[str]) -> Any:
    from bertopic import BERTopic

    return BERTopic().fit(texts, X)


def topics(folder: Path) -> None:
    """Each time includes the search for neighbours and the names, but not the embedding."""
    X, intents = load(folder, "banking")
    texts = pl.read_parquet(folder / "tables" / "banking77_train.parquet")["text"].to_list()
    methods = {"steermap": sm.clusters, "BERTopic": _bertopic}
    for method in methods.values():
        method(X[:_WARM_UP_ROWS], texts[:_WARM_UP_ROWS])
    runs = alternate({name: partial(method, X, texts) for name, method in methods.items()})
    (found, our_time), (model, their_time) = runs.values()
    reassigned = model.reduce_outliers(texts, model.topics_)
    results = [
        ("steermap", found.labels, our_time),
        ("BERTopic, outliers as one class", np.array(model.topics_), their_time),
        ("BERTopic, then reduce_outliers (not timed)", np.array(reassigned), their_time),
    ]
    rows = [
        {
            "method": method,
            "groups": int(labels.max() + 1),
            "outliers": int(np.sum(labels < 0)),
            "AMI": adjusted_mutual_info_score(intents, labels),
        }
        | time
        for method, labels, time in results
    ]
    record("topics", rows)
    record("topic_names", found.table.select("name", "n_rows").head(_QUOTED_NAMES).to_dicts())
