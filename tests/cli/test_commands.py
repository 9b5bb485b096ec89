"""The commands demo, map, assess and compare, run as a user runs them."""

import json
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.manifold import trustworthiness

import steermap as sm
from steermap.analysis import controls
from steermap.analysis.cell_names import describe_cell
from steermap.cli import main
from steermap.methods.registry import METHODS
from steermap.neighbors.dense import DenseSpace
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset
from steermap.validation.extremes import ExtremeCell

N = 100
X, CODES = make_blobs(N, 5, centers=3, cluster_std=3, random_state=0)
KINDS = np.array(["=1+1", "$a_b$", "</script>é"])[CODES]
IDS = [f"-r{row}" for row in range(N)]
MAP_FILES = {"map.csv", "quality.json", "map.png", "report.html", "model.steermap"}
MAP_FILES |= {"clusters.csv", "islands.csv", "gaps.csv", "suspects.csv", "duplicates.csv"}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame(X, schema=list("abcde")).with_columns(who=pl.Series(IDS), kind=KINDS)
    frame.write_csv("t.csv")
    return frame


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        found = main(line.split())
        output = capsys.readouterr()
        assert found == status, output.err
        return output

    return run


@pytest.fixture
def no_pictures(monkeypatch):
    """They take most of a small run's time, and the other tests have them."""
    monkeypatch.setattr("steermap.api.result.Analysis._write_figures", lambda *_: None)
    monkeypatch.setattr("steermap.api.result.Analysis.report", lambda *_: None)


def positions(path):
    return pl.read_csv(path).select("map_1", "map_2").to_numpy()


