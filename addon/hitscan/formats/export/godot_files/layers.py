"""Hitscan's channels and profiles as Godot's collision layers and masks.

A body is on the layer of each channel that it blocks. So a ray or a character whose mask is one
channel's layer is stopped by exactly the bodies that block that channel. Rigid bodies have layers
of their own, since a body may block traces and still let rigid bodies through.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .... import stock
from ....core import Channel, CollisionSettings, Profile
from ....core.dynamics.collision.filtering import combined_response
from ....core.dynamics.records import BLOCK
from ....stock import Response

_FIRST_CHANNELS = "Pawn", *stock.TRACE_CHANNELS
"""The channels on layers 1 to 3. A new body in Godot has the mask 1, and so acts as a Pawn."""

_LAYER_COUNT = 32
_CHANNEL_LAYERS = _LAYER_COUNT - len(stock.OBJECT_TYPES)


class Filter(NamedTuple):
    """A `collision_layer` and a `collision_mask`, each with bit n - 1 set for layer n."""

    layer: int
    mask: int


def _bits(layers: Iterable[int]) -> int:
    return sum(1 << (each - 1) for each in set(layers))


class GodotLayers:
    """The layer numbers for some collision settings, and the filters of their profiles."""

    def __init__(self, collision: CollisionSettings) -> None:
        self._collision = collision
        ordered = [*dict.fromkeys([*map(collision.channel, _FIRST_CHANNELS), *collision.channels])]
        self.channels = dict(zip(ordered[:_CHANNEL_LAYERS], itertools.count(1), strict=False))
        """The layer of the bodies that block each channel."""
        self.left_over = ordered[_CHANNEL_LAYERS:]
        """The channels for which there are no more layers."""
        stock_types = map(collision.channel, stock.OBJECT_TYPES)
        self._rigid = dict(zip(stock_types, itertools.count(_CHANNEL_LAYERS + 1), strict=False))
        self._pawn = collision.channel("Pawn")

    def mask_of(self, channel: Channel) -> int:
        """Return the mask of a ray or a character that is stopped by whatever blocks a channel."""
        return _bits([self.channels[channel]])

    def _layers_with(
        self, profile: Profile, response: Response, layers: dict[Channel, int]
    ) -> Iterator[int]:
        """Yield the layers of the channels to which a profile has a certain response."""
        return (n for channel, n in layers.items() if profile.response_to(channel) == response)

    def body_filter(self, profile: Profile, *, is_dynamic: bool) -> Filter:
        """Return the filter of a body. Only a dynamic one looks for others, and so has a mask.

        That includes layer 1 if it blocks Pawn, so that it meets the bodies that are made in Godot.
        """
        has_physics, own_type = "physics" in profile.enabled, profile.object_type
        layers = [*self._layers_with(profile, "block", self.channels)] * profile.answers_queries
        layers += [*self._layers_with(profile, "block", self._rigid)] * has_physics
        looks_at = [*filter(None, [self._rigid.get(own_type) or self.channels.get(own_type)])]
        looks_at += [self.channels[self._pawn]] * (profile.response_to(self._pawn) == "block")
        return Filter(_bits(layers), _bits(looks_at) if is_dynamic and profile.is_solid else 0)

    def limb_filter(self, profile: Profile) -> Filter:
        """Return the filter of a ragdoll's body, which leaves traces to the hitboxes.

        It always looks at layer 1, so that it lands on the floors that are made in Godot.
        """
        solid = profile if profile.is_solid else self._collision.profile("Ragdoll")
        layer, mask = self.body_filter(solid, is_dynamic=True)
        return Filter(layer & _bits(self._rigid.values()), mask | self.mask_of(self._pawn))

    def area_filter(self, profile: Profile) -> Filter:
        """Return the filter of the Area3D for a profile's overlaps; zeros if it has none."""
        types = {channel: n for channel, n in self.channels.items() if channel.is_object_type}
        layer, mask = (self._layers_with(profile, "overlap", e) for e in (self.channels, types))
        return Filter(_bits(layer), _bits(mask)) if profile.answers_queries else Filter(0, 0)

    def is_pair_right(self, dynamic: Profile, other: Profile) -> bool:
        """Return whether Godot stops a dynamic body at another exactly when Hitscan does."""
        mask = self.body_filter(dynamic, is_dynamic=True).mask
        is_stopped = bool(mask & self.body_filter(other, is_dynamic=False).layer)
        return is_stopped == (combined_response(dynamic, other) == BLOCK)

    def senses_too_much(self, area: Profile, other: Profile) -> bool:
        """Return whether an area reports a body in Godot, though it ignores its object type."""
        is_sensed = self.area_filter(area).mask & self.body_filter(other, is_dynamic=False).layer
        return bool(is_sensed) and area.response_to(other.object_type) == "ignore"

    def table(self) -> dict[str, Any]:
        """Return the numbers of the layers, and each profile's filters, as a JSON document."""

        def numbered(layers: dict[Channel, int]) -> dict[str, Any]:
            return {each.name: {"layer": n, "mask": _bits([n])} for each, n in layers.items()}

        def filters(profile: Profile) -> dict[str, int]:
            body, area = self.body_filter(profile, is_dynamic=True), self.area_filter(profile)
            return {
                "collision_layer": body.layer,
                "rigid_body_mask": body.mask,
                "area_layer": area.layer,
                "area_mask": area.mask,
            }

        return {
            "channels": numbered(self.channels),
            "rigid_bodies": numbered(self._rigid),
            "profiles": {each.name: filters(each) for each in self._collision.profiles},
        }
