"""Unreal's rules: channels, profiles, multi traces, complexity, materials, bones and welding."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import (
    Box,
    CollisionSettings,
    InputError,
    Mesh,
    PhysicalMaterial,
    Ray,
    Skin,
    Sphere,
    World,
)
from reference import shapes

BOX, ALONG = Box((1, 1, 1)), ((-5, 0, 0), (40, 0, 0))
each_kind = pytest.mark.parametrize("shape", [None, Sphere(0.5)], ids=["line", "sweep"])

# Unreal's presets. The columns are those of CHANNELS.
CHANNELS = [
    "Visibility",
    "Camera",
    "WorldStatic",
    "WorldDynamic",
    "Pawn",
    "PhysicsBody",
    "Vehicle",
    "Destructible",
]
PRESETS = """
    NoCollision           -             I I I I I I I I
    BlockAll              WorldStatic   B B B B B B B B
    OverlapAll            WorldStatic   O O O O O O O O
    BlockAllDynamic       WorldDynamic  B B B B B B B B
    OverlapAllDynamic     WorldDynamic  O O O O O O O O
    IgnoreOnlyPawn        WorldDynamic  B B B B I B I B
    OverlapOnlyPawn       WorldDynamic  B I B B O B O B
    Pawn                  Pawn          I B B B B B B B
    Spectator             Pawn          I I B I I I I I
    CharacterMesh         Pawn          I B B B I B I B
    PhysicsActor          PhysicsBody   B B B B B B B B
    Destructible          Destructible  B B B B B B B B
    InvisibleWall         WorldStatic   I B B B B B B B
    InvisibleWallDynamic  WorldDynamic  I B B B B B B B
    Trigger               WorldDynamic  I O O O O O O O
    Ragdoll               PhysicsBody   I B B B I B B B
    Vehicle               Vehicle       B B B B B B B B
    UI                    WorldDynamic  B O O O O O O O
