"""Reading and editing a scene's voxel grids."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import features, grids
else:
    __getattr__ = submodule_importer(__name__)

__all__ = ["features", "grids"]
