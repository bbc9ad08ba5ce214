"""Lighting bakes and previews. Each job takes its settings from the scene."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import (
        baked_view,
        commands,
        features,
        files,
        lightmaps,
        preview,
        probe_display,
        probes,
        shadows,
        sky,
        surfaces,
    )
else:
    __getattr__ = submodule_importer(__name__)

__all__ = [
    "baked_view",
    "commands",
    "features",
    "files",
    "lightmaps",
    "preview",
    "probe_display",
    "probes",
    "shadows",
    "sky",
    "surfaces",
]
