"""The summary that a batch prints at its end. Only one file's result is in memory at a time."""

import argparse
import json
import textwrap
from collections import Counter
from typing import Any, TextIO

from ...jobs.batch.tasks import FileStatus
from ...wording import format_count
from ..common.output import log_line
from ..common.tables import printable
from .outcomes import BatchOutcomes, failure_reason, with_file_name
from .progress import format_duration


def _totals(outcomes: BatchOutcomes) -> dict[str, int]:
    """Return the number of files in all, with each ending, and skipped."""
    summaries = outcomes.summaries.values()
    amounts = Counter(each.ending for each in summaries)
    return {
        "files": len(outcomes),
        **{str(ending): amounts[ending] for ending in FileStatus},
        "skipped": sum(each.is_skipped for each in summaries),
    }


def _last_line(outcomes: BatchOutcomes, seconds: float) -> str:
    totals = _totals(outcomes)
    parts = [f"{totals[each]:,} {each.replace('_', ' ')}" for each in FileStatus if totals[each]]
    endings = ", ".join(parts) or "none"
    line = f"{format_count(len(outcomes), 'file')} in {format_duration(seconds)}: {endings}"
    return line + (f"; {totals['skipped']:,} skipped as unchanged" if totals["skipped"] else "")


def _write_text(outcomes: BatchOutcomes, output: TextIO) -> None:
    """Write each file's text under its name, and then the first error of each file that failed."""
    for index, file in enumerate(outcomes.files):
        if text := outcomes.record(index).result()[0].rstrip("\r\n"):
            print(f"{printable(str(file))}\n{textwrap.indent(text, '  ')}\n", file=output)
    for index, file in enumerate(outcomes.files):
        if outcomes.summaries[index].ending.exit_status:
            header = outcomes.header(index)
            first, *others = filter(None, [failure_reason(header), *header.errors])
            more = f"; and {len(others):,} more" if others else ""
            print(printable(f"error: {with_file_name(file, first)}{more}"), file=output)


def _write_csv(outcomes: BatchOutcomes, output: TextIO) -> None:
    """Write all the files' rows as one CSV table, under the first file's header."""
    has_header = False
    for index in range(len(outcomes)):
        if text := outcomes.record(index).result()[0]:
            output.write(text.partition("\n")[2] if has_header else text)
            has_header = True


def _entry(outcomes: BatchOutcomes, index: int) -> dict[str, Any]:
    """Return the JSON entry of the file at `index`."""
    summary = outcomes.summaries[index]
    header = outcomes.header(index)
    out = outcomes.tasks[index].out
    return {
        "file": str(outcomes.files[index]),
        "out": out and str(out),
        "outcome": summary.ending,
        "status": summary.ending.exit_status,
        "skipped": summary.is_skipped,
        "seconds": round(summary.seconds, 3),
        "errors": list(filter(None, [failure_reason(header), *header.errors])),
        "result": outcomes[index].document or None,
    }


def _write_json(outcomes: BatchOutcomes, last_keys: dict[str, Any], output: TextIO) -> None:
    output.write('{\n  "files": [')
    for index in range(len(outcomes)):
        entry = textwrap.indent(json.dumps(_entry(outcomes, index), indent=2), "    ")
        output.write(f"{',' * bool(index)}\n{entry}")
    print(f"\n  ],{json.dumps(last_keys, indent=2).removeprefix('{')}", file=output)


def write(
    options: argparse.Namespace,
    outcomes: BatchOutcomes,
    seconds: float,
    last_keys: dict[str, Any],
    output: TextIO,
) -> None:
    """Write every file's result and the totals, as JSON, CSV or text.

    `last_keys` holds the keys that end a JSON document.
    """
    if options.json:
        totals = _totals(outcomes) | {"seconds": round(seconds, 3)}
        _write_json(outcomes, {"summary": totals} | last_keys, output)
    elif vars(options).get("csv"):
        _write_csv(outcomes, output)
    else:
        _write_text(outcomes, output)
        print(_last_line(outcomes, seconds), file=output)
        return
    log_line(f"hitscan: {_last_line(outcomes, seconds)}")
