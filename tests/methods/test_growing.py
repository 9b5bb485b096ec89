"""`update` and `like=`: maps that grow, and stay put."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import steermap as sm

METHODS = pytest.mark.parametrize("method", [sm.SteerMap, sm.TSNE, sm.UMAP])
N_OLD = 800


@pytest.fixture(scope="module")
def digits():
    """The old rows come first, and have no 6."""
    X, y = load_digits(return_X_y=True)
    old = np.flatnonzero(y != 6)[:N_OLD]
    rows = np.r_[old, np.setdiff1d(np.arange(1000), old)]
    return X[rows], y[rows]


def moved(old, new):
    return np.linalg.norm(new - old, axis=1) / np.sqrt(np.mean(np.sum((old - old.mean(0)) ** 2, 1)))


@METHODS
def test_old_rows_stay_and_a_new_class_gets_room(digits, method):
    X, y = digits
    model = method().fit(X[:N_OLD])
    old = model.embedding_.copy()
    assert model.update(X[N_OLD:]) is model
    Z = model.embedding_
    np.testing.assert_allclose(model.moved_[:N_OLD], moved(old, Z[:N_OLD]))
    assert np.isnan(model.moved_[N_OLD:]).all() and np.nanmedian(model.moved_) < 0.03
    assert np.mean(y[KDTree(Z).query(Z[y == 6], 11)[1]] == 6) > 0.95
    assert sm.assess(X, Z).recall > sm.assess(X, method().fit_transform(X)).recall - 0.02
    assert np.mean((model.new_groups_ == 0) == (y == 6)) > 0.98
    np.testing.assert_array_equal(model.transform(X[-3:]), Z[-3:])


@METHODS
def test_a_firmer_hold_moves_old_rows_less_and_at_1_not_at_all(digits, method):
    X, _ = digits
    fitted = pickle.dumps(method().fit(X[:N_OLD]))
    models = [pickle.loads(fitted).update(X[N_OLD:], hold=hold) for hold in (0, 0.9, 1)]
    loose, firm, _ = (np.nanmedian(model.moved_) for model in models)
    assert loose > 1.5 * firm > 0
    np.testing.assert_array_equal(models[2].embedding_[:N_OLD], pickle.loads(fitted).embedding_)


def test_a_known_class_that_arrives_in_bulk_is_no_new_group_and_stays_with_its_own():
    X, y = load_digits(return_X_y=True)
    is_new = (y == 0) & (np.random.default_rng(0).random(len(y)) < 0.8)
    model = sm.TSNE().fit(X[~is_new]).update(X[is_new])
    n_old, Z = np.sum(~is_new), model.embedding_
    assert (model.new_groups_ == -1).all()
    assert np.mean(KDTree(Z).query(Z[n_old:], 11)[1][:, 1:] < n_old) > 0.1


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (["b", "c"], ["a", None], ["b", "c", "a", None]),
        ([1, 2], [np.nan, 0.0], [1, 2, None, 0]),
        ([0, 2], [-1, 1], [0, 2, None, 1]),
        ([-1, 1], [-1, -1], [-1, 1, -1, -1]),
        (["b", "c"], None, ["b", "c", None, None]),
        (None, ["a", "b"], [None, None, "a", "b"]),
    ],
)
def test_new_labels_join_the_old(three_classes, old, new, expected):
    X = three_classes[0]
    old, new = (y and [name for name in y for _ in range(30)] for y in (old, new))
    model = sm.SteerMap().fit(X[:60], old).update(X[60:], new)
    labels = np.array([*model._classes.tolist(), None], object)[model._label_codes][::30].tolist()
    assert labels == expected and list(map(type, labels)) == list(map(type, expected))


def test_a_saved_model_with_several_targets_updates_as_the_original_does(three_classes, tmp_path):
    X, _, y = three_classes
    frame, targets = pd.DataFrame(X, columns=list("abcdef")), pd.DataFrame({"y": y, "t": X[:, 0]})
    model = sm.SteerMap().fit(frame[::2], targets[::2])
    sm.save(model, tmp_path / "m")
    again = sm.load(tmp_path / "m").update(frame[1::2], targets[1::2])
    np.testing.assert_array_equal(
        model.update(frame[1::2], targets[1::2]).embedding_, again.embedding_
    )
    assert list(again.feature_names_in_) == list("abcdef") and again.steering_ > 0
    with pytest.raises(ValueError, match="y has 1 columns"):
        model.update(frame, y)


@pytest.mark.parametrize(
    "model",
    [
        sm.UMAP(n_components=5),
        sm.TSNE(1),
        sm.SupervisedUMAP(),
        sm.TSNE(dof=5),
        sm.SteerMap(3, metric="cosine"),
    ],
    ids=repr,
)
def test_other_settings_and_sparse_rows(three_classes, model):
    X, _, y = three_classes
    old, new = (y[:80], y[80:]) if model.uses_labels else (None, None)
    Z = model.fit(sparse.csr_array(X[:80]), old).update(X[80:], new).embedding_
    assert np.mean(y[KDTree(Z).query(Z[80:], 6)[1]] == "cedar") > 0.9


def test_one_row_and_copies_of_old_rows(three_classes):
    X = three_classes[0]
    Z = sm.SteerMap().fit(X[1:]).update(X[:1]).update(X[5:7]).embedding_
    np.testing.assert_array_equal(Z[-2:], Z[4:6])
    assert KDTree(Z).query(Z[119], 2)[1][1] < 39


def test_an_interrupted_or_refused_update_changes_nothing(three_classes):
    def interrupt(*_):
        raise KeyboardInterrupt

    X, _, y = three_classes
    model = sm.SteerMap().fit(X[:80], y[:80])
    before = pickle.dumps(model)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(callback=interrupt).update(X[80:], y[80:])
    model.set_params(callback=None)
    for arguments in {"X": X[80:, :3]}, {"X": X[80:], "y": y}, {"X": X[80:], "hold": 2}:
        with pytest.raises(ValueError, match=r"features|labels|hold"):
            model.update(**arguments)
    assert pickle.dumps(model) == before


@METHODS
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-4, 5), (1e3, -1e9)])
def test_like_keeps_the_frame_and_the_units_of_the_old_map(digits, method, scale, shift):
    X = digits[0][:N_OLD]
    old = method().fit_transform(X)[:, ::-1] * scale + shift
    noisy = X + np.random.default_rng(0).normal(size=X.shape)
    Z = method(random_state=1).fit_transform(noisy, like=old)
    assert np.median(moved(old, Z)) < (0.03 if scale == 1 else 0.1)
    assert sm.assess(noisy, Z).recall > sm.assess(noisy, old).recall - 0.02


def test_rows_whose_features_changed_leave_for_their_new_neighbours(digits):
    X, y = (part[:N_OLD] for part in digits)
    old, changed = sm.TSNE().fit_transform(X), np.flatnonzero(y == 0)[:5]
    X = X.copy()
    X[changed] = X[y == 4][:5] + 0.5
    Z = sm.TSNE().fit_transform(X, like=old)
    assert (np.linalg.norm(Z[changed] - Z[y == 4][:5], axis=1) < 0.1 * Z.std()).all()


def test_like_takes_distances_and_free_rows_where_update_cannot(three_classes):
    X, _, y = three_classes
    model, distances = sm.TSNE(metric="precomputed"), cdist(X, X)
    old = model.fit_transform(distances[:80, :80])
    with pytest.raises(ValueError, match="like="):
        model.update(distances[80:, :80])
    Z = model.fit_transform(distances, like=np.vstack([old, np.full((40, 2), np.nan)]))
    assert (y[KDTree(Z).query(Z[80:], 6)[1]] == "cedar").all()


def test_a_like_without_positions_is_an_ordinary_fit_and_a_wrong_one_is_refused(three_classes):
    X = three_classes[0]
    model = sm.TSNE().fit(X, like=X[:, :2]).fit(X, like=np.full((120, 2), np.nan))
    np.testing.assert_array_equal(model.embedding_, sm.TSNE().fit_transform(X))
    assert not hasattr(model, "moved_") and not hasattr(model, "new_groups_")
    for like in X[:80, :2], X[:, :3], np.full((120, 2), np.inf):
        with pytest.raises(ValueError, match="like"):
            model.fit(X, like=like)


@pytest.mark.parametrize("method", [sm.SteerMap, sm.TSNE, sm.UMAP])
def test_an_earlier_map_without_two_dimensions_is_refused(three_classes, method):
    X = three_classes[0]
    with pytest.raises(ValueError, match="no extent"):
        method().fit(X, like=np.full((120, 2), 0.1))
    for direction in [1, 0], [1, -2]:
        with pytest.raises(ValueError, match="only one dimension"):
            method().fit(X, like=5 + X[:, :1] * direction)


def test_many_small_updates_move_old_rows_about_as_far_as_one():
    X = load_digits().data[:510]
    many = sm.SteerMap().fit(X[:500])
    old, once = many.embedding_.copy(), deepcopy(many).update(X[500:])
    for row in range(500, 510):
        many.update(X[[row]])
    moves = [np.median(np.linalg.norm(m.embedding_[:500] - old, axis=1)) for m in (many, once)]
    assert moves[0] < 2 * moves[1]


def test_minus_one_stays_a_class_once_it_is_one(three_classes):
    X = three_classes[0]
    model = sm.SteerMap().fit(X[:80], [-1, 1] * 40).update(X[80:83], [-1, 1, 2])
    assert model._classes[model._label_codes].tolist() == [-1, 1] * 41 + [2]
