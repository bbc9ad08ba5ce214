"""Whether collision does what it should: the audit, and the walk test."""

from ..character.player import Player
from .audit.audit import Audit, audit_collision
from .audit.deviation import Heat
from .findings import KINDS, Finding, worst_first
from .walking.walk import Walk, walk_level

__all__ = [
    "KINDS",
    "Audit",
    "Finding",
    "Heat",
    "Player",
    "Walk",
    "audit_collision",
    "walk_level",
    "worst_first",
]
