"""Auto at the detail Simple: the shapes that an artist would make."""

import numpy as np
import pytest
from manifold3d import Manifold
from pytest import approx

from hitscan.core import (
    Box,
    Character,
    InputError,
    Mesh,
    Player,
    World,
    audit_collision,
    fit_auto,
    measure_fit,
)
from hitscan.core.checks.shape_queries import combined_surface, distances_to_shapes
from reference import props
from reference.props import arrays, block

pytestmark = pytest.mark.long


def simple(*solids, **options):
    return fit_auto(*arrays(*solids), detail="simple", **options)


def kinds(shapes):
    return sorted(type(each.shape).__name__ for each in shapes)


def bounds(shapes):
    points = combined_surface(shapes)[0].points
    return np.array([points.min(axis=0), points.max(axis=0)])


def world_of(shapes):
    world = World()
    world.add(shapes)
    return world


def height_at(shapes, x, y, start=50):
    return world_of(shapes).trace((x, y, start), (x, y, -start)).impact_point[2]


def audit(shapes, mesh, detail):
    world = World(warn=False)
    world.add(shapes, complex=Mesh(*mesh), name="prop")
    findings = audit_collision(world, details={"prop": detail}).findings
    return [each for each in findings if each.kind != "flipped_faces"]


def cylinder(height, radius, sides=16, top=None):
    return Manifold.cylinder(height, radius, radius if top is None else top, sides)


def trimmed_wall(width=4.0, height=3.0, trim=0.1):
    thickness = 0.3 + 2 * trim
    return [
        block((width, 0.3, height)),
        block((width, thickness, 0.3)),
        block((width, thickness, 0.15), (0, 0, height)),
    ]


def pebbled_floor(thickness):
    places = np.random.default_rng(1).uniform(-1.8, 1.8, (25, 2))
    pebbles = [Manifold.sphere(0.06, 6).translate((x, y, 0.02)) for x, y in places]
    return [block((4, 4, thickness), (0, 0, -thickness)), *pebbles]


def flight(count=10, rise=0.18, run=0.3):
    return [block((run, 1.2, rise * (i + 1)), (run * (i + 0.5), 0, 0)) for i in range(count)]


def wheel(sides):
    tyre = (
        cylinder(0.3, 0.4, sides) - cylinder(0.08, 0.25) - cylinder(1, 0.25).translate((0, 0, 0.22))
    )
    return (tyre + cylinder(0.3, 0.08)).rotate((90, 0, 0))


def chair():
    legs = [block((0.04, 0.04, 0.43), (x, y, 0)) for x in (-0.2, 0.2) for y in (-0.2, 0.2)]
    return [
        block((0.45, 0.45, 0.04), (0, 0, 0.43)),
        block((0.45, 0.04, 0.45), (0, 0.2, 0.47)),
        *legs,
    ]


def fence():
    pickets = [block((0.1, 0.03, 1.1), (x, 0, 0)) for x in np.linspace(-1, 1, 11)]
    return [*pickets, *(block((2.1, 0.04, 0.08), (0, 0.03, z)) for z in (0.3, 0.8))]


def road():
    return [block((8, 8, 0.1)), *(block((1.5, 8, 0.15), (x, 0, 0.1)) for x in (-3.25, 3.25))]


WEDGE = Manifold.hull_points([(x, y, z) for y in (-1, 1) for x, z in ((0, 0), (3, 0), (3, 1))])
PROPS = {
    "wall": (trimmed_wall(), ["Box"]),
    "low wall": (trimmed_wall(2, 0.8, 0.08), ["Box"]),
    "thick trim": (trimmed_wall(4, 4, 0.25), ["Box"]),
    "wheel": ([wheel(24)], ["Cylinder"]),
    "octagonal wheel": ([wheel(8)], ["Cylinder"]),
    "barrel": ([props.barrel()], ["Cylinder"]),
    "ball": ([Manifold.sphere(0.3, 24)], ["Sphere"]),
    "wedge": ([WEDGE], ["Hull"]),
    "fence": (fence(), ["Box"]),
    "chair": (chair(), ["Box"] * 2),
    "doorway": ([props.wall()], ["Box"] * 3),
    "arch": ([props.arch()], ["Box"] * 3),
    "window": ([block((4, 0.3, 3)) - block((1, 1, 1), (0.4, 0, 1))], ["Box"] * 4),
    "miniature doorway": ([block((1, 0.1, 1)) - block((0.4, 1, 0.7))], ["Box"] * 3),
    "floor": (pebbled_floor(0.001), ["Box"]),
    "road": (road(), ["Box"] * 3),
    "stairs": (flight(), ["Hull"]),
    "tree": (
        [cylinder(2.5, 0.25, 8), Manifold.sphere(1.5, 16).translate((0, 0, 3.5))],
        ["Cylinder", "Sphere"],
    ),
}


