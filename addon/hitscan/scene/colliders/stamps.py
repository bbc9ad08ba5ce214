"""The stamp that a prop carries of how it was when it last agreed with its linked duplicates.

Comparing a prop with its stamp shows whether it is the one that was edited, or has just become a
duplicate. The stamp is stored in the prop, so that it stays true through undo and saving.
"""

import hashlib
from typing import NamedTuple

from bpy.types import Object

from ..common.caches import file_cache
from ..common.roles import settings_of


class Stamp(NamedTuple):
    """Hashes of a prop's geometry and colliders. A prop with no duplicates has only the first."""

    data: str
    """The hash of the name of its mesh, curve or armature."""
    modifiers: str = ""
    layout: str = ""
    """The hash of its colliders' kinds, poses and settings."""
    meshes: str = ""
    """The hash of its colliders' meshes, which one edit may change in every duplicate."""
    names: str = ""
    """The hash of the names that its colliders refer to, which renaming changes in them all."""


OWN = Stamp("own")
"""The stamp of a prop that has colliders of its own."""

_unstored: dict[int, Stamp] = file_cache()
"""The stamps, by `session_uid`, of props that came from a file without one."""


def short_hash(value: object) -> str:
    """Return 12 hexadecimal digits that depend on some bytes, or on any other value's `repr`."""
    content = value if isinstance(value, bytes) else ascii(value).encode()
    return hashlib.blake2b(content, digest_size=6).hexdigest()


def data_hash(prop: Object) -> str:
    """Return the first field of a stamp, for a prop as it is now."""
    return short_hash(prop.data.name)


def stamp_of(prop: Object) -> Stamp | None:
    """Return a prop's stamp, or None if it has never been given one."""
    settings = settings_of(prop)
    if settings and (stored := settings.shared_as):
        return Stamp(*stored.split(":")[: len(Stamp._fields)])
    return _unstored.get(prop.session_uid)


def store_stamp(prop: Object, stamp: Stamp) -> None:
    """Give a prop a stamp that is saved with it."""
    text, settings = ":".join(stamp).rstrip(":"), prop.hitscan
    if settings.shared_as != text:
        settings.shared_as = text


def remember_stamp(prop: Object, stamp: Stamp) -> None:
    """Give a prop that has no stamp one for this session, so that opening a file changes none."""
    _unstored[prop.session_uid] = stamp
