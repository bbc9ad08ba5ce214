"""The faces that need no colliders, such as a tree's leaves. Fits and the audit leave them out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ...bvh.mesh import Mesh
from ...geometry.inputs import Numbers
from ...geometry.shape import PlacedShape


class FaceExclusion:
    """The faces that need no colliders: those of some materials, and some of named objects.

    `materials` are the names of physical materials. `faces` has face indices by an object's name.
    """

    def __init__(
        self, materials: Iterable[str] = (), faces: Mapping[str, Numbers] | None = None
    ) -> None:
        self._materials = frozenset(materials)
        self._faces = {name: np.asarray(each) for name, each in (faces or {}).items()}
        self._remainders: dict[tuple[Mesh, bytes], Mesh | None] = {}

    def remainder(self, placed: PlacedShape, name: str) -> PlacedShape | None:
        """Return a mesh of the object `name` without its excluded faces, or None if none is left.

        Meshes that were the same and lose the same faces still share one shape.
        """
        mesh, faces = placed.shape, self._faces.get(placed.name or name)
        by_slot = [
            each is not None and each.name in self._materials for each in placed.slot_materials
        ]
        if not isinstance(mesh, Mesh) or (faces is None and not any(by_slot)):
            return placed
        is_excluded = np.isin(mesh.faces, () if faces is None else faces)
        if any(by_slot):
            is_excluded |= np.take(by_slot, 0 if mesh.slots is None else mesh.slots, mode="clip")
        if not is_excluded.any():
            return placed
        key = mesh, np.packbits(is_excluded).tobytes()
        if key not in self._remainders:
            kept, slots = ~is_excluded, mesh.slots
            slots = None if slots is None else slots[kept]
            left = Mesh(mesh.vertices, mesh.triangles[kept], mesh.faces[kept], slots)
            self._remainders[key] = None if left.is_empty else left
        rest = self._remainders[key]
        return None if rest is None else replace(placed, shape=rest)
