"""The limits and the tolerances that the whole core shares, each with its unit and its reason."""

# Limits. Input beyond one of these is refused.

MAX_COORDINATE = 1e12
"""The largest coordinate or size that is accepted, in metres. It keeps every product in the float32
box and triangle tests finite."""

MAX_BVH_COORDINATE = 1e16
"""The value at which a shape's bounds are clamped in a BVH, in metres. Scale can carry a shape past
`MAX_COORDINATE`, and the clamp keeps its box short of overflow."""

MAX_TRIANGLES = 50_000_000
"""The most triangles in one mesh, which take about 5 GB once built. A BVH leaf's index could
address five times as many."""

MAX_COLLIDERS = 5_000_000
"""The most placed shapes in one world, which take about 5 GB with their bodies."""

# Rounding.

EPSILON_64 = 2.0**-48
"""The relative error of 32 float64 roundings. Multiplied by the size of a formula's inputs, it
bounds the formula's error."""

EPSILON_32 = 2.0**-20
"""The relative error of 16 float32 roundings. Multiplied by a BVH's extent plus the ray's distance,
it bounds how far the float32 ray strays from the true one: the slab test rounds at most 8 times,
and the float32 triangle test 12 times."""

RAY_DISTANCE_TOLERANCE = 1e-11
"""The relative difference below which two distances along a ray are equal. Two such hits are one
crossing, and a hit this near the ray's end is within range."""

MAX_INVERSE_DIRECTION = 1e18
"""The value that stands in for 1 / 0 in the slab test, on an axis that a ray does not move along.
Infinity would give NaN there."""

MIN_TRACE_LENGTH = 1e-6
"""The shortest line that is traced, in metres. A shorter line misses."""

MIN_SCALE = 1e-12
"""The smallest usable scale. A matrix has zero scale if one of its axes is shorter than this, or if
its determinant is less than this times the product of its axes' lengths."""

SLIVER_HEIGHT = 1e-4
"""The height, relative to a hull's size, below which a face is a sliver. A sliver's normal is
noisy, so its plane is placed at the hull's farthest vertex along that normal."""

UNIFORM_SCALE_TOLERANCE = 1e-5
"""The relative error within which a matrix's axes count as perpendicular and equally long, so that
a sphere stays round. Blender's float32 rotations are off by about a hundredth of this."""

HITBOX_STRETCH_TOLERANCE = 0.05
"""How far a bone's scale may distort a hitbox, as a fraction of its size, for it to stay a true
box, sphere or capsule. Real rigs stretch their bones by up to 3%.
"""

# Sweeps.

CONTACT_TOLERANCE = 1e-9
"""The distance at which two shapes touch, in metres. It is far below anything visible, and far
above float64's rounding."""

RELIABLE_NORMAL_FACTOR = 100
"""The distance, in multiples of the contact tolerance, that two closest points must exceed for the
line between them to give a reliable normal."""

CONTACT_TIE_DISTANCE = 1e-6
"""The distance within which two contacts of a sweep tie, in metres, as in Unreal. The face that
most opposes the motion wins a tie."""

DEGENERATE_SINE = 1e-11
"""The sine of the angle below which a triangle or a tetrahedron is degenerate, so that its edges or
faces are tested in its place."""

LENGTH_UNDERFLOW_32 = 1e-18
"""The amount that is added to the square root of a float32 sum of squares, to cover what underflow
has lost."""

MAX_GJK_ITERATIONS = 64
"""The most iterations of GJK. Polytopes need under ten, and an ellipsoid gains a digit about every
three."""

MAX_SWEEP_ITERATIONS = 64
"""The most iterations of conservative advancement in a sweep. A face needs one and a corner about
five. A sweep that only grazes halves its remaining distance in each."""

MAX_DEPENETRATION_ITERATIONS = 5
"""The most overlap tests that push a sweep out of a mesh that it starts in: enough to leave three
faces, and then to see that it is free."""

# Bounding volume hierarchies (BVH).

SAH_BINS = 16
"""The most bins on each axis for the surface area heuristic (SAH). There is one candidate split
plane fewer."""

LARGE_LEAF_AREA_FRACTION = 0.25
"""The fraction of its node's surface area above which a leaf is split, if the node has a free
child. Rays through a real level then test half as many triangles, for a tenth more nodes."""

MAX_SAH_DEPTH = 24
"""The number of levels that are split by the surface area heuristic. Deeper levels are split by
count, which bounds the depth."""

