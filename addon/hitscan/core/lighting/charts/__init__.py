"""Charts: the connected pieces of a mesh that lie flat in a lightmap, each with a box of texels.

Blender groups the faces and packs the boxes. These modules do what lies between, in NumPy alone.
"""