def scores(folder):
    return json.loads((folder / "quality.json").read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_map_writes_what_the_library_computes(run, table, tmp_path):
    table.with_columns(table["kind"].clone().scatter([0, 1], None)).write_csv("t.csv")
    output = run("map t.csv --label KIND -o out -k 10 --set perplexity=20")
    assert set(contents(tmp_path / "out")) == MAP_FILES
    rows, quality = pl.read_csv("out/map.csv"), scores(tmp_path / "out")
    assert " ".join(rows.columns) == (
        "id map_1 map_2 label false_neighbors missed_neighbors label_suspicion suggested_label"
        " island error_score outlier_score cluster cluster_name"
    )
    y = [None, None, *KINDS[2:]]
    Z = sm.SteerMap(perplexity=20).fit_transform(X, y)
    np.testing.assert_array_equal(positions("out/map.csv"), Z)
    np.testing.assert_array_equal(sm.load("out/model.steermap").embedding_, Z)
    np.testing.assert_allclose(rows["label_suspicion"], sm.label_suspicion(X, y))
    assert rows["id"].to_list() == ["'" + name for name in IDS]
    assert rows["label"].to_list() == [kind and kind.replace("=", "'=") for kind in y]
    assert quality["trustworthiness"] == pytest.approx(trustworthiness(X, Z, n_neighbors=10))
    assert f"{quality['data_knn_accuracy']:.3f} in the data" in output.out
    assert f"{quality['shuffle_test']['knn_gain']:+z.3f} on shuffled labels" in output.out
    twin = sm.twin_test(sm.SteerMap(perplexity=20), X, y)
    assert quality["twin_test"] == twin.to_dict()
    assert f"passed: purity {twin.purity:.3f}, where 0.5 is right" in output.out
    assert "100 rows and 5 features" in output.err
    assert "2 unlabelled rows" in output.err


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs(run, method):
    run(f"map t.csv --label kind --method {method} --no-shuffle-test -o out")
    assert trustworthiness(X, positions("out/map.csv")) > 0.7


@pytest.mark.usefixtures("no_pictures")
def test_without_a_label_the_method_is_steermap_too(run, tmp_path):
    run("map t.csv -o out --seed 3 --set n_components=3 --set init=random")
    settings, rows = scores(tmp_path / "out")["settings"], pl.read_csv("out/map.csv")
    assert (settings["estimator"], settings["random_state"]) == ("SteerMap", 3)
    assert (rows["map_3"].null_count(), rows["label"].null_count()) == (0, N)


@pytest.mark.usefixtures("no_pictures")
def test_invented_classes_draw_a_warning(run, tmp_path):
    rng = np.random.default_rng(0)
    np.savez("noise.npz", X=rng.integers(0, 2, (200, 50)), y=rng.integers(0, 2, 200))
    output = run("map noise.npz --method classnerv --set epsilon=0.5 -o out")
    assert "even when the labels are shuffled" in output.err
    assert "near chance in the data" in output.err
    assert "split in two at random" in output.err
    assert len(scores(tmp_path / "out")["warnings"]) == 3


@pytest.mark.usefixtures("no_pictures")
def test_large_data_is_tested_on_a_sample_unless_asked(monkeypatch):
    monkeypatch.setattr(controls, "_MAX_ROWS_TESTED", N - 1)
    monkeypatch.setattr(controls, "_SAMPLED_ROWS", 60)
    method = sm.SteerMap(init=X[:, :2], perplexity=10)
    for asked, n_rows in (None, 60), (True, N):
        result = sm.analyze(X, KINDS, method=method, shuffle_test=asked)
        assert len(result.shuffle.embedding) == len(result.twin.embedding) == n_rows


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize("command", ["map --label kind", "map --fit-sample 99"])
def test_an_extreme_cell_is_named_once_in_the_tables_terms(run, table, tmp_path, command):
    table[7, "c"] = 1e9
    table.write_csv("t.csv")
    shown = run(f"{command} t.csv --scale none --id who -o out").err
    expected = "the value 1e+09 in the row with id '-r7', column 'c' lies far from all others"
    assert shown.count("lies far") == 1 and expected in shown
    assert sum(expected in text for text in scores(tmp_path / "out")["warnings"]) == 1


def test_an_extreme_cell_is_shown_as_it_is_in_the_file():
    dataset = read_dataset("t.csv", ReadOptions(id="who", scale="standard"))
    cell = ExtremeCell(row=3, column=1, value=dataset.X[3, 1], n_rows=1)
    assert f"the value {X[3, 1]:g} in the row with id '-r3'" in describe_cell(dataset, cell)


def test_the_data_is_searched_for_neighbours_once(run, monkeypatch):
    widths, search = [], DenseSpace._search_graph

    def counting(space, k):
        if space.matrix.dtype == X.dtype:  # The valley test searches its own sample, in float32.
            widths.append(space.matrix.shape[1])
        return search(space, k)

    monkeypatch.setattr(DenseSpace, "_search_graph", counting)
    run("map t.csv --label kind --method supervisedumap")
    assert widths.count(X.shape[1]) == 1


def test_distances_are_mapped_as_distances(run):
    np.save("d.npy", cdist(X, X))
    run("map d.npy --method mds -o out")
    np.testing.assert_allclose(positions("out/map.csv"), sm.MDS().fit_transform(X), atol=1e-5)
    assert "needs features" in run("map d.npy --method pca", 2).err


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize("source", ["parts", "t.csv"])
def test_a_sample_is_fitted_and_every_row_placed(run, table, tmp_path, source):
    (tmp_path / "parts").mkdir()
    table[:60].write_parquet("parts/0.parquet")
    table[60:].write_parquet("parts/1.parquet")
    run(f"map {source} --label kind --method pca --fit-sample 40 -o out")
    model, sample = sm.load("out/model.steermap"), pl.read_csv("out/sample.csv")
    np.testing.assert_array_equal(positions("out/map.csv"), model.transform(X))
    assert len(pl.read_csv("out/map.csv").join(sample, on=["id", "map_1"])) == 40
    assert not list((tmp_path / "out").glob("[._]*"))


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize("source", ["z.npy", "bare.txt", "by_id.csv", "wide.csv"])
def test_assess_takes_any_tools_coordinates(run, table, tmp_path, source):
    Z = X[:, :2]
    np.save("z.npy", Z)
    np.savetxt("bare.txt", Z)
    table.select("who", u="a", v="b").reverse().write_csv("by_id.csv")
    table.select("c", "d", UMAP_1="a", UMAP_2="b").write_csv("wide.csv")
    run(f"assess t.csv --map {source} -k 7 -o out")
    expected = trustworthiness(X, Z, n_neighbors=7)
    assert scores(tmp_path / "out")["trustworthiness"] == pytest.approx(expected)


def test_assess_agrees_with_map_and_leaves_its_file_alone(run, tmp_path):
    run("map t.csv --label kind --method pca -o out")
    before, quality = (tmp_path / "out" / "map.csv").read_bytes(), scores(tmp_path / "out")
    run("assess t.csv --label kind --map out/map.csv -o out")
    assert (tmp_path / "out" / "map.csv").read_bytes() == before
    assert (tmp_path / "out" / "rows.csv").read_bytes() == before
    assert scores(tmp_path / "out")["knn_gain"] == quality["knn_gain"]


def test_compare_keeps_the_methods_that_work(run, tmp_path):
    output = run(
        "compare t.csv --methods pca,isomap,nca --seeds 2 --set isomap.n_neighbors=9 -o out"
    )
    table = pl.read_csv("out/comparison.csv")
    assert table.select("method", "seed").rows() == [
        (m, s) for m in ("pca", "isomap") for s in (0, 1)
    ]
    maps = pl.read_csv("out/maps.csv").filter(method="isomap", seed=0).select("map_1", "map_2")
    np.testing.assert_allclose(maps, sm.Isomap(n_neighbors=9).fit_transform(X), atol=1e-6)
    assert "nca failed" in output.err
    assert {"report.html", "maps.png", "curves.png"} <= set(contents(tmp_path / "out"))


@pytest.mark.parametrize("flags", ["--target e", "--color e"])
def test_a_number_is_scored_and_only_a_target_steers(run, tmp_path, flags):
    output = run(f"map t.csv {flags} -o out")
    steering = X[:, 4] if "target" in flags else None
    Z = sm.SteerMap(target="continuous").fit_transform(X[:, :4], steering)
    np.testing.assert_array_equal(positions("out/map.csv"), Z)
    expected, quality = sm.assess(X[:, :4], Z, X[:, 4]), scores(tmp_path / "out")
    assert (quality["knn_r2"], quality["knn_accuracy"]) == (expected.knn_r2, None)
    assert f"{expected.knn_r2:.3f} in the map, {expected.data_knn_r2:.3f} in the data" in output.out
    assert ("they need classes" in output.err) == ("target" in flags)


def test_a_label_and_a_target_steer_together_and_a_colour_is_scored_apart(run, table, tmp_path):
    output = run("map t.csv --label kind --target e --color d -o out")
    model = sm.SteerMap(target=["classes", "continuous"])
    Z = model.fit_transform(X[:, :3], table.select("kind", "e"))
    np.testing.assert_array_equal(positions("out/map.csv"), Z)
    quality = scores(tmp_path / "out")
    assert quality["knn_accuracy"] == sm.assess(X[:, :3], Z, KINDS).knn_accuracy
    assert quality["knn_r2"] == sm.assess(X[:, :3], Z, X[:, 4]).knn_r2
    assert quality["color"]["knn_r2"] == sm.assess(X[:, :3], Z, X[:, 3]).knn_r2
    assert "twin test" in output.out and "kNN R² of d" in output.out


@pytest.mark.usefixtures("no_pictures")
def test_a_colour_of_classes_is_scored_but_neither_audited_nor_steers(run, tmp_path):
    output = run("map t.csv --color kind -o out")
    Z = sm.SteerMap().fit_transform(X)
    np.testing.assert_array_equal(positions("out/map.csv"), Z)
    assert scores(tmp_path / "out")["knn_gain"] == sm.assess(X, Z, KINDS).knn_gain
    assert pl.read_csv("out/map.csv")["suggested_label"].null_count() == N
    assert not (tmp_path / "out/suspects.csv").exists()
    assert "shuffle" not in output.out


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize("method", ["steermap", "nca"])
def test_a_measurement_as_label_stays_classes_with_one_warning(run, tmp_path, method):
    output = run(f"map t.csv --label e --method {method} -o out")
    quality = scores(tmp_path / "out")
    assert (quality["n_labelled"], quality["knn_r2"]) == (N, None)
    assert output.err.count("--target") == 1 and "y looks" not in output.err


@pytest.mark.usefixtures("no_pictures")
def test_new_rows_need_no_target(run, table):
    run("map t.csv --target e --fit-sample 40 -o out")
    table.drop("e").write_csv("new.csv", include_header=False)
    run("apply out/model.steermap new.csv -o placed.csv")
    expected = sm.load("out/model.steermap").transform(X[:, :4])
    np.testing.assert_array_equal(positions("out/map.csv"), expected)
    np.testing.assert_array_equal(positions("placed.csv"), expected)


def test_assess_and_compare_score_a_number(run, tmp_path):
    np.save("z.npy", Z := sm.PCA().fit_transform(X[:, :4]))
    expected = sm.assess(X[:, :4], Z, X[:, 4]).knn_r2
    run("assess t.csv --target e --map z.npy -o out")
    assert scores(tmp_path / "out")["knn_r2"] == expected
    assert "map R²" in run("compare t.csv --label kind --color e --methods pca,nca -o out").out
    assert pl.read_csv("out/comparison.csv")["knn_r2"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("map u.csv", "no file u.csv. Did you mean 't.csv'"),
        ("map t.csv --label knd", "Did you mean 'kind'"),
        ("map t.csv --method tnse", "Did you mean 'tsne'"),
        ("map t.csv --set perplexty=5", "Did you mean 'perplexity'"),
        ("map t.csv --set perplexity=lots", "perplexity must be"),
        ("map t.csv --set perplexity", "NAME=VALUE"),
        ("map t.csv --set metric=[1]", "metric must be"),
        ("map t.csv --method classnerv", "--label, or use nerv"),
        ("map t.csv --label kind --set epsilon=0.1", "parameter of SteerMap"),
        ("map t.csv --target f", "--target: there is no column 'f'"),
        ("map t.csv --target kind", "must hold numbers, but row 0"),
        ("map t.csv --target a --label a", "both name 'a'"),
        ("map t.csv --target a --method classnerv", "steered by classes only"),
        ("map t.csv --target a --label kind --method nca", "steered by classes only"),
        ("map t.csv --label a --set target=continuous", "--target for a number"),
        ("compare t.csv --target a --methods pca,nca", "steered by classes only"),
        ("map t.csv --scale yes", "--scale must be"),
        ("map t.csv --header 0", "--header must be"),
        ("map t.csv --sep ;;", "--sep must be"),
        ("map t.csv --scheduler here", "--fit-sample"),
        ("map t.csv -k 0", "-k"),
        ("map t.csv -o t.csv", "is a file"),
        ("map t.csv -o t.csv/out", "t.csv"),
        ("map .", "stack several by a pattern"),
        ("assess t.csv --map t.csv", "--map-columns"),
        ("compare t.csv --methods pca,umpa", "Did you mean 'umap'"),
        ("compare t.csv --methods pca --set perplexity=5", "--set must be one of"),
        ("compare t.csv --methods nca", "every method failed"),
    ],
)
def test_bad_input_exits_with_its_cause_and_leaves_nothing(run, tmp_path, line, message):
    assert message in run(line, 2).err
    assert list(contents(tmp_path)) == ["t.csv"]


