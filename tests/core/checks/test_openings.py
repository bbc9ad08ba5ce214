"""Openings that the player passes on a mesh: Auto keeps them, and the audit checks them."""

import numpy as np
import pytest
from manifold3d import Manifold

from hitscan.core import (
    Box,
    FaceExclusion,
    Mesh,
    PhysicalMaterial,
    Player,
    World,
    audit_collision,
    fit_auto,
)
from reference import props
from reference.props import arrays, block

pytestmark = pytest.mark.long

DETAILS = "simple", "balanced"


def gate(player, slack, thickness=0.5, size=(4, 3.5), at=0.0):
    """Return a wall with an arched gate along Y that is `slack` larger than a player all round."""
    radius, spring = player.radius + slack, player.height - player.radius
    head = Manifold.cylinder(9, *[radius / np.cos(np.pi / 64)] * 2, 64, True)
    hole = block((2 * radius, 9, spring)) + head.rotate((90, 0, 0)).translate((0, 0, spring))
    return block((size[0], thickness, size[1])) - hole.translate((at, 0, 0))


def passes(shapes, player, start, end):
    world = World(warn=False)
    world.add(shapes)
    lift = 0, 0, player.height / 2 + 5e-4
    return not world.trace(np.add(start, lift), np.add(end, lift), player.capsule)


def blocked(shapes, mesh, player=None, **placing):
    world = World(warn=False)
    world.add(shapes, complex=Mesh(*mesh), name="gate", **placing)
    return [
        e for e in audit_collision(world, player=player).findings if "fits through" in e.message
    ]


@pytest.mark.parametrize("detail", DETAILS)
@pytest.mark.parametrize("seed", range(8))
def test_a_gate_that_the_player_only_just_passes_stays_open(seed, detail):
    random = np.random.default_rng(seed)
    player = [Player(), Player.of("godot"), Player(0.22, 1.3)][seed % 3]
    at, degrees = random.uniform(-0.8, 0.8) * (seed % 2), random.uniform(0, 180) * (seed > 4)
    solid = gate(
        player, random.uniform(0.003, 0.03), random.uniform(0.05, 2), random.uniform(3, 8, 2), at
    )
    mesh = arrays(solid.rotate((0, 0, degrees)))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    ends = [(at * cos - y * sin, at * sin + y * cos, 0) for y in (-3, 3)]
    assert passes(Mesh(*mesh), player, *ends)
    shapes = fit_auto(*mesh, detail=detail, player=player if seed % 3 == 2 else None)
    assert passes(shapes, player, *ends)
    assert not passes(shapes, player, *(np.add(each, (0.4 * cos, 0.4 * sin, 0)) for each in ends))
    assert blocked(shapes, mesh, player) == []


@pytest.mark.parametrize("detail", DETAILS)
def test_a_tight_door_into_a_house_stays_open_above_its_floor(detail):
    shell = block((6, 5, 3.4)) - block((5.4, 4.4, 2.6), (0, 0, 0.6))
    mesh = arrays(shell - block((0.7, 1, 1.78), (1, -2.4, 0.6)))
    assert passes(fit_auto(*mesh, detail=detail), Player(), (1, -4, 0.6), (1, 0, 0.6))


@pytest.mark.parametrize("detail", DETAILS)
def test_a_round_hatch_stays_open(detail):
    mesh = arrays(
        block((6, 6, 0.3)) - Manifold.cylinder(2, 0.36, 0.36, 32, True).translate((1, 0.4, 0))
    )
    assert passes(fit_auto(*mesh, detail=detail), Player(), (1, 0.4, 1), (1, 0.4, -3))
    [finding] = blocked(Box((3, 3, 0.15)).at((0, 0, 0.15)), mesh)
    assert "a hatch" in finding.message


def jambs(width, height):
    sides = [Box((1, 0.25, 1.75)).at((side * (1 + width / 2), 0, 1.75)) for side in (-1, 1)]
    return [*sides, Box((1, 0.25, 0.5)).at((0, 0, height + 0.5))]


@pytest.mark.parametrize(
    ("width", "height", "count"),
    [(0.7, 1.77, 0), (0.684, 1.763, 0), (0.676, 1.77, 1), (0.7, 1.755, 1)],
)
def test_the_audit_reports_colliders_that_are_millimetres_too_tight(width, height, count):
    findings = blocked(jambs(width, height), arrays(gate(Player(), 0.02)), position=(5, 6, 7))
    assert len(findings) == count
    for each in findings:
        assert (each.kind, each.is_error, each.objects) == ("blocked_opening", True, ("gate",))
        assert np.linalg.norm(each.position - (5, 6, 7.88)) < 0.5


def test_an_opening_that_the_player_does_not_fit_may_be_closed():
    mesh, wall = arrays(gate(Player(), 0.02)), Box((2, 0.25, 1.75)).at((0, 0, 1.75))
    assert len(blocked(wall, mesh)) == 1
    assert blocked(wall, mesh, Player.of("godot")) == []
    assert blocked(wall, mesh, profile="IgnoreOnlyPawn") == []


def test_a_vent_counts_for_a_player_who_crouches():
    mesh, wall = (
        arrays(block((4, 0.5, 3)) - block((0.8, 1, 0.85))),
        Box((2, 0.25, 1.5)).at((0, 0, 1.5)),
    )
    assert blocked(wall, mesh) == []
    assert len(blocked(wall, mesh, Player.of("unreal", jumps=True))) == 1


def test_a_gate_that_was_modelled_with_y_up_is_checked_as_it_stands():
    mesh, wall = (
        arrays(gate(Player(), 0.02).rotate((-90, 0, 0))),
        Box((2, 1.75, 0.25)).at((0, 1.75, 0)),
    )
    assert len(blocked(wall, mesh, rotation=(0.5**0.5, 0.5**0.5, 0, 0))) == 1


def test_a_niche_and_the_inside_of_a_solid_are_no_openings():
    niche = arrays(block((4, 2, 3)) - block((0.8, 1.6, 2), (0, -1, 0)))
    for mesh in niche, props.flipped(arrays(block((4, 2, 3)))):
        assert blocked(Box((2, 1, 1.5)).at((0, 0, 1.5)), mesh) == []


@pytest.mark.parametrize(
    "exclusion", [FaceExclusion(["Leaves"]), FaceExclusion(faces={"tree": range(12, 24)})]
)
def test_the_audit_asks_for_no_colliders_on_faces_that_are_left_out(exclusion):
    vertices, triangles = arrays(block((0.4, 0.4, 3)), block((3, 3, 2), (0, 0, 2.5)))
    triangles[-1] = triangles[-1, ::-1]  # a leaf may face either way
    mesh = Mesh(vertices, triangles, slots=np.arange(24) // 12)
    world, materials = World(), [PhysicalMaterial("Bark"), PhysicalMaterial("Leaves")]
    world.add(
        Box((0.2, 0.2, 1.5)).at((0, 0, 1.5)), complex=mesh.at(slot_materials=materials), name="tree"
    )
    assert {each.kind for each in audit_collision(world).findings} >= {"missing_collision"}
    assert audit_collision(world, exclusion=exclusion).findings == []
