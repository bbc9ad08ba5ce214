"""The program that `precompile` starts: `precompile_child.py PACKAGE FEATURE`.

Cached kernels name their modules, so the package is imported under the name that the parent knows
it by, such as `bl_ext.user_default.hitscan`.
"""

import importlib
import sys
from pathlib import Path
from types import ModuleType


def main(package: str, feature: str) -> None:
    """Import the core under the name `package`, and compile one feature into the cache."""
    parts = package.split(".")
    for length in range(1, len(parts) + 1):
        module = ModuleType(".".join(parts[:length]))
        module.__path__ = [str(Path(__file__).parents[2])]
        sys.modules[module.__name__] = module
    importlib.import_module(f"{package}.core.lighting")  # which the rest of the core does not
    for kernel in importlib.import_module(f"{package}.core.runtime.compiler").kernels_of(feature):
        kernel.prepare()


if __name__ == "__main__":
    main(*sys.argv[1:])
