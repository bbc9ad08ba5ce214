"""Traces that live in the scene."""

import math

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.formats.shape_spec import ShapeSpec
from hitscan.scene.traces.objects import active_trace, traces_in
from hitscan.ui.traces.overlay_geometry import (
    AFTER_HIT_COLOUR,
    BEFORE_HIT_COLOUR,
    build_trace_geometry,
)
from hitscan.ui.traces.panels import hit_fields
from reference.scenes import add, cube, save, select


def new_trace(**options):
    """From the origin, 5 m along Y."""
    assert bpy.ops.hitscan.add_trace(**options) == {"FINISHED"}
    return bpy.context.object


def fired(start):
    [result] = jobs.traces.trace_objects.fire_trace_objects(bpy.context, [start])
    return result


def distances(start):
    return [round(hit.distance, 4) for hit in fired(start).outcome.hits]


def test_a_trace_follows_its_ends_the_scene_and_the_frame():
    wall, start = cube("Wall", (0, 4, 0)), new_trace()
    assert distances(start) == [3]
    assert fired(start) is fired(start)
    wall.location.y = 3
    assert distances(start) == [2]
    start.keyframe_insert("location", frame=1)
    start.location.y = -1
    start.keyframe_insert("location", frame=2)
    for frame, expected in ((2, [3]), (1, [2])):
        bpy.context.scene.frame_set(frame)
        assert distances(start) == expected
    start.hitscan.trace.end.location.y = 1
    assert distances(start) == []


@pytest.mark.parametrize("unit", [1, 0.01])
def test_shapes_are_turned_as_the_start_is(unit):
    bpy.context.scene.unit_settings.scale_length = unit
    cube("Wall", (0, 4 / unit, 0), scale=[1 / unit] * 3)
    start = new_trace(shape="CAPSULE")
    assert distances(start) == [3 - 0.34]
    start.rotation_euler.x, start.scale = math.pi / 2, (3, 3, 3)
    assert distances(start) == [3 - 0.88]


def test_filters_modes_and_ignoring():
    zone, glass, _ = (
        cube(name, (0, y, 0), scale=(1, 0.1, 1))
        for y, name in enumerate(("Zone", "Glass", "Wall"), 1)
    )
    zone.hitscan.profile, start = "OverlapAllDynamic", new_trace()
    trace = start.hitscan.trace
    trace.mode = "MULTI"
    assert distances(start) == [0.9, 1.9]
    select(start, glass)
    bpy.ops.hitscan.ignore_selected()
    assert distances(start) == [0.9, 2.9]
    bpy.ops.hitscan.stop_ignoring(index=0)
    trace.by = "OBJECT_TYPES"
    assert distances(start) == [1.9, 2.9]
    bpy.ops.hitscan.toggle_object_type(object_type="WorldDynamic")
    trace.only = zone
    assert distances(start) == [0.9]
    trace.mode = "TEST"
    assert (fired(start).outcome.blocked, distances(start)) == (True, [])


def test_a_trace_passes_through_what_carries_it():
    guard, start = cube("Guard"), new_trace()
    start.parent = guard
    assert distances(start) == []
    start.hitscan.trace.ignore_parent = False
    assert distances(start) == [1]


@pytest.mark.parametrize("by_hand", [True, False])
def test_what_has_been_deleted_is_a_warning(by_hand):
    def delete(each):
        select(each)
        bpy.ops.object.delete() if by_hand else bpy.data.objects.remove(each)

    glass, start = cube("Glass", (0, 2, 0)), new_trace()
    start.hitscan.trace.ignored.add().object = glass
    delete(glass)
    assert (
        fired(start).warnings[0].startswith("An ignored object has been deleted"),
        distances(start),
    ) == (True, [])
    delete(start.hitscan.trace.end)
    assert (fired(start).outcome, "end has been deleted" in fired(start).warnings[1]) == (
        None,
        True,
    )


def test_an_unknown_channel_is_a_warning_that_lists_the_known_ones():
    start = new_trace()
    start.hitscan.trace.channel = "Laser"
    assert "Visibility, Camera" in fired(start).warnings[0]
    assert (
        "cannot be fired"
        in build_trace_geometry(fired(start), bpy.context.scene, "HIT").labels[0][1]
    )


