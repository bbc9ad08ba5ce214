"""What a shape is made of, and which bones move it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array, frozen
from ..wording import counted
from .inputs import Numbers, as_array, as_indices, as_instances, as_size


@dataclass(frozen=True)
class PhysicalMaterial:
    """The defaults are Unreal's. Density is in kg/m³; the surface type is any label."""

    name: str = "Default"
    friction: float = 0.7
    restitution: float = 0.3
    density: float = 1000.0
    surface_type: str = "Default"

    def __post_init__(self) -> None:
        for name in ("friction", "restitution", "density"):
            object.__setattr__(self, name, as_size(getattr(self, name), name))
        if self.restitution > 1:
            raise InputError(f"restitution must be at most 1, but is {self.restitution:g}")
        if self.density == 0:
            raise InputError("density must be more than 0")


DEFAULT_MATERIAL = PhysicalMaterial()


def as_material(value: object) -> PhysicalMaterial | None:
    """A material, or None."""
    if value is None or isinstance(value, PhysicalMaterial):
        return value
    raise InputError(f"a material must be a PhysicalMaterial, not {type(value).__name__}")


class Skin:
    """The bones that move each vertex of a mesh: (n, k) indices into `bones`, and their weights."""

    def __init__(self, bones: Sequence[str], indices: Numbers, weights: Numbers) -> None:
        self.bones = tuple(as_instances(bones, str, "bones"))
        indices, weights = as_array(indices, "indices"), as_array(weights, "weights")
        if indices.ndim != 2 or indices.shape != weights.shape:
            raise InputError(
                f"indices {indices.shape} and weights {weights.shape} must have one shape, (n, k)"
            )
        if not np.isfinite(weights).all():
            raise InputError("weights must be finite")
        self.indices = frozen(as_indices(indices, "indices", len(self.bones)))
        self.weights = frozen(weights.astype(np.float32))

    def heaviest(self, vertices: Array, shares: Array) -> str | None:
        """The bone with the most weight at a blend of some vertices; None if none has any."""
        blended = (self.weights[vertices] * shares[:, None]).ravel()
        totals = np.bincount(self.indices[vertices].ravel(), blended, minlength=1)
        return self.bones[totals.argmax()] if totals.max() > 0 else None

    def __repr__(self) -> str:
        vertices = counted(len(self.weights), "vertex", "vertices")
        return f"<Skin of {counted(len(self.bones), 'bone')} and {vertices}>"
