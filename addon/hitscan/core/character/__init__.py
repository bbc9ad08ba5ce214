"""The player, the character controller that moves it through a world, and its routes."""

from .character import Character
from .obstacles import Obstacle
from .player import Player
from .route import Replay, Route

__all__ = ["Character", "Obstacle", "Player", "Replay", "Route"]
