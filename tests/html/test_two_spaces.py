"""The page of two embeddings, in Chromium."""

import numpy as np
from scipy.spatial.distance import cdist

import steermap as sm
from tests.analysis.test_spaces import NEW, OLD, SPACES, Y


def test_the_lists_select_and_a_row_shows_its_neighbours_in_each_space(open_page, tmp_path):
    y = np.char.add("<b>", Y)
    result = sm.compare(y=y, spaces=SPACES, methods="pca", k=10)
    sm.report(OLD, result, path=tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    assert page["#legend .ramp-title"].inner_text() == "neighbour overlap"
    page["#changed-groups button.link"].first.click()
    assert page["#group-titles"].inner_text() == "40 points with label <b>scrambled"
    page["#changed-rows button.link"].first.click()
    row = int(page["#point-id"].inner_text())
    assert result.overlap[row] == result.overlap.min()
    for listing, X in ("#neighbors", OLD), ("#other-neighbors", NEW):
        nearest = cdist(X[[row]], X)[0].argsort()[1:16]
        assert page[f"{listing} button"].all_inner_texts() == list(map(str, nearest))
