"""The `steermap` command: thin commands over the library."""

from steermap.cli.app import main as main
from steermap.cli.app import run as run
