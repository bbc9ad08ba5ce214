"""Checking meshes that are meant as convex hulls, such as a UCX, for hollows and open edges."""

from collections.abc import Iterator

import numpy as np

from ...fitting.hulls import fit_hull
from ...fitting.imported_pieces import split_collision_mesh
from ...fitting.imported_shapes import find_dents
from ...fitting.surfaces import TriangleSurface, weld
from ...geometry.edges import triangle_edges, undirected_edge_ids
from ...runtime.arrays import Array
from ...settings import MIN_THICKNESS
from ..findings import Finding, framing_of


def _boundary_edges(piece: TriangleSurface) -> Array:
    """Return the end points of each edge that has only one face; none if the piece is flat."""
    points, triangles = weld(piece)
    edges = triangle_edges(triangles[(np.diff(np.sort(triangles)) > 0).all(axis=1)])
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    is_solid = len(points) > 3 and spreads[-1] > MIN_THICKNESS
    boundary: Array = points[edges[(undirected_edge_ids(edges)[1] == 1) & is_solid]]
    return boundary


def _concavity_finding(name: str, piece: TriangleSurface) -> Finding | None:
    """Return the finding that a piece is not convex, or None if it is."""
    corners, depths = find_dents(piece, fit_hull(piece.points))
    if not len(depths):
        return None
    message = f"'{name}' is not convex, so an engine fills its hollows"
    return Finding(
        "concave_hull",
        message,
        (name,),
        amount=depths.max(),
        triangles=corners,
        **framing_of(corners),
    )


def _open_finding(name: str, piece: TriangleSurface) -> Finding | None:
    """Return the finding that a piece is not closed, or None if it is."""
    if not len(boundary := _boundary_edges(piece)):
        return None
    message = f"'{name}' is not closed: {len(boundary):,} of its edges have one face"
    fan = np.insert(boundary, 2, boundary.mean(axis=(0, 1)), axis=1)
    return Finding(
        "open_hull", message, (name,), amount=len(boundary), triangles=fan, **framing_of(boundary)
    )


def check_hull_mesh(name: str, surface: TriangleSurface, *, in_pieces: bool) -> Iterator[Finding]:
    """Yield at most one "concave_hull" and one "open_hull" finding for a world-space hull mesh.

    If `in_pieces`, each loose piece is checked as a hull of its own, and the worst is reported.
    """
    pieces = (
        [*map(TriangleSurface._make, split_collision_mesh(*surface))] if in_pieces else [surface]
    )
    for check in (_concavity_finding, _open_finding):
        findings = (check(name, piece) for piece in pieces if len(piece.triangles))
        if worst := max(filter(None, findings), key=lambda each: each.amount, default=None):
            yield worst
