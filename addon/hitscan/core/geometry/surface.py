"""Physical materials, and the skin weights that tell which bone a hit on a mesh belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...wording import format_count
from ..runtime.arrays import Array, frozen
from .inputs import Numbers, as_array, as_indices, as_instances, as_non_negative


@dataclass(frozen=True)
class PhysicalMaterial:
    """The friction, restitution and density of a shape, with Unreal's defaults.

    `density` is in kg/m³, and `surface_type` is any label.
    """

    name: str = "Default"
    friction: float = 0.7
    restitution: float = 0.3
    density: float = 1000.0
    surface_type: str = "Default"

    def __post_init__(self) -> None:
        for name in ("friction", "restitution", "density"):
            object.__setattr__(self, name, as_non_negative(getattr(self, name), name))
        if self.restitution > 1:
            raise InputError(f"restitution must be at most 1, but is {self.restitution:g}")
        if self.density == 0:
            raise InputError("density must be more than 0")


DEFAULT_MATERIAL = PhysicalMaterial()


def as_material(value: object) -> PhysicalMaterial | None:
    """Return `value` if it is a `PhysicalMaterial` or None, or raise `InputError`."""
    if value is None or isinstance(value, PhysicalMaterial):
        return value
    raise InputError(f"a material must be a PhysicalMaterial, not {type(value).__name__}")


class Skin:
    """The bone weights of a mesh's vertices.

    For n vertices with k influences each, `indices` into `bones` and `weights` both have the shape
    (n, k).
    """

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

    def dominant_bone(self, vertices: Array, barycentric: Array) -> str | None:
        """Return the name of the bone with the most weight at a point, or None if no bone has any.

        The point is given by the indices of its triangle's `vertices` and its `barycentric`
        coordinates, one for each of them.
        """
        blended = (self.weights[vertices] * barycentric[:, None]).ravel()
        totals = np.bincount(self.indices[vertices].ravel(), blended, minlength=1)
        return self.bones[totals.argmax()] if totals.max() > 0 else None

    def heaviest(self, vertices: Array, shares: Array) -> str | None:
        """Return `dominant_bone(vertices, shares)`. This is an alias of that method."""
        return self.dominant_bone(vertices, shares)

    def __repr__(self) -> str:
        vertices = format_count(len(self.weights), "vertex", "vertices")
        return f"<Skin of {format_count(len(self.bones), 'bone')} and {vertices}>"
