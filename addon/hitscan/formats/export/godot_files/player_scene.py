"""Writing a Godot scene that holds a level and the player, and a project that runs it."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....core import Player
from ....core.runtime.arrays import Array
from ....errors import InputError
from ...folder import OutputFolder
from ...png import encode_png
from ..bundled import read_bundled
from .import_settings import settings_path

PLAYER_SCRIPT = Path(__file__).with_name("hitscan_player.gd")
_PROJECT = "project.godot"

_SCENE = """[gd_scene format=3]

[ext_resource type="PackedScene" path={level} id="1"]
[ext_resource type="Script" path="{script}" id="2"]
{background}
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

_PLAIN_BACKGROUND = """
[sub_resource type="Environment" id="1"]
background_mode = 1
background_color = Color(0.45, 0.6, 0.8, 1)"""

_SKY_BACKGROUND = """[ext_resource type="Texture2D" path={image} id="3"]

[sub_resource type="PanoramaSkyMaterial" id="2"]
panorama = ExtResource("3")

[sub_resource type="Sky" id="3"]
sky_material = SubResource("2")

[sub_resource type="Environment" id="1"]
background_mode = 2
sky = SubResource("3")
reflected_light_source = 1"""
"""A sky that is only seen. Its reflections are off, since they would shine indoors too."""

_SKY_SETTINGS = '[remap]\n\nimporter="texture"\n\n[params]\n\ndetect_3d/compress_to=0\n'
"""Import settings that keep the editor from compressing the sky, which would show as blocks."""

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


def write_sky(folder: OutputFolder, level: Path, panorama: Array) -> Path:
    """Write a Blender panorama as the sky for a `level` in the folder, and return the file.

    Blender has +X in the middle of the image, and Godot has it a quarter of the way across. The
    file is a PNG, because the Compatibility renderer takes any sky for sRGB and so darkens an EXR.
    """
    turned = np.roll(panorama, -panorama.shape[1] // 4, axis=1)
    with folder.atomic_write(f"{level.stem}_sky.png") as draft:
        draft.write_bytes(encode_png(turned))
        if not settings_path(folder.path / draft.name).exists():
            settings_path(draft).write_text(_SKY_SETTINGS, encoding="utf-8", newline="\n")
    return folder.path / draft.name


def _names_scene(project: Path, name: str) -> bool:
    """Return whether a project's file mentions a scene, or raise `InputError` if unreadable."""
    try:
        return name.encode() in project.read_bytes()
    except OSError as error:
        raise InputError(f"{project} cannot be read: {error.strerror}") from None


def write_player_scene(
    folder: OutputFolder,
    level: Path,
    spawn: Spawn,
    *,
    is_lit: bool = False,
    sky: Path | None = None,
) -> tuple[list[Path], list[str]]:
    """Write a scene of a `level` in the folder and its player. Return the files, and any warning.

    A folder that is in no Godot project is made one, whose main scene that is. A project that is
    there already is never changed. The scene gets a sun, unless the level `is_lit` by a lightmap.
    Its background is the file `sky` from `write_sky`, or else plain blue.
    """
    name, (x, y, z) = f"{level.stem}_play.tscn", spawn.feet.tolist()
    values = player_properties(spawn.player, spawn.mask) | {"kill_height": spawn.kill_z}
    background = _PLAIN_BACKGROUND
    if sky:
        background = _SKY_BACKGROUND.format(image=json.dumps(sky.name, ensure_ascii=False))
    contents = {
        PLAYER_SCRIPT.name: read_bundled(PLAYER_SCRIPT).decode().replace("\r\n", "\n"),
        name: _SCENE.format(
            level=json.dumps(level.name, ensure_ascii=False),
            script=PLAYER_SCRIPT.name,
            background=background,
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
    elif not _names_scene(project, name):
        warnings.append(f"{project} keeps its own main scene: open {name} and press F6 to play")
    for file_name, text in contents.items():
        with folder.atomic_write(file_name) as draft:
            draft.write_text(text, encoding="utf-8", newline="\n")
    return [folder.path / each for each in contents], warnings