RAY_STACK_SIZE = 256
"""The number of entries in the stack of a ray of a wavefront: 7 for each level, and 8 to spare."""

MIN_WAVEFRONT_BATCH = 512
"""The fewest lines in a batch that is traced as a wavefront, which has a cost to fill and drain."""

LARGE_WAVEFRONT_BATCH = 2**18
"""The fewest lines for which the wavefront's kernel is compiled, if it has not been. A smaller
batch does not wait seconds to save milliseconds."""

STACK_SIZE = 512
"""The number of entries in a BVH's build or traversal stack. Splits by count add at most 10 levels,
and each level leaves 7 entries, or 14 in a search for pairs."""

REBUILD_RATIO = 1.5
"""The factor by which refitting may grow the total area of a BVH's boxes before the BVH is
rebuilt."""

# Batches.

QUERIES_PER_TASK = 512, 16_384
"""The fewest and the most queries that a thread takes at a time. The fewest are worth starting a
thread for. The most fill a huge page with hits, so two threads seldom wait for the same page."""

# Rigid bodies. The tolerances of their simulation are in `dynamics/settings.py`.

MASS_RANGE = 1e-9, 1e12
"""The smallest and the largest mass of a body, in kilograms. Within them, the solver's float32
holds both a grain's inverse inertia and a ship's impulse."""

TIME_STEP_RANGE = 1e-6, 10.0
"""The shortest and the longest time step, in seconds."""

MAX_SOLVER_ITERATIONS = 256
"""The largest `PhysicsConfig.solver_iterations` that is accepted."""

MAX_EAGER_STATICS = 1000
"""The most new static bodies that a step gives fixtures at once, at half a millisecond each. If
there are more, each waits until a moving body comes near it."""

MAX_TEAM_SIZE = 8
"""The most threads that share one step of a simulation. A quarter of a step is not shared, so more
would gain little."""

MAX_CONTACTS = 2_000_000
"""The most contact records in a simulation. With its share of the solver, each takes up to 3 kB."""

MAX_SPEED = 1e4
"""The highest speed of a body: linear in m/s, and angular in rad/s."""

MAX_SIMULATED_HULL_VERTICES = 256
"""The most vertices of a hull in the simulation. A hull with more is simplified to this many."""

MAX_SIMULATED_FACE_VERTICES = 24
"""The most vertices of one face of a hull in the simulation. A face with more is thinned out."""

PULL_SPRING = 15.0, 300.0, 6.0
"""The spring of `Body.pull`, as (angular frequency in rad/s, greatest acceleration in m/s², rate at
which the body's spin is damped in 1/s)."""

# Voxels.

UNITS_PER_CELL = 2**16 * 3 * 5**6
"""The number of fixed-point units along a cell's side. Six decimal places, thirds and 1/65,536 are
all exact in them, so coordinates that people type meet edges and corners exactly."""

MAX_CELL_COORDINATE = 2**28
"""The farthest that a cell may be from its grid's origin, in cells. Twice that distance in
fixed-point units still fits in 63 bits, and float32 holds a chunk's corner exactly."""

CELL_SIZE_RANGE = 1e-6, 1e6
"""The smallest and the largest side of a cell, in metres."""

MAX_CHUNKS = 2**17
"""The most chunks in one grid: 537 million cells, in 1.1 GB."""

MAX_COLUMN_CROSSINGS = 2**25
"""The most crossings between triangles and columns of cells when a mesh is filled. They take 1.3 GB
while they are sorted."""

MAX_LISTED_CELLS = 5_000_000
"""The most cells that one result lists, which take a third of a gigabyte."""

MAX_LISTED_CONTACTS = 200_000
"""The most solid cells that one cast may touch. Merging their contacts takes a few seconds."""

SKIP_MARGIN = 2.0**-18
"""The distance, in cells, by which the DDA stops short when it skips empty space. The skip's
float64 product is off by under 2**-21 across the whole range."""

CELL_EPSILON = 1e-6
"""The distance, in cells, past a face at which its neighbour is looked up, and within which a point
lies on a face."""

MAX_DEPENETRATION_CELLS = 256
"""The most cells through which the surface is sought, from a shape that starts deep in solid
cells."""

CELL_SNAP_DISTANCE = 2.0**-10
"""The distance, in cells, within which a mesh's vertex is snapped onto a cell boundary."""

MIN_CELL_PENETRATION = 1e-6
"""The depth, in cells, by which a triangle must enter a cell to set it."""

# Lighting.

