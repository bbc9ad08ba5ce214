"""The kernel features that exporting needs. This module does not load the core."""

from ..common.features import WORLD, Features

EXPORT: Features = (*WORLD, "nearest")
"""The features for exporting assets."""
