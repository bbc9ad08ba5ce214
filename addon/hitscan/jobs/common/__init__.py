"""What the jobs of every feature share: files, worlds, kernels and background work."""

from typing import TYPE_CHECKING

from .lazy import submodule_importer

if TYPE_CHECKING:
    from . import compiling_ahead, features, files, kernels, picking, worlds
else:
    __getattr__ = submodule_importer(__name__)

__all__ = ["compiling_ahead", "features", "files", "kernels", "picking", "worlds"]
