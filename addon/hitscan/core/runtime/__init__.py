"""The machinery under the kernels: compiler options, their cache, threads and SIMD."""

from ...errors import SetupError

try:
    from . import pipeline  # noqa: F401 (it needs more of Numba than any other module)
except (AttributeError, ImportError, OSError) as error:
    raise SetupError(
        "Hitscan cannot load Numba. Update Blender to the latest release of its series, since "
        "early 4.2 installs libraries for the wrong Python, and install Hitscan again. If that "
        "does not help, another extension has replaced Numba or llvmlite with a version that "
        f"does not fit. The error was: {error.__context__ or error}"
    ) from error
