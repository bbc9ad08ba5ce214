"""The Python examples in the docs run, and their links lead somewhere."""

import re

import pytest

from environments import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text, names = page.read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if "bpy" not in example:
            exec(compile(example, page.name, "exec"), names)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
