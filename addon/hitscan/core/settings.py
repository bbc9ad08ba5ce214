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

BROAD_LEAF = 0.25
"""A leaf with more of its node's area is split while the node has room. Rays through a real level
then test half as many triangles, for a tenth more nodes."""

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

# Rigid bodies: limits.

MASS_RANGE = 1e-9, 1e12
"""Kilograms. The solver's float32 holds a grain's inverse inertia, and a ship's impulse."""

STEP_RANGE = 1e-6, 10.0
"""Seconds, for one step."""

MAX_SOLVER_ITERATIONS = 256

MAX_SPEED = 1e4
"""In m/s, and in radians a second."""

MAX_SPIN = 120.0
"""Radians a second, of a body in contact that is not a ball: half a radian in a substep."""

MAX_SOLID_CORNERS, MAX_FACE_CORNERS = 256, 24
"""A hull, or one of its faces, that has more is simulated by this many of them."""

# Rigid bodies: contacts.

TICK_RATE = 60
"""Times a second that bodies are collided, at the least."""

SPECULATIVE_MARGIN = 0.02, 0.2
"""How far ahead contacts are made at rest: in metres, and at most this share of a shape's radius,
so that a coin is treated as a crate is. The next two are shares of it."""

SLOP = 0.05
"""Depths that differ by less are alike, and a ledge that is lower is a seam: 1 mm."""

REUSE_DISTANCE = 0.1
"""A contact keeps its points until its bodies have moved this far against each other."""

LOOK_AHEAD = 2.0
"""Inner radii. Contacts farther ahead would strike what a body only passes."""

AXIS_ROUNDS, SETTLED = 5, 0.01
"""The most searches for a contact's axis, and the share of the slop that one must gain."""

DEEP, SIDE_CHANGE = 8.0, 0.5
"""Slops. A deeper overlap may be along the wrong axis; one this share as deep then takes over."""

FACE_COSINE, REFERENCE_COSINE = 0.99995, 0.7
"""An axis within 0.6 degrees of a face's normal is that normal. Within 45, it is a reference."""

PATCH_COSINE = 0.999
"""A mesh's contacts within 2.6 degrees of each other are solved as one."""

MESH_PATCHES, MESH_SIDES = 24, 6
"""The patches of one shape on one mesh that are gathered, and the deepest that are solved."""

WAITING_TRIANGLES = 512
"""Those that are put off until the faces under a shape are known. More are taken in batches."""

KEPT_FORCE_COSINE = 0.9
"""A contact whose normal has turned further starts again from no force."""

COLLIDE_CHUNKS = 256, 8192
"""The fewest and the most contacts, or fast shapes, that a thread takes at a time."""

# Rigid bodies: the solver.

BATCH_CONTACTS = 8192
"""Pairs. A batch takes islands until it has this many: a few megabytes, which stay in the cache."""

CONTACT_SPRINGS = (45.0, 10.0), (90.0, 10.0)
"""Hertz and damping ratio at 240 substeps a second: between two bodies, and on the ground."""

MAX_PUSH_SPEED = 1.0
"""In m/s, at which an overlap is pushed apart. The bodies do not keep that speed."""

BOUNCE_SPEED, REBOUND_PASSES = 1.0, 6
"""In m/s: a slower impact does not bounce, so that things come to rest. The passes share a bounce
evenly among a contact's points."""

MIDPOINT_ANGLE, MIDPOINT_STEPS = 0.1, 6
"""The radians that a free body turns by at a time, and the rounds that find its mean spin."""

SKIN = 0.005, 0.4
"""What a fast body may graze by: in metres, and at most this share of its inner radius."""

IMPACT_GAP, IMPACT_STEPS, IMPACT_ROUNDS = 0.002, 48, 16
"""How near a fast body is stopped, in inner radii; the steps to find that; and how many bodies in a
row can each be stopped by the one before."""

SHRUNK_SIZES = 1.0, 0.85, 0.5, 0.0
"""The copies of a sunken shape that are tried in turn, until one is clear."""

ROCKING = 0.1, 0.35
"""In m/s, and a share. A body that swings slower than that, and is slowing, loses this much speed
in a tick. Otherwise one on a narrow base rocks for ever: the solver's lag keeps up its swing."""

