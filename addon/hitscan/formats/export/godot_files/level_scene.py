"""Writing a Godot text scene that places exported assets and markers, and joins them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ....core.runtime.arrays import Array
from ..level_joints import LevelJoint
from ..lightmaps import LevelLighting
from ..local_nodes import Y_UP
from ..placements import Placement
from .joints import godot_joint

LIGHTMAP_NODE = "Baked Light"
"""The name of the LightmapGI. No exported name has a space, so none can clash with it."""

GI_MODE_DYNAMIC = 2
"""The `gi_mode` with which a mesh that has no lightmap is lit by the probes."""


def literal(value: Any) -> str:
    """Return a JSON value as Godot's text format has it, in which a string's text stays text."""
    return json.dumps(value, ensure_ascii=False)


def transform_literal(matrix: Array) -> str:
    """Return a 4x4 matrix as a Transform3D in Godot's text format."""
    numbers = np.concatenate([matrix[:3, :3], matrix[:3, 3]], axis=None).round(9) + 0.0
    return f"Transform3D({', '.join(map(repr, numbers.tolist()))})"


def _joint_lines(name: str, joint: LevelJoint) -> list[str]:
    """Return the lines of the node for a joint between two placed assets."""
    found = godot_joint(joint.joint)
    bodies = (joint.b, joint.a) if found.is_swapped else (joint.a, joint.b)
    a, b = (literal("/".join(("..", each.placement, *each.path))) for each in bodies)
    return [
        f'[node name={literal(name)} type={literal(found.type)} parent="."]',
        f"transform = {transform_literal(Y_UP @ found.frames[0])}",
        f"node_a = NodePath({a})",
        f"node_b = NodePath({b})",
        *(f"{key} = {literal(value)}" for key, value in found.properties.items()),
    ]


def _lighting_lines(lighting: LevelLighting) -> Iterator[str]:
    """Yield the lines that add the lightmap's scene, and give the other meshes to the probes."""
    for placement, (*above, name), _ in lighting.unlit:
        parent = literal("/".join((placement, *above)))
        yield from ("", f"[node name={literal(name)} parent={parent}]")
        yield f"gi_mode = {GI_MODE_DYNAMIC}"
    yield from ("", f'[node name="{LIGHTMAP_NODE}" parent="." instance=ExtResource("light")]')


def write_level_scene(
    path: Path,
    placements: dict[str, Placement],
    joints: dict[str, LevelJoint],
    lighting: LevelLighting | None,
) -> None:
    """Write a scene with a node for each placement and each joint, under its exported name.

    The assets' files must lie beside it.
    """
    files = dict.fromkeys(each.file for each in placements.values() if each.file)
    ids = {file: literal(str(number)) for number, file in enumerate(files, 1)}
    lines = ["[gd_scene format=3]", ""]
    lines += [f'[ext_resource type="PackedScene" path={literal(e)} id={ids[e]}]' for e in files]
    if lighting:
        scene = literal(f"{lighting.name}.tscn")
        lines += [f'[ext_resource type="PackedScene" path={scene} id="light"]']
    lines += ["", f'[node name={literal(path.stem)} type="Node3D"]']
    for name, each in placements.items():
        if each.file:
            details = f'parent="." instance=ExtResource({ids[each.file]})'
        else:
            details = f'type="Marker3D" parent="." groups=[{literal(each.kind)}]'
        transform = transform_literal(Y_UP @ each.pose @ np.diag([*each.scale, 1]) @ Y_UP.T)
        lines += ["", f"[node name={literal(name)} {details}]", f"transform = {transform}"]
        metadata = each.properties and each.properties | {"extras": each.properties}
        lines += [
            f"metadata/{key} = {literal(value)}"
            for key, value in metadata.items()
            if key.isascii() and key.isidentifier()
        ]
    lines += [line for each in joints.items() for line in ("", *_joint_lines(*each))]
    lines += _lighting_lines(lighting) if lighting else ()
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
