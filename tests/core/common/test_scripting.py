"""What a script expects of any Python library: slices, reprs, copies, and names to look up."""

import copy
import pickle

import numpy as np
import pytest
from pytest import approx

from hitscan.core import (
    Box,
    InputError,
    Mesh,
    Skin,
    Sphere,
    VoxelGrid,
    World,
    audit_collision,
    fit_auto,
    fit_thorough,
    walk_level,
)
from hitscan.core.lighting import (
    Camera,
    Environment,
    ProbeGrid,
    Stage,
    SunLight,
    bake_probes,
    blend_probes,
    brdf_lut,
    render_shadow_map,
    see,
    trace_occlusion,
)

CUBE, UP = Box((0.5, 0.5, 0.5)), (0, 0, 1)
STARTS = np.array([(x, 0.25, 9.0) for x in (0.1, 7, 0.2, 2.1, 0.3)])
ENDS = STARTS - (0, 0, 20)
INDICES = [
    slice(3),
    slice(None, None, -2),
    slice(0),
    [4, 0, 0, -2],
    [],
    np.array([False, True, True, True, False]),
]


@pytest.fixture
def world():
    world = World()
    world.add(CUBE, name="crate")
    world.add(CUBE, name="twin", position=(2, 0, 0))
    world.add(Sphere(1), name="twin", position=(0, 0, 4), profile="OverlapAll")
    return world


@pytest.mark.parametrize("index", INDICES, ids=str)
def test_part_of_a_batch_is_the_batch_of_those_traces(world, index):
    part = world.trace_batch(STARTS, ENDS)[index]
    alone = world.trace_batch(STARTS[index], ENDS[index])
    assert [hit.as_dict() for hit in part] == [hit.as_dict() for hit in alone]
    assert (part.object, part.time.tolist()) == (alone.object, alone.time.tolist())

    part = world.trace_multi_batch(STARTS, ENDS)[index]
    alone = world.trace_multi_batch(STARTS[index], ENDS[index])
    assert [[*map(repr, hits)] for hits in part] == [[*map(repr, hits)] for hits in alone]
    assert part.trace.tolist() == alone.trace.tolist()
    assert part.hits[::-1].trace_start.tolist() == alone.hits.trace_start[::-1].tolist()

    grid = VoxelGrid()
    grid.set([(0, 0, 0), (2, 0, 1)])
    part, alone = grid.cast_batch(STARTS, ENDS)[index], grid.cast_batch(STARTS[index], ENDS[index])
    assert part.point.tolist() == alone.point.tolist()
    assert [cast.stop for cast in part] == alone.stop.tolist()


@pytest.mark.parametrize(
    ("index", "error"),
    [
        (5, IndexError),
        ([5], IndexError),
        ([True], IndexError),
        ("time", TypeError),
        ((0, 1), TypeError),
        (0.5, TypeError),
        (None, TypeError),
    ],
)
def test_a_batch_refuses_any_other_index(world, index, error):
    for cast in (world.trace_batch, world.trace_multi_batch, VoxelGrid().cast_batch):
        with pytest.raises(error):
            cast(STARTS, ENDS)[index]


def test_a_body_is_found_by_its_id_or_by_a_name_that_it_alone_has(world):
    assert world.body("crate") is world.body(0) is world.bodies[0]
    for key, message in (("crat", "did you mean 'crate'"), ("twin", "2 bodies"), (-1, "id -1")):
        with pytest.raises(InputError, match=message):
            world.body(key)


def test_a_placed_shape_tells_its_pose():
    placed = CUBE.at((1, 2, 3), (0, 0, 0.6, 0.8))
    assert (*placed.position, *placed.rotation) == approx((1, 2, 3, 0, 0, 0.6, 0.8))


def test_reprs_are_one_short_line(world):
    audit, cast = audit_collision(world), VoxelGrid().cast((0.5, 0.5, 0.5), (0.6, 0.5, 0.5))
    shown = {
        "<World of 3 bodies>": world,
        "<State of 3 bodies>": world.save_state(),
        "<HitBatch of 2, with 1 hit>": world.trace_batch(STARTS, ENDS)[:2],
        "<Box 'lid' of 2 x 1 x 1 m at (0, 0, 0)>": CUBE.at(
            matrix=np.diag([2, 1, 1, 1]), name="lid"
        ),
        "<Profile 'BlockAll' of WorldStatic>": world.body(0).profile,
        "<Skin of 1 bone and 2 vertices>": Skin(["Spine"], [[0], [0]], [[1], [1]]),
        "<Audit of 2 objects, with 1 finding>": audit,
        "<Error invisible_wall: 'crate' collides where no mesh shows, over 5 m²>": audit.findings[
            0
        ],
        "<Walk over 0 cm² to 0 goals, with 1 finding>": walk_level(World(), {"Start": (0, 0, 0)}),
        "<VoxelCast of 1 cell and 0 contacts: end>": cast,
    }
    assert [*map(repr, shown.values())] == [*shown]


def test_what_is_tied_to_a_world_says_what_to_pickle_instead(world):
    hit = world.trace(STARTS[0], ENDS[0])
    for tied, advice in ((world, "its shapes"), (hit, "as_dict"), (hit.body, "as_dict")):
        for duplicate in (pickle.dumps, copy.deepcopy):
            with pytest.raises(TypeError, match=advice):
                duplicate(tied)
    shapes, collision = pickle.loads(pickle.dumps((hit.body.shapes, world.collision)))
    other = World(collision=collision)
    other.add(shapes, name="crate")
    assert other.trace(STARTS[0], ENDS[0]).as_dict() == pickle.loads(pickle.dumps(hit.as_dict()))


def test_a_level_that_is_only_a_mesh_passes_the_audit():
    world = World()
    world.add(Mesh(CUBE.vertices, CUBE.triangles))
    assert audit_collision(world, progress=None).findings == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: World(collision="DefaultEngine.ini"), "CollisionSettings, not str"),
        (lambda: World().raycast_all((0, 0, 0), (0, 0, 1)), r"Ray\(origin, direction\)"),
        (lambda: audit_collision([CUBE]), "World, not list"),
        (lambda: walk_level(CUBE, {"Start": (0, 0, 0)}), "World, not Box"),
        (lambda: walk_level(World(), {"Start": (0, 0, 0)}, player="godot"), "Player, not str"),
        (lambda: audit_collision(World(), progress=True), "progress"),
        (lambda: fit_auto(CUBE.vertices, CUBE.triangles, progress=True), "progress"),
        (lambda: fit_thorough(CUBE.vertices, CUBE.triangles, progress=True), "progress"),
        (lambda: brdf_lut(4, progress=True), "progress"),
        (lambda: World().move(World().add(CUBE), [np.eye(4)]), "bodies must be a list, not Body"),
        (lambda: World().collision.custom_profile(responses="block"), "responses must map"),
        (lambda: Skin("Spine", [[0]], [[1]]), "bones must be a list, not str"),
        (lambda: trace_occlusion(World(), [UP], [UP]), "LightingScene, not World"),
        (lambda: see(Stage(), np.eye(4), 1, 1), "Camera, not ndarray"),
        (
            lambda: render_shadow_map(Stage(), SunLight(UP), Camera.looking(UP, (1, 0, 0)), 64),
            "int",
        ),
        (
            lambda: bake_probes(Stage(), ProbeGrid(np.eye(4)), (1, 1, 1)),
            "an Environment, not tuple",
        ),
        (lambda: blend_probes([ProbeGrid(np.eye(4))], [UP], [UP]), "each of baked"),
        (lambda: Environment(np.ones((0, 0, 3))), r"Environment\.of"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
