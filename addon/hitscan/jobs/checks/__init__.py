"""Checking a level, and acting on the findings. Each job takes its settings from the scene."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import expectations, features, findings, reports, scene_checks
else:
    __getattr__ = submodule_importer(__name__)

__all__ = ["expectations", "features", "findings", "reports", "scene_checks"]