MAX_IMAGE_SIZE = 8192
"""The most texels along a shadow map, which then takes 270 MB a layer. A lightmap may have half as
many, and a face of a sky's cube map an eighth."""

MAX_CASCADES = 4
"""The most cascades in a sun's shadow map."""

MAX_PCF_RADIUS = 4
"""The largest radius of percentage-closer filtering (PCF), in texels."""

MAX_SAMPLES = 2**20
"""The most samples that are traced from one point."""

MAX_BOUNCES = 8
"""The most bounces of one light path."""

MAX_PROBES = 2**17
"""The most light probes in one grid, which take 28 MB."""

RAY_OFFSET = 1e-4
"""The distance from a surface at which a ray that leaves it starts, in metres. It exceeds float32's
rounding on a mesh a kilometre wide."""

TERMINATOR_COSINE = 0.25
"""The cosine between a flat face and a light below which shadow rays begin to be lifted onto the
smooth surface. It is about 15 degrees, which is the bend between the faces of a coarse mesh."""

BURIED_POINT_RAYS = 8
"""The number of rays that test whether a texel or a corner is buried in a solid."""

MAX_BURIED_LAYERS = 6
"""The most surfaces that such a ray is followed through, where solids overlap."""

BURIED_POINT_CLEARANCE = 1e-3
"""The distance by which a texel or a corner that was buried clears the solid, in metres."""

BURIED_TEXEL_DIRECTIONS = 8
"""The number of directions in which a buried texel looks for open surface."""

BURIED_TEXEL_REACH = 1.1
"""How far a buried texel may slide, in diagonals of a texel. Bilinear filtering reaches one."""

BURIED_CORNER_REACH = 1.5
"""How far a buried corner may slide, in multiples of the way to its face's centre. A triangle's far
edge is at this distance."""

EMITTER_SAMPLES = 16, 4096
"""The fewest and the most points at which a textured triangle's emission is averaged. A scene gets
about the square of the second in all."""

MAX_CLEAR_LAYERS = 256
"""The most clear surfaces of one mesh that a ray passes through. The next one stops it."""

RAYS_PER_TASK = 4096, 2**17
"""The fewest and the most rays that a thread takes at a time. The most finish in under 0.1 s."""

LIGHT_THRESHOLD = 0.01
"""The irradiance at which a lamp's range ends, in W/m², as by default in EEVEE."""

LIGHT_TREE_WIDTH = 8
"""The most children of a node of the light tree, a power of two. Up to this many lights are each
weighed by their own importance."""

SUN_DISTANCE = 1e9
"""The distance, in metres, of the point light that stands for a sun in the light tree."""

MIN_AREA_SPREAD = 1e-3
"""The narrowest spread of an area light, in radians. A parallel beam is widened to it."""

SKY_SAMPLING_THRESHOLD = 2.0
"""The multiple of the sky's mean luminance above which shadow rays aim at a part of the sky. Rays
drawn from the hemisphere find the rest as well as they would."""

MIS_CUTOFF = 3.0
"""How many times as dense as bounced rays the samples of an emitter or the sky must be, before any
of its light is left to shadow rays."""

EMITTER_CLEARANCE = 1e-4
"""The fraction of its length by which a shadow ray stops short of the glowing surface that it aims
at, besides `RAY_OFFSET`."""

SHADOW_NEAR_PLANE = 0.05
"""The near plane of a lamp's shadow map, in metres. Nothing closer to the lamp casts a shadow."""

MAX_SPOT_ANGLE = 2.97
"""The widest cone that a spot light's shadow map covers with its one projection, in radians: 170
degrees."""

PANORAMA_HEIGHT = 128
"""The height, in texels, of the sky panorama that lights a scene. Its spherical harmonics are then
right to about 0.01%."""

SUN_DETECTION = 200.0, 0.07
"""The test for a sun in a panorama, as (ratio, radians). A texel that is that many times as bright
as the mean is a sun, together with everything within that angle of it."""

SUN_DISC_FALLOFF = 0.25
"""The half width of the sun's soft edge, in radii of its disc. The disc fades from this far inside
its edge to this far outside."""

BURIED_TEST_SAMPLES = 256
"""The number of rays that test whether a light probe is buried in geometry."""

BURIED_BACK_FACE_FRACTION = 0.25
"""The fraction of a light probe's rays that may hit back faces before the probe counts as
buried."""

MAX_PROBE_RELOCATION = 0.5
"""The farthest that a buried light probe is moved along any axis, in steps of its grid."""

