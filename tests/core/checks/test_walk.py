"""The walk test, on levels whose answers are known, and with Rapier to replay its paths."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    InputError,
    Player,
    Sphere,
    VoxelGrid,
    World,
    set_thread_count,
    walk_level,
)
from hitscan.core.checks.walking import flood_fill
from reference import replay
from reference.levels import partition, ramp, rotation_about_z, stairs, world_of, yard
from reference.props import arrays, block
from reference.shapes import apply_matrix

pytestmark = pytest.mark.long

START = {"Start": (-4, 0, 0)}


def kinds(walk):
    return [each.kind for each in walk.findings]


def walk_across(solids, seed, player=None, goal=(5, 0, 0)):
    """The yard is turned and moved at random, against the lattice. Odd seeds make hulls."""
    rng = np.random.default_rng(seed)
    matrix = rotation_about_z(rng.uniform(0, 7), rng.uniform(-30, 30, 3)) if seed else np.eye(4)
    start, goal = (matrix[:3] @ (*each, 1) for each in (START["Start"], goal))
    walk = walk_level(
        world_of(yard(), solids, matrix, seed % 2), {"Start": start}, {"Goal": goal}, player
    )
    vertices, triangles = arrays(yard(), *solids)
    for path in walk.paths.values():
        assert replay.collisions(apply_matrix(matrix, vertices), triangles, walk.player, path) == 0
    return walk


def test_a_closed_yard_is_covered_and_passes():
    walk = walk_across([], 0)
    assert (walk.findings, walk.can_return.all()) == ([], True)
    assert walk.area == approx((12 - 0.68) * (4 - 0.68), rel=0.08)
    assert np.abs(walk.places[:, 2] - 0.02).max() < 1e-6
    path = walk.paths["Goal"]
    assert length_of(path) == approx(9, abs=0.3)


def length_of(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


@pytest.mark.parametrize("seed", range(4))
def test_a_path_is_straight_however_it_lies_on_the_lattice(seed):
    assert len(walk_across([], seed).paths["Goal"]) == 2
    assert len(walk_across(ramp(20, 1), seed, goal=(5, 0, 1)).paths["Goal"]) < 10


@pytest.mark.parametrize("depth", [1, 9])
def test_a_straightened_path_goes_round_a_hole(depth):
    world = world_of(yard() - block((2, 3, 9), (0, -0.5, -depth)))
    path = walk_level(world, START, {"Goal": (4, 0, 0)}).paths["Goal"]
    assert np.interp(0, *path.T[:2]) > 1
    assert length_of(path) < 2 + 2 * math.hypot(3, 1.75)  # it keeps clear of the edge


def test_a_short_cut_does_not_graze_a_wall():
    goal, wider = {"Goal": (4.125, 1.125, 0)}, Capsule(0.34 + 0.0019, 0.88)
    start, end = walk_level(world_of(yard()), START, goal).paths["Goal"]
    aside = np.cross(end - start, (0, 0, 1)) / math.dist(start, end)
    world = world_of(yard())
    world.add(Sphere(0.1), position=(start + end) / 2 + aside * (0.34 + 0.1 + 0.001))
    assert not world.trace(start, end, Player().capsule)
    path = walk_level(world, START, goal).paths["Goal"]
    assert not world.trace_test_batch(path[:-1], path[1:], wider).any()


@pytest.mark.parametrize("thickness", [0.02, 0.3, 2])
@pytest.mark.parametrize("seed", range(12))
def test_a_door_is_passed_with_2_cm_to_spare_however_it_lies_and_never_with_less_than_none(
    seed, thickness
):
    assert walk_across(partition(0.70, thickness=thickness), seed).findings == []
    assert "unreachable_goal" in kinds(walk_across(partition(0.675, thickness=thickness), seed))


@pytest.mark.parametrize("seed", range(6))
def test_a_door_s_height_counts_with_its_sill(seed):
    for height, sill, passes in (
        (1.79, 0, True),
        (1.75, 0, False),
        (1.92, 0.1, True),
        (1.85, 0.1, False),
    ):
        assert bool(walk_across(partition(1.2, height, sill=sill), seed).paths) == passes


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("engine", "highest"),
    [("unreal", 0.45), ("unity", 0.3), ("godot", 0.5 * (1 - 0.5**0.5) + 0.02)],
)
def test_a_ledge_is_climbed_up_to_the_step_height(seed, engine, highest):
    """With no stepping, a capsule still slides up an edge that it meets below its slope."""
    for rise, passes in ((highest - 0.025, True), (highest + 0.01, False)):
        walk = walk_across(stairs(rise, 1, 1), seed, Player.of(engine), (5, 0, rise))
        assert bool(walk.paths) == passes


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("engine", "rise", "run"), [("unreal", 0.18, 0.28), ("unreal", 0.4, 0.3), ("unity", 0.2, 0.2)]
)
def test_stairs_are_climbed(seed, engine, rise, run):
    walk = walk_across(stairs(rise, run, 7), seed, Player.of(engine), (5, 0, 7 * rise))
    assert walk.findings == []


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("engine", ["unreal", "godot"])
def test_a_ramp_is_climbed_up_to_the_slope(seed, engine):
    for degrees, height in ((10, 0.8), (44, 2), (46, 2), (70, 2)):
        walk = walk_across(ramp(degrees, height), seed, Player.of(engine), (5.2, 0, height))
        assert kinds(walk) == ([] if degrees < 45 else ["unreachable_goal"])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("kind", "width", "height", "size"),
    [("narrow_gap", 0.55, 2.4, 0.55), ("low_gap", 1.2, 1.4, 1.4)],
)
def test_a_gap_is_named_with_its_size(seed, kind, width, height, size):
    walk = walk_across(partition(width, height), seed)
    assert kinds(walk) == ["unreachable_goal", kind]
    gap = walk.findings[1]
    assert (0.68 if kind == "narrow_gap" else 1.78) - gap.amount == approx(size, abs=0.06)
    assert not gap.is_error
    assert seed or np.abs(gap.position[:2]).max() < 0.5


def test_a_gap_with_a_short_way_round_is_no_finding():
    assert walk_across([block((0.4, 0.4, 3), (0, 1.3, 0))], 0).findings == []


def test_a_hole_in_the_floor_is_a_fall_only_if_the_player_fits():
    for size, found in ((0.6, []), (1.2, ["fall"])):
        walk = walk_level(world_of(yard() - block((size, size, 9), (2, 0.5, -6))), START)
        assert kinds(walk) == found
    assert np.linalg.norm(walk.findings[0].position - (2, 0.5, 0)) < 0.7


@pytest.mark.parametrize(
    ("depth", "goal", "found"), [(0.4, None, []), (1, None, ["pit"]), (1, (2, 0, -1), [])]
)
def test_a_pit_has_no_way_to_a_start_or_a_goal(depth, goal, found):
    walk = walk_level(
        world_of(yard() - block((2, 2, 3), (2, 0, -depth))), START, goal and {"Exit": goal}
    )
    assert kinds(walk) == found
    for pit in walk.findings:
        assert np.abs(pit.position - (2, 0, -0.7)).max() < 1
        assert walk.places[~walk.can_return, 2] == approx(-0.98)


def test_a_steep_slope_is_slid_down_and_traps():
    walk = walk_level(world_of(yard(), ramp(60, 3)), {"Top": (5, 0, 3)})
    assert (kinds(walk), walk.places[:, 0].min() < -5) == (["pit"], True)


def test_storeys_are_kept_apart():
    solids = [
        block((6, 2, 0.2), (-3, -1, 2.6)),
        block((2, 4, 0.2), (5, 0, 2.6)),
        block((4, 2, 0.2), (2, -1, 2.6)),
    ]
    solids += [each ^ block((8, 2, 9), (0, 1, 0)) for each in stairs(0.4, 0.5, 7)]
    walk = walk_level(world_of(yard(), solids), START, {"Up": (-4, -1, 2.8), "Down": (-4, -1, 0)})
    assert [walk.paths[name][-1, 2] - 0.9 for name in ("Up", "Down")] == approx([2.8, 0])
    assert replay.collisions(*arrays(yard(), *solids), walk.player, walk.paths["Up"]) == 0


def test_the_replay_can_fail():
    path = np.array([(-2, 0, 0.9), (2, 0, 0.9)])
    assert replay.collisions(*arrays(*partition(0.6)), Player(), path) == 1


def test_each_start_must_reach_each_goal():
    walk = walk_level(
        world_of(yard(), partition(0.1)),
        {"Red": (-4, 0, 0), "Blue": (3, 0, 0)},
        {"Flag": (5, 0, 0)},
    )
    [finding] = walk.findings
    assert finding.message == "'Flag' cannot be reached from 'Red': 'Solid' is in the way"


def test_a_goal_just_behind_a_thin_wall_is_not_reached():
    walk = walk_level(
        world_of(yard(), [block((0.02, 4, 4))]),
        START,
        {"Behind": (0.05, 0, 0), "Before": (-0.05, 0, 1.5)},
    )
    assert [*walk.paths] == ["Before"]


def test_it_sweeps_on_the_pawn_channel():
    for profile, passes in (("InvisibleWall", False), ("Trigger", True), ("IgnoreOnlyPawn", True)):
        world = world_of(yard())
        world.add(Box((0.1, 3, 5)), profile=profile)
        assert bool(walk_level(world, START, {"Goal": (5, 0, 0)}).paths) == passes


def test_voxels_are_walked():
    grid, world = VoxelGrid(cell_size=0.4), world_of(yard())
    grid.set(
        [(x, y, z) for x in range(15) for y in range(-5, 5) for z in range(min(x // 2 + 1, 3))]
    )
    world.add(grid)
    assert walk_level(world, START, {"Goal": (5, 0, 1.2)}).findings == []


@pytest.mark.parametrize(
    ("point", "reason"),
    [
        ((0, 0, 0), "would be in 'Solid'"),
        ((4, 0, 0.5), "is inside 'Solid'"),
        ((40, 0, 0), "is over nothing"),
    ],
)
def test_a_bad_start_says_why(point, reason):
    world = world_of(yard(), [block((0.2, 4, 4)), block((3, 3, 4), (4, 0, 0))])
    [finding] = walk_level(world, {"Spawn": point}, {"Goal": (5, 0, 0)}).findings
    assert (finding.kind, finding.objects) == ("bad_start", ("Spawn",))
    assert reason in finding.message


@pytest.mark.parametrize("height", [-0.1, 0, 0.88, 1.1])
def test_a_start_may_be_at_the_feet_or_the_middle(height):
    world = world_of(yard(), [block((12, 4, 1), (0, 0, 2.1))])
    assert walk_level(world, {"Start": (0, 0, height)}).findings == []


def test_an_empty_world_has_no_floor():
    assert kinds(walk_level(World(), START)) == ["bad_start"]


def test_threads_change_nothing():
    world, found = world_of(yard(30, 30), stairs(0.3, 0.4, 5)), []
    for count in (1, 3):
        set_thread_count(count)
        found.append(walk_level(world, START).places.tobytes())
    set_thread_count(None)
    assert found[0] == found[1]


def test_past_the_limit_it_stops(monkeypatch):
    monkeypatch.setattr(flood_fill, "MAX_NAV_NODES", 100)
    with pytest.raises(InputError, match="widen the spacing"):
        walk_level(world_of(yard()), START)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Player(radius=1, height=1), "twice the radius"),
        (lambda: Player(radius=0), "radius"),
        (lambda: Player(max_slope=90), "slope"),
        (lambda: Player(step_height=math.nan), "step height"),
        (lambda: Player.of("unreel"), "unreal"),
        (lambda: walk_level(World(), {}), "no start"),
        (lambda: walk_level(World(), (0, 0, 0)), "names to points"),
        (lambda: walk_level(World(), START, spacing=0), "spacing"),
        (lambda: walk_level(World(), START, channel="Pwan"), "Pawn"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
