"""Checks that a level's collision does what it should: the collision audit and the walk test."""

from ..character.player import Player
from .audit.audit import Audit, audit_collision
from .audit.deviation import HeatMap
from .findings import KIND_TITLES, Finding, sort_by_severity
from .walking.walk import Walk, walk_level

__all__ = [
    "KIND_TITLES",
    "Audit",
    "Finding",
    "HeatMap",
    "Player",
    "Walk",
    "audit_collision",
    "sort_by_severity",
    "walk_level",
]
