"""The kernel features that the checks need. This module does not load the core."""

from bpy.types import Context

from ...scene.character.routes import routes_in
from ...scene.common.listing import markers_in, voxel_colliders_in
from ...scene.traces.objects import traces_with_expectations
from ..common.features import WORLD, Features


def _for_checks(*, sweeps: bool, walks: bool, has_voxels: bool) -> Features:
    optional = {
        "sweeps": sweeps or walks,
        "character": walks,
        "walking": walks,
        "voxels": has_voxels,
    }
    return *WORLD, "nearest", *(name for name, is_needed in optional.items() if is_needed)


ANY_SCENE: Features = _for_checks(sweeps=True, walks=True, has_voxels=True)
"""The features for checking a scene that has not been opened yet, whatever it holds."""


def for_godot(context: Context) -> Features:
    """Return the features for checking the context's scene, and verifying it in Godot."""
    return tuple(dict.fromkeys((*for_scene(context), "sweeps")))


def for_scene(context: Context) -> Features:
    """Return the features for checking the context's scene with its present settings."""
    walks = bool(
        context.scene.hitscan.checks.use_walk and (markers_in(context) or routes_in(context))
    )
    sweeps = any(each.hitscan.trace.shape != "LINE" for each in traces_with_expectations(context))
    sweeps |= context.scene.hitscan.checks.use_audit
    return _for_checks(sweeps=sweeps, walks=walks, has_voxels=bool(voxel_colliders_in(context)))
