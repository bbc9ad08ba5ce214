"""What a batch's child process does besides its command, once Blender is loaded."""

import os
import tempfile
from pathlib import Path

from ...core import lighting  # noqa: F401 (its kernels are known only once it is imported)
from ...core.runtime import cache
from ...core.runtime.compiler import kernels_of
from ...core.runtime.threads import set_thread_count
from ...scene.common.dependencies import external_files
from ..common.features import Features

__all__ = ["compile_features", "external_files", "set_thread_count"]


def compile_features(features: Features, spare_cache: str) -> dict[str, str]:
    """Compile the features' kernels into the cache, or into `spare_cache` if it is unwritable.

    Return the environment variables with which other processes find the kernels.
    """
    kernels = [each for feature in features for each in kernels_of(feature)]
    variables = {}
    is_temporary = Path(tempfile.gettempdir()) in cache.folder().parents
    if is_temporary and not all(each.is_compiled for each in kernels):
        variables[cache.FOLDER_VARIABLE] = spare_cache
        os.environ.update(variables)
        cache.folder.cache_clear()
    for kernel in kernels:
        if not kernel.is_compiled:
            kernel.prepare()
    return variables
