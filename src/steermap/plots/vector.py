"""SVG and PDF files whose text can be edited, and which are the same on every run.

Matplotlib takes these choices only from its global settings, which other threads share. So the
figure is saved by a process of its own, which runs this module.
"""

import os
import pickle
import subprocess
import sys

import matplotlib
from matplotlib.figure import Figure

_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "steermap", "pdf.fonttype": 42}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# For the dots, where they are an image. Journals ask for at least 300.
_DPI = 400


def vector_bytes(figure: Figure, file_format: str) -> bytes:
    saved = subprocess.run(
        [sys.executable, "-P", "-m", __name__, file_format],
        input=pickle.dumps(figure),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        check=False,
    )
    if saved.returncode:
        reason = saved.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"cannot draw the {file_format.upper()} file ({reason}). Try PNG.")
    return saved.stdout


def _save(file_format: str) -> None:
    figure = pickle.load(sys.stdin.buffer)
    matplotlib.rcParams.update(_SETTINGS)  # type: ignore[arg-type]
    figure.savefig(sys.stdout.buffer, format=file_format, dpi=_DPI, metadata=_NO_DATE[file_format])


if __name__ == "__main__":
    _save(sys.argv[1])
