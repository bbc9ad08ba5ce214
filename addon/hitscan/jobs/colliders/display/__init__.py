"""The triangles of the colliders that a viewport shows, kept in step with the scene.

They are read from the colliders alone, and not from the scene's world. So drawing them needs no
kernel, and never reads a prop's own mesh.
"""

from .view import SolidView

__all__ = ["SolidView"]
