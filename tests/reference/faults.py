"""Functions that plant faults in the open scene, as an artist might make them by mistake.

Each returns a `PlantedFault` that is worked out from Blender's own data, or None if the fault does
not apply to the scene. Those in `PROP_FAULTS` need a prop that has colliders. Those in
`LEVEL_FAULTS` need markers named Start and Goal that stand on open floor.
"""

from typing import NamedTuple

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

from .scenes import convert, cube, link, mesh_object, select

DOWN = Vector((0, 0, -1))


class PlantedFault(NamedTuple):
    """The finding that a planted fault must cause: one of `kinds`, near `points`."""

    kinds: set
    points: np.ndarray
    """Points whose bounding box, grown by `slack` metres, must contain the finding's position."""
    slack: float = 0.01

    def is_among(self, findings):
        """Return whether any of `findings` is of an expected kind and in the expected place."""
        lower, upper = np.min(self.points, 0) - self.slack, np.max(self.points, 0) + self.slack
        return any(
            each.kind in self.kinds and ((lower <= each.position) & (each.position <= upper)).all()
            for each in findings
        )


def world_vertices(obj):
    """Return the world-space positions of a mesh object's vertices."""
    bpy.context.view_layer.update()
    return np.array([obj.matrix_world @ each.co for each in obj.data.vertices])


def largest_prop():
    """Return the scene's largest mesh object that is not a collider."""
    meshes = (each for each in bpy.context.scene.objects if each.type == "MESH")
    props = (each for each in meshes if each.hitscan.shape == "NONE")
    return max(props, key=lambda each: each.dimensions.length)


def _colliders(prop):
    return [each.object for each in prop.hitscan.colliders]


def _remove_colliders(prop):
    select(prop)
    bpy.ops.hitscan.remove_colliders()


def _edit_mesh(obj, change):
    """Call `change` on a BMesh of the object's mesh, and write the result back."""
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    mesh.faces.ensure_lookup_table()
    change(mesh)
    mesh.to_mesh(obj.data)
    mesh.free()
    obj.data.update()


def _add_box(name, lower, upper):
    obj = cube(name, np.add(lower, upper) / 2)
    obj.data.transform(Matrix.Diagonal((*np.subtract(upper, lower) / 2, 1)))
    return obj


def _replace_colliders_with_ucx(prop, name=None):
    """Remove a prop's colliders, and add and return a UCX mesh of the prop's bounding box."""
    _remove_colliders(prop)
    points = world_vertices(prop)
    return _add_box(name or f"UCX_{prop.name}_00", points.min(axis=0), points.max(axis=0))


def _add_ucx_beside(prop):
    """Add and return a UCX box against the prop's +X side, a quarter of its diagonal thick."""
    points = world_vertices(prop)
    lower, upper = points.min(axis=0), points.max(axis=0)
    lower[0], upper[0] = upper[0], upper[0] + np.linalg.norm(upper - lower) / 4
    return _add_box(f"UCX_{prop.name}_99", lower, upper)


def bulging_hull():
    """Add a UCX box beside the prop, where there is nothing to see."""
    return PlantedFault({"invisible_wall"}, world_vertices(_add_ucx_beside(largest_prop())))


def filled_doorway():
    """Delete a wall's door object, and give the wall one box collider that covers the opening.

    Return None if no object's name ends in "_door".
    """
    doors = [each for each in bpy.context.scene.objects if each.name.endswith("_door")]
    if not doors:
        return None
    opening = world_vertices(doors[0])
    bpy.data.batch_remove([*_colliders(doors[0]), doors[0]])
    convert(largest_prop(), "BOX")
    return PlantedFault({"invisible_wall"}, opening, 0.5)


def half_uncovered():
    """Replace the prop's colliders with a UCX box that covers only half of its length."""
    prop = largest_prop()
    points, hull = world_vertices(prop), _replace_colliders_with_ucx(prop)
    axis = np.ptp(points, axis=0).argmax()
    for vertex in hull.data.vertices:
        vertex.co[axis] = min(vertex.co[axis], 0)
    return PlantedFault(
        {"missing_collision"},
        points[points[:, axis] >= hull.location[axis]],
        0.05 * np.ptp(points, axis=0).max(),
    )


def mesh_stretched_after_its_fit():
    """Stretch the prop's mesh along its longest axis, and leave its colliders as they are."""
    prop = largest_prop()
    axis = np.ptp(world_vertices(prop), axis=0).argmax()
    stretch = Matrix.Scale(1.8, 4, np.eye(3)[axis])
    prop.data.transform(prop.matrix_world.inverted() @ stretch @ prop.matrix_world)
    prop.data.update()
    return PlantedFault(
        {"stale_colliders"}, np.vstack([world_vertices(each) for each in [prop, *_colliders(prop)]])
    )


