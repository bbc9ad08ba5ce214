"""The jobs that mirror colliders, and that copy them to other props."""

import contextlib
from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Object

from ...core import InputError
from ...core.fitting.editing.mirroring import is_among, mirrored, signature_of
from ...core.geometry.transforms import affine_matrix, transform_points
from ...core.runtime.arrays import Array
from ...scene.colliders.duplicates import DuplicateIndex
from ...scene.colliders.objects import delete_colliders, reclaim_name, stretch_of
from ...scene.colliders.ownership import collider_name, colliders_of, repair_links, set_colliders
from ...scene.colliders.prop_points import points_of
from ...scene.colliders.reshaping import hand_made_copy, write_geometry
from ...scene.colliders.shapes import Geometry, read_geometry
from ...scene.common.armatures import parent_bone_name
from ...scene.common.arrays import matrix_to_array
from ...scene.common.relations import Relations
from ...scene.common.removal import still_existing
from ...scene.common.roles import is_collider
from ...scene.common.units import metres_per_unit
from ...scene.common.versions import is_from_newer_format
from ...wording import format_count
from .editing import EditResult
from .selection import (
    colliders_by_prop,
    editable_colliders,
    localized,
    require_usable_prop,
    select_only,
    share_edits,
    without_repeats,
)


def _middle(prop: Object) -> Array:
    """Return the centre of a prop's bounds, in its local space."""
    if prop.type == "MESH" and prop.data.polygons:
        corners = np.array([each[:] for each in prop.bound_box])
    else:
        world = points_of(prop, bpy.context.evaluated_depsgraph_get())
        corners = transform_points(np.linalg.inv(matrix_to_array(prop.matrix_world)), world)
    return (corners.min(axis=0) + corners.max(axis=0)) / 2 if len(corners) else np.zeros(3)


def _reflection(prop: Object, axis: int, about_bounds: bool, unit: float) -> Array:
    """Return the matrix that mirrors a prop's `rigid_frame` along one of the prop's own axes."""
    local = np.eye(4)
    local[axis, axis], local[axis, 3] = -1, 2 * _middle(prop)[axis] if about_bounds else 0
    to_frame = affine_matrix(stretch_of(prop) * unit)
    return to_frame @ local @ np.linalg.inv(to_frame)


def _opposite_bone(collider: Object) -> str:
    """Return the bone across from a collider's, such as "arm.R" for "arm.L", or else its own."""
    bone, prop = parent_bone_name(collider), collider.parent
    flipped = bone and bpy.utils.flip_name(bone)
    return flipped if flipped and prop.pose and flipped in prop.pose.bones else collider.parent_bone


def _signatures(prop: Object, unit: float) -> Array:
    """Return the `signature_of` each of a prop's colliders that can be read, in the rest pose."""
    found = []
    for collider in colliders_of(prop):
        with contextlib.suppress(InputError):
            found.append(signature_of(read_geometry(collider, prop, unit, at_rest=True)))
    return np.array(found)


def _place_image(collider: Object, image: Geometry, bone: str, unit: float) -> None:
    """Give a collider the geometry of a mirror image, and move it to that image's bone."""
    if bone != collider.parent_bone:
        collider.parent_bone = bone
        collider.name = collider.data.name = collider_name(
            collider.parent, collider.hitscan.shape, bone
        )
    write_geometry(collider, image, unit, at_rest=True)
    collider.hitscan.property_unset("as_fitted")


def mirror(
    objects: Iterable[Object], axis: int, *, keep_original: bool, about_bounds: bool
) -> EditResult:
    """Mirror the colliders that `objects` stand for along one of their prop's own axes.

    The mirror is at the prop's origin, or at the centre of its bounds. With `keep_original`, the
    images are new colliders, and none is made where the prop already has that very shape.
    """
    unit, groups = metres_per_unit(bpy.context.scene), without_repeats(editable_colliders(objects))
    images: dict[Object, dict[Object, Geometry]] = {}
    for prop, own in groups.items():
        reflection = _reflection(prop, axis, about_bounds, unit)
        present = _signatures(prop, unit) if keep_original else np.empty(0)
        for collider in own:
            image = mirrored(read_geometry(collider, prop, unit, at_rest=True), reflection)
            if not is_among(image, present):
                images.setdefault(prop, {})[collider] = image
    relations, placed = Relations(), []
    current = {} if keep_original else localized(images, relations)
    for prop, own_images in images.items():
        listed = colliders_of(prop)
        for source, image in own_images.items():
            target = current.get((prop, source)) or hand_made_copy(source, prop, relations)
            _place_image(target, image, _opposite_bone(target), unit)
            listed += [target] * keep_original
            placed.append(target)
        set_colliders(prop, listed, relations)
    warnings, sources = share_edits(images), sum(map(len, groups.values()))
    select_only(placed)
    if skipped := sources - len(placed):
        warnings.append(f"skipped {format_count(skipped, 'collider')} whose image is already there")
    return EditResult(sources, placed, warnings)


def _require_bones(target: Object, colliders: list[Object]) -> None:
    """Raise `InputError` if a prop lacks the bone that one of some colliders follows."""
    for collider in colliders:
        bone = parent_bone_name(collider)
        if bone and not (target.pose and bone in target.pose.bones):
            raise InputError(
                f"'{target.name}' has no bone '{bone}' for '{collider.name}' to follow"
            )


def copy_to_props(active: Object, selected: Iterable[Object], *, replace: bool) -> EditResult:
    """Copy the active prop's colliders to the other selected props, at the same local places.

    If some of its colliders are selected, only those are copied. With `replace`, the other props
    lose the colliders that they had. The result has the number of those props, and the originals.
    """
    source, selected = active.parent if is_collider(active) else active, list(selected)
    picked = [each for each in (active, *selected) if is_collider(each) and each.parent == source]
    if source is not None and not colliders_of(source):
        raise InputError(f"'{source.name}' has no colliders to copy: select the source last")
    [originals] = colliders_by_prop(picked or [source]).values()
    props = dict.fromkeys(e.parent if is_collider(e) else e for e in still_existing(selected))
    key_of, targets, warnings = DuplicateIndex().sharing_key, [], []
    for target in (each for each in props if each not in {source, None}):
        try:
            if target.type in {"CAMERA", "LIGHT"}:
                raise InputError(f"'{target.name}' is a {target.type.lower()}, not a prop")
            if key_of(target) == key_of(source):
                raise InputError(f"'{target.name}' already shares the colliders of '{source.name}'")
            require_usable_prop(target)
            _require_bones(target, originals)
            targets.append(target)
        except InputError as error:
            warnings.append(str(error))
    if not targets:
        raise InputError(warnings[0] if warnings else "select the props to copy colliders to")
    share_edits([*repair_links(targets), *targets])
    leaders = [*{key_of(each): each for each in targets}.values()]
    relations, copies, outdated = Relations(), [], list[Object]()
    for target in leaders:
        before = colliders_of(target)
        added = [hand_made_copy(each, target, relations) for each in originals]
        set_colliders(target, before + added, relations)
        target.hitscan.property_unset("fit_error")
        outdated += [each for each in before if replace and not is_from_newer_format(each)]
        copies += added
    delete_colliders([*dict.fromkeys(outdated)], [e for e in leaders if e.override_library])
    for each in copies if outdated else ():
        reclaim_name(each)
    warnings += share_edits(leaders)
    return EditResult(len(targets), originals, warnings)
