"""What Godot needs beside a glTF file: collision layers, an import script, and a level's scene."""
