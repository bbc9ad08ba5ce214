"""The options, shared by every command, that say how files are run and not what is done to them."""

import argparse
import re
from pathlib import Path

from ...formats.messages import format_value
from ...jobs.batch.local import DEFAULT_MAX_PARALLEL
from . import flags

SETTINGS_VARIABLE = "HITSCAN_SETTINGS"
STATE_NAME = ".hitscan"
DEFAULT_TIMEOUT = 3600
_MAX_COUNT = 9999

NAMES = frozenset(
    ("settings", "batch", "jobs", "threads", "timeout", "force", "state", "shard", "scheduler")
)
"""The `dest` of each batch option. These are not passed on to a child process."""


def _count(text: str) -> int:
    if not 1 <= (value := flags.integer(text)) <= _MAX_COUNT:
        raise argparse.ArgumentTypeError(f"{value} is not a whole number from 1 to {_MAX_COUNT:,}")
    return value


def _seconds(text: str) -> float:
    if (value := flags.finite_float(text)) < 0:
        raise argparse.ArgumentTypeError(f"{value:g} is not a number of seconds, or 0 for no limit")
    return value


def _shard(text: str) -> tuple[int, int]:
    """Parse "I/N" into (I, N), where I counts from 1."""
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise argparse.ArgumentTypeError(f"{format_value(text)} is not a share such as 1/8 or 8/8")
    return int(match[1]), int(match[2])


def add_batch_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --settings, and the options for running many files, to a command's parser."""
    parser.add_argument(
        "--settings",
        metavar="FILE.toml",
        help=f"defaults for any option (default: the file that {SETTINGS_VARIABLE} names)",
    )
    group = parser.add_argument_group(
        "many files", "Each runs in its own process, and any --out is a folder."
    )
    group.add_argument("--batch", action="store_true", help="treat even one FILE as many")
    meaning = f"files at a time (default: one a core, up to {DEFAULT_MAX_PARALLEL})"
    group.add_argument("--jobs", type=_count, metavar="N", help=meaning)
    meaning = "for each file (default: its share of the cores)"
    group.add_argument("--threads", type=_count, metavar="N", help=meaning)
    meaning = f"stop a file that takes longer; 0 never does (default: {DEFAULT_TIMEOUT})"
    group.add_argument("--timeout", type=_seconds, metavar="SECONDS", help=meaning)
    group.add_argument("--force", action="store_true", help="redo files that have not changed")
    meaning = f"where results are kept for resuming (default: {STATE_NAME} in --out, or else here)"
    group.add_argument("--state", type=Path, metavar="FOLDER", help=meaning)
    meaning = "only every Nth file, from the Ith: for a farm"
    group.add_argument("--shard", type=_shard, metavar="I/N", help=meaning)
    group.add_argument("--scheduler", metavar="ADDRESS", help="run the files on a Dask cluster")
