"""Meshes that are already convex, which a simulation uses as they are."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Capsule, Cylinder, Hull, Sphere
from hitscan.core.fitting.convex_meshes import convex_shape_of
from hitscan.core.fitting.wireframes import triangulate_shape
from hitscan.core.geometry.transforms import pose_matrix, transform_points
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.common.triangles import triangles_of
from reference.bodies import add_rigid_body, bake, corners, drop, floor, make_dynamic
from reference.scenes import add, mesh_object


def primitive(name, scale=1, **options):
    made = add(getattr(bpy.ops.mesh, f"primitive_{name}_add"), name, **options)
    vertices, triangles, *_ = triangles_of(made.data)
    return vertices * scale, triangles


def without_a_face(mesh):
    return mesh[0], mesh[1][2:]


@pytest.mark.parametrize(
    ("make", "kind", "half_extents"),
    [
        (lambda: primitive("cube", (1, 2, 0.01)), Box, (0.01, 1, 2)),
        (lambda: primitive("uv_sphere"), Sphere, (1, 1, 1)),
        (lambda: primitive("uv_sphere", segments=12, ring_count=6), Sphere, (1, 1, 1)),
        (lambda: primitive("ico_sphere"), Sphere, (1, 1, 1)),
        (lambda: primitive("cylinder", depth=0.1), Cylinder, (0.05, 1, 1)),
        (lambda: primitive("cylinder", depth=3**0.5), Cylinder, (0.75**0.5, 1, 1)),
        (lambda: primitive("cylinder", vertices=13, depth=9), Cylinder, (1, 1, 4.5)),
        (lambda: triangulate_shape(Capsule(1, 3)), Capsule, (1, 1, 3)),
        (lambda: primitive("ico_sphere", subdivisions=1), Hull, None),
        (lambda: primitive("cylinder", vertices=6), Hull, None),
        (lambda: primitive("cone", radius2=0.8), Hull, None),
        (lambda: primitive("uv_sphere", (1, 1, 1.1)), Hull, None),
        (lambda: primitive("uv_sphere", (1, 1, 0.02)), Hull, None),
        (lambda: primitive("torus"), None, None),
        (lambda: primitive("monkey"), None, None),
        (lambda: primitive("plane"), None, None),
        (lambda: without_a_face(primitive("cube")), None, None),
    ],
)
def test_a_mesh_is_recognised_at_any_size_and_pose(make, kind, half_extents):
    vertices, triangles = make()
    for size, rotation in ((1e-3, None), (100, (1, 2, 3, 4))):
        pose = pose_matrix(np.multiply((3, 1, 2), size), rotation, None)
        points = transform_points(pose, vertices * size).astype(np.float32)
        placed = convex_shape_of(points, triangles)
        assert (placed and type(placed.shape)) is kind
        if half_extents:
            assert np.sort(placed.shape.bounds[1]) / size == approx(half_extents, rel=1e-3)
            local = transform_points(np.linalg.inv(placed.matrix), points)
            assert (np.abs(local) <= placed.shape.bounds[1] + 1e-3 * size).all()


def test_shards_rest_on_their_own_corners_with_no_fit(monkeypatch):
    monkeypatch.delattr("hitscan.core.fit_auto")
    floor()
    rng, shards = np.random.default_rng(1), []
    for index, count in enumerate((12, 12, 200)):
        points = rng.normal(size=(count, 3))
        hull = Hull(points / np.linalg.norm(points, axis=1, keepdims=True) * (0.5, 0.3, 0.2))
        shards.append(make_dynamic(mesh_object("Shard", hull.vertices, hull.triangles)))
        shards[-1].location, shards[-1].scale = (3 * index, 0, 0.6), (1, -2, 1)
    add_rigid_body(make_dynamic(shards[1], motion="AUTO"))
    bake(5)
    bpy.ops.hitscan.clear_bake()
    drop(*shards)
    assert [corners(each)[:, 2].min() for each in shards] == approx([0] * 3, abs=5e-3)
    assert [len(colliders_of(each)) for each in shards] == [1, 0, 0]
    assert corners(*colliders_of(shards[0]))[:, 2].min() == approx(0, abs=1e-3)
