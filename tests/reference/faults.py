"""Faults to plant in the open scene, as an artist might make them by mistake.

Each returns what must be found and where, from Blender's own data; or None if it does not suit.
Those of a prop need it fitted. Those of a level need a Start and a Goal, in the open.
"""

from typing import NamedTuple

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

from .scenes import convert, cube, link, mesh_object, select

DOWN = Vector((0, 0, -1))


class Planted(NamedTuple):
    kinds: set
    points: np.ndarray
    """The finding must be in the box around these, give or take the slack."""
    slack: float = 0.01

    def is_among(self, findings):
        lower, upper = np.min(self.points, 0) - self.slack, np.max(self.points, 0) + self.slack
        return any(
            each.kind in self.kinds and ((lower <= each.position) & (each.position <= upper)).all()
            for each in findings
        )


def points_of(holder):
    bpy.context.view_layer.update()
    return np.array([holder.matrix_world @ each.co for each in holder.data.vertices])


def the_prop():
    """The largest mesh that is no collider."""
    meshes = (each for each in bpy.context.scene.objects if each.type == "MESH")
    props = (each for each in meshes if each.hitscan.shape == "NONE")
    return max(props, key=lambda each: each.dimensions.length)


def _colliders(prop):
    return [each.object for each in prop.hitscan.colliders]


def _strip(prop):
    select(prop)
    bpy.ops.hitscan.remove_colliders()


def _edit(holder, change):
    mesh = bmesh.new()
    mesh.from_mesh(holder.data)
    mesh.faces.ensure_lookup_table()
    change(mesh)
    mesh.to_mesh(holder.data)
    mesh.free()
    holder.data.update()


def _box(name, lower, upper):
    made = cube(name, np.add(lower, upper) / 2)
    made.data.transform(Matrix.Diagonal((*np.subtract(upper, lower) / 2, 1)))
    return made


def _boxed(prop, name=None):
    """In place of its colliders, a UCX around it."""
    _strip(prop)
    points = points_of(prop)
    return _box(name or f"UCX_{prop.name}_00", points.min(axis=0), points.max(axis=0))


def _beside(prop):
    """A box that stands against the prop's +X side, a quarter of its diagonal thick."""
    points = points_of(prop)
    lower, upper = points.min(axis=0), points.max(axis=0)
    lower[0], upper[0] = upper[0], upper[0] + np.linalg.norm(upper - lower) / 4
    return _box(f"UCX_{prop.name}_99", lower, upper)


def bulging_hull():
    return Planted({"invisible_wall"}, points_of(_beside(the_prop())))


def filled_doorway():
    """Only for a wall with a door of its own, which is taken out."""
    doors = [each for each in bpy.context.scene.objects if each.name.endswith("_door")]
    if not doors:
        return None
    opening = points_of(doors[0])
    bpy.data.batch_remove([*_colliders(doors[0]), doors[0]])
    convert(the_prop(), "BOX")
    return Planted({"invisible_wall"}, opening, 0.5)


def half_uncovered():
    prop = the_prop()
    points, hull = points_of(prop), _boxed(prop)
    axis = np.ptp(points, axis=0).argmax()
    for vertex in hull.data.vertices:
        vertex.co[axis] = min(vertex.co[axis], 0)
    return Planted(
        {"missing_collision"},
        points[points[:, axis] >= hull.location[axis]],
        0.05 * np.ptp(points, axis=0).max(),
    )


def mesh_stretched_after_its_fit():
    prop = the_prop()
    axis = np.ptp(points_of(prop), axis=0).argmax()
    stretch = Matrix.Scale(1.8, 4, np.eye(3)[axis])
    prop.data.transform(prop.matrix_world.inverted() @ stretch @ prop.matrix_world)
    prop.data.update()
    return Planted(
        {"stale_colliders"}, np.vstack([points_of(each) for each in [prop, *_colliders(prop)]])
    )


def colliders_deleted():
    props = [each for each in bpy.context.scene.objects if each.hitscan.colliders]
    for prop in props:
        _strip(prop)
    return Planted({"no_collision"}, points_of(the_prop()))


def concave_ucx():
    hull = _boxed(the_prop())

    def dent(mesh):
        top = max(mesh.faces, key=lambda each: each.normal.z)
        bmesh.ops.poke(mesh, faces=[top])["verts"][0].co.z = 0

    _edit(hull, dent)
    return Planted({"concave_hull"}, points_of(hull))


def open_ucx():
    hull = _boxed(the_prop())
    _edit(hull, lambda mesh: bmesh.ops.delete(mesh, geom=[mesh.faces[0]], context="FACES_ONLY"))
    return Planted({"open_hull"}, points_of(hull))


def hull_over_budget():
    prop = the_prop()
    points = points_of(prop)
    middle, radius = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).min() / 2
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=middle)
    bpy.context.object.name, bpy.context.object.scale.x = f"UCX_{prop.name}_99", 0.8
    return Planted({"over_budget"}, points_of(bpy.context.object))


def sphere_under_uneven_scale():
    prop = the_prop()
    _strip(prop)
    convert(prop, "SPHERE")
    prop.scale.z *= 1.3
    return Planted({"uneven_scale"}, points_of(_colliders(prop)[0]))


