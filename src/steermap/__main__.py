"""`python -m steermap` is the `steermap` command."""

from steermap.cli import run

if __name__ == "__main__":
    run()
