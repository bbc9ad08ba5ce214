"""Collision filtering: whether two bodies block, overlap or ignore each other, by profile."""

import numpy as np

from .... import stock
from ...colliders.channels import CollisionSettings, Profile
from ...runtime.arrays import Array
from ..records import BLOCK, IGNORE, OVERLAP


def combined_response(a: Profile, b: Profile) -> int:
    """Return the weaker of two profiles' responses to each other, as Unreal does.

    A block needs both enabled for physics, and an overlap both for queries; otherwise it is IGNORE.
    """
    response = min(stock.RESPONSES.index(x.response_to(y.object_type)) for x, y in ((a, b), (b, a)))
    needs = {BLOCK: "physics", OVERLAP: "query"}.get(response, "")
    return response if needs in a.enabled and needs in b.enabled else IGNORE


class ResponseTable:
    """The response of each profile that is in use to each other one, as arrays for kernels."""

    def __init__(self) -> None:
        self.responses = np.zeros((1, 1), np.int8)
        """A square matrix of IGNORE, OVERLAP and BLOCK. Profiles that act alike share an index."""
        self.profile_indices = np.zeros(0, np.int32)
        """The index into `responses` of each row of the collision settings."""
        self._version = -1

    def is_stale(self, collision: CollisionSettings) -> bool:
        """Return whether the collision settings have changed since the last `update`."""
        return self._version != collision.version

    def update(self, collision: CollisionSettings, used_rows: Array) -> None:
        """Rebuild the table for the profiles at `used_rows` of `collision.rows`."""
        indices: dict[tuple[object, ...], int] = {}
        distinct: list[Profile] = []
        self.profile_indices = np.zeros(len(collision.rows), np.int32)
        for row in np.unique(used_rows).tolist():
            profile = collision.rows[row]
            key = profile.enabled, profile.object_type, *profile.responses.items()
            if key not in indices:
                indices[key] = len(distinct)
                distinct.append(profile)
            self.profile_indices[row] = indices[key]
        responses = [combined_response(a, b) for a in distinct for b in distinct]
        self.responses = np.array(responses, np.int8).reshape(len(distinct), len(distinct))
        self._version = collision.version