@pytest.mark.parametrize("name", PROPS)
@pytest.mark.parametrize("degrees", [0, 90])
def test_a_prop_gets_the_shapes_of_an_artist_and_passes_the_audit(name, degrees):
    solids, expected = PROPS[name]
    solids = [each.rotate((0, 0, degrees)).translate((3, -7, 2)) for each in solids]
    shapes = simple(*solids)
    assert kinds(shapes) == expected
    assert audit(shapes, arrays(*solids), "simple") == []


@pytest.mark.parametrize(
    "name", ["wall", "thick trim", "doorway", "arch", "window", "road", "stairs", "wedge"]
)
def test_a_modular_piece_ends_on_its_own_bounds(name):
    solids = PROPS[name][0]
    vertices = arrays(*solids)[0]
    assert bounds(simple(*solids)) == approx(np.array([vertices.min(0), vertices.max(0)]), abs=1e-6)


def test_a_wall_that_is_turned_within_its_mesh_gets_one_upright_box():
    [box] = simple(*(each.rotate((0, 0, 30)) for each in trimmed_wall()))
    assert sorted(2 * box.shape.half_extents) == approx([0.5, 3.15, 4])
    assert box.matrix[2, 2] == approx(1)


@pytest.mark.parametrize(("thickness", "expected"), [(0.001, 0.2), (0.15, 0.15)])
def test_a_floor_is_thick_below_its_surface_and_its_pebbles_do_not_collide(thickness, expected):
    assert bounds(simple(*pebbled_floor(thickness))) == approx(
        np.array([(-2, -2, -expected), (2, 2, 0)])
    )


@pytest.mark.parametrize("rows", [slice(0), slice(None)])
def test_a_plane_is_a_floor_whichever_way_it_faces(rows):
    plane = props.flipped(props.sheet(1, 3, lambda x, _y: 0 * x + 1), rows)
    assert bounds(fit_auto(*plane, detail="simple")) == approx(
        np.array([(-1.5, -1.5, 0.8), (1.5, 1.5, 1)])
    )


def test_a_road_keeps_its_own_height_between_its_pavements():
    shapes = simple(*road())
    assert [height_at(shapes, x, 1) for x in (-3, 0, 3)] == approx([0.25, 0.1, 0.25])


def test_a_character_crosses_the_seams_of_different_tiles_without_a_bump():
    bevelled = Manifold.batch_hull(
        [block((4, 4, 0.1), (0, 0, -0.15)), block((3.9, 3.9, 0.15), (0, 0, -0.15))]
    )
    world = World()
    for index, solids in enumerate([pebbled_floor(0.001), [bevelled], pebbled_floor(0.15)]):
        world.add(simple(*solids), position=(4 * index, 0, 0))
    character, heights = Character(world, Player.of("godot"), position=(0, 0.3, 0)), []
    for _ in range(100):
        character.move((1, 0), 1 / 60)
        heights.append(character.position[2])
    assert character.position[0] > 8
    assert np.ptp(heights[5:]) < 1e-6


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_stairs_are_a_ramp_that_a_player_with_no_step_height_walks_up(degrees):
    world = world_of(simple(*(each.rotate((0, 0, degrees)) for each in flight())))
    world.add(Box((9, 9, 1)), position=(0, 0, -1))
    heading = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    character, highest = (
        Character(world, Player.of("godot"), position=(*np.multiply(heading, -1), 0)),
        0,
    )
    for _ in range(90):
        character.move(heading, 1 / 60)
        highest = max(highest, character.position[2])
    assert highest == approx(1.8, abs=0.01)


def test_stairs_are_a_box_for_each_step_if_that_is_asked_and_the_budget_allows():
    shapes = simple(*flight(), stairs="steps")
    assert kinds(shapes) == ["Box"] * 10
    assert [height_at(shapes, 0.3 * i + 0.15, 0) for i in range(10)] == approx(
        0.18 * np.arange(1, 11)
    )
    assert kinds(simple(*flight(), stairs="steps", max_shapes=6)) == ["Hull"]


def walks_over(shapes, engine, distance):
    world = world_of(shapes)
    world.add(Box((30, 30, 1)), position=(0, 0, -1))
    character = Character(world, Player.of(engine), position=(-3, 0, 0.02))
    for _ in range(200):
        character.move((1, 0), 1 / 60)
    return character.position[0] > distance


CLIMBS = {
    "porch": [block((0.3, 2, 0.25), (0.15, 0, 0)), block((2.7, 4, 0.5), (1.65, 0, 0))],
    "two steps": flight(2, 0.25, 0.4),
    "dais": [block((4 - 0.6 * i, 4 - 0.6 * i, 0.2), (2, 0, 0.2 * i)) for i in range(3)],
    "45 degrees": flight(16, 0.25, 0.25),
    "51 degrees": flight(8, 0.25, 0.2),
}


@pytest.mark.parametrize("name", CLIMBS)
@pytest.mark.parametrize("engine", ["unreal", "unity"])
def test_steps_that_a_player_climbs_on_the_mesh_are_climbed_on_the_colliders(name, engine):
    assert walks_over(Mesh(*arrays(*CLIMBS[name])), engine, 5)
    assert walks_over(simple(*CLIMBS[name]), engine, 5)


