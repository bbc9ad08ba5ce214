"""JUnit XML: a suite for each file, and a case for each finding and each thing that passed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .checked import Checked, place_of, writable

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    made = SubElement(parent, tag, {name: writable(value) for name, value in attributes.items()})
    made.text = writable(text) or None
    return made


def _fill(suite: Element, checked: Checked) -> None:
    names: Counter[str] = Counter()

    def case(name: str) -> Element:
        names[name] += 1  # servers tell cases apart by their names
        return _add(
            suite,
            "testcase",
            classname=checked.name,
            name=f"{name} ({names[name]})" if names[name] > 1 else name,
        )

    if checked.error is not None:
        _add(case("the file"), "error", checked.error, message=checked.error)
    for finding in checked.document.get("findings", ()):
        made = case(": ".join([finding["title"], *finding["objects"][:1]]))
        details = "\n".join(filter(None, [finding["message"], place_of(finding)]))
        if finding["accepted"]:
            _add(made, "skipped", details, message="accepted")
        elif finding["severity"] == "error" or checked.document.get("strict"):
            _add(made, "failure", details, message=finding["message"], type=finding["kind"])
        else:
            _add(made, "system-out", f"warning: {details}")
    for name in checked.document.get("passes", ()):
        case(name)


def junit_text(files: Sequence[Checked]) -> Iterator[str]:
    """The whole report."""
    root = Element("testsuites", name="hitscan check")
    for checked in files:
        _fill(_add(root, "testsuite", name=checked.name, time=f"{checked.seconds:.3f}"), checked)
    for element in (root, *root):
        element.attrib |= {name: str(len([*element.iter(tag)])) for name, tag in _TOTALS.items()}
    indent(root)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'
