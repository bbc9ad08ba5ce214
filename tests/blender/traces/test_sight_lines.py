"""Traces as the menus and the Lay Trace tool make them: at eye height, and in one piece."""

import math
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.ui.traces.lists import hit_rows
from hitscan.ui.traces.overlay_geometry import build_trace_geometry
from reference import menus
from reference.scenes import add, cube

UNREAL_EYE = 0.92 * 1.76


def from_menu(label="Trace from 3D Cursor", **options):
    [entry] = (each for each in menus.entries_added_to("VIEW3D_MT_add") if each.path[-1] == label)
    bpy.ops.hitscan.add_trace(**vars(entry.properties), **options)
    return bpy.context.object


def fired(start):
    return jobs.traces.trace_objects.fire_trace_objects(bpy.context, [start])[0]


def ends(start):
    """Return the start's and the end's coordinates in metres, in one list."""
    return [*fired(start).trace.start, *fired(start).trace.end]


@pytest.mark.parametrize("unit", [1, 0.01])
@pytest.mark.parametrize("label", ["Trace from 3D Cursor", "Fan from 3D Cursor"])
def test_a_sight_line_is_at_the_eye_of_the_scenes_player(unit, label):
    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.cursor.location = unit, (0, 0, 3 / unit)
    scene.hitscan.checks.height = 1
    assert ends(from_menu(label)) == approx([0, 0, 3.92, 0, 5, 3.92], abs=1e-5)


@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_capsule_stands_on_the_floor(unit):
    bpy.context.scene.unit_settings.scale_length = unit
    cube("Floor", (0, 0, -1 / unit), scale=np.divide((9, 9, 1), unit))
    start = from_menu(shape="CAPSULE")
    assert (ends(start)[2], fired(start).outcome.hits) == (approx(0.9), [])
    assert start.hitscan.trace.radius == approx(0.34 / unit)


@pytest.mark.parametrize(
    ("degrees", "ceiling", "at_eye_height", "height"),
    [
        (0, 9, True, UNREAL_EYE),
        (40, 9, True, UNREAL_EYE),
        (0, 1, True, 0.98),
        (0, 9, False, 0.02),
        (60, 9, True, 0.01),
        (90, 9, True, 0),
    ],
)
def test_a_laid_end_rises_only_from_a_floor_and_stays_below_the_ceiling(
    degrees, ceiling, at_eye_height, height
):
    cube("Ceiling", (0, 0, ceiling + 1))
    normal = np.array([math.sin(math.radians(degrees)), 0, math.cos(math.radians(degrees))])
    line = SimpleNamespace(shape="LINE", radius=0, half_height=0, half_extents=())
    point = jobs.traces.placing.endpoint_on_surface(
        bpy.context.scene, np.zeros(3), normal, line, at_eye_height=at_eye_height
    )
    assert point.z == approx(height, abs=1e-5)


def test_the_start_carries_the_end_and_the_end_aims_the_trace():
    start = from_menu()
    start.location.x += 2
    assert ends(start) == approx([2, 0, UNREAL_EYE, 2, 5, UNREAL_EYE])
    start.hitscan.trace.end.location.y += 1
    assert ends(start) == approx([2, 0, UNREAL_EYE, 2, 6, UNREAL_EYE])


def test_a_new_trace_is_duplicated_and_deleted_whole():
    first = from_menu()
    bpy.ops.object.duplicate()
    second = bpy.context.object
    second.location.x = 3
    assert (ends(first)[3], ends(second)[3]) == (0, 3)
    bpy.ops.object.delete()
    assert bpy.context.scene.objects.keys() == ["Trace", "Trace End"]


def test_a_camera_carries_both_ends():
    camera = add(bpy.ops.object.camera_add, "Camera", location=(0, 0, 9), rotation=(0, 0, 0))
    bpy.context.scene.camera = camera
    start = from_menu("Trace from Camera")
    camera.location.x = 1
    assert ends(start) == approx([1, 0, 9, 1, 0, 4])


def test_a_scripts_trace_starts_at_the_cursor_with_free_ends():
    bpy.ops.hitscan.add_trace()
    bpy.context.object.location.x = 1
    assert ends(bpy.context.object) == [1, 0, 0, 0, 5, 0]


@pytest.mark.parametrize("mode", ["SINGLE", "MULTI", "TEST"])
@pytest.mark.parametrize("shape", ["LINE", "CAPSULE"])
def test_only_a_blocked_trace_has_any_red(mode, shape):
    def has_red():
        geometry = build_trace_geometry(fired(start), bpy.context.scene, "HIT")
        colours = np.array([*geometry.colours, *(each[2] for each in geometry.labels)])
        return bool((colours[:, 0] > colours[:, 1]).any())

    start = from_menu(shape=shape)
    start.hitscan.trace.mode = mode
    assert (has_red(), hit_rows(bpy.context.scene, fired(start))[0][0]) == (False, "Clear")
    cube("Wall", (0, 3, 1))
    assert has_red()
