"""The kernel features that the lighting jobs need. This module does not load the core."""

from ..common.features import WORLD, Features

SCENE_LIGHTING: Features = (*WORLD, "lighting")
"""The features for the viewport preview, for adding probes, and for the bakes of a scene."""

LIGHTMAP: Features = (*SCENE_LIGHTING, "lightmaps")
"""The features for baking a lightmap."""

PROBE_OBJECTS: Features = WORLD
"""The features for reading and drawing what is baked in probe objects."""

SKY: Features = ()
"""The features for baking the sky: none, since NumPy does all the work."""

BRDF_TABLE: Features = ("brdf",)
"""The features for baking the BRDF table, and for shading the preview sphere with it."""


def for_bake(kind: str) -> Features:
    """Return the features for one kind of `hitscan bake`, such as "sky"."""
    return {"brdf": BRDF_TABLE, "lightmap": LIGHTMAP, "sky": SKY}.get(kind, SCENE_LIGHTING)
