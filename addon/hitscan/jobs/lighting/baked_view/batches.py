"""Gathering the parts of many objects into few draw calls.

Vertices stay in their mesh's own space, and each names a row of its batch's table of instances. So
moving an object changes only that table. A part that is used many times is drawn by instancing, and
all others that share their textures are joined.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....core.runtime.arrays import Array
from .parts import Part, Style

_MIN_INSTANCED_VERTICES = 12_000
"""The vertices that all the copies of a part must have, to get a draw call of their own."""
_MAX_JOINED_VERTICES = 200_000
"""The vertices at which a joined batch is full, so that an edit uploads little again."""


class PlacedPart(NamedTuple):
    """One use of a part."""

    part: Part
    atlas: int | None
    """The atlas that lights it, or None if its vertices hold the light."""
    instance: int
    """Its row in the view's list of instances."""


@dataclass(frozen=True, eq=False)
class DrawBatch:
    """One draw call: `parts` joined, or a single part that is drawn once for each instance."""

    parts: tuple[Part, ...]
    atlas: int | None
    instances: Array
    """The view's rows of the instances in this batch's table."""

    @property
    def style(self) -> Style:
        """The style that all the parts have."""
        return self.parts[0].style

    @property
    def copies(self) -> int:
        """How many times the vertices are drawn."""
        return len(self.instances) // len(self.parts)

    def vertices(self) -> Array:
        """Return the vertices of all the parts, each with its row in the batch's table."""
        joined = np.concatenate([each.vertices for each in self.parts])
        sizes = [len(each.vertices) for each in self.parts]
        joined["position"][:, 3] = np.arange(len(sizes)).repeat(sizes)
        return joined


def _joined(placed: list[PlacedPart]) -> Iterator[DrawBatch]:
    """Yield batches that join parts of one style and atlas, each up to its limit."""
    sizes = np.array([len(each.part.vertices) for each in placed])
    numbers = (sizes.cumsum() - sizes) // _MAX_JOINED_VERTICES
    for rows in np.split(np.arange(len(placed)), 1 + np.flatnonzero(np.diff(numbers))):
        parts, atlases, instances = zip(*placed[rows[0] : rows[-1] + 1], strict=True)
        yield DrawBatch(parts, atlases[0], np.array(instances))


def make_batches(placed: Iterable[PlacedPart]) -> list[DrawBatch]:
    """Return the draw calls for some placed parts."""
    uses, batches = defaultdict(list), []
    shared = defaultdict[tuple[Style, int | None], list[PlacedPart]](list)
    for each in placed:
        uses[each.part, each.atlas].append(each)
    for (part, atlas), group in uses.items():
        if len(group) > 1 and len(group) * len(part.vertices) >= _MIN_INSTANCED_VERTICES:
            batches.append(DrawBatch((part,), atlas, np.array([each.instance for each in group])))
        else:
            shared[part.style, atlas] += group
    return batches + [batch for group in shared.values() for batch in _joined(group)]
