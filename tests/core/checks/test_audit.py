"""The audit, on props whose faults are known."""

import numpy as np
import pytest
from manifold3d import Manifold
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    Hull,
    InputError,
    Mesh,
    Sphere,
    World,
    audit_collision,
    fit_auto,
    fit_box,
)
from hitscan.core.checks.audit import deviation
from hitscan.core.checks.audit.hulls import check_hull_mesh
from hitscan.core.checks.findings import cluster_points
from hitscan.core.checks.pictures import render_finding
from hitscan.core.fitting.surfaces import TriangleSurface, join_surfaces
from reference import props
from reference.levels import rotation_about_z
from reference.props import arrays, block, flipped

pytestmark = pytest.mark.long

CRATE, WALL = arrays(block((1, 1, 1))), arrays(props.wall())
CRATE_BOX = Box((0.5, 0.5, 0.5)).at((0, 0, 0.5))


def world_with(mesh, shapes=None, **options):
    world = World()
    world.add(shapes, complex=mesh and Mesh(*mesh), **{"name": "Prop"} | options)
    return world


def joined(*meshes):
    return join_surfaces([TriangleSurface(*each) for each in meshes])


def kinds(world, **options):
    return [each.kind for each in audit_collision(world, **options).findings]


@pytest.mark.parametrize(
    "solids",
    [
        [props.wall()],
        props.table(),
        [props.mug()],
        [props.arch()],
        [props.barrel()],
        [props.room()],
    ],
)
def test_what_auto_fits_passes(solids):
    mesh = arrays(*solids)
    assert kinds(world_with(props.split(mesh), fit_auto(*mesh))) == []


def test_a_filled_doorway_is_one_invisible_wall_in_the_door():
    matrix = rotation_about_z(1, (10, 20, 30))
    [wall] = audit_collision(world_with(WALL, fit_box(WALL[0]), matrix=matrix)).findings
    x, _, z, _ = np.linalg.solve(matrix, (*wall.position, 1))
    assert (wall.kind, wall.objects) == ("invisible_wall", ("Prop",))
    assert (abs(x) < 0.1, z < 1.7) == (True, True)
    assert wall.amount == approx(0.5, abs=0.03)


@pytest.mark.parametrize(("tolerance", "found"), [(0.04, ["invisible_wall"]), (0.06, [])])
def test_the_tolerance_is_kept_to(tolerance, found):
    world = world_with(CRATE, Box((0.5, 0.5, 0.525)).at((0, 0, 0.525)))
    assert kinds(world, tolerance=tolerance) == found


def test_a_collider_that_is_too_small_is_missing_collision_and_no_wall():
    audit = audit_collision(world_with(CRATE, Box((0.5, 0.5, 0.3)).at((0, 0, 0.3))))
    [hole] = audit.findings
    [heat] = [each for each in audit.heats if each.kind == "missing_collision"]
    assert (hole.kind, hole.amount) == ("missing_collision", approx(0.4))
    assert hole.position[2] == approx(1, abs=0.03)
    tolerance = 0.08 * 3**0.5
    assert heat.errors * tolerance == approx((heat.points[:, 2] - 0.6).clip(0), abs=0.02)


def test_a_round_shape_is_measured_by_its_true_surface():
    ball = arrays(Manifold.sphere(1, 64))
    assert kinds(world_with(ball, Sphere(1)), tolerance=0.01) == []
    assert kinds(world_with(ball, Sphere(1.02)), tolerance=0.01) == ["invisible_wall"]


def test_a_base_that_was_left_out_is_no_wall():
    assert kinds(world_with(props.without(CRATE, lambda x, y, z: z == 0), CRATE_BOX)) == []


def test_copies_are_one_finding_unless_they_are_scaled():
    world, mesh, box = World(), Mesh(*WALL), fit_box(WALL[0])
    for name, matrix in (
        ("A", rotation_about_z(1)),
        ("B", rotation_about_z(2, (9, 0, 0))),
        ("C", np.diag([2, 2, 2, 1])),
    ):
        world.add(box, complex=mesh, name=name, matrix=matrix)
    assert [each.objects for each in audit_collision(world).findings] == [("C",), ("A", "B")]


