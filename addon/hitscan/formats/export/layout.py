"""From an asset's parts to the nodes of a file."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ...core.geometry.transforms import IDENTITY, transform_points
from ...core.runtime.arrays import Array
from .engines import PREFIXES, Engine
from .names import Names
from .solids import Solid
from .surfaces import Surface, joined


class Visual(NamedTuple):
    """A render mesh, and its matrix to the scene in metres."""

    surface: Surface
    matrix: Array


@dataclass(frozen=True, eq=False)
class Motion:
    """How a body moves. Each writer reads it from the body's node."""

    kind: Literal["static", "kinematic", "dynamic"] = "static"
    mass: float | None = None
    """Of a dynamic body, in kilograms."""
    centre: Array | None = None
    """Of that mass: for a part in the scene's space, and for a node in its own."""

    def seen_from(self, matrix: Array) -> "Motion":
        """With its centre in the space that a matrix leads to."""
        if self.centre is None:
            return self
        return replace(self, centre=transform_points(matrix, self.centre))


@dataclass
class Part:
    """One object of an asset, with all that it instances."""

    name: str
    frame: Array
    """Its position in the scene, in metres, and its rotation."""
    visuals: list[Visual] = field(default_factory=list)
    solids: list[Solid] = field(default_factory=list)
    children: list["Part"] = field(default_factory=list)
    motion: Motion = field(default_factory=Motion)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to export."""
        return not (self.visuals or self.solids or self.children)

    def walk(self) -> Iterator["Part"]:
        """This part, and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, eq=False)
class Node:
    """One node of a file: a render mesh, a collider, or else a parent of others."""

    name: str
    parent: "Node | None"
    matrix: Array
    """To the file's space, in metres with Z up."""
    surface: Surface | None = None
    solid: Solid | None = None
    motion: Motion | None = None
    """Set if its children are the solid shapes of one body."""


def _body(part: Part, node: Node, to_file: Array, engine: Engine, names: Names) -> Iterator[Node]:
    """Colliders are the children of their body, and a body is either solid or a trigger."""
    sensor = node
    if node.motion and any(each.is_trigger for each in part.solids):
        yield (sensor := Node(names.take(f"{node.name}_trigger"), node, node.matrix))
    for solid in part.solids:
        stem = f"{node.name}_{solid.kind}"
        if engine.name == "unity":
            stem = f"{PREFIXES[solid.kind]}_{node.name}"
        elif solid.kind == "mesh":
            stem = f"{node.name}_triangles"
        parent = sensor if solid.is_trigger else node
        yield Node(names.numbered(stem), parent, to_file @ solid.matrix, solid.surface, solid)


def tree(root: Part, to_file: Array, engine: Engine) -> list[Node]:
    """A node for each part, above its meshes, its colliders and its children. Parents first."""
    names, nodes = Names(engine), []
    own_names = {id(part): names.take(part.name) for part in root.walk()}
    waiting: list[tuple[Part, Node | None]] = [(root, None)]
    for part, parent in waiting:  # it grows as it is read
        is_solid = any(not each.is_trigger for each in part.solids)
        node = Node(
            own_names[id(part)],
            parent,
            to_file @ part.frame,
            motion=part.motion.seen_from(np.linalg.inv(part.frame)) if is_solid else None,
        )
        nodes.append(node)
        stem = f"{node.name}_mesh"
        for visual in part.visuals:
            name = names.take(stem) if len(part.visuals) == 1 else names.numbered(stem)
            nodes.append(Node(name, node, to_file @ visual.matrix, visual.surface))
        nodes += _body(part, node, to_file, engine, names)
        waiting += [(child, node) for child in part.children]
    return nodes


def _unreal_solids(name: str, solids: list[Solid]) -> tuple[list[Solid], list[str]]:
    """Those that a static mesh can take, and what the artist must do about the rest."""
    notes = [
        f"'{each.source}' collides as its mesh, which an FBX file cannot say: give it colliders, "
        f"or choose Use Complex Collision As Simple for '{name}' in Unreal"
        for each in solids
        if each.kind == "mesh"
    ]
    kept = [each for each in solids if each.kind != "mesh"]
    if solids and all(each.is_trigger for each in solids):
        return kept, [*notes, f"'{name}' is a trigger: give it its collision preset in Unreal"]
    notes += [
        f"'{each.source}' is left out of '{name}': a static mesh cannot be a trigger in part"
        for each in kept
        if each.is_trigger
    ]
    return [each for each in kept if not each.is_trigger], notes


def static_mesh(root: Part, to_file: Array) -> tuple[list[Node], list[str]]:
    """For Unreal, one render mesh beside its colliders, with no transforms. Also any warnings."""
    every = [solid for part in root.walk() for solid in part.solids]
    solids, notes = _unreal_solids(root.name, every)
    visuals = [visual for part in root.walk() for visual in part.visuals]
    if not visuals:
        visuals = [Visual(each.surface.flat_shaded(), each.matrix) for each in every]
        notes.append(f"'{root.name}' shows nothing, so its collision is also its render mesh")
    notes += [
        f"'{part.name}' is dynamic, which an FBX file cannot say: switch Simulate Physics on in "
        f"Unreal, with a mass of {part.motion.mass:.4g} kg"
        for part in root.walk()
        if part.motion.mass
    ]
    whole = joined([each.surface.transformed(to_file @ each.matrix) for each in visuals])
    nodes = [Node(root.name, None, IDENTITY, whole)]
    for number, solid in enumerate(solids):
        name = f"{PREFIXES[solid.kind]}_{root.name}_{number:02}"
        surface = solid.surface.transformed(to_file @ solid.matrix)
        nodes.append(Node(name, None, IDENTITY, surface, solid))
    return nodes, notes
