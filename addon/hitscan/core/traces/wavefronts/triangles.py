"""The stages that test a line against the triangles of a leaf, as `intersect_mesh` does."""

from ...bvh.mesh import FLOATS_PER_TRIANGLE, floats_in, ints_in
from ...bvh.nodes import decode_leaf
from ...bvh.ray_mesh import ShearedRayLanes, broadcast_ray, filter_triangles, leaf_triangle
from ...bvh.walkers import AT_END, AT_LEAF, pop, shorten
from ...geometry.ray_triangle import WatertightRay, intersect_triangle, prepare_watertight_ray
from ...geometry.shape import shape_at
from ...geometry.vectors import put, vec
from ...runtime.arrays import to_int64
from ...runtime.compiler import inline
from ...runtime.simd import lane, lowest_set_bit, splat
from ..records import ANY_HIT
from .colliders import has_one_collider
from .records import HIT, LEAF, LEAVE, Wavefront, WavefrontLine, is_nearer


@inline
def shear_line(front: Wavefront, slot: int) -> int:
    """Prepare a line for triangles at its first leaf of a mesh. Many lines reach no leaf."""
    line, walker = front.lines[slot], front.mesh_walkers[slot]
    collider = front.world.colliders[line.collider]
    sheared = prepare_watertight_ray(vec(line.origin), vec(line.shear))
    lanes = broadcast_ray(sheared, walker.t_start, line.margin)
    line.shape = collider.shape
    line.culls_back_faces = front.query.cull_back_faces and not collider.double_sided
    line.axes[0], line.axes[1], line.axes[2] = sheared.kx, sheared.ky, sheared.kz
    put(line.origin, sheared.origin)
    put(line.shear, (sheared.shear_x, sheared.shear_y, sheared.shear_z))
    put(line.filter_origin, (lane(lanes.x, 0), lane(lanes.y, 0), lane(lanes.z, 0)))
    line.filter_shear[0], line.filter_shear[1] = lane(lanes.shear_x, 0), lane(lanes.shear_y, 0)
    walker.stages[AT_LEAF] = LEAF
    return LEAF


@inline
def _sheared_ray(line: WavefrontLine) -> WatertightRay:
    kx, ky, kz = to_int64(line.axes[0]), to_int64(line.axes[1]), to_int64(line.axes[2])
    return WatertightRay(kx, ky, kz, vec(line.origin), line.shear[0], line.shear[1], line.shear[2])


@inline
def filter_leaf(front: Wavefront, slot: int) -> int:
    """Find the triangles of its leaf that a line may hit. With none, it goes on at once."""
    line, walker = front.lines[slot], front.mesh_walkers[slot]
    (x, y, z), shear = vec(line.filter_origin), line.filter_shear
    lanes = ShearedRayLanes(
        splat(x), splat(y), splat(z), splat(shear[0]), splat(shear[1]), splat(line.margin)
    )
    corners, (first, count) = floats_in(shape_at(line.shape).corners), decode_leaf(walker.child)
    front.counters.triangles += count
    mask = filter_triangles(corners, first * FLOATS_PER_TRIANGLE, count, _sheared_ray(line), lanes)
    line.candidates, stays = mask, mask != 0
    return pop(walker, to_int64(walker.size) + stays) + stays  # if it stays, it pops the same leaf


@inline
def intersect_candidates(front: Wavefront, slot: int) -> int:
    """Test a line exactly against the triangles that have passed the filter."""
    line, walker = front.lines[slot], front.mesh_walkers[slot]
    mesh, sheared, mask = shape_at(line.shape), _sheared_ray(line), to_int64(line.candidates)
    corners, (first, count) = floats_in(mesh.corners), decode_leaf(walker.child)
    while mask:
        item, mask = lowest_set_bit(mask), mask & (mask - 1)
        start, triangle = first * FLOATS_PER_TRIANGLE + item, ints_in(mesh.order)[first + item]
        a, b, c = leaf_triangle(corners, start, count, sheared.kx, sheared.ky, sheared.kz)
        t, is_back_face = intersect_triangle(sheared, a, b, c)
        if is_nearer(line, t, triangle) and not (line.culls_back_faces and is_back_face):
            if front.query.mode == ANY_HIT:
                return HIT
            line.t, line.hit_collider, line.triangle = t, line.collider, triangle
            line.corners_start, line.corners_count = start, count
            walker.stages[AT_END] = HIT if has_one_collider(front.world) else LEAVE
            shorten(walker, t)
    return pop(walker, to_int64(walker.size))
