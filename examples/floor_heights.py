"""Give every object a box collider, then drop a trace on each object's origin from above.

blender --background level.blend --python-exit-code 1 --python floor_heights.py
"""

import bpy

scene = bpy.context.scene

bpy.ops.object.select_all(action="SELECT")
bpy.ops.hitscan.convert_to_colliders(shape="BOX")

world = scene.hitscan.world()  # in metres, and up to date
Ray = scene.hitscan.core.Ray  # `hitscan.core`, wherever Blender installed it

for body in world.bodies:
    x, y, z = body.position
    if hit := world.raycast(Ray((x, y, z + 100), (0, 0, -1))):
        print(f"above {body.name}: {hit.component} at z = {hit.point[2]:.3f} m")
