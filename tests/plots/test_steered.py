"""The figure of a steered map says so, with no further argument."""

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import steermap as sm


def says_steered(Z, y):
    ax = sm.plot(Z, y, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    return any("Steered by the labels" in text.get_text() for text in ax.figure.findobj(Text))


@pytest.mark.parametrize("model", [sm.SteerMap(steering=0.2), sm.SupervisedUMAP()])
def test_a_steered_map_is_captioned(three_classes, model):
    X, _, y = three_classes
    assert says_steered(model.fit_transform(X, y), y) and says_steered(model, y)


@pytest.mark.parametrize("model", [sm.SteerMap(steering=0), sm.PCA()])
def test_a_map_that_labels_only_colour_is_not(three_classes, model):
    X, _, y = three_classes
    assert not says_steered(model.fit_transform(X, y), y) and not says_steered(model, y)
