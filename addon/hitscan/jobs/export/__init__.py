"""Exporting assets, with their colliders, for an engine."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import exporting, features
else:
    __getattr__ = submodule_importer(__name__)

__all__ = ["exporting", "features"]
