"""The tolerances of rigid body simulation. Its limits on input are in `core/settings.py`."""

# Ticks.

TICK_RATE = 60
"""The lowest rate at which collisions are detected, in hertz. A longer time step is split into
ticks."""

MAX_TICK_RATE = 256.0 * TICK_RATE
"""The highest rate at which collisions are detected, in hertz."""

COUNT_TOLERANCE = 1e-9
"""A count of ticks or substeps that exceeds a whole number by less than this is not rounded up."""

STANDARD_GRAVITY = 9.81
"""The gravity, in m/s², under which the sizes and the speeds of these settings hold."""

SMALL_RADIUS = 0.15
"""The outer radius, in metres, below which a moving body shortens the tick. One that is a quarter
of this halves it."""

ASSEMBLY_SIZE = 3.0
"""The factor on that radius for a body with a joint, which topples as part of something larger."""

MAX_TICK_TRAVEL = 0.25, 1.0
"""The distance, in thicknesses, that a small body may move against another in a tick before it
shortens the tick at all: first for any shape, and then for balls, which have no corners to turn."""

MAX_LANDING_RATE = 8.0 * TICK_RATE
"""The most ticks in a second that a fast body with a joint asks for when it nears the ground."""

MAX_TICK_TURN = 1.0
"""The largest angle, in radians, by which a body in contact turns in a tick."""

MAX_TURN_ERROR = 0.1
"""The farthest, in a body's thicknesses, that its turn in a tick may take a corner off the straight
path that the solver expects."""

MAX_SPIN_WORK = 6e4
"""The most contact pairs times ticks in a second to which a spinning body shortens the tick. In a
larger scene it keeps its spin, but its contacts are less exact."""

# Margins and slop.

MIN_RELATIVE_THICKNESS = 0.002
"""The least thickness that a shape counts as having, in outer radii. A playing card has 0.006."""

SPECULATIVE_MARGIN = 0.02, 0.2
"""The distance at which bodies at rest get speculative contacts, as (metres, fraction of the
shape's outer radius). The smaller applies, so that a coin is treated as a crate is."""

MAX_MARGIN_THICKNESSES = 0.5
"""The largest speculative margin, in a shape's thicknesses, so that a card in a deck has contacts
only with its neighbours."""

MAX_SPECULATIVE_RADII = 2.0
"""The farthest that a moving body's speculative contacts reach, in its inner radii. Contacts
farther ahead would strike what the body only passes."""

SIDEWAYS_TRAVEL = 0.1
"""The part of a shape's travel in a tick by which its contacts with a mesh reach in the other
directions too, in case it is deflected."""

MAX_LOOK_AHEAD_ITERATIONS = 5
"""The most poses along its path at which a speculative contact's normal is sought."""

SLOP_FRACTIONS = 0.05, 0.005
"""The linear slop, as fractions of a shape's (speculative margin, thickness). The smaller applies,
which is 1 mm at most. Depths that differ by less are equal, and a lower ledge is a seam."""

# Finding contact points.

MAX_AXIS_ITERATIONS = 5
"""The most iterations in the search for a contact's separating axis."""

AXIS_CONVERGENCE_FRACTION = 0.01
"""The gain in separation, as a fraction of the slop, below which the search for a separating axis
has converged."""

DEEP_PENETRATION_SLOPS = 8.0
"""The penetration, in multiples of the slop, beyond which a contact's previous axis may be the
wrong one, so that a fresh axis is sought."""

AXIS_SWITCH_RATIO = 0.5
"""The ratio of a fresh axis's penetration to the previous axis's, below which a deep contact
switches to the fresh one."""

SHRINK_FACTORS = 1.0, 0.85, 0.5, 0.0
"""The scales at which a penetrating shape is tried in turn, until a copy is clear of the other
shape."""

FACE_NORMAL_COSINE = 0.99995
"""The cosine of 0.6 degrees. A contact's axis that is this close to a face's normal is taken to be
that normal."""

REFERENCE_FACE_COSINE = 0.7
"""The cosine of about 45 degrees. A face whose normal is this close to a contact's axis can be the
reference face for clipping."""

LEVEL_SLOPS = 4.0
"""The difference in height, in slops, within which the corners of a face count as level."""

LEVEL_MARGIN = 0.2
"""The fraction of the speculative margin that is added to that for a manifold's last point, which
guards against the face's tilting."""

CURVED_TOLERANCE = 0.1
"""The distance, in slops, at which GJK takes a cylinder to touch. It never ends exactly on a curved
surface, and stops when it is within a sixteenth of this."""

