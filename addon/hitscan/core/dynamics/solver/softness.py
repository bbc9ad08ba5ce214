"""Soft constraints, after Catto's "Solver2D": a spring and a damper, integrated implicitly.

A spring of angular frequency w and damping ratio z acts on a position error C. Over a substep of h
seconds, for any effective mass m, its accumulated impulse L becomes

    L' = mass_scale (L - m (J v + bias_rate C))

    bias_rate = w / (2 z + h w)
    mass_scale = k / (1 + k),  where  k = h w (2 z + h w).

Box2D writes the same update as an increment, with an impulse scale of 1 - mass_scale.
"""

from typing import NamedTuple

from ...runtime.compiler import inline


class Softness(NamedTuple):
    """The coefficients of a soft constraint. With a rate of 0 and a scale of 1, it is rigid."""

    bias_rate: float
    """The speed of correction for each unit of position error, in 1/s."""
    mass_scale: float
    """The fraction of the rigid constraint's impulse that is applied."""


@inline
def make_softness(omega: float, damping_ratio: float, h: float) -> Softness:
    """Return the coefficients of a spring of angular frequency `omega`, for substeps of `h`."""
    stiffness = h * omega * (2 * damping_ratio + h * omega)
    return Softness(omega / (2 * damping_ratio + h * omega), stiffness / (1 + stiffness))
