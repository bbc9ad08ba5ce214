"""The objects of one kind in a view layer, found cheaply enough for every redraw."""

from collections.abc import Callable

from bpy.types import Context, Object

from . import changes
from .changes import Address
from .ownership import colliders_of, is_collider


def listed(context: Context, is_wanted: Callable[[Object], bool]) -> list[Object]:
    """Hidden or not. They are looked for again only when objects have come or gone."""
    key = context.scene.session_uid, context.view_layer.name, is_wanted
    if key not in changes.lists:
        found = (
            each for each in context.view_layer.objects if each is not None and is_wanted(each)
        )
        changes.lists[key] = [Address.of(each) for each in found]
    objects = (address.find() for address in changes.lists[key])
    return [each for each in objects if each is not None]


def _is_voxels(candidate: Object) -> bool:
    return is_collider(candidate) and candidate.hitscan.shape == "VOXELS"


def voxel_colliders_in(context: Context) -> list[Object]:
    """The view layer's."""
    return listed(context, _is_voxels)


def active_voxels(context: Context) -> Object | None:
    """The voxel collider that is active, or that the active prop has, or else the only one."""
    active, every = context.view_layer.objects.active, voxel_colliders_in(context)
    own = filter(_is_voxels, [active, *colliders_of(active)] if active else [])
    return next(own, every[0] if len(every) == 1 else None)