CAP_CORNERS = 8
"""The number of corners of the polygon that stands for a cylinder's cap when it is clipped."""

RIM_STEP_SLOPS = 3.0
"""The height, in slops, of the points on a tilted cylinder's rim that flank the lowest. At rest
between two points, the true rim is a quarter of this deeper, which must be under a slop."""

PATCH_COSINE = 0.999
"""The cosine of 2.6 degrees. Contacts with a mesh whose normals are this close are merged into one
patch."""

MAX_MESH_PATCHES = 24
"""The most contact patches that are gathered between one shape and one mesh."""

MAX_MESH_MANIFOLDS = 6
"""The most contact patches between one shape and one mesh that are solved. The deepest are kept."""

MAX_DEFERRED_TRIANGLES = 512
"""The most triangles whose contacts are put off until the faces under a shape are known. Any more
are processed in batches of this size."""

# Keeping contact points.

MANIFOLD_REUSE_SLOPS = 2.0
"""The relative motion of two bodies, in slops, up to which their contact keeps its points."""

MANIFOLD_REUSE_ANGLE = 0.002
"""The relative rotation, in radians, up to which a round shape's contact keeps its points. A ball
rolls off an old point as it would down a slope of this angle."""

MANIFOLD_REUSE_GAP = 0.25
"""The relative motion, as a fraction of its gap, up to which a speculative contact keeps its
points."""

CONFIRMED_DRIFT = 10.0
"""The farthest, in slops, that a face may slide while it keeps points of the right depth."""

WARM_START_COSINE = 0.9
"""The smallest cosine between a contact's previous and present normals at which it is warm started.
A contact that has rotated further starts from zero."""

# Threads.

WORK_PER_THREAD = 500
"""The contact pairs and awake bodies, summed over a step's ticks, that are worth each thread."""

MIN_SORTED_WORK = 2 * WORK_PER_THREAD
"""The contact pairs and awake bodies from which they are sorted by place."""

MAX_UNSORTED = 0.3
"""The new contact pairs, as a fraction of those, after which they are sorted again. A heap at rest
makes none, and so keeps the order in which it is solved."""

GRAIN = 16
"""The bodies, fixtures or contact pairs that a thread takes at a time."""

REGION_EDGES = 800, 4000, 20_000
"""The constraints from which a batch is cut into 2, 4 and 8 regions, which threads solve side by
side. Each cut leaves more SIMD lanes empty, and more constraints between regions."""

MIN_SHARED_WORK = 400
"""The fewest constraints and bodies of a batch that threads share. A smaller one is left to one."""

CONTACTS_PER_BATCH = 8192
"""The number of contact pairs at which a solver batch stops taking islands. They fill a few
megabytes, which stay in the cache."""

# Stiffness and substeps.

CONTACT_SOFTNESS = (1.0, 1.5), (1.4, 1.5)
"""The (angular frequency over the substep rate, damping ratio) of a soft contact: first between two
dynamic bodies, and then between a body and the ground. Warm starting makes a loaded contact swing,
and that swing grows once the first number passes sqrt(2). With a higher ratio, towers sway
longer."""

PLANNED_SAG = 0.005
"""The sag, as a fraction of the thickness, that a contact may have under its estimated load."""

BUCKLING_WIDTH = 0.5
"""The width of a column, in its bodies' outer radii, from which the sag is limited so that it does
not buckle. It is less than any real width, for safety."""

MEASURED_SAG = 0.1, 0.012
"""The sag, as a fraction of the thickness, that a contact may have under the force that it last
bore: first while its island moves, and then while that is calm."""

MAX_FORCE_IN_LOADS = 32.0
"""The largest force that a contact is stiffened for, in multiples of its bodies' loads."""

MAX_SPRING_FORCE = 256.0, 16.0
"""The largest force of a contact's spring, in multiples of (its bodies' loads, its island's
weight). The smaller applies. An impact is not limited by this."""

JAM_FORCE_FRACTION = 0.125
"""The fraction of that force which is left to a contact that is deeper than `JAM_DEPTH`."""

JAM_ACCELERATION = 500.0
"""The least force of such a contact, in m/s² of its bodies' reduced mass. At 240 substeps a second,
it opens an overlap at about half a metre a second."""

CRUSH_DEPTH = 0.1
"""The depth, as a fraction of the thickness, by which a heavy body may strike into a light one."""