PULL = 15.0, 300.0, 6.0
"""Of a hand that drags a body: its spring's rate in radians a second, its greatest acceleration in
m/s², and the rate at which it stills the body's spin."""

# Voxels. Lengths are in cells, unless stated.

CELL_UNITS = 2**16 * 3 * 5**6
"""A cell's side in fixed point. It holds six decimal places, thirds and 1/65,536 exactly, so that
coordinates which people type meet edges and corners exactly."""

MAX_CELL = 2**28
"""From the origin. Twice as many units still fit in 63 bits, and float32 holds a chunk's corner."""

CELL_SIZE_RANGE = 1e-6, 1e6
"""Metres."""

MAX_CHUNKS = 2**17
"""In one grid: 537 million cells, in 1.1 GB."""

MAX_CROSSINGS = 2**25
"""Of columns with faces, to fill a mesh: 1.3 GB while they are sorted."""

MAX_LISTED_CELLS, MAX_LISTED_CONTACTS = 5_000_000, 200_000
"""In one result: a third of a gigabyte, and a few seconds of merging."""

LEAP_MARGIN = 2.0**-18
"""A leap stops this short. Its float64 product is off by under 2**-21 across the whole range."""

CELL_PROBE = 1e-6
"""How far past a face to look for its neighbour, and how near a point must be to lie on one."""

WAY_OUT_CELLS = 256
"""The farthest that the surface is looked for, from a shape that starts deep in solid cells."""

CELL_SNAP, CELL_SLACK = 2.0**-10, 1e-6
"""A vertex this near a boundary is on it; and a triangle must enter a cell by this much."""

# Lighting.

MAX_IMAGE_SIZE = 8192
"""Texels along a shadow map: 270 MB a layer. A lightmap takes half, and a sky's cube an eighth."""

MAX_CASCADES, MAX_PCF_RADIUS = 4, 4

MAX_SAMPLES, MAX_BOUNCES, MAX_PROBES = 2**20, 8, 2**17
"""For one point; for one path; and in one grid, where they take 28 MB."""

RAY_LIFT = 1e-4
"""Metres off a surface that a ray starts: over float32's rounding of a mesh a kilometre wide."""

RAY_CHUNKS = 4096, 2**17
"""The fewest and the most rays that a thread takes at a time. The most end in under 0.1 s."""

LIGHT_THRESHOLD = 0.01
"""In W/m². A lamp's range ends where it gives less, as by default in EEVEE."""

SHADOW_NEAR, WIDEST_SPOT = 0.05, 2.97
"""Metres from a lamp, within which nothing casts a shadow; and 170 degrees, for one projection."""

PANORAMA_HEIGHT = 128
"""Of the sky that lights a scene. Its harmonics are then right to about 0.01%."""

SUN_SPOT = 200.0, 0.07
"""A texel this many times as bright as the mean is a sun, with all within these radians of it."""

DISC_EDGE = 0.25
"""Radii. The sun's disc fades from this far inside its edge to this far outside."""

SURVEY_SAMPLES, BURIED_SHARE = 256, 0.25
"""The rays that tell whether a probe is buried; and the share of them that must meet back faces."""

PROBE_MOVE, PROBE_CLEARANCE = 0.5, 0.05
"""The most steps of its grid that a buried probe is moved by; and how far, in metres, it clears."""

STAND_IN_WEIGHT = 1e-9
"""Of a buried probe, which holds its neighbours' light: it counts where all eight are buried."""

TEXEL_REACH, UV_SLACK = 0.75, 1e-4
"""In texels, from a centre to a triangle that cuts the texel; and rounding, as a share."""

# Fitting.

MIN_THICKNESS = 1e-3
"""Metres. A shape fitted to flat geometry is made this thick, so that it has an inside."""

SAME_PLANE = 1e-5
"""Relative to a shape's size. A vertex this near a face is on it, but for float32's rounding."""

OWN_AXES_PREFERENCE = 1.02
"""A shape is turned off its mesh's own axes only if that makes it this many times smaller."""

BOX_SEARCH, BOX_ROUNDS = (96, 32, 6), 5
"""The hull corners and face directions that the search for a tight box looks at, the boxes that
it keeps, and the times that it improves them."""

HULL_SEARCH_CORNERS = 256
"""Of the hull whose faces are the planes that a box may be bevelled by."""

