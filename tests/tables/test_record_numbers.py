"""Numbers that name rows: seldom features, and a match for a labels file."""

import numpy as np
import polars as pl
import pytest

from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset

N = 40
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3)).round(4)
NUMBERS = {
    "cases": rng.integers(520_000, 530_000, N),
    "count": np.arange(100, 100 + N),
    "shuffled": rng.permutation(N) + 1,
    "filtered": np.sort(rng.choice(200, N, replace=False)),
}


def with_column(path, values, position, header):
    pl.DataFrame(X).rename(lambda name: name.replace("column_", "v")).insert_column(
        position, pl.Series("horse", values)
    ).write_csv(path, include_header=header)
    return path


@pytest.mark.parametrize("kind", NUMBERS)
@pytest.mark.parametrize("position", [0, 2, 3])
@pytest.mark.parametrize("header", [False, True])
def test_a_record_number_is_left_out_or_in_doubt_gets_a_warning(tmp_path, kind, position, header):
    path = with_column(tmp_path / "t.csv", NUMBERS[kind], position, header)
    typed = "horse" if header else str(position)
    if kind in ("count", "shuffled") or typed == "0":
        np.testing.assert_array_equal(read_dataset(path, ReadOptions(scale="none")).X, X)
    else:
        with pytest.warns(UserWarning, match=f"used as a feature.*id='{typed}'"):
            read_dataset(path, ReadOptions())
    dataset = read_dataset(path, ReadOptions(id=typed, scale="none"))
    np.testing.assert_array_equal(dataset.X, X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("span", [(18, 90), (7000, 9000), (2000, 300_000)])
def test_a_measurement_in_whole_numbers_gets_none(tmp_path, span):
    path = with_column(tmp_path / "t.csv", np.random.default_rng(1).integers(*span, N), 1, True)
    assert read_dataset(path, ReadOptions()).X.shape == (N, 4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_extra", [0, 1, 5])
@pytest.mark.parametrize("header", [[], ["sample\tgroup\troom"]])
def test_a_labels_file_is_matched_by_id_and_keeps_its_positions(tmp_path, n_extra, header):
    path = with_column(tmp_path / "t.csv", [f"S{n}" for n in range(N)], 0, True)
    lines = [f"S{n}\t{'xyz'[n % 3]}\tnorth" for n in reversed(range(N + n_extra))]
    (labels := tmp_path / "labels.tsv").write_text("\n".join(header + lines))
    dataset = read_dataset(path, ReadOptions(labels=str(labels), label="1"))
    assert dataset.labels.decode(dataset.labels.codes).tolist() == ["xyz"[n % 3] for n in range(N)]
    assert dataset.preparation.label == ("group" if header else "column_1")
    assert (f"Ignored {n_extra} row" in " ".join(dataset.notes)) == bool(n_extra)


def test_one_unknown_id_does_not_put_the_labels_in_file_order(tmp_path):
    path = with_column(tmp_path / "t.csv", [f"S{n}" for n in range(N)], 0, True)
    lines = [f"S{n},{'xyz'[n % 3]}" for n in range(N, 0, -1)]
    (labels := tmp_path / "labels.csv").write_text("\n".join(["sample,group", *lines]))
    with pytest.warns(UserWarning, match="lacks 1 id"):
        found = read_dataset(path, ReadOptions(labels=str(labels))).labels
    assert found.decode(found.codes).tolist() == [None, *("xyz"[n % 3] for n in range(1, N))]


@pytest.mark.parametrize(("name", "more"), [("words.csv", ""), ("words.tsv", "\t5")])
def test_stray_quotes_in_a_labels_file_join_no_lines(tmp_path, name, more):
    np.save(tmp_path / "x.npy", X)
    words = ['"We', 'went"'] + ["a", "b"] * (N // 2 - 1)
    (labels := tmp_path / name).write_text("".join(f"{word}{more}\n" for word in words))
    found = read_dataset(tmp_path / "x.npy", ReadOptions(labels=str(labels), label="0")).labels
    assert found.decode(found.codes).tolist() == words
