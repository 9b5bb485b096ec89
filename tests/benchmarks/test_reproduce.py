import re

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.datasets import load_digits

import steermap as sm
from benchmarks.reproduce import ablation, rivals, starts, sweep
from benchmarks.reproduce.__main__ import main
from benchmarks.reproduce.study import Study


def row(neighbors, classes, gain):
    return (
        dict.fromkeys(rivals.KEEPING["neighbours"], neighbors)
        | dict.fromkeys(rivals.KEEPING["classes"], classes)
        | {"knn_gain": gain}
    )


def verdicts(**ours):
    others = dict.fromkeys(rivals.UNSUPERVISED, row(0.97, 0.98, 0.0))
    others |= dict.fromkeys(rivals.SUPERVISED, row(0.92, 0.999, 0.3))
    as_claimed = dict.fromkeys(rivals.DATA_SETS, row(0.96, 0.997, 0.01))
    scores = {name: others | {"ours": found} for name, found in (as_claimed | ours).items()}
    return [claim.verdict for claim in rivals.claims(scores, "ours")]


def test_verdicts_follow_the_scores():
    holds, partly, fails = "holds", "holds in part", "does not hold"
    assert verdicts() == [holds] * 7
    assert verdicts(globe=row(0.94, 0.99, 0)) == [partly, holds, holds, partly] + [holds] * 3
    poor = dict.fromkeys(rivals.DATA_SETS, row(0.9, 0.97, 0.4))
    assert verdicts(**poor) == [fails] * 4 + [partly, fails, partly]


def test_the_four_costs_are_told_apart():
    scores = {
        "trustworthiness": 0.90,
        "between_class_trustworthiness": 0.96,
        "continuity": 0.97,
        "within_class_continuity": 0.99,
    }
    assert list(ablation.costs(scores).values()) == pytest.approx([0.01, 0.06, 0.02, 0.04])


def test_every_part_runs_and_the_page_shows_every_figure(tmp_path, monkeypatch, capsys):
    X, y = (array[:104] for array in load_digits(return_X_y=True))
    data = {
        "globe": sm.datasets.make_globe(104),
        "digits_true": (X, y % 3),
        "digits_random": (X, np.arange(104) % 3),
        "isolet5": (X, np.arange(104) % 26),
        "fashion_pca50": (X, y % 3),
    }
    for name, (X, y) in data.items():
        np.savez(tmp_path / name, X=X, y=y)
    monkeypatch.setattr(starts, "_SIZES", {"N/4": 26, "N/2": 52})
    monkeypatch.setattr(sweep, "TAUS", (0.5,))
    # Rendering every figure would take most of the time.
    monkeypatch.setattr(
        Study, "save_figure", lambda study, name, _: (study.folder / f"{name}.png").touch()
    )
    main([str(tmp_path), "-o", str(tmp_path / "out"), "--seeds", "1"])

    page = (tmp_path / "out" / "reproduction.md").read_text(encoding="utf-8")
    figures = {path.name for path in (tmp_path / "out" / "reproduction").glob("*.png")}
    assert set(re.findall(r"\(reproduction/(\S+\.png)\)", page)) == figures
    on_page = re.findall(r"^\| (.+) \| \*\*(.+)\*\* \|", page, re.MULTILINE)
    printed = capsys.readouterr().out
    assert len(on_page) == 2 * 7 + 5 + 2 + 1 + 2 + 4
    assert all(f"{claim}: {verdict}\n" in printed for claim, verdict in on_page)


def test_a_part_runs_alone_without_data(tmp_path):
    main([str(tmp_path), "-o", str(tmp_path), "--parts", "priors"])
    assert "--parts priors" in (tmp_path / "reproduction.md").read_text(encoding="utf-8")
    assert imread(tmp_path / "reproduction" / "priors.png").std() > 0


def test_missing_data_is_named_before_any_work(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path), "-o", str(tmp_path / "out")])
    assert "there is no globe.npz" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
