"""A small level with one of each thing that Hitscan reads, and settings that make jobs quick."""

import bpy

from ..scenes import add, cube, instance, kit, link, scatter

FAST_SETTINGS = {
    "lighting": {
        "sun_size": 32,
        "lamp_size": 32,
        "samples": 2,
        "image_size": 16,
        "sky_size": 8,
        "probe_samples": 16,
        "brdf_size": 8,
    },
    "physics": {"time_limit": 0.3},
    "checks": {"spacing": 0.45},
    "fit": {"max_shapes": 2, "cell_size": 0.4},
}
"""The scene settings that make each job quick, keyed by their group's name."""


def _add_character():
    rig = add(bpy.ops.object.armature_add, "Rig", location=(-2, 2, 0))
    skin = cube("Skin", (0, 0, 0.5), scale=(0.2, 0.2, 0.5), parent=rig)
    skin.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Rig", "ARMATURE").object = rig
    for frame, angle in ((1, 0), (8, 0.5)):
        rig.pose.bones[0].rotation_quaternion.x = angle
        rig.pose.bones[0].keyframe_insert("rotation_quaternion", frame=frame)


def _add_props():
    mesh = bpy.ops.mesh
    add(mesh.primitive_plane_add, "Floor", size=7)
    wall = cube("Wall", (0, 3, 1), scale=(2, 0.1, 1))
    link("Low Wall", wall.data, location=(3, 0, 0.25), scale=(0.1, 1, 0.25))
    crate = add(mesh.primitive_cube_add, "Crate", size=0.8, location=(0, 0, 1))
    crate.data.materials.append(bpy.data.materials.new("Wood"))
    crate.hitscan.body.motion = "DYNAMIC"
    add(mesh.primitive_cube_add, "UCX_Cone", size=0.7, location=(2, 0, 0.4))
    add(mesh.primitive_cone_add, "Cone", vertices=6, radius1=0.4, depth=0.8, location=(2, 0, 0.4))
    pipe = add(bpy.ops.curve.primitive_bezier_curve_add, "Pipe", location=(0, -2, 0.3))
    pipe.data.bevel_depth, pipe.data.bevel_resolution, pipe.data.resolution_u = 0.1, 0, 2
    part = add(mesh.primitive_cube_add, "Part", size=0.5)
    instance(kit(part), location=(-2, 0, 0.25))
    scatter([(2, 2, 0.25), (2, -2, 0.25)], part)


def build():
    """Replace the open file's contents with the test level, and apply `FAST_SETTINGS`."""
    data, scene = bpy.data, bpy.context.scene
    data.batch_remove([*data.objects, *data.collections, *data.materials, *data.actions])
    bpy.context.view_layer.update()
    _add_props()
    _add_character()
    link("Sun", data.lights.new("Sun", "SUN"), rotation_euler=(0.5, 0.3, 0))
    link("Lamp", data.lights.new("Lamp", "POINT"), location=(0, 0, 3))
    lens = data.cameras.new("Camera")
    scene.camera = link("Camera", lens, location=(0, -8, 4), rotation_euler=(1.1, 0, 0))
    _make_jobs_quick(scene)


def load(path):
    """Open a .blend file in place of the test level, and apply `FAST_SETTINGS`.

    Its output folders are reset, so that files are written beside the run's own copy of the file.
    """
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
    _make_jobs_quick(bpy.context.scene)
    for group in (bpy.context.scene.hitscan.export, bpy.context.scene.hitscan.lighting):
        group.property_unset("folder")


def _make_jobs_quick(scene):
    scene.frame_start, scene.frame_end, scene.cursor.location = 1, 8, (-1, -1, 0.1)
    for group, values in FAST_SETTINGS.items():
        for name, value in values.items():
            setattr(getattr(scene.hitscan, group), name, value)
