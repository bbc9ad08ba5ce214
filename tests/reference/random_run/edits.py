"""What an artist does to a scene with Blender's own tools. Each takes a `random.Random`."""

import bmesh
import bpy

from ..scenes import instance
from .values import settings_in, value_for

_CROWD = 45
"""Objects. With more, things are deleted faster than they are made."""


def _try(operator, **options):
    if operator.poll():
        operator(**options)


def _spot(chance, reach=2.5):
    return [chance.uniform(-reach, reach), chance.uniform(-reach, reach), chance.uniform(0, reach)]


def _active():
    return bpy.context.view_layer.objects.active


def _listed():
    bpy.context.view_layer.update()
    return sorted(bpy.context.view_layer.objects, key=lambda each: each.name)


def choose(chance):
    """Select a few objects. A mesh is the likeliest to be active."""
    shown = [each for each in _listed() if each.visible_get()]
    if bpy.context.mode != "OBJECT" or not shown:
        return
    chosen = chance.sample(shown, min(chance.choice([1, 1, 2, 3]), len(shown)))
    meshes = [each for each in shown if each.type == "MESH"]
    with_settings = [each for each in shown if each.is_property_set("hitscan")]
    chosen[0] = chance.choice(chance.choice([meshes, meshes, with_settings, shown]) or shown)
    for each in shown:
        each.select_set(each in chosen)
    bpy.context.view_layer.objects.active = chosen[0]


def add(chance):
    if bpy.context.mode != "OBJECT":
        return
    kits = [each for each in bpy.data.collections if each.name.startswith("Kit")]
    if kits and chance.random() < 0.2:
        instance(kits[0], location=_spot(chance))
        return
    bpy.ops.mesh.primitive_cube_add(size=chance.uniform(0.3, 1), location=_spot(chance))
    if chance.random() < 0.4:
        _active().hitscan.body.motion = "DYNAMIC"


def delete(chance):
    _try(bpy.ops.object.delete, use_global=chance.random() < 0.5)
    while len(bpy.data.objects) > _CROWD and bpy.context.mode == "OBJECT":
        bpy.data.objects.remove(chance.choice(bpy.data.objects[:]))


def duplicate(chance):
    if bpy.context.mode == "OBJECT":
        _try(bpy.ops.object.duplicate, linked=chance.random() < 0.5)
        move(chance)


def rename(chance):
    data = bpy.data
    named = chance.choice([*data.objects, *data.materials, bpy.context.view_layer])
    other = chance.choice(data.objects.keys() or ["Crate"])
    named.name = chance.choice([other, f"UBX_{other}", f"{other}-col", "Étoile 星", "Thing"])


def move(chance):
    for each in bpy.context.selected_objects:
        each.location = _spot(chance, 0.5 if each.parent else 2.5)
        each.rotation_euler.z += chance.uniform(-1, 1)


def scale(chance):
    if _active():
        _active().scale[chance.randrange(3)] = chance.choice([0.5, 0.5, 1, 1, 1.5, -1, 0])


def apply_transform(_chance):
    _try(bpy.ops.object.transform_apply, isolate_users=True)


def parent(chance):
    if chance.random() < 0.6:
        _try(bpy.ops.object.parent_set, keep_transform=True)
    else:
        _try(bpy.ops.object.parent_clear, type="CLEAR_KEEP_TRANSFORM")


def join(chance):
    _try(chance.choice([bpy.ops.object.join, bpy.ops.object.duplicates_make_real]))


def hide(chance):
    listed = _listed() if bpy.context.mode == "OBJECT" else []
    hidden = [each for each in listed if each.hide_get() or each.hide_viewport]
    for each in hidden if chance.random() < 0.4 else ():
        each.hide_viewport = False
        each.hide_set(False)
    for each in chance.sample(listed, min(1, len(listed))):
        if chance.random() < 0.5:
            each.hide_set(True)
        else:
            each.hide_viewport = True


def regroup(chance):
    """Move the selection to a collection, or exclude or include one."""
    if bpy.context.mode != "OBJECT":
        return
    layers = bpy.context.view_layer.layer_collection.children
    if layers and chance.random() < 0.5:
        layer = chance.choice(layers[:])
        layer.exclude = not layer.exclude
        return
    group = layers[0].collection if layers else bpy.data.collections.new("Group")
    if not layers:
        bpy.context.scene.collection.children.link(group)
    for each in bpy.context.selected_objects:
        for former in each.users_collection:
            former.objects.unlink(each)
        group.objects.link(each)


def change_mode(chance):
    active = _active()
    modes = {"MESH": ["EDIT", "EDIT", "SCULPT", "WEIGHT_PAINT"], "ARMATURE": ["EDIT", "POSE"]}
    wanted = chance.choice(modes.get(active.type, ["EDIT"])) if active and active.data else "OBJECT"
    if active and active.type not in {"LIGHT", "CAMERA"}:
        _try(bpy.ops.object.mode_set, mode=wanted if active.mode == "OBJECT" else "OBJECT")


def leave_mode(_chance):
    if bpy.context.mode != "OBJECT":
        _try(bpy.ops.object.mode_set, mode="OBJECT")


def reshape(chance):
    """Move one vertex, in Edit Mode or as a script would."""
    mesh = _active().data if _active() and _active().type == "MESH" else None
    if mesh is None:
        return
    vertices = list(bmesh.from_edit_mesh(mesh).verts if mesh.is_editmode else mesh.vertices)
    if vertices:
        chance.choice(vertices).co.z += chance.uniform(-0.3, 0.3)
    if mesh.is_editmode:
        bmesh.update_edit_mesh(mesh)
    else:
        mesh.update()


def modify(chance):
    active = _active()
    if active and active.type == "MESH":
        if active.modifiers:
            active.modifiers.remove(active.modifiers[-1])
        else:
            active.modifiers.new("Modifier", chance.choice(["ARRAY", "SOLIDIFY", "TRIANGULATE"]))


def paint(chance):
    """Give an object a material, or delete one."""
    materials = bpy.data.materials
    if materials and chance.random() < 0.2:
        materials.remove(chance.choice(materials[:]))
    elif _active() and _active().type == "MESH":
        _active().active_material = chance.choice([*materials[:2], None]) or materials.new("Paint")


def animate(chance):
    if _active():
        _active().keyframe_insert("location", frame=chance.randint(1, 8))


def make_rigid(_chance):
    if _active() and _active().type == "MESH":
        rigid = bpy.ops.rigidbody
        _try(rigid.object_remove if _active().rigid_body else rigid.object_add)


def change_frame(chance):
    bpy.context.scene.frame_set(chance.randint(1, 8))


def change_units(chance):
    bpy.context.scene.unit_settings.scale_length = chance.choice([1, 1, 0.5, 1.25])


def _change_one(chance, owner):
    group, declared = chance.choice(list(settings_in(owner.hitscan)))
    is_shape = declared.identifier == "shape" and group == owner.hitscan
    if not is_shape or group.shape != "NONE":
        setattr(group, declared.identifier, value_for(chance, declared))


def change_settings(chance):
    owners = [bpy.context.scene, *bpy.context.selected_objects, *bpy.data.materials[:1]]
    for _ in range(4):
        _change_one(chance, chance.choice(owners))


WEIGHTS = {
    **dict.fromkeys([add, delete, move, change_frame, rename, duplicate, change_mode], 3),
    **dict.fromkeys([scale, apply_transform, parent, join, hide, regroup, modify, paint], 1),
    **dict.fromkeys([animate, make_rigid, change_units], 0.5),
    reshape: 2,
    change_settings: 6,
}