LIMB_ROUNDNESS = 1.15
"""A bone gets a box only if that is this many times smaller than its capsule."""

BALL_STEPS = 100
"""Points that the smallest ball is grown by. A million on a sphere need about twenty."""

WIREFRAME_TOLERANCE = 4e-6
"""Relative to its largest coordinate. A wireframe that strays more from its pattern has been
reshaped; one that strays less has only been rounded to float32 a few dozen times."""

ERROR_SAMPLES = 4000
"""On each surface, to measure a fit. They place its 95th percentile within about 2%."""

FLUSH_GAP = 5e-4
"""Relative to a mesh's diagonal. A narrower crack between two shapes exposes neither."""

# Reading collision meshes that were made for Unreal.

BOX_TOLERANCE = 1e-3
"""Relative to each side, like Unreal's for a box's planes. A corner that is further off is bent."""

ROUND_TOLERANCE = 0.05
"""Relative. How far Unreal lets a sphere's sides and radii differ; used for capsules too."""

COARSE_SPHERE = 0.3
"""Relative. The sides of the coarsest sphere, of three segments, differ by a quarter."""

DENT_DEPTH = 0.02
"""Relative to a hull's size. A shallower hollow is only a bent quad, cut the wrong way."""

DENT_SAMPLES = 256
"""Faces that are tried for hollows, at most: all of a mesh that was made by hand."""

# Thorough.

CONCAVITY_PER_SIZE = 1.6
"""CoACD's threshold for a tolerance as long as the mesh, as its own metric mode converts it."""

CONCAVITY_RANGE = 0.01, 1.0
"""CoACD aborts above this. Below it, it cuts without end at the facets of its own remeshing."""

# Auto. Tuned on two dozen game props. Lengths are in cells of its grid, unless stated.

DEFAULT_TOLERANCE = 0.055, 0.3
"""A share of a mesh's diagonal, which makes a barrel one hull; and the most in metres, which is
less than half of a narrow door."""

CELLS_A_TOLERANCE = 5.5
"""Enough to tell a flush face from one that stands off by a tenth of the tolerance."""

GRID_LIMITS = 40, 1000, 1_000_000
"""The fewest and the most cells along a mesh, and the most in all, which take 60 MB."""

LEAST_TOLERANCE = 0.7
"""The grid itself is off by half a cell on a sheet."""

TURNED_GRID_GAIN = 1.5
"""The grid is turned off a mesh's own axes if that makes its box this many times smaller."""

GRID_TRIANGLES, SEARCH_TRIANGLES = 30_000, 2_500
"""A denser mesh is thinned to these: the grid sees no more, and a cut looks at each triangle."""

FACET_TRIANGLES, FACET_ROUNDING = 24, (1e-4, 1e-4, 1e-4, 0.05)
"""The triangles from which a plane is filled afresh; and the steps to which their normals and
offsets must agree."""

ROOM_CLEARANCE = 0.6
"""Metres. A sealed space that is smaller is taken for the inside of a solid with flipped faces."""

FACING_SHARE = 0.9
"""Of a sealed space that faces must look into. Some do in any solid that another pokes into."""

MOST_PARTS = 48
"""Loose parts that start as pieces of their own. The rest share as many again."""

ORNAMENT = 0.2, 0.4
"""The largest that one can be, against the mesh's diagonal; and the most of the mesh's area that
small parts can be before they are what it is built of."""

STICK_OUT_LIMIT, STICK_OUT_WEIGHT = 0.5, 1.5
"""How far a bump may be left outside, in tolerances; and how much worse that is than air within."""

BULK_WEIGHT, HULL_SKIN = 0.2, 0.3
"""What a cell of any hull weighs, against air one cell from the mesh; and its skin's thickness."""

SAMPLE_SPACINGS = 1.0, 4.0
"""On a hull that may be kept, and on one of a cut that is only being tried."""

PRICE_RATE, SKIN_DEPTH, LEAST_PRICE = 0.0045, 2.0, 700.0
"""A shape's price is the rate times a mesh's area and its depth squared, counting a skin; and at
least the waste of a ball of air as wide as two tolerances, so that a key ring is not all links."""

CUT_PRICE = 1.4
"""Times the price, for a piece that has been cut: artists keep shapes that follow their parts."""

