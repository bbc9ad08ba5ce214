"""The names that users rely on. Each function gives pairs of an owner and one name within it."""

import argparse
import importlib
import inspect

import bpy

from hitscan.cli.main import make_parser

from . import stored

_MODULES = "hitscan.core", "hitscan.core.lighting"

_INTERNAL = "arrays layers_of look_up of parts response_to row slot solid_parts"
_INTERNAL_TO_SHAPES = (
    "address corners flaw is_empty kind layout nodes outside pivot slot_of table watch"
)
"""Members that the core's own modules share."""

_NEVER_MADE = ("Body", "Shape", "Hit", "HitList", "RayHit", "State", "VoxelSnapshot")
"""With the batches, the classes that a script is only given."""


def _arguments(owner, function):
    """Those that can be given by their place are numbered."""
    listed = inspect.signature(function).parameters.values()
    for place, each in enumerate(each for each in listed if each.name not in {"self", "cls"}):
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**", each.KEYWORD_ONLY: ""}
        if not each.name.startswith("_"):
            yield f"{owner}()", stars.get(each.kind, f"{place}:") + each.name


def _members(owner, kind):
    ours = [each for each in kind.__mro__ if each.__module__.startswith("hitscan")]
    names = {name for each in ours for name in (*vars(each), *inspect.get_annotations(each))}
    is_shape = any(each.__name__ == "Shape" for each in ours)
    for name in names.difference(_INTERNAL.split(), _INTERNAL_TO_SHAPES.split() * is_shape):
        if not name.startswith("_"):
            yield owner, name
            if inspect.isroutine(member := getattr(kind, name, None)) and callable(member):
                yield from _arguments(f"{owner}.{name}", member)
    is_made = not (kind.__name__ in _NEVER_MADE or kind.__name__.endswith("Batch"))
    if is_made and not issubclass(kind, BaseException):
        yield from _arguments(owner, kind)


def python():
    for module in map(importlib.import_module, _MODULES):
        for name in module.__all__:
            yield module.__name__, name
            value, owner = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                yield from _members(owner, value)
            elif inspect.isfunction(value):
                yield from _arguments(owner, value)
    for name in {"world", "core"} & set(dir(bpy.context.scene.hitscan)):
        yield "Scene.hitscan", name


def operators():
    for name in dir(bpy.ops.hitscan):
        yield "bpy.ops.hitscan", name
        for each in stored.declared_in(getattr(bpy.ops.hitscan, name).get_rna_type()):
            yield f"bpy.ops.hitscan.{name}()", each.identifier
            for item in getattr(each, "enum_items", ()):
                yield f"bpy.ops.hitscan.{name}({each.identifier})", item.identifier


def settings():
    """With the defaults and the enums' numbers, by which a file is read."""
    for path, declared in stored.declarations().items():
        path = path.replace(".", ".hitscan.", 1)  # noqa: PLW2901
        group, _, name = path.rpartition(".")
        default = stored.default_of(declared)
        parts = default if isinstance(default, list) else [default]
        words = [f"{each:.6g}" if isinstance(each, float) else str(each) for each in parts]
        yield group, f"{name}={','.join(words if len(set(words)) > 1 else words[:1])}"
        for item in getattr(declared, "enum_items", ()):
            yield path, f"{item.identifier}={item.value}"


def flags(parser=None, words="hitscan"):
    for action in (parser or make_parser("hitscan")[0])._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield words, name
                yield from flags(inner, f"{words} {name}")
        for flag in action.option_strings:
            yield words, flag
            yield from ((f"{words} {flag}", str(each)) for each in action.choices or ())


def fields(owner, document):
    """Of a JSON document, at any depth."""
    if isinstance(document, list):
        for each in document:
            yield from fields(f"{owner}[]", each)
    elif isinstance(document, dict):
        for name, value in document.items():
            yield owner, name
            yield from fields(f"{owner}.{name}", value)


def as_text(pairs):
    owners = {}
    for owner, name in sorted(pairs):
        owners.setdefault(owner, []).append(name)
    return "".join(f"{owner}: {' '.join(names)}\n" for owner, names in owners.items())


def from_text(text):
    lines = (line.split(": ", 1) for line in text.splitlines())
    return {(owner, name) for owner, names in lines for name in names.split()}
