"""The HTML report: one page that holds its own pictures and style, runs no script and fetches
nothing.
"""

import html
from collections.abc import Iterator, Sequence
from typing import Any

from ...wording import format_count
from ..messages import fold_repeats
from .checked import CheckedFile, escape_unwritable, format_finding_counts, format_location
from .folding import fold_findings, severity_of

PICTURE_SIZE = 560, 350
"""The width and height of a finding's picture, in pixels."""

_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Hitscan check</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin: 2.5rem 0 0 } h3 { margin: 0; font-size: 1rem }
p { margin: .3rem 0 } small, .quiet { opacity: .7 }
table { border-collapse: collapse; margin-top: 1rem }
td { padding: .3rem 1.5rem .3rem 0; border-top: 1px solid #8884 }
.cards { display: grid; gap: 1rem; margin-top: 1rem;
  grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)) }
article { border: 1px solid #8886; border-radius: 8px; overflow: hidden }
article img { display: block; width: 100%; height: auto } article div { padding: .7rem .9rem }
b { padding: .1rem .5rem; border-radius: 1rem; font-size: .8rem; color: #fff; white-space: nowrap }
.error, .failed { background: #c62828 } .warning { background: #9a6700 }
.passed { background: #2a7d3b } .accepted { background: #666 }
</style>
"""


def _escape(value: str) -> str:
    return html.escape(escape_unwritable(value))


def _badge(word: str) -> str:
    return f'<b class="{word}">{word}</b>'


def _summary(checked: CheckedFile) -> str:
    """Return the HTML text of a file's error, or else of its counts of findings."""
    return _escape(checked.error or "") or format_finding_counts(checked.document["counts"])


def _card(finding: dict[str, Any], picture: str | None) -> str:
    """Return the HTML card for one finding. `picture` is a base64 JPEG, or None."""
    (width, height), title = PICTURE_SIZE, _escape(finding["title"])
    source = f"data:image/jpeg;base64,{_escape(picture or '')}"
    image = (
        f'<img src="{source}" width="{width}" height="{height}" alt="{title}">' if picture else ""
    )
    badge = _badge(severity_of(finding))
    return (
        f"<article>{image}<div><h3>{title} {badge}</h3><p>{_escape(finding['message'])}</p>"
        f"<small>{format_location(finding)}</small></div></article>\n"
    )


def _section(checked: CheckedFile, number: int) -> Iterator[str]:
    """Yield the HTML for one checked file, with its accepted findings last.

    `number` makes its anchor.
    """
    document, badge = checked.document, _badge("failed" if checked.is_failed else "passed")
    yield f'<h2 id="file{number}">{_escape(checked.name)} {badge}</h2>\n'
    yield f"<p>{_summary(checked)}</p>\n"
    if passes := document.get("passes"):
        yield f'<p class="quiet">Passed: {_escape(", ".join(passes))}</p>\n'
    for warning in fold_repeats(document.get("warnings", ())):
        yield f'<p class="quiet">Note: {_escape(warning)}</p>\n'
    yield '<div class="cards">\n'
    pictures = dict(enumerate(checked.pictures()))
    findings = fold_findings(document.get("findings", ()), keeps_places=True)
    cards = sorted(findings.items(), key=lambda each: each[1]["accepted"])
    yield from (_card(finding, pictures.get(index)) for index, finding in cards)
    yield "</div>\n"


def render_html(files: Sequence[CheckedFile]) -> Iterator[str]:
    """Yield the HTML report piece by piece, with the files that failed first."""
    files = sorted(files, key=lambda each: not each.is_failed)
    failed = sum(each.is_failed for each in files)
    yield f"{_HEAD}<h1>Hitscan check</h1>\n<p>{format_count(len(files), 'file')}, "
    yield f"of which {failed:,} failed. "
    yield "In the pictures, green is collision where nothing is seen.</p>\n"
    if len(files) > 1:
        yield "<table>\n"
        for number, each in enumerate(files):
            yield f"<tr><td>{_badge('failed' if each.is_failed else 'passed')}<td>"
            yield f'<a href="#file{number}">{_escape(each.name)}</a><td>{_summary(each)}\n'
        yield "</table>\n"
    for number, each in enumerate(files):
        yield from _section(each, number)
