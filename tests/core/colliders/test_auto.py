"""Auto keeps openings open, takes meshes as they come, and tells the truth about its error."""

import numpy as np
import pytest
from manifold3d import CrossSection, Manifold
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    Cylinder,
    Hull,
    InputError,
    Sphere,
    World,
    fit_auto,
    fit_box,
    measure_fit,
)
from hitscan.core.fitting.auto.concavity import air_weight, build_concavity_field
from hitscan.core.fitting.auto.distance_field import GRID_MARGIN, build_sdf
from hitscan.core.fitting.auto.pieces import measure_hull
from hitscan.core.fitting.auto.retriangulation import retriangulate_flat_regions
from hitscan.core.fitting.surfaces import as_surface, decimate, loose_parts
from hitscan.core.fitting.wireframes import triangulate_shape
from hitscan.core.settings import HULL_SKIN_THICKNESS
from reference import fit_error, shapes
from reference.props import (
    arch,
    arrays,
    barrel,
    block,
    flipped,
    mug,
    room,
    sheet,
    split,
    table,
    wall,
    without,
)

pytestmark = pytest.mark.long

PLAYER = Capsule(0.34, 0.88)


def world_of(fitted):
    world = World()
    world.add(fitted)
    return world


def kinds(fitted):
    return [type(each.shape) for each in fitted]


def meshes(fitted):
    return [
        (
            shapes.apply_matrix(e.matrix, triangulate_shape(e.shape)[0]),
            triangulate_shape(e.shape)[1],
        )
        for e in fitted
    ]


def walks_through(fitted, x=0):
    return not world_of(fitted).trace((x, -3, 0.9), (x, 3, 0.9), shape=PLAYER)


def half_flipped(mesh):
    return mesh[0], np.vstack([mesh[1][::2], mesh[1][1::2, ::-1]])


def bottomless(mesh):
    return without(mesh, lambda x, y, z: z == 0)


def doubled(mesh):
    return mesh[0], np.vstack([mesh[1], mesh[1]])


@pytest.mark.parametrize("flaw", [tuple, split, flipped, half_flipped, bottomless, doubled])
def test_a_wall_with_a_door_is_three_boxes_however_it_was_modelled(flaw):
    fitted = fit_auto(*flaw(arrays(wall())))
    assert kinds(fitted) == [Box] * 3
    volume = sum(8 * each.shape.half_extents.prod() for each in fitted)
    assert volume == approx(wall().volume(), 0.01)
    assert walks_through(fitted)
    assert not walks_through(fitted, 0.3)
    assert not walks_through(fitted, -1.5)


@pytest.mark.parametrize(
    "solid", [wall(30, 8), wall().refine(40), arch()], ids=["vast", "dense", "arch"]
)
def test_an_opening_stays_open_and_no_crack_opens_beside_it(solid, rng):
    mesh = arrays(solid)
    fitted = fit_auto(*mesh)
    assert walks_through(fitted)
    starts = rng.uniform((-1.95, -2, 0.02), (1.95, -2, 2.95), (20_000, 3))
    starts = starts[np.abs(starts[:, 0]) > 1.02]
    assert world_of(fitted).trace_batch(starts, starts + (0, 4, 0)).blocking_hit.all()


@pytest.mark.parametrize("max_vertices", [64, 8])
def test_the_shapes_of_a_wall_with_round_holes_meet_without_a_hairline(max_vertices):
    solid = block((8, 0.2, 3))
    for x, radius, z in [(-2.41, 0.51, 1.23), (0.25, 0.77, 1.62), (2.68, 0.62, 1.85)]:
        hole = Manifold.cylinder(2, radius, radius, 12, True)
        solid -= hole.rotate((90, 0, 0)).translate((x, 0, z))
    bare = solid.rotate((-90, 0, 0)).project().offset(-0.03)
    for vertices, _ in meshes(fit_auto(*arrays(solid), max_vertices=max_vertices)):
        bare -= CrossSection.hull_points(vertices[:, [0, 2]]).offset(1e-6)
    assert bare.area() == 0


