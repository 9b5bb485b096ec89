"""Batch correction in `analyze`, in the model file, and in `apply` and `update`."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

import steermap as sm
from steermap.analysis.batches import samples_apart
from steermap.analysis.new_batches import with_new_batches
from steermap.analysis.result_tables import quality_document
from steermap.api.update import update
from steermap.model_file.saving import open_model
from steermap.tables.parts import Part
from steermap.tables.table import Table

NAMES = [f"gene_{letter}" for letter in "abcdefgh"]
CENTRES = 12 * np.eye(8)[:3]
SHIFTS = {"mon": np.zeros(8), "tue": 7 * np.eye(8)[4], "wed": 5 * (CENTRES[0] / 12 - np.eye(8)[5])}


def day(name, n=150, seed=0):
    rng = np.random.default_rng([seed, *name.encode()])
    kinds = np.arange(n) % 3
    X = CENTRES[kinds] + rng.normal(size=(n, 8)) + SHIFTS[name]
    ids = pl.Series([f"{name}{seed}-{row}" for row in range(n)])
    kind = pl.Series(list("ABC")).gather(kinds)
    return pl.DataFrame(X, NAMES).with_columns(id=ids, kind=kind, day=pl.lit(name))


TABLE = pl.concat([day("mon"), day("tue")])
X, DAY = TABLE.select(NAMES).to_numpy(), TABLE["day"].to_numpy()
READING = {"label": "kind", "id": "id", "batch": "day", "scale": "none"}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    result = sm.analyze(TABLE, method=sm.PCA(n_components=3), **READING)
    folder = tmp_path_factory.mktemp("reference")
    result._write_model(folder / "model.steermap", None)
    return result, folder / "model.steermap"


def placed(model, rows, folder, **reading):
    rows.write_csv(folder / "new.csv")
    sm.apply(model, folder / "new.csv", folder / "placed.parquet", **reading)
    return pl.read_parquet(folder / "placed.parquet")


def positions(rows):
    return rows.select(r"^map_\d$").to_numpy()


def offset(new, result):
    """How far the new rows' centre lies from the map's. Both have equal shares of the kinds."""
    return np.linalg.norm(new.mean(axis=0) - result.embedding.mean(axis=0))


def mixing(X):
    neighbors = NearestNeighbors(n_neighbors=30).fit(X).kneighbors(return_distance=False)
    return np.mean(DAY[neighbors] != DAY[:, None]) / (150 / 299)


def test_the_map_and_clusters_are_of_corrected_data_and_the_features_are_not():
    result = sm.analyze(X, batch=DAY, method="pca")
    assert len(result.clusters.names) == 3
    assert len(sm.analyze(X, method="pca").clusters.names) == 6
    np.testing.assert_array_equal(result.features.values, X)
    np.testing.assert_allclose(result.embedding, sm.PCA().fit_transform(result.data.X), atol=1e-6)
    np.testing.assert_allclose(result.uncorrected, sm.PCA().fit_transform(X), atol=1e-6)
    assert result.quality.batch_mixing == pytest.approx(mixing(result.embedding), abs=0.005)
    effect = result.batches
    assert effect.mixing_before == pytest.approx(mixing(X), abs=0.005)
    assert effect.mixing == pytest.approx(mixing(result.data.X), abs=0.005)
    assert effect.mixing_before < 0.1 and effect.mixing > 0.9 and effect.neighbors_kept > 0.9
    assert f"{effect.mixing:.2f} corrected, {effect.mixing_before:.2f} before" in repr(result)
    page = result.report().html
    assert "corrected for 2 batches" in page and 'id="uncorrected"' in page
    assert sm.analyze(result.data, method="pca").data.X is result.data.X


def test_the_page_claims_no_correction_of_random_batches():
    batch = np.random.default_rng(0).integers(2, size=300)
    page = sm.analyze(X, batch=batch, method="pca").report().html
    assert "No batch shows a shift" in page and "Batches are corrected" not in page


def test_an_excluded_column_of_the_study_stays_out_of_apply_and_update(tmp_path):
    quick = {"shuffle_test": False, "unsteered": False, "uncorrected": False}
    donor = pl.concat_str(pl.lit("donor of "), "day").alias("donor")
    result = sm.analyze(TABLE.with_columns(donor), sample="donor", **READING, **quick)
    result._write_model(model := tmp_path / "model.steermap", None)
    new = day("wed").with_columns(donor)
    assert "sample" in placed(model, new, tmp_path)
    assert "sample" not in placed(model, new, tmp_path, exclude=["donor"])
    with pytest.raises(ValueError, match="corrected for 'day'"):
        placed(model, new, tmp_path, exclude=["day"])
    grown = update(model, tmp_path / "new.csv", {"exclude": ["donor"]}, hold=0.5, **quick)
    assert grown.data.study.columns == ["batch"]


def test_a_given_map_is_judged_on_the_corrected_data(reference):
    result, _ = reference
    given = sm.analyze(X, batch=DAY.tolist(), embedding=result.embedding)
    assert given.quality.recall == pytest.approx(result.quality.recall, abs=0.01)
    assert given.batches.mixing > 0.9 and given.uncorrected is None


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (cdist(X, X), {"metric": "precomputed"}, "these are distances"),
        (X > 1, {"metric": "jaccard"}, "counts or flags"),
        (sparse.csr_array(X), {}, "`pca=50`"),
        (X, {"batch": DAY[1:]}, "batch has 299 values"),
        (X, {"batch": [None, *DAY[1:]]}, "missing in 1 of 300"),
        (X, {"sample": np.arange(300) // 30, "condition": DAY}, "the condition is the batch"),
        (X, {"graph": "any"}, "graph does not go with batch"),
    ],
)
def test_what_cannot_be_corrected_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        sm.analyze(data, **{"batch": DAY} | options)


def test_the_summary_and_the_page_compare_conditions_given_as_arrays():
    sample = np.arange(300) // 30
    result = sm.analyze(X, batch=DAY, sample=sample, condition=sample % 2, method="pca")
    assert result.data.study.columns == ["sample", "batch", "condition"]
    assert "no change found" in repr(result)
    assert "No change between the conditions" in result.report().html


def test_samples_that_form_their_own_clusters_are_named():
    result = sm.analyze(X, sample=DAY, method="pca")
    assert result.samples_apart == ["mon", "tue"]
    assert "`batch=` corrects it" in repr(result)
    assert "Samples form clusters of their own" in result.report().html
    assert not sm.analyze(X, sample=DAY, batch=DAY, method="pca").samples_apart


@pytest.mark.parametrize("n_samples", [1, 2, 12, 400])
def test_samples_that_mix_are_not_named(n_samples):
    rng = np.random.default_rng(n_samples)
    samples = pl.Series(rng.integers(n_samples, size=2000)).cast(pl.String)
    assert samples_apart(samples, rng.integers(20, size=2000)) == []


def test_samples_that_cluster_by_day_are_named():
    samples = np.arange(1200) % 12
    assert len(samples_apart(pl.Series(samples).cast(pl.String), samples // 4)) == 12


def test_apply_puts_the_fitted_rows_where_they_are(reference, tmp_path):
    result, model = reference
    rows = placed(model, TABLE, tmp_path)
    np.testing.assert_allclose(positions(rows), result.embedding, atol=1e-4)
    assert rows["batch"].to_list() == DAY.tolist()


def test_apply_corrects_a_new_batch_whether_or_not_it_is_named(reference, tmp_path):
    (result, model), new = reference, day("wed")
    assert offset(result.model.transform(new.select(NAMES).to_numpy()), result) > 3
    rows = placed(model, new, tmp_path)
    assert offset(positions(rows), result) < 0.5
    assert rows["neighbor_label"].equals(new["kind"], check_names=False)
    unnamed = placed(model, new.drop("day"), tmp_path)
    assert unnamed["batch"].unique().to_list() == ["new: new"]
    np.testing.assert_array_equal(positions(unnamed), positions(rows))


def test_a_new_batch_is_learnt_alike_however_it_is_cut(reference, monkeypatch):
    monkeypatch.setattr("steermap.analysis.new_batches._ROWS_PER_BATCH", 100)
    saved, new = open_model(reference[1]), day("wed")
    whole, cut = (
        with_new_batches(
            saved, [Part(Table(rows), 0) for rows in new.iter_slices(size)]
        ).correction.transform(new.select(NAMES).to_numpy()[:1], batch=["wed"])
        for size in (150, 40)
    )
    np.testing.assert_array_equal(whole, cut)
    assert abs(whole[0, 5] - new["gene_f"][0]) > 3
    assert saved.correction.batches_.tolist() == ["mon", "tue"]


def test_save_keeps_the_correction_and_load_warns_of_it(tmp_path):
    result = sm.analyze(X, batch=DAY, method=sm.PCA(n_components=3))
    sm.save(result.model, tmp_path / "small.steermap", max_rows=100)
    with pytest.warns(UserWarning, match="transform does not correct"):
        model = sm.load(tmp_path / "small.steermap")
    np.testing.assert_array_equal(model.batch_correction_.transform(X, batch=DAY), result.data.X)
    rows = placed(model, day("wed").select(*NAMES, "day"), tmp_path, batch="day")
    assert offset(positions(rows), result) < 0.5


def test_update_adds_a_new_batch_and_skips_the_rows_that_it_has(tmp_path):
    quick = {"shuffle_test": False, "unsteered": False, "uncorrected": False}
    first = sm.analyze(TABLE, **READING, **quick)
    first._write_model(tmp_path / "model.steermap", None)
    pl.concat([day("tue"), day("wed")]).write_csv(tmp_path / "new.csv")
    grown = update(tmp_path / "model.steermap", tmp_path / "new.csv", {}, hold=0.5, **quick)
    assert grown.data.study["batch"].to_list() == [*DAY, *["wed"] * 150]
    np.testing.assert_array_equal(grown.data.X[:300], first.data.X)
    np.testing.assert_allclose(grown.features.values[300:], day("wed").select(NAMES), atol=1e-5)
    assert len(grown.clusters.names) == 3
    assert grown.batches.mixing_before < 0.1 and grown.batches.mixing > 0.9
    assert grown.model.batch_correction_.batches_.tolist() == ["mon", "tue", "wed"]
    assert json.loads(json.dumps(quality_document(grown)["batches"]))["n_batches"] == 3


def test_a_later_file_of_the_same_name_is_a_batch_of_its_own(tmp_path):
    quick = {"shuffle_test": False, "unsteered": False, "uncorrected": False}
    model, file = tmp_path / "model.steermap", tmp_path / "new.csv"
    sm.analyze(TABLE, **READING, **quick)._write_model(model, None)
    day("wed").drop("day").write_csv(file)
    update(model, file, {}, hold=0.5, **quick)._write_model(model, None)
    later = day("tue", seed=1).drop("day")
    as_named = placed(model, later.with_columns(day=pl.lit("thu")), tmp_path)
    np.testing.assert_array_equal(positions(placed(model, later, tmp_path)), positions(as_named))
    grown = update(model, file, {}, hold=0.5, **quick)
    assert grown.data.study["batch"].unique_counts().to_list() == [150] * 4
    assert np.linalg.norm(grown.data.X[450:].mean(axis=0) - grown.data.X[:300].mean(axis=0)) < 0.5


def test_each_of_several_files_is_a_batch_in_analyze_apply_and_update(tmp_path):
    paths = {name: tmp_path / f"{name}.csv" for name in SHIFTS}
    for name, path in paths.items():
        day(name).drop("day").write_csv(path)
    quick = {"shuffle_test": False, "unsteered": False, "uncorrected": False}
    result = sm.analyze([paths["mon"], paths["tue"]], **READING | {"batch": "sample"}, **quick)
    result._write_model(model := tmp_path / "model.steermap", None)
    assert len(result.clusters.names) == 3

    sm.apply(model, [paths["wed"], paths["mon"]], tmp_path / "placed.parquet")
    rows = pl.read_parquet(tmp_path / "placed.parquet")
    assert rows["sample"].to_list() == rows["batch"].to_list() == ["wed"] * 150 + ["mon"] * 150
    assert rows["novelty"][:150].mean() < 0.65
    with pytest.raises(ValueError, match="would overwrite the input"):
        sm.apply(model, [paths["wed"], paths["mon"]], paths["mon"])

    grown = update(model, [paths["wed"], paths["mon"]], {}, hold=0.5, **quick)
    assert grown.data.study["sample"].to_list() == [*DAY, *["wed"] * 150]
    assert len(grown.clusters.names) == 3