PROBE_CLEARANCE = 0.05
"""The distance by which a relocated light probe clears the surface, in metres."""

BURIED_PROBE_WEIGHT = 1e-9
"""The interpolation weight of a buried light probe, which holds its neighbours' light. It matters
only for a point that no other probe sees."""

PROBE_VISIBILITY_SIZE = 16
"""The texels along a light probe's visibility map, which are about 13 degrees apart."""

MAX_FINE_VISIBILITY_PROBES = 2**13
"""The most light probes in a grid whose visibility maps have the full size, and then take 13 MB.
A larger grid's have half of it."""

PROBE_VISIBILITY_SUBSAMPLES = 3
"""The rays along each side of a visibility map's texel, so that no corner of a wall is missed."""

PROBE_VISIBILITY_FADE = 0.04
"""How far behind a plane of its visibility map a probe still sees, in metres. It allows for curved
surfaces and for half floats, and is less than a thin wall."""

PROBE_NORMAL_BIAS = 0.002
"""How far a point is moved along its normal before asking which probes see it, in metres."""

PROBE_RELAYS = 24
"""The directions in which a point that no probe sees looks for a place that one does."""

PROBE_BLEND_BATCH = 2**15
"""The points that are lit by probes between two reports of progress."""

PLAY_AREA_SAMPLES = 8192
"""The triangles that are tried as walls, to find where a new grid of probes should be."""

PLAY_AREA_GAP = 25.0
"""The width of open ground that may separate two parts of a level, in metres. Twice that does."""

PLAY_AREA_MIN_SHARE = 0.1
"""The size, as a fraction of the largest part of a level, below which a part is only scenery."""

PLAY_AREA_MARGIN = 2.0
"""How far a new grid of probes reaches past the outermost walls and above the highest floor, in
heights of the player."""

PLAY_AREA_SLACK = 1.5
"""How many times as large as its play area a scene may be, and still be covered whole."""

MAX_OPEN_GROUND = 100.0
"""The width of a new grid of probes on ground that has nothing on it, in metres."""

TEXEL_COVERAGE_RADIUS = 0.75
"""The distance, in texels, from a texel's centre within which a triangle covers the texel. It
reaches any triangle that cuts the texel."""

UV_TOLERANCE = 1e-4
"""The rounding that is allowed for in UV coordinates and in their barycentric coordinates."""

# Fitting.

MIN_THICKNESS = 1e-3
"""The thickness, in metres, of a shape that is fitted to flat geometry, so that it has an
inside."""

COPLANAR_TOLERANCE = 1e-5
"""The distance, relative to a shape's size, within which a vertex lies on a face. It allows for
float32's rounding."""

LOCAL_AXES_PREFERENCE = 1.02
"""The factor by which rotating a fitted shape off its mesh's local axes must shrink its volume for
the rotation to be kept."""

OBB_SEARCH_LIMITS = (96, 32, 6)
"""The size of the search for a tight oriented bounding box (OBB), as (hull vertices used, face
normals tried, candidate boxes kept)."""

OBB_REFINE_ITERATIONS = 5
"""The number of times that the candidates for an oriented bounding box are refined."""

HULL_SEARCH_VERTICES = 256
"""The most vertices of the guide hull whose faces are the candidate planes for bevelling a box down
to a hull."""

HITBOX_CAPSULE_PREFERENCE = 1.15
"""The factor by which a bone's box must be smaller in volume than its capsule for the box to be
chosen."""

MAX_BOUNDING_SPHERE_ITERATIONS = 100
"""The most points that are added in turn to grow the smallest enclosing sphere. A million points on
a sphere need about twenty."""

WIREFRAME_TOLERANCE = 4e-6
"""The distance, relative to its largest coordinate, by which a collider's wireframe may stray from
its pattern and not count as reshaped. It allows for a few dozen roundings to float32."""

FIT_ERROR_SAMPLES = 4000
"""The number of samples on each surface when a fit is measured. They place the 95th percentile of
the error within about 2%."""

FLUSH_GAP = 5e-4
"""The width, relative to a mesh's diagonal, below which a crack between two shapes exposes the
surface of neither."""

# Reading collision meshes that were made for Unreal.

BOX_TOLERANCE = 1e-3
"""The distance, relative to each side, by which a vertex may be off an imported box before the box
counts as bent. It is like Unreal's tolerance for a box's planes."""

ROUND_TOLERANCE = 0.05
"""The relative amount by which Unreal lets an imported sphere's sides and radii differ. It is used
for capsules too."""