@pytest.mark.parametrize(
    ("profile", "found"),
    [("BlockAll", ["invisible_wall"]), ("InvisibleWall", []), ("Trigger", []), ("NoCollision", [])],
)
def test_a_blocking_volume_passes_if_its_profile_says_what_it_is(profile, found):
    assert kinds(world_with(None, CRATE_BOX, profile=profile)) == found


def test_shapes_may_stand_for_another_body_s_mesh():
    world = world_with(None, CRATE_BOX)
    world.add(complex=Mesh(*CRATE), name="Seen")
    assert kinds(world) == []
    world.add(complex=Mesh(*CRATE), name="Apart", position=(5, 0, 0))
    assert [each.objects for each in audit_collision(world).findings] == [("Apart",)]


def test_a_small_part_is_served_by_its_own_asset_alone():
    world = world_with(CRATE, CRATE_BOX)
    world.add(complex=Mesh(*arrays(block((0.1, 0.1, 0.05), (0, 0, 1)))), name="Handle")
    assert (kinds(world), kinds(world, families={"Handle": "Prop"})) == (["no_collision"], [])


def test_a_skin_is_compared_with_all_shapes():
    world = world_with(None, CRATE_BOX, complexity="simple_only")
    world.add(complex=Mesh(*arrays(block((1, 1, 2)))), name="Skin", complexity="complex_only")
    [finding] = audit_collision(world).findings
    assert (finding.kind, finding.objects) == ("missing_collision", ("Skin",))


def test_no_simple_collision_is_an_error_only_under_unreal_s_rules():
    world = world_with(CRATE)
    for world.match_unreal in (False, True):
        [finding] = audit_collision(world).findings
        assert (finding.kind, finding.is_error) == ("no_collision", world.match_unreal)
    assert kinds(world_with(CRATE, complexity="complex_as_simple")) == []


@pytest.mark.parametrize(
    ("shape", "linear", "is_uneven"),
    [
        (Sphere(1), np.diag([1, 1, 1.2]), True),
        (Capsule(1, 2), np.diag([1, 1, 1.2]), True),
        (Sphere(1), np.diag([-2, 2, 2]), False),
        (Box((1, 1, 1)), np.diag([1, 2, 3]), False),
        (Box((1, 1, 1)), np.diag([1, 2, 3]) @ rotation_about_z(0.5)[:3, :3], True),
    ],
)
def test_uneven_scale(shape, linear, is_uneven):
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    world = world_with(None, shape, matrix=matrix, profile="InvisibleWall")
    assert kinds(world) == ["uneven_scale"] * is_uneven


def test_budgets():
    ball = arrays(Manifold.sphere(1, 32))
    world = world_with(ball, [Hull(ball[0]), Sphere(0.5)])
    assert kinds(world) == ["over_budget"]
    assert kinds(world, max_vertices=300) == []
    assert kinds(world, max_vertices=300, max_shapes=1) == ["over_budget"]


def test_each_bone_has_a_shape_budget_of_its_own():
    bones = ["Hand", "Hand", "Hand", "Arm", "Arm", *(f"Finger{index}" for index in range(40))]
    world = world_with(None, [Sphere(0.1).at(bone=each) for each in bones])
    assert kinds(world) == []
    [finding] = audit_collision(world, max_shapes=2).findings
    assert finding.message == "'Prop' has 3 shapes on the bone 'Hand', and the budget is 2"


@pytest.mark.parametrize("seed", range(8))
def test_flipped_faces_are_found_exactly_however_many_and_even_at_seams(seed):
    mesh, rng = arrays(*props.table()), np.random.default_rng(seed)
    rows = np.sort(rng.choice(len(mesh[1]), [1, 2, 5, 20, 30, 45, 59, 60][seed], replace=False))
    audit = audit_collision(
        world_with(props.split(flipped(mesh, rows)), matrix=np.diag([(-1) ** seed, 1, 1, 1]))
    )
    assert audit.flipped_faces["Prop"].tolist() == rows.tolist()