@pytest.mark.parametrize("scale", [0.01, 0.25, 1, 15, 100])
@pytest.mark.parametrize("width", [4, 40])
def test_a_wall_of_any_size_keeps_its_lintel(scale, width):
    wall = block((width, 0.3, 4)) - block((0.72, 1, 1.8))
    assert height_at(simple(wall.scale((scale,) * 3)), 0, 0, 5 * scale) == approx(4 * scale)


def test_a_kerb_along_a_tile_collides():
    shapes = simple(block((4, 4, 0.1)), block((0.15, 4, 0.3), (1.925, 0, 0.1)))
    assert [height_at(shapes, x, 0) for x in (0, 1.9)] == approx([0.1, 0.4])


@pytest.mark.parametrize("detail", ["simple", "balanced"])
def test_a_roof_of_planes_survives_the_opening_of_its_gables(detail):
    walls = block((6.3, 6.3, 3.2), (0, 0, -0.2)) - block((5.7, 5.7, 4)) - block((9, 1, 2.1))
    roof = props.sheet(2, 6.6, lambda x, _y: 5 - np.abs(x) / 1.65)
    vertices, triangles = arrays(walls)
    mesh = np.vstack([vertices, roof[0]]), np.vstack([triangles, roof[1] + len(vertices)])
    shapes = fit_auto(*mesh, detail=detail)
    assert height_at(shapes, 1.65, 0) == approx(4, abs=0.1)
    assert audit(shapes, mesh, detail) == []


def test_the_space_under_open_stairs_stays_open():
    shapes = simple(*(block((0.3, 1.2, 0.05), (0.3 * i, 0, 0.2 * i + 0.15)) for i in range(15)))
    assert kinds(shapes) == ["Hull"]
    assert distances_to_shapes(shapes, np.array([(4.0, 0, 1)]))[0] > 1


@pytest.mark.parametrize(
    "solids", [props.table(), [props.arch().scale((2.5, 1, 1.5))], [cylinder(2, 1, 12, 0.1)]]
)
def test_a_symmetric_prop_gets_symmetric_shapes(solids):
    shapes = simple(*solids)
    points = combined_surface(shapes)[0].points
    for flips in (-1, 1, 1), (1, -1, 1):
        assert distances_to_shapes(shapes, points * flips).max() < 1e-6


@pytest.mark.parametrize("max_shapes", [1, 2, 3, 5, 9])
@pytest.mark.parametrize(
    "solids", [[props.room()], road(), props.table(), [*flight(), block((1, 1, 3), (-2, 0, 0))]]
)
def test_the_budgets_hold(solids, max_shapes):
    shapes = simple(*solids, max_shapes=max_shapes, max_vertices=9)
    assert 1 <= len(shapes) <= max_shapes
    assert all(len(each.shape.vertices) <= 9 for each in shapes if kinds([each]) == ["Hull"])


@pytest.mark.parametrize("seed", range(8))
def test_any_heap_of_solids_passes_the_audit_at_its_own_detail(seed):
    random = np.random.default_rng(seed)
    scale, solids = 10 ** random.uniform(-1.3, 0.4), []
    for _ in range(random.integers(1, 5)):
        solid = [block((1, 1, 1)), cylinder(1, 0.5), Manifold.sphere(0.5, 12)][random.integers(3)]
        solid = solid.scale(random.uniform(0.05, 1.5, 3)).rotate(
            random.uniform(0, 90, 3) * (seed % 2)
        )
        solids.append(solid.translate(random.uniform(-0.7, 0.7, 3)).scale((scale,) * 3))
    mesh = arrays(*solids)
    for detail in "simple", "balanced", "fine":
        assert audit(fit_auto(*mesh, detail=detail), mesh, detail) == []


def test_each_detail_follows_the_mesh_more_closely_than_the_last():
    mesh = arrays(props.arch(), *props.table())
    fits = [fit_auto(*mesh, detail=each) for each in ("simple", "balanced", "fine")]
    errors = [measure_fit(*mesh, each).stand_off for each in fits]
    assert errors[0] > errors[1] > errors[2]
    assert len(fits[0]) < len(fits[1]) < len(fits[2])
    assert repr(fit_auto(*mesh)) == repr(fits[1])


def test_only_a_simple_prop_may_fill_what_no_player_enters():
    mesh = arrays(*chair())
    shapes = simple(*chair())
    assert audit(shapes, mesh, "simple") == []
    assert {each.kind for each in audit(shapes, mesh, "balanced")} == {"invisible_wall"}
    moved = [each.shape.at(each.position + (0.5, 0, 0)) for each in shapes]
    assert {each.kind for each in audit(moved, mesh, "simple")} == {
        "invisible_wall",
        "missing_collision",
    }


@pytest.mark.parametrize("option", [{"detail": "rough"}, {"stairs": "lift"}, {"player": "godot"}])
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        fit_auto(*arrays(WEDGE), **option)
