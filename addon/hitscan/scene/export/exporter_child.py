"""The program that an `ExporterProcess` starts, in Blender or in a Python that has bpy.

Pickles name their classes' modules, so the package is imported under the name that the parent knows
it by, such as `bl_ext.user_default.hitscan`.
"""

import importlib
import os
import pickle
import sys
from pathlib import Path
from types import ModuleType


def main() -> None:
    """Import Hitscan as the first message on standard input says, and answer the later ones."""
    importlib.import_module("bpy")  # first, since the parent's path leads to another `bpy`
    with os.fdopen(0, "rb", closefd=False) as requests:
        package, sys.path[:], folder = pickle.load(requests)
        parts = package.split(".")
        for length in range(1, len(parts) + 1):
            module = ModuleType(".".join(parts[:length]))
            module.__path__ = [str(Path(__file__).parents[2])]
            sys.modules.setdefault(module.__name__, module)
        importlib.import_module(f"{package}.scene.export.exporter_process").serve(requests, folder)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # bpy may hang as Python ends