def test_faces_that_look_into_a_room_are_right():
    room = flipped(arrays(block((5, 5, 3))))
    assert "flipped_faces" in kinds(world_with(room))
    assert "flipped_faces" not in kinds(world_with(room), markers=[(0, 0, 1)])
    assert "flipped_faces" not in kinds(world_with(props.without(room, lambda x, y, z: z == 3)))
    assert "flipped_faces" in kinds(world_with(room, fit_box(room[0])), markers=[(0, 0, 1)])
    assert "flipped_faces" not in kinds(world_with(room, double_sided=True))


def test_a_hollow_and_a_sheet_are_not_inside_out():
    for mesh in (
        arrays(block((1, 1, 1)) - block((0.8, 0.8, 0.8), (0, 0, 0.1))),
        props.sheet(8, 2, lambda x, y: x * x + y * y),
    ):
        assert kinds(world_with(mesh)) == ["no_collision"]


def test_ground_is_not_inside_out_for_what_stands_over_the_centres_of_its_triangles():
    points, triangles = props.sheet(1, 10, lambda x, y: 0 * x)
    crowns = (Manifold.sphere(1, 64).translate((*e[:2], 1.1)) for e in points[triangles].mean(1))
    mesh = joined((points, triangles), arrays(*crowns))
    assert kinds(world_with(mesh)) == ["no_collision"]


@pytest.mark.parametrize("gap", [0.002, 1, 3])
def test_a_sheet_is_not_inside_out_for_lying_under_another(gap):
    points, triangles = props.sheet(4, 12, lambda x, y: 0 * x)
    mesh = joined((points, triangles), (np.add(points, (0, 0, gap)), triangles))
    assert kinds(world_with(mesh)) == ["no_collision"]


def test_an_open_shell_is_inside_out_though_it_looks_at_the_backs_of_other_parts():
    cover = props.without(arrays(block((1, 1, 1))), lambda x, y, z: z == 0)
    both = joined(cover, arrays(block((0.9, 0.9, 0.9))))
    assert {*range(10)} <= {*audit_collision(world_with(flipped(both))).flipped_faces["Prop"]}


@pytest.mark.parametrize("wall", [0.002, 0.05])
@pytest.mark.parametrize("is_inside_out", [False, True])
def test_a_hollow_is_found_however_thin_its_walls(wall, is_inside_out):
    inner = 0.6 - 2 * wall
    mesh = arrays(block((0.6, 0.6, 0.6)) - block((inner, inner, 1), (0, 0, wall)))
    surface = TriangleSurface(*(flipped(mesh) if is_inside_out else mesh))
    [finding] = check_hull_mesh("UCX", surface, in_pieces=True)
    assert (finding.kind, finding.amount) == ("concave_hull", approx(0.6 - wall))


def test_a_box_is_convex_however_its_faces_point(rng):
    for _ in range(40):
        surface = TriangleSurface(*flipped(CRATE, np.flatnonzero(rng.random(12) < 0.5)))
        assert [*check_hull_mesh("UCX", surface, in_pieces=True)] == []


@pytest.mark.parametrize(("depth", "is_found"), [(0.25, True), (0.09, False)])
def test_a_hollow_is_measured_at_its_deepest(depth, is_found):
    funnel = Manifold.cylinder(depth, 0, 2, 4).translate((0, 0, 1 - depth))
    slab = TriangleSurface(*arrays(block((5, 5, 1)) - funnel))
    amounts = [each.amount for each in check_hull_mesh("UCX", slab, in_pieces=True)]
    along_normal = depth * np.hypot(1, depth / np.sqrt(2))
    assert amounts == approx([along_normal] * is_found)


