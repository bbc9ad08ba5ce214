"""Resizing, merging, splitting and mirroring shapes, against closed forms and manifold3d."""

import numpy as np
import pytest
from manifold3d import Manifold
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    Cylinder,
    Hull,
    InputError,
    Mesh,
    Sphere,
    merge_shapes,
    split_shape,
)
from hitscan.core.fitting.editing.capsules import rounded_capsule
from hitscan.core.fitting.editing.merging import with_kind
from hitscan.core.fitting.editing.mirroring import is_among, mirrored, signature_of
from hitscan.core.fitting.editing.sizing import resized, size_of, with_side_moved
from hitscan.core.fitting.editing.splitting import split_surface
from hitscan.core.fitting.surfaces import TriangleSurface
from hitscan.core.fitting.wireframes import wireframe
from reference import shapes

TURN = (0.8, 0.2, -0.4, 0.4)
ROCK = Hull(np.random.default_rng(5).normal(size=(30, 3)))
SOLIDS = Box((1, 2, 3)), Sphere(1), Capsule(0.5, 2), Cylinder(1, 2), ROCK


def corners(placed):
    return shapes.apply_matrix(placed.matrix, wireframe(placed.shape).vertices)


def solid(placed):
    return Manifold.hull_points(corners(placed))


@pytest.mark.parametrize(
    ("scale", "radius", "half_height"),
    [
        ((1, 1, 5), 0.5, 5),
        ((1, 1, 0.7), 0.5, 0.7),
        ((1, 1, 0.1), 0.5, 0.5),
        ((1.5, 1, 1), 0.75, 1),
        ((1, -5, 1), 2.5, 2.5),
        ((0.2, 0.4, -1), 0.2, 1),
    ],
)
def test_a_scaled_capsule_is_as_long_and_as_wide_as_the_scale_says(scale, radius, half_height):
    pose = Sphere(1).at((1, 2, 3), TURN).matrix
    placed = rounded_capsule(Capsule(0.5, 1), pose @ np.diag([*scale, 1]))
    assert (placed.shape.radius, placed.shape.half_height) == approx((radius, half_height))
    assert abs(placed.matrix[:3, 2] @ pose[:3, 2]) == approx(1)
    assert (np.linalg.det(placed.matrix), *placed.position) == approx((1, 1, 2, 3))


@pytest.mark.parametrize("seed", range(5))
def test_a_sheared_capsule_keeps_its_tips_and_its_widest_section(seed):
    matrix = shapes.random_affine(np.random.default_rng(seed))
    placed = rounded_capsule(Capsule(0.01, 1), matrix)
    assert corners(placed)[-1] == approx(shapes.apply_matrix(matrix, np.array([(0, 0, 1.0)]))[0])
    angles = np.linspace(0, np.pi, 2000)
    ring = 0.01 * np.stack([np.cos(angles), np.sin(angles)], axis=1) @ matrix[:3, :2].T
    widest = np.linalg.norm(np.cross(ring, placed.matrix[:3, 2]), axis=1).max()
    assert placed.shape.radius == approx(widest, rel=1e-5)


@pytest.mark.parametrize("shape", [Box((1, 2, 3)), Cylinder(1, 2), Capsule(0.5, 2), ROCK])
def test_moving_one_side_leaves_the_other_where_it_was(shape):
    placed = shape.at((1, 2, 3), TURN)
    moved = with_side_moved(placed, 2, -1, 7)
    before, after = (corners(each) @ placed.matrix[:3, 2] for each in (placed, moved))
    assert (type(moved.shape), after.max(), np.ptp(after)) == (
        type(shape),
        approx(before.max()),
        approx(7),
    )


def test_a_size_is_never_too_small_to_collide():
    assert size_of(resized(Box((1, 1, 1)).at(), (0, -3, 2))) == approx((0.001, 0.001, 2))
    assert size_of(resized(Capsule(1, 2).at(), (2, 2, 0.5))) == approx((2, 2, 2))


def test_boxes_in_a_row_merge_into_their_exact_box():
    pose = Sphere(1).at((5, 6, 7), TURN).matrix
    row = [Box((1, 2, 3)).at(matrix=pose @ shapes.affine(position=(x, 0, 0))) for x in (-4, 4)]
    box, hull = merge_shapes(row, "box"), merge_shapes(row)
    assert sorted(box.shape.half_extents) == approx([2, 3, 5])
    assert (len(hull.shape.vertices), solid(hull).volume()) == (8, approx(240))


@pytest.mark.parametrize("kind", ["hull", "box"])
def test_a_merged_shape_holds_the_true_curves_of_round_shapes(kind):
    merged = merge_shapes([Sphere(1).at((3, 0, 0)), Capsule(0.5, 2).at()], kind, max_vertices=40)
    ball = shapes.directions(5000, np.random.default_rng(0))
    surface = np.vstack([ball + (3, 0, 0), ball / 2 + (0, 0, 1.5), ball / 2 - (0, 0, 1.5)])
    normals, offsets = merged.shape.planes
    local = shapes.apply_matrix(np.linalg.inv(merged.matrix), surface)
    assert (local @ normals.T - offsets).max() <= 1e-9
    assert len(merged.shape.vertices) <= 40
    assert merge_shapes(Sphere(1), "box").shape.half_extents == approx((1, 1, 1))


