"""Baking a lightmap, which unwraps in Edit Mode, with a tool that only Object Mode has."""

import bpy


def play(user):
    bpy.ops.object.light_add(type="SUN")
    bpy.ops.mesh.primitive_monkey_add(location=(3, 0, 0))
    settings = bpy.context.scene.hitscan.lightmap
    settings.texel_density = settings.samples = 2
    yield from user.choose_tool("hitscan.trace_tool")
    for mode in ("EDIT", "OBJECT"):
        with user.in_viewport():
            bpy.ops.object.mode_set(mode=mode)
        yield from user.settle(3)
    with user.in_viewport():
        bpy.ops.hitscan.bake_lightmap("INVOKE_DEFAULT", True)
    yield from user.wait_for_rest()
    user.record["tool"] = bpy.context.workspace.tools.from_space_view3d_mode("OBJECT").idname
    user.record["uv maps"] = bpy.data.objects["Suzanne"].data.uv_layers.keys()
    user.record["shows colliders"] = bpy.context.scene.hitscan.show_colliders
