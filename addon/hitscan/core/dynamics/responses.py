"""What two bodies do to each other, by their profiles."""

import numpy as np

from ... import stock
from ..colliders.channels import CollisionSettings, Profile
from ..runtime.arrays import Array
from .records import BLOCK, IGNORE, OVERLAP


def _response(a: Profile, b: Profile) -> int:
    """As in Unreal, the weaker of the two. A block needs physics of both, an overlap queries."""
    response = min(stock.RESPONSES.index(x.response_to(y.object_type)) for x, y in ((a, b), (b, a)))
    needs = {BLOCK: "physics", OVERLAP: "query"}.get(response, "")
    return response if needs in a.enabled and needs in b.enabled else IGNORE


class Responses:
    """A table for the profiles that are in use."""

    def __init__(self) -> None:
        self.table, self.places = np.zeros((1, 1), np.int8), np.zeros(0, np.int32)
        self._version = -1

    def is_stale(self, collision: CollisionSettings) -> bool:
        """Whether the settings have changed since the table was made."""
        return self._version != collision.version

    def update(self, collision: CollisionSettings, rows: Array) -> None:
        """Make the table for bodies that have these of the settings' rows."""
        kinds: dict[tuple[object, ...], int] = {}
        profiles: list[Profile] = []
        self.places = np.zeros(len(collision.rows), np.int32)
        for row in np.unique(rows).tolist():
            profile = collision.rows[row]
            key = profile.enabled, profile.object_type, *profile.responses.items()
            self.places[row] = kinds.setdefault(key, len(kinds))
            profiles += [profile][: len(kinds) - len(profiles)]
        table = [_response(a, b) for a in profiles for b in profiles]
        self.table = np.array(table, np.int8).reshape(len(profiles), len(profiles))
        self._version = collision.version
