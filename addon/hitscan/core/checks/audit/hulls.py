"""Meshes that are meant as convex hulls, as a UCX is, and what is wrong with them."""

from collections.abc import Iterator

import numpy as np

from ...fitting.foreign_pieces import loose_pieces
from ...fitting.foreign_shapes import dents
from ...fitting.hulls import fit_hull
from ...fitting.surfaces import Surface, welded
from ...geometry.edges import alike_edges, edges_of
from ...runtime.arrays import Array
from ...settings import MIN_THICKNESS
from ..findings import Finding, around


def _rims(piece: Surface) -> Array:
    """The edges that have one face, as pairs of points. A flat piece may have them."""
    points, triangles = welded(piece)
    edges = edges_of(triangles[(np.diff(np.sort(triangles)) > 0).all(axis=1)])
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    is_solid = len(points) > 3 and spreads[-1] > MIN_THICKNESS
    rims: Array = points[edges[(alike_edges(edges)[1] == 1) & is_solid]]
    return rims


def _concave(name: str, piece: Surface) -> Finding | None:
    corners, depths = dents(piece, fit_hull(piece.points))
    if not len(depths):
        return None
    message = f"'{name}' is not convex, so an engine fills its hollows"
    return Finding(
        "concave_hull", message, (name,), amount=depths.max(), triangles=corners, **around(corners)
    )


def _open(name: str, piece: Surface) -> Finding | None:
    if not len(rims := _rims(piece)):
        return None
    message = f"'{name}' is not closed: {len(rims):,} of its edges have one face"
    fan = np.insert(rims, 2, rims.mean(axis=(0, 1)), axis=1)
    return Finding("open_hull", message, (name,), amount=len(rims), triangles=fan, **around(rims))


def hull_faults(name: str, surface: Surface, *, in_pieces: bool) -> Iterator[Finding]:
    """At most one of each kind, for a surface in the world. Its loose pieces may be a hull each."""
    pieces = [*map(Surface._make, loose_pieces(*surface))] if in_pieces else [surface]
    for fault_of in (_concave, _open):
        faults = (fault_of(name, piece) for piece in pieces if len(piece.triangles))
        if worst := max(filter(None, faults), key=lambda each: each.amount, default=None):
            yield worst
