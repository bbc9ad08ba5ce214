"""Fitted shapes enclose their points, and a wireframe gives its shape back."""

import itertools
from functools import partial

import numpy as np
import pytest
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    Cylinder,
    Hull,
    InputError,
    Sphere,
    World,
    fit_box,
    fit_capsule,
    fit_cylinder,
    fit_dop,
    fit_hull,
    fit_sphere,
)
from hitscan.core.fitting.wireframes import recognise_primitive, wireframe
from reference import shapes

each_fitter = pytest.mark.parametrize(
    "fit",
    [
        fit_box,
        partial(fit_box, aligned=True),
        fit_sphere,
        fit_capsule,
        fit_cylinder,
        fit_dop,
        partial(fit_dop, k="10x"),
        fit_hull,
        partial(fit_hull, max_vertices=4),
        partial(fit_hull, max_vertices=12),
    ],
)
each_primitive = pytest.mark.parametrize(
    "shape",
    [Box((1, 2, 3)), Sphere(0.7), Capsule(0.3, 1), Capsule(1, 1), Cylinder(2, 0.3)],
    ids=repr,
)


@each_fitter
@pytest.mark.parametrize("size", [(3, 1, 1), (1, 3, 1), (1, 1, 3), (1, 1, 0), (1, 0, 0), (0, 0, 0)])
def test_a_fit_encloses_its_points_and_touches_them(fit, size, rng):
    points = shapes.rotate((9, 1, 0, 1), rng.normal(size=(60, 3)) * size) + (5, 6, 7)
    placed, world = fit(points), World()
    world.add(placed)
    inward = points + 1e-7 * (points.mean(axis=0) - points)
    assert world.trace_batch(inward, inward + 1).initial_overlap.all()
    outward = (points[:, None] + 2e-3 * shapes.directions(30, rng)).reshape(-1, 3)
    assert not world.trace_batch(outward, outward + 1).initial_overlap.all()


@each_fitter
def test_no_points(fit):
    with pytest.raises(InputError, match="no points"):
        fit([])


def volume(shape):
    return np.linalg.det(shape.vertices[shape.triangles]).sum() / 6


def any_turn(points, rng):
    return shapes.rotate(rng.normal(size=4), np.array(points, float)) + rng.normal(size=3)


def test_a_turned_box_is_found_again(rng):
    for size in rng.uniform(0.05, 2, (20, 3)):
        points = np.vstack([Box(size).vertices, rng.uniform(-1, 1, (50, 3)) * size])
        assert sorted(fit_box(any_turn(points, rng)).shape.half_extents) == approx(sorted(size))


def test_the_box_of_a_tetrahedron_touches_none_of_its_faces(rng):
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    for _ in range(10):
        assert volume(fit_box(any_turn(corners, rng)).shape) == approx(8, rel=0.03)


def test_no_box_of_twenty_thousand_is_clearly_tighter(rng):
    axes = np.linalg.qr(rng.normal(size=(20_000, 3, 3)))[0]
    for count in (5, 12, 40, 40):
        points = rng.normal(size=(count, 3)) * (2, 1, 0.7)
        best = np.ptp(points @ axes, axis=1).prod(axis=1).min()
        assert volume(fit_box(points).shape) <= best * 1.02


def test_a_box_keeps_the_axes_of_a_mesh_that_it_cannot_fit_better():
    assert fit_box(wireframe(Cylinder(1, 2)).vertices).matrix[2, 2] == approx(1)
    assert fit_box(Box((1, 2, 3)).vertices).matrix == approx(np.eye(4))


def test_the_sphere_is_the_smallest_of_those_that_rest_on_the_points(rng):
    for _ in range(15):
        points, radii = rng.normal(size=(7, 3)) * rng.uniform(0.2, 2, 3), []
        for count in (2, 3, 4):
            for first, *others in itertools.combinations(points, count):
                arms = np.array(others) - first
                centre = first + np.linalg.solve(2 * arms @ arms.T, (arms**2).sum(1)) @ arms
                radii.append(np.linalg.norm(points - centre, axis=1).max())
        assert fit_sphere(points).shape.radius == approx(min(radii))


