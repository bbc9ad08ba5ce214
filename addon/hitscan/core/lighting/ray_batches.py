"""The closest hits of a batch of rays in a lighting scene, for code that is not compiled."""

import numpy as np

from ..geometry.vectors import put, row
from ..runtime.arrays import Array, DoubleRows
from ..runtime.compiler import kernel
from ..runtime.records import Double3, Record, RecordArray
from .scene import DIFFUSE_RAY, LightingScene, LightingSceneArrays
from .scene_rays import closest_hit
from .surface_points import run_in_chunks


class SegmentHit(Record):
    """Where a segment first meets a surface."""

    t: float
    """The fraction of the segment that lies before the hit, or infinity if there is none."""
    normal: Double3
    """The triangle's unit normal, flipped to face the ray."""
    is_back_face: bool


@kernel("lighting")
def _cast_segments(
    scene: LightingSceneArrays, starts: DoubleRows, steps: DoubleRows, hits: RecordArray[SegmentHit]
) -> None:
    """Write into `hits` the closest hit of the segment from each start to start + step."""
    for index in range(len(hits)):
        hit = closest_hit(scene, DIFFUSE_RAY, row(starts, index), row(steps, index), 1.0)
        hits[index].t, hits[index].is_back_face = hit.t, hit.is_back_face
        put(hits[index].normal, hit.normal)


def cast_segments(stage: LightingScene, starts: Array, steps: Array) -> RecordArray[SegmentHit]:
    """Return the closest hit of each segment from a start to start + step, as bounced rays see it.

    The arguments are broadcast against each other, and the result is flat.
    """
    starts, steps = (
        np.array(each, float, order="C").reshape(-1, 3)
        for each in np.broadcast_arrays(starts, steps)
    )
    arrays, hits = stage.arrays(), SegmentHit.zeros(len(starts))
    _cast_segments.prepare()
    run_in_chunks(
        len(hits), 1, lambda chunk: _cast_segments(arrays, starts[chunk], steps[chunk], hits[chunk])
    )
    return hits
