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
