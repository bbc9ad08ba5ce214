"""Run Windows's Python under Wine, with bpy and this checkout: `python3 scripts/wine.py ARGUMENTS`.

    python3 scripts/wine.py -m hitscan colliders prop.obj --out fitted.blend

The first run installs Windows's Python from conda-forge, which needs micromamba, and the Windows
wheels of the project's pins, all in .envs/wine. As root on Debian, it also installs Wine itself.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from environments import ROOT, requirements_of

FOLDER = ROOT / ".envs" / "wine"

_BPY = "4.5"
_FOR_WINDOWS = ["colorama"]
"""What pytest needs on Windows alone. pip would judge that by the system that it runs on."""

_PYTHON, _PREFIX = FOLDER / "python", FOLDER / "prefix"
_QUIET = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
_SERVER_IDLE_SECONDS = 10


def _windows_path(path: Path) -> str:
    """Return the path by which a Windows program finds a file. Wine's drive Z: is the root."""
    return str(PureWindowsPath("Z:/", *path.resolve().parts[1:]))


def _variables() -> dict[str, str]:
    """Return the environment for Wine and the Python in it."""
    sources = (ROOT / folder for folder in ("addon", "scripts", "tests"))
    # With its debugger, Wine would end a program that crashes with status 0.
    disabled = ["winedbg.exe=d", "mscoree,mshtml=d", os.environ.get("WINEDLLOVERRIDES", "")]
    return os.environ | {
        "WINEPREFIX": str(_PREFIX.resolve()),
        "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
        "WINEDLLOVERRIDES": ";".join(disabled),
        "WINEPATH": ";".join(map(_windows_path, (_PYTHON, _PYTHON / "Library/bin"))),
        "LC_ALL": "C.UTF-8",  # for file names. Windows programs still get code page 1252
        "PYTHONPATH": ";".join(map(_windows_path, sources)),
        "PYTHONPYCACHEPREFIX": _windows_path(FOLDER / "bytecode"),  # it holds Windows's paths
    }


def _set_up(*command: str | Path, variables: dict[str, str] | None = None) -> None:
    """Run one step of the installation, and exit with its output if it fails."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:  # Wine would hold a pipe open
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        if subprocess.run(command, env=variables, check=False, **streams).returncode:
            log.seek(0)
            sys.exit(f"{log.read()[-2000:]}\nSetting up Wine failed in {command[0]}.")


def _install_wine() -> None:
    """Install the system's own Wine, or exit with a message if that cannot be done here."""
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit("Install Wine 8 or later, or run this as root on Debian.")
    apt = ["apt-get", "--yes", "--quiet=2", "--no-install-recommends"]
    variables = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    _set_up(*apt, "update", variables=variables)
    _set_up(*apt, "install", "wine", "wine64", variables=variables)


def install() -> None:
    """Install Wine, Windows's Python and its packages, unless they are there and up to date."""
    if not shutil.which("wine"):
        _install_wine()
    version, wheels = requirements_of(_BPY)
    programs, wheels = [f"python={version}", "nodejs"], [*wheels, *_FOR_WINDOWS]
    stamp, stamp_text = FOLDER / "requirements.txt", "\n".join([*programs, *wheels])
    if stamp.exists() and stamp.read_text() == stamp_text:
        return
    if not shutil.which("micromamba"):
        sys.exit("Install micromamba, which fetches Windows's Python from conda-forge.")
    print(f"Setting up {FOLDER.relative_to(ROOT)}, once only...", file=sys.stderr, flush=True)
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    _set_up(
        *("micromamba", "create", "--quiet", "--yes", "--prefix", _PYTHON, "--platform=win-64"),
        *("--channel=conda-forge", *programs),
    )
    _set_up(
        *(sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"),
        *("--platform=win_amd64", f"--python-version={version}"),
        *("--target", _PYTHON / "Lib/site-packages", *wheels),
    )
    _set_up("wine", "winecfg", "-v", "win10", variables=_variables())
    _set_up("wineserver", "--wait", variables=_variables())
    stamp.write_text(stamp_text)


def run(arguments: Sequence[str]) -> int:
    """Run Windows's Python with `arguments` and no input, and return its exit status."""
    install()
    variables = _variables()
    # Wine's services would inherit the pipes below and never close them, so they start first.
    for command in (["wineserver", f"-p{_SERVER_IDLE_SECONDS}"], ["wine", "cmd", "/c", "exit"]):
        subprocess.run(command, env=variables, check=False, **_QUIET)
    # Under Wine, Python cannot start with some kinds of file as its streams, so it gets pipes.
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as output,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=sys.stderr) as errors,
    ):
        command = ["wine", str(_PYTHON / "python.exe"), *arguments]
        streams = {"input": b"", "stdout": output.stdin, "stderr": errors.stdin}
        return subprocess.run(command, env=variables, check=False, **streams).returncode


def run_tests(arguments: Sequence[str]) -> int:
    """Run pytest under Wine, and return 0 only if it reached its end and no test failed."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        status = run(["-m", "pytest", f"--junitxml={_windows_path(report)}", *arguments])
        return status or verdict_of(report)


def verdict_of(report: Path) -> int:
    """Return 0 if pytest wrote a JUnit report with no failure, and otherwise 1.

    Wine's exit status cannot be trusted alone, since it is 0 after some crashes.
    """
    if not report.exists():
        print("pytest did not reach its end under Wine.", file=sys.stderr)
        return 1
    return int(any(each.tag in {"failure", "error"} for each in ElementTree.parse(report).iter()))


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:]))
