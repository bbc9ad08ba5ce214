"""Filling in a hit record: the parts that lines, sweeps and nearest points have in common."""

from ..bvh.mesh import floats_in, ints_in
from ..bvh.ray_mesh import NO_TRIANGLE
from ..colliders.records import FALLBACK, ColliderRecord, WorldArrays
from ..geometry.closest_point import closest_point_on_triangle
from ..geometry.shape import shape_at
from ..geometry.vectors import ZERO, Vec3, add, put, sub, transform_point, vec, vec_at
from ..runtime.compiler import inline, subroutine
from ..voxels.chunks import MATERIAL_COUNT, UNLOADED, decode_cell, value_at
from .records import BLOCK, NO_FACE, HitRecord, QueryRecord


@subroutine
def _write_barycentrics(hit: HitRecord, collider: ColliderRecord) -> None:
    """Write the barycentric coordinates of a hit in its triangle, from which its bone is found."""
    shape = shape_at(collider.shape)
    vertices = floats_in(shape.vertices)
    corners = vec_at(ints_in(shape.triangles), hit.triangle_index)
    point = sub(transform_point(collider.to_local, vec(hit.impact_point)), vec(shape.pivot))
    a, b = sub(vec_at(vertices, corners[0]), point), sub(vec_at(vertices, corners[1]), point)
    _, weights = closest_point_on_triangle(a, b, sub(vec_at(vertices, corners[2]), point))
    hit.weight_b, hit.weight_c = weights[1], weights[2]


@subroutine
def _write_voxel_cell(hit: HitRecord, collider: ColliderRecord, code: int) -> None:
    """Write the cell and the material of a hit on a voxel, given the cell's code."""
    grid = shape_at(collider.shape)
    hit.cell[0], hit.cell[1], hit.cell[2] = cell = decode_cell(grid, code)
    value, hit.triangle_index = value_at(grid, cell), NO_TRIANGLE
    hit.cell_material = value if value == UNLOADED else value % MATERIAL_COUNT


@inline
def write_hit_geometry(
    hit: HitRecord, location: Vec3, point: Vec3, normal: Vec3, impact_normal: Vec3
) -> None:
    """Write the location, the impact point and the two normals of a hit into its record."""
    put(hit.location, location)
    put(hit.impact_point, point)
    put(hit.normal, add(normal, ZERO))  # adding 0 turns -0.0 into 0.0
    put(hit.impact_normal, add(impact_normal, ZERO))


@inline
def write_hit_identity(
    hit: HitRecord,
    world: WorldArrays,
    query: QueryRecord,
    collider: ColliderRecord,
    triangle: int,
    response: int,
) -> None:
    """Write into a hit's record which body, shape, face or voxel was hit, and whether it blocks.

    Call `write_hit_geometry` first. A `triangle` below `NO_TRIANGLE` is the code of a voxel's cell.
    """
    body = world.bodies[collider.body]
    hit.body, hit.member, hit.item = body.root_id, body.id, body.item
    hit.part, hit.element_index, hit.triangle_index = collider.part, collider.element, triangle
    hit.blocking_hit, hit.face_index = response == BLOCK, NO_FACE
    hit.mesh_fallback = collider.roles & query.roles == FALLBACK
    hit.cell_material = 0
    if triangle < NO_TRIANGLE:
        _write_voxel_cell(hit, collider, triangle)
    elif triangle != NO_TRIANGLE:
        hit.face_index = ints_in(shape_at(collider.shape).faces)[triangle]
        if collider.skinned:
            _write_barycentrics(hit, collider)
