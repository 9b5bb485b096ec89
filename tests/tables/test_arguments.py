"""The library's messages name Python arguments, and the command's name flags."""

import re
from pathlib import Path

import pytest
import typer

import steermap
from steermap.cli.app import app, main
from steermap.cli.console import as_flag, on_console
from steermap.runtime import memory
from steermap.runtime.arguments import argument
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset
from steermap.tables.table import require_table_memory

ROOT = Path(steermap.__file__).parent
LIBRARY = {
    path: path.read_text("utf-8")
    for path in ROOT.rglob("*.py")
    if path.relative_to(ROOT).parts[0] != "cli"
}


def test_no_source_file_outside_cli_holds_a_flag():
    flags = {path: re.findall(r"(?<![-\w])--[a-z{][-\w]*", text) for path, text in LIBRARY.items()}
    assert {path: found for path, found in flags.items() if found} == {}


def test_every_argument_that_a_message_names_is_a_flag():
    commands = typer.main.get_command(app).commands.values()
    flags = {flag for command in commands for option in command.params for flag in option.opts}
    names = re.findall(r"\bargument\(['\"](\w+)", "".join(LIBRARY.values()))
    assert "sep" in names
    assert {as_flag(name, None) for name in names} <= flags


@pytest.mark.parametrize(
    ("name", "value", "python", "command"),
    [
        ("use_rep", None, "`use_rep=`", "--use-rep"),
        ("header", False, "`header=False`", "--header no"),
        ("label", "cell type", "`label='cell type'`", "--label 'cell type'"),
    ],
)
def test_an_argument_is_written_as_its_caller_would_type_it(name, value, python, command):
    with on_console():
        assert argument(name, value) == command
    assert argument(name, value) == python


def test_python_is_told_of_the_function_that_replaces_a_flag(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 0)
    with pytest.raises(MemoryError, match=r"with `steermap\.sample`"):
        require_table_memory(1e9, "reading")
    with on_console(), pytest.raises(MemoryError, match="with --fit-sample"):
        require_table_memory(1e9, "reading")


def test_notes_and_warnings_follow_the_style_too(tmp_path):
    (path := tmp_path / "t.csv").write_text("2001,2002,2003\n1.5,2,0\n3.5,1,4\n2.5,7,1\n")
    with on_console(), pytest.warns(UserWarning, match="pass --header"):
        dataset = read_dataset(path, ReadOptions(exclude=["0"]))
    assert "Left out (by --exclude): 2001." in dataset.notes


def test_a_users_own_text_is_never_rewritten(tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text("`sep=`,--id,{label}\n1.5,2,0\n3.5,4,1\n")
    assert main(["map", str(path), "--label", "id=", "-o", str(tmp_path / "out")]) == 2
    error = capsys.readouterr().err
    assert "--label: there is no column 'id='" in error
    assert "are: `sep=`, --id, {label}." in error
    with pytest.raises(ValueError, match=r"^`label=`: .*are: `sep=`, --id, \{label\}\.$"):
        read_dataset(path, ReadOptions(label="id="))