@pytest.mark.parametrize(
    ("mesh", "found"),
    [
        (props.split(CRATE), []),
        (arrays(block((1, 1, 1)), block((1, 1, 1), (3, 0, 0))), []),
        (props.sheet(2, 1, lambda x, y: 0 * x), []),
        (WALL, ["concave_hull"]),
        (props.without(CRATE, lambda x, y, z: z == 1), ["open_hull"]),
    ],
)
def test_hulls_must_be_convex_and_closed(mesh, found):
    assert [
        each.kind for each in check_hull_mesh("UCX_Prop", TriangleSurface(*mesh), in_pieces=True)
    ] == found


def test_clusters_join_across_corners_and_no_farther():
    points = np.array([(0, 0, 0), (1.5, 1.5, 1.5), (0.5, 2.5, 0.5), (5, 0, 0.0)])
    assert sorted(each.tolist() for each in cluster_points(points, 1)) == [[0, 1, 2], [3]]


def test_a_picture_has_its_finding_in_the_middle_and_the_mesh_around_it():
    world = world_with(WALL, fit_box(WALL[0]))
    image = render_finding(world, audit_collision(world).findings[0], 120, 80)
    red, green, _ = image[38:42, 58:62].mean(axis=(0, 1))
    assert red > green + 0.2
    assert (np.ptp(image, axis=2) < 0.1).mean() > 0.5


def test_a_snapshot_is_not_reached_by_later_changes():
    world = world_with(CRATE, CRATE_BOX)
    copy = world.snapshot()
    world.bodies[0].position = 9, 9, 9
    assert (copy.trace((0, 0, 5), (0, 0, 0)).distance, copy.add(Sphere(1)).id) == (4, 1)


@pytest.mark.parametrize("options", [{"tolerance": -1}, {"max_vertices": 3}, {"max_shapes": 0}])
def test_bad_input(options):
    with pytest.raises(InputError):
        audit_collision(World(), **options)


def test_a_hollow_under_a_prop_is_a_wall_only_once_the_prop_is_turned_over():
    bowl = block((2, 2, 1)) - block((1.8, 1.8, 1), (0, 0, -0.1))
    for matrix, found in ((np.eye(4), []), (np.diag([1, -1, -1, 1]), ["invisible_wall"])):
        world, shape = World(), Box((1, 1, 0.5)).at((0, 0, 0.5))
        world.add(shape, complex=Mesh(*arrays(bowl)), matrix=matrix)
        assert [each.kind for each in audit_collision(world).findings] == found


def test_hitboxes_may_stand_off_a_skin():
    world = World()
    world.add(complex=Mesh(*CRATE), name="Skin", complexity="complex_only")
    world.add(Box((2, 2, 2)).at(bone="Spine"), name="Rig")
    assert audit_collision(world).findings == []


def messages(audit):
    return [(each.message, each.objects) for each in audit.findings]


def test_the_coarse_pass_hides_no_finding_and_keeps_a_good_prop_s_heat_small(rng, monkeypatch):
    world = World()
    for index in range(30):
        errors = rng.uniform(-1, 1, 3) * index / 100
        world.add(Box(0.5 + errors).at((0, 0, 0.5)), complex=Mesh(*CRATE), name=f"{index:02}")
    coarse = audit_collision(world)
    monkeypatch.setattr(deviation, "AUDIT_COARSE_PASS", (np.inf, 0))
    fine = audit_collision(world)
    assert messages(coarse) == messages(fine)
    assert 5 < len({names for _, names in messages(coarse)}) < 25
    assert 8 * len(coarse.heats[1].triangles) < len(fine.heats[1].triangles)


def test_of_many_copies_only_those_that_stick_out_of_the_others_shapes_are_reported():
    left, right = (Box((0.1, 2, 2)).at((x, 0, 0)) for x in (9.5, 10.5))
    world = world_with(None, [Box((3, 3, 3)), left, right], complexity="simple_only")
    skin = Mesh(*CRATE)
    for name, x in {"inside": 0, "astride": 3, "between": 10, "also inside": 2}.items():
        world.add(complex=skin, position=(x, 0, 0), name=name, complexity="complex_only")
    missing = [each for each in audit_collision(world).findings if each.kind == "missing_collision"]
    assert {name for each in missing for name in each.objects} == {"astride", "between"}