def test_a_hull_that_has_too_few_vertices_encloses_its_piece():
    mesh = arrays(arch())
    assert measure_fit(*mesh, fit_auto(*mesh, max_vertices=8)).worst_stick_out < 0.01


def test_a_shape_of_zero_scale_counts_for_nothing_in_a_fit():
    mesh, flat = arrays(arch()), Sphere(9).at(matrix=np.diag([1, 0, 1, 1]))
    assert measure_fit(*mesh, [Box((1, 1, 1)), flat]) == measure_fit(*mesh, Box((1, 1, 1)))
    with pytest.raises(InputError, match="no shapes"):
        measure_fit(*mesh, flat)


def test_a_flat_disc_keeps_its_outline():
    vertices, triangles = arrays(Manifold.cylinder(1, 1, 1, 7))
    disc = vertices, triangles[(vertices[triangles, 2] == 0).all(axis=1)]
    assert measure_fit(*disc, fit_auto(*disc)).worst_stick_out < 1e-3


@pytest.mark.parametrize("count", [30, 60], ids=["whole", "thinned"])
def test_nothing_falls_through_a_hilly_sheet(count, rng):
    fitted = fit_auto(*sheet(count, 20, lambda x, y: np.sin(x / 2) * np.cos(y / 3)))
    starts = rng.uniform((-9.8, -9.8, 5), (9.8, 9.8, 6), (50_000, 3))
    assert world_of(fitted).trace_batch(starts, starts - (0, 0, 10)).blocking_hit.all()


def test_a_long_tunnel_stays_open():
    tube = Manifold.cylinder(12, 1.5, 1.5, 32, True) - Manifold.cylinder(13, 1.3, 1.3, 32, True)
    world = world_of(fit_auto(*arrays(tube.rotate((90, 0, 0)))))
    assert not world.trace((0, -7, 0), (0, 7, 0), shape=Sphere(1))


@pytest.mark.parametrize("cuts", [1, 12], ids=["plain", "subdivided"])
def test_a_player_walks_through_both_doors_of_a_house(cuts):
    mesh = arrays(room().refine(cuts))
    fitted = fit_auto(*mesh)
    assert not world_of(fitted).trace((1, -4, 0.9), (1, 1, 0.9), shape=PLAYER)
    assert not world_of(fitted).trace((2, 0, 0.9), (-2, 0, 0.9), shape=PLAYER)
    assert measure_fit(*mesh, fitted).worst_stick_out < 0.01


def test_a_subdivided_wall_loses_its_triangles_and_nothing_else():
    plain = retriangulate_flat_regions(as_surface(*arrays(wall().refine(12))))
    assert len(plain.triangles) == 28
    assert plain.areas().sum() == approx(wall().surface_area())
    firsts = plain.points[plain.triangles[:, 0]]
    assert (plain.scaled_normals() * firsts).sum() / 6 == approx(wall().volume())


def test_a_knob_of_many_triangles_does_not_coarsen_the_wall_that_it_is_on():
    surface = as_surface(*arrays(wall() + Manifold.sphere(0.1, 96).translate((1, 0.1, 1))))
    thin = decimate(surface, 2500)
    assert len(thin.triangles) > 500
    assert thin.areas().sum() == approx(surface.areas().sum(), 1e-3)


def test_two_crates_far_apart_are_two_boxes():
    assert kinds(fit_auto(*arrays(block((1, 1, 1)), block((1, 1, 1), (200, 0, 0))))) == [Box] * 2


def test_a_door_in_a_wall_with_no_thickness():
    vertices, triangles = arrays(wall())
    fitted = fit_auto(vertices, triangles[(vertices[triangles, 1] < 0).all(axis=1)])
    assert walks_through(fitted)
    assert not walks_through(fitted, 1)


@pytest.mark.parametrize("flaw", [tuple, split, flipped])
def test_a_ball_reaches_the_bottom_of_a_mug(flaw):
    hit = world_of(fit_auto(*flaw(arrays(mug())))).trace((0, 0, 1), (0, 0, -1), shape=Sphere(0.03))
    assert hit.impact_point[2] == approx(0.015, abs=0.004)


