"""`Body`: the handle by which a script reads and changes one object in a world."""

from collections.abc import Collection, Iterable, Mapping
from typing import NoReturn

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_matrix, as_vector
from ..geometry.shape import PlacedShape
from ..geometry.surface import PhysicalMaterial
from ..geometry.transforms import polar_decompose, quaternion_from_matrix, rotation_matrix
from ..runtime.arrays import Array, frozen
from ..transactions import atomic
from .channels import Profile
from .motion import BodyDynamics
from .parts import BodyPart
from .store import ColliderStore

NO_ITEM = -1
"""The `item` of a body that is not one of several instances of an object."""


class Body(BodyDynamics):
    """A set of shapes that move as one, made by `World.add`.

    The arrays that a body gives are read-only copies: assign to `position`, not to `position[2]`.
    """

    __slots__ = (
        "_id",
        "_item",
        "_last_matrix",
        "_profile",
        "_root",
        "_simple_count",
        "_slot",
        "_store",
        "_welded",
        "_welded_to",
        "name",
        "parts",
    )

    def __init__(
        self,
        store: ColliderStore,
        body_id: int,
        slot: int,
        *,
        name: str,
        item: int,
        parts: tuple[BodyPart, ...],
        simple_count: int,
        profile: Profile,
        material: PhysicalMaterial,
    ) -> None:
        self.name = name
        """A label, which hits report as their `object`. It need not be unique."""
        self._material = material
        self.parts = parts
        self._id, self._item, self._simple_count = body_id, item, simple_count
        self._store, self._slot, self._profile = store, slot, profile
        self._last_matrix: Array | None = None
        self._welded_to: Body | None = None
        self._root: Body | None = None
        self._welded: dict[Body, Array] = {}
        """The bodies welded into this one, each with its matrix within it."""

    @property
    def id(self) -> int:
        """The number by which batches report the body. A world never uses an id twice."""
        return self._id

    @property
    def slot(self) -> int:
        """The body's index in its world's arrays.

        Once the body is removed, another body may take its slot.
        """
        return self._slot

    @property
    def root(self) -> "Body":
        """The outermost body that this one is welded into, or this body if it is not welded."""
        return self._root or self

    @property
    def item(self) -> int:
        """The number of this body among the instances of its object, or -1 if it is no instance."""
        return self._item

    @property
    def shapes(self) -> tuple[PlacedShape, ...]:
        """The body's simple collision shapes, each with its matrix within the body."""
        return tuple(part.placed for part in self.parts[: self._simple_count])

    @property
    def complex(self) -> tuple[PlacedShape, ...]:
        """The meshes that answer complex queries on the body, each with its matrix within it."""
        return tuple(part.placed for part in self.parts[self._simple_count :])

    @property
    def warning(self) -> str | None:
        """A message that says which parts of the body cannot collide and why; None if all can."""
        if self._last_matrix is None and not self._store.bodies["is_enabled"][self._slot]:
            return f"'{self.name}' is skipped: it has zero scale"
        flaws = "; ".join(dict.fromkeys(part.flaw for part in self.parts if part.flaw))
        if not flaws:
            return None
        extent = "partly skipped" if any(part.roles for part in self.parts) else "skipped"
        return f"'{self.name}' is {extent}: {flaws}"

    @property
    def matrix(self) -> Array:
        """The 4 x 4 matrix from the body's space to the world's. It may scale, mirror and shear."""
        with self._store.gate.turnstile:
            if self._last_matrix is not None:
                return self._last_matrix
            matrix: Array = self._store.bodies["matrix"][self._slot]
            return frozen(matrix.copy())

    @matrix.setter
    @atomic
    def matrix(self, matrix: Numbers) -> None:
        checked = as_matrix(matrix)
        self._require_in_world()
        for body, placed in place_welded([self], {self: checked}).items():
            self._store.move(body._slot, placed)

    def _set_weld_offset(self, parent: "Body", parent_matrix: Array, matrix: Array) -> None:
        """Record where this body is within `parent`, given the world matrix of each."""
        self._gate.keep_item(parent._welded, self)
        parent._welded[self] = np.linalg.pinv(parent_matrix) @ matrix

    @property
    def members(self) -> list["Body"]:
        """A list of this body and all the bodies that are welded into it, at any depth."""
        members = [self]
        for body in members:  # it grows as it is read
            members += body._welded
        return members

    @property
    def welded_to(self) -> "Body | None":
        """The body that this one is directly welded into, or None.

        A welded body moves with its root, and hits on it report that root as their `body`. It keeps
        its own profile and material.
        """
        return self._welded_to

    @welded_to.setter
    @atomic
    def welded_to(self, parent: "Body | None") -> None:
        self._require_in_world()
        if parent is None:
            unweld([self])
            return
        if not isinstance(parent, Body) or parent._store is not self._store:
            raise InputError(f"{parent!r} is not a body of the world of '{self.name}'")
        parent._require_in_world()
        if parent.root is self.root and parent in self.members:
            raise InputError(f"'{self.name}' cannot be welded into its own '{parent.name}'")
        self._store.invalidate_fixtures(self.root._slot, parent.root._slot)
        _detach([self])
        self._welded_to = parent
        self._set_weld_offset(parent, parent.matrix, self.matrix)
        self._set_root(parent.root)

    def _set_root(self, root: "Body") -> None:
        """Make `root` the root of this body and of all that are welded into it."""
        members = self.members
        slots, roots = np.array([each._slot for each in members]), self._store.bodies["root_id"]
        self._gate.on_undo(roots.__setitem__, slots, self.root._id)
        self._gate.on_undo(_point_to_root, members, self.root)
        roots[slots] = root._id
        _point_to_root(members, root)

    @property
    def profile(self) -> Profile:
        """The body's collision profile: its object type and responses. A name can be assigned."""
        return self._profile

    @profile.setter
    @atomic
    def profile(self, profile: str | Profile) -> None:
        self._require_in_world()
        self._gate.keep(self, "_profile")
        self._gate.keep_rows(self._store.bodies, self._slot)
        self._profile = self._store.collision.profile(profile)
        self._store.bodies["profile"][self._slot] = self._profile.row
        self._store.invalidate_fixtures(self._slot)

    @property
    def position(self) -> Array:
        """The position of the body's origin in the world, in metres."""
        return self.matrix[:3, 3]

    @position.setter
    @atomic
    def position(self, position: Numbers) -> None:
        matrix = self.matrix.copy()
        matrix[:3, 3] = as_vector(position, "position")
        self.matrix = matrix

    @property
    def rotation(self) -> Array:
        """The body's rotation as a quaternion (w, x, y, z). Setting it keeps any scale."""
        return frozen(quaternion_from_matrix(polar_decompose(self.matrix[:3, :3])[0]))

    @rotation.setter
    @atomic
    def rotation(self, rotation: Numbers) -> None:
        matrix = self.matrix.copy()
        matrix[:3, :3] = rotation_matrix(rotation) @ polar_decompose(matrix[:3, :3])[1]
        self.matrix = matrix

    def _require_in_world(self) -> None:
        if self._last_matrix is not None:
            raise InputError(f"'{self.name}' has been removed from its world")

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Body, or a hit on one, cannot be pickled or copied: use hit.as_dict(), or a "
            "batch's arrays"
        )

    def __repr__(self) -> str:
        return f"<Body {self._id} {self.name!r}>"


