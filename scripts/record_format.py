"""Save the record of the stored format: a small .blend file in which every setting is used.

The file is saved by the oldest Blender that Hitscan supports. A .jsonl file beside it lists the
values that must be read from it. Never record a released format again: raise FORMAT_VERSION
instead.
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


def _run_operators() -> None:
    """Fill the open file with the data that only Hitscan's own operators can store."""
    import bpy

    from hitscan import jobs
    from hitscan.steps import complete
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
    bpy.context.view_layer.update()
    scene.hitscan.checks.jump_height, scene.hitscan.checks.speed = 1.25, 4.5
    session = complete(jobs.character.play.start_playing(bpy.context, "START", None))
    session.keys.right = 1
    session.advance(0.2)
    session.keep(bpy.context, keeps_route=True)

    scene.hitscan.lighting.disc = True
    operators.set_sky()
    operators.add_probes(kind="GRID")
    bpy.context.object.hitscan.probes.counts = 2, 1, 1
    operators.bake_probes()
    select(bpy.data.objects["Adopted"])
    scene.hitscan.lightmap.texel_density, scene.hitscan.lightmap.selected_only = 2, True
    operators.bake_lightmap()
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
    select(link("Rig", bpy.data.armatures.new("Rig")))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.context.object.data.edit_bones.new("Bone").tail = 0, 0, 1
    bpy.ops.object.mode_set(mode="OBJECT")
    link("Settings")
    link("Sun", bpy.data.lights.new("Sun", "SUN"))


def _non_default_value(rna_property: Any, serial: int) -> Any:
    """Return a value for an RNA property that differs from the property's default.

    `serial` makes the value differ from those of other settings, where the type allows that.
    """
    import bpy

    if rna_property.type == "POINTER":
        return getattr(bpy.data, f"{rna_property.fixed_type.identifier.lower()}s")[-1]
    if rna_property.type == "BOOLEAN":
        return not rna_property.default
    if rna_property.type == "ENUM":
        return next(
            each.identifier
            for each in rna_property.enum_items[:][::-1]
            if each.identifier != rna_property.default
        )
    if rna_property.type == "STRING":
        names = {"channel": "Camera", "profile": "Ragdoll", "object_type": "Vehicle"}
        return names.get(rna_property.identifier.removeprefix("response_"), f"Étoile {serial}")

    def beside(default: float) -> float:
        step = 1 if rna_property.type == "INT" else serial / 1024
        return default + step if default + step <= rna_property.hard_max else default - step

    return (
        [*map(beside, rna_property.default_array)]
        if rna_property.is_array
        else beside(rna_property.default)
    )


def _set_unused_settings() -> None:
    """Give a non-default value to every stored setting that the open file does not yet use.

    Object settings go on the empty named "Settings", where they affect nothing.
    """
    import bpy

    from reference import stored

    data, declared, serials = bpy.data, stored.declarations(), itertools.count(1)
    owners = {
        "Scene": data.scenes,
        "Object": [data.objects["Settings"]],
        "Material": data.materials,
        "PoseBone": stored.pose_bones(),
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
            setattr(group, name, _non_default_value(declared[path], next(serials)))
    # An object's custom profile has `known_as` only because it shares a scene profile's type.
    data.objects["Settings"].hitscan.custom.known_as = "Own"


def main() -> None:
    """Write the present format's .blend and .jsonl files to tests/reference/records."""
    sys.path[:0] = [str(ROOT / "addon"), str(ROOT / "tests")]
    import bpy

    import hitscan
    from hitscan.scene import handlers
    from hitscan.scene.common import versions
    from reference import stored

    hitscan.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    _run_operators()
    versions.write_format_versions()
    _set_unused_settings()
    versions.write_format_versions()
    bpy.context.view_layer.update()
    handlers.unregister()  # so the file is saved in mid-simulation, like a recovered autosave
    bpy.context.preferences.filepaths.save_version = 0
    bpy.context.scene.render.filepath = "//"
    for space in (area.spaces.active for screen in bpy.data.screens for area in screen.areas):
        if space.type == "FILE_BROWSER":
            space.params.directory = b"//"

    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/plain.blend", compress=False, copy=True)
        content = Path(folder, "plain.blend").read_bytes()
    for local_path in (folder, ROOT, Path.home(), sys.prefix):
        if os.fsencode(local_path) in content:
            sys.exit(f"The file would hold the path {local_path}")
    path = stored.RECORDS / f"format_{versions.FORMAT_VERSION}.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True, copy=True)
    lines = (
        json.dumps([owner, name, settings])
        for owner, data_blocks in stored.changed_settings().items()
        for name, settings in data_blocks.items()
    )
    path.with_suffix(".jsonl").write_text("\n".join(lines) + "\n")
    hitscan.unregister()


if __name__ == "__main__":
    if sys.argv[1:] != ["--ready"]:
        sys.exit(environments.run(environments.ensure_environment("4.2"), __file__, "--ready"))
    main()