def test_a_box_with_no_lid_is_a_container_and_one_with_no_bottom_is_solid():
    crate = arrays(block((1, 1, 1)))
    open_top = fit_auto(*without(crate, lambda x, y, z: z == 1))
    assert world_of(open_top).trace((0, 0, 2), (0, 0, -1), shape=Sphere(0.4)).location[2] < 0.42
    assert kinds(fit_auto(*bottomless(crate))) == [Box]
    assert kinds(fit_auto(*flipped(crate))) == [Box]


@pytest.mark.parametrize(
    "mesh",
    [
        arrays(block((5, 4, 3), (0, 0, -0.2)) - block((4.6, 3.6, 2.6))),
        flipped(arrays(block((5, 4, 3)))),
    ],
    ids=["thick walls", "faces turned in"],
)
def test_a_sealed_room_is_hollow_and_tight(mesh, rng):
    world, centre = world_of(fit_auto(*mesh)), np.array([[0, 0, 1.3]] * 2000)
    hits = world.trace_batch(centre, centre + 9 * shapes.directions(2000, rng))
    assert hits.blocking_hit.all()
    assert hits.distance.min() > 1.1


def test_an_upturned_tub_is_hollow():
    fitted = fit_auto(*arrays(block((0.6, 0.6, 0.5)) - block((0.5, 0.5, 0.45))))
    assert not world_of(fitted).overlap_test((0, 0, 0.2), Sphere(0.18))


def test_a_table_is_its_five_boxes_at_any_slant():
    vertices, triangles = arrays(*table())
    for rotation in [(1, 0, 0, 0), (9, 0, 0, 2), (3, 1, 2, 1)]:
        turned = shapes.rotate(rotation, vertices) + (1e4, 50, 0)
        fitted = fit_auto(turned, triangles)
        assert kinds(fitted) == [Box] * 5
        assert measure_fit(turned, triangles, fitted).worst_stand_off < 1e-3


@pytest.mark.parametrize(
    "shape", [Box((1, 2, 3)), Sphere(1), Capsule(0.3, 1), Cylinder(0.5, 1)], ids=repr
)
def test_a_primitive_wins_where_it_fits(shape):
    [found] = fit_auto(*triangulate_shape(shape))
    assert type(found.shape) is type(shape)
    assert np.sort(found.shape.bounds[1]) == approx(np.sort(shape.bounds[1]), 0.01)


def test_a_hull_wins_where_no_primitive_fits():
    assert kinds(fit_auto(*arrays(barrel()))) == [Hull]


@pytest.mark.parametrize("is_welded", [False, True])
def test_rivets_are_left_outside_a_flat_box(is_welded):
    rivets = [block((0.06, 0.1, 0.06), (x, -0.1, z)) for x in (-0.8, 0.8) for z in (0.2, 1.8)]
    parts = [block((2, 0.2, 2)), *rivets]
    [found] = fit_auto(*arrays(*([sum(parts[1:], parts[0])] if is_welded else parts)))
    assert found.shape.half_extents == approx((1, 0.1, 1), abs=2e-3)


def test_small_feet_keep_a_chest_off_the_floor():
    feet = [block((0.06, 0.06, 0.04), (x, y, 0)) for x in (-0.4, 0.4) for y in (-0.2, 0.2)]
    fitted = fit_auto(*arrays(block((1, 0.6, 0.6), (0, 0, 0.02)), *feet))
    assert min(vertices[:, 2].min() for vertices, _ in meshes(fitted)) == approx(0, abs=1e-3)


def test_a_wall_of_a_thousand_loose_bricks_keeps_its_door(rng):
    places = [(x, 0, z) for x in np.arange(-2.95, 3, 0.1) for z in np.arange(0, 2.6, 0.1)]
    bricks = [block((0.099, 0.2, 0.099), at) for at in places if abs(at[0]) > 0.6 or at[2] > 2.1]
    fitted = fit_auto(*arrays(*bricks))
    assert len(fitted) <= 5
    assert walks_through(fitted)
    assert not walks_through(fitted, 2)


