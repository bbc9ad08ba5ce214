"""The menus that hold every command, their entries in Blender's own menus, and the pie menu."""
