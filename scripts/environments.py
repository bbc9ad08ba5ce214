"""Virtual environments for the demo, the tests and the benchmarks, made on demand in .envs/.

This needs nothing but Python. `python3 scripts/environments.py NAME` prints one's interpreter.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (this is what an older Python gets to see)
    sys.exit(
        "Hitscan needs Python 3.11 or 3.13. Install one from python.org, and run this with it."
    )

import tomllib

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))

BLENDERS = {
    "4.2": ("3.11", ["bpy==4.2.23", "numpy<2", "usd-core==26.11"]),
    "4.5": ("3.11", ["bpy==4.5.18"]),
    "5.2": ("3.13", ["bpy==5.2.6"]),
}
"""Each bpy wheel that is tested, with the one Python that it exists for. 4.2 ships no pxr."""

_THIS_PYTHON = "{}.{}".format(*sys.version_info)

_LIBRARIES = "libgl1 libegl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1"

NO_BPY = (
    f"Blender's bpy package exists only for Python 3.11 and 3.13, and this is {_THIS_PYTHON}.\n"
    "Install one of those beside it, from python.org or your package manager, and run this again."
)


def _output(*command: str | Path) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def find_python(version: str) -> Path | None:
    """An interpreter of a version such as "3.13": this one, one on the PATH, or one of pyenv's."""
    if version == _THIS_PYTHON:
        return Path(sys.executable)
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    candidates: list[list[str | Path]] = [[f"python{version}"], ["py", f"-{version}"]]
    candidates += [[path] for path in sorted(pyenv.glob(f"{version}.*/bin/python"))]
    found = (_output(*each, "-c", "import sys; print(sys.executable)") for each in candidates)
    return next((Path(path) for path in found if path), None)


def usual_blender() -> str | None:
    """The bpy version that suits this machine's Pythons, if any does."""
    choices = ["5.2", "4.5"] if _THIS_PYTHON == "3.13" else ["4.5", "5.2"]
    return next((each for each in choices if find_python(BLENDERS[each][0])), None)


def _requirements(name: str) -> tuple[str, list[str]]:
    groups, library = PROJECT["dependency-groups"], PROJECT["project"]["dependencies"]
    if name == "lint":
        return _THIS_PYTHON, library + groups["lint"]
    if name == "core":
        return _THIS_PYTHON, library + groups["test"] + groups["peers"]
    version, blender = BLENDERS[name]
    return version, library + groups["test"] + groups["peers"] + groups["cluster"] + blender


def make_venv(base: Path, folder: Path) -> Path:
    """Make an empty environment, and return its interpreter."""
    if subprocess.run([base, "-m", "venv", "--clear", folder], check=False).returncode:
        sys.exit(
            "Python could not make a virtual environment. On Debian: apt-get install python3-venv"
        )
    return _interpreter(folder)


def _interpreter(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _check_bpy(python: Path) -> None:
    trial = subprocess.run(
        [python, "-c", "import bpy"], capture_output=True, text=True, check=False
    )
    if trial.returncode:
        reason = (trial.stderr.strip().splitlines() or ["it crashed"])[-1]
        sys.exit(
            f"Blender's bpy package cannot be loaded: {reason}\n"
            f"Install the system library that it names. On Debian or Ubuntu:\n"
            f"    sudo apt-get install {_LIBRARIES}"
        )


def environment(name: str) -> Path:
    """The interpreter of "core", "lint" or a bpy version, with all that it needs installed."""
    version, requirements = _requirements(name)
    folder = ROOT / ".envs" / name
    stamp, wanted = folder / "requirements.txt", "\n".join([f"# Python {version}", *requirements])
    if stamp.exists() and stamp.read_text() == wanted and _interpreter(folder).exists():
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
    stamp.write_text(wanted)
    return python


def run(python: Path, *arguments: str | Path, **variables: str) -> int:
    """Run an environment's Python on the checkout's code, and return its exit status."""
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("addon", "scripts", "tests"))
    settings = {**os.environ, "PYTHONPATH": paths, **variables}
    return subprocess.run([python, *arguments], env=settings, check=False).returncode


def run_with_blender(*arguments: str | Path) -> int:
    """Run a Python that has bpy, setting one up first if need be."""
    return run(environment(usual_blender() or sys.exit(NO_BPY)), *arguments)


if __name__ == "__main__":
    print(environment(sys.argv[1]))
