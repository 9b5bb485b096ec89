"""The command's entry point. Every failure that a user can cause ends here, as one message."""

import gc
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from steermap import __version__
from steermap.cli import apply, commands
from steermap.cli.console import log, on_console
from steermap.cli.help import GroupedHelp
from steermap.cli.starting import owns_process
from steermap.runtime.signals import handled_by

BAD_INPUT, INTERRUPTED = 2, 130

app = typer.Typer(
    help="Maps of high-dimensional data, with the evidence to trust them.",
    epilog="Start with `steermap demo`. Each command has its own --help.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for name, command in {
    "demo": commands.demo,
    "map": commands.map_table,
    "update": commands.update,
    "assess": commands.assess,
    "compare": commands.compare,
    "apply": apply.apply,
}.items():
    app.command(name, cls=GroupedHelp)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"steermap {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """The options that come before a command's name."""


def run() -> None:
    """The command as a whole process."""
    # Imports create many long-lived objects. Scanning them for garbage, meanwhile and at exit,
    # would take a quarter of a small job's time.
    gc.set_threshold(100_000)
    owns_process.set(True)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        # Treat SIGTERM like Ctrl-C, so that a cancelled job removes its unfinished files too.
        with on_console(), handled_by(signal.default_int_handler, signal.SIGTERM):
            # On Windows, Typer would otherwise replace --columns 'PC*' by the names of files.
            app(arguments, prog_name="steermap", windows_expand_args=False)
    except SystemExit as ending:
        status = int(ending.code or 0)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except (ValueError, OSError, MemoryError) as error:
        log(f"error: {_error_message(error)}")
        return BAD_INPUT
    else:
        status = 0
    if status == INTERRUPTED:
        log("Stopped. Earlier results are unchanged.")
    return status


def _error_message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        if remedies := getattr(error, "__notes__", None):  # From runtime.files.write_error.
            return f"cannot write {error.filename}: {error.strerror}. {' '.join(remedies)}"
        return f"{error.filename}: {error.strerror}. Check the path, its permissions and the disk."
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, MemoryError) and not isinstance(error, ValueError):
        return f"out of memory. {error} Use fewer rows, or map a sample with --fit-sample."
    return str(error)
