"""How a job declares the kernels that it needs, and the declarations of the common jobs.

Kernels are compiled in groups, called features: the names given to `@kernel` in the core. Each
folder of jobs has a `features.py` that lists the features of its jobs. Operators and overlays wait
for those to compile, and a batch compiles them before its first file. No `features.py` imports the
core, so reading a declaration never loads Numba.
"""

from typing import TypeAlias

Features: TypeAlias = tuple[str, ...]
"""The names of the kernel features that a job needs."""

WORLD: Features = ("lines",)
"""The features for reading a scene into a world, drawing its BVH and picking in it with rays."""

ALL_FEATURES: Features = ("everything",)
"""The declaration that stands for every kernel."""

MOST_USED_FIRST: tuple[Features, ...] = (
    WORLD,
    ("sweeps", "nearest", "fitting"),
    ("physics",),
    ("character",),
    ("walking",),
    ("lighting",),
    ALL_FEATURES,
)
"""The order in which to compile features that nobody has asked for yet."""


def merge(*declarations: Features) -> Features:
    """Return the features of all the declarations, each once, in order of first appearance."""
    return tuple(dict.fromkeys(feature for each in declarations for feature in each))


def for_responses(*, has_voxels: bool) -> Features:
    """Return the features for drawing each shape in the colour of its response to a channel."""
    return (*WORLD, "voxels") if has_voxels else WORLD
