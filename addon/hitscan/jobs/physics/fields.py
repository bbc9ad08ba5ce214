"""Keeping a simulation's force fields in step with the objects that carry them."""

from dataclasses import dataclass

from bpy.types import Object, Scene

from ...core import Body, ForceField, InputError, World
from ...core.runtime.arrays import Array
from ...scene.assets.constraints import current_matrix
from ...scene.assets.motion import is_animated
from ...scene.common.arrays import matrix_to_array
from ...scene.common.units import metres_per_unit
from ...scene.physics import force_fields
from ...scene.physics.dynamic_bodies import DynamicProp
from ...scene.physics.force_fields import LocalField
from ...scene.physics.poses import invert_affine


@dataclass
class _FieldSource:
    """An object that has a field, with that field as it was last read and placed."""

    name: str
    is_keyed: bool
    moves: bool
    """Whether animation moves the object."""
    carrier: Body | None
    """The dynamic body that the object moves with, if any."""
    matrix: Array
    """The object's matrix in metres: in the space of `carrier`, or with none, of the world."""
    local: LocalField | None = None
    placed: ForceField | None = None
    placed_at: Array | None = None


class SimulatedFields:
    """The force fields of a simulation. It keeps no reference to Blender's data."""

    def __init__(
        self,
        scene: Scene,
        world: World,
        props: list[DynamicProp],
        bodies: list[Body],
        ragdolls: list[tuple[Object, list[Body]]],
        *,
        follows_timeline: bool,
    ) -> None:
        """Give `world` the scene's fields. `bodies` are those of `props`, and then all others.

        `ragdolls` has each armature with its bodies.
        """
        candidates = force_fields.field_candidates(scene)
        self._world, self._sources = world, dict[int, _FieldSource]()
        self._faults: dict[str, str] = {}
        self._unsupported = force_fields.unsupported_field_warnings(candidates)
        self.is_animated = False
        """Whether any field depends on the scene's frame."""
        if not (sources := list(filter(force_fields.has_field, candidates))):
            return
        owners = [(prop.root, [body]) for prop, body in zip(props, bodies, strict=False)]
        affected = {
            body
            for root, own in owners + ragdolls
            if force_fields.feels_fields(root, scene, is_dropped=not follows_timeline)
            for body in own
        }
        if not affected:
            return
        world.set_field_scale([each for each in bodies if each not in affected], 0)
        carriers = {each: b for p, b in zip(props, bodies, strict=False) for each in p.members}
        has_keyed_weights = force_fields.has_animated_weights(scene)
        for source in sources:
            is_keyed = has_keyed_weights or force_fields.has_animated_field(source)
            carrier, matrix = carriers.get(source), self._matrix_of(source, scene)
            matrix = invert_affine(carrier.matrix) @ matrix if carrier else matrix
            moves = carrier is None and is_animated(source)
            self._sources[source.session_uid] = state = _FieldSource(
                source.name, is_keyed, moves, carrier, matrix
            )
            self._read(state, source, scene)
            self.is_animated |= follows_timeline and (is_keyed or moves)
        self._place()

    @property
    def warnings(self) -> list[str]:
        """Warnings that name the fields which are left out, in whole or in part."""
        return self._unsupported + [
            f"the force field '{name}' is left out: {fault}" for name, fault in self._faults.items()
        ]

    @staticmethod
    def _matrix_of(source: Object, scene: Scene) -> Array:
        return matrix_to_array(current_matrix(source), metres_per_unit(scene))

    def _read(self, state: _FieldSource, source: Object, scene: Scene) -> None:
        """Read the present settings of one field."""
        state.local = state.placed = state.placed_at = None
        try:
            state.local = force_fields.field_of(source, scene)
        except InputError as error:
            self._faults[state.name] = str(error)

    def _place(self) -> None:
        """Give the world each field where its object now is."""
        for state in self._sources.values():
            matrix = state.carrier.matrix @ state.matrix if state.carrier else state.matrix
            if state.local and not (
                state.placed_at is not None and (matrix == state.placed_at).all()
            ):
                state.placed, state.placed_at = None, matrix
                try:
                    state.placed = state.local.at(matrix)
                except InputError as error:
                    self._faults[state.name] = str(error)
        self._world.force_fields = [each.placed for each in self._sources.values() if each.placed]

    def follow_scene(self, scene: Scene) -> None:
        """Give the animated fields the settings and the places that they have at this frame."""
        if not self.is_animated:
            return
        for source in force_fields.field_candidates(scene):
            if (state := self._sources.get(source.session_uid)) is None:
                continue
            if state.is_keyed:
                self._read(state, source, scene)
            if state.moves:
                state.matrix = self._matrix_of(source, scene)
        self._place()

    def follow_bodies(self) -> None:
        """Move the fields that dynamic bodies carry to where those now are."""
        if any(each.carrier for each in self._sources.values()):
            self._place()