def colliders_deleted():
    """Remove the colliders of every prop."""
    props = [each for each in bpy.context.scene.objects if each.hitscan.colliders]
    for prop in props:
        _remove_colliders(prop)
    return PlantedFault({"no_collision"}, world_vertices(largest_prop()))


def concave_ucx():
    """Replace the prop's colliders with a UCX box whose top is dented."""
    hull = _replace_colliders_with_ucx(largest_prop())

    def dent(mesh):
        top = max(mesh.faces, key=lambda each: each.normal.z)
        bmesh.ops.poke(mesh, faces=[top])["verts"][0].co.z = 0

    _edit_mesh(hull, dent)
    return PlantedFault({"concave_hull"}, world_vertices(hull))


def open_ucx():
    """Replace the prop's colliders with a UCX box that lacks one face."""
    hull = _replace_colliders_with_ucx(largest_prop())
    _edit_mesh(
        hull, lambda mesh: bmesh.ops.delete(mesh, geom=[mesh.faces[0]], context="FACES_ONLY")
    )
    return PlantedFault({"open_hull"}, world_vertices(hull))


def hull_over_budget():
    """Add a UCX hull with more vertices than the audit allows."""
    prop = largest_prop()
    points = world_vertices(prop)
    middle, radius = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).min() / 2
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=middle)
    bpy.context.object.name, bpy.context.object.scale.x = f"UCX_{prop.name}_99", 0.8
    return PlantedFault({"over_budget"}, world_vertices(bpy.context.object))


def sphere_under_uneven_scale():
    """Give the prop a sphere collider, and then scale the prop along Z only."""
    prop = largest_prop()
    _remove_colliders(prop)
    convert(prop, "SPHERE")
    prop.scale.z *= 1.3
    return PlantedFault({"uneven_scale"}, world_vertices(_colliders(prop)[0]))


def face_flipped():
    """Flip the normal of the prop's largest face."""
    prop = largest_prop()
    largest = max(prop.data.polygons, key=lambda each: each.area)
    corners = world_vertices(prop)[[*largest.vertices]]
    _edit_mesh(prop, lambda mesh: mesh.faces[largest.index].normal_flip())
    return PlantedFault({"flipped_faces"}, corners)


def inside_out():
    """Flip the normals of all the prop's faces."""
    largest_prop().data.flip_normals()
    return PlantedFault({"flipped_faces"}, world_vertices(largest_prop()))


def ucx_misnamed():
    """Replace the prop's colliders with a UCX box whose name matches no mesh."""
    return PlantedFault(
        {"orphan"}, world_vertices(_replace_colliders_with_ucx(largest_prop(), "UCX_Nothing_00"))
    )


def collider_unparented():
    """Clear the parent of the prop's first collider, and leave the collider where it is."""
    collider = _colliders(largest_prop())[0]
    points, matrix = world_vertices(collider), collider.matrix_world.copy()
    collider.parent, collider.matrix_world = None, matrix
    return PlantedFault({"orphan"}, points)


def _add_marker(kind, position):
    obj = link(kind.title(), location=position)
    obj.hitscan.marker = kind
    return obj


def _ray_cast(start, direction, distance=1e3):
    """Return the point that Blender's own `Scene.ray_cast` hits, or None on a miss."""
    found = bpy.context.scene.ray_cast(
        bpy.context.evaluated_depsgraph_get(), start, direction, distance=distance
    )
    return found[1] if found[0] else None


def _is_open(point, half_size):
    """Return whether a square around `point` has level floor, with 3.5 m of headroom."""
    for offset in half_size * (np.argwhere(np.ones((5, 5, 1))) - (2, 2, 0)) / 2:
        above = point + Vector((*offset[:2], 1))
        floor = _ray_cast(above, DOWN, 2)
        if floor is None or abs(floor.z - point.z) > 0.02 or _ray_cast(above, -DOWN, 2.5):
            return False
    return True


def mark_level():
    """Add Start and Goal markers on open floor, at the height that has the most open places.

    The goal is the open place that is farthest from the start.
    """
    level = largest_prop()
    floors = sorted(level.data.polygons, key=lambda each: -each.area)
    centers = (level.matrix_world @ each.center for each in floors[:1500])
    candidates = [each for each in centers if _is_open(each, 2.2)]
    heights = [round(each.z, 1) for each in candidates]
    candidates = [
        each for each in candidates if round(each.z, 1) == max(heights, key=heights.count)
    ]
    _add_marker("START", candidates[0])
    _add_marker("GOAL", max(candidates, key=lambda each: (each - candidates[0]).length))


def _goal_position():
    return np.array(bpy.data.objects["Goal"].location)