@pytest.mark.parametrize("tolerance", [0.3, 0.1, 0.04])
def test_the_tolerance_holds_when_the_budget_allows(tolerance):
    mesh = arrays(arch())
    colliders = meshes(fit_auto(*mesh, tolerance=tolerance, max_shapes=40))
    assert fit_error.stand_off(mesh, colliders, gap=1e-3).max() <= tolerance * 1.1
    assert fit_error.stick_out(mesh, colliders).max() <= tolerance / 2


def test_the_budgets_hold_whatever_the_tolerance():
    mesh, errors = arrays(mug()), []
    for budget in (1, 3, 8):
        fitted = fit_auto(*mesh, tolerance=0.002, max_shapes=budget, max_vertices=20)
        assert len(fitted) <= budget
        assert all(len(each.shape.vertices) <= 20 for each in fitted if type(each.shape) is Hull)
        errors.append(measure_fit(*mesh, fitted).stand_off)
    assert errors[2] < errors[0] / 2


def test_the_same_input_gives_the_same_result():
    first, second = (meshes(fit_auto(*arrays(mug()))) for _ in range(2))
    assert [each.tobytes() for each, _ in first] == [each.tobytes() for each, _ in second]


def test_what_is_covered_gets_no_shape():
    vertices, triangles = arrays(*table())
    is_top = np.arange(len(triangles)) < 12
    assert len(fit_auto(vertices, triangles, covered=is_top)) == 4
    assert fit_auto(vertices, triangles, covered=np.ones_like(is_top)) == []


def test_progress_rises_and_can_cancel():
    shares = []
    fit_auto(*arrays(mug()), progress=shares.append)
    assert shares == sorted(shares)
    assert 0 < shares[-1] <= 1
    with pytest.raises(ZeroDivisionError):
        fit_auto(*arrays(mug()), progress=lambda _: 1 / 0)


@pytest.mark.parametrize(
    "size",
    [
        (1, 1, 0),
        (1, 0, 1),
        (1, 0, 0),
        (0, 0, 0),
        (1, 1, 1e-7),
        (900, 0.01, 0.01),
        (1e-4,) * 3,
        (1e6,) * 3,
    ],
)
def test_a_flat_thin_or_vast_mesh_gets_a_usable_shape(size):
    vertices, triangles = arrays(block((1, 1, 1)))
    points = vertices * size
    world = world_of(fit_auto(points, triangles))
    assert len(world.bodies[0].shapes) == 1
    assert world.nearest_point_batch(points).distance.max() <= 1e-6 * max(size)


