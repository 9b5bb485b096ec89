"""mypy accepts a correct script, and finds a user's mistakes."""

import re
import subprocess
import sys

import pytest

from steermap.methods.registry import METHODS

CORRECT = """\
import numpy as np
import steermap as sm

X = np.zeros((9, 3))
model = sm.TSNE(3, perplexity=5, init=X, engine="grid", learning_rate="auto").fit(X)
loss: float = model.stress_ + model.kl_divergence_ + model.stress(X, model.embedding_)
strength: float = sm.SteerMap(target=["classes", "continuous"]).set_params(n_jobs=1).steering_
sm.UMAP(10, init="pca").set_output(transform="pandas").fit_transform(X)
sm.save(sm.ClassNeRV(epsilon="calibrate", kernel="student"), "model.steermap")
novelty: float = sm.load("model.steermap").place(X).novelty.max()
"""
MISTAKES = {
    **{f"sm.{name}(n_componets=2)": "call-arg" for name in METHODS.values()},
    "sm.TSNE(perplexty=5)": "call-arg",
    "sm.TSNE(embedding_=None)": "call-arg",
    "sm.TSNE(perplexity='5')": "arg-type",
    "sm.TSNE(init='pac')": "arg-type",
    "sm.UMAP(engine='fast')": "arg-type",
    "sm.ClassNeRV(kernel='cauchy')": "arg-type",
    "sm.ClassNeRV(epsilon='calibrated')": "arg-type",
    "sm.GraphCoupling(map_prior='A')": "arg-type",
    "sm.KernelPCA(kernel='gaussian')": "arg-type",
    "sm.Isomap(n_landmarks='all')": "arg-type",
    "sm.PCA().embeding_": "attr-defined",
}


@pytest.fixture(scope="module")
def errors(tmp_path_factory, pytestconfig):
    """The file, line and code of each error, from one run of mypy outside the project.

    With the project's settings, it can reuse what `make lint` has cached.
    """
    folder = tmp_path_factory.mktemp("typing")
    (folder / "correct.py").write_text(CORRECT)
    (folder / "mistaken.py").write_text("\n".join(["import steermap as sm", *MISTAKES, ""]))
    root = pytestconfig.rootpath
    settings = ["--config-file", root / "pyproject.toml", "--cache-dir", root / ".mypy_cache"]
    command = [sys.executable, "-m", "mypy", *settings, "correct.py", "mistaken.py"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert run.returncode == 1, run.stdout + run.stderr
    found = re.findall(r"^(.+?):(\d+): error: .*\[([\w-]+)\]$", run.stdout, re.M)
    return {(file, int(line), code) for file, line, code in found}


def test_a_correct_script_passes(errors):
    assert {file for file, _, _ in errors} == {"mistaken.py"}


def test_each_mistake_is_found(errors):
    found = {(line, code) for file, line, code in errors if file == "mistaken.py"}
    assert found == set(enumerate(MISTAKES.values(), start=2))
