"""Rules for all classes: a search for a name finds one, and every Python reads its fields."""

import ast
from collections import defaultdict

from environments import ROOT
from hitscan import core
from hitscan.core import lighting


def test_no_two_classes_share_a_name_unless_both_are_public():
    public = [getattr(module, name) for module in (core, lighting) for name in module.__all__]
    public_classes = {(each.__module__, each.__name__) for each in public}
    homes = defaultdict(set)
    for folder in "addon", "scripts", "tests/reference":
        for path in (ROOT / folder).rglob("*.py"):
            module = ".".join(path.relative_to(ROOT / folder).with_suffix("").parts)
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ClassDef):
                    homes[node.name.lstrip("_")].add((module, node.name))
    shared = [each for each in homes.values() if len(each) > 1]
    assert [each for each in shared if not public_classes.issuperset(each)] == []


def test_annotations_are_read_from_classes_since_python_3_14_gives_an_instance_none():
    owners = [
        ast.unparse(node.value)
        for path in (ROOT / "addon").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr == "__annotations__"
    ]
    assert owners
    assert [each for each in owners if not (each[0].isupper() or each.startswith("type("))] == []
