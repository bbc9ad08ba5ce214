"""The JUnit XML report: a test suite for each file, and a test case for each finding and each check
that passed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .checked import CheckedFile, escape_unwritable, format_location

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _add_element(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    """Append and return a child element, with any character that XML cannot hold escaped."""
    element = SubElement(
        parent, tag, {name: escape_unwritable(value) for name, value in attributes.items()}
    )
    element.text = escape_unwritable(text) or None
    return element


def _add_cases(suite: Element, checked: CheckedFile) -> None:
    """Add a test case to `suite` for a file's error, for each finding and for each check that
    passed.
    """
    names: Counter[str] = Counter()

    def add_case(name: str) -> Element:
        names[name] += 1  # servers tell cases apart by their names
        return _add_element(
            suite,
            "testcase",
            classname=checked.name,
            name=f"{name} ({names[name]})" if names[name] > 1 else name,
        )

    if checked.error is not None:
        _add_element(add_case("the file"), "error", checked.error, message=checked.error)
    for finding in checked.document.get("findings", ()):
        test_case = add_case(": ".join([finding["title"], *finding["objects"][:1]]))
        details = "\n".join(filter(None, [finding["message"], format_location(finding)]))
        if finding["accepted"]:
            _add_element(test_case, "skipped", details, message="accepted")
        elif finding["severity"] == "error" or checked.document.get("strict"):
            _add_element(
                test_case, "failure", details, message=finding["message"], type=finding["kind"]
            )
        else:
            _add_element(test_case, "system-out", f"warning: {details}")
    for name in checked.document.get("passes", ()):
        add_case(name)


def render_junit(files: Sequence[CheckedFile]) -> Iterator[str]:
    """Yield the JUnit XML report for some checked files, as a single string."""
    root = Element("testsuites", name="hitscan check")
    for checked in files:
        _add_cases(
            _add_element(root, "testsuite", name=checked.name, time=f"{checked.seconds:.3f}"),
            checked,
        )
    for element in (root, *root):
        element.attrib |= {name: str(len([*element.iter(tag)])) for name, tag in _TOTALS.items()}
    indent(root)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'