def _add_hut(width, height):
    """Build four walls around the goal, with a doorway of `width` by `height` in the +X wall.

    Return two opposite corners of a rectangle in the doorway that is 2 m high.
    """
    x, y, z = _goal_position()
    for lower, upper in (
        ((-1.2, -1.2, 0), (-1, 1.2, 2.6)),
        ((-1.2, -1.2, 0), (1.2, -1, 2.6)),
        ((-1.2, 1, 0), (1.2, 1.2, 2.6)),
        ((1, -1, 0), (1.2, -width / 2, 2.6)),
        ((1, width / 2, 0), (1.2, 1, 2.6)),
        ((1, -1, height), (1.2, 1, 2.6)),
    ):
        _add_box("Hut", _goal_position() + lower, _goal_position() + upper)
    return np.array([(x + 1.1, y - width / 2, z), (x + 1.1, y + width / 2, z + 2)])


def goal_walled_in():
    """Enclose the goal in walls that have no usable opening."""
    _add_hut(0.01, 0.01)
    return PlantedFault({"unreachable_goal"}, [_goal_position()], 1.25)


def door_too_narrow():
    """Enclose the goal in walls whose doorway is too narrow for the player."""
    return PlantedFault({"narrow_gap"}, _add_hut(0.55, 2.2), 0.5)


def door_too_low():
    """Enclose the goal in walls whose doorway is too low for the player."""
    return PlantedFault({"low_gap"}, _add_hut(1.2, 1.4), 0.5)


def _cut_floor(depth):
    """Delete the level's faces in a 1.6 m square beside the goal, down to `depth` metres.

    Return the centre of the square.
    """
    level, middle = largest_prop(), _goal_position() + (1.3, 0, 0)

    def cut(mesh):
        mesh.transform(level.matrix_world)
        for normal in np.vstack([np.eye(3)[:2], -np.eye(3)[:2]]):
            whole = [*mesh.verts, *mesh.edges, *mesh.faces]
            bmesh.ops.bisect_plane(
                mesh, geom=whole, plane_co=middle + 0.8 * normal, plane_no=normal
            )
        offsets = {each: np.array(each.calc_center_median()) - middle for each in mesh.faces}
        inside = [
            face
            for face, (x, y, z) in offsets.items()
            if max(abs(x), abs(y)) < 0.8 and -depth < z < 0.1
        ]
        bmesh.ops.delete(mesh, geom=inside, context="FACES")
        mesh.transform(level.matrix_world.inverted())

    _edit_mesh(level, cut)
    return middle


def hole_in_the_floor():
    """Cut a bottomless hole in the floor beside the goal."""
    return PlantedFault({"fall"}, [_cut_floor(np.inf)], 1)


def pit_in_the_floor():
    """Dig a pit beside the goal that is 1.4 m deep, so that the player cannot jump out."""
    middle = _cut_floor(1.5)
    corners = [
        (x, y, z)
        for z in (-1.4, 0)
        for x, y in ((-0.8, -0.8), (0.8, -0.8), (0.8, 0.8), (-0.8, 0.8))
    ]
    walls = [(each, 4 + each, 4 + (each + 1) % 4, (each + 1) % 4) for each in range(4)]
    mesh_object("Pit", middle + corners, [(0, 1, 2, 3), *walls])
    return PlantedFault({"pit"}, [middle], 1)


def start_in_a_wall():
    """Add a pillar on the start marker."""
    position = np.array(bpy.data.objects["Start"].location)
    _add_box("Pillar", position - 0.2, position + (0.2, 0.2, 3))
    return PlantedFault({"bad_start"}, [position])


def sight_line_blocked():
    """Add a trace that is expected to be clear, and a box that blocks it."""
    eye = _goal_position() + (0, 0, 1.5)
    bpy.ops.hitscan.lay_trace(start=eye - (2, 0, 0), end=eye + (2, 0, 0))
    bpy.context.view_layer.objects.active.hitscan.trace.expect = "CLEAR"
    return PlantedFault(
        {"expectation"}, world_vertices(_add_box("Sign", eye + (1, -1, -0.2), eye + (1.1, 1, 0.5)))
    )


PROP_FAULTS = [
    bulging_hull,
    filled_doorway,
    half_uncovered,
    mesh_stretched_after_its_fit,
    colliders_deleted,
    concave_ucx,
    open_ucx,
    hull_over_budget,
    sphere_under_uneven_scale,
    face_flipped,
    inside_out,
    ucx_misnamed,
    collider_unparented,
]
LEVEL_FAULTS = [
    goal_walled_in,
    door_too_narrow,
    door_too_low,
    hole_in_the_floor,
    pit_in_the_floor,
    start_in_a_wall,
    sight_line_blocked,
]
