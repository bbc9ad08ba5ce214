"""Lighting's bakes and previews. Each takes its settings from the scene."""

from . import balls, commands, preview, probes, shadows, sky, surfaces
from .files import folder_of

__all__ = ["balls", "commands", "folder_of", "preview", "probes", "shadows", "sky", "surfaces"]
