"""Conversion between Blender's data and the core. Importing this package loads none of its modules.

The folders import in one direction, lowest first: `common`, `voxels`, `colliders`, `channels`,
`sync`, `assets`, and then `traces`, `physics`, `checks`, `export` and `lighting`, which do not
import each other. A *prop* is an object that collides, and a *collider* is a child object that
gives its prop one simple collision shape.
"""