COARSE_SPHERE_TOLERANCE = 0.3
"""The relative amount by which the sides of a coarse sphere's bounds may differ. Those of the
coarsest, with three segments, differ by a quarter."""

CONCAVITY_TOLERANCE = 0.02
"""The depth, relative to a hull's size, from which a hollow makes an imported hull concave. A
shallower one is only a bent quad that was triangulated the wrong way."""

CONCAVITY_SAMPLES = 256
"""About the most faces of an imported hull that are tested for concavity, which covers all of a
mesh that was made by hand. The audit tests as many vertices of a mesh that has no colliders."""

# The Thorough fit, by CoACD.

CONCAVITY_PER_SIZE = 1.6
"""CoACD's concavity threshold for a tolerance as long as the mesh, as CoACD's own metric mode
converts it."""

CONCAVITY_RANGE = 0.01, 1.0
"""The lowest and the highest concavity threshold that CoACD is given. Above the range it aborts.
Below the range it cuts without end at the facets of its own remeshing."""

# The Auto fit, tuned on two dozen game props. A cell is one of the grid of its signed distance
# field. A hull's concavity is the air inside it, weighted by distance from the mesh, and its cost
# is that plus a small term for its volume. The shape cost is the cost that one more shape must
# save.

AUTO_TOLERANCES = {"simple": (0.12, 0.35), "balanced": (0.055, 0.3), "fine": (0.025, 0.12)}
"""Auto's default tolerance at each detail, as (fraction of the mesh's diagonal, upper limit in
metres). Simple's limit lets one box hold a wall with its cap and plinth. Balanced's fraction makes
a barrel one hull, and its limit is less than half of a narrow door. The rest of Simple's numbers
are in `fitting/simple/settings.py`."""

CELLS_PER_TOLERANCE = 5.5
"""The number of distance field cells in the length of Auto's tolerance: enough to tell a flush face
from one that stands off by a tenth of the tolerance."""

GRID_LIMITS = 40, 1000, 1_000_000
"""The size of the grid of Auto's distance field, as (fewest cells along the mesh's longest side,
most cells along it, most cells in all). The most take 60 MB."""

MIN_TOLERANCE_CELLS = 0.7
"""The smallest tolerance that Auto works to, in cells. The grid itself is off by half a cell on a
thin sheet."""

ROTATED_GRID_GAIN = 1.5
"""The factor by which rotating Auto's grid off the mesh's local axes must shrink the mesh's
bounding box for the rotation to be used."""

GRID_TRIANGLES = 30_000
"""The number of triangles to which a denser mesh is decimated for Auto's distance field, which can
resolve no more."""

SEARCH_TRIANGLES = 2_500
"""The number of triangles to which a denser mesh is decimated for Auto's search, in which each cut
visits every triangle."""

MIN_FLAT_REGION_TRIANGLES = 24
"""The fewest coplanar triangles that Auto retriangulates as one flat region."""

FLAT_REGION_QUANTIZATION = (1e-4, 1e-4, 1e-4, 0.05)
"""The steps to which triangles' planes are rounded to group them into flat regions: three for the
normal, and one in cells for the offset."""

ROOM_CLEARANCE = 0.6
"""The distance from the mesh, in metres, that some point of an enclosed space must have for the
space to be a room. A smaller space is taken for the inside of a solid with flipped faces."""

ROOM_FACING_FRACTION = 0.9
"""The fraction of a sealed region's grid nodes that must be in front of their nearest face for the
region to be air. Some nodes are in front in any solid that another pokes into."""

MAX_INITIAL_PARTS = 48
"""The most loose parts that each become an initial piece of Auto's decomposition. The rest are
grouped into about as many pieces again."""

ORNAMENT_LIMITS = 0.2, 0.4
"""The limits on ornaments such as rivets, as (largest size relative to the mesh's diagonal, largest
fraction of the mesh's area). If small parts cover more area, they are what the mesh is built of."""

STICK_OUT_LIMIT = 0.5
"""The farthest that a bump of the mesh may be left outside Auto's shapes, in tolerances."""

STICK_OUT_WEIGHT = 1.5
"""The cost of mesh that is left outside a shape, relative to that of air inside a hull."""

VOLUME_WEIGHT = 0.2
"""The weight of a hull's volume, in cubic cells, in its cost: concavity + this * volume."""

HULL_SKIN_THICKNESS = 0.3
"""The thickness, in cells, that a hull's surface is given when its concavity is integrated, so that
a flat hull is charged for a hole that it covers."""

