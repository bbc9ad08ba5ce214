"""Adding, finding and removing the empties that store joints.

Importing this module does not load the core.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import bpy
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from ...errors import InputError
from ..assets.constraints import SPAN_TYPES, constraint_objects, is_constraint_object
from ..assets.motion import dynamic_root_of
from ..common.changes import invalidate_lists
from ..common.hierarchy import self_and_ancestors
from ..common.relations import Relations
from ..common.removal import is_quick_to_remove, leave_unused
from ..common.roles import has_stored, is_collider, may_have_faces
from ..common.versions import is_editable, read_only_reason
from . import live

COLLECTION_NAME = "Joints"
"""The name of the collection that holds a scene's new joints."""

CONSTRAINT_TYPES = {
    "FIXED": "FIXED",
    "HINGE": "HINGE",
    "BALL": "POINT",
    "SLIDER": "SLIDER",
    "SIX_AXIS": "GENERIC_SPRING",
    **SPAN_TYPES,
}
"""The type of Blender constraint that stores each kind of joint that Add Joint makes."""


class NewJoint(NamedTuple):
    """A joint that is to be added. With no `first` object it joins `second` to the world."""

    label: str
    """The last word of its name, such as "hinge"."""
    kind: str
    """One of `CONSTRAINT_TYPES`."""
    first: Object | None
    second: Object
    matrix: Matrix
    size: float
    """How large its empty is drawn."""
    settings: dict[str, Any]
    """Values for its rigid body constraint, by their names."""
    extras: dict[str, Any]
    """Values for its `hitscan.joint`."""


def _is_local(collection: Collection) -> bool:
    return not (collection.library or collection.override_library)


def require_room_for_joints(scene: Scene) -> None:
    """Raise `InputError` unless joints can be added to a scene."""
    if reason := read_only_reason(scene):
        raise InputError(f"the scene cannot take joints: {reason}")
    world = scene.rigidbody_world
    if world and world.constraints and not _is_local(world.constraints):
        raise InputError(
            f"the rigid body world's constraints are in '{world.constraints.name}', which is "
            "linked from another file: make that collection local"
        )


def _constraint_collection(scene: Any) -> Collection:
    """Return the collection whose members Blender gives a constraint, and make it if need be.

    A new rigid body world has no bodies, so it moves nothing.
    """
    if scene.rigidbody_world is None:
        with bpy.context.temp_override(scene=scene):
            bpy.ops.rigidbody.world_add()
        created: Any = scene.rigidbody_world
        cache = created.point_cache
        cache.frame_start, cache.frame_end = scene.frame_start, scene.frame_end
    if scene.rigidbody_world.constraints is None:
        scene.rigidbody_world.constraints = bpy.data.collections.new("RigidBodyConstraints")
    collection: Collection = scene.rigidbody_world.constraints
    return collection


def _joint_collection(scene: Scene) -> Collection:
    """Return the scene's collection for joints, if it is shown, or else a new one."""
    for layer in bpy.context.view_layer.layer_collection.children:
        is_named = layer.name.partition(".")[0] == COLLECTION_NAME
        if is_named and _is_local(layer.collection) and layer.is_visible:
            return layer.collection
    collection = bpy.data.collections.new(COLLECTION_NAME)
    scene.collection.children.link(collection)
    return collection


def _fill(empty: Object, joint: NewJoint) -> None:
    """Give a new constraint object a joint's place and settings."""
    is_span = joint.kind in SPAN_TYPES
    empty.matrix_basis = joint.matrix
    if parent := joint.first or (None if is_span else joint.second):
        empty.parent, empty.matrix_parent_inverse = parent, parent.matrix_world.inverted_safe()
    empty.empty_display_size, empty.hide_render = joint.size, True
    sides = {"type": CONSTRAINT_TYPES[joint.kind], "object1": joint.first, "object2": joint.second}
    for name, value in (sides | joint.settings).items():
        setattr(empty.rigid_body_constraint, name, value)
    extras = joint.extras | ({"span": joint.kind} if is_span else {})
    for name, value in (extras | ({} if joint.first else {"to_world": True})).items():
        setattr(empty.hitscan.joint, name, value)


