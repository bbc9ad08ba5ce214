"""What every feature needs from Blender's data: arrays, units, files and change tracking."""
