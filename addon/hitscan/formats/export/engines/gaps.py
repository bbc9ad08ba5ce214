"""Finding what an asset has that several engines' files have no place for."""

from collections.abc import Iterator

from .... import stock
from ....core.geometry.surface import DEFAULT_MATERIAL
from ..layout import AssetPart
from ..losses import Loss


def lost_profiles(part: AssetPart) -> Iterator[Loss]:
    """Yield a loss if a part's profile does more than block everything or overlap everything."""
    for profile in dict.fromkeys(each.profile for each in part.colliders):
        responses = {
            response
            for channel, response in profile.responses.items()
            if channel.is_object_type or not profile.is_trigger
        }
        is_plain = profile.is_trigger or profile.enabled == "query_and_physics"
        if not (is_plain and responses <= {"overlap" if profile.is_trigger else "block"}):
            message = f"'{part.name}' loses the responses of its profile, {profile.name}"
            yield Loss("profile", part.name, message)


def lost_presets(part: AssetPart) -> Iterator[Loss]:
    """Yield a loss if a solid part has any profile but the default one."""
    names = {each.profile.name for each in part.colliders if not each.is_trigger}
    for name in sorted(names - {stock.DEFAULT_PROFILE}):
        yield Loss("profile", part.name, f"'{part.name}' needs the collision preset {name}")


def lost_dynamics(part: AssetPart) -> Iterator[Loss]:
    """Yield a loss if a dynamic part's damping, gravity scale, sleep or velocity was changed."""
    if part.motion.dynamics and part.motion.dynamics.is_custom:
        message = f"'{part.name}' loses its damping, gravity scale, sleep and starting velocity"
        yield Loss("dynamics", part.name, message)


def lost_materials(part: AssetPart) -> Iterator[Loss]:
    """Yield a loss if a part's friction or restitution is not the default."""
    default = DEFAULT_MATERIAL.friction, DEFAULT_MATERIAL.restitution
    if any((e.material.friction, e.material.restitution) != default for e in part.colliders):
        yield Loss("material", part.name, f"'{part.name}' loses its friction and restitution")


def lost_back_faces(part: AssetPart) -> Iterator[Loss]:
    """Yield a loss if a part has triangles that are hit from behind."""
    if any(each.kind == "mesh" and each.is_double_sided for each in part.colliders):
        message = f"the triangles of '{part.name}' collide only from the front"
        yield Loss("back_faces", part.name, message)


def lost_labels(part: AssetPart) -> Iterator[Loss]:
    """Yield a loss for a part's custom properties, and one for its surface types."""
    if part.properties or any(each.properties for each in part.colliders):
        yield Loss("properties", part.name, f"'{part.name}' loses its custom properties")
    if any(e.material.surface_type != DEFAULT_MATERIAL.surface_type for e in part.colliders):
        yield Loss("surface_type", part.name, f"'{part.name}' loses its surface type")
