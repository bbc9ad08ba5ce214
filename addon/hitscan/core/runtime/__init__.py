"""The machinery under the kernels: compiler options, their cache, threads and SIMD."""

from ...errors import SetupError

try:
    import numba  # noqa: F401
except (ImportError, OSError) as error:
    raise SetupError(
        f"Hitscan cannot load Numba ({error}). Install Hitscan again. If that does not help, "
        "another extension has replaced Numba or llvmlite with a version that does not fit."
    ) from error
