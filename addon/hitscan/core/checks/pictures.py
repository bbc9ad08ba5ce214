"""Rendering a finding by ray casting: the visible meshes, their collision, and its marks."""

import math

import numpy as np

from ..bvh.mesh import Mesh
from ..lighting.cameras import Camera, project_points
from ..runtime.arrays import Array
from ..world import World
from .findings import Finding
from .shape_queries import single_body_world

_SKY, _CLAY, _COLLISION = np.array(
    [(0.16, 0.18, 0.21), (0.82, 0.8, 0.76), (0.25, 0.9, 0.45)], np.float32
)
_ERROR, _WARNING = np.array([(1, 0.16, 0.12), (1, 0.68, 0.1)], np.float32)
_LIGHT = np.array([0.36, -0.48, 0.8])
_DISTANCE, _FIELDS_OF_VIEW = 3.2, (0.75, 1.4)
"""The camera's usual distance, in multiples of the finding's size; and its (usual, widest)
field of view, in radians.
"""
_AZIMUTHS, _ELEVATIONS = np.meshgrid(
    np.arange(16) * math.pi / 8 + 0.3, (0.45, 0.15, 0.85, 1.25, -0.4)
)
_VIEW_DIRECTIONS = np.stack(
    [
        np.cos(_AZIMUTHS) * np.cos(_ELEVATIONS),
        np.sin(_AZIMUTHS) * np.cos(_ELEVATIONS),
        np.sin(_ELEVATIONS),
    ],
    axis=2,
).reshape(-1, 3)
_KINDS_INSIDE_OBJECTS = {
    "concave_hull",
    "open_hull",
    "uneven_scale",
    "over_budget",
    "orphan",
    "no_collision",
    "misshapen",
}
"""The kinds of finding whose position may be inside the object at fault."""


def choose_viewpoint(world: World, finding: Finding) -> Array:
    """Return a camera position with a clear view of a finding, from above its facing side."""
    assert finding.position is not None
    full_distance = _DISTANCE * max(finding.size, 0.05)
    nearest = full_distance / (_DISTANCE if finding.kind in _KINDS_INSIDE_OBJECTS else 50)
    starts = finding.position + nearest * _VIEW_DIRECTIONS
    ends = finding.position + full_distance * _VIEW_DIRECTIONS
    hits = world.trace_batch(starts, ends, complex=True, cull_back_faces=False)
    to_walls = np.linalg.norm(hits.location - finding.position, axis=1)
    distances = np.where(hits.blocking_hit, 0.9 * to_walls, full_distance)
    facing = np.minimum(_VIEW_DIRECTIONS @ finding.facing, 0.7)
    best = (
        2 * distances / full_distance + facing - np.abs(_ELEVATIONS.ravel() - 0.45) / 2
    ).argmax()
    distance = distances[best] if distances[best] > full_distance / 6 else full_distance
    eye: Array = finding.position + distance * _VIEW_DIRECTIONS[best]
    return eye


def _creases(depths: Array, normals: Array) -> Array:
    """Return a mask of the pixels where a surface ends or bends, from depth and normal images."""
    mask = np.zeros(depths.shape, bool)
    for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        bends = np.einsum("yxi,yxi->yx", normals[here], normals[there]) < 0.8 * (depths[here] < 1)
        mask[here] |= bends | (np.abs(depths[here] - depths[there]) > 0.08 * depths[here])
    return mask


def _rasterize_points(
    camera: Camera, points: Array, width: int, height: int
) -> tuple[Array, Array]:
    """Return (rows, columns) of the pixels that a 3 x 3 dot at each visible point covers."""
    ahead = points[camera.depths_of(points) > camera.depth_range[0]]
    ndc = project_points(camera.view_projection, ahead)[:, :2]
    pixels = ((ndc[np.abs(ndc).max(axis=1) < 1] + 1) / 2 * (width, height)).astype(int)
    pixels = (pixels[:, None] + np.argwhere(np.ones((3, 3))) - 1).reshape(-1, 2)
    return pixels[:, 1].clip(0, height - 1), pixels[:, 0].clip(0, width - 1)


def _annotation_points(camera: Camera, finding: Finding) -> Array:
    """Return closely spaced points along a finding's line, and on a ring around its position."""
    assert finding.position is not None
    step = float(np.linalg.norm(camera.position - finding.position)) / 600
    angles = np.linspace(0, math.tau, 160)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) @ camera.matrix[:3, :2].T
    ring: Array = finding.position + 18 * step * circle
    if len(finding.line) < 2:
        return ring
    arc_lengths = np.append(0, np.linalg.norm(np.diff(finding.line, axis=0), axis=1).cumsum())
    stops = np.linspace(0, arc_lengths[-1], int(min(arc_lengths[-1] / step, 200_000)) + 2)
    line = np.column_stack([np.interp(stops, arc_lengths, each) for each in finding.line.T])
    return np.vstack([ring, line])


def _camera_rays(world: World, finding: Finding, width: int, height: int) -> tuple[Camera, Array]:
    """Return (a camera that looks at a finding, the end point of each pixel's ray)."""
    assert finding.position is not None
    eye = choose_viewpoint(world, finding)
    distance, (usual, widest) = math.dist(eye, finding.position), _FIELDS_OF_VIEW
    half_width = math.tan(usual / 2) * _DISTANCE * max(finding.size, 0.05)
    angle = min(2 * math.atan(half_width / distance), widest)
    near, far = distance / 100, 40 * distance + 100
    camera = Camera.look_at(eye, finding.position, angle, width / height, near, far)
    pixel = 2 * math.tan(angle / 2) / height
    across, up = np.meshgrid(*(np.arange(count) - (count - 1) / 2 for count in (width, height)))
    rays = np.column_stack([pixel * across.ravel(), pixel * up.ravel(), -np.ones(width * height)])
    return camera, eye + far * rays @ camera.matrix[:3, :3].T


def render_finding(world: World, finding: Finding, width: int, height: int) -> Array:
    """Return an image of a finding: display RGB of shape (height, width, 3), bottom row first.

    Meshes are grey, collision in front of them is tinted green, and the finding is red or amber.
    """
    camera, ends = _camera_rays(world, finding, width, height)
    seen = world.trace_batch(camera.position, ends, complex=True, cull_back_faces=False)
    normals = seen.impact_normal.astype(np.float32)
    light = 0.42 + 0.33 * np.abs(normals @ camera.matrix[:3, 2]) + 0.25 * (normals @ _LIGHT)
    is_crease = _creases(seen.time.reshape(height, width), normals.reshape(height, width, 3))
    light[is_crease.ravel()] *= 0.6
    colours = np.where(seen.blocking_hit[:, None], light[:, None].astype(np.float32) * _CLAY, _SKY)

    solid = world.trace_batch(camera.position, ends, channel="Pawn")
    is_in_front = (solid.time < seen.time * 0.998) & ~solid.initial_overlap
    colours[is_in_front] += 0.22 * (_COLLISION - colours[is_in_front])

    mark_colour = _ERROR if finding.is_error else _WARNING
    if len(finding.triangles):
        corners = finding.triangles.reshape(-1, 3)
        patch = Mesh(corners, np.arange(len(corners)).reshape(-1, 3))
        marks = single_body_world(patch).trace_batch(camera.position, ends)
        opacity = marks.blocking_hit * np.where(marks.time <= seen.time * 1.01, 0.6, 0.15)
        colours += opacity[:, None].astype(np.float32) * (mark_colour - colours)
    image: Array = colours.reshape(height, width, 3)
    image[_rasterize_points(camera, _annotation_points(camera, finding), width, height)] = (
        mark_colour
    )
    return image