@pytest.mark.parametrize(
    ("fit", "shape"),
    [
        (fit_capsule, Capsule(0.5, 2)),
        (fit_cylinder, Cylinder(0.5, 2)),
        (fit_cylinder, Cylinder(2, 0.1)),
    ],
)
def test_a_turned_capsule_or_cylinder_is_found_again(fit, shape, rng):
    for _ in range(5):
        found = fit(any_turn(wireframe(shape).vertices, rng)).shape
        assert (found.radius, found.half_height) == approx((shape.radius, shape.half_height), 1e-4)


@pytest.mark.parametrize(("k", "faces"), [("10x", 10), ("10Z", 10), (14, 14), (18, 18), (26, 26)])
def test_a_dop_has_k_faces_that_touch_the_points(k, faces, rng):
    points = shapes.directions(2000, rng)
    placed = fit_dop(points, k)
    normals, offsets = placed.shape.planes
    assert len(np.unique(normals.round(4) + 0.0, axis=0)) == faces
    assert offsets == approx(((points - placed.matrix[:3, 3]) @ normals.T).max(axis=0))


@pytest.mark.parametrize(("most", "excess"), [(8, 2.0), (16, 1.5), (32, 1.3), (128, 1.08)])
def test_a_hull_within_its_budget_is_tight(most, excess, rng):
    points = shapes.directions(3000, rng) * (2, 1, 0.5)
    hull = fit_hull(points, most).shape
    assert len(hull.vertices) <= most
    assert 1 <= volume(hull) / volume(Hull(points)) < excess


def test_a_bevelled_box_held_to_eight_vertices_is_its_box(rng):
    points = np.vstack([Box(size).vertices for size in (1, 2, 3) - 0.1 * (1 - np.eye(3))])
    assert volume(fit_hull(any_turn(points, rng), 8).shape) == approx(48, rel=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [(partial(fit_hull, max_vertices=3), "from 4 up"), (partial(fit_dop, k=12), "10x, 10y")],
)
def test_a_bad_setting_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call([(0, 0, 0)])


def test_a_capsules_own_surface_gives_it_back():
    placed = fit_capsule(wireframe(Capsule(0.5, 2)).vertices[:, [2, 0, 1]])
    assert (placed.shape.radius, placed.shape.half_height) == approx((0.5, 2))
    assert np.abs(placed.matrix[:3, 2]) == approx((1, 0, 0))


@each_primitive
def test_a_wireframe_is_closed_and_faces_outward(shape):
    vertices, faces = wireframe(shape)
    edges = [(face[index - 1], face[index]) for face in faces for index in range(len(face))]
    assert sorted(edges) == sorted((b, a) for a, b in edges)
    assert all(np.linalg.det(vertices[face[:3]]) >= -1e-12 for face in faces)
    assert np.array([vertices.min(axis=0), vertices.max(axis=0)]) == approx(np.array(shape.bounds))


@each_primitive
def test_a_wireframe_is_recognised_after_any_transform(shape, rng):
    for _ in range(20):
        shown = shapes.apply_matrix(shapes.random_affine(rng, 50), wireframe(shape).vertices)
        placed = recognise_primitive(type(shape), shown.astype(np.float32))
        assert shapes.apply_matrix(placed.matrix, wireframe(placed.shape).vertices) == approx(
            shown, abs=2e-4
        )


@each_primitive
def test_a_reshaped_wireframe_is_not(shape):
    vertices = wireframe(shape).vertices.copy()
    assert recognise_primitive(type(shape), vertices[1:]) is None
    vertices[3] += 0.01
    assert recognise_primitive(type(shape), vertices) is None


@pytest.mark.parametrize(
    ("shape", "count", "second", "last_on_a_ring"),
    [
        (Box((1, 2, 3)), 8, (-1, -2, 3), (1, 2, -3)),
        (Cylinder(1, 2), 32, (0.92388, 0.38268, -2), (0.70711, -0.70711, 2)),
        (Sphere(1), 114, (0.38268, 0, -0.92388), (0.35355, -0.14645, 0.92388)),
        (Capsule(1, 2), 130, (0.38268, 0, -1.92388), (0.35355, -0.14645, 1.92388)),
    ],
)
def test_the_patterns_that_saved_files_hold_are_unchanged(shape, count, second, last_on_a_ring):
    vertices = wireframe(shape).vertices
    assert (len(vertices), *vertices[1], *vertices[-2]) == approx(
        (count, *second, *last_on_a_ring), abs=1e-5
    )
