"""Reading a scene's meshes, lights and world for lighting, and storing bakes as Blender data."""
