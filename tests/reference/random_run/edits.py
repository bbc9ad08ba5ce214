"""Random edits to the scene with Blender's own tools. Each edit takes a `random.Random`."""

import bmesh
import bpy

from ..scenes import instance
from .checks import module
from .values import settings_in, value_for

_MAX_OBJECTS = 45
"""The number of objects down to which `delete` thins out the file."""


def _call_if_available(operator, **options):
    if operator.poll():
        operator(**options)


def _random_position(rng, extent=2.5):
    return [rng.uniform(-extent, extent), rng.uniform(-extent, extent), rng.uniform(0, extent)]


def _active():
    return bpy.context.view_layer.objects.active


def _sorted_objects():
    bpy.context.view_layer.update()
    return sorted(bpy.context.view_layer.objects, key=lambda each: each.name)


def select_random(rng):
    """Select a few random visible objects. A mesh is the likeliest to become the active one."""
    shown = [each for each in _sorted_objects() if each.visible_get()]
    if bpy.context.mode != "OBJECT" or not shown:
        return
    chosen = rng.sample(shown, min(rng.choice([1, 1, 2, 3]), len(shown)))
    meshes = [each for each in shown if each.type == "MESH"]
    with_settings = [each for each in shown if each.is_property_set("hitscan")]
    chosen[0] = rng.choice(rng.choice([meshes, meshes, with_settings, shown]) or shown)
    for each in shown:
        each.select_set(each in chosen)
    bpy.context.view_layer.objects.active = chosen[0]


def add(rng):
    """Add a cube, which may be dynamic, or an instance of the kit, at a random position."""
    if bpy.context.mode != "OBJECT":
        return
    kits = [each for each in bpy.data.collections if each.name.startswith("Kit")]
    if kits and rng.random() < 0.2:
        instance(kits[0], location=_random_position(rng))
        return
    bpy.ops.mesh.primitive_cube_add(size=rng.uniform(0.3, 1), location=_random_position(rng))
    if rng.random() < 0.4:
        _active().hitscan.body.motion = "DYNAMIC"


def delete(rng):
    """Delete the selection, and then random objects until at most `_MAX_OBJECTS` remain."""
    _call_if_available(bpy.ops.object.delete, use_global=rng.random() < 0.5)
    while len(bpy.data.objects) > _MAX_OBJECTS and bpy.context.mode == "OBJECT":
        bpy.data.objects.remove(rng.choice(bpy.data.objects[:]))


def duplicate(rng):
    """Duplicate the selection, linked or not, and move the copies."""
    if bpy.context.mode == "OBJECT":
        _call_if_available(bpy.ops.object.duplicate, linked=rng.random() < 0.5)
        move(rng)


def relink(rng):
    """Give the selection the active object's data, or give it data of its own."""
    if rng.random() < 0.6:
        _call_if_available(bpy.ops.object.make_links_data, type="OBDATA")
    else:
        _call_if_available(bpy.ops.object.make_single_user, object=True, obdata=True)


def move_shared_collider(rng):
    """Move a collider of a prop, and assert that the prop's plain linked duplicates follow."""
    colliders_of = module("scene.colliders.ownership").colliders_of
    props = [each for each in _sorted_objects() if _is_plain_prop(each) and colliders_of(each)]
    if props and bpy.context.mode == "OBJECT":
        prop = rng.choice(props)
        rng.choice(colliders_of(prop)).location.z += rng.uniform(0.05, 0.2)
        twins = [e for e in _sorted_objects() if e.data == prop.data and _is_plain_prop(e)]
        found = [[(c.data, c.matrix_basis) for c in colliders_of(each)] for each in twins]
        assert all(each == found[0] for each in found), f"not shared: {twins}"


def _is_plain_prop(candidate):
    """Return whether an object is a mesh that nothing keeps from sharing its colliders."""
    settings = candidate.hitscan if candidate.is_property_set("hitscan") else None
    return (
        candidate.type == "MESH"
        and not (settings and (settings.shape != "NONE" or settings.has_own_colliders))
        and not (candidate.modifiers or candidate.name.startswith(("UBX_", "UCX_")))
        and not any(each.animation_data for each in candidate.children)
    )


def rename(rng):
    """Give a random object, material or view layer a name that may clash or denote a collider."""
    data = bpy.data
    named = rng.choice([*data.objects, *data.materials, bpy.context.view_layer])
    other = rng.choice(data.objects.keys() or ["Crate"])
    named.name = rng.choice([other, f"UBX_{other}", f"{other}-col", "Étoile 星", "Thing"])


def move(rng):
    """Move each selected object to a random position, and rotate it about Z."""
    for each in bpy.context.selected_objects:
        each.location = _random_position(rng, 0.5 if each.parent else 2.5)
        each.rotation_euler.z += rng.uniform(-1, 1)


def scale(rng):
    """Set one axis of the active object's scale to a random value, which may be 0 or negative."""
    if _active():
        _active().scale[rng.randrange(3)] = rng.choice([0.5, 0.5, 1, 1, 1.5, -1, 0])


def apply_transform(_rng):
    _call_if_available(bpy.ops.object.transform_apply, isolate_users=True)


