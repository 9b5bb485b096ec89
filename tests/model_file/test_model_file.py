import hashlib
import io
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import steermap as sm
from steermap.methods.registry import METHODS, make_method
from steermap.model_file.codec import decode_fields, encode_fields
from steermap.model_file.saving import open_model
from steermap.runtime import memory

pytestmark = pytest.mark.filterwarnings(
    "ignore:.* is lowered from", "ignore:.*component", "ignore:.* ignores y"
)

ROWS, CLASSES = make_blobs(50, 4, centers=3, cluster_std=3, random_state=0)
X, y, NEW = ROWS[:40], CLASSES[:40], ROWS[40:]


@pytest.fixture
def path(tmp_path):
    sm.save(sm.PCA().fit(X), tmp_path / "m.steermap")
    return tmp_path / "m.steermap"


def reloaded(model, tmp_path):
    sm.save(model, tmp_path / "m.steermap")
    return sm.load(tmp_path / "m.steermap")


def rewrite(path, name, change, *, sign=True):
    """Change one member of the zip; with `sign`, give it a checksum that matches."""
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    if name.endswith(".json"):
        members[name] = json.dumps(json.loads(members[name]) | change).encode()
    else:
        members[name] = change
    if sign and name != "format.json":
        header = json.loads(members["format.json"])
        header["sha256"][name] = hashlib.sha256(members[name]).hexdigest()
        members["format.json"] = json.dumps(header).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def npy_bytes(array):
    np.save(stream := io.BytesIO(), array, allow_pickle=True)
    return stream.getvalue()


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_or_pickled_model_gives_the_same_bits(method, tmp_path):
    model = make_method(method).fit(X, y)
    positions, novelty = model.transform(NEW), model.novelty(NEW)
    for again in reloaded(model, tmp_path), pickle.loads(pickle.dumps(model)):
        assert type(again) is type(model) and again.get_params() == model.get_params()
        assert vars(again).keys() == vars(model).keys()
        np.testing.assert_array_equal(again.embedding_, model.embedding_)
        np.testing.assert_array_equal(again.transform(NEW), positions)
        np.testing.assert_array_equal(again.novelty(NEW), novelty)


def test_a_new_process_gives_the_same_bits(tmp_path):
    methods = ["classnerv", "tsne", "umap", "isomap"]
    np.save(tmp_path / "new.npy", NEW)
    models = [make_method(method).fit(X, y) for method in methods]
    for method, model in zip(methods, models, strict=True):
        sm.save(model, tmp_path / method)
    script = (
        "import numpy as np, steermap as sm\n"
        f"np.save('placed', [sm.load(m).transform(np.load('new.npy')) for m in {methods}])"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=300)
    expected = [model.transform(NEW) for model in models]
    np.testing.assert_array_equal(np.load(tmp_path / "placed.npy"), expected)


def test_values_keep_their_types():
    values = {
        "plain": [None, True, 2**70, 0.1, "é", (1, (2, [3])), {"tuple": 1, 4: -np.inf}],
        "scalars": [np.float32(0.1), np.int8(-3), np.True_, np.float64("nan")],
        "names": np.array(["a", None], dtype=object),
        "dense": np.arange(6, dtype=np.uint8).reshape(2, 3),
    }
    arrays, stored_zero = {}, sparse.csr_array(([0.0, 2.0], [0, 2], [0, 1, 2]))
    text = json.dumps(encode_fields(values | {"sparse": stored_zero}, arrays), allow_nan=False)
    again = decode_fields(json.loads(text), arrays)
    assert again.pop("sparse").data.tolist() == [0, 2]
    assert repr(again) == repr(values)


