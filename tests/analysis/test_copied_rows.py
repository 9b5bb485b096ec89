"""`apply` names each new row's nearest training row, and those that it copies."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import HashingVectorizer

import steermap as sm
from steermap.cli.placed_views import describe_placed
from steermap.model_file.saving import save_bundle

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 24))
NEW = np.r_[X[5:6], X[9:10] + 0.01, RNG.normal(size=(40, 24))]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def placed(model, rows):
    np.save("new.npy", rows)
    sm.apply(model, "new.npy", "placed.parquet")
    return pl.read_parquet("placed.parquet")


def test_nearest_rows_and_copies_in_any_batch():
    model = sm.PCA().fit(X)
    rows = placed(model, NEW)
    assert rows["nearest_id"].cast(int).to_list() == cdist(NEW, X).argmin(axis=1).tolist()
    np.testing.assert_allclose(rows["nearest_distance"], cdist(NEW, X).min(axis=1), atol=1e-4)
    assert rows["copy_of"].to_list() == ["5", "9", *[None] * 40]
    assert rows["is_copy"].to_list() == [True] * 2 + [False] * 40
    assert placed(model, NEW[1:2]).drop("id").equals(rows[1].drop("id"))


def test_a_small_model_claims_only_what_it_knows(tmp_path, capsys):
    sm.save(sm.PCA().fit(X), model := tmp_path / "small.steermap", max_rows=100)
    rows = placed(model, X)
    assert rows["is_copy"].sum() == 100 and rows["is_copy"].null_count() == 200
    assert rows["nearest_id"].count() == 0
    describe_placed(model, tmp_path / "new.npy", {}, tmp_path / "placed.parquet", 300, False, [])
    printed = capsys.readouterr().out
    assert "100 of 300" in printed and "small model kept" in printed


def test_spelling_counts_with_the_texts_beside_the_model(tmp_path):
    words = ["".join(RNG.choice([*"abcdefghij"], 5)) for _ in range(12)]
    old = sorted({" ".join(RNG.choice(words, 5, replace=False)) for _ in range(150)})
    hasher = HashingVectorizer(analyzer="char", ngram_range=(4, 4), n_features=256)
    for name, texts in ("old", old), ("new", [old[3].replace(" ", " z", 1), "", "something else"]):
        table = {"id": [f"{name}{at}" for at in range(len(texts))], "text": texts}
        pl.DataFrame(table | {"v": hasher.transform(texts).toarray()}).write_parquet(f"{name}.pq")
    result = sm.analyze(sm.read("old.pq", id="id", text="text"), method="pca")
    save_bundle(result._bundle(), "model.steermap")
    result.rows.write_csv("map.csv")
    sm.apply("model.steermap", "new.pq", "placed.csv")
    assert pl.read_csv("placed.csv")["copy_of"].to_list() == ["old3", None, None]
    (tmp_path / "map.csv").unlink()
    sm.apply("model.steermap", "new.pq", "placed.csv")
    assert not pl.read_csv("placed.csv")["is_copy"].any()


@pytest.mark.filterwarnings("ignore:.*position means nothing")
def test_an_empty_text_is_no_copy_of_another():
    def embedder(texts):
        return np.array([X[len(text)] for text in texts])

    pl.DataFrame({"text": [" ", *("a" * n for n in range(2, 60))]}).write_parquet("old.pq")
    pl.DataFrame({"text": [" ", "aaa"]}).write_parquet("new.pq")
    result = sm.analyze(sm.read("old.pq", embed="text", embedder=embedder), method="pca")
    save_bundle(result._bundle(), "model.steermap")
    sm.apply("model.steermap", "new.pq", "placed.csv", embedder=embedder)
    assert pl.read_csv("placed.csv")["copy_of"].to_list() == [None, 2]


def test_a_large_job_still_gets_its_verdicts(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("steermap.cli.placed_views.MAX_SAMPLED_ROWS", 10)
    sm.save(sm.PCA().fit(X), model := tmp_path / "model.steermap")
    placed(model, NEW)
    describe_placed(model, tmp_path / "new.npy", {}, tmp_path / "placed.parquet", 42, False, [])
    printed = capsys.readouterr().out
    assert "2 of 42" in printed and "drift" in printed.lower()
