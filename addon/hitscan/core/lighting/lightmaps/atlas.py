"""The texels of a lightmap with their links and seams: all that does not depend on the light."""

from typing import NamedTuple

import numpy as np

from ...geometry.inputs import Progress
from ...runtime.arrays import Array
from ...runtime.records import RecordArray
from ..scene import LightingSceneArrays
from .buried import fill_buried_texels, slide_into_strips
from .charts import NO_TEXEL, map_texels, rasterize_charts
from .links import link_across_seams, link_texels
from .progress import Stages
from .seams import SeamSample, find_seams
from .stitching import stitch_seams
from .surfaces import SurfaceArrays, split_atlases
from .texels import TexelArrays, place_texels


class TexelAtlas(NamedTuple):
    """A lightmap's texels, ready to be lit."""

    texels: TexelArrays
    links: Array
    seams: RecordArray[SeamSample]
    coverage: list[float]
    overlap: list[float]

    def images(self, light: Array, *, stitches: bool) -> list[Array]:
        """Return the atlases' images, given RGB for each texel. This changes `light`."""
        fill_buried_texels(self.texels, light)
        if stitches:
            stitch_seams(self.texels, self.seams, light)
        texel_map = self.texels.texel_map
        pixels = (
            light.take(texel_map, axis=0) if len(light) else np.zeros((len(texel_map), 3), "f4")
        )
        pixels[texel_map == NO_TEXEL] = 0
        return split_atlases(pixels, self.texels.arrays.atlases)


def build_atlas(
    scene: LightingSceneArrays, arrays: SurfaceArrays, margin: int, progress: Progress
) -> TexelAtlas:
    """Rasterize the surfaces' charts, place their texels in the scene, and link them."""
    stages, charts = Stages(progress, 3), rasterize_charts(arrays)
    records = place_texels(scene, arrays, charts, stages.next(2))
    texels = TexelArrays(arrays, records, map_texels(arrays, charts.pixels, margin))
    slide_into_strips(scene, texels)
    links = link_texels(scene, texels, charts.pixels, stages.next(1))
    seams, exits = find_seams(scene, texels)
    link_across_seams(links, exits)
    return TexelAtlas(texels, links, seams, charts.coverage, charts.overlap)