def test_column_names_and_set_output_are_kept(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = reloaded(sm.PCA().set_output(transform="pandas").fit(frame), tmp_path)
    assert isinstance(model.transform(frame), pd.DataFrame)
    with pytest.raises(ValueError, match="feature names"):
        model.transform(frame[list("dcba")])


def test_only_the_declared_state_is_saved(tmp_path):
    with config_context(enable_metadata_routing=True):
        model = sm.PCA().set_fit_request(graph=True).set_output(transform="polars").fit(X)
    model.note = object()
    again = reloaded(model, tmp_path)
    assert not hasattr(again, "note")
    assert_frame_equal(again.transform(NEW), model.transform(NEW))


@pytest.mark.parametrize(
    "model",
    [
        sm.GraphCoupling(map_prior="B", max_iter=5),
        sm.KernelPCA(kernel="poly"),
        sm.ClassNeRV(weights=(1, 1, 0, 1), max_iter=5),
        sm.TSNE(dof=0.5),
    ],
    ids=str,
)
def test_state_that_depends_on_a_parameter_is_saved(model, tmp_path):
    again = reloaded(model.fit(X, y), tmp_path)
    assert vars(again).keys() == vars(model).keys()
    np.testing.assert_array_equal(again.transform(NEW), model.transform(NEW))


def test_a_file_that_lacks_part_of_the_state_is_damaged(path):
    with zipfile.ZipFile(path) as archive:
        state = json.loads(archive.read("model.json"))["state"]
    del state["mean_"]
    rewrite(path, "model.json", {"state": state})
    with pytest.raises(ValueError, match=r"damaged.*mean_ is missing"):
        sm.load(path)


def test_labels_are_kept_and_counted(tmp_path):
    model, labels = sm.PCA().fit(X), ["b", None, "a", "b"] * 10
    sm.save(model, tmp_path / "m", labels=labels)
    kept = open_model(tmp_path / "m").labels
    assert kept.decode(kept.codes).tolist() == labels
    with pytest.raises(ValueError, match="39 labels"):
        sm.save(model, tmp_path / "m", labels=labels[1:])


@pytest.mark.parametrize("make_source", [np.random.RandomState, np.random.default_rng])
def test_a_generator_becomes_a_seed_and_is_left_as_found(make_source, tmp_path):
    model = sm.PCA(random_state=make_source(1)).fit(X)
    before = pickle.dumps(model.random_state)
    assert isinstance(reloaded(model, tmp_path).random_state, int)
    assert pickle.dumps(model.random_state) == before


def test_a_callback_is_dropped_and_an_array_start_is_kept(tmp_path):
    model = sm.TSNE(init=X[:, :2], callback=lambda *_: None).fit(X)
    again = reloaded(model, tmp_path)
    assert again.callback is None and model.callback is not None
    np.testing.assert_array_equal(clone(again).fit_transform(X), model.embedding_)


def test_tuples_stay_tuples(tmp_path):
    model = sm.ClassNeRV(weights=(1, 1, 0, 1)).fit(X, y)
    assert reloaded(model, tmp_path).weights == (1, 1, 0, 1)


def test_what_cannot_be_saved_leaves_the_earlier_file(path):
    class PCA(sm.PCA):
        pass

    before = path.read_bytes()
    with pytest.raises(ValueError, match="metric holds a function"):
        sm.save(sm.MDS(metric=lambda u, v: np.abs(u - v).sum()).fit(X), path)
    for other in PCA(), make_pipeline(sm.PCA()):
        with pytest.raises(ValueError, match=r"joblib\.dump"):
            sm.save(other.fit(X), path)
    with pytest.raises(NotFittedError):
        sm.save(sm.PCA(), path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_save_that_is_killed_leaves_the_earlier_file_whole(path):
    script = """
import sys, numpy as np, steermap as sm
model = sm.load(sys.argv[1])
model.embedding_ += 1
def write_a_little(member, *_, **__):
    member.write(bytes(100_000))
    print("midway", flush=True)
    sys.stdin.read()
np.lib.format.write_array = write_a_little
sm.save(model, sys.argv[1])
"""
    before, pipes = path.read_bytes(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], text=True, **pipes) as saving:
        line = saving.stdout.readline()
        sm.save(sm.load(path), path)  # A save that is still going keeps its draft.
        assert len(list(path.parent.glob(".steermap-*.part"))) == 1
        saving.kill()
    assert line == "midway\n"
    assert path.read_bytes() == before
    sm.save(sm.load(path), path)
    assert list(path.parent.iterdir()) == [path]


def test_equal_models_give_equal_files(path, tmp_path):
    model = sm.PCA().fit(X)
    model.place(NEW)
    sm.save(model, tmp_path / "other")
    assert (tmp_path / "other").read_bytes() == path.read_bytes()


def test_a_changed_byte_is_noticed_or_harmless(path):
    whole, expected = path.read_bytes(), sm.load(path).transform(NEW)
    noticed, places = 0, [*range(0, len(whole), 23), *range(len(whole) - 150, len(whole))]
    for place in places:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            model = sm.load(path)
        except ValueError as error:
            assert str(path) in str(error)
            noticed += 1
        else:
            np.testing.assert_array_equal(model.transform(NEW), expected)
    assert noticed > len(places) / 2


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_a_file_cut_short_is_damaged(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="is damaged"):
        sm.load(path)


def test_a_swapped_array_fails_its_checksum(path):
    rewrite(path, "arrays/0.npy", npy_bytes(np.zeros(4)), sign=False)
    with pytest.raises(ValueError, match=r"arrays/0\.npy does not match its checksum"):
        sm.load(path)


def test_other_files_are_not_models(tmp_path):
    np.savez(arrays := io.BytesIO(), X=X)
    for content in b"", b"a,b\n1,2\n", pickle.dumps(sm.PCA().fit(X)), arrays.getvalue():
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(ValueError, match="is not a steermap model file"):
            sm.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("format.json", {"version": 4, "written_by": "9.0"}, "newer.*format 4, from 9.0.*Upgrade"),
        ("format.json", {"format": "other"}, "not a steermap model"),
        ("model.json", {"method": "save"}, "newer.*method 'save'"),
        ("model.json", {"parameters": {"warp": 1}}, "newer.*parameter 'warp'"),
        ("model.json", {"state": {}}, "damaged"),
        ("model.json", {"state": {"embedding_": {"pickle": ""}}}, "damaged"),
        ("arrays/0.npy", npy_bytes(np.array([None] * 4)), "damaged"),
        ("arrays/0.npy", npy_bytes(np.zeros(4)).replace(b"(4,), }   ", b"(4000,), }"), "size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_contents_that_this_release_did_not_write(path, member, change, message):
    rewrite(path, member, change)
    with pytest.raises(ValueError, match=message):
        sm.load(path)


def test_a_small_file_that_unpacks_beyond_memory_is_refused(path, monkeypatch):
    rewrite(path, "arrays/0.npy", bytes(70 << 20), sign=False)
    monkeypatch.setattr(memory, "available_memory", lambda: 1 << 20)
    assert path.stat().st_size < 1 << 20
    with pytest.raises(ValueError, match=r"would need 0\.1 GB"):
        sm.load(path)


def test_arrays_of_the_other_byte_order_are_read(path):
    expected = sm.load(path).transform(NEW)
    with np.load(path) as members:
        arrays = {name: members[name] for name in members if name.startswith("arrays/")}
    for name, array in arrays.items():
        rewrite(path, f"{name}.npy", npy_bytes(array.astype(array.dtype.newbyteorder())))
    np.testing.assert_array_equal(sm.load(path).transform(NEW), expected)
