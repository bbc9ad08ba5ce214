"""The kernel features that the physics jobs need. This module does not load the core."""

from ..colliders.features import AUTO_FIT, for_fitting
from ..common.features import WORLD, Features, merge

SIMULATION: Features = merge(WORLD, ("physics",), AUTO_FIT)
"""The features for Drop, Step, Play and Bake, which first fit colliders to props that have none."""

RAGDOLL_SETUP: Features = for_fitting("auto", "bone")
"""The features for Make Ragdoll, which first fits hitboxes to an armature that has none."""
