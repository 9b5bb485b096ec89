"""Two embeddings of the same rows, compared from Python."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import steermap as sm

RNG = np.random.default_rng(0)
Y = np.repeat(["kept", "same", "scrambled"], 40)
OLD = RNG.normal(size=(120, 6)) * [9, 1, 1, 1, 1, 1] + 40 * np.eye(6)[1:4].repeat(40, axis=0)
NEW = np.hstack([-OLD[:, ::-1], np.zeros((120, 2))])
NEW[80:] = RNG.permutation(NEW[80:])
SPACES = {"old": OLD, "new": NEW}


def test_each_map_is_its_own_spaces_and_is_only_turned_to_match():
    result = sm.compare(y=Y, spaces=SPACES, methods="pca", k=10)
    for (name, X), recall in zip(SPACES.items(), result.table["recall"], strict=True):
        alone = sm.PCA().fit_transform(X)
        assert recall == pytest.approx(sm.assess(X, alone, k=10).recall)
        assert np.corrcoef(pdist(result.maps[name][0]), pdist(alone))[0, 1] == pytest.approx(1)
    mirrored = sm.compare(spaces={"old": OLD, "new": -3 * OLD}, methods="pca").maps
    assert mirrored["new"][0] == pytest.approx(mirrored["old"][0])
    groups = result.overlap_by()
    assert groups["group"].to_list() == ["scrambled", "kept", "same"]
    assert groups["overlap"].to_list() == pytest.approx([10 / 39, 1, 1], abs=0.06)
    assert groups["same_group_in_new"].to_list() == [1, 1, 1]


def test_labels_do_not_steer_the_maps():
    labelled, plain = (sm.compare(y=y, spaces=SPACES) for y in (RNG.permutation(Y), None))
    assert np.array_equal(labelled.maps["new"][0], plain.maps["new"][0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either X"),
        ({"X": OLD, "spaces": SPACES}, "either X"),
        ({"spaces": {"old": OLD}}, "dict of two"),
        ({"spaces": {"old": OLD, "new": NEW[1:]}}, "old has 120 and new has 119"),
        ({"spaces": SPACES, "methods": ["pca", "tsne"]}, "one method"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        sm.compare(**arguments)
