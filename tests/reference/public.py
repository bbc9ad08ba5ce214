"""The names that users rely on. Each function yields pairs of an owner and one name within it."""

import argparse
import importlib
import inspect
import typing

import bpy

from hitscan import core
from hitscan.cli.main import make_parser

from . import stored

_MODULES = "hitscan.core", "hitscan.core.lighting"

_FUNCTIONS = (
    "hitscan.register",
    "hitscan.unregister",
    "hitscan.formats.unreal_ini.read_collision_settings",
)
"""The functions outside those modules that the docs name."""

_INTERNAL = "arrays layers_of look_up parts response_to row slot solid_parts"
_INTERNAL_TO_SHAPES = (
    "add_listener address corners flaw is_empty kind layout nodes pivot slot_of surface_mesh table"
)
"""Members that the core's own modules share, and that are not public."""

_NEVER_MADE = ("Body", "Shape", "Hit", "HitList", "RayHit", "State", "VoxelSnapshot")
"""The classes that scripts are given but never construct. The batch classes are such too."""


def _arguments(owner, function):
    """Yield a function's arguments. Those that can be given by position are numbered."""
    listed = inspect.signature(function).parameters.values()
    for place, each in enumerate(each for each in listed if each.name not in {"self", "cls"}):
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**", each.KEYWORD_ONLY: ""}
        if not each.name.startswith("_"):
            yield f"{owner}()", stars.get(each.kind, f"{place}:") + each.name
        if typing.get_origin(each.annotation) is typing.Unpack:
            [keywords] = typing.get_args(each.annotation)
            yield from ((f"{owner}()", name) for name in keywords.__annotations__)


def _members(owner, kind):
    """Yield a class's public members, with the arguments of its methods and its constructor."""
    ours = [each for each in kind.__mro__ if each.__module__.startswith("hitscan")]
    names = {name for each in ours for name in (*vars(each), *inspect.get_annotations(each))}
    is_shape = any(each.__name__ == "Shape" for each in ours)
    for name in names.difference(_INTERNAL.split(), _INTERNAL_TO_SHAPES.split() * is_shape):
        if not name.startswith("_") and (kind.__name__, name) != ("RayHit", "of"):
            yield owner, name
            if inspect.isroutine(member := getattr(kind, name, None)) and callable(member):
                yield from _arguments(f"{owner}.{name}", member)
    is_made = not (kind.__name__ in _NEVER_MADE or kind.__name__.endswith("Batch"))
    if is_made and not issubclass(kind, BaseException):
        yield from _arguments(owner, kind)


def _attributes():
    """Yield the documented attributes that only an instance has, after finding each on one."""
    down = [(0, 0, 1)], [(0, 0, -1)]
    samples = {
        "HitBatch": (core.World().trace_batch(*down), "trace_start trace_end"),
        "MultiHitBatch": (core.World().trace_multi_batch(*down), "counts hits trace"),
        "VoxelBatch": (core.VoxelGrid(1).cast_batch(*down), "cell time"),
        "lighting.find_texels() result": (
            core.lighting.find_texels([[(0, 0), (1, 0), (0, 1)]], 4),
            "is_used triangles weights",
        ),
    }
    for owner, (sample, names) in samples.items():
        yield from (
            (f"hitscan.core.{owner}", each) for each in names.split() if hasattr(sample, each)
        )


def python():
    """Yield the Python API: functions, classes, their members and their arguments."""
    for module in map(importlib.import_module, _MODULES):
        for name in module.__all__:
            yield module.__name__, name
            value, owner = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                yield from _members(owner, value)
            elif inspect.isfunction(value):
                yield from _arguments(owner, value)
    for path in _FUNCTIONS:
        module, _, name = path.rpartition(".")
        yield module, name
        yield from _arguments(path, getattr(importlib.import_module(module), name))
    yield from _attributes()
    for name in {"world", "core"} & set(dir(bpy.context.scene.hitscan)):
        yield "Scene.hitscan", name


def operators():
    """Yield the operators, their properties, and the items of their enums."""
    for name in dir(bpy.ops.hitscan):
        yield "bpy.ops.hitscan", name
        for each in stored.declared_in(getattr(bpy.ops.hitscan, name).get_rna_type()):
            yield f"bpy.ops.hitscan.{name}()", each.identifier
            for item in getattr(each, "enum_items", ()):
                yield f"bpy.ops.hitscan.{name}({each.identifier})", item.identifier


def settings():
    """Yield the stored settings, with the defaults and enum numbers by which a file is read."""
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
    """Yield the commands, their flags, and the choices of each flag."""
    for action in (parser or make_parser("hitscan")[0])._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield words, name
                yield from flags(inner, f"{words} {name}")
        for flag in action.option_strings:
            yield words, flag
            yield from ((f"{words} {flag}", str(each)) for each in action.choices or ())


def fields(owner, document):
    """Yield the keys of a JSON document, at every depth."""
    if isinstance(document, list):
        for each in document:
            yield from fields(f"{owner}[]", each)
    elif isinstance(document, dict):
        for name, value in document.items():
            yield owner, name
            yield from fields(f"{owner}.{name}", value)


def as_text(pairs):
    """Return the text of the record for some pairs: one sorted line for each owner."""
    owners = {}
    for owner, name in sorted(pairs):
        owners.setdefault(owner, []).append(name)
    return "".join(f"{owner}: {' '.join(names)}\n" for owner, names in owners.items())


def from_text(text):
    """Return the set of (owner, name) pairs that the text of a record lists."""
    lines = (line.split(": ", 1) for line in text.splitlines())
    return {(owner, name) for owner, names in lines for name in names.split()}