def test_an_input_is_never_overwritten(run, tmp_path):
    (tmp_path / "t.csv").rename(tmp_path / "map.csv")
    before = contents(tmp_path)
    assert "would overwrite the input" in run(f"map map.csv -o {tmp_path}", 2).err
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("error", "status"), [(OSError(28, "disk full"), 2), (KeyboardInterrupt, 130)]
)
def test_a_run_that_fails_late_leaves_the_earlier_results(
    run, tmp_path, monkeypatch, error, status
):
    (out := tmp_path / "out").mkdir()
    for name in *MAP_FILES, "notes.txt":
        (out / name).write_text("earlier")

    def fail(*_, **__):
        raise error

    monkeypatch.setattr(sm.Analysis, "report", fail)
    run("map t.csv --method pca -o out", status)
    assert contents(out) == dict.fromkeys([*MAP_FILES, "notes.txt"], b"earlier")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_during_a_fit_ends_cleanly(tmp_path):
    np.save("x.npy", np.random.default_rng(0).normal(size=(2000, 5)))
    command = [sys.executable, "-m", "steermap", "map", "x.npy", "--set", "max_iter=1000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Fitting"))
        process.send_signal(signal.SIGTERM)  # Ctrl-C's twin, which a test runner cannot mask.
        output = process.stderr.read()
    assert (process.returncode, "Traceback" in output) == (130, False)
    assert sorted(contents(tmp_path)) == ["t.csv", "x.npy"]


