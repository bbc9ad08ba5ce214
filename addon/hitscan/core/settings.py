"""Every limit, tolerance and tuned number of the core, with its unit and its reason."""

# Limits. Input beyond one is refused.

MAX_COORDINATE = 1e12
"""Metres. Keeps every product in the float32 box and triangle tests finite."""

MAX_TREE_COORDINATE = 1e16
"""Metres. Scale can carry a shape past `MAX_COORDINATE`; its box stops here, short of overflow."""

MAX_TRIANGLES = 50_000_000
"""In one mesh: about 5 GB once built. A leaf's address has room for five times as many."""

MAX_COLLIDERS = 5_000_000
"""Placed shapes in one world: about 5 GB with their bodies."""

# Rounding.

ROUNDING_64 = 2.0**-48
"""32 float64 roundings. Times the size of a formula's inputs, it bounds the formula's error."""

ROUNDING_32 = 2.0**-20
"""16 float32 roundings. Times a tree's extent plus the ray's distance, it bounds how far the
float32 ray strays from the true one: the box test rounds at most 8 times, the triangle sieve 12."""

SAME_DISTANCE = 1e-11
"""Relative. Distances along a ray that differ by less are one crossing, or the ray's end."""

MAX_SLOPE = 1e18
"""Stands in for 1 / 0 on an axis that a ray does not move along, where infinity would give NaN."""

MIN_TRACE_LENGTH = 1e-6
"""Metres. A shorter line misses."""

MIN_SCALE = 1e-12
"""A matrix that shrinks an axis, or the unit cube's squareness, below this has zero scale."""

SLIVER_HEIGHT = 1e-4
"""Relative to a hull's size. The normal of a thinner face is too noisy to place its plane by."""

EVEN_SCALE = 1e-5
"""Relative. Axes that are this nearly square and of one length keep a sphere round: Blender's
float32 rotations are off by about a hundredth of it."""

# Sweeps.

CONTACT_GAP = 1e-9
"""Metres. Shapes this close touch. Far below anything visible, and far above float64's rounding."""

CLEAR_NORMAL = 100
"""Times `CONTACT_GAP`. The line between two points that are closer has no direction to trust."""

SAME_CONTACT = 1e-6
"""Metres, as in Unreal. Contacts this near are a tie, which the most opposed face wins."""

MIN_SINE = 1e-11
"""A triangle or tetrahedron that is flatter is taken for its edges or faces."""

SMALLEST_SQUARE_ROOT = 1e-18
"""Of a float32 sum of squares. Added to a length, it covers what underflow has lost."""

GJK_STEPS = 64
"""Polytopes need under ten. An ellipsoid gains a digit every three or so."""

SWEEP_STEPS = 64
"""A face needs one and a corner about five; a sweep that only grazes halves its way at each."""

PUSH_ROUNDS = 5
"""Looks at a mesh that a sweep starts in: enough to leave three faces and see that it is free."""

# Trees.

SAH_BINS = 16
"""Candidate split planes on each axis, plus one."""

SAH_DEPTH = 24
"""Levels split by surface area. Deeper ones split by count, which bounds the depth."""

STACK_SIZE = 512
"""Entries. Splits by count add 10 levels at most; each level leaves 7 entries, or 14 for pairs."""

REBUILD_RATIO = 1.5
"""A refitted tree is rebuilt once its boxes' area is this many times what it was when built."""

# Batches.

CHUNK_SIZES = 512, 16_384
"""The fewest and the most queries that a thread takes at a time. The fewest are worth starting a
thread for; the most fill a huge page with hits, so two threads seldom wait for the same one."""

# Fitting.

MIN_THICKNESS = 1e-3
"""Metres. A shape fitted to flat geometry is made this thick, so that it has an inside."""

SAME_PLANE = 1e-5
"""Relative to a shape's size. A vertex this near a face is on it, but for float32's rounding."""

OWN_AXES_PREFERENCE = 1.02
"""A shape is turned off its mesh's own axes only if that makes it this many times smaller."""

BOX_SEARCH = 96, 32, 6, 5
"""The hull corners and face directions that the search for a tight box looks at, the boxes that
it keeps, and the times that it improves them."""

HULL_SEARCH_CORNERS = 256
"""Of the hull whose faces are the planes that a box may be bevelled by."""

BALL_STEPS = 100
"""Points that the smallest ball is grown by. A million on a sphere need about twenty."""

WIREFRAME_TOLERANCE = 4e-6
"""Relative to its largest coordinate. A wireframe that strays more from its pattern has been
reshaped; one that strays less has only been rounded to float32 a few dozen times."""
