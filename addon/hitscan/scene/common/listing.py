"""The objects of one kind in a view layer, found cheaply enough for every redraw."""

from collections.abc import Callable, Iterator

from bpy.types import Context, LayerCollection, Object

from . import changes
from .changes import Address
from .roles import is_collider, settings_of


def _excluded(layer: LayerCollection) -> Iterator[str]:
    for child in layer.children:
        if child.exclude:
            yield child.name
        yield from _excluded(child)


def listed(context: Context, is_wanted: Callable[[Object], bool]) -> list[Object]:
    """Hidden or not. They are looked for again only when objects have come or gone."""
    layer = context.view_layer
    # Blender reports the exclusion of a collection just as it reports a click.
    key = context.scene.session_uid, layer.name, is_wanted, *_excluded(layer.layer_collection)
    if key not in changes.lists:
        found = (each for each in layer.objects if each is not None and is_wanted(each))
        changes.lists[key] = [Address.of(each) for each in found]
    objects = (address.find() for address in changes.lists[key])
    return [each for each in objects if each is not None]


def is_voxels(candidate: Object) -> bool:
    """Whether an object is a collider that stores a grid."""
    return is_collider(candidate) and candidate.hitscan.shape == "VOXELS"


def voxel_colliders_in(context: Context) -> list[Object]:
    """The view layer's."""
    return listed(context, is_voxels)


def is_probe(candidate: Object) -> bool:
    """Whether an object stands for a light probe, or a grid of them."""
    settings = settings_of(candidate)
    return bool(settings and settings.is_property_set("probes") and settings.probes.kind != "NONE")


def probes_in(context: Context) -> list[Object]:
    """The view layer's."""
    return listed(context, is_probe)


def marker_kind(candidate: Object) -> str | None:
    """START or GOAL, if an object is one for the walk test."""
    settings = settings_of(candidate)
    return settings.marker if settings and settings.marker != "NONE" else None


def _is_marker(candidate: Object) -> bool:
    return marker_kind(candidate) is not None


def markers_in(context: Context) -> list[Object]:
    """The view layer's."""
    return listed(context, _is_marker)


def _is_lamp(candidate: Object) -> bool:
    return candidate.type == "LIGHT"


def sun_lamp(context: Context) -> Object | None:
    """The one that the sky follows."""
    rendered = sorted(
        (each for each in listed(context, _is_lamp) if not each.hide_render),
        key=lambda each: each.name,
    )
    lamps = filter(None, [context.scene.hitscan.lighting.sun, *rendered])
    return next((each for each in lamps if _is_lamp(each) and each.data.type == "SUN"), None)
