"""The limits and tolerances of lightmap baking, each with its unit and its reason."""

DEFAULT_SAMPLES = 128
"""The most samples that a texel gets, unless the caller says otherwise."""

MAX_ATLAS_SIZE = 8192
"""The most texels along one side of an atlas."""

MAX_TEXELS = 2**28
"""The most texels in all atlases together. A texel's index and a direction then fit in an int32."""

BORDER_REACH = 1.0
"""The distance from a chart, in texels, within which a texel is baked for that chart. Bilinear
filtering reads that far."""

# Texels.

EDGE_INSET = 0.02, 0.02
"""How far a texel's point keeps from its triangle's edges: in texels, and at most as a fraction of
the triangle's inradius. A point on an edge would lie in the wall that stands there."""

JITTER_LIMIT = 0.9
"""The fraction of the way to its triangle's edge, or to an obstacle, that a jittered point goes."""

BURIED_REACH = 2.5
"""The distance, in texels, from the side of a solid within which a texel is tested for being
buried. It takes in the rim that bilinear filtering reads, and all the neighbours of that rim."""

BURIED_CROSSINGS = 4
"""The most faces that a ray of the test for a buried texel passes through."""

FALLING_SINE = 0.5
"""The sine of the slope below which such a ray, if it hits nothing, is taken to be underground."""

BURIED_LIGHT_FRACTION = 0.1
"""The fraction of its open neighbours' light above which a texel that seems buried keeps its own.
A lit room whose faces point outward is no solid."""

SLIDE_DIRECTIONS = 4
"""The directions in which a buried texel looks for a narrow strip of open surface."""

LINK_COSINE = 0.8
"""The cosine of the widest angle between the normals of two texels that may share light."""

LINK_DISTANCE = 2.5
"""The farthest apart that two texels which share light may lie in the world, in texels."""

# Seams.

WELD_DISTANCE = 1e-3
"""The size, in metres, of the cells in which the ends of two edges must agree to form a seam."""

CELL_PHASE = 0.3819660112501051
"""Where in such a cell the origin lies, so that round coordinates are never on a cell's side."""

SEAM_COSINE = 0.99
"""The cosine of the widest angle between the normals on the two sides of a smooth seam."""

MAX_EDGES_AT_SEAM = 8
"""The most chart borders along one edge in the world that are compared with one another."""

SEAM_SAMPLES_PER_TEXEL = 2
"""The number of points, for each texel along a seam, at which its two sides are made to agree."""

SEAM_STIFFNESS = 30.0
"""The weight of a squared step across a seam against that of a texel's squared change."""

SEAM_ITERATIONS = 16
"""The number of Gauss-Seidel sweeps over the seams."""

# Sampling.

BATCHES = 4
"""The number of batches into which a texel's samples are divided, to measure their variance."""

PILOT_FRACTION = 1 / 32
"""The fraction of the samples that each pilot pass takes."""

MIN_SAMPLE_FRACTION = 1 / 16
"""The fraction of the samples that even a texel with no noise gets."""

DIRECT_NOISE, INDIRECT_NOISE = 0.15, 0.5
"""The relative standard error, times the square root of the samples, at which a texel has enough.
Direct light is held to less, since its sharp edges leave the denoiser less room."""

DARK_FRACTION = 0.02
"""The fraction of the lightmap's mean that is added to a texel's light to judge its noise by."""

MAX_CACHED_OVERLAP = 0.01
"""The overlap of charts above which the lightmap is not trusted as a cache of bounce light."""

ROUGH_PREVIEW_TEXELS = 2**16
"""The most pixels in the first preview of a lightmap whose pilots take over four times as long."""

# Denoising.

CACHE_FILTER_LEVELS, FILTER_LEVELS = 1, 4
"""The number of levels of the denoiser: for a quick pass, and for any other. The taps of level k
lie 2^k texels apart. A quick pass is blurred blindly, so more would move light into corners."""

DIRECT_SIGMAS, INDIRECT_SIGMAS = 2.0, 3.5
"""The difference between two texels, in standard errors, at which their weight falls to 1 / e.
Indirect light has no sharp edges to keep, and its rare bright samples would stay as specks."""

NORMAL_SHARPNESS = 16.0
"""The factor on the squared difference of two unit normals, in the exponent of their weight."""