def test_a_trace_from_the_camera_goes_with_it():
    with pytest.raises(RuntimeError, match="no camera"):
        new_trace(origin="CAMERA")
    cube()
    camera = bpy.context.scene.camera = add(
        bpy.ops.object.camera_add, "Camera", location=(0, 0, 21), rotation=(0, 0, 0)
    )
    start = new_trace(origin="CAMERA")
    assert distances(start) == [20]
    camera.location.z = 11
    assert distances(start) == [10]


@pytest.mark.parametrize(("degrees", "share"), [(360, 1 / 6), (60, 1)])
def test_a_fan_is_even(degrees, share):
    cube("Wall", (0, 2, 0))  # its near face is one side of a cube about the fan
    start = new_trace(kind="FAN")
    start.hitscan.trace.spread, start.hitscan.trace.count = math.radians(degrees), 3000
    fan = fired(start).fan
    assert fan.blocking_hit.mean() == approx(share, abs=0.005)
    assert np.linalg.norm(fan.trace_end, axis=1) == approx(5)
    assert fan.trace_end[:, 1].min() == approx(5 * math.cos(math.radians(degrees / 2)))


def test_traces_are_saved_and_found(tmp_path):
    cube("Wall", (0, 4, 0))
    assert traces_in(bpy.context) == []
    select(new_trace(shape="SPHERE", radius=0.5).hitscan.trace.end)
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "a.blend")))
    [start] = traces_in(bpy.context)
    assert (active_trace(bpy.context), distances(start)) == (start, [2.5])


@pytest.mark.parametrize(
    "spec", [ShapeSpec("line"), ShapeSpec("capsule", (0.3, 0.9)), ShapeSpec("box", (0.2, 0.3, 0.4))]
)
def test_a_laid_end_is_clear_of_its_surface_and_of_the_wall_beside_it(spec):
    cube("Floor", (0, 0, -1), scale=(9, 9, 1))
    cube("Wall", (1.1, 0, 1))
    mirror = jobs.common.worlds.mirror_of(bpy.context.scene)
    spot = jobs.traces.placing.position_above_surface(
        mirror, np.zeros(3), np.array([0, 0, 1.0]), spec
    )
    assert spot.z == approx(0.02 + (spec.sizes or [0])[-1])
    assert not mirror.world.trace(spot, (-5, 0, spot.z), jobs.traces.firing.swept_shape(spec))


def test_what_is_drawn_and_listed():
    cube("Wall", (0, 4, 0))
    result = fired(new_trace(shape="BOX"))
    figure = build_trace_geometry(result, bpy.context.scene, "HIT")
    before, after = (
        figure.points[np.isclose(figure.colours, colour).all(axis=1)]
        for colour in (BEFORE_HIT_COLOUR, AFTER_HIT_COLOUR)
    )
    assert (before[:, 1].tolist(), after[:, 1].tolist(), figure.labels[0][1]) == (
        [0, 2.75],
        [2.75, 5],
        "Wall, 2.750 m",
    )
    fields = dict(hit_fields(bpy.context.scene, result.outcome.hits[0], 1))
    assert (fields["Time"], fields["Impact Point"]) == ("0.5500", ["0.000 m", "3.000 m", "0.000 m"])
    bpy.ops.hitscan.select_object(object="Wall")
    assert [each.name for each in bpy.context.selected_objects] == ["Wall"]


def test_the_traces_of_an_excluded_collection_are_not_listed():
    group = bpy.data.collections.new("Group")
    bpy.context.scene.collection.children.link(group)
    layer = bpy.context.view_layer.layer_collection.children["Group"]
    bpy.context.view_layer.active_layer_collection = layer
    bpy.ops.hitscan.add_trace()
    for is_excluded in (False, True, False):
        layer.exclude = is_excluded
        bpy.context.view_layer.update()
        assert len(traces_in(bpy.context)) == (0 if is_excluded else 1)
