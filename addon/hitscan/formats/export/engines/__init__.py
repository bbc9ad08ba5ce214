"""The list of engines that Hitscan exports for. Each has a module of its name in this package.

An engine's entry in `ENGINES` holds what the panel and the command line need, and importing it
does not load the core. Its module holds the rest: layout, names, limits, writing and read-back.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from ....errors import InputError
from ...folder import OutputFolder
from ..unity_script import install_lightmap_script, install_unity_script

if TYPE_CHECKING:
    from ....core import CollisionSettings
    from .base import Engine


class FileFormat(Enum):
    """A file format that one of Blender's exporters writes. Its value is the file suffix."""

    FBX = ".fbx"
    GLB = ".glb"
    USD = ".usdc"


@dataclass(frozen=True)
class EngineInfo:
    """The facts about an export engine that are needed before its module is loaded."""

    name: str
    """The word after `--engine`, and the module's name. In capitals, it is the enum item."""
    label: str
    description: str
    """The tooltip of the engine's item in the Export panel."""
    number: int
    """The number under which a .blend stores this choice. Never change or reuse one."""
    file_format: FileFormat
    allows_single_file: bool = True
    """Whether several assets in one file all keep their collision."""
    has_round_shapes_option: bool = False
    """Whether the `round_shapes` setting applies to this engine."""
    has_player: bool = False
    """Whether an export can include the player, so that the level runs."""
    install_script: Callable[[OutputFolder], tuple[Path, list[str]]] | None = None
    """A function that writes the editor script that a project needs once, and returns its path and
    any warnings. It is None if the engine needs no script."""
    install_lightmap_script: Callable[[OutputFolder], tuple[Path, list[str]]] | None = None
    """The same for a script that only an export with a lightmap needs."""


ENGINES = {
    info.name: info
    for info in (
        EngineInfo(
            "unreal",
            "Unreal",
            "An FBX file for each asset, with UBX, USP, UCP and UCX colliders",
            number=0,
            file_format=FileFormat.FBX,
            allows_single_file=False,
        ),
        EngineInfo(
            "godot",
            "Godot",
            "Binary glTF that arrives with its bodies, materials, layers and skeletons",
            number=1,
            file_format=FileFormat.GLB,
            has_round_shapes_option=True,
            has_player=True,
        ),
        EngineInfo(
            "unity",
            "Unity",
            "FBX, and an editor script that makes the collider components",
            number=2,
            file_format=FileFormat.FBX,
            install_script=install_unity_script,
            install_lightmap_script=install_lightmap_script,
        ),
        EngineInfo(
            "usd",
            "USD",
            "A stage with UsdPhysics colliders and materials",
            number=3,
            file_format=FileFormat.USD,
        ),
    )
}
"""Every export engine by name, in the order of the panel's menu. The first is the default."""


def engine_info(name: str) -> EngineInfo:
    """Return the entry of the export engine called `name`, or raise `InputError` if it has none."""
    if name not in ENGINES:
        raise InputError(f"unknown engine {name!r}; the known ones are {', '.join(ENGINES)}")
    return ENGINES[name]


def load_engine(name: str, collision: "CollisionSettings", round_shapes: str = "exact") -> "Engine":
    """Import the module of the engine called `name`, and return an instance of its `Engine` class.

    `collision` has the scene's channels and profiles, and `round_shapes` is the export setting of
    that name. An unknown engine raises `InputError`.
    """
    info = engine_info(name)
    engine_class: type[Engine] = importlib.import_module(f".{name}", __package__).ENGINE
    return engine_class(info, collision, round_shapes)