CALM_SPEED = 0.1
"""The root mean square of its bodies' speeds below which an island is calm. Each speed is taken
over sqrt(gravity x the body's outer radius)."""

MIN_SUPPORT_COSINE = 0.1
"""The least cosine between a contact's normal and the vertical at which it bears any weight."""

LEVEL_PERIOD = 8
"""The number of ticks after which a calm island's level is chosen again, though no contact of it
has new points."""

LOAD_TOLERANCE = 0.01
"""The relative change in every body's load below which the loads have been passed down."""

MAX_LOAD_PASSES = 128
"""The most layers of bodies through which weight is passed down."""

MAX_SUBSTEP_RATE = 1024.0 * TICK_RATE
"""The most substeps in a second that an island takes unasked."""

MAX_SUBSTEP_WORK = 2e8
"""The most contacts times substeps in a second that an island takes unasked, which keeps a
simulated second of it under a quarter of a minute."""

# Joints.

JOINT_SOFTNESS = 1.2, 1.5
"""The (angular frequency over the substep rate, damping ratio) of a joint's locks and limits. See
`CONTACT_SOFTNESS`."""

JOINT_SAG = 0.01
"""The distance by which a joint's spring may stretch under its load, as a fraction of the joint's
size, and the angle in radians by which it may give."""

MIN_JOINT_SIZE = 0.15
"""The least size of a joint, in its body's outer radii. Otherwise its size is its distance from the
body's centre, so that a chain of any links stretches by the same fraction."""

JOINT_LOADS = 3.0, 2048.0
"""The least and the largest load that a joint is stiffened for, in multiples of the weight that
hangs from it. A weight that swings down from the level pulls with three times itself."""

SPAN_TENSION = 5.0
"""The tension of a taut span, such as a bridge, in multiples of its weight. It is 1 over the square
root of 24 times the strain."""

JOINTED_SAG = 6.0
"""The factor on `PLANNED_SAG` and `MEASURED_SAG` for a contact whose dynamic bodies have joints.
They lie in heaps and not in towers, and a heap does not buckle."""

MIN_JOINT_RATE = 12.0 * TICK_RATE
"""The fewest substeps in a second that a joint asks for, so that it is ready for a blow."""

RATE_MEMORY = 5.0
"""The time constant, in seconds, with which a joint's rate falls after a peak of its load. A rate
that rose and fell with each swing would pump the swing up."""

JERK_SAG = 0.08
"""The distance, in joint sizes, by which a heavy body may jerk a single joint open. The joints of a
chain share that."""

JOINT_WORK = 1.7e6, 0.4e6
"""The constraints times substeps in a second beyond which a moving island's joints get less than
they ask for. The second is for a heap, which has more contacts than joints. There, the joint that
was struck hardest would otherwise set the rate for all."""

RATE_CUTS = 2.5, 6.0
"""The most by which the rate is then divided: that for a joint's planned load, and that for its
peaks. It opens by the square of that."""

MAX_JOINT_SWING = 2.0
"""The largest square of the angle by which a joint's load swings its bodies in a substep. From 4,
that swing grows without end. Joints that cannot all be met would reach it at any rate."""

JOINT_REGULARIZATION = 1e-6
"""The fraction by which the diagonal of a joint's matrix is raised: ten roundings of float32."""

MAX_ANGLE_GRADIENT = 10.0
"""The largest rate of change of a joint's angle over its bodies' rate of turning. The true ratio is
infinite in gimbal lock, and at a swing of 180 degrees."""

MAX_EULER_Y = 1.45
"""The largest angle of a six-axis joint about Y, in radians. At 90 degrees the other two jump."""

CLOSING_SPEED = 1.0, 3.0
"""The speed at which a joint that starts outside its limits closes, in m/s and in rad/s."""

JOINT_CREEP = 1.0, 0.2
"""How a loaded joint creeps, as (the final creep over the stretch of its spring, the time constant
in seconds). It damps bouncing of about 1 Hz with a ratio of a sixth."""

IDLE_SLACK = 4.0, 0.035
"""The slack, in multiples of its spring's stretch, beyond which a joint closes with a shorter time
constant, and that constant in seconds. Closing under so little force adds no energy."""

BREAK_TIME = 1 / 240
"""The seconds over which a joint's load is averaged before it is compared with its strength. So a
blow breaks a joint, or does not, whatever the number of substeps."""

IDLE_MOTOR_SPEED = 1e-3
"""The speed below which a motor has reached its target, and lets its bodies sleep."""

