"""Save the record of the stored format: a small file in which every setting is used.

The oldest Blender that Hitscan supports saves it. Beside it go the values that it must be read as.
The record of a format that has been released is never made again: raise FORMAT_VERSION instead.
"""

import itertools
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import environments
from environments import ROOT

_SHAPES = "BOX", "SPHERE", "CAPSULE", "CYLINDER", "HULL", "MESH", "VOXELS"


def _use_features() -> None:
    """What only Hitscan's own operators can store."""
    import bpy

    from reference.scenes import cube, link, select

    scene, operators = bpy.context.scene, bpy.ops.hitscan
    scene.frame_end, scene.hitscan.lighting.probe_samples = 4, 16
    scene.hitscan.lighting.image_size = scene.hitscan.lighting.samples = 2
    cube("Floor", (0, 0, -2), scale=(20, 4, 0.5))
    for index, shape in enumerate(_SHAPES):
        prop = cube(shape.title(), (4 * index - 12, 0, 0), scale=(0.5, 0.5, 1))
        prop.data.materials.append(bpy.data.materials.get("Wood") or bpy.data.materials.new("Wood"))
        select(prop)
        operators.convert_to_colliders(shape=shape, cell_size=0.5)
    operators.mark_chunk(chunk=(1, 2, 3), loaded=False)

    cube("Adopted", (0, 8, 0))
    cube("UBX_Adopted", (0, 8, 0), use_fake_user=True)
    operators.adopt_colliders()
    operators.lay_trace(start=(-12, 0, 5), end=(-12, 0, -5))
    operators.add_marker(kind="START")
    bpy.context.object.location = 0, 3, -1.5

    scene.hitscan.lighting.disc = True
    operators.set_sky()
    operators.add_probes(kind="GRID")
    bpy.context.object.hitscan.probes.counts = 2, 1, 1
    operators.bake_probes()
    select(bpy.data.objects["Adopted"])
    scene.hitscan.lighting.bake, scene.hitscan.lighting.target = "OCCLUSION", "IMAGE"
    operators.bake_surfaces()

    baked = cube("Baked", (0, -8, 3))
    baked.keyframe_insert("scale", frame=1)
    baked.animation_data.action_blend_type = "COMBINE"
    select(baked)
    operators.convert_to_colliders(shape="BOX")
    operators.bake_simulation(selected_only=True)
    cube("Stepped", (8, -8, 3)).hitscan.body.motion = "DYNAMIC"
    scene.frame_set(2)
    operators.step()
    link("Settings")
    link("Sun", bpy.data.lights.new("Sun", "SUN"))


def _other_value(declared: Any, serial: int) -> Any:
    """Not the default, and where it can be, not that of any other setting."""
    import bpy

    if declared.type == "POINTER":
        return getattr(bpy.data, f"{declared.fixed_type.identifier.lower()}s")[-1]
    if declared.type == "BOOLEAN":
        return not declared.default
    if declared.type == "ENUM":
        return next(
            each.identifier
            for each in declared.enum_items[:][::-1]
            if each.identifier != declared.default
        )
    if declared.type == "STRING":
        names = {"channel": "Camera", "profile": "Ragdoll", "object_type": "Vehicle"}
        return names.get(declared.identifier.removeprefix("response_"), f"Étoile {serial}")

    def beside(usual: float) -> float:
        step = 1 if declared.type == "INT" else serial / 1024
        return usual + step if usual + step <= declared.hard_max else usual - step

    return [*map(beside, declared.default_array)] if declared.is_array else beside(declared.default)


def _use_the_rest() -> None:
    """The object's settings go on an empty of their own, where they change nothing."""
    import bpy

    from reference import stored

    data, declared, serials = bpy.data, stored.declarations(), itertools.count(1)
    owners = {
        "Scene": data.scenes,
        "Object": [data.objects["Settings"]],
        "Material": data.materials,
    }
    for path in stored.unused(stored.changed_settings()):
        owner, *groups, name = path.split(".")
        group = owners[owner][0].hitscan
        for each in groups:
            group = getattr(group, each)
            if isinstance(group, bpy.types.bpy_prop_collection):
                group = group[0] if group else group.add()
        if "responses" in groups:
            group.name = "Camera"
        if name != "known_as":
            setattr(group, name, _other_value(declared[path], next(serials)))
    # An object's own profile has these only because it is of the same type as a scene's.
    data.objects["Settings"].hitscan.custom.known_as = "Own"


def main() -> None:
    """Write the two files."""
    sys.path[:0] = [str(ROOT / "addon"), str(ROOT / "tests")]
    import bpy

    import hitscan
    from hitscan.scene import handlers
    from hitscan.scene.common import versions
    from reference import stored

    hitscan.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    _use_features()
    versions.stamp_all()
    _use_the_rest()
    versions.stamp_all()
    bpy.context.view_layer.update()
    handlers.unregister()  # so a simulation is under way in it, as in a file that was recovered
    bpy.context.preferences.filepaths.save_version = 0
    bpy.context.scene.render.filepath = "//"
    for space in (area.spaces.active for screen in bpy.data.screens for area in screen.areas):
        if space.type == "FILE_BROWSER":
            space.params.directory = b"//"

    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/plain.blend", compress=False, copy=True)
        content = Path(folder, "plain.blend").read_bytes()
    for place in (folder, ROOT, Path.home(), sys.prefix):
        if os.fsencode(place) in content:
            sys.exit(f"The file would hold the path {place}")
    path = stored.RECORDS / f"format_{versions.FORMAT_VERSION}.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True, copy=True)
    lines = (
        json.dumps([owner, name, settings])
        for owner, holders in stored.changed_settings().items()
        for name, settings in holders.items()
    )
    path.with_suffix(".jsonl").write_text("\n".join(lines) + "\n")
    hitscan.unregister()


if __name__ == "__main__":
    if sys.argv[1:] != ["--ready"]:
        sys.exit(environments.run(environments.environment("4.2"), __file__, "--ready"))
    main()
