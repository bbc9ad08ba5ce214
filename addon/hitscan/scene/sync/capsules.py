"""Keeping each body's capsules true capsules, whatever scale their colliders and the body have."""

import functools
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from ...core import Capsule, PlacedShape
from ...core.fitting.editing.capsules import is_uniform, rounded_capsule
from ...core.geometry.transforms import affine_matrix, has_zero_scale
from ...core.runtime.arrays import Array
from .contents import BodyContent

_CACHED_CAPSULES = 4096
"""The number of rounded capsules that are remembered, so that a moved body keeps its shapes."""


@functools.lru_cache(_CACHED_CAPSULES)
def _rounded(capsule: Capsule, in_body: bytes, body_linear: bytes) -> PlacedShape | None:
    """Return a capsule in its body's space that is round in the world, or None if it already is.

    The capsule's 4 x 4 matrix and the body's 3 x 3 are given as bytes, so that they can be hashed.
    """
    body = affine_matrix(np.frombuffer(body_linear).reshape(3, 3))
    world = body @ np.frombuffer(in_body).reshape(4, 4)
    if not np.isfinite(world).all() or has_zero_scale(world) or is_uniform(world[:3, :3]):
        return None
    rounded = rounded_capsule(capsule, world)
    return rounded.shape.at(matrix=np.linalg.solve(body, rounded.matrix))


def _rounded_content(content: BodyContent, linear: bytes, exempt: Container[str]) -> BodyContent:
    """Return a body's content with its capsules rounded. It is `content` itself if all are."""
    shapes = list(content.shapes)
    for index, placed in enumerate(shapes):
        if not isinstance(placed.shape, Capsule) or placed.name in exempt:
            continue
        if rounded := _rounded(placed.shape, placed.matrix.tobytes(), linear):
            shapes[index] = replace(placed, shape=rounded.shape, matrix=rounded.matrix)
    return content if shapes == [*content.shapes] else replace(content, shapes=tuple(shapes))


def with_round_capsules(
    contents: Sequence[BodyContent], matrices: Array, exempt: Container[str]
) -> Sequence[BodyContent]:
    """Return bodies' contents, each changed so that its capsules are round under its world matrix.

    The colliders whose names are in `exempt` are left stretched. Bodies of one content whose scale
    is uniform still share one content.
    """
    affected = {e for e in set(contents) if any(isinstance(p.shape, Capsule) for p in e.shapes)}
    if not affected:
        return contents
    linears = matrices[:, :3, :3].astype(np.float64)
    linears[is_uniform(linears)] = np.eye(3)
    rounded = functools.cache(lambda content, linear: _rounded_content(content, linear, exempt))
    return [
        rounded(content, linear.tobytes()) if content in affected else content
        for content, linear in zip(contents, linears, strict=True)
    ]