def parent(rng):
    """Parent the selection to the active object, or clear its parents, keeping transforms."""
    if rng.random() < 0.6:
        _call_if_available(bpy.ops.object.parent_set, keep_transform=True)
    else:
        _call_if_available(bpy.ops.object.parent_clear, type="CLEAR_KEEP_TRANSFORM")


def join(rng):
    """Join the selected objects, or make their instances real."""
    _call_if_available(rng.choice([bpy.ops.object.join, bpy.ops.object.duplicates_make_real]))


def hide(rng):
    """Hide one random object, after sometimes showing all those that are hidden."""
    objects = _sorted_objects() if bpy.context.mode == "OBJECT" else []
    hidden = [each for each in objects if each.hide_get() or each.hide_viewport]
    for each in hidden if rng.random() < 0.4 else ():
        each.hide_viewport = False
        each.hide_set(False)
    for each in rng.sample(objects, min(1, len(objects))):
        if rng.random() < 0.5:
            each.hide_set(True)
        else:
            each.hide_viewport = True


def regroup(rng):
    """Move the selection into a collection, or toggle whether a collection is excluded."""
    if bpy.context.mode != "OBJECT":
        return
    layers = bpy.context.view_layer.layer_collection.children
    if layers and rng.random() < 0.5:
        layer = rng.choice(layers[:])
        layer.exclude = not layer.exclude
        return
    group = layers[0].collection if layers else bpy.data.collections.new("Group")
    if not layers:
        bpy.context.scene.collection.children.link(group)
    for each in bpy.context.selected_objects:
        for former in each.users_collection:
            former.objects.unlink(each)
        group.objects.link(each)


def change_mode(rng):
    """Switch the active object from Object Mode to a random other mode, or back."""
    active = _active()
    modes = {"MESH": ["EDIT", "EDIT", "SCULPT", "WEIGHT_PAINT"], "ARMATURE": ["EDIT", "POSE"]}
    wanted = rng.choice(modes.get(active.type, ["EDIT"])) if active and active.data else "OBJECT"
    if active and active.type not in {"LIGHT", "CAMERA"}:
        _call_if_available(
            bpy.ops.object.mode_set, mode=wanted if active.mode == "OBJECT" else "OBJECT"
        )


def leave_mode(_rng):
    if bpy.context.mode != "OBJECT":
        _call_if_available(bpy.ops.object.mode_set, mode="OBJECT")


def reshape(rng):
    """Move one vertex of the active mesh, through BMesh in Edit Mode and directly otherwise."""
    mesh = _active().data if _active() and _active().type == "MESH" else None
    if mesh is None:
        return
    vertices = list(bmesh.from_edit_mesh(mesh).verts if mesh.is_editmode else mesh.vertices)
    if vertices:
        rng.choice(vertices).co.z += rng.uniform(-0.3, 0.3)
    if mesh.is_editmode:
        bmesh.update_edit_mesh(mesh)
    else:
        mesh.update()


def modify(rng):
    """Remove the active mesh's last modifier, or add a random one if it has none."""
    active = _active()
    if active and active.type == "MESH":
        if active.modifiers:
            active.modifiers.remove(active.modifiers[-1])
        else:
            active.modifiers.new("Modifier", rng.choice(["ARRAY", "SOLIDIFY", "TRIANGULATE"]))


def paint(rng):
    """Give the active mesh a material, or delete a random material."""
    materials = bpy.data.materials
    if materials and rng.random() < 0.2:
        materials.remove(rng.choice(materials[:]))
    elif _active() and _active().type == "MESH":
        _active().active_material = rng.choice([*materials[:2], None]) or materials.new("Paint")


def animate(rng):
    """Key the active object's location at a random frame."""
    if _active():
        _active().keyframe_insert("location", frame=rng.randint(1, 8))


def make_rigid(_rng):
    """Give the active mesh one of Blender's rigid bodies, or remove the one that it has."""
    if _active() and _active().type == "MESH":
        rigid = bpy.ops.rigidbody
        _call_if_available(rigid.object_remove if _active().rigid_body else rigid.object_add)


def change_frame(rng):
    bpy.context.scene.frame_set(rng.randint(1, 8))


def change_units(rng):
    bpy.context.scene.unit_settings.scale_length = rng.choice([1, 1, 0.5, 1.25])


def _change_one(rng, owner):
    """Set one random Hitscan setting of `owner`, but never turn an object into a collider."""
    group, rna_property = rng.choice(list(settings_in(owner.hitscan)))
    is_shape = rna_property.identifier == "shape" and group == owner.hitscan
    if not is_shape or group.shape != "NONE":
        setattr(group, rna_property.identifier, value_for(rng, rna_property))


def change_settings(rng):
    """Change up to four Hitscan settings of the scene, the selection or the first material."""
    owners = [bpy.context.scene, *bpy.context.selected_objects, *bpy.data.materials[:1]]
    for _ in range(4):
        _change_one(rng, rng.choice(owners))


WEIGHTS = {
    **dict.fromkeys([add, delete, move, change_frame, rename, duplicate, change_mode], 3),
    **dict.fromkeys([scale, apply_transform, parent, join, hide, regroup, modify, paint], 1),
    **dict.fromkeys([animate, make_rigid, change_units], 0.5),
    **dict.fromkeys([relink, move_shared_collider], 1),
    reshape: 2,
    change_settings: 6,
}
"""The relative probability with which the random run picks each edit."""
