"""A ray against one shape."""

import copy
import math
import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    Hull,
    Mesh,
    Ray,
    Sphere,
    ray_vs_aabb,
    ray_vs_box,
    ray_vs_capsule,
    ray_vs_hull,
    ray_vs_mesh,
    ray_vs_plane,
    ray_vs_sphere,
    ray_vs_triangle,
)
from reference import rays, shapes

ORIGIN, ONES, ALONG_X = (0, 0, 0), (1, 1, 1), (1, 0, 0)

UNIT_SHAPES = {
    "box": lambda ray, **limit: ray_vs_box(ray, ORIGIN, ONES, **limit),
    "sphere": lambda ray, **limit: ray_vs_sphere(ray, ORIGIN, 1, **limit),
    "capsule": lambda ray, **limit: ray_vs_capsule(ray, ORIGIN, 1, 2, **limit),
    "hull": lambda ray, **limit: ray_vs_hull(ray, Hull(shapes.cube()[0]), **limit),
    "mesh": lambda ray, **limit: ray_vs_mesh(ray, Mesh(*shapes.cube()), **limit),
}
each_shape = pytest.mark.parametrize("cast", UNIT_SHAPES.values(), ids=UNIT_SHAPES)


def plain(result):
    return result[0], tuple(result[1])


def test_a_ray_has_a_unit_direction():
    ray = Ray((1, 2, 3), (0, 0, -4))
    assert tuple(ray.direction) == (0, 0, -1)
    assert tuple(ray.at(2)) == (1, 2, 1)
    assert tuple(Ray(ORIGIN, (1e-200, 0, 0)).direction) == ALONG_X


@each_shape
def test_head_on(cast):
    assert plain(cast(Ray((-5, 0, 0), ALONG_X))) == (4, (-1, 0, 0))


@each_shape
def test_beside_behind_and_beyond_are_misses(cast):
    assert cast(Ray((-5, 5, 0), ALONG_X)) is None
    assert cast(Ray((5, 0, 0), ALONG_X)) is None
    assert cast(Ray((-5, 0, 0), ALONG_X), max_distance=3.999) is None
    assert cast(Ray((-5, 0, 0), ALONG_X), max_distance=4)[0] == 4


@each_shape
@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_touching_is_a_hit(cast, zero):
    assert cast(Ray((-5, 1, 0), (1, zero, zero)))[0] in (4, 5)
    assert cast(Ray((-5, 1 + 1e-9, 0), (1, zero, zero))) is None


def test_the_sphere_is_touched_at_its_side():
    assert plain(ray_vs_sphere(Ray((-5, 1, 0), ALONG_X), ORIGIN, 1)) == (5, (0, 1, 0))


def test_aabb():
    assert ray_vs_aabb(Ray((-5, 0, 0), ALONG_X), (-1, -1, -1), ONES) == 4
    assert ray_vs_aabb(Ray((-5, 5, 0), ALONG_X), (-1, -1, -1), ONES) is None
    assert ray_vs_aabb(Ray(ORIGIN, ALONG_X), (-1, -1, -1), ONES) == 0
    assert ray_vs_aabb(Ray((-5, 0.1, 0.7), ALONG_X), (2, 0.1, 0.3), (2, 0.2, 0.7)) == 7
    assert ray_vs_aabb(Ray((-5, 0, 0), ALONG_X), (-1, -1, -1), ONES, 3) is None


def test_from_inside():
    ray = Ray((0, 0.6, 0), ALONG_X)
    for name in ("box", "hull", "capsule"):
        assert plain(UNIT_SHAPES[name](ray)) == (0, (0, 1, 0))
    t, normal = UNIT_SHAPES["sphere"](ray)
    assert (t, *normal) == approx((0.8, 0.8, 0.6, 0))
    assert plain(UNIT_SHAPES["mesh"](ray)) == (1, (1, 0, 0))


def test_the_nearest_face_is_judged_after_scaling():
    tall = shapes.affine(np.diag([1, 1, 10]))
    found = ray_vs_hull(Ray((0.2, 0, 8), ALONG_X), Hull(shapes.cube()[0]), tall)
    assert plain(found) == (0, ALONG_X)


def test_a_ray_along_the_face_of_a_turned_box_touches_it(rng):
    for rotation in rng.normal(size=(50, 4)):
        origin, direction = shapes.rotate(rotation, np.array([(-5, 1, 0.3), ALONG_X]))
        t, normal = ray_vs_box(Ray(origin, direction), ORIGIN, ONES, rotation)
        assert (t, *normal) == approx((4, *-direction))


def test_a_tiny_sphere_far_away():
    t, _ = ray_vs_sphere(Ray((-1e7, 6e-4, 0), ALONG_X), ORIGIN, 1e-3)
    assert t == approx(1e7 - 8e-4, abs=1e-8)


def test_plane():
    assert plain(ray_vs_plane(Ray((0, 0, 3), (0, 0, -1)), ONES, (0, 0, 5))) == (2, (0, 0, 1))
    assert plain(ray_vs_plane(Ray((0, 0, -3), (0, 0, 1)), ONES, (0, 0, 5))) == (4, (0, 0, 1))
    assert ray_vs_plane(Ray((0, 0, 3), (0, 0, 1)), ONES, (0, 0, 1)) is None
    assert ray_vs_plane(Ray((0, 0, 3), ALONG_X), ONES, (0, 0, 1)) is None
    assert ray_vs_plane(Ray((0, 0, 3), (0, 0, -1)), ONES, (0, 0, 1), 1.5) is None


