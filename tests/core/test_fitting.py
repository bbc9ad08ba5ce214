"""Fitted shapes enclose their points, and a wireframe gives its shape back."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Capsule, Cylinder, InputError, Sphere, World
from hitscan.core.fitting.primitives import fit_box, fit_capsule, fit_hull, fit_sphere
from hitscan.core.fitting.wireframes import recognise, wireframe
from reference import shapes

each_fitter = pytest.mark.parametrize("fit", [fit_box, fit_sphere, fit_capsule, fit_hull])
each_primitive = pytest.mark.parametrize(
    "shape",
    [Box((1, 2, 3)), Sphere(0.7), Capsule(0.3, 1), Capsule(1, 1), Cylinder(2, 0.3)],
    ids=repr,
)


@each_fitter
@pytest.mark.parametrize("size", [(3, 1, 1), (1, 3, 1), (1, 1, 3), (1, 1, 0), (1, 0, 0), (0, 0, 0)])
def test_a_fit_encloses_its_points_and_touches_them(fit, size, rng):
    points = shapes.turn((9, 1, 0, 1), rng.normal(size=(60, 3)) * size) + (5, 6, 7)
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
        shown = shapes.moved(shapes.any_matrix(rng, 50), wireframe(shape).vertices)
        placed = recognise(type(shape), shown.astype(np.float32))
        assert shapes.moved(placed.matrix, wireframe(placed.shape).vertices) == approx(
            shown, abs=2e-4
        )


@each_primitive
def test_a_reshaped_wireframe_is_not(shape):
    vertices = wireframe(shape).vertices.copy()
    assert recognise(type(shape), vertices[1:]) is None
    vertices[3] += 0.01
    assert recognise(type(shape), vertices) is None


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