SAMPLE_SPACINGS = 1.0, 4.0
"""The spacing, in cells, of the samples that measure concavity on a hull's faces: first for a hull
that may be kept, and then for the hulls on the two sides of a candidate cutting plane."""

SHAPE_COST_FACTOR = 0.0045
"""The factor in the shape cost, which is this times the mesh's area times the square of its mean
thickness, both in cells, when the tolerance is `CELLS_PER_TOLERANCE` cells."""

SHAPE_COST_THICKNESS_OFFSET = 2.0
"""The thickness, in cells, that is added to a mesh's mean thickness in the shape cost."""

MIN_SHAPE_COST = 700.0
"""The lowest shape cost when the tolerance is `CELLS_PER_TOLERANCE` cells: the concavity of a ball
of air two tolerances wide. It keeps a key ring from being split into many links."""

CUT_SHAPE_COST_FACTOR = 1.4
"""The factor on the shape cost of a piece that has been cut, because artists keep shapes that
follow a mesh's parts."""

PRIMITIVE_ALLOWANCES = {"upright box": 1, "sphere": 1, "box": 0.9, "capsule": 0.9, "cylinder": 0.3}
"""The cost, in shape costs, that each primitive may add to a hull's and still replace the hull. A
cylinder gets little, since most engines take it as a hull."""

MIN_ROUND_ASPECT_RATIO = 0.85
"""The ratio of a cross-section's short side to its long side above which round primitives are
tried."""

CUTS_PER_SHAPE = 3
"""The most cuts in one splitting pass of Auto, for each shape of its budget."""

RECUTS_PER_SHAPE = 1
"""The most pairs of pieces that Auto merges and cuts again in one pass, for each piece that it
has."""

MIN_CONCAVITY_TO_CUT = 0.8
"""The concavity, in shape costs, from which Auto tries to cut a piece that is within tolerance."""

MIN_GAIN = 0.02
"""The cost, in shape costs, that a new cut or the removal of a bump must save to be kept."""

MERGE_NEIGHBOURS = 3
"""The number of nearest pieces that Auto tries to merge each piece with, as well as all those whose
bounds touch its own."""

MIN_CUT_WORK_PER_TASK = 1000
"""The least work that is worth a thread when cuts are scored, in planes times triangles."""

MAX_FLUSH_PLANES = 8
"""The number of a piece's largest flat areas whose planes Auto tries, as cutting planes and for
clipping off bumps."""

FLUSH_PLANE_OFFSET = 0.004
"""The distance, in cells, to one side of a face at which a cutting plane that is flush with the
face is put."""

CUT_TILTS = (0.2,), (0.3, 0.15, 0.07)
"""The angles, in radians, by which the best cutting plane is tilted in turn: first for a trial cut,
and then for a final one."""

STALLED_GAIN = 0.25
"""The cost that a piece's best cut must save, as a fraction of the piece's concavity. A piece with
no such cut is stalled, as a ring or a cup is."""

CUT_BALANCE = (0.02, 0.3)
"""The extra weight of a cut's worse side in its score: first the usual one, and then that for a
trial cut of a stalled piece, where even halves let later cuts gain."""

SLANT_PENALTY = 0.03
"""The penalty on a cutting plane that is not axis-aligned, as a fraction of the piece's concavity.
An axis-aligned cut wins a near tie, since it can leave boxes."""

HULL_SIMPLIFY_TOLERANCE = 0.15
"""The distance, in cells, by which a vertex must stick out from the rest of its hull to be kept."""

# Openings, which Auto keeps open and the audit checks.

OPENING_SPACING = 0.7
"""The spacing of the probes that look for openings, in player radii. A probe is a radius wide, so
one of them meets the thinnest wall, and one fits in the narrowest doorway."""

MAX_OPENING_PROBES = 40_000
"""The most probes on one floor of a mesh, which is enough for 48 by 48 m. On a larger mesh they are
farther apart, and may miss a narrow opening."""

OPENING_KERB = 0.3
"""The height, in metres, below which something is a kerb and not the side of an opening."""

OPENING_SKIN = 2e-4
"""The distance, in metres, that the player's capsule keeps from the floor of an opening."""

OPENING_MARGIN = 0.15
"""The room, in metres, that is cleared round the player in an opening, if the mesh leaves it."""

CARVING_ROUNDS = 0.25, 0.001, 0.001
"""For each round of carving an opening clear, the height in metres that a shape must reach above
its floor to be carved. So a floor is left whole unless it is in the way."""

