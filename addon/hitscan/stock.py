"""Unreal's stock channels and profiles, as plain data that the core and the interface share."""

from typing import Literal, TypeAlias

Response: TypeAlias = Literal["ignore", "overlap", "block"]
RESPONSES: tuple[Response, ...] = ("ignore", "overlap", "block")
"""The responses from weakest to strongest. Where two sides differ, the weaker one counts."""

Enabled: TypeAlias = Literal["none", "query", "physics", "query_and_physics"]
ENABLED: tuple[Enabled, ...] = ("none", "query", "physics", "query_and_physics")
"""The values of Unreal's Collision Enabled setting, which says whether a body takes part in
queries, in physics, in both or in neither.
"""

MAX_CHANNELS = 64
"""The most channels in a project, counting both object types and trace channels."""

OBJECT_TYPES = ("WorldStatic", "WorldDynamic", "Pawn", "PhysicsBody", "Vehicle", "Destructible")
TRACE_CHANNELS = ("Visibility", "Camera")
CHANNELS = OBJECT_TYPES + TRACE_CHANNELS

DEFAULT_CHANNEL, DEFAULT_PROFILE = "Visibility", "BlockAll"

_LETTERS: dict[str, Response] = {"I": "ignore", "O": "overlap", "B": "block"}

_PROFILES: dict[str, tuple[Enabled, str, str]] = {
    "NoCollision": ("none", "WorldStatic", "BBBBBBII"),
    "BlockAll": ("query_and_physics", "WorldStatic", "BBBBBBBB"),
    "OverlapAll": ("query", "WorldStatic", "OOOOOOOO"),
    "BlockAllDynamic": ("query_and_physics", "WorldDynamic", "BBBBBBBB"),
    "OverlapAllDynamic": ("query", "WorldDynamic", "OOOOOOOO"),
    "IgnoreOnlyPawn": ("query", "WorldDynamic", "BBIBIBBB"),
    "OverlapOnlyPawn": ("query", "WorldDynamic", "BBOBOBBI"),
    "Pawn": ("query_and_physics", "Pawn", "BBBBBBIB"),
    "Spectator": ("query", "Pawn", "BIIIIIII"),
    "CharacterMesh": ("query", "Pawn", "BBIBIBIB"),
    "PhysicsActor": ("query_and_physics", "PhysicsBody", "BBBBBBBB"),
    "Destructible": ("query_and_physics", "Destructible", "BBBBBBBB"),
    "InvisibleWall": ("query_and_physics", "WorldStatic", "BBBBBBIB"),
    "InvisibleWallDynamic": ("query_and_physics", "WorldDynamic", "BBBBBBIB"),
    "Trigger": ("query", "WorldDynamic", "OOOOOOIO"),
    "Ragdoll": ("query_and_physics", "PhysicsBody", "BBIBBBIB"),
    "Vehicle": ("query_and_physics", "Vehicle", "BBBBBBBB"),
    "UI": ("query", "WorldDynamic", "OOOOOOBO"),
}
"""The stock profiles in short form, with one of `_LETTERS` for each of `CHANNELS`."""

PROFILES: dict[str, tuple[Enabled, str, dict[str, Response]]] = {
    name: (enabled, object_type, {c: _LETTERS[r] for c, r in zip(CHANNELS, row, strict=True)})
    for name, (enabled, object_type, row) in _PROFILES.items()
}
"""Each stock profile by name, as (what it is enabled for, its object type, its response to each
stock channel).
"""

CHANNEL_REDIRECTS = {
    "Static": "WorldStatic",
    "Dynamic": "WorldDynamic",
    "VehicleMovement": "Vehicle",
    "PawnMovement": "Pawn",
}
"""The present name of each channel that Unreal has renamed, by its former name."""
PROFILE_REDIRECTS = {
    "BlockingVolume": "InvisibleWall",
    "InterpActor": "IgnoreOnlyPawn",
    "StaticMeshComponent": "BlockAllDynamic",
    "SkeletalMeshActor": "PhysicsActor",
    "InvisibleActor": "InvisibleWallDynamic",
}
"""The present name of each profile that Unreal has renamed, by its former name."""
