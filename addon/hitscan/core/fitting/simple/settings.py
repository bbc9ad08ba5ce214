"""The tuned numbers of the Simple fit. Lengths are in tolerances, unless they say otherwise."""

CELLS_PER_TOLERANCE = 3.0
"""The number of distance field cells in the length of the tolerance. The field only decides which
shapes to make; their sizes come from the mesh."""

MAX_CELLS = 250_000
"""The most cells in the distance field."""

PROBE_RADIUS = 0.3, 0.35
"""The radius of the ball that closes gaps, as (upper limit in metres, fraction of the mesh's
longest side). The limit is a little under that of any engine's player."""

ROOM_CLEARANCE = 0.85
"""The distance from the mesh, in metres, from which a space is a room, and so stays hollow even if
the ball cannot get in. A player can stand up in such a space, and a crate has none."""

HOLE_WEIGHT = 2.0
"""The factor on a shape's depth in a doorway or a window, which it may so narrow by less."""

WALL_THICKNESS = 0.4
"""The greatest thickness of a wall, relative to its width and its height."""

DOOR_SIZE = 0.25, 0.5
"""The least (width, height) of a doorway in a miniature wall, relative to the wall's height."""

MAX_DEPTH = 1.45
"""How far a shape may stand off the mesh at its worst, as at the corner of a box."""

MAX_SPANNED_DEPTH = 1.15
"""The depth of the deepest hollow that a primitive may span."""

OVERHANG = 0.3
"""How far a rotated or round primitive may reach past the mesh's bounds."""

TOP_GAPS = 0.45, 0.6
"""The greatest gaps under a shape's top, as (that under the closest `LEVEL_FRACTION` of it, the
mean). What rests on a prop shows a gap there more than anywhere else."""

TOP_GAP_COST = 1.2
"""The cost, in shapes, of a mean gap of one tolerance under a shape's top."""

LEDGE_LIMITS = 0.7, 0.25
"""The (gap, fraction of its top) from which the shape of a built thing would show as a ledge in the
air, as over the bed of a truck."""

FLOATING_AREA = 0.2, 25.0
"""The (gap, area in square tolerances) from which such a shape's top would show as a floor above
the mesh's own, as over a road between two pavements."""

AXIS_COSINE = 0.985
"""The cosine of 10 degrees. A face whose normal is closer to an axis faces along that axis."""

TOP_COSINE = 0.7
"""The least upward component of the unit normal of a face that is part of a top."""

SHAPE_COSTS = {"box": 1.0, "cylinder": 0.95, "sphere": 0.95, "capsule": 1.15}
"""The cost of each primitive, in shapes. The fit looks for the least total cost."""

ROTATION_COST = 0.25
"""The cost, in shapes, of turning a primitive off the mesh's own axes."""

ROTATED_CUT_COST = 0.3
"""The further cost of that for a piece which has been cut, since its ends then make steps."""

MISMATCH_COST = 0.3
"""The cost, in shapes, of a box or a cylinder if none of its piece's faces lie along its own."""

STRUCTURE_PREFERENCE = 0.5
"""The cost, in shapes, that other cuts must save over following a mesh's holes or loose parts."""

SKEWED_FRACTION = 0.5
"""The fraction of a piece's area that must face along the axes for a fairly tight primitive on
those axes to be taken without trying others."""

BUILT_FRACTION = 0.5
"""The fraction of a surface's area that must be level or plumb for it to count as built."""

HULL_COSTS = 1.95, 5.0
"""The cost of a hull in shapes, as (that of one which lies on the mesh, what is added if all of it
is off the mesh). So a wedge or a rock is one hull, and a stack of crates is a few boxes."""

ON_MESH = 0.18
"""The distance within which a point of a hull is on the mesh."""

SLACK_COSTS = 3.0, 1.2
"""The cost, in shapes, of a primitive with twice the volume of its piece's hull, if (none, all) of
the piece's faces lie along the primitive's."""

LARGE_PIECE = 0.4
"""The fraction of the whole hull's volume from which a piece's looseness costs in full."""

STUB_SIZE, STUB_COST = (0.5, 1.3), 0.35
"""The (girth, length) below which a piece will likely be dropped as an ornament, and the factor on
its cost."""

RECUT_COSTS = 2.1, 3.2
"""The costs of an acceptable cover from which its piece is (cut, and its halves cut again), in case
that is cheaper."""