REMNANT_REACH = 0.02
"""The distance, in metres, within which a remnant of a carved shape covers the mesh."""

# The collision audit.

AUDIT_BATCH_SIZE = 8
"""The number of props that the audit measures in parallel between two reports of progress."""

AUDIT_TOLERANCE = 0.08, 0.02, 0.33
"""The audit's default tolerance, as (fraction of a prop's diagonal, lower limit in metres, upper
limit in metres). It is a little over Balanced's own. The upper limit is about a player's radius,
and does not apply to a skinned mesh, which no one walks on."""

SIMPLE_AUDIT_TOLERANCE = 0.21, 0.02, 0.6
"""The same for a prop that was fitted at the detail Simple. It is a little over the most that
Simple leaves at the corner of a box."""

AUDIT_SAMPLE_SIZE = 0.5, 0.02
"""The longest edge of one of the audit's sample triangles, as (fraction of the tolerance, fraction
of the prop's diagonal). The smaller applies."""

AUDIT_COARSE_PASS = 3, 1000
"""When the audit first tries samples as large as the tolerance: (the least ratio of their edges to
those of its usual samples, the most triangles in the mesh). Otherwise they save too little."""

MAX_AUDIT_SAMPLES = 200_000
"""The number of samples on one surface beyond which the audit makes them larger, and takes only
some triangles of a denser mesh."""

MIN_FAULT_AREA = 0.5
"""The smallest area of a fault that is reported, in multiples of the tolerance squared. A smaller
one is the tip of a spike or of a corner."""

COVERED_FRACTION = 0.95
"""The fraction of a mesh's vertices that another prop's colliders must be near, to count as the
mesh's collision. A mesh with over this fraction of its triangles flipped is called inside out."""

INSIDE_OUT_FRACTIONS = 0.5, 0.35
"""The test for an open shell that is inside out, as (least fraction of its back, greatest fraction
of its front) that shows from outside."""

MIN_SHELL_RAYS = 8
"""The fewest rays by which an open shell is judged inside out. With fewer, chance would decide."""

SHEET_FLATNESS = 0.8
"""The vector area of a shell, over its surface area, above which it is a sheet. A plane has 1, a
dome 0.5, and a cube with no base 0.2."""

# The character.

CHARACTER_TICK = 1 / 60
"""The time step of routes, of the walk test's jumps and of Play Level, in seconds, as in Godot."""

MAX_CHARACTER_TICK = 1 / 20
"""The longest tick of a character, in seconds, as in Unreal. A longer time step is divided."""

MIN_PLAYER_RADIUS = 0.02
"""The least radius of a player, in metres: many times the skin."""

CHARACTER_SKIN = 0.001
"""The distance that a character keeps from all that it touches, in metres, as in Godot."""

MIN_MOVE_DISTANCE = 0.001
"""The distance, in metres, that a move must gain toward its target. A move that gains less is
blocked."""

MIN_EDGE_NORMAL_Z = 0.1
"""The smallest upward component of the contact normal at which a capsule still perches on a
floor's edge. Its axis is then 0.5% of its radius from slipping off, as in Unreal."""

EDGE_COSINE = 0.9999
"""The cosine of the angle between a contact's normal and its face's, below which the contact is
on an edge."""

MAX_SLIDE_ITERATIONS = 6
"""The most sweeps that slide a character along what it hits in one move, as in Godot."""

MAX_FALL_SPEED = 55.0
"""A character's terminal velocity, in m/s: about a skydiver's."""

SPRINT_SPEED_SCALE = 1.5
"""A sprinting character's speed over its walking speed, as in Unity's Starter Assets."""

CROUCH_SPEED_SCALE = 0.5
"""A crouching character's speed over its walking speed, as in Unreal."""

CHARACTER_PUSH_FORCE = 7500.0
"""The greatest force with which a character pushes a dynamic body, in newtons. It slides a solid
wooden cube of 1 m."""

FREEING_PUSHES = 8
"""The most pushes along contact normals that free a character, before it looks for room."""

FREEING_SEARCH = 0.01, 1.3, 40
"""The shells around a wedged character on which free space is searched for, as (first radius in
the player's radii, ratio of each radius to the last, count). They reach 280 radii."""

STALL_TICKS = 20
"""The number of ticks without progress after which a steered character has given up."""

MAX_AIR_TICKS = 3600
"""The most ticks that a steered character spends in one jump or fall."""

ARRIVAL_DISTANCE = 0.005
"""The distance within which a steered character has arrived at a point, in metres."""