BOUNDLESS = 1e15
"""What the solver takes for an infinite limit, force or speed, since 0 times infinity is NaN."""

# Overlaps and impacts.

REFERENCE_RADIUS = 0.5
"""The outer radius, in metres, from which the speeds and the rate below hold. For a smaller body,
speeds fall as the square root of its size."""

MAX_DEPENETRATION_SPEED = 1.0
"""The highest speed at which overlapping bodies are pushed apart, in m/s. The bodies do not keep
that speed."""

DEPENETRATION_RATE = 15.0
"""The highest speed at which an overlap is pushed apart, over its depth, in 1/s. For a smaller body
it rises as the speeds fall. A faster push would keep a heap of coins rattling."""

JAM_SPEED = 0.25
"""The speed, in m/s, that a body may gain from being deep inside others."""

JAM_TICKS = 6
"""The number of ticks for which that limit lasts, while the forces that built up die away."""

JAM_DEPTH = 0.15
"""The overlap, as a fraction of the thickness, from which two bodies are deep inside each other. It
is above `MEASURED_SAG`, so that a true load can still show."""

RESTITUTION_THRESHOLD = 1.0
"""The approach speed below which an impact does not bounce, in m/s, so that bodies come to rest. It
falls as the square root of the gravity along the contact's normal."""

MIN_BOUNCE_GRAVITY = 0.01
"""The least gravity that counts for `RESTITUTION_THRESHOLD`, as a fraction of the standard."""

PLASTIC_THRESHOLD = 0.1
"""The part of `RESTITUTION_THRESHOLD` down to which a blow with no restitution is followed."""

CRUSHING_RATIO = 10.0
"""The ratio of masses from which a heavy body's blow is followed through all that it presses on."""

IMPACT_HORIZON = 1.0137
"""How far ahead impacts are sought, in substeps. With a round number, the distances and speeds that
people type would put two like impacts on its edge, and rounding would part them."""

IMPACT_TOLERANCE = 1e-4
"""The change in speed, as a fraction of the bounce threshold, at which an impact has converged."""

IMPACT_ITERATIONS = 256, 8
"""The most iterations that solve one round of impacts, as (iterations times bundles, iterations).
The larger applies."""

IMPACT_WORK_PER_BUNDLE = 12
"""The passes over each bundle of contacts that impacts may take in a substep."""

IMPACT_WORK_RATE = 3e6
"""The further passes over any bundle that a batch's impacts may take in a second. A blow along a
row takes a round for each body. One from a body 1,000 times as heavy takes thousands."""

# Rotation.

GYROSCOPIC_TURNS = 0.25, 3.0
"""The range of a body's turn in a tick, in radians, in which the solver follows its free rotation.
Below it that makes no difference, and above it a rotation vector is ambiguous."""

MIDPOINT_ANGLE = 0.1
"""The largest angle, in radians, by which a free body rotates in one step of the implicit midpoint
rule."""

MIDPOINT_ITERATIONS = 6
"""The number of iterations that find a free body's angular velocity at the midpoint of a step."""

# Continuous collision.

CCD_SKIN = 0.005, 0.4
"""The depth by which continuous collision detection (CCD) lets a fast body graze a surface, as
(metres, fraction of the body's inner radius). The smaller applies."""

TOI_TOLERANCE = 0.002
"""The distance from a surface within which the time-of-impact search stops a fast body, in the
body's inner radii."""

MAX_TOI_ITERATIONS = 48
"""The most iterations of one time-of-impact search."""

MAX_CCD_PASSES = 16
"""The most passes of continuous collision detection in a tick, which is how many bodies in a row
can each be stopped by the one before."""

# Coming to rest.

KINETIC_DAMPING = 0.95, 0.65
"""The damping of a body in contact that trembles or rocks, as (ratio, factor). If it has slowed to
that ratio in a tick, its velocity is multiplied by that factor. Nothing else damps a see-saw, or
the solver's friction, which is elastic."""

TREMBLING_SPEED = 0.03
"""The speed below which a body only trembles, as a multiple of sqrt(gravity x its outer radius)."""

ROCKING_SPEED = 0.1, 0.3
"""The speed below which a body that mostly turns is rocking, as (m/s, multiple of sqrt(gravity x
its outer radius)). The smaller applies."""

RATTLE_RANGE = 0.5, 0.1
"""The distance within which a body may move at any speed and still fall asleep, as fractions of
(sleep speed x sleep time, its outer radius). The smaller applies."""
