"""The engines, and what each can take."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from ...errors import InputError

Kind: TypeAlias = Literal["box", "sphere", "capsule", "cylinder", "hull", "mesh"]

PREFIXES: dict[Kind, str] = {
    "box": "UBX",
    "sphere": "USP",
    "capsule": "UCP",
    "hull": "UCX",
    "mesh": "UMC",
}
"""How a collider's name begins in an FBX file. Unreal knows all but the last."""


@dataclass(frozen=True)
class Engine:
    """What an export is for."""

    name: Literal["unreal", "godot", "unity", "usd"]
    suffix: str
    primitives: frozenset[Kind]
    """Any other primitive becomes a hull."""
    max_hull_vertices: int | None
    follows_omi: bool = False
    """Whether a glTF capsule is measured as the specification says, and not as Godot reads it."""


_COMMON: frozenset[Kind] = frozenset({"box", "sphere"})
_ALL: frozenset[Kind] = _COMMON | {"capsule", "cylinder"}

_ENGINES = (
    Engine("unreal", ".fbx", _COMMON | {"capsule"}, 255),
    Engine("godot", ".glb", _COMMON, 255),
    Engine("unity", ".fbx", _COMMON | {"capsule"}, 129),  # n vertices make 2n - 4 triangles
    Engine("usd", ".usdc", _ALL, None),
)


def engine_named(name: str, round_shapes: str = "hull") -> Engine:
    """An engine. For Godot, capsules and cylinders go as "hull", or by "godot" or "omi" rules."""
    engine = next((each for each in _ENGINES if each.name == name), None)
    if engine is None:
        known = ", ".join(each.name for each in _ENGINES)
        raise InputError(f"unknown engine {name!r}; the known ones are {known}")
    if engine.name == "godot" and round_shapes != "hull":
        return replace(engine, primitives=_ALL, follows_omi=round_shapes == "omi")
    return engine