BRAKING_MARGIN = 0.7
"""The fraction of its acceleration that a steered character plans to brake with."""

JUMP_TIME_MARGIN = 0.8
"""The fraction of a jump's time in which a character with full air control gets over its target."""

ROUTE_PATIENCE = 2.0
"""The time for which a replayed character may be held up at one frame of its route, in seconds."""

EYE_HEIGHT = 0.92
"""The height of a player's eyes, as a fraction of its own."""

OBSTACLE_BISECTIONS = 11
"""The number of bisections that measure an obstacle. They resolve 2 m to a millimetre."""

# The walk test.

MAX_NAV_NODES = 2_000_000
"""The most nodes in a walk's navigation graph: 200 MB, and 125,000 square metres at the default
spacing."""

MIN_NAV_SPACING = 0.02
"""The least distance between the nodes of a navigation graph, in metres."""

MAX_STRIDES = 4
"""The most strides in a move between two nodes, beyond those that its length needs."""

EDGE_STRIDES = 0.006, 0.12
"""The shortest and the longest stride along an edge that the player may slide off, in its radii."""

NAV_NODE_HEIGHT_TOLERANCE = 0.05
"""The difference in height, in metres and beyond what a slope explains, within which two positions
in one cell are the same navigation node."""

NAV_NODES_PER_TASK = 24, 512
"""The fewest and the most navigation nodes whose moves a thread tries at a time."""

JUMP_ATTEMPTS = 1, 3, 8
"""The numbers of similar jumps that are tried in turn, shortest first, until one succeeds."""

JUMP_GROUP_SIZES = 4, 12
"""The side of the squares in which jumps count as similar, in cells of the navigation grid: for
jumps to a floor that has not been reached, and for jumps to one that has."""

MAX_JUMP_SEARCH_DROP = 4.0
"""The drop, in metres, whose flight sets how far away a landing is looked for."""

SMALL_DROP = 0.5
"""The highest drop that a path runs straight down, in metres. Before a higher one it slows."""

PATH_COSTS = 3.0, 2.0, 1.0, 4.0
"""What a path avoids, as (factor on the length beside a wall or a ledge, factor on the length
spent crouching, metres added for a drop, metres added for a jump)."""

SHORTCUT_LOOKAHEADS = 243, 162, 108, 72, 48, 32, 21, 14, 9, 6, 4, 3, 2
"""The numbers of path points ahead at which path smoothing tries a shortcut, in turn. Trying every
point takes several times as long."""

MAX_WALKED_SHORTCUT = 14
"""The most path points that a shortcut skips beside a wall or a ledge, where it must be walked."""

CREEP_SPEED = 0.6
"""The speed at which a player who cannot stop in the air steps off a ledge, in m/s."""

MAX_PATH_ATTEMPTS = 40
"""The most times that the character sets out for one goal, each time on a more careful path."""

PATH_TOLERANCE = 0.03
"""The greatest distance between a path's line and the way that the character went, in metres."""

# The walk test: why a goal is out of reach.

MIN_DIAGNOSIS_NODES = 100_000
"""The least number of nodes beyond the player's reach that may be explored to find what blocks a
goal. In a larger level, it is as many as the player reaches."""

MAX_BARRIERS_IN_A_ROW = 4
"""The most times that the search for what blocks a goal goes on beyond its barriers."""

MAX_CHASM_EXCESS = 4.0
"""The most by which a gap may be too wide to jump and still be named as a barrier, in metres."""

# The walk test: cracks that a shot passes.

CRACK_WIDTHS = 0.001, 0.1
"""The narrowest and the widest opening that is a crack, in metres. A wider one is meant."""

CRACK_MARGIN = 0.25
"""The width of solid surface that a crack has on each side, in metres. Railings have less."""

CRACK_DEPTH = 2.0
"""The distance that a shot must go on past a crack's mouth, in metres. A groove stops it sooner."""

CRACK_SAMPLE_SPACING = 0.5
"""The distance between the points along an edge at which a crack is looked for, in metres."""

# The walk test: gaps that are too narrow or too low.

GAP_PROBE_SIZE = (0.5, 0.6)
"""The size of the probe capsule that looks for gaps, as (radius, height of its top above the
player's feet), in fractions of the player's radius and height."""

GAP_PROBE_DISTANCE = 4.0
"""The distance over which the probe capsule is swept in search of a gap, in metres."""

MAX_IGNORED_DETOUR = 8.0
"""The extra length, in metres, of a detour round a gap, up to which the gap is not reported."""