PRIMITIVE_ALLOWANCES = {"upright box": 1, "sphere": 1, "box": 0.9, "capsule": 0.9, "cylinder": 0.3}
"""In prices: the waste that each may add to a hull's. Most engines take a cylinder as a hull."""

ROUND_ENOUGH = 0.85
"""The ratio of a section's sides from which round primitives are tried."""

CUTS_A_SHAPE, RECUTS_A_SHAPE = 3, 1
"""The most cuts for each shape of the budget, and new cuts for each shape that is found."""

WORTH_A_CUT, LEAST_GAIN = 0.8, 0.02
"""In prices: the waste from which a cut is tried, and the gain from which a change is kept."""

NEIGHBOURS = 3
"""The pieces that each is tried with, beside those that it touches."""

CUT_WORK = 1000
"""Planes times triangles: the least that is worth a thread."""

FLUSH_CUTS = 8
"""The flat areas of a piece that are tried as planes."""

HAIR = 0.004
"""A plane that is meant to be flush with a face is put this far to one side of it."""

CUT_TILTS = (0.2,), (0.3, 0.15, 0.07)
"""Radians by which the best plane is turned in turn, for a first cut and for a final one."""

STALLED_GAIN, CUT_BALANCE = 0.25, (0.02, 0.3)
"""The share of a piece's waste that a good cut saves; and how much the worse side counts again,
when there is such a cut and when there is none."""

SLANT_PENALTY = 0.03
"""Of a piece's waste. A cut along the axes wins a near tie, since it can leave boxes."""

HULL_GAP = 0.15
"""A corner that sticks out less than this from the rest of its hull is not worth a vertex."""

# The audit.

AUDIT_AT_ONCE = 8
"""Props that are measured on threads of their own between two reports of progress."""

AUDIT_TOLERANCE = 0.08, 0.02, 0.33
"""A share of a prop's diagonal, and the least and the most in metres: a little over Auto's own.
The most is about a player's radius. A skin, which no one walks on, has no most."""

SAMPLE_SIZE = 0.5, 0.02
"""A sample's longest edge is at most this share of the tolerance, and this of the diagonal."""

MOST_SAMPLES = 200_000
"""On one surface. Past it, samples are larger, and those of a denser mesh are only some."""

LEAST_PATCH = 0.5
"""Times the tolerance squared. A fault of less area is the tip of a spike, or of a corner."""

COVERED_SHARE = 0.95
"""Of a mesh's vertices that another prop's colliders must be near, to stand for it."""

INSIDE_OUT = 0.5, 0.35
"""Of a shell that is: the least of its back that shows from outside, and the most of its front."""

# The walk test.

MAX_SPOTS = 2_000_000
"""Places that a walk may reach: 180 MB, and 125,000 square metres at the default spacing."""

FLOOR_GAP, WALL_GAP = 0.02, 0.002
"""Metres that a player keeps above a floor, as in Unreal, and from anything else."""

LEAST_STRIDE = 0.001
"""Metres. A move that gains less has been stopped."""

LEAST_FOOTING = 0.1
"""The upward part of the normal at which a capsule still rests on a floor's edge."""

STRIDES, SLIDES, SLIPS = 4, 6, 64
"""For one move: the steps that it climbs, the sweeps that take it along walls, and those down a
steep slope. The last grow longer, and cover about 80 m."""

SAME_SPOT = 0.05
"""Metres in height, beyond what a slope explains, within which two places of a cell are one."""

WAVE_CHUNKS = 24, 512
"""The fewest and the most places whose moves one thread tries at a time."""

PATH_HOVER = 0.3
"""Radii. The deepest dip that a straightened path crosses: a capsule slides out with no step."""

PATH_GAP = 0.99 * WALL_GAP
"""Metres that a short cut keeps from walls: just under what the corners at its ends keep."""

SHORT_CUTS = 243, 162, 108, 72, 48, 32, 21, 14, 9, 6, 4, 3, 2
"""How many corners ahead a path looks for one. To try every corner takes several times as long."""

# The walk test: gaps.

PROBE_SIZE, PROBE_REACH = (0.5, 0.6), 4.0
"""A gap is looked for with these shares of the player's radius and height, for these metres."""

DETOUR = 8.0
"""Metres. A gap is not worth a finding if the way round it is at most this much longer."""
