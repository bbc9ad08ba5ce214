"""Writing a Godot text scene that places exported assets and markers."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..local_nodes import Y_UP
from ..placements import Placement


def _literal(value: Any) -> str:
    """Return a JSON value as Godot's text format has it, in which a string's text stays text."""
    return json.dumps(value, ensure_ascii=False)


def _transform(placement: Placement) -> str:
    matrix = Y_UP @ placement.pose @ np.diag([*placement.scale, 1]) @ Y_UP.T
    numbers = np.concatenate([matrix[:3, :3], matrix[:3, 3]], axis=None).round(9) + 0.0
    return f"Transform3D({', '.join(map(repr, numbers.tolist()))})"


def write_level_scene(path: Path, placements: dict[str, Placement]) -> None:
    """Write a scene with a node for each placement, under its exported name.

    The assets' files must lie beside it.
    """
    files = dict.fromkeys(each.file for each in placements.values() if each.file)
    ids = {file: _literal(str(number)) for number, file in enumerate(files, 1)}
    lines = ["[gd_scene format=3]", ""]
    lines += [f'[ext_resource type="PackedScene" path={_literal(e)} id={ids[e]}]' for e in files]
    lines += ["", f'[node name={_literal(path.stem)} type="Node3D"]']
    for name, each in placements.items():
        if each.file:
            details = f'parent="." instance=ExtResource({ids[each.file]})'
        else:
            details = f'type="Marker3D" parent="." groups=[{_literal(each.kind)}]'
        lines += ["", f"[node name={_literal(name)} {details}]", f"transform = {_transform(each)}"]
        metadata = each.properties and each.properties | {"extras": each.properties}
        lines += [
            f"metadata/{key} = {_literal(value)}"
            for key, value in metadata.items()
            if key.isascii() and key.isidentifier()
        ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
