"""The meshes that show colliders solid are the shapes that traces hit, through any change."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, Sphere
from hitscan.core.fitting.wireframes import triangulate_shape
from hitscan.core.runtime.compiler import Kernel
from hitscan.jobs.colliders.display import SolidView, reading, view
from hitscan.scene.common import changes
from hitscan.ui.colliders import overlay
from reference import shapes
from reference.exports import attach_collider
from reference.scenes import convert, cube, instance, kit, save, scatter, select, world
from reference.stored import RECORDS

ROCK = Hull(np.random.default_rng(5).normal(size=(20, 3)))
SOLIDS = Box((1, 2, 3)), Sphere(1), Capsule(0.5, 2), Cylinder(1, 2), ROCK


class Viewport:
    """A view that is fed by the overlay's own handler, and keeps its meshes in place of batches."""

    def __init__(self):
        self.view, self.chunks, self.rebuilds = SolidView(), {}, 0
        key = overlay._ViewKey(bpy.context.scene.session_uid, bpy.context.view_layer.name, 0)
        overlay._views[key] = overlay._Drawn(self.view)
        changes.pending_by_layer[0, repr(key)] = self.view.changes

    def triangles(self):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        self.view.note_changes(bpy.context, is_local=False)
        while self.view.is_behind:
            self.view.work(depsgraph, 0)
        self.rebuilds, self.chunks = len(self.view.rebuilt), self.chunks | self.view.rebuilt
        self.view.rebuilt.clear()
        parts = [each.vertices[each.triangles, :3] for each in self.chunks.values()]
        return np.concatenate([np.empty((0, 3, 3)), *parts])

    def assert_shows_the_world(self):
        """Assert that the drawn triangles face outward, and have the traced shapes' moments."""
        drawn, expected = self.triangles(), np.zeros(5)
        for body in world().bodies:
            for placed in body.shapes:
                vertices, triangles = triangulate_shape(placed.shape)
                own = moments(shapes.apply_matrix(body.matrix @ placed.matrix, vertices)[triangles])
                expected += own * [1, *[np.sign(own[1])] * 4]
        assert moments(drawn) == approx(expected, rel=1e-4, abs=1e-2)
        return len(drawn)


def moments(triangles):
    """The number of triangles, and the signed volume and first moments of what they enclose."""
    volumes = np.linalg.det(triangles) / 6
    return np.array([len(triangles), volumes.sum(), *(volumes @ triangles.sum(axis=1) / 4)])


@pytest.fixture
def viewport():
    overlay.register()
    yield Viewport
    overlay.unregister()
    overlay.clear_cache()


def prop_with_every_shape(name="Prop"):
    prop = cube(name)
    for index, shape in enumerate(SOLIDS):
        attach_collider(prop, shape.at((3 * index, 1, 2), (0.8, 0.2, -0.4, 0.4)))
    return prop


def test_the_view_follows_every_edit_of_a_prop_and_its_colliders(viewport):
    seen, prop = viewport(), prop_with_every_shape()
    box, capsule, hull = (bpy.data.objects[f"Prop.{each}"] for each in ("box", "capsule", "hull"))
    other = cube("Other", (0, 9, 0))
    edits = [
        lambda: setattr(prop, "location", (4, 5, 6)),
        lambda: setattr(prop, "scale", (-2, 1, 3)),
        lambda: setattr(capsule, "scale", (1, 1, 5)),
        lambda: setattr(box, "hitscan_size", (1, 1, 1)),
        lambda: setattr(box.data.vertices[0], "co", (-3, -3, -3)),
        lambda: setattr(hull, "parent", other),
        lambda: setattr(prop, "name", "Renamed"),
        lambda: (select(prop), bpy.ops.object.duplicate()),
        lambda: bpy.data.objects.remove(box),
        lambda: prop.hide_set(True),
        lambda: prop.hide_set(False),
        lambda: (select(other), bpy.ops.object.delete()),
        lambda: (select(prop), bpy.ops.hitscan.remove_colliders()),
    ]
    for edit in edits:
        assert seen.assert_shows_the_world()
        edit()
    seen.assert_shows_the_world()


