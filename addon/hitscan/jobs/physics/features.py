"""The kernel features that the physics jobs need. This module does not load the core."""

from ..colliders.features import AUTO_FIT
from ..common.features import WORLD, Features, merge

SIMULATION: Features = merge(WORLD, ("physics",), AUTO_FIT)
"""The features for Drop, Step, Play and Bake, which first fit colliders to props that have none."""
