"""What a batch prints at its end. One file's result is in memory at a time."""

import argparse
import json
import textwrap
from collections import Counter
from typing import Any, TextIO

from ...formats.messages import count
from ...jobs.batch.tasks import Ending
from ..common.output import log_line
from ..common.tables import printable
from .outcomes import Outcomes, about, reason
from .progress import duration


def _totals(outcomes: Outcomes) -> dict[str, int]:
    verdicts = outcomes.verdicts.values()
    amounts = Counter(each.ending for each in verdicts)
    return {
        "files": len(outcomes),
        **{str(ending): amounts[ending] for ending in Ending},
        "skipped": sum(each.is_skipped for each in verdicts),
    }


def _last_line(outcomes: Outcomes, seconds: float) -> str:
    totals = _totals(outcomes)
    parts = [f"{totals[each]:,} {each.replace('_', ' ')}" for each in Ending if totals[each]]
    line = f"{count(len(outcomes), 'file')} in {duration(seconds)}: {', '.join(parts) or 'none'}"
    return line + (f"; {totals['skipped']:,} skipped as unchanged" if totals["skipped"] else "")


def _write_text(outcomes: Outcomes, output: TextIO) -> None:
    for index, file in enumerate(outcomes.files):
        if text := outcomes.record(index).result()[0].rstrip("\r\n"):
            print(f"{printable(str(file))}\n{textwrap.indent(text, '  ')}\n", file=output)
    for index, file in enumerate(outcomes.files):
        if outcomes.verdicts[index].ending.status:
            header = outcomes.header(index)
            first, *others = filter(None, [reason(header), *header.errors])
            more = f"; and {len(others):,} more" if others else ""
            print(printable(f"error: {about(file, first)}{more}"), file=output)


def _write_csv(outcomes: Outcomes, output: TextIO) -> None:
    """One table, under the first file's header."""
    has_header = False
    for index in range(len(outcomes)):
        if text := outcomes.record(index).result()[0]:
            output.write(text.partition("\n")[2] if has_header else text)
            has_header = True


def _entry(outcomes: Outcomes, index: int) -> dict[str, Any]:
    verdict = outcomes.verdicts[index]
    header = outcomes.header(index)
    out = outcomes.jobs[index].out
    return {
        "file": str(outcomes.files[index]),
        "out": out and str(out),
        "outcome": verdict.ending,
        "status": verdict.ending.status,
        "skipped": verdict.is_skipped,
        "seconds": round(verdict.seconds, 3),
        "errors": list(filter(None, [reason(header), *header.errors])),
        "result": outcomes[index].document or None,
    }


def _write_json(outcomes: Outcomes, ending: dict[str, Any], output: TextIO) -> None:
    output.write('{\n  "files": [')
    for index in range(len(outcomes)):
        entry = textwrap.indent(json.dumps(_entry(outcomes, index), indent=2), "    ")
        output.write(f"{',' * bool(index)}\n{entry}")
    print(f"\n  ],{json.dumps(ending, indent=2).removeprefix('{')}", file=output)


def write(
    options: argparse.Namespace,
    outcomes: Outcomes,
    seconds: float,
    ending: dict[str, Any],
    output: TextIO,
) -> None:
    """Every file's result, and the totals. `ending` holds the last keys of a JSON document."""
    if options.json:
        totals = _totals(outcomes) | {"seconds": round(seconds, 3)}
        _write_json(outcomes, {"summary": totals} | ending, output)
    elif vars(options).get("csv"):
        _write_csv(outcomes, output)
    else:
        _write_text(outcomes, output)
        print(_last_line(outcomes, seconds), file=output)
        return
    log_line(f"hitscan: {_last_line(outcomes, seconds)}")