@pytest.mark.parametrize("shape", SOLIDS)
@pytest.mark.parametrize("seed", range(4))
def test_the_parts_of_a_split_are_those_that_manifold_cuts(shape, seed):
    rng = np.random.default_rng(seed)
    placed, [normal] = shape.at(matrix=shapes.random_affine(rng)), shapes.directions(1, rng)
    point = corners(placed).mean(axis=0)
    expected = solid(placed).split_by_plane(normal, point @ normal)
    for part, right in zip(split_shape(placed, point, 3 * normal), expected, strict=True):
        assert solid(part).volume() == approx(right.volume())
        assert solid(part).bounding_box() == approx(right.bounding_box())


@pytest.mark.parametrize(("shape", "axis"), [(SOLIDS[0], 0), (SOLIDS[0], 1), (SOLIDS[3], 2)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_square_cut_keeps_the_kind(shape, axis, sign):
    placed = shape.at((1, 2, 3), TURN)
    normal, half = sign * placed.matrix[:3, axis], shape.bounds[1][axis]
    front, back = split_shape(placed, placed.position + 0.25 * normal, normal.astype(np.float32))
    assert (type(front.shape), type(back.shape)) == (type(shape), type(shape))
    for part, span in ((front, (0.25, half)), (back, (-half, 0.25))):
        heights = (corners(part) - placed.position) @ normal
        assert (heights.min(), heights.max()) == approx(span, abs=1e-6)


def test_a_slanted_cut_adds_no_vertices_on_flat_faces_and_keeps_a_budget():
    parts = split_shape(Box((1, 1, 1)), (0.1, 0, 0), (1, 0.3, 0.2))
    assert [len(each.shape.vertices) for each in parts] == [8, 8]
    front, _ = split_shape(Sphere(1), (0, 0, 0), (0, 0, 1), max_vertices=20)
    assert (len(front.shape.vertices) <= 20, corners(front)[:, 2].min()) == (True, approx(0))


def test_a_plane_that_misses_or_only_touches_splits_nothing():
    assert [split_shape(Box((1, 1, 1)), (x, 0, 0), (1, 0, 0)) for x in (1, -5)] == [None, None]


def test_a_split_surface_keeps_its_area_and_its_facing():
    surface = TriangleSurface(ROCK.vertices, ROCK.triangles)
    front, back = split_surface(surface, np.array([0.1, 0, 0]), np.array([1.0, 0, 0]))
    assert (front.points[:, 0].min(), back.points[:, 0].max()) == approx((0.1, 0.1))
    assert front.areas().sum() + back.areas().sum() == approx(surface.areas().sum())
    assert front.scaled_normals().sum(axis=0) == approx(-back.scaled_normals().sum(axis=0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: merge_shapes([]), "no shapes"),
        (lambda: merge_shapes(SOLIDS, "sphere"), "'hull' or 'box'"),
        (lambda: merge_shapes([1]), "must be a Sphere"),
        (lambda: split_shape(ROCK, (0, 0, 0), (0, 0, 0)), "must not be zero"),
        (lambda: split_shape(ROCK, (np.nan, 0, 0), (0, 0, 1)), "point"),
        (lambda: split_shape(Mesh(ROCK.vertices, ROCK.triangles), (0, 0, 0), (1, 0, 0)), "convex"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_changing_the_kind_there_and_back_does_not_grow_a_shape():
    log = Box((3, 0.5, 0.5)).at((1, 2, 3), TURN)
    for kind in ("capsule", "cylinder"):
        changed = with_kind(log, kind)
        assert (changed.shape.radius, changed.shape.half_height) == approx((0.5, 3))
        assert solid(with_kind(changed, "box")).bounding_box() == approx(solid(log).bounding_box())
    wheel = with_kind(Box((1, 0.2, 1)).at(), "cylinder")
    assert (wheel.shape.radius, *np.abs(wheel.matrix[:3, 2])) == approx((1, 0, 1, 0))


@pytest.mark.parametrize("shape", SOLIDS)
def test_a_mirror_image_is_not_inside_out_and_is_told_from_its_original(shape):
    placed, reflection = shape.at((1, 2, 3), TURN), np.diag([1.0, -1, 1, 1])
    image = mirrored(placed, reflection)
    assert (type(image.shape), np.linalg.det(image.matrix)) == (type(shape), approx(1))
    assert solid(image).bounding_box() == approx(solid(placed).mirror((0, 1, 0)).bounding_box())
    known = np.array([signature_of(placed)])
    assert (is_among(image, known), is_among(mirrored(image, reflection), known)) == (False, True)