def _point_to_root(members: list[Body], root: Body) -> None:
    for each in members:
        each._root = None if each is root else root


def _detach(bodies: Iterable[Body]) -> None:
    """Take each of `bodies` out of the body that it is welded into, and leave the roots alone."""
    copied = set()
    for body in bodies:
        body._gate.keep(body, "_welded_to")
        if (parent := body._welded_to) is not None:
            if parent not in copied:  # an undo must bring back the order of the welds too
                copied.add(parent)
                body._gate.keep(parent, "_welded")
                parent._welded = parent._welded.copy()
            del parent._welded[body]
            body._welded_to = None


def unweld(bodies: Collection[Body]) -> None:
    """Make each of some distinct bodies a root, which keeps the others that are welded into it."""
    _detach(bodies)
    for body in bodies:
        body._store.invalidate_fixtures(body.root._slot, body._slot)
        body._set_root(body)


def place_welded(tops: Iterable[Body], given: Mapping[Body, Array]) -> dict[Body, Array]:
    """Return the new matrix of each body that moves when some are `given` matrices.

    Each of those must be among `tops` or welded into one of them. Its weld takes the new offset.
    """
    placed, members = {}, list(tops)
    for body in members:  # it grows as it is read
        members += body._welded
        parent = body._welded_to
        if body in given:
            placed[body] = given[body]
            if parent is not None:
                body._set_weld_offset(parent, placed.get(parent, parent.matrix), given[body])
        elif parent is not None and parent in placed:
            placed[body] = placed[parent] @ parent._welded[body]
    return placed
