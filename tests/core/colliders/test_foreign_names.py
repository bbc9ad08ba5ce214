"""Unreal's prefixes and Godot's suffixes."""

import pytest

from hitscan.formats.foreign_names import RenderMeshIndex, parse_godot_suffix, unreal_collider_kind

LONG = "SM_" + "Balustrade" * 6


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("UBX_Wall", "BOX"),
        ("usp_Wall_00", "SPHERE"),
        ("Ucp_Wall.001", "CAPSULE"),
        ("UCX_1", "HULL"),
        *((name, None) for name in ("UCX_", "UCX", "UCXWall", "My_UCX_Wall", "UXX_Wall", "")),
    ],
)
def test_unreals_prefixes(name, kind):
    assert unreal_collider_kind(name) == kind


@pytest.mark.parametrize(
    ("collider", "meshes", "meant"),
    [
        ("UCX_Wall", ["Wall", "Wall_01", "Wal"], ["Wall"]),
        ("UCX_SM_Wall_01", ["SM_Wall"], ["SM_Wall"]),
        ("UCX_SM_Wall_01", ["SM_Wall", "SM_Wall_01"], ["SM_Wall_01", "SM_Wall"]),
        ("UCX_SM_Wall_01_02", ["SM_Wall", "SM_Wall_01"], ["SM_Wall_01"]),
        ("UCX_SM_Wall_Big", ["SM_Wall"], []),
        ("UCX_Wall", ["SM_Wall", "Walls"], []),
        ("UCX_Wall_123", ["Wall"], ["Wall"]),
        ("ucx_wall_00", ["WALL", "wall"], ["wall", "WALL"]),
        ("UCX_Door_00.001", ["Door"], ["Door"]),
        ("UCX_Door_00.002", ["Door", "Door.001", "Door.002"], ["Door.002", "Door", "Door.001"]),
        ("UCX_Door.001_00", ["Door", "Door.001"], ["Door.001", "Door"]),
        ("UCX_Door.001", ["Door", "Door.001"], ["Door.001", "Door"]),
        ("UCX_Door_00", ["Door.004"], ["Door.004"]),
        ("UCX_Door.5", ["Door"], []),
        (f"UCX_{LONG}"[:63], [LONG, "SM_Bal"], [LONG]),
        (f"UCX_{LONG}"[:59], [LONG], [LONG]),
        (f"UCX_{LONG}"[:59] + ".001", [LONG], [LONG]),
        (f"UCX_{LONG}"[:60] + "_07", [LONG], [LONG]),
        (f"UCX_{LONG[:58]}_", [LONG[:58]], [LONG[:58]]),
        (f"UCX_{LONG}"[:40], [LONG], []),
        ("UCX_" + "壁" * 19, ["壁" * 21], ["壁" * 21]),
        (f"UCX_{LONG * 4}"[:255], [LONG * 4], [LONG * 4]),
    ],
)
def test_the_render_meshes_that_a_name_may_mean(collider, meshes, meant):
    assert list(RenderMeshIndex(meshes).candidates_for(collider)) == meant


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("Wall-col", ("Wall", "MESH", False, False)),
        ("Wall-convcol", ("Wall", "HULL", False, False)),
        ("Wall-colonly", ("Wall", "MESH", True, False)),
        ("Wall-convcolonly", ("Wall", "HULL", True, False)),
        ("Crate-rigid", ("Crate", "HULL", False, False)),
        ("Wall-ColOnly.001", ("Wall.001", "MESH", True, False)),
        ("Wall_convcolonly_2 ", ("Wall_2 ", "HULL", True, False)),
        ("Wall$colonly east", ("Wall east", "MESH", True, False)),
        ("Wall-col-colonly", ("Wall-col", "MESH", True, False)),
        ("Wall_col_01", ("Wall_01", "MESH", False, True)),
        ("Hose_rigid", ("Hose", "HULL", False, True)),
    ],
)
def test_godots_suffixes(name, read):
    assert parse_godot_suffix(name) == read


@pytest.mark.parametrize(
    "name",
    ["Protocol", "col", "Wall-column", "Wall$colour", "Wall-colonly-old", "Wall.col", "A colonly"],
)
def test_names_that_only_look_like_godots(name):
    assert parse_godot_suffix(name) is None