def test_help_starts_with_the_common_flags_and_puts_no_other_among_them(capsys):
    assert main(["map", "--help"]) == 0
    common = capsys.readouterr().out.split("Common options:")[1].split("Studies:")[0]
    flags = [line.split()[0] for line in common.splitlines() if line.startswith("  -")]
    assert flags == ["--label", "--target", "--color", "--columns", "--id", "-o,", "-h,"]


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from steermap.cli import main; main(['--help']); main(['map', '--help']);"
        "print(sorted({'numpy', 'polars', 'sklearn', 'numba', 'matplotlib'} & set(sys.modules)))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "--shuffle-test" in output
    assert output.endswith("[]\n")


def test_demo_maps_the_digits(run, tmp_path, monkeypatch):
    digits = load_digits()
    digits.update(data=digits.data[:300], target=digits.target[:300])
    monkeypatch.setattr("steermap.tables.digits.load_digits", lambda: digits)
    run("demo -o out")
    assert set(contents(tmp_path / "out")) == MAP_FILES
    assert scores(tmp_path / "out")["knn_accuracy"] > 0.95


@pytest.mark.usefixtures("no_pictures")
def test_the_two_wine_files_give_the_same_map(shared_data):
    for folder, name in enumerate(["winequality-red.csv", "winequality-red-decimal-comma.csv"]):
        arguments = f"--label quality --no-shuffle-test --set max_iter=10 -o {folder}".split()
        assert main(["map", str(shared_data / "tables" / name), *arguments]) == 0
    np.testing.assert_array_equal(positions("0/map.csv"), positions("1/map.csv"))
