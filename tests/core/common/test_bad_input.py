"""Bad input gets an error that names its cause; useless geometry, one warning."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitscan import core
from hitscan.core import Box, Capsule, Hull, InputError, Mesh, Ray, Sphere, World, settings
from reference import shapes

NAN, INF, ZERO, ONES = math.nan, math.inf, (0, 0, 0), (1, 1, 1)
RAY, (VERTICES, TRIANGLES) = Ray((-5, 0, 0), (1, 0, 0)), shapes.QUAD
MANY = np.zeros((5000, 3))

REFUSALS = [
    (lambda: Ray(ZERO, ZERO), "direction must not be zero"),
    (lambda: Ray((NAN, 0, 0), ONES), "origin must be finite, but holds nan"),
    (lambda: Ray(ZERO, (1, 2)), "direction must be 3 numbers"),
    (lambda: Ray("abc", ONES), "origin must hold numbers"),
    (lambda: Sphere(-1), "radius must not be negative"),
    (lambda: Sphere(INF), "radius must be finite"),
    (lambda: Sphere(None), "radius must be one number"),
    (lambda: Box((1, -2, 1)), "half_extents must not be negative"),
    (lambda: Box(1), "half_extents must be 3 numbers"),
    (lambda: Capsule(1, 0.5), "cannot be less than the radius"),
    (lambda: Hull(VERTICES), "are flat"),
    (lambda: Hull([]), "needs 4 points"),
    (lambda: Hull([ZERO, (0, INF, 0)]), "points must be finite, but holds inf in row 1"),
    (lambda: Mesh(VERTICES, [(0, 1, 4)]), "index 4 in row 0, which is out of range"),
    (lambda: Mesh(VERTICES, [(0, 1, 2), (0, -1, 2)]), "index -1 in row 1"),
    (lambda: Mesh(VERTICES, [(0, 1, 2**32 + 2)]), "out of range"),
    (lambda: Mesh(VERTICES, [(0, 1, 2.5)]), "whole numbers"),
    (lambda: Mesh(VERTICES, [(0, 1, NAN)]), "whole numbers"),
    (lambda: Mesh([], TRIANGLES), "out of range"),
    (
        lambda: Mesh(VERTICES, [(0, 1, 2, 3)]),
        r"triangles must have the shape \(n, 3\), not \(1, 4\)",
    ),
    (lambda: Mesh(VERTICES, [(0, 1, 2), (0, 1)]), "rows of one length"),
    (lambda: Mesh(VERTICES[:, :2], TRIANGLES), "vertices must have the shape"),
    (lambda: Mesh(VERTICES * NAN, TRIANGLES), "vertices must be finite"),
    (lambda: Mesh(VERTICES * 1e40, TRIANGLES), "beyond the limit"),
    (lambda: Mesh(VERTICES, TRIANGLES, faces=[1]), "faces must have the shape"),
    (
        lambda: Mesh(VERTICES, np.broadcast_to(0, (settings.MAX_TRIANGLES + 1, 3))),
        "50,000,001 triangles",
    ),
    (lambda: World().add("box"), "must be a Sphere, Box"),
    (lambda: World().add(Sphere(1), position=(0, INF, 0)), "position must be finite"),
    (lambda: World().add(Sphere(1), rotation=(0, 0, 0, 0)), "rotation .* must not be zero"),
    (lambda: World().add(Sphere(1), rotation=ZERO), r"rotation \(w, x, y, z\) must be 4 numbers"),
    (lambda: World().add(Sphere(1), matrix=np.eye(3)), r"shape \(4, 4\)"),
    (lambda: World().add(Sphere(1), matrix=shapes.affine(position=ONES).T), "transposed"),
    (lambda: World().add(Sphere(1), matrix=np.eye(4), position=ZERO), "not both"),
    (lambda: World().add(Sphere(1), complexity="hard"), "known ones are simple_and_complex"),
    (lambda: World().add(Sphere(1), item=2**40), "item must be"),
    (lambda: World().body(3), "no body with the id 3"),
    (lambda: World().remove(World().add(Sphere(1))), "not a body of this world"),
    (lambda: World().raycast((ZERO, ONES)), "must be a Ray"),
    (lambda: World().raycast(RAY, -1), "max_distance must not be negative"),
    (lambda: World().raycast_all(RAY, NAN), "max_distance"),
    (lambda: World().trace((0, NAN, 0), ONES), "start must be finite"),
    (lambda: World().trace(ZERO, (0, 0, 1e30)), "end holds 1e.30, beyond the limit"),
    (lambda: World().trace(ZERO, (1, 1)), "end must be 3 numbers"),
    (lambda: World().trace(None, ONES), "start must hold numbers"),
    (lambda: World().trace(ZERO, (10**400, 0, 0)), "end must hold numbers"),
    (lambda: World().trace_batch(MANY, MANY[1:]), "5,000 starts but 4,999 ends"),
    (lambda: World().trace_batch(MANY, MANY[:, :2]), "ends must have the shape"),
    (
        lambda: World().trace_batch(MANY, np.vstack([MANY[1:], (0, 0, INF)])),
        "ends .* inf in row 4999",
    ),
    (lambda: core.ray_vs_aabb(RAY, ONES, ZERO), "negative size"),
    (lambda: core.ray_vs_plane(RAY, ZERO, ZERO), "normal must not be zero"),
    (lambda: core.ray_vs_mesh(RAY, VERTICES), "expected a Mesh"),
    (lambda: core.set_thread_count(0), "thread count"),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusal(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_refused_change_leaves_the_world_as_it_was(monkeypatch):
    for module in ("parts", "store"):
        monkeypatch.setattr(f"hitscan.core.colliders.{module}.MAX_COLLIDERS", 2)
    world = World()
    body = world.add(Sphere(1))
    with pytest.raises(InputError):
        body.position = (NAN, 0, 0)
    with pytest.raises(InputError, match="at most 2 placed shapes"):
        world.add([Sphere(2), Sphere(3)])
    assert (world.bodies, world.raycast(RAY).t) == ((body,), 4)


@pytest.mark.parametrize(
    ("options", "message", "distance"),
    [
        ({"shapes": Mesh([], [])}, "'thing' is skipped: its mesh has no faces", 0),
        ({"shapes": Mesh(VERTICES, [(0, 1, 1)])}, "'thing' is skipped: 1 of its 1 triangles", 0),
        ({"shapes": Mesh(VERTICES, [*TRIANGLES, (2, 2, 2)])}, "partly skipped: 1 of its 3", 5),
        ({"shapes": Box(ONES), "matrix": np.diag([1, 0, 1, 1])}, "'thing' .* zero scale", 0),
        ({"shapes": Box(ONES).at(matrix=np.diag([0, 0, 0, 1]))}, "'thing' .* zero scale", 0),
    ],
)
def test_useless_geometry_is_skipped_with_one_warning(options, message, distance):
    world = World()
    with pytest.warns(core.SkippedGeometryWarning, match=message) as warnings:
        world.add(name="thing", **options)
    assert len(warnings) == 1
    assert world.trace((0, 0, 5), (0, 0, -5)).distance == distance


def test_a_body_scaled_to_nothing_and_back():
    world = World()
    body = world.add(Sphere(1))
    for scale, t in ((0, None), (2, 3), (0, None)):
        body.matrix = np.diag([scale, scale, scale, 1])
        hit = world.raycast(RAY)
        assert (hit and hit.t, body.warning is None) == (t, bool(t))


extremes = st.sampled_from([0.0, -0.0, 1e-300, 1e-30, 1e-11, 1.0, -1.0, 1e6, 1e12, -1e12])
vectors = st.tuples(extremes, extremes, extremes)


@given(st.lists(st.tuples(vectors, vectors, extremes), max_size=12), vectors, vectors)
def test_extreme_sizes_give_finite_answers(placements, start, end):
    world, (vertices, triangles) = World(warn=False), shapes.cube()
    for scale, position, size in placements:
        parts = [Mesh(vertices * size, triangles), Sphere(abs(size)), Box([abs(size)] * 3)]
        world.add(parts, matrix=shapes.affine(np.diag(scale), position))
    hit = world.trace(start, end)
    assert 0 <= hit.time <= 1
    assert np.isfinite([hit.location, hit.normal]).all()
    assert bool(hit) == world.trace_test(start, end)
    assert len(world.query_pairs()) <= 66
    assert len(world.raycast_all(Ray(start, (1, 0, 0)), all_faces=True)) <= 72


def test_an_array_is_no_shape_whatever_was_traced_before():
    world = World()
    world.trace(ZERO, ONES)
    with pytest.raises(InputError, match="shape"):
        world.trace(ZERO, ONES, np.ones(3))