def test_triangle_soup_never_breaks_it(rng):
    for count in (1, 2, 5, 40):
        for points in (rng.normal(size=(3 * count, 3)), rng.integers(0, 3, (3 * count, 3))):
            fitted = fit_auto(points, np.arange(3 * count).reshape(-1, 3), max_shapes=3)
            assert 1 <= len(fitted) <= 3
            assert world_of(fitted).nearest_point_batch(points).distance.max() < 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"triangles": []}, "no triangles"),
        ({"triangles": [(0, 1, 9)]}, "index 9"),
        ({"vertices": [(0, 0, np.nan)] * 3}, "must be finite"),
        ({"tolerance": -1}, "tolerance must not be negative"),
        ({"max_shapes": 0}, "max_shapes must be a whole number from 1 to 256"),
        ({"max_vertices": 2.5}, "max_vertices must be a whole number"),
        ({"covered": [True, False]}, "one value for each triangle"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fit_auto(**{"vertices": np.eye(3), "triangles": [(0, 1, 2)], **options})


def test_loose_parts_see_through_seams():
    assert [len(part.triangles) for part in loose_parts(*split(arrays(*table())))] == [12] * 5


def test_thinning_keeps_a_wire():
    surface = as_surface(*arrays(Manifold.sphere(1, 96), block((0.001, 0.001, 3)).refine(20)))
    thin = decimate(surface, 500)
    assert len(thin.triangles) <= 500
    assert thin.points[:, 2].max() == 3


def test_a_tip_that_thinning_loses_is_still_within_half_the_tolerance():
    claw = Manifold.cylinder(0.2, 0.03, 0.01, 8).translate((0, 0, 0.95)).rotate((0, 20, 0))
    solid = claw + claw.translate((6, 0, 0))
    for x in (0, 2, 4, 6):
        solid += Manifold.sphere(1, 64).translate((x, 0, 0))
    mesh = arrays(solid.refine(2))
    assert measure_fit(*mesh, fit_auto(*mesh, tolerance=0.12, max_shapes=6)).worst_stick_out < 0.06


def test_the_grid_holds_the_distance_to_a_ball():
    ball = as_surface(*arrays(Manifold.sphere(12, 96).translate((12 + GRID_MARGIN,) * 3)))
    grid = build_sdf(ball, ball.points.max(axis=0), room_clearance=5)
    truth = (
        np.linalg.norm(np.moveaxis(np.indices(grid.shape), 0, -1) - 12 - GRID_MARGIN, axis=-1) - 12
    )
    error, is_near = np.abs(grid - truth)[:, :, 3:], np.abs(truth)[:, :, 3:] < 0.9
    assert error[is_near].max() < 0.05
    assert error.max() < 0.6  # the rest borrow a neighbour's nearest point
    assert error.mean() < 0.1


def test_the_search_s_hull_and_its_waste_against_manifold_and_a_closed_form(rng):
    air = build_concavity_field(np.full((40, 40, 40), 2, np.float32), 5.0)
    for count in (4, 9, 300, 3000):
        for points in (rng.integers(2, 38, (count, 3)), 20 + 17 * shapes.directions(count, rng)):
            truth = Manifold.hull_points(np.rint(points * 64) / 64)
            found = measure_hull(air, points)
            assert found.volume == approx(truth.volume())
            expected = air_weight(2) * (truth.volume() + HULL_SKIN_THICKNESS * truth.surface_area())
            assert (found.concavity, found.depth) == approx((expected, 2), rel=0.04)


def test_the_error_of_a_box_that_is_too_large_or_too_small():
    mesh = arrays(block((2, 2, 2), (0, 0, -1)))
    assert vars(measure_fit(*mesh, Box((1, 1, 1.5)))) == approx(
        {"stick_out": 0, "stand_off": 0.5, "worst_stick_out": 0, "worst_stand_off": 0.5}
    )
    error = measure_fit(*mesh, Sphere(1))
    assert error.worst_stick_out == approx(3**0.5 - 1)
    assert error.worst_stand_off == approx(1 - 3**-0.5, abs=0.01)


@pytest.mark.parametrize("solid", [mug(), arch()], ids=["mug", "arch"])
def test_the_error_agrees_with_the_reference(solid):
    mesh = arrays(solid)
    shrunk = np.diag([0.95, 0.95, 0.95, 1])
    fitted = [each.shape.at(matrix=shrunk @ each.matrix) for each in fit_auto(*mesh, max_shapes=4)]
    error, gap = measure_fit(*mesh, fitted), 5e-4 * np.linalg.norm(np.ptp(mesh[0], axis=0))
    out = fit_error.stick_out(mesh, meshes(fitted))
    off = fit_error.stand_off(mesh, meshes(fitted), 4000, gap=gap)
    assert (error.stick_out, error.stand_off) == approx(
        (np.percentile(out, 95), np.percentile(off, 95)), 0.12
    )


def test_a_base_that_was_left_out_is_no_error_but_the_air_under_a_table_is():
    crate, legs = bottomless(arrays(block((1, 1, 1)))), arrays(*table())
    assert measure_fit(*crate, fit_box(crate[0])).worst_stand_off < 1e-3
    assert measure_fit(*legs, fit_box(legs[0])).worst_stand_off > 0.65
