"""The menus of the commands that make and edit colliders."""

from bpy.types import Context, UILayout

from .base import CommandMenu

_CONVERT = "hitscan.convert_to_colliders"


def draw_convert(layout: UILayout, context: Context) -> None:
    """Draw the entry that fits colliders: to the selected objects, or in Edit Mode to faces."""
    text = "Fit Selected Faces" if context.mode == "EDIT_MESH" else "Convert to Colliders"
    layout.operator(_CONVERT, text=text, icon="SHADERFX")


class AddColliderMenu(CommandMenu):
    """Add a shape to the active prop"""

    bl_idname = "HITSCAN_MT_add_shape"
    bl_label = "Add Collider"

    def draw_entries(self, layout: UILayout, _context: Context) -> None:
        layout.operator_enum("hitscan.add_collider", "shape")


class VoxelsMenu(CommandMenu):
    """Make objects collide as grids of cells, and load or unload their chunks"""

    bl_idname = "HITSCAN_MT_voxels"
    bl_label = "Voxels"

    def draw_entries(self, layout: UILayout, _context: Context) -> None:
        layout.operator(_CONVERT, text="Voxelize", icon="MOD_REMESH").shape = "VOXELS"
        layout.separator()
        layout.operator("hitscan.mark_chunk", text="Toggle Chunk at Cursor")
        layout.operator("hitscan.load_chunks", text="Load All Chunks")


def _draw_editing(layout: UILayout) -> None:
    """Draw the entries that change the colliders that props already have."""
    layout.operator_menu_enum("hitscan.merge_colliders", "shape", text="Merge Into")
    layout.operator("hitscan.split_collider")
    layout.operator_menu_enum("hitscan.change_collider_shape", "shape", text="Change Shape To")
    layout.operator_menu_enum("hitscan.mirror_colliders", "axis", text="Mirror Along")
    layout.separator()
    layout.operator("hitscan.copy_colliders", icon="COPYDOWN")
    layout.operator("hitscan.copy_collision", text="Copy Profile to Selected")
    layout.operator("hitscan.join")
    layout.separator()
    layout.operator("hitscan.make_colliders_single_user", icon="UNLINKED")
    layout.operator("hitscan.share_colliders", icon="LINKED")


class CollidersMenu(CommandMenu):
    """Make, edit and remove the colliders of the selection"""

    bl_idname = "HITSCAN_MT_colliders"
    bl_label = "Colliders"

    def draw_entries(self, layout: UILayout, context: Context) -> None:
        draw_convert(layout, context)
        layout.operator_menu_enum(_CONVERT, "shape", text="Fit Shape")
        layout.menu(AddColliderMenu.bl_idname)
        if context.mode != "EDIT_MESH":
            layout.operator(_CONVERT, text="Make Hitboxes", icon="BONE_DATA").per = "BONE"
            layout.operator("hitscan.adopt_colliders", icon="IMPORT")
            layout.menu(VoxelsMenu.bl_idname)
            layout.separator()
            _draw_editing(layout)
            layout.separator()
            layout.operator("hitscan.remove_colliders", icon="X")
        layout.separator()
        layout.prop(context.scene.hitscan, "show_colliders")
        layout.prop(context.scene.hitscan, "show_solid", text="Draw Solid")


CLASSES = (AddColliderMenu, VoxelsMenu, CollidersMenu)
