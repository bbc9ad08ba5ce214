"""Cached lists of a view layer's objects of one kind, fast enough to use in every redraw."""

from collections.abc import Callable, Iterator

from bpy.types import Context, LayerCollection, Object

from . import changes
from .changes import ObjectRef
from .hierarchy import depth_first
from .roles import is_collider, settings_of


def _excluded_collections(layer: LayerCollection) -> Iterator[str]:
    """Return the names of the excluded collections below a layer collection."""
    below = depth_first(layer.children, lambda each: each.children)
    return (each.name for each in below if each.exclude)


def cached_objects(context: Context, predicate: Callable[[Object], bool]) -> list[Object]:
    """Return the view layer's objects, hidden or not, for which `predicate` is true.

    The search is repeated only after objects have been added or removed.
    """
    layer = context.view_layer
    # Blender reports excluding a collection just like a click, so exclusions are part of the key.
    key = (
        context.scene.session_uid,
        layer.name,
        predicate,
        *_excluded_collections(layer.layer_collection),
    )
    if key not in changes.object_lists:
        found = (each for each in layer.objects if each is not None and predicate(each))
        changes.object_lists[key] = [ObjectRef.of(each) for each in found]
    objects = changes.find_objects(changes.object_lists[key])
    return [each for each in objects if each is not None]


def is_voxel_collider(candidate: Object) -> bool:
    """Return whether an object is a collider that stores a voxel grid."""
    return is_collider(candidate) and candidate.hitscan.shape == "VOXELS"


def voxel_colliders_in(context: Context) -> list[Object]:
    """Return the view layer's voxel colliders, including hidden ones."""
    return cached_objects(context, is_voxel_collider)


def is_probe(candidate: Object) -> bool:
    """Return whether an object represents a light probe or a probe grid."""
    settings = settings_of(candidate)
    return bool(settings and settings.is_property_set("probes") and settings.probes.kind != "NONE")


def probes_in(context: Context) -> list[Object]:
    """Return the view layer's light probe and probe grid objects, including hidden ones."""
    return cached_objects(context, is_probe)


def marker_kind(candidate: Object) -> str | None:
    """Return "START" or "GOAL" if an object is a walk test marker, and otherwise None."""
    settings = settings_of(candidate)
    return settings.marker if settings and settings.marker != "NONE" else None


def _is_marker(candidate: Object) -> bool:
    return marker_kind(candidate) is not None


def markers_in(context: Context) -> list[Object]:
    """Return the view layer's walk test markers, including hidden ones."""
    return cached_objects(context, _is_marker)


def starts_in(context: Context) -> list[Object]:
    """Return the view layer's start markers by name, including hidden ones."""
    starts = (each for each in markers_in(context) if marker_kind(each) == "START")
    return sorted(starts, key=lambda each: each.name)


def _is_lamp(candidate: Object) -> bool:
    return candidate.type == "LIGHT"


def sun_lamp(context: Context) -> Object | None:
    """Return the sun lamp that the sky follows, or None if there is none.

    It is the one chosen in the lighting settings, or else the first by name that is enabled in
    renders.
    """
    rendered = sorted(
        (each for each in cached_objects(context, _is_lamp) if not each.hide_render),
        key=lambda each: each.name,
    )
    lamps = filter(None, [context.scene.hitscan.lighting.sun, *rendered])
    return next((each for each in lamps if _is_lamp(each) and each.data.type == "SUN"), None)
