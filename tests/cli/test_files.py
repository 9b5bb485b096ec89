"""Writing results where the disk, the permissions or the path are awkward."""

import errno
import os
import stat
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import typer.core

import steermap as sm
from steermap.analysis import part_store
from steermap.analysis.output import results_folder
from steermap.cli import main
from steermap.runtime import temporary
from steermap.runtime.files import whole_file

TABLE = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), ["PC1", "PC2", "other"])
MAP = "map t.csv --method pca -o out"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and limits")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("steermap.api.result.Analysis._write_figures", lambda *_: None)
    monkeypatch.setattr("steermap.api.result.Analysis.report", lambda *_: None)
    TABLE.write_csv("t.csv")
    sm.save(model := sm.PCA().fit(TABLE), "m.steermap")
    return model


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@contextmanager
def files_of_at_most(n_bytes):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@posix
@pytest.mark.parametrize(
    ("line", "named"),
    [
        (MAP, "out/model.steermap"),
        ("compare t.csv --methods pca -o out", "out/maps.csv"),
        ("apply m.steermap t.csv -o out/placed.csv", "out/placed.csv"),
        ("apply m.steermap t.csv -o out/placed.parquet", "out/placed.parquet"),
    ],
)
def test_a_limit_on_file_size_names_the_file_and_the_remedy(line, named, capsys, monkeypatch):
    monkeypatch.setattr("steermap.cli.comparing.write_comparison_images", lambda *_: None)
    assert main(line.split()) == 0  # This also compiles and imports, which write files.
    before = contents()
    with files_of_at_most(4096):
        assert main(line.split()) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith(f"error: cannot write {named}: File too large. Raise the limit")
    assert contents() == before


@posix
@pytest.mark.parametrize("name", ["placed.csv", "placed.parquet"])
def test_a_job_that_cannot_join_its_parts_keeps_them(name, capsys, monkeypatch):
    finish = files_of_at_most(4096)(part_store.PartStore.finish)
    with monkeypatch.context() as patch:
        patch.setattr(part_store.PartStore, "finish", finish)
        assert main(["apply", "m.steermap", "t.csv", "-o", name]) == 2
    assert f"cannot write {name}: File too large. Raise" in capsys.readouterr().err
    assert main(["apply", "m.steermap", "t.csv", "-o", name]) == 0
    assert "Kept 300 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "number", "remedy"),
    [("fsync", errno.ENOSPC, "Free some space"), ("mkdir", errno.EACCES, "another folder")],
    ids=["full", "read-only"],
)
def test_an_unwritable_folder_loses_nothing(model, call, number, remedy, capsys, monkeypatch):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    lines = MAP, "apply m.steermap t.csv -o out"
    assert [main(line.split()) for line in lines] == [0, 0]
    before = contents()
    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        for line in lines:
            assert main(line.split()) == 2
            message = capsys.readouterr().err.splitlines()[-1]
            assert message.startswith("error: cannot write out") and remedy in message
        with pytest.raises(OSError, match=r"m\.steermap") as caught:
            sm.save(model, "m.steermap")
    assert caught.value.errno == number and contents() == before


def test_a_tilde_is_the_home_folder(model, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(home))
    TABLE.write_csv(home / "new.csv")
    pl.DataFrame({"kind": ["a", "b"] * 150}).write_csv(home / "kinds.csv")
    sm.save(model, "~/m")
    np.testing.assert_array_equal(sm.load(Path("~/m")).embedding_, model.embedding_)
    assert sm.apply("~/m", "~/new.csv", "~/a/o.csv") == len(pl.read_csv(home / "a/o.csv")) == 300
    with pytest.raises(ValueError, match="overwrite the input"):
        sm.apply(model, "~/new.csv", home / "new.csv")
    line = "map ~/new.csv --labels ~/kinds.csv --method pca --output=~/out"
    assert main(line.split()) == 0
    assert (home / "out/map.csv").exists() and not Path("~").exists()
    sm.save(model, "~no such user")
    assert Path("~no such user").is_file()


@posix
@pytest.mark.parametrize("name", ["out/model.steermap", "out/placed.csv", "out/saved"])
def test_permissions_and_links_are_kept(model, name):
    Path("out").mkdir()
    Path("vault").mkdir()
    (private := Path("vault/private")).write_text("earlier")
    private.chmod(0o600)
    Path(name).symlink_to("../vault/private")
    assert main(MAP.split()) == 0
    sm.apply(model, "t.csv", "out/placed.csv")
    sm.save(model, "out/saved")
    assert Path(name).is_symlink() and private.stat().st_size > 1000 and mode(private) == 0o600
    assert list(Path("vault").iterdir()) == [private]
    assert mode("out/map.csv") == mode("t.csv")


@posix
def test_a_draft_is_private_but_not_in_the_way_that_windows_passes_on(monkeypatch):
    """There, a folder made with mode 0o700 gives its files rights that stay when they move."""
    mkdir, modes = os.mkdir, []
    monkeypatch.setattr(os, "mkdir", lambda path, mode: modes.append(mode) or mkdir(path, mode))
    with results_folder(Path("out"), ["a"], []) as folder, whole_file(folder / "a") as draft:
        draft.write_text("new")
        assert mode(folder.parent) == 0o700
    assert set(modes) == {0o777} and Path("out/a").read_text() == "new"


@posix
def test_a_pipe_a_folder_or_a_loop_of_links_is_not_replaced(model):
    os.mkfifo("pipe")
    Path("link").symlink_to("pipe")
    Path("loop").symlink_to("loop")
    for name in "pipe", "link", "loop", ".":
        with pytest.raises(OSError, match=r"not an ordinary file|is a folder"):
            sm.save(model, name)
    assert Path("link").is_fifo()


def test_a_result_that_cannot_be_replaced_leaves_all_the_earlier_ones(capsys, monkeypatch):
    assert main(MAP.split()) == 0
    before, replace = contents(), Path.replace

    def unless_open(source, target):
        if source == Path("out/quality.json"):
            raise PermissionError(errno.EACCES, "in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unless_open)
    assert main([*MAP.split(), "-k", "5"]) == 2
    assert "quality.json: in use" in capsys.readouterr().err and contents() == before


@pytest.mark.parametrize(
    ("prefix", "days", "is_kept"),
    [(temporary._prefix(), 0, False), (".steermap-", 6.9, True), (".steermap-", 7.1, False)],
    ids=["this machine", "another, recent", "another, old"],
)
def test_a_killed_runs_folder_is_removed_and_a_live_runs_is_not(prefix, days, is_kept):
    (killed := Path(f"out/{prefix}0.part")).joinpath("files").mkdir(parents=True)
    os.utime(killed, (time.time() - days * 86400,) * 2)
    assert main(MAP.split()) == 0
    assert killed.exists() == is_kept
    with temporary.temporary_folder(Path("out")) as live:
        os.utime(live.parent, (0, 0))
        with temporary.temporary_folder(Path("out")):
            assert live.exists()


def test_a_pattern_of_columns_is_not_matched_against_files_on_windows(monkeypatch):
    Path("PC notes.txt").touch()
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["steermap", *MAP.split(), "--columns", "PC*"])
    assert main() == 0
    assert sm.load("out/model.steermap").n_features_in_ == 2
