"""The program that a `CompilerPool` starts: `compiler_child.py PACKAGE QUEUE NICENESS`.

Cached kernels name their modules, so the package is imported under the name that the parent knows
it by, such as `bl_ext.user_default.hitscan`.
"""

import gc
import importlib
import os
import sys
from pathlib import Path
from types import ModuleType


def _import_core(package: str) -> tuple[ModuleType, ModuleType]:
    """Import all kernels under the name `package`. Return the modules `cache` and `precompile`."""
    parts = package.split(".")
    for length in range(1, len(parts) + 1):
        module = ModuleType(".".join(parts[:length]))
        module.__path__ = [str(Path(__file__).parents[2])]
        sys.modules[module.__name__] = module
    importlib.import_module(f"{package}.core.lighting")  # which the rest of the core does not
    runtime = f"{package}.core.runtime"
    return sys.modules[f"{runtime}.cache"], importlib.import_module(f"{runtime}.precompile")


def main(package: str, queue: str, niceness: str) -> None:
    """Compile the features that the file `queue` lists into the cache, its last line first."""
    if sys.platform != "win32":
        os.nice(int(niceness))
    gc.disable()
    cache, precompile = _import_core(package)

    def read_requests() -> list[list[str]]:
        return [line.split(",") for line in reversed(Path(queue).read_text("ascii").splitlines())]

    if cache.is_writable():  # or else no other process would find them
        precompile.compile_requests(read_requests)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # freeing the compiler's objects would keep the parent waiting
