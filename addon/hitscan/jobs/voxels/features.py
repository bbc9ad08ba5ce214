"""The kernel features that the voxel jobs need. This module does not load the core."""

from ..common.features import WORLD, Features, merge
from ..traces.features import for_traces

GRIDS: Features = (*WORLD, "voxels")
"""The features for reading and drawing a scene's voxel grids, and for marking their chunks."""


def for_traversal(*, has_shape: bool) -> Features:
    """Return the features for listing the cells that a line, or else a swept shape, visits."""
    return merge(for_traces(has_shape=has_shape), GRIDS, ("voxel sweeps",) * has_shape)
