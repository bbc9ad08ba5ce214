"""The walk test's jumps, crouches and drops, and what it says of goals, holes and cracks."""

import dataclasses

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Mesh, Player, World, set_thread_count, walk_level
from reference import courses
from reference.levels import partition, ramp, rotation_about_z, stairs, world_of, yard
from reference.props import block

pytestmark = pytest.mark.long

GODOT = Player.of("godot")
JUMPERS = {each: Player.of(each, jumps=True) for each in ("unreal", "godot", "unity")}
START = {"Start": (-4, 0, 0)}


def kinds(walk):
    return [each.kind for each in walk.findings]


def walk_to(goal, solids, player, seed=0, ground=None):
    """Walk a level that is turned and moved by the seed. Each of its routes must replay."""
    rng = np.random.default_rng(seed)
    matrix = rotation_about_z(rng.uniform(0, 7), rng.uniform(-30, 30, 3)) if seed else np.eye(4)
    start, goal = (matrix[:3] @ (*each, 1) for each in (START["Start"], goal))
    world = world_of(ground or yard(), solids, matrix, seed % 2)
    walk = walk_level(world, {"Start": start}, {"Goal": goal}, player)
    for route in walk.routes.values():
        assert route.replay(world, walk.player).has_arrived
        assert np.linalg.norm(route.positions[-1] - goal) < walk.player.height
    return walk


def trench(width):
    return yard(14) - block((width, 4, 9), (0.5, 0, -8))


@pytest.mark.parametrize("thickness", [0.2, 0.001])
def test_a_goal_on_the_storey_above_is_not_reached_through_its_floor(thickness):
    walk = walk_to((5, 0, 2.5), [block((3, 4, thickness), (4.5, 0, 2.5 - thickness))], GODOT)
    assert walk.findings[0].message == "'Goal' cannot be reached: 'Solid' is 2.36 m too high"


def test_a_goal_just_onto_a_ledge_is_not_reached_from_below():
    assert not walk_to((0.1, 0, 0.8), stairs(0.8, 1, 1), Player()).paths


def test_godot_does_not_round_the_end_of_a_wall_through_the_air():
    walkway, wall = block((12, 3, 1), (0, 0, -1)), [block((0.2, 2.8, 3))]
    assert not walk_to((5, 0, 0), wall, GODOT, ground=walkway).paths
    assert walk_to((5, 0, 0), wall, Player(), ground=walkway).paths


@pytest.mark.parametrize("seed", range(16))
def test_the_verdict_on_a_course_changes_at_the_limit_that_godot_has(seed):
    course = courses.seeded_course(seed)
    is_easier_if_larger = course.kind in {"door", "ceiling"}
    is_passable = (course.size > courses.LIMITS[course.kind]) == is_easier_if_larger
    assert courses.hitscan_verdict(course) == is_passable


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("engine", JUMPERS)
def test_a_ledge_that_is_too_high_is_jumped_once_it_is_lowered_as_the_finding_says(engine, seed):
    finding = walk_to((5, 0, 2), stairs(2, 1, 1), JUMPERS[engine], seed).findings[0]
    assert (finding.objects, "too high" in finding.message) == (("Goal", "Solid"), True)
    for slack, is_reached in ((0, True), (0.07, False)):
        height = 2 - finding.amount + slack
        walk = walk_to((5, 0, height), stairs(height, 1, 1), JUMPERS[engine], seed)
        assert [len(each.jumps) for each in walk.routes.values()] == [1] * is_reached


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("player", [*JUMPERS.values(), GODOT])
def test_a_gap_that_is_too_wide_is_crossed_once_it_is_narrowed_as_the_finding_says(player, seed):
    width = 6.5 if player.jump_height else 0.98
    finding = walk_to((5, 0, 0), [], player, seed, trench(width)).findings[0]
    assert "the gap before 'Ground' is" in finding.message
    assert seed or finding.position == approx((0.5, finding.position[1], 0), abs=0.05)
    for slack, is_reached in ((0, True), (0.25, False)):
        walk = walk_to((5, 0, 0), [], player, seed, trench(width - finding.amount + slack))
        assert bool(walk.paths) == is_reached


@pytest.mark.parametrize("engine", JUMPERS)
def test_small_floating_platforms_are_jumped_one_by_one(engine):
    centres = (-4, 0, 0), (-1, 1.5, 0.5), (2, -0.5, 1), (2.5, 2.5, 1.6), (6, 3, 0)
    first, *others = (block((1.2, 1.2, 0.3), np.subtract(each, (0, 0, 0.3))) for each in centres)
    for seed in range(3):
        walk = walk_to(centres[-1], others, JUMPERS[engine], seed, first)
        assert len(walk.routes["Goal"].jumps) >= 3
        assert kinds(walk) == ["fall"]


