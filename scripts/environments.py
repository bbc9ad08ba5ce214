"""Virtual environments for the demo, the tests and the benchmarks, made on demand in .envs/.

This module needs only the standard library. `python3 scripts/environments.py NAME` sets up the
environment NAME and prints the path of its interpreter.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (an older Python must reach this message)
    sys.exit(
        "Hitscan needs Python 3.11 or later. Install one from python.org, and run this with it."
    )

import tomllib

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))

BLENDERS = {
    "4.2": ("3.11", ["bpy==4.2.23", "numpy<2", "usd-core==26.11"]),
    "4.5": ("3.11", ["bpy==4.5.18"]),
    "5.2": ("3.13", ["bpy==5.2.6"]),
}
"""The Python version and the pip requirements of each bpy version that is tested.

Each bpy wheel exists for only one Python. The 4.2 wheel ships no pxr, so it needs usd-core.
"""

_THIS_PYTHON = "{}.{}".format(*sys.version_info)

_LIBRARIES = "libgl1 libegl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1"

NO_BPY = (
    f"Blender's bpy package exists only for Python 3.11 and 3.13, and this is {_THIS_PYTHON}.\n"
    "Install one of those beside it, from python.org or your package manager, and run this again."
)


def _stdout_of(*command: str | Path) -> str:
    """Run a command and return its stripped standard output, or "" if the command fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def find_python(version: str) -> Path | None:
    """Return the path of a Python of a version such as "3.13", or None if there is none.

    The running interpreter is tried first, then those on the PATH, then pyenv's, and then the one
    that `.ci/run` may have installed.
    """
    if version == _THIS_PYTHON:
        return Path(sys.executable)
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    candidates: list[list[str | Path]] = [[f"python{version}"], ["py", f"-{version}"]]
    candidates += [[path] for path in sorted(pyenv.glob(f"{version}.*/bin/python"))]
    candidates += [[ROOT / ".envs" / f"python{version}" / "bin" / "python"]]
    found = (_stdout_of(*each, "-c", "import sys; print(sys.executable)") for each in candidates)
    return next((Path(path) for path in found if path), None)


def default_bpy_version() -> str | None:
    """Return the bpy version, "4.5" or "5.2", whose Python is installed, or None if neither is."""
    choices = ["5.2", "4.5"] if _THIS_PYTHON == "3.13" else ["4.5", "5.2"]
    return next((each for each in choices if find_python(BLENDERS[each][0])), None)


def requirements_of(name: str) -> tuple[str, list[str]]:
    """Return the Python version and the pip requirements of the environment called `name`."""
    groups, library = PROJECT["dependency-groups"], PROJECT["project"]["dependencies"]
    if name == "lint":
        return _THIS_PYTHON, library + groups["lint"]
    if name == "core":
        return _THIS_PYTHON, library + groups["test"] + groups["peers"]
    version, blender = BLENDERS[name]
    return version, library + groups["test"] + groups["peers"] + groups["cluster"] + blender


def make_venv(base: Path, folder: Path) -> Path:
    """Create an empty virtual environment in `folder` with the Python `base`.

    Return the path of the new environment's interpreter.
    """
    if subprocess.run([base, "-m", "venv", "--clear", folder], check=False).returncode:
        sys.exit(
            "Python could not make a virtual environment. On Debian: apt-get install python3-venv"
        )
    return _interpreter(folder)


def _interpreter(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _check_bpy(python: Path) -> None:
    """Exit with advice on system libraries if the interpreter `python` cannot import bpy."""
    process = subprocess.run(
        [python, "-c", "import bpy"], capture_output=True, text=True, check=False
    )
    if process.returncode:
        reason = (process.stderr.strip().splitlines() or ["it crashed"])[-1]
        sys.exit(
            f"Blender's bpy package cannot be loaded: {reason}\n"
            f"Install the system library that it names. On Debian or Ubuntu:\n"
            f"    sudo apt-get install {_LIBRARIES}"
        )


def ensure_environment(name: str) -> Path:
    """Return the interpreter of an environment, after building it if it is missing or outdated.

    `name` is "core", "lint" or a bpy version such as "4.5".
    """
    version, requirements = requirements_of(name)
    folder = ROOT / ".envs" / name
    stamp, stamp_text = (
        folder / "requirements.txt",
        "\n".join([f"# Python {version}", *requirements]),
    )
    if stamp.exists() and stamp.read_text() == stamp_text and _interpreter(folder).exists():
        return _interpreter(folder)
    base = find_python(version)
    if base is None:
        sys.exit(
            f"bpy {name} needs Python {version}. Install it, and put python{version} on the PATH."
        )
    print(f"Setting up {folder.relative_to(ROOT)}, once only...", file=sys.stderr, flush=True)
    python = make_venv(base, folder)
    install = [python, "-m", "pip", "install", "--quiet", "--only-binary=:all:", *requirements]
    if subprocess.run(install, stdout=sys.stderr, check=False).returncode:
        shutil.rmtree(folder)
        sys.exit("pip could not install what Hitscan needs; its message is above.")
    if name in BLENDERS:
        _check_bpy(python)
    stamp.write_text(stamp_text)
    return python


def run(python: Path, *arguments: str | Path, **variables: str) -> int:
    """Run `python` with the checkout's code on its path, and return its exit status.

    `variables` are added to the process's environment.
    """
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("addon", "scripts", "tests"))
    settings = {**os.environ, "PYTHONPATH": paths, **variables}
    return subprocess.run([python, *arguments], env=settings, check=False).returncode


def run_with_blender(*arguments: str | Path) -> int:
    """Run a Python that has bpy with `arguments`, and return its exit status.

    The virtual environment is set up first if necessary.
    """
    return run(ensure_environment(default_bpy_version() or sys.exit(NO_BPY)), *arguments)


if __name__ == "__main__":
    print(ensure_environment(sys.argv[1]))
