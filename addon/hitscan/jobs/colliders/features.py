"""The kernel features that the collider jobs need. This module does not load the core."""

from ..common.features import WORLD, Features


def for_fitting(shape: str, per: str) -> Features:
    """Return the features for fitting colliders with the given `--shape` and `--per`."""
    if shape == "voxels":
        return *WORLD, "nearest", "voxels"
    if shape == "auto" and per != "bone":
        return *WORLD, "nearest", "fitting", "sweeps"
    return (*WORLD, "nearest", "fitting") if per == "part" else (*WORLD, "nearest")


AUTO_FIT: Features = for_fitting("auto", "object")
"""The features for fitting Auto shapes to whole objects, which is the default fit."""

ADOPTION: Features = WORLD
"""The features for adopting colliders that were made for another program."""
