"""The numbers that shape a ragdoll, each with its unit and its reason.

A skeleton's *span* is the longest way through it, from one tip to another. It does not depend on
the pose, and for a person it is about 2.3 m, from a finger to a toe.
"""

import math

DENSITY = 600.0
"""Kilograms for each cubic metre of hitbox. Flesh has 1,000, but hitboxes overlap and stand off."""

BARE_RADIUS, MAX_BARE_RADIUS = 0.028, 0.4
"""The radius of the capsule of a bone with no mesh, as a fraction of its skeleton's diagonal, and
the most as a fraction of the bone's length. A person's limbs are then 14 cm thick."""

MAX_MASS_RATIO = 3.0
"""The most that a body outweighs the one that it is joined to. Joints stretch at large ratios."""

MIN_REACH, MIN_NAMED_REACH = 0.07, 0.035
"""The fraction of the span that a bone and its descendants must reach to get a body, and the same
for one that is named as a hand, a foot or a head. Fingers and toes reach up to 0.065."""

MAX_DETAIL_REACH, MIN_VOLUME = 0.15, 0.0015
"""A part that reaches less than this fraction of the span gets no body if it is named as a detail,
lies within its parent, or has less than this fraction of the volume. A hand has about 0.005."""

MIN_LINK_LENGTH = 0.045
"""The shortest body of a spine, a neck or a tail, as a fraction of the span."""

MIRROR_TOLERANCE = 0.15
"""The fraction by which the lengths of a left and a right limb may differ."""

MIN_LIMB_OFFSET = 0.015
"""How far a limb's centre is from the plane of symmetry at least, as a fraction of the span."""

MAX_GIRDLE_LENGTH = 0.65
"""The longest that a clavicle or a hip bone is, as a fraction of the limb's next bone."""

TWIST_ANGLE, TWIST_LENGTH_TOLERANCE = math.radians(1.5), 0.03
"""The angle, and the fraction of their length, within which a limb's bones are equal parts of one
straight bone, which was split to spread its twist."""

MAX_FORELEG_CLEARANCE = 0.25
"""How far above the feet a limb may end and still be a leg, as a fraction of a hind leg."""

CLEAR_ARM_BEND, CLEAR_LEG_BEND = math.radians(12), math.radians(25)
"""The bend at rest from which an elbow or a knee shows its own axis. Legs are often knock-kneed."""

REST_MARGIN = 0.9
"""How far from a cone's middle toward its rim the rest pose may be, as a fraction."""

OVERLAP_MARGIN = 0.002
"""The gap, as a fraction of a ragdoll's size, under which two bodies overlap at rest."""

GRAVITY = 9.81
"""The acceleration in m/s² at which a limb's weight is taken, to scale its joint's friction."""

DAMPING_PER_FRICTION = 1.0
"""A joint's damping torque at its limb's natural rate of swing, as a multiple of its friction."""

MAX_BELIEVABLE_SPAN = 30.0
"""The span in metres above which a rig is probably in the wrong units."""

GROUND_SLACK, MAX_LIFT = 0.004, 0.25
"""The least and the most that a ragdoll is lifted out of the ground, as fractions of its size,
which is the diagonal of its bounds. A run cycle dips a foot by up to 0.1."""

TIPPING_SPIN = 0.7
"""The spin that tips a standing ragdoll, as a multiple of sqrt(gravity / size). A person gets
about 1.5 radians a second. With much less, the knees give way first and the back arches."""

MAX_STILL_SPEED = 0.05
"""The speed up to which a body is still, as a multiple of sqrt(gravity * size)."""

MIN_STANDING_HEIGHT = 0.2
"""How high a standing ragdoll's centre of mass is at least, as a fraction of its size."""

MAX_LIMP_FRICTION = 0.5
"""The joint friction from which a ragdoll is meant to keep its pose, and is not tipped over."""
