"""From raw texts to a map: its accuracy, and the time to embed beside sentence-transformers."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.contenders import THREADS
from benchmarks.harness import Job, Row, race
from benchmarks.results import record

# Every fifth text is timed.
_STEP, _N_ALONE = 5, 20


def _banking(folder: Path, part: str = "train") -> pl.DataFrame:
    return pl.read_parquet(folder / "tables" / f"banking77_{part}.parquet")


def _embed(texts: list[str], cache: str | None = None) -> Any:
    """Without a `cache`, an empty one is used."""
    import steermap as sm
    from steermap.runtime.threads import using_threads

    with tempfile.TemporaryDirectory() as empty, using_threads(THREADS):
        os.environ["STEERMAP_CACHE"] = cache or empty
        return sm.TextEmbedder().transform(texts)


def _job(name: str, table: pl.DataFrame, cache: str) -> Job:
    texts, stored = table["text"].to_list(), np.array(table["embedding"].to_list())
    if name == "sentence-transformers":
        from sentence_transformers import SentenceTransformer

        embed: Any = SentenceTransformer("all-MiniLM-L6-v2", device="cpu").encode
    else:
        embed = partial(_embed, cache=cache if name == "steermap, second run" else None)
    embed(texts if name == "steermap, second run" else texts[:50])

    def describe(vectors: Any) -> Row:
        cosines = np.sum(vectors * stored, axis=1) / np.linalg.norm(stored, axis=1)
        return {"texts": len(texts), "least cosine with the stored vectors": float(cosines.min())}

    return Job(partial(embed, texts), describe)


def embedding_times(folder: Path) -> None:
    table = _banking(folder)[::_STEP]
    names = "steermap", "sentence-transformers", "steermap, second run"
    with tempfile.TemporaryDirectory() as cache:
        record("embedding_times", race({name: partial(_job, name, table, cache) for name in names}))


def text_maps(folder: Path) -> None:
    """The intents only colour and score the maps."""
    from steermap.cli import main

    def run(*arguments: Any) -> None:
        assert main(list(map(str, arguments))) == 0

    table, new, rows = _banking(folder), _banking(folder, "test").select("text")[::10], []
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        os.environ["STEERMAP_CACHE"] = scratch
        table.write_parquet(work / "vectors.parquet")
        table.drop("embedding").write_csv(work / "texts.csv")
        for name, file in ("stored vectors", "vectors.parquet"), ("texts", "texts.csv"):
            run("map", work / file, "--color", "intent", "-o", work / name)
            scores = json.loads((work / name / "quality.json").read_bytes())
            rows.append({"mapped from": name, "accuracy": scores["knn_accuracy"]})
            rows[-1]["in the data"] = scores["data_knn_accuracy"]

        def positions(texts: pl.DataFrame) -> Any:
            os.environ["STEERMAP_CACHE"] = tempfile.mkdtemp(dir=scratch)
            texts.write_csv(work / "new.csv")
            placed = Path(tempfile.mkdtemp(dir=scratch), "placed.csv")
            run("apply", work / "texts", work / "new.csv", "-o", placed)
            return pl.read_csv(placed).select("map_1", "map_2").to_numpy()

        together = positions(new)[:_N_ALONE]
        apart = np.vstack([positions(new[:1]), positions(new[1:_N_ALONE].reverse())[::-1]])
    del os.environ["STEERMAP_CACHE"]
    record("text_maps", rows)
    same = int(np.all(together == apart, axis=1).sum())
    record("text_batches", [{"texts": _N_ALONE, "at exactly the same position": same}])