def test_the_view_follows_instances_and_their_sources(viewport):
    seen, source = viewport(), prop_with_every_shape()
    pieces = kit(source, *source.children)
    holder = instance(pieces, location=(0, 20, 0), scale=(1, -2, 3))
    points = scatter([(0, 0, 0), (0, 0, 30)], source)
    outer = instance(kit(instance(pieces, "Inner")), "Outer", location=(50, 0, 0))
    assert seen.assert_shows_the_world() == 4 * sum(len(triangulate_shape(e)[1]) for e in SOLIDS)
    edits = [
        lambda: setattr(holder, "rotation_euler", (1, 2, 3)),
        lambda: setattr(points, "scale", (1, 1, 4)),
        lambda: setattr(points.data.vertices[0], "co", (9, 9, 9)),
        lambda: setattr(source, "location", (1, 1, 1)),
        lambda: setattr(source.children[0], "hitscan_size", (5, 5, 5)),
        lambda: setattr(pieces, "instance_offset", (3, 0, 0)),
        lambda: attach_collider(source, Box((1, 1, 1)).at()),
        lambda: attach_collider(bpy.data.objects["Inner"], Sphere(2).at()),
        lambda: attach_collider(outer, Box((2, 2, 2)).at()),
        lambda: setattr(holder, "instance_collection", None),
        points.modifiers.clear,
    ]
    for edit in edits:
        edit()
        seen.assert_shows_the_world()


def test_an_animated_prop_is_followed_from_frame_to_frame(viewport):
    seen, prop = viewport(), prop_with_every_shape()
    for frame in (1, 10):
        prop.location.x = frame
        prop.keyframe_insert("location", frame=frame)
    for frame in (1, 5):
        bpy.context.scene.frame_set(frame)
        seen.assert_shows_the_world()


def test_a_linked_prop_is_drawn_though_its_colliders_are_not_in_the_scene(viewport, tmp_path):
    prop_with_every_shape()
    bpy.context.scene.hitscan.show_colliders = False
    path = save(tmp_path / "kit.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, ours):
        ours.objects = ["Prop"]
    bpy.context.collection.objects.link(ours.objects[0])
    assert viewport().assert_shows_the_world()


def test_the_view_calls_no_kernel_and_counts_the_selected_prop(viewport, monkeypatch):
    prop = prop_with_every_shape()
    attach_collider(prop, Mesh(ROCK.vertices, ROCK.triangles).at())
    convert(cube("Grid"), "VOXELS")
    monkeypatch.setattr(Kernel, "__call__", lambda *_: pytest.fail("a kernel was called"))
    seen = viewport()
    select(bpy.data.objects["Prop.box"])
    seen.triangles()
    [counts] = seen.view.selected_counts()
    assert counts[:2] == (6, 8 + 32 + 2 * len(ROCK.vertices))
    outlines = [len(seen.view.selected_outline(active=each)) for each in (True, False)]
    assert outlines == [48, 0]


def test_a_move_rebuilds_one_chunk_and_a_click_none(viewport):
    props = [cube(location=(3 * index, 0, 0)) for index in range(150)]
    select(*props)
    bpy.ops.hitscan.convert_to_colliders(shape="BOX")
    seen = viewport()
    assert (len(seen.triangles()), seen.rebuilds) == (1800, 3)
    props[70].location.z = 5
    assert (seen.assert_shows_the_world(), seen.rebuilds) == (1800, 1)
    select(props[3])
    assert (len(seen.triangles()), seen.rebuilds) == (1800, 0)


@pytest.mark.parametrize(("module", "limit"), [(view, "MAX_TRIANGLES"), (reading, "MAX_INSTANCES")])
def test_a_view_that_is_past_a_limit_says_so(viewport, monkeypatch, module, limit):
    source = cube()
    attach_collider(source, Box((1, 1, 1)).at())
    points = scatter([(index, 0, 0) for index in range(100)], source)
    monkeypatch.setattr(module, limit, 60)
    seen = viewport()
    assert (0 < len(seen.triangles()) <= 60, seen.view.is_complete) == (True, False)
    bpy.data.objects.remove(points)
    assert (len(seen.triangles()), seen.view.is_complete) == (12, True)


def test_solid_is_the_default_but_an_older_scene_keeps_its_wireframes(tmp_path):
    assert bpy.context.scene.hitscan.show_solid
    bpy.ops.wm.open_mainfile(filepath=str(RECORDS / "format_1.blend"))
    assert not bpy.context.scene.hitscan.show_solid
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "again.blend")))
    assert not bpy.context.scene.hitscan.show_solid
