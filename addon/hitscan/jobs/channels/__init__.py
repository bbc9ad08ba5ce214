"""Editing collision channels, profiles and responses."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import editing
else:
    __getattr__ = submodule_importer(__name__)

__all__ = ["editing"]
