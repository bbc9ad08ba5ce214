"""Finding what lies under a point of the viewport."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core import Mesh, Ray, RayHit
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...scene.common.units import rows_of
from ...scene.sync.mirror import Mirror, mirror_of


@dataclass(frozen=True)
class PickResult:
    """A hit under the cursor. Its lengths are in Blender's units."""

    hit: RayHit
    owner: Object
    point: Array
    distance: float
    """From the eye; in an orthographic view, from the plane of the eye."""
    triangles: Array
    """The corners of the hit face's triangles, of shape (n, 3, 3); none on a simple shape."""


def view_segment(region: bpy.types.Region, x: float, y: float) -> tuple[Array, Array, Array]:
    """The eye for a pixel of a region, and where its line of sight meets the two clipping planes.

    The matrices are inverted apart, in float64: their float32 product loses the far plane.
    """
    view = region.data
    across, up = 2 * x / region.width - 1, 2 * y / region.height - 1
    clip = np.array([[across, up, -1, 1], [across, up, 1, 1]])
    ends = np.linalg.solve(np.array(rows_of(view.window_matrix)), clip.T).T
    near, far = ends[:, :3] / ends[:, 3:]
    eye = np.zeros(3)
    if not view.is_perspective:
        eye = np.array([*near[:2], 0 if view.view_perspective == "CAMERA" else view.view_distance])
    to_world = np.linalg.inv(np.array(rows_of(view.view_matrix)))
    eye, near, far = transform_points(to_world, np.array([eye, near, far]))
    return eye, near, far


def _face_triangles(hit: RayHit, unit: float) -> Array:
    body, placed = hit.member, hit.shape
    if body is None or placed is None or not isinstance(mesh := placed.shape, Mesh):
        return np.empty((0, 3, 3))
    first, end = mesh.faces.searchsorted(np.array([hit.face_index, hit.face_index + 1], np.int32))
    return transform_points(body.matrix @ placed.matrix, mesh.corners(slice(first, end))) / unit


def _shown_owner(hit: RayHit, mirror: Mirror, context: Context) -> Object | None:
    """The object that was hit, unless this viewport hides it or that face, or is inside it."""
    shading = context.space_data.shading
    if hit.back_face and shading.type == "SOLID" and shading.show_backface_culling:
        return None
    owner = mirror.owner_of(hit.member) if hit.member and hit.t > 0 else None
    return owner if owner and owner.visible_get(viewport=context.space_data) else None


def pick(context: Context, x: float, y: float, *, complex: bool) -> PickResult | None:
    """What the context's viewport shows at a pixel of its region."""
    mirror = mirror_of(context.scene)
    eye, near, far = view_segment(context.region, x, y)
    ray = Ray(near * mirror.unit, far - near)
    reach = float(np.linalg.norm(far - near)) * mirror.unit
    for hit in mirror.world.raycast_all(ray, reach, all_faces=True, complex=complex):
        if owner := _shown_owner(hit, mirror, context):
            point = hit.point / mirror.unit
            distance = float((point - eye) @ ray.direction)
            return PickResult(hit, owner, point, distance, _face_triangles(hit, mirror.unit))
    return None


def select(context: Context, chosen: Object | None, *, toggle: bool) -> None:
    """Select an object as a click would: alone, or with `toggle` beside what is selected."""
    if not toggle:
        for each in context.selected_objects:
            each.select_set(False)
    if chosen is None or chosen.hide_select:
        return
    layer = context.view_layer
    deselect = toggle and chosen.select_get() and layer.objects.active == chosen
    chosen.select_set(not deselect)
    layer.objects.active = chosen