"""


def row_of(*profiles):
    """Boxes 4 m apart along X, named by their places."""
    world = World()
    for index, profile in enumerate(profiles):
        world.add(BOX, name=str(index), position=(4 * index, 0, 0), profile=profile)
    return world


def summary(hits):
    return " ".join(hit.object + ("B" if hit.blocking_hit else "O") for hit in hits)


def response(world, shape=None, **filters):
    return summary(world.trace_multi(*ALONG, shape, **filters))[1:] or "I"


@pytest.mark.parametrize("preset", PRESETS.strip().splitlines(), ids=lambda line: line.split()[0])
def test_each_stock_profile(preset):
    name, object_type, *responses = preset.split()
    world = row_of(name.upper())
    assert [response(world, channel=channel) for channel in CHANNELS] == responses
    seen_as = [
        each for each in CHANNELS[2:] if world.trace(*ALONG, object_types=[each]).blocking_hit
    ]
    assert seen_as == ([] if object_type == "-" else [object_type])
    assert bool(world.raycast(Ray(ALONG[0], (1, 0, 0)))) == (name != "NoCollision")


@each_kind
def test_single_test_and_multi(shape):
    world = row_of(
        "OverlapAll", "InvisibleWall", "OverlapAll", "BlockAll", "OverlapAll", "BlockAll"
    )
    hits = world.trace_multi(*ALONG, shape)
    assert (summary(hits), hits.blocking_hit) == ("0O 2O 3B", True)
    assert world.trace(*ALONG, shape).as_dict() == hits[-1].as_dict()
    short = (-5, 0, 0), (9, 0, 0)
    hits = world.trace_multi(*short, shape)
    assert (summary(hits), hits.blocking_hit) == ("0O 2O", False)
    assert not world.trace(*short, shape)
    assert (world.trace_test(*short, shape), world.trace_test(*ALONG, shape)) == (False, True)


@each_kind
def test_by_object_type_everything_blocks_and_nothing_stops(shape):
    world = row_of("Trigger", "BlockAll", "Pawn", "BlockAllDynamic", "NoCollision")
    hits = world.trace_multi(*ALONG, shape, object_types=["WorldDynamic", "pawn"])
    assert summary(hits) == "0B 2B 3B"
    assert world.trace(*ALONG, shape, object_types="WorldStatic").object == "1"


@pytest.mark.parametrize(
    ("mover", "target", "expected"),
    [
        ("Pawn", "BlockAll", "B"),
        ("Pawn", "OverlapOnlyPawn", "O"),
        ("Trigger", "BlockAll", "O"),
        ("Spectator", "BlockAllDynamic", "I"),
        ("Pawn", "Spectator", "I"),
        ("Spectator", "BlockAll", "B"),
    ],
)
def test_by_profile_the_lower_response_counts(mover, target, expected):
    assert response(row_of(target), profile=mover) == expected


@each_kind
def test_what_is_as_near_as_the_block_is_dropped(shape):
    world = World()
    for name, profile in (("a", "OverlapAll"), ("b", "BlockAll"), ("c", "BlockAll")):
        world.add(BOX, name=name, profile=profile)
    assert summary(world.trace_multi(*ALONG, shape)) == "bB"


def test_a_sweep_goes_on_past_blockers_that_it_starts_in_but_a_line_stops():
    world = row_of("BlockAll", "OverlapAll", "BlockAll", "BlockAll")
    world.add(BOX, name="twin", position=(0, 1, 0))
    world.add(BOX, name="zone", profile="OverlapAll")
    hits = world.trace_multi((0, 0.2, 0), (40, 0.2, 0), Sphere(0.5))
    assert summary(hits) == "zoneO 0B twinB 1O 2B"
    assert [hit.initial_overlap for hit in hits] == [True, True, True, False, False]
    assert summary(world.trace_multi((0, 0.2, 0), (40, 0.2, 0))) == "0B"
    assert summary(world.overlap((0, 0.2, 0), Sphere(0.5))) == "zoneO 0B twinB"
    assert world.trace((0, 0.8, 0), (40, 0, 0), Sphere(0.5)).object == "twin"  # the deeper


@each_kind
def test_one_entry_a_shape_and_one_a_mesh(shape):
    world = World()
    world.add([BOX.at((4 * index, 0, 0)) for index in range(3)], profile="OverlapAll")
    world.add(Mesh(*shapes.cube()), position=(20, 0, 0), profile="OverlapAll")
    assert [hit.element_index for hit in world.trace_multi(*ALONG, shape)] == [0, 1, 2, 0]


@each_kind
def test_a_multi_batch_equals_single_traces(shape, rng):
    world = row_of(*rng.choice(["OverlapAll"] * 9 + ["BlockAll"], 60))
    starts, ends = rng.uniform((-5, -2, -2), (240, 2, 2), (2, 1500, 3))
    batch = world.trace_multi_batch(starts, ends, shape)
    assert batch.counts.max() > 10
    assert np.array_equal(batch.hits.trace_start, starts[batch.trace])
    for index in range(0, 1500, 29):
        single = world.trace_multi(starts[index], ends[index], shape)
        assert [hit.as_dict() for hit in batch[index]] == [hit.as_dict() for hit in single]
    assert len(world.trace_multi_batch([], [], shape)) == 0


@each_kind
def test_ignore_and_only(shape):
    world = row_of(*["BlockAll"] * 6)
    bodies = world.bodies
    assert world.trace(*ALONG, shape, ignore=[bodies[0], "1", bodies[3]]).object == "2"
    assert world.trace(*ALONG, shape, only=["5", "3"]).object == "3"
    assert not world.trace(*ALONG, shape, only="5", ignore="5")
    assert not world.trace(*ALONG, shape, only=[])
    assert world.trace_batch(*ALONG, shape, ignore=bodies[:4]).object == ["4"]
    world.remove(bodies[0])
    assert world.trace(*ALONG, shape, ignore=bodies[0]).object == "1"


def test_a_new_channel_takes_its_own_default_everywhere():
    world = row_of("OverlapAll")
    world.collision.add_channel("Laser")
    world.collision.add_channel("Sound", default="ignore")
    assert [response(world, channel=name) for name in ("Laser", "Sound")] == ["B", "I"]
    world.collision.set_response("OverlapAll", "Sound", "overlap")
    assert response(world, channel="Sound") == "O"


def test_renaming_or_removing_a_channel_shifts_no_other():
    settings = CollisionSettings()
    names = [f"Own {index}" for index in range(56)]
    for name in names:
        settings.add_channel(name, is_object_type=True, default="ignore")
    with pytest.raises(InputError, match="the limit is 64"):
        settings.add_channel("One More")
    settings.set_profile(
        "Odd",
        object_type="Own 0",
        responses={"Own 0": "block", "Own 1": "overlap", "Own 55": "block"},
    )
    world = World(collision=settings)
    world.add(BOX, name="0", profile="Odd")
    settings.remove_channel("Own 0")
    settings.rename_channel("Own 1", "Renamed")
    settings.add_channel("Own 0", default="ignore")
    names = "Own 0", "Renamed", "Own 2", "Own 55"
    assert [response(world, channel=name) for name in names] == list("IOIB")
    assert world.trace(*ALONG, object_types="WorldStatic")


def test_a_renamed_or_removed_profile_stays_with_its_bodies():
    world = World()
    world.collision.set_profile("Glass", responses={"Visibility": "overlap"})
    body = world.add(BOX, name="0", profile="Glass")
    world.collision.rename_profile("Glass", "Pane")
    assert (body.profile, response(world)) == (world.collision.profile("pane"), "O")
    world.collision.remove_profile("Pane")
    assert (body.profile.name, response(world)) == ("Custom", "O")
    with pytest.raises(InputError, match="cannot be renamed or removed"):
        world.collision.rename_profile("Pawn", "Player")


def test_a_bodys_profile_can_be_changed_or_be_its_own():
    world = row_of("BlockAll")
    [body] = world.bodies
    body.profile = "BlockingVolume"
    assert (body.profile.name, response(world)) == ("InvisibleWall", "I")
    body.profile = world.collision.custom_profile(responses={"Visibility": "overlap"})
    assert response(world) == "O"
    body.profile = world.collision.custom_profile(enabled="physics")
    assert response(world, object_types="WorldStatic") == "I"


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"channel": "Visible"}, "did you mean 'Visibility'.*known ones are WorldStatic, .*Camera"),
        ({"profile": "Wall"}, "unknown profile 'Wall'.*NoCollision, BlockAll"),
        ({"profile": CollisionSettings().profile("Pawn")}, "belongs to other collision settings"),
        ({"object_types": ["Camera"]}, "'Camera' is a trace channel"),
        ({"object_types": []}, "object_types is empty"),
        ({"channel": "Pawn", "profile": "Pawn"}, "not by channel and profile"),
        ({"ignore": ["00"]}, "nothing of that name collides; did you mean '0'"),
        ({"ignore": [0]}, "bodies or their names"),
    ],
)
def test_bad_filters(filters, message):
    with pytest.raises(InputError, match=message):
        row_of("BlockAll").trace(*ALONG, **filters)


def test_a_misspelt_option():
    with pytest.raises(TypeError, match="did you mean 'channel'"):
        World().trace(*ALONG, chanel="Pawn")


@each_kind
@pytest.mark.parametrize(
    ("complexity", "simple", "exact"),
    [("simple_and_complex", -2, -1), ("simple_as_complex", -2, -2), ("complex_as_simple", -1, -1)],
)
def test_complexity(shape, complexity, simple, exact):
    world = World(match_unreal=True)
    world.add(Sphere(2), complex=Mesh(*shapes.cube()), complexity=complexity)
    met = [world.trace(*ALONG, shape, complex=flag).impact_point[0] for flag in (False, True)]
    assert met == approx([simple, exact])


@each_kind
def test_match_unreal_has_no_fallback_and_no_back_faces(shape):
    world, leaving = World(), ((0, 0, 0), (5, 0, 0))
    world.add(complex=Mesh(*shapes.cube()))
    assert world.trace(*ALONG, shape).mesh_fallback
    assert world.trace(*leaving, shape, complex=True).back_face
    world.match_unreal = True
    assert not world.trace(*ALONG, shape)
    assert world.trace(*ALONG, shape, complex=True)
    assert not world.trace(*leaving, shape, complex=True)
    assert world.trace(*leaving, shape, complex=True, cull_back_faces=False)


@each_kind
def test_materials(shape):
    ice, wood, tar = (PhysicalMaterial(name, friction=0.1) for name in ("Ice", "Wood", "Tar"))
    quad = Mesh(*shapes.QUAD, slots=[0, 1]).at(slot_materials=[ice, None])
    world = World()
    world.add([BOX.at((0, 5, 0), material=tar), BOX.at((0, 9, 0))], complex=quad, material=wood)
    world.add(BOX, position=(0, 13, 0))
    spots = np.array([(0.7, -0.7, 5), (-0.7, 0.7, 5), (0, 5, 5), (0, 9, 5), (0, 13, 5)])
    exact, simple = (
        world.trace_batch(spots, spots * (1, 1, -1), shape, complex=flag) for flag in (True, False)
    )
    assert exact.physical_material[:3] == [ice, wood, None]
    assert simple.physical_material[2:] == [tar, wood, PhysicalMaterial("Default", 0.7, 0.3, 1000)]
    for bad in ({"friction": -1}, {"restitution": 2}, {"density": 0}):
        with pytest.raises(InputError, match=next(iter(bad))):
            PhysicalMaterial(**bad)


@each_kind
def test_bones(shape):
    skin = Skin(["left", "right"], [(0, 1)] * 4, [(1, 0), (0.2, 0.8), (0.2, 0.8), (1, 0)])
    world = World()
    world.add(
        BOX.at(bone="spine"),
        complex=Mesh(*shapes.QUAD).at((0, 9, 0), skin=skin),
        matrix=np.diag([2, 1, 1, 1]),
    )
    spots = np.array([(0.45, 8.5, 5), (0.55, 8.5, 5), (0.45, 9.9, 5), (0.55, 9.9, 5)])
    hits = world.trace_batch(spots, spots * (1, 1, -1), shape, complex=True)
    assert hits.hit_bone_name == ["left", "right"] * 2
    hit = world.trace(*ALONG, shape)
    assert (hit.hit_bone_name, hit.bone_name) == ("spine", None)


@each_kind
def test_welding(shape):
    world = row_of("BlockAll", "BlockAll", "OverlapAll", "BlockAll")
    grandchild, child, root, other = world.bodies
    grandchild.welded_to, child.welded_to = child, root
    hit = world.trace(*ALONG, shape)
    assert (hit.body, hit.object, hit.member, hit.component) == (root, "2", grandchild, "0")
    assert summary(world.trace_multi(*ALONG, shape, only=root)) == "2O"
    assert world.trace(*ALONG, shape, only=child).component == "1"
    assert world.trace(*ALONG, shape, ignore=root).body is other
    child.position = (7, 0, 0)
    assert world.query_pairs() == []
    root.rotation = (1, 0, 0, 1)
    assert grandchild.position == approx((8, -5, 0))
    with pytest.raises(InputError, match="its own"):
        root.welded_to = grandchild
    world.remove(root)
    assert world.trace((8, -9, 0), (8, 0, 0), shape).body is child
