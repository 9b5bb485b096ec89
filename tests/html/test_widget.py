"""The widget: in Python alone, and in a real JupyterLab that the test starts."""

import json
import os
import secrets
import subprocess
import sys
import time

import numpy as np
import pytest
from playwright.sync_api import expect

import steermap as sm
from tests.html.reader import drag, fitted

LATTICE = "np.column_stack([np.arange(120) // 10, np.arange(120) % 10]) * 1.0"
CELLS = [
    f"""import numpy as np
from steermap import explore
Z = {LATTICE}
view, other = (explore(Z, Z, np.arange(120) // 60) for _ in range(2))
view.selection = [3]
view""",
    "other",
    """print("got", view.selection, view.labels[[10, 11]].tolist(), other.selection)
print(*view.decisions[[11, 21]], *set(view.clusters), *set(other.clusters))
view.selection = Z[:, 0] == 11""",
]


def test_selection_takes_masks_and_refuses_other_rows(three_classes):
    X, Z, y = three_classes
    view = sm.explore(X, Z, y)
    view.selection = y == "beech"
    assert view.selection == list(range(40, 80))
    for wrong in [120], [-1], [0.5], [True, False]:
        with pytest.raises(ValueError, match="row numbers from 0 to 119"):
            view.selection = wrong
    assert view.selection == list(range(40, 80))
    assert view.labels.tolist() == y.tolist()


def test_labels_keep_their_type(three_classes):
    X, Z, _ = three_classes
    view = sm.explore(X, Z, np.arange(120) // 40)
    view.set_state({"_work": {"rows": [["accepted", "2", [0]], ["relabelled", "7", [1]]]}})
    assert (view.labels[:3].tolist(), view.labels.dtype.kind) == ([2, 7, 0], "i")
    view.set_state({"_work": {"rows": [["relabelled", "", [0]], ["dropped", "odd", [1]]]}})
    assert view.labels[:3].tolist() == [None, "odd", 0]
    assert view.decisions[:3].tolist() == ["relabelled", "dropped", ""]


def test_without_anywidget_the_error_names_the_extra(three_classes, monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    monkeypatch.delitem(sys.modules, "steermap.html.widget", raising=False)
    assert sm.report(*three_classes).html
    with pytest.raises(ImportError, match=r"\.\[notebook\]"):
        sm.explore(*three_classes)


@pytest.fixture
def notebook_address(tmp_path):
    code = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "cells": [code | {"id": f"cell{i}", "source": cell} for i, cell in enumerate(CELLS)],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    (tmp_path / "maps.ipynb").write_text(json.dumps(notebook))
    token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(folders, str(tmp_path / "jupyter"))
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    # With these, JupyterLab itself asks nothing of the internet.
    flags += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    flags += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", *flags]
    with subprocess.Popen(command, cwd=tmp_path, env=environment | {"JUPYTER_TOKEN": token}) as lab:
        try:
            for _ in range(600):
                if list((tmp_path / "jupyter").glob("jpserver-*.html")) or lab.poll() is not None:
                    break
                time.sleep(0.1)
            (started,) = (tmp_path / "jupyter").glob("jpserver-*.json")
            yield f"{json.loads(started.read_text())['url']}lab/tree/maps.ipynb?token={token}"
        finally:
            lab.terminate()


def test_selections_and_labels_cross_between_jupyterlab_and_python(browser, notebook_address):
    page = browser.new_page(viewport={"width": 1400, "height": 2400})
    page.set_default_timeout(120_000)
    page.goto(notebook_address)
    page.get_by_text("| Idle").wait_for()

    def run(cell):
        page.locator(".jp-Cell .cm-content").nth(cell).click()
        page.keyboard.press("Control+Enter")

    views = [page.locator("iframe[title=Map]").nth(cell).content_frame for cell in (0, 1)]
    for cell, view in enumerate(views):
        run(cell)
        view.locator("#map[aria-busy=false]").wait_for()
    view, other = views
    expect(view.locator("#group-titles")).to_have_text("1 point selected in Python")

    view.get_by_label("Lasso").check()
    Z = np.column_stack([np.arange(120) // 10, np.arange(120) % 10])
    corners = np.array([(0.5, 0.5), (2.5, 0.5), (2.5, 2.5), (0.5, 2.5)])
    drag(page.mouse, fitted(Z, corners, view.locator("#map").bounding_box()))
    view.locator("#new-label").press_sequentially("5\n")
    expect(view.locator("#corrections-count")).to_have_text("4 labels changed")
    view.locator("#search").press_sequentially("21\n")
    view.locator("#drop").click()
    view.locator("#clusters summary").click()
    view.locator("#cluster-table input").check()
    view.locator("#cluster-name").press_sequentially("lattice\n")
    run(2)
    printed = page.locator(".jp-OutputArea-output").last
    expect(printed).to_have_text(
        "got [21] [0, 5] [] relabelled dropped lattice cluster 0", timeout=30_000
    )
    selected = view.locator("#selection-table td:first-child")
    expect(selected).to_have_text([str(row) for row in range(110, 120)])
    expect(other.locator("#group")).to_be_hidden()
    page.close()


def test_a_large_value_arrives_in_pieces(three_classes):
    view = sm.explore(*three_classes)
    for piece, is_last in ("[1, 2", False), ("3, 4]", True):
        view._handle_custom_msg({"name": "selection", "piece": piece, "isLast": is_last}, [])
    assert view.selection == [1, 23, 4]
