"""Finding and selecting the object under a pixel of the viewport."""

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
    """The ray hit under the cursor. `point`, `distance` and `triangles` are in Blender's units."""

    hit: RayHit
    owner: Object
    point: Array
    distance: float
    """The distance from the eye; in an orthographic view, from the plane of the eye."""
    triangles: Array
    """The corners of the hit face's triangles, of shape (n, 3, 3). A simple shape has none."""


def view_segment(region: bpy.types.Region, x: float, y: float) -> tuple[Array, Array, Array]:
    """Unproject a pixel of a region. Return (eye, near point, far point) in Blender's units.

    The last two are where the pixel's line of sight meets the clipping planes. The view and
    projection matrices are inverted separately, in float64: their float32 product loses the far
    plane.
    """
    view = region.data
    ndc_x, ndc_y = 2 * x / region.width - 1, 2 * y / region.height - 1
    clip = np.array([[ndc_x, ndc_y, -1, 1], [ndc_x, ndc_y, 1, 1]])
    ends = np.linalg.solve(np.array(rows_of(view.window_matrix)), clip.T).T
    near, far = ends[:, :3] / ends[:, 3:]
    eye = np.zeros(3)
    if not view.is_perspective:
        eye = np.array([*near[:2], 0 if view.view_perspective == "CAMERA" else view.view_distance])
    to_world = np.linalg.inv(np.array(rows_of(view.view_matrix)))
    eye, near, far = transform_points(to_world, np.array([eye, near, far]))
    return eye, near, far


def _face_triangles(hit: RayHit, unit: float) -> Array:
    """Return the corners of the hit face's triangles in Blender's units, as (n, 3, 3)."""
    body, placed = hit.member, hit.shape
    if body is None or placed is None or not isinstance(mesh := placed.shape, Mesh):
        return np.empty((0, 3, 3))
    first, end = mesh.faces.searchsorted(np.array([hit.face_index, hit.face_index + 1], np.int32))
    return transform_points(body.matrix @ placed.matrix, mesh.corners(slice(first, end))) / unit


def _visible_owner(hit: RayHit, mirror: Mirror, context: Context) -> Object | None:
    """Return the object that was hit, or None if the viewport does not show that hit.

    It does not if the object is hidden, if the face is culled, or if the ray starts inside.
    """
    shading = context.space_data.shading
    if hit.back_face and shading.type == "SOLID" and shading.show_backface_culling:
        return None
    owner = mirror.owner_of(hit.member) if hit.member and hit.t > 0 else None
    return owner if owner and owner.visible_get(viewport=context.space_data) else None


def pick(context: Context, x: float, y: float, *, complex: bool) -> PickResult | None:
    """Return the nearest hit that the context's viewport shows at a pixel, or None.

    With `complex`, the ray is tested against visible meshes in place of simple colliders.
    """
    mirror = mirror_of(context.scene)
    eye, near, far = view_segment(context.region, x, y)
    ray = Ray(near * mirror.unit, far - near)
    max_distance = float(np.linalg.norm(far - near)) * mirror.unit
    for hit in mirror.world.raycast_all(ray, max_distance, all_faces=True, complex=complex):
        if owner := _visible_owner(hit, mirror, context):
            point = hit.point / mirror.unit
            distance = float((point - eye) @ ray.direction)
            return PickResult(hit, owner, point, distance, _face_triangles(hit, mirror.unit))
    return None


def select(context: Context, chosen: Object | None, *, toggle: bool) -> None:
    """Select an object as a click would, or with `toggle` as Shift and a click would."""
    if not toggle:
        for each in context.selected_objects:
            each.select_set(False)
    if chosen is None or chosen.hide_select:
        return
    layer = context.view_layer
    deselect = toggle and chosen.select_get() and layer.objects.active == chosen
    chosen.select_set(not deselect)
    layer.objects.active = chosen