SUPPORT_HEIGHT = 2.5
"""How much lower than its neighbour a primitive must begin to count as holding that up."""

MAX_PIECES_TO_RETRY = 5
"""The most pieces of a result for which the search starts again from the mesh as a whole."""

FUSED_COST = 0.3
"""The fraction by which merging two of many loose parts may raise their hulls' concavity and
volume, for them to count as about convex together."""

ROUND_ASPECT_RATIO = 0.85
"""The ratio of a cross-section's short side to its long side above which round shapes are tried."""

POLYGON_CORNERS = 1.16
"""The greatest ratio of a round mesh's radius at its corners to that at its bounds, for its
cylinder to end on the bounds. An octagon's is 1.08."""

BOX_CUT_WEIGHT = 0.3
"""The weight, in the score of a cut, of the volume by which its sides' boxes exceed their hulls."""

MAX_HULL_VERTICES = 32
"""The most vertices in a hull, unless the caller allows fewer."""

HULL_SIMPLIFY_TOLERANCE = 0.08
"""The distance by which a vertex must stick out from the rest of its hull to be kept."""

STICK_OUT = 0.9
"""The farthest that an ornament may be left outside the shapes."""

BUMP_HEIGHT = 0.5
"""The tallest bump that may be left above a flat top, such as a pebble on a platform."""

LEVEL_FRACTION = 0.5
"""The fraction of a footprint that faces must cover for their height to count as its top."""

ORNAMENT_SIZES, ORNAMENT_AREA = (0.45, 0.25, 0.1), 0.4
"""The largest size of a loose ornament, relative to the mesh's diagonal, is the first of these for
which all such parts have less than this fraction of the area. Parts that have more are what the
mesh is built of."""

SPECK_AREA = 0.6
"""The area, in square tolerances, below which a loose part gets no shape wherever it is."""

CLADDING_FRACTION = 0.25
"""The fraction of a side of the mesh's bounds that small parts must cover to count as that side, as
cobbles and coping stones do, and not as ornaments."""

MINOR_SHAPES = (0.04, 1.4), (0.12, STICK_OUT)
"""The limits on a shape that is dropped as an ornament. Each is (the greatest fraction of all the
shapes' volume, the farthest that its piece may then stick out of the others)."""

MINOR_AREA = 6.0
"""The area, in square tolerances, from which a cut piece, such as a lintel, is no ornament."""

SYMMETRY_GAPS = 0.2, 0.6
"""How far the mirror image of a symmetric mesh may be from it: (nine tenths of it, all of it)."""

FLOOR_THICKNESS = 0.15
"""The greatest thickness of a floor, relative to its width."""

SHEET_THICKNESS = 0.02, 0.05
"""The thickness below which a floor is a mere sheet, as (fraction of its width, limit in
metres)."""

SLAB_THICKNESS = 0.1, 0.2
"""The thickness that a sheet gets below its surface, as (fraction of its width, limit in
metres)."""

KERB_HEIGHT, WALKWAY_WIDTH = 0.2, 2.0
"""The least height and the least mean width of something low on a floor that still gets a shape, as
a pavement does and a stripe of paint does not."""

KERB_LENGTH = 5.0
"""The length from which something that is taller than a bump gets a shape, however narrow it is."""

TIER_RISES = 0.1, 0.36
"""The least and the greatest rise, in metres, between two tiers that each keep their own height."""

STEP_SIZE = 0.2, 0.6
"""The least (depth, width), in metres, of a loose part that is a step and so no ornament."""

TIER_TREAD = 0.09, 0.05
"""The size of a tier's tread, as (the clearance in metres that a part of it must have above it, the
least area of that part in square metres)."""

MIN_TREADS = 3
"""The fewest treads that make a flight of stairs."""

STAIRS_PITCH = 0.2, 1.8
"""The least and the greatest rise of a step, over its run."""

MAX_RISE = 0.6
"""The greatest rise of a step, in metres. Kits in a cartoon style have steps of half a metre."""

STAIRS_IRREGULARITY = 0.3
"""The fraction by which the rises, the runs or the widths of one flight's steps may differ."""

WALKABLE_PITCH = 0.98
"""The steepest that a ramp is made if there is a choice, as a tangent. It is just under the 44.8
degrees that every engine's player can walk up."""
