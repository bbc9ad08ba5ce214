"""Meshes that are meant as convex hulls, as a UCX is, and what is wrong with them."""

from collections.abc import Iterator

import numpy as np

from ...fitting.foreign_pieces import alike_edges, edges_of, loose_pieces
from ...fitting.foreign_shapes import dents
from ...fitting.hulls import fit_hull
from ...fitting.surfaces import Surface, welded
from ...runtime.arrays import Array
from ...settings import MIN_THICKNESS
from ..findings import Finding, around


def _rims(piece: Surface) -> Array:
    """The edges that have one face, as pairs of points. A flat piece may have them."""
    points, triangles = welded(piece)
    edges = edges_of(triangles[(np.diff(np.sort(triangles)) > 0).all(axis=1)])
    thickness = (
        np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[-1] if len(points) > 3 else 0
    )
    rims: Array = points[edges[(alike_edges(edges)[1] == 1) & (thickness > MIN_THICKNESS)]]
    return rims


def hull_faults(name: str, surface: Surface, *, in_pieces: bool) -> Iterator[Finding]:
    """At most one of each kind, for a surface in the world. Its loose pieces may be a hull each."""
    found: dict[str, list[Finding]] = {"concave_hull": [], "open_hull": []}
    for piece in map(Surface._make, loose_pieces(*surface) if in_pieces else [surface]):
        if not len(piece.triangles):
            continue
        corners, depths = dents(piece, fit_hull(piece.points))
        if len(depths):
            message = f"'{name}' is not convex, so an engine fills its hollows"
            found["concave_hull"].append(
                Finding(
                    "concave_hull",
                    message,
                    (name,),
                    amount=depths.max(),
                    triangles=corners,
                    **around(corners),
                )
            )
        if len(rims := _rims(piece)):
            message = f"'{name}' is not closed: {len(rims):,} of its edges have one face"
            fan = np.concatenate(
                [rims, np.broadcast_to(rims.mean(axis=(0, 1)), (len(rims), 1, 3))], axis=1
            )
            found["open_hull"].append(
                Finding(
                    "open_hull", message, (name,), amount=len(rims), triangles=fan, **around(rims)
                )
            )
    return (max(each, key=lambda finding: finding.amount) for each in found.values() if each)
