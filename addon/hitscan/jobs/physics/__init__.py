"""Simulating a scene's rigid bodies: Drop, Step and Play, and baking to keyframes."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import (
        bake,
        drop,
        dropped_joints,
        features,
        joining,
        joint_strain,
        preview,
        ragdoll_display,
        ragdoll_setup,
        simulation_job,
        visualization,
    )
else:
    __getattr__ = submodule_importer(__name__)

__all__ = [
    "bake",
    "drop",
    "dropped_joints",
    "features",
    "joining",
    "joint_strain",
    "preview",
    "ragdoll_display",
    "ragdoll_setup",
    "simulation_job",
    "visualization",
]
