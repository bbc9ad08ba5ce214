"""Smooth shading and buried samples in the shadow and occlusion bakes, against closed forms."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core.lighting import SunLight, rasterize_uvs, trace_occlusion, trace_shadows
from hitscan.core.lighting.bake_points import texel_bake_points
from hitscan.scene.common.arrays import read_values
from hitscan.scene.lighting.bake_targets import read_corners
from hitscan.scene.lighting.reading import read_render_scene
from hitscan.steps import complete
from reference import cycles
from reference.scenes import cube

UP = (0, 0, 1)


def corners_of(target):
    return read_corners(target, bpy.context.evaluated_depsgraph_get(), 1).in_world()


def baked_corners(target, kind):
    stored = bpy.context.scene.hitscan.lighting
    stored.bake, stored.distance, stored.samples = kind, 50, 256
    complete(jobs.lighting.surfaces.bake(bpy.context, [target]))
    return read_values(target.data.color_attributes[kind.title()].data, "color", np.float32, 4)[
        :, 0
    ]


def texels_of(target, size):
    """Return the stage, the true place of each texel, and the points at which they are baked."""
    corners, stage = corners_of(target), read_render_scene(bpy.context).stage
    texels = rasterize_uvs(corners.uvs[corners.triangles], size)
    triangles = corners.triangles[texels.triangles]
    points = np.einsum("nki,nk->ni", corners.points[triangles], texels.weights)
    uvs = corners.uvs * size
    placed = texel_bake_points(
        stage, corners.points, corners.normals, uvs, triangles, points, texels.weights
    )
    return stage, points, placed


def sunlight(stage, placed, direction):
    return trace_shadows(stage, *placed[:2], [SunLight(direction, angle=0)], 1, faces=placed)


def smooth_sphere():
    bpy.ops.mesh.primitive_uv_sphere_add(segments=12, ring_count=6)
    bpy.context.object.data.shade_smooth()
    return bpy.context.object


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 3, 0.2)])
def test_a_smooth_cube_does_not_occlude_itself(scale):
    bpy.ops.mesh.primitive_cube_add()
    box = bpy.context.object
    box.scale = scale
    box.data.shade_smooth()
    assert baked_corners(box, "OCCLUSION").min() == 1
    stage, _, placed = texels_of(box, 32)
    assert trace_occlusion(stage, *placed[:2], faces=placed).mean() > 0.999


@pytest.mark.parametrize("direction", [(0, 0, 1), (1, 0.3, 0.5), (-0.2, 1, 0.1), (0.6, 0.6, -1)])
def test_a_coarse_smooth_sphere_does_not_shadow_itself(direction):
    ball, to_sun = smooth_sphere(), np.divide(direction, np.linalg.norm(direction))
    cycles.lamp("SUN", direction, angle=0)
    assert baked_corners(ball, "SHADOWS")[corners_of(ball).normals @ to_sun > 0.1].min() == 1
    stage, _, placed = texels_of(ball, 128)
    assert sunlight(stage, placed, to_sun)[placed.normals @ to_sun > 0.1].min() == 1


def test_a_smooth_mesh_takes_no_light_from_behind_a_wall_beside_it():
    bpy.ops.mesh.primitive_cube_add()
    box = bpy.context.object
    box.data.shade_smooth()
    cube("Wall", (1.1, 0, 0), scale=(0.02, 30, 30))
    stage, _, placed = texels_of(box, 64)
    assert sunlight(stage, placed, (1, 0, 8)).max() == 0


def test_a_corner_under_a_wall_does_not_darken_its_face():
    floor = cycles.ground(8)
    cube("Wall", (4, 0, 1), scale=(0.3, 20, 1))
    cube("Overlapping Wall", (0, 4, 1), scale=(20, 0.3, 1))
    cycles.lamp("SUN", (-1, -1, 2), angle=0)
    assert baked_corners(floor, "SHADOWS").tolist() == [1, 1, 1, 1]
    [beside_one_wall] = baked_corners(floor, "OCCLUSION")[
        (corners_of(floor).points @ (1, -1, 0) > 7)
    ]
    assert beside_one_wall == approx(0.5, abs=0.05)


def test_texels_under_the_edge_of_a_box_take_the_light_beside_it():
    floor = cycles.ground(8)
    cube("Box", (0, 0, 1), scale=(1.1, 1.1, 1))
    stage, points, placed = texels_of(floor, 32)
    from_centre, lit = np.abs(points).max(axis=1), sunlight(stage, placed, UP)
    assert lit[from_centre > 1.1 - 0.25].min() == 1
    assert lit[from_centre < 0.6].max() == 0
    assert placed.points[from_centre > 1.1] == approx(points[from_centre > 1.1], abs=1e-6)


def test_a_texel_behind_a_single_sheet_stays_in_its_shadow():
    floor = cycles.ground(8)
    bpy.ops.mesh.primitive_plane_add(size=8, rotation=(0, np.pi / 2, 0))
    stage, points, placed = texels_of(floor, 32)
    assert placed.points == approx(points, abs=1e-6)
    assert (
        sunlight(stage, placed, (1, 0, 0.5))[(np.abs(points[:, 1]) < 3.9) & (points[:, 0] < 0)] == 0
    ).all()