def test_a_high_jump_reaches_a_platform_that_the_player_walks_under():
    player = dataclasses.replace(JUMPERS["godot"], jump_height=3)
    assert walk_to((2, 0, 2.8), [block((2, 2, 0.2), (2, 0, 2.6))], player).paths


def test_a_path_jumps_only_where_it_must_and_gives_its_time():
    route = walk_to((5, 0, 0), [block((1, 1, 0.8))], JUMPERS["godot"]).routes["Goal"]
    assert (route.jumps, route.length) == ([], approx(9.5, abs=0.4))
    assert route.duration == approx(route.length / 5, abs=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_it_crouches_under_a_low_door_and_only_there(seed):
    walk = walk_to((5, 0, 0), partition(1.4, 1, 1), JUMPERS["unreal"], seed)
    [crouch] = walk.routes["Goal"].crouches
    assert (walk.findings, np.linalg.norm(crouch[-1] - crouch[0])) == ([], approx(2.2, abs=0.6))


@pytest.mark.parametrize(("sill", "opening"), [(0.3, 1.2), (0.6, 1.85), (0.8, 1.2), (0.6, 0.95)])
def test_it_crouches_or_tucks_through_a_raised_vent(sill, opening):
    for seed in range(3):
        walk = walk_to(
            (5, 0, 0), partition(1.4, sill + opening, 0.4, sill), JUMPERS["unreal"], seed
        )
        assert len(walk.routes["Goal"].jumps) == (sill > 0.45)


@pytest.mark.parametrize("engine", JUMPERS)
def test_a_gap_under_a_low_ceiling_is_jumped_or_else_the_ceiling_is_named(engine):
    ceiling = [block((14, 4, 1), (0, 0, 2.25))]
    assert walk_to((5, 0, 0), ceiling, JUMPERS[engine], ground=trench(1.8)).paths
    player = dataclasses.replace(JUMPERS[engine], crouch_height=0)
    message = (
        walk_to((5, 0, 0), ceiling, player, ground=trench(3.6 + (engine == "unreal")))
        .findings[0]
        .message
    )
    assert ("'Solid' is" in message, message.endswith("too low")) == (True, True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("engine", JUMPERS)
def test_the_change_that_is_named_opens_a_door_and_a_ramp(engine, seed):
    player = Player.of(engine)
    for build, size, sign, height in (
        (lambda x: partition(1.4, x), 1.61, 1, 0),
        (partition, 0.58, 1, 0),
        (lambda x: ramp(x, 3), 52, -1, 3),
    ):
        finding = walk_to((5, 0, height), build(size), player, seed).findings[0]
        assert walk_to((5, 0, height), build(size + sign * finding.amount), player, seed).paths


def test_a_hatch_that_is_too_small_both_ways_says_so():
    message = walk_to((5, 0, 0), partition(0.6, 1.6), Player()).findings[0].message
    assert message.endswith("cm too narrow and 19 cm too low")


def test_a_goal_in_the_air_must_be_touched_by_a_jump_if_need_be():
    assert walk_to((4, 0, 1.95), [], GODOT).paths
    assert walk_to((4, 0, 2.45), [], GODOT).findings[0].message.endswith("no nearer than 48 cm")
    walk = walk_level(world_of(yard()), START, {"Coin": (4, 0, 3)}, JUMPERS["godot"])
    assert "Coin" in walk.paths


def test_a_drop_beyond_the_safe_fall_is_not_taken():
    for safe_fall, messages in ((3.1, []), (2.5, ["the drop from 'Solid' is 49 cm too far"])):
        world, player = (
            world_of(yard(), stairs(3, 1, 1)),
            Player(jump_height=0.9, safe_fall=safe_fall),
        )
        walk = walk_level(world, {"Start": (4, 0, 3)}, {"Goal": (-4, 0, 0)}, player)
        assert [each.message.partition(": ")[2] for each in walk.findings] == messages


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("thickness", [0.2, 0.5, 0.8, 1, 1.5])
def test_a_low_door_is_found_in_a_wall_of_any_thickness(thickness, seed):
    walk = walk_to((5, 0, 0), partition(1.4, 1.7, thickness), Player(), seed)
    assert kinds(walk) == ["unreachable_goal", "low_gap"]
    assert [each.amount for each in walk.findings] == approx([0.083, 0.083], abs=0.002)


def test_the_gate_is_named_though_the_goal_is_nearer_through_a_wall():
    world = world_of(
        yard(20, 24), [block((0.2, 21, 4), (0, -1.5, 0)), block((0.2, 1, 4), (0, 11.5, 0))]
    )
    world.add(Box((0.1, 1, 1)), position=(0, 10, 2.767), name="Gate")
    walk = walk_level(world, {"Start": (-4, -8, 0)}, {"Goal": (1, -8, 0)})
    finding = walk.findings[0]
    assert finding.message == "'Goal' cannot be reached: 'Gate' is 1.7 cm too low"
    assert finding.objects == ("Goal", "Gate")
    assert finding.position == approx((0, 10, 1.77), abs=1)
    assert finding.line[-1, :2] == approx((0, 10), abs=1)


def test_the_least_change_is_named_and_the_obstacles_after_it_are_counted():
    doors = [
        each.translate((x, 0, 0)) for x, h in ((-2, 1.7), (2, 1.6)) for each in partition(1.4, h)
    ]
    message = walk_to((5, 0, 0), doors, Player()).findings[0].message
    assert message.endswith("'Solid' is 8.4 cm too low, and 1 more obstacle follows")
    half = [each ^ block((20, 2, 9), (0, 1, 0)) for each in ramp(47, 2)]
    walk = walk_to((5, 0, 2), [*half, block((5, 4, 2), (4.5, 0, 0))], GODOT)
    assert walk.findings[0].message.endswith("'Solid' is 2.1° too steep")


def test_a_sealed_room_names_its_thinnest_wall():
    world = world_of(yard(), [block((2, 2, 5), (0, 1, 0))])
    world.add(Box((0.05, 1, 2.5)), position=(0, -1, 2.5), name="Door")
    [finding] = walk_level(world, START, {"Goal": (5, 1, 0)}).findings
    assert (finding.objects, finding.position[0]) == (("Goal", "Door"), approx(-0.05))


def test_each_hole_is_one_finding_at_the_hole():
    holes, floor = [(-30, 0), (-10, 0.5), (10, -0.5), (30, 0)], yard(70)
    for x, y in holes:
        floor -= block((1.5, 1.5, 9), (x, y, -6))
    world = world_of(floor)
    world.add(Box((45, 10, 1)), position=(0, 0, -68))
    for player in (Player(), JUMPERS["godot"]):
        findings = walk_level(world, START, player=player).findings
        assert [each.kind for each in findings] == ["pit"] * 4
        found = sorted(each.position.tolist() for each in findings)
        assert np.array(found) == approx(np.pad(holes, ((0, 0), (0, 1))), abs=0.8)


def test_a_parapet_that_a_jump_clears_is_found():
    world = world_of(yard() - block((3, 9, 9), (2, 3, 0.95)))
    assert walk_level(world, START).findings == []
    [finding] = walk_level(world, START, player=JUMPERS["unreal"]).findings
    assert "falls out of the world after a jump" in finding.message
    assert finding.position == approx((2, 2.4, 0.95), abs=0.5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("width", [0.003, 0.02, 0.08])
def test_a_crack_in_a_wall_or_a_floor_is_found(width, seed):
    wall = walk_to(
        (-5, 0, 0),
        [block((0.3, 2, 4), (0, side * (1 + width / 2), 0)) for side in (-1, 1)],
        None,
        seed,
    )
    floor = walk_to((5, 0, 0), [], None, seed, yard() - block((width, 3, 9), (1, 0, -6)))
    for walk, place in ((wall, (-0.15, 0)), (floor, (1, 0))):
        [crack] = walk.findings
        assert (crack.kind, crack.is_error, crack.amount) == (
            "crack",
            False,
            approx(width, rel=0.11),
        )
        assert seed or crack.position[:2] == approx(place, abs=0.3)


def test_a_crack_between_two_sheets_is_found_but_railings_and_grooves_are_not():
    world, quad = (
        World(),
        Mesh([(0, -3, 0), (5, -3, 0), (5, 3, 0), (0, 3, 0)], [(0, 1, 2), (0, 2, 3)]),
    )
    for x in (-5, 0.01):
        world.add(quad, position=(x, 0, 0))
    assert kinds(walk_level(world, START)) == ["fall", "crack"]
    railings = [block((0.05, 0.08, 3), (0, y, 0)) for y in np.arange(-1.95, 2, 0.13)]
    assert walk_to((-5, 0, 0), railings, None).findings == []
    assert (
        walk_to((5, 0, 0), [], None, ground=yard() - block((0.03, 3, 9), (1, 0, -0.5))).findings
        == []
    )


def test_threads_change_no_jump():
    world, found = world_of(yard(30, 30), stairs(0.8, 1.5, 4)), []
    for count in (1, 3):
        set_thread_count(count)
        walk = walk_level(world, START, {"Top": (6, 0, 3.2)}, JUMPERS["unreal"])
        found.append((walk.places.tobytes(), walk.routes["Top"].positions.tobytes()))
    set_thread_count(None)
    assert found[0] == found[1]
