"""Importing a package's modules on first use, so that starting Blender does not load the core."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType


def submodule_importer(package: str) -> Callable[[str], ModuleType]:
    """Return a `__getattr__` for a package that imports any module named in its `__all__`."""

    def import_submodule(name: str) -> ModuleType:
        if name not in sys.modules[package].__all__:
            raise AttributeError(name)
        return importlib.import_module(f".{name}", package)

    return import_submodule