def add_joint_objects(scene: Scene, joints: Iterable[NewJoint]) -> list[Object]:
    """Add a constraint object for each joint, and return those objects.

    Each is a child of its first object. A joint to the world is a child of its only one, so that it
    goes where the artist moves that, unless it is the far anchor of a rope, a rod or a spring.
    """
    constraints, added = _constraint_collection(scene), []
    for joint in joints:
        empty = bpy.data.objects.new(f"{joint.second.name}.{joint.label}", None)
        constraints.objects.link(empty)
        _fill(empty, joint)
        added.append(empty)
    shown = _joint_collection(scene)
    for empty in added:  # last, since Blender walks the scene for some edits to its objects
        shown.objects.link(empty)
    invalidate_lists()
    live.mark_stale()
    return added


def sides_of(joint: Object) -> tuple[Object | None, Object | None]:
    """Return the two objects of a constraint object."""
    return joint.rigid_body_constraint.object1, joint.rigid_body_constraint.object2


def joints_by_pair(scene: Scene) -> dict[frozenset[Object | None], list[Object]]:
    """Return a scene's constraint objects, by the pair of objects that they join."""
    found: dict[frozenset[Object | None], list[Object]] = {}
    for each in constraint_objects(scene):
        found.setdefault(frozenset(sides_of(each)), []).append(each)
    return found


def is_joint_empty(candidate: Object) -> bool:
    """Return whether an object is a plain empty that stores a joint."""
    return is_constraint_object(candidate) and not may_have_faces(candidate)


def with_props_for_joints(chosen: Iterable[Object]) -> list[Object]:
    """Return some objects, with the dynamic props that it joins in place of each joint's empty."""
    found: list[Object | None] = []
    for each in chosen:
        sides = filter(None, sides_of(each)) if is_joint_empty(each) else None
        found += [each] if sides is None else map(dynamic_root_of, sides)
    return [*dict.fromkeys(filter(None, found))]


def _stands_for(chosen: Object) -> Iterator[Object | None]:
    """Yield an object and, unless it is a joint, the prop and the body that it is a part of."""
    yield chosen
    if not is_joint_empty(chosen):
        yield from (chosen.parent if is_collider(chosen) else None, dynamic_root_of(chosen))


def joints_of(scene: Scene, chosen: Iterable[Object]) -> list[Object]:
    """Return the constraint objects that are among `chosen`, or that join one of them.

    An empty also stands for the props below it.
    """
    props = {each for member in chosen for each in _stands_for(member) if each}
    groups = {each for each in props if not may_have_faces(each)}
    return [
        joint
        for joint in constraint_objects(scene)
        if joint in props
        or any(e in props or not groups.isdisjoint(self_and_ancestors(e)) for e in sides_of(joint))
    ]


def remove_joints(scene: Scene, joints: list[Object]) -> tuple[int, list[str]]:
    """Remove joints, and return how many were removed and warnings about the rest.

    An object that is more than a joint, such as a mesh or a parent, only loses its constraint.
    """
    relations, empties = Relations(), []
    warnings = [f"'{e.name}' is left: {read_only_reason(e)}" for e in joints if not is_editable(e)]
    for each in filter(is_editable, joints):
        is_bare = each.type == "EMPTY" and not (may_have_faces(each) or relations.children(each))
        has_field = each.field and each.field.type != "NONE"
        if each.override_library:
            warnings.append(f"'{each.name}' is left: it is a library override, so disable it")
        elif is_bare and not has_field:
            empties.append(each)
        else:
            with bpy.context.temp_override(scene=scene, object=each, active_object=each):
                bpy.ops.rigidbody.constraint_remove()
            each.hitscan.property_unset("joint")
    if is_quick_to_remove(len(empties)):
        bpy.data.batch_remove(empties)
    else:
        leave_unused(empties, relations)
    invalidate_lists()
    live.mark_stale()
    return len(joints) - len(warnings), warnings


def zero_joints(joints: Iterable[Object]) -> int:
    """Make the present pose the zero of joints that Drop has moved. Return how many there were."""
    moved = [each for each in joints if has_stored(each, "joint", "pose") and is_editable(each)]
    for each in moved:
        each.hitscan.joint.property_unset("pose")
    live.mark_stale()
    return len(moved)


def select_only(objects: list[Object]) -> int:
    """Select only those of some objects that are visible, and return how many that is.

    The first becomes active. If none is visible, the selection stays.
    """
    visible = [each for each in objects if each.visible_get() and not each.hide_select]
    for each in bpy.context.selected_objects if visible else ():
        each.select_set(False)
    for each in visible:
        each.select_set(True)
    if visible:
        bpy.context.view_layer.objects.active = visible[0]
    return len(visible)


def active_joint(context: bpy.types.Context) -> Object | None:
    """Return the active object if it has a rigid body constraint."""
    active = context.view_layer.objects.active
    return active if active and is_constraint_object(active) else None
