"""Writing a Godot scene that holds a level and the player, and a project that runs it."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from ....core import Player
from ....core.runtime.arrays import Array
from ...folder import OutputFolder

PLAYER_SCRIPT = Path(__file__).with_name("hitscan_player.gd")
_PROJECT = "project.godot"

_SCENE = """[gd_scene format=3]

[ext_resource type="PackedScene" path={level} id="1"]
[ext_resource type="Script" path="{script}" id="2"]

[sub_resource type="Environment" id="1"]
background_mode = 1
background_color = Color(0.45, 0.6, 0.8, 1)
ambient_light_source = 2
ambient_light_color = Color(0.6, 0.6, 0.65, 1)

[node name="Play" type="Node3D"]

[node name="Level" parent="." instance=ExtResource("1")]

[node name="Environment" type="WorldEnvironment" parent="."]
environment = SubResource("1")

{sun}[node name="Player" type="CharacterBody3D" parent="."]
position = Vector3({x}, {z}, {negated_y})
rotation = Vector3(0, {yaw}, 0)
script = ExtResource("2")
{properties}
"""

_SUN = """[node name="Sun" type="DirectionalLight3D" parent="."]
rotation = Vector3(-0.9, 0.6, 0)

"""


class Spawn(NamedTuple):
    """A player, with where it begins and what stops it."""

    player: Player
    feet: Array
    yaw: float
    """The angle about Z, in radians, from facing along Y."""
    mask: int
    """The collision mask of the player's channel."""
    kill_z: float


def player_properties(player: Player, mask: int) -> dict[str, Any]:
    """Return the properties of a CharacterBody3D with `PLAYER_SCRIPT` that make it a player."""
    rules, names = player.rules, ("radius", "height", "step_height", "jump_height", "crouch_height")
    return {name: getattr(player, name) for name in (*names, "speed")} | {
        "gravity": rules.gravity,
        "acceleration": rules.acceleration if rules.acceleration < math.inf else 0.0,
        "friction": rules.friction,
        "air_control": rules.air_control,
        "floor_max_angle": math.radians(player.max_slope),
        "floor_constant_speed": rules.keeps_speed_on_slopes,
        "wall_min_slide_angle": rules.min_wall_slide_angle,
        "collision_mask": mask,
    }


def write_player_scene(
    folder: OutputFolder, level: Path, spawn: Spawn, *, is_lit: bool = False
) -> tuple[list[Path], list[str]]:
    """Write a scene of a `level` in the folder and its player. Return the files, and any warning.

    A folder that is in no Godot project is made one, whose main scene that is. A project that is
    there already is never changed. The scene gets a sun, unless the level `is_lit` by a lightmap.
    """
    name, (x, y, z) = f"{level.stem}_play.tscn", spawn.feet.tolist()
    values = player_properties(spawn.player, spawn.mask) | {"kill_height": spawn.kill_z}
    contents = {
        PLAYER_SCRIPT.name: PLAYER_SCRIPT.read_text(encoding="utf-8"),
        name: _SCENE.format(
            level=json.dumps(level.name, ensure_ascii=False),
            script=PLAYER_SCRIPT.name,
            sun="" if is_lit else _SUN,
            x=x,
            z=z,
            negated_y=-y,
            yaw=spawn.yaw,
            properties="\n".join(f"{key} = {json.dumps(value)}" for key, value in values.items()),
        ),
    }
    main_scene = f"run/main_scene={json.dumps(f'res://{name}', ensure_ascii=False)}"
    folders, warnings = (folder.path.resolve(), *folder.path.resolve().parents), []
    project = next((each / _PROJECT for each in folders if (each / _PROJECT).is_file()), None)
    if project is None:
        contents[_PROJECT] = (
            f"config_version=5\n\n[application]\n\n{main_scene}\n\n"
            '[physics]\n\n3d/physics_engine="Jolt Physics"\n'
        )
    elif name.encode() not in project.read_bytes():
        warnings.append(f"{project} keeps its own main scene: open {name} and press F6 to play")
    for file_name, text in contents.items():
        with folder.atomic_write(file_name) as draft:
            draft.write_text(text, encoding="utf-8", newline="\n")
    return [folder.path / each for each in contents], warnings