def face_flipped():
    prop = the_prop()
    largest = max(prop.data.polygons, key=lambda each: each.area)
    corners = points_of(prop)[[*largest.vertices]]
    _edit(prop, lambda mesh: mesh.faces[largest.index].normal_flip())
    return Planted({"flipped_faces"}, corners)


def inside_out():
    the_prop().data.flip_normals()
    return Planted({"flipped_faces"}, points_of(the_prop()))


def ucx_misnamed():
    return Planted({"orphan"}, points_of(_boxed(the_prop(), "UCX_Nothing_00")))


def collider_unparented():
    collider = _colliders(the_prop())[0]
    points, matrix = points_of(collider), collider.matrix_world.copy()
    collider.parent, collider.matrix_world = None, matrix
    return Planted({"orphan"}, points)


def _marker(kind, place):
    made = link(kind.title(), location=place)
    made.hitscan.marker = kind
    return made


def _cast(start, way, distance=1e3):
    """Where Blender's own ray lands, or None."""
    found = bpy.context.scene.ray_cast(
        bpy.context.evaluated_depsgraph_get(), start, way, distance=distance
    )
    return found[1] if found[0] else None


def _is_open(point, reach):
    """Whether there is level floor all around a point, with room over it."""
    for offset in reach * (np.argwhere(np.ones((5, 5, 1))) - (2, 2, 0)) / 2:
        above = point + Vector((*offset[:2], 1))
        floor = _cast(above, DOWN, 2)
        if floor is None or abs(floor.z - point.z) > 0.02 or _cast(above, -DOWN, 2.5):
            return False
    return True


def mark_level():
    """A start and a goal on the widest floor, at the open places that are farthest apart."""
    level = the_prop()
    floors = sorted(level.data.polygons, key=lambda each: -each.area)
    places = (level.matrix_world @ each.center for each in floors[:1500])
    spots = [each for each in places if _is_open(each, 2.2)]
    heights = [round(each.z, 1) for each in spots]
    spots = [each for each in spots if round(each.z, 1) == max(heights, key=heights.count)]
    _marker("START", spots[0])
    _marker("GOAL", max(spots, key=lambda each: (each - spots[0]).length))


def _goal():
    return np.array(bpy.data.objects["Goal"].location)


def _hut(width, height):
    """Around the goal, with a door on its +X side."""
    x, y, z = _goal()
    for lower, upper in (
        ((-1.2, -1.2, 0), (-1, 1.2, 2.6)),
        ((-1.2, -1.2, 0), (1.2, -1, 2.6)),
        ((-1.2, 1, 0), (1.2, 1.2, 2.6)),
        ((1, -1, 0), (1.2, -width / 2, 2.6)),
        ((1, width / 2, 0), (1.2, 1, 2.6)),
        ((1, -1, height), (1.2, 1, 2.6)),
    ):
        _box("Hut", _goal() + lower, _goal() + upper)
    return np.array([(x + 1.1, y - width / 2, z), (x + 1.1, y + width / 2, z + 2)])


def goal_walled_in():
    _hut(0.01, 0.01)
    return Planted({"unreachable_goal"}, [_goal()])


def door_too_narrow():
    return Planted({"narrow_gap"}, _hut(0.55, 2.2), 0.5)


def door_too_low():
    return Planted({"low_gap"}, _hut(1.2, 1.4), 0.5)


def _cut_floor(depth):
    """A square of 1.6 m, beside the goal, out of the floor and all that is under it."""
    level, middle = the_prop(), _goal() + (1.3, 0, 0)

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

    _edit(level, cut)
    return middle


def hole_in_the_floor():
    return Planted({"fall"}, [_cut_floor(np.inf)], 1)


def pit_in_the_floor():
    middle = _cut_floor(1.5)
    corners = [
        (x, y, z)
        for z in (-1.2, 0)
        for x, y in ((-0.8, -0.8), (0.8, -0.8), (0.8, 0.8), (-0.8, 0.8))
    ]
    walls = [(each, 4 + each, 4 + (each + 1) % 4, (each + 1) % 4) for each in range(4)]
    mesh_object("Pit", middle + corners, [(0, 1, 2, 3), *walls])
    return Planted({"pit"}, [middle + (0, 0, -0.8)], 1)


def start_in_a_wall():
    place = np.array(bpy.data.objects["Start"].location)
    _box("Pillar", place - 0.2, place + (0.2, 0.2, 3))
    return Planted({"bad_start"}, [place])


def sight_line_blocked():
    eye = _goal() + (0, 0, 1.5)
    bpy.ops.hitscan.lay_trace(start=eye - (2, 0, 0), end=eye + (2, 0, 0))
    bpy.context.view_layer.objects.active.hitscan.trace.expect = "CLEAR"
    return Planted(
        {"expectation"}, points_of(_box("Sign", eye + (1, -1, -0.2), eye + (1.1, 1, 0.5)))
    )


OF_PROPS = [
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
OF_LEVELS = [
    goal_walled_in,
    door_too_narrow,
    door_too_low,
    hole_in_the_floor,
    pit_in_the_floor,
    start_in_a_wall,
    sight_line_blocked,
]