def test_turned_boxes_and_capsules_match_their_distance_functions(rng):
    hits = 0
    for _ in range(200):
        centre, rotation, half = rng.normal(size=3), rng.normal(size=4), rng.uniform(0.2, 1.5, 3)
        origin = 4 * shapes.directions(1, rng)[0]
        direction = shapes.unit(rng.normal(0, 0.7, 3) - origin)
        ray = Ray(centre + shapes.rotate(rotation, origin), shapes.rotate(rotation, direction))
        radius, tip = half[0], half[0] + half[1]
        for found, distance in (
            (ray_vs_box(ray, centre, half, rotation), lambda p, h=half: rays.box_distance(p, h)),
            (
                ray_vs_capsule(ray, centre, radius, tip, rotation),
                lambda p, r=radius, h=tip: rays.capsule_distance(p, r, h),
            ),
        ):
            expected = rays.sphere_trace(distance, origin, direction)
            assert (found is None) == (expected is None)
            if found:
                hits += 1
                assert found[0] == approx(expected, abs=1e-7)
                outward = shapes.rotate(rotation * (1, -1, -1, -1), found[1])
                assert distance(origin + found[0] * direction + outward) == approx(1)
    assert hits > 150


def test_along_a_capsules_axis():
    assert plain(ray_vs_capsule(Ray((0, 0, 9), (0, 0, -1)), ORIGIN, 1, 3)) == (6, (0, 0, 1))
    assert ray_vs_capsule(Ray((0.6, 0, -9), (0, 0, 1)), ORIGIN, 1, 3)[0] == approx(6.2)
    assert ray_vs_capsule(Ray((1, 0, -9), (0, 0, 1)), ORIGIN, 1, 3)[0] == 7


def test_triangles_give_moller_trumbores_results(rng):
    hits = 0
    for corners in rng.normal(size=(500, 3, 3)):
        origin = rng.normal(0, 2, 3)
        ray = Ray(origin, corners.mean(axis=0) + rng.normal(0, 0.3, 3) - origin)
        [expected] = rays.moller_trumbore(ray.origin, ray.direction, corners[None])
        found = ray_vs_triangle(ray, *corners)
        assert (found[0] if found else math.inf) == approx(expected)
        if found:
            hits += 1
            normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
            assert found[1] == approx(shapes.unit(normal))
    assert 100 < hits < 450


def test_a_ray_in_a_triangles_plane_misses_it(rng):
    for rotation in rng.normal(size=(200, 4)):
        flat = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (-3, rng.uniform(-3, 3), 0), ALONG_X])
        a, b, c, origin, direction = shapes.rotate(rotation, flat)
        assert ray_vs_triangle(Ray(origin, direction), a, b, c) is None
    assert ray_vs_triangle(Ray((0, 0, 1), (0, 0, -1)), ORIGIN, ORIGIN, ALONG_X) is None


points = st.tuples(*[st.floats(-100, 100, allow_subnormal=False)] * 3).map(np.array)


@given(points, points, points, points, st.floats(0, 1))
def test_a_ray_aimed_at_an_edge_hits_the_triangle(a, b, c, origin, share):
    target, normal = a + share * (b - a), np.cross(b - a, c - a)
    assume(np.linalg.norm(normal) > 1 and abs(shapes.unit(normal) @ (target - origin)) > 30)
    t, _ = ray_vs_triangle(Ray(origin, target - origin), a, b, c)
    assert t == approx(np.linalg.norm(target - origin))


def test_hulls_and_meshes_under_any_matrix(rng):
    hits = 0
    for _ in range(60):
        hull, matrix = Hull(rng.normal(size=(20, 3))), shapes.random_affine(rng)
        corners = shapes.apply_matrix(matrix, hull.vertices)[hull.triangles]
        inside, origin = corners.mean(axis=(0, 1)), 30 * shapes.directions(1, rng)[0]
        ray = Ray(origin, inside + rng.normal(size=3) - origin)
        times = rays.moller_trumbore(ray.origin, ray.direction, corners)
        a, b, c = corners[times.argmin()]
        outward = shapes.unit(np.cross(b - a, c - a))
        outward *= np.sign(outward @ (a - inside))
        mesh = Mesh(hull.vertices, hull.triangles)
        for found in (ray_vs_hull(ray, hull, matrix), ray_vs_mesh(ray, mesh, matrix)):
            assert (found[0] if found else math.inf) == approx(times.min())
            hits += bool(found)
            assert not found or found[1] == approx(outward, abs=1e-4)
    assert hits > 60


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda shape: pickle.loads(pickle.dumps(shape))]
)
def test_a_copied_shape_holds_its_own_memory(duplicate):
    originals = Sphere(1), Capsule(1, 2), Box(ONES), Hull(shapes.cube()[0]), Mesh(*shapes.cube())
    for shape in originals:
        twin = duplicate(shape)
        assert twin.address != shape.address
        assert np.array_equal(twin.bounds, shape.bounds)
    assert ray_vs_mesh(Ray((-5, 0, 0), ALONG_X), twin)[0] == 4


def test_a_mesh_keeps_its_own_copy_of_its_input():
    vertices, triangles = shapes.cube()
    vertices, triangles = vertices.astype(np.float32), triangles.astype(np.int32)
    mesh = Mesh(vertices, triangles)
    vertices[:], triangles[:] = 0, 99
    assert np.array_equal(mesh.vertices, shapes.cube()[0])
    assert np.array_equal(mesh.triangles, shapes.cube()[1])
