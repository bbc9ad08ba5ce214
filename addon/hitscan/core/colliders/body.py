"""The handle on one thing in a world."""

from ...errors import InputError
from ..geometry.inputs import Numbers, as_matrix, as_vector
from ..geometry.shape import PlacedShape
from ..geometry.transforms import quaternion_of, rotation_matrix, split_rotation
from ..runtime.arrays import Array, frozen
from .parts import Complexity, Part, make_parts
from .store import ColliderStore

NO_ITEM = -1


class Body:
    """Shapes that move as one. Made by `World.add`.

    The arrays that a body gives are read-only copies: assign to `position`, not to `position[2]`.
    """

    __slots__ = (
        "_id",
        "_item",
        "_last_matrix",
        "_simple_count",
        "_slot",
        "_store",
        "name",
        "parts",
    )

    def __init__(
        self,
        store: ColliderStore,
        identity: int,
        *,
        name: str,
        item: int,
        matrix: Array,
        shapes: tuple[PlacedShape, ...],
        meshes: tuple[PlacedShape, ...],
        complexity: Complexity,
    ) -> None:
        self.name = name
        """A label, which hits report as their `object`. It need not be unique."""
        self.parts: tuple[Part, ...] = make_parts(shapes, meshes, complexity)
        self._id, self._item, self._simple_count = identity, item, len(shapes)
        self._store = store
        self._slot = store.add(identity, item, matrix, self.parts)
        self._last_matrix: Array | None = None

    @property
    def id(self) -> int:
        """The number by which batches report the body. A world never gives one out twice."""
        return self._id

    @property
    def item(self) -> int:
        """Which instance of its object this is, or -1."""
        return self._item

    @property
    def shapes(self) -> tuple[PlacedShape, ...]:
        """The simple shapes."""
        return tuple(part.placed for part in self.parts[: self._simple_count])

    @property
    def complex(self) -> tuple[PlacedShape, ...]:
        """The meshes that answer complex queries."""
        return tuple(part.placed for part in self.parts[self._simple_count :])

    @property
    def warning(self) -> str | None:
        """What cannot collide, and why; None if everything can."""
        if self._last_matrix is None and not self._store.bodies["solid"][self._slot]:
            return f"'{self.name}' is skipped: it has zero scale"
        flaws = "; ".join(dict.fromkeys(part.flaw for part in self.parts if part.flaw))
        if not flaws:
            return None
        extent = "partly skipped" if any(part.roles for part in self.parts) else "skipped"
        return f"'{self.name}' is {extent}: {flaws}"

    @property
    def matrix(self) -> Array:
        """From the body's space to the world's, 4 x 4. It may scale, mirror and shear."""
        with self._store.gate.turnstile:
            if self._last_matrix is not None:
                return self._last_matrix
            return frozen(self._store.bodies["matrix"][self._slot].copy())

    @matrix.setter
    def matrix(self, matrix: Numbers) -> None:
        checked = as_matrix(matrix)
        with self._store.gate.writing():
            self._require_in_world()
            self._store.move(self._slot, checked)

    @property
    def position(self) -> Array:
        """Where the body's origin is."""
        return self.matrix[:3, 3]

    @position.setter
    def position(self, position: Numbers) -> None:
        with self._store.gate.turnstile:
            matrix = self.matrix.copy()
            matrix[:3, 3] = as_vector(position, "position")
            self.matrix = matrix

    @property
    def rotation(self) -> Array:
        """As (w, x, y, z). Setting it keeps any scale."""
        return frozen(quaternion_of(split_rotation(self.matrix[:3, :3])[0]))

    @rotation.setter
    def rotation(self, rotation: Numbers) -> None:
        with self._store.gate.turnstile:
            matrix = self.matrix.copy()
            matrix[:3, :3] = rotation_matrix(rotation) @ split_rotation(matrix[:3, :3])[1]
            self.matrix = matrix

    def _require_in_world(self) -> None:
        if self._last_matrix is not None:
            raise InputError(f"'{self.name}' has been removed from its world")

    def _leave(self) -> None:
        self._last_matrix = self.matrix
        self._store.remove(self._slot)

    def __repr__(self) -> str:
        return f"<Body {self._id} {self.name!r}>"
