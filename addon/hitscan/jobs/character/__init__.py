"""Playing a level with the scene's player, and replaying the routes that were kept."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import features, play, players, routes
else:
    __getattr__ = submodule_importer(__name__)

__all__ = ["features", "play", "players", "routes"]
