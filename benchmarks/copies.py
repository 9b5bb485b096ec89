"""Copies: those that are planted in real texts and numbers, and those of chance."""

from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
import polars as pl

import steermap as sm
from benchmarks.data import FASHION, load
from benchmarks.results import record

_PLANTED, _SEEDS = 100, 5
_ADDED_WORDS = ("please", "thanks", "hello", "today", "urgently", "really", "again", "now")


def _edited(text: str, kind: int, rng: np.random.Generator) -> str:
    """The text with a typo, in another letter case, or with a word added."""
    if kind == 0:
        at = rng.choice([at for at, letter in enumerate(text[:-1]) if letter.isalpha()])
        head, own, tail, other = text[:at], text[at], text[at + 1 :], rng.choice([*ascii_lowercase])
        typos = tail, other + tail, other + own + tail, tail[0] + own + tail[1:]
        return head + typos[rng.integers(4)]
    if kind == 1:
        return (text.upper(), text.title(), text.swapcase())[rng.integers(3)]
    words = text.split()
    words.insert(rng.integers(len(words) + 1), rng.choice(_ADDED_WORDS))
    return " ".join(words)


def _recall(pairs: pl.DataFrame, sources: Any, first_copy: int) -> int:
    listed = set(pairs.select("a", "b").rows())
    return sum((source, first_copy + at) in listed for at, source in enumerate(sources))


def planted_texts(folder: Path) -> None:
    """A copy counts only if it is paired with the very row that it was made from."""
    X = load(folder, "banking")[0]
    texts = pl.read_parquet(folder / "tables" / "banking77_train.parquet")["text"].to_list()
    embedder, rows = sm.TextEmbedder("Xenova/all-MiniLM-L6-v2"), []
    for seed in range(_SEEDS):
        rng = np.random.default_rng(seed)
        sources = rng.choice(len(X), _PLANTED, replace=False)
        copies = [_edited(texts[row], at % 3, rng) for at, row in enumerate(sources)]
        vectors = embedder.fit_transform(copies)
        both = np.vstack([X, vectors])
        within = sm.duplicates(both, text=texts + copies)
        across = sm.duplicates(X, vectors, text=(texts, copies))
        row = {"seed": seed, "within": _recall(within, sources, len(X))}
        row["across"] = _recall(across, sources, 0)
        row["vectors alone"] = _recall(sm.duplicates(X, vectors), sources, 0)
        rows.append(row | {"other pairs": len(within.filter(pl.col("b") < len(X)))})
    record("planted_texts", rows)


def chance_copies(folder: Path) -> None:
    """Near pairs in data without copies, and how many of 100 rows with 1% of noise are found."""
    rng, rows = np.random.default_rng(0), []
    sets = {f"Gaussian, {n} columns": rng.normal(size=(10_000, n)) for n in (5, 50)}
    sets["uniform square"] = rng.random((10_000, 2))
    answers = rng.normal(size=(10_000, 1)) + rng.normal(size=(10_000, 12))
    sets["survey answers"] = answers.round().clip(-2, 2)
    sets["sparse counts"] = rng.poisson(0.03, (10_000, 200)).astype(float)
    sets |= {name: load(folder, name)[0] for name in ("digits", FASHION)}
    for name, X in sets.items():
        sources = rng.choice(len(X), _PLANTED, replace=False)
        noisy = X[sources] + 0.01 * X.std(axis=0) * rng.normal(size=(_PLANTED, X.shape[1]))
        row = {"data": name, "rows": len(X), "near pairs": int((~sm.duplicates(X)["exact"]).sum())}
        found = sm.duplicates(X, noisy)["b"].n_unique()
        rows.append(row | {"of 100 noisy copies": found})
    record("chance_copies", rows)
