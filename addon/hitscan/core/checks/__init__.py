"""Checks that a level's collision does what it should: the collision audit and the walk test."""

from ..character.player import Player
from .audit.audit import Audit, audit_collision
from .audit.deviation import HeatMap
from .findings import KIND_TITLES, Finding, worst_first
from .walking.walk import Walk, walk_level

__all__ = [
    "KIND_TITLES",
    "Audit",
    "Finding",
    "HeatMap",
    "Player",
    "Walk",
    "audit_collision",
    "walk_level",
    "worst_first",
]
