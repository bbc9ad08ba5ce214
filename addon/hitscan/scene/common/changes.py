"""What has changed in a view layer since it was last read.

Objects are known by their session ids and names alone: a reference would not survive an undo step.
"""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
from bpy.types import Depsgraph, Object, ViewLayer

from .caches import file_cache

_HELD = sys.modules[__name__]  # for the reason that `properties` gives


class Address(NamedTuple):
    """How to find an object again."""

    uid: int
    name: str
    library: str | None

    @classmethod
    def of(cls, original: Object) -> "Address":
        """The address of an object that is not an evaluated copy."""
        library = original.library
        return cls(original.session_uid, original.name, library.filepath if library else None)

    def find(self) -> Object | None:
        """The object, if it still exists."""
        found: Object = bpy.data.objects.get((self.name, self.library))
        if found is not None and found.session_uid == self.uid:
            return found
        return next((each for each in bpy.data.objects if each.session_uid == self.uid), None)


@dataclass
class Changes:
    """Filled by the handlers, and emptied by the mirror."""

    everything: bool = True
    membership: bool = False
    """Objects may have been added, removed, hidden or shown."""
    touched: set[int] = field(default_factory=set)
    """Objects, materials and collections that have changed in any way that matters."""
    reshaped: set[int] = field(default_factory=set)
    """Those of them whose geometry has."""
    names: dict[int, str] = field(default_factory=dict)
    """The present names of the objects and materials that may have been renamed."""

    def __bool__(self) -> bool:
        return self.everything or self.membership or bool(self.touched or self.names)

    def clear(self) -> None:
        """Forget it all, once it has been acted on."""
        self.everything = self.membership = False
        self.touched, self.reshaped, self.names = set(), set(), {}

    def note(self, update: bpy.types.DepsgraphUpdate) -> None:
        """Take in one of the dependency graph's updates."""
        data = update.id.original
        if isinstance(data, Object):
            self.names[data.session_uid] = data.name
            if update.is_updated_geometry:
                self.reshaped.add(data.session_uid)
            # Animation can hide an object, which sets neither flag.
            if update.is_updated_geometry or update.is_updated_transform or data.animation_data:
                self.touched.add(data.session_uid)
                if data.parent is not None and data.parent.is_instancer:
                    self.touched.add(data.parent.session_uid)
        elif isinstance(data, bpy.types.Material):
            self.names[data.session_uid] = data.name
        elif isinstance(data, bpy.types.Mesh) and update.is_updated_geometry:
            self.reshaped.add(data.session_uid)
        elif isinstance(data, bpy.types.Scene | bpy.types.Collection):
            self.membership = True
            self.touched.add(data.session_uid)


watched: dict[tuple[int, str], Changes] = file_cache()
"""The changes of each view layer that has been read."""


lists: dict[tuple[object, ...], list[Address]] = file_cache()
"""The traces, voxel colliders, probes and lamps of each view layer, until objects come or go."""


@dataclass
class _Looks:
    count: int = 0
    undos: int = 0

    def note(self, depsgraph: Depsgraph) -> None:
        """Selecting, and changing the scene's own settings, change no look."""
        self.count += any(
            each.is_updated_transform
            or each.is_updated_geometry
            or isinstance(each.id, bpy.types.Material | bpy.types.Light | bpy.types.Collection)
            for each in depsgraph.updates
        )


looks = _Looks()
"""Counts the updates that may have changed what a render shows, and the undo steps."""


quiet: list[ViewLayer] = []
"""Those for which `quietly` is in force."""


@contextlib.contextmanager
def quietly(layer: ViewLayer) -> Iterator[None]:
    """Make changes that break no collider's links, without the handlers looking over each collider.

    If props are moved, their last move must not be quiet, so that the handlers catch up.
    """
    layer.update()
    quiet.append(layer)
    try:
        yield
        layer.update()
    finally:
        quiet.pop()


def touch(data: bpy.types.ID) -> None:
    """Note a change that the dependency graph may not report."""
    for pending in watched.values():
        pending.touched.add(data.session_uid)


def touch_owner(settings: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    """The update function of a stored setting that bodies are made from."""
    touch(settings.id_data)


def relist(_settings: object = None, _context: object = None) -> None:
    """Have the listed objects looked for again."""
    lists.clear()


def recast(settings: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    """The update function of the setting that makes an object a collider, or no longer one."""
    changed: Any = settings.id_data
    for each in filter(None, (changed, changed.parent)):
        touch(each)
    relist()
    for pending in watched.values():
        pending.membership = True


def key_of(depsgraph: Depsgraph) -> tuple[int, str]:
    """What tells one view layer from all others."""
    return depsgraph.scene.original.session_uid, depsgraph.view_layer.name
