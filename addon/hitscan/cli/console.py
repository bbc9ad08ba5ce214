"""The entry point for the `hitscan` console script, and for `python -m hitscan`."""

from .common.exiting import exit_on_interrupt


def main() -> None:
    """Run the command that `sys.argv` gives, and exit."""
    exit_on_interrupt()  # first, since importing the rest takes long enough to be interrupted
    from .bpy_package import run_and_exit

    run_and_exit()
