"""A picture of a finding, by rays: the visible meshes, their collision, and the finding's marks."""

import math

import numpy as np

from ..bvh.mesh import Mesh
from ..lighting.cameras import Camera, projected
from ..runtime.arrays import Array
from ..world import World
from .findings import Finding
from .shapes import world_of

_SKY, _CLAY, _COLLISION = np.array(
    [(0.16, 0.18, 0.21), (0.82, 0.8, 0.76), (0.25, 0.9, 0.45)], np.float32
)
_ERROR, _WARNING = np.array([(1, 0.16, 0.12), (1, 0.68, 0.1)], np.float32)
_LIGHT = np.array([0.36, -0.48, 0.8])
_DISTANCE, _ANGLES = 3.2, (0.75, 1.4)
"""In the finding's sizes; and the field of view from there, and at its widest from nearer."""
_TURNS, _RISES = np.meshgrid(np.arange(16) * math.pi / 8 + 0.3, (0.45, 0.15, 0.85, 1.25, -0.4))
_SIDES = np.stack(
    [np.cos(_TURNS) * np.cos(_RISES), np.sin(_TURNS) * np.cos(_RISES), np.sin(_RISES)], axis=2
).reshape(-1, 3)
_OF_OBJECTS = {
    "concave_hull",
    "open_hull",
    "uneven_scale",
    "over_budget",
    "orphan",
    "no_collision",
    "misshapen",
}
"""The kinds whose place may be inside the object itself."""


def best_eye(world: World, finding: Finding) -> Array:
    """A place with a clear view of a finding, from its side and somewhat above."""
    assert finding.position is not None
    reach = _DISTANCE * max(finding.size, 0.05)
    nearest = reach / (_DISTANCE if finding.kind in _OF_OBJECTS else 50)
    starts, ends = finding.position + nearest * _SIDES, finding.position + reach * _SIDES
    hits = world.trace_batch(starts, ends, complex=True, cull_back_faces=False)
    to_walls = np.linalg.norm(hits.location - finding.position, axis=1)
    distances = np.where(hits.blocking_hit, 0.9 * to_walls, reach)
    facing = np.minimum(_SIDES @ finding.facing, 0.7)
    best = (2 * distances / reach + facing - np.abs(_RISES.ravel() - 0.45) / 2).argmax()
    distance = distances[best] if distances[best] > reach / 6 else reach
    eye: Array = finding.position + distance * _SIDES[best]
    return eye


def _creases(depths: Array, normals: Array) -> Array:
    """Marks the pixels at which a surface ends or bends."""
    marks = np.zeros(depths.shape, bool)
    for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        bends = np.einsum("yxi,yxi->yx", normals[here], normals[there]) < 0.8 * (depths[here] < 1)
        marks[here] |= bends | (np.abs(depths[here] - depths[there]) > 0.08 * depths[here])
    return marks


def _dots(camera: Camera, points: Array, width: int, height: int) -> tuple[Array, Array]:
    """The pixels of a pen's dots at some points, as rows and columns."""
    ahead = points[camera.depths_of(points) > camera.depth_range[0]]
    places = projected(camera.view_projection, ahead)[:, :2]
    pixels = ((places[np.abs(places).max(axis=1) < 1] + 1) / 2 * (width, height)).astype(int)
    pixels = (pixels[:, None] + np.argwhere(np.ones((3, 3))) - 1).reshape(-1, 2)
    return pixels[:, 1].clip(0, height - 1), pixels[:, 0].clip(0, width - 1)


def _pen(camera: Camera, finding: Finding) -> Array:
    """Points along a finding's line, and on a ring around its place."""
    assert finding.position is not None
    step = float(np.linalg.norm(camera.position - finding.position)) / 600
    turns = np.linspace(0, math.tau, 160)
    circle = np.column_stack([np.cos(turns), np.sin(turns)]) @ camera.matrix[:3, :2].T
    ring: Array = finding.position + 18 * step * circle
    if len(finding.line) < 2:
        return ring
    along = np.append(0, np.linalg.norm(np.diff(finding.line, axis=0), axis=1).cumsum())
    stops = np.linspace(0, along[-1], int(min(along[-1] / step, 200_000)) + 2)
    line = np.column_stack([np.interp(stops, along, each) for each in finding.line.T])
    return np.vstack([ring, line])


def _view(world: World, finding: Finding, width: int, height: int) -> tuple[Camera, Array]:
    """A camera on a finding, and where each pixel's ray ends."""
    assert finding.position is not None
    eye = best_eye(world, finding)
    distance, (usual, widest) = math.dist(eye, finding.position), _ANGLES
    half_width = math.tan(usual / 2) * _DISTANCE * max(finding.size, 0.05)
    angle = min(2 * math.atan(half_width / distance), widest)
    near, far = distance / 100, 40 * distance + 100
    camera = Camera.looking(eye, finding.position, angle, width / height, near, far)
    pixel = 2 * math.tan(angle / 2) / height
    across, up = np.meshgrid(*(np.arange(count) - (count - 1) / 2 for count in (width, height)))
    rays = np.column_stack([pixel * across.ravel(), pixel * up.ravel(), -np.ones(width * height)])
    return camera, eye + far * rays @ camera.matrix[:3, :3].T


def picture(world: World, finding: Finding, width: int, height: int) -> Array:
    """Colours for the screen, of shape (height, width, 3), from the bottom row up."""
    camera, ends = _view(world, finding, width, height)
    seen = world.trace_batch(camera.position, ends, complex=True, cull_back_faces=False)
    normals = seen.impact_normal.astype(np.float32)
    light = 0.42 + 0.33 * np.abs(normals @ camera.matrix[:3, 2]) + 0.25 * (normals @ _LIGHT)
    is_crease = _creases(seen.time.reshape(height, width), normals.reshape(height, width, 3))
    light[is_crease.ravel()] *= 0.6
    colours = np.where(seen.blocking_hit[:, None], light[:, None].astype(np.float32) * _CLAY, _SKY)

    solid = world.trace_batch(camera.position, ends, channel="Pawn")
    is_proud = (solid.time < seen.time * 0.998) & ~solid.initial_overlap
    colours[is_proud] += 0.22 * (_COLLISION - colours[is_proud])

    ink = _ERROR if finding.is_error else _WARNING
    if len(finding.triangles):
        corners = finding.triangles.reshape(-1, 3)
        patch = Mesh(corners, np.arange(len(corners)).reshape(-1, 3))
        marks = world_of(patch).trace_batch(camera.position, ends)
        opacity = marks.blocking_hit * np.where(marks.time <= seen.time * 1.01, 0.6, 0.15)
        colours += opacity[:, None].astype(np.float32) * (ink - colours)
    image: Array = colours.reshape(height, width, 3)
    image[_dots(camera, _pen(camera, finding), width, height)] = ink
    return image
