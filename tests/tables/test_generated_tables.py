"""Seeded tables in random forms: read rightly; and when damaged, refused without a crash."""

import csv
import io
import os

import numpy as np
import pandas as pd
import pytest

from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N_SEEDS = int(os.environ.get("STEERMAP_SEEDS", 100))
WORDS = ["red", "dark blue", "a,b", "x;y", 'say "hi"', "été", "two\nlines", "=1+1", "B12", "#tag"]


def generate(rng):
    """A file's bytes, its numbers with NaN for gaps, and its labels, in the last column."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    n_rows, n_columns = pick(5, 12, 60, 300), pick(1, 2, 3, 8, 30)
    X = rng.normal(size=(n_rows, n_columns)) * 10.0 ** rng.integers(-1, 6, n_columns)
    X = np.column_stack([column.round(pick(0, 1, 2, 4)) for column in X.T]) + 0.0
    X[0, 0] += 0.25  # One number that shows the decimal mark.
    X[1:][rng.random((n_rows - 1, n_columns)) < pick(0, 0, 0.05)] = np.nan
    sep, marks = pick(
        (",", ".,"), (";", ".,"), (";", ",."), ("\t", ",."), ("\t", ".,"), ("|", ".,")
    )
    form, gap, pad = pick("{}", "{}", "{:,}"), pick("", "NA", "?", "NaN"), pick("", "", " ")

    def spell(value):
        text = form.format(value).removesuffix(".0").translate(str.maketrans(".,", marks))
        return gap if np.isnan(value) else pad + text

    labels = [pick(*WORDS[:4]) for _ in range(n_rows)]
    named, noted = pick(True, True, False), pick(True, False)
    rows = [[*[pick(*WORDS)] * noted, *map(spell, x), y] for x, y in zip(X, labels, strict=True)]
    for _ in range(pick(0, 0, 2)):
        rows.insert(rng.integers(len(rows)), pick([], [""] * (n_columns + noted + 1)))
    if named:
        header = [*["note"] * noted, *(f"v {j}" for j in range(n_columns)), "kind"]
        rows = [*pick([], [], [["Results for 2024"], []]), header, *rows]
    text = io.StringIO()
    quoting, end = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick("\n", "\r\n")
    csv.writer(text, delimiter=sep, quoting=quoting, lineterminator=end).writerows(rows)
    return text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")), X, labels


@pytest.mark.parametrize("seed", range(N_SEEDS))
def test_a_generated_table_is_read_rightly(tmp_path, seed):
    content, X, labels = generate(np.random.default_rng(seed))
    (path := tmp_path / "table.csv").write_bytes(content)
    dataset = read_dataset(path, ReadOptions(label="-1", scale="none"))
    np.testing.assert_array_equal(dataset.X, np.where(np.isnan(X), np.nanmedian(X, axis=0), X))
    assert dataset.labels.decode(dataset.labels.codes).tolist() == labels


def saved(kind, rng, path):
    content, X, labels = generate(rng)
    frame = pd.DataFrame(X).add_prefix("v").assign(kind=labels)
    with path.open("wb") as file:
        {
            "csv": lambda: file.write(content),
            "gz": lambda: frame.to_csv(file, compression="gzip"),
            "xlsx": lambda: frame.head(20).to_excel(file, engine="xlsxwriter"),
            "parquet": lambda: frame.to_parquet(file),
            "npy": lambda: np.save(file, X),
            "npz": lambda: np.savez_compressed(file, X=X, y=labels),
        }[kind]()
    return bytearray(path.read_bytes())


@pytest.mark.parametrize("seed", range(N_SEEDS // 10))
@pytest.mark.parametrize("kind", ["csv", "gz", "xlsx", "parquet", "npy", "npz"])
def test_a_damaged_file_gives_finite_numbers_or_a_message(tmp_path, kind, seed):
    rng, path = np.random.default_rng(seed), tmp_path / f"table.{kind}"
    whole = saved(kind, rng, path)
    for attempt in range(4):
        content = whole[: rng.integers(len(whole))] if attempt == 0 else whole.copy()
        for place in rng.integers(len(whole), size=attempt**2):
            content[place] = rng.choice([*b'",;\n\t x\0', rng.integers(256)])
        (path := path.with_stem(str(attempt))).write_bytes(content)
        try:
            dataset = read_dataset(path, ReadOptions(label="-1" if attempt % 2 else None))
        except ValueError as error:
            assert len(str(error).split()) > 3
        else:
            assert np.isfinite(dataset.X).all()
            assert len(dataset.ids) == len(dataset.X)
