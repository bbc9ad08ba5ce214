"""The limits and tolerances of laying out lightmaps."""

CHART_GAP = 2
"""The texels between two charts. With fewer, bilinear filtering would mix their light."""

MIN_CHART_SIDE = 2
"""The fewest texels along a chart, so that even a sliver has texels of its own."""

MAX_CHART_WIDENING = 4
"""The texels across to which a narrow strip is widened, up to half its length. Its gap costs two
texels across whatever its width, and light changes quickly across trims and bevels."""

WELD_DISTANCE = 1e-6
"""The distance, as a share of a mesh's size, within which vertices count as one. Importers split
vertices at every hard edge and UV seam."""

MIN_FACING = 0.3
"""The least cosine between a chart's mean normal and each of its faces, for the chart to be
projected along that normal."""

MIN_WASTE = 0.15, 24
"""The share of its box, and the texels, that a chart must leave empty for cuts to be tried."""

SEAM_COST = 0.03
"""The share of a chart's texels that each further piece of it must save, to be worth its seam."""

BALANCE_WEIGHT = 0.15
"""How much a cut's cost rises, as a share of the chart's texels, from its middle to its end. No
single cut of a ring saves much, and one through the middle leads soonest to those that do."""

SQUARING_STRETCH = 0.8, 3.0
"""The least and the most by which squaring a chart may multiply the texels of any triangle."""

MAX_CUT_ROUNDS = 8
"""How often the pieces of a chart are cut again."""

MAX_PEELING_ROUNDS = 8
"""How many layers are peeled off a chart that overlaps itself, such as a spiral ramp. After that,
each face that still overlaps becomes a chart."""

SCAN_LINES = 12, 32, 2048
"""The lines along which a chart is searched for overlaps: this many times the root of its number
of triangles, but at least and at most these."""

OVERLAP_TOLERANCE = 1e-5
"""The overlap along a line that is taken for rounding, as a share of the chart's size."""

MAX_FLAWED_SHARE = 0.002
"""The share of an artist's UV map that may overlap, and of its surface that may have no area in the
map, before the map is no lightmap."""

MAX_LIGHTMAP_TEXELS = 2**26
"""The most texels in all the atlases of one bake: four of 4,096, which take 1.1 GB in Blender."""

PACKING_EFFICIENCY = 0.8
"""The share of the atlases that the charts' boxes are expected to fill, to estimate their size."""

AUTO_TEXELS = 2**21
"""The most texels of surface at the automatic density, so that a first bake is quick."""

AUTO_DENSITIES = 32, 24, 16, 12, 8, 6, 4, 3, 2, 1.5, 1, 0.5, 0.25, 0.1, 0.05, 0.01
"""The automatic densities, in texels a metre. The highest that suits `AUTO_TEXELS` is taken."""

BACKDROP_AREA = 1e4, 10
"""A backdrop, such as a ground plane that reaches the horizon, has more than this many square
metres, and more than this many times the area of all that is smaller."""

BACKDROP_SIZE = 1024
"""The most texels along a backdrop's rectangle, unless its Lightmap Scale is set."""

REUSE_RANGE = 0.99, 1.25
"""How much the texel density may shrink and grow before a mesh is unwrapped anew."""
