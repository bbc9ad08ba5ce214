"""Fitting, adopting, joining and removing colliders."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import conversion, features, joining
else:
    __getattr__ = submodule_importer(__name__)

__all__ = ["conversion", "features", "joining"]
