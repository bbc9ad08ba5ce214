"""Build the extension's zip in dist/, or a repository that Blender installs and updates it from."""

import argparse
import hashlib
import json
import platform
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from environments import PROJECT, ROOT, tomllib
from support import repository

PLATFORMS = {
    "linux-x64": ["manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"],
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_14_0_arm64"],
}
"""The pip platform tags of each platform, keyed by Blender's name for that platform."""

PYTHONS = ("3.11", "3.13")
"""The Pythons in blender.org's builds of Blender. The default zip has the wheels for both."""

DISTRIBUTION_PYTHONS = ("3.12", "3.14")
"""The other Pythons on which a Linux distribution may run Blender. Each has a zip of its own."""

_HOSTS = {
    ("Linux", "x86_64"): "linux-x64",
    ("Windows", "AMD64"): "windows-x64",
    ("Darwin", "arm64"): "macos-arm64",
}
_PLACEHOLDER = "# scripts/build.py adds `platforms` and `wheels` here"


def _download_wheels(target: str, python: str) -> list[Path]:
    """Return the wheels of the pinned dependencies for a platform and a Python, downloaded once.

    NumPy is not among them, because a bundled copy would shadow Blender's own. The folder is named
    by a hash of what pip is asked for and appears only when complete, so it holds no stale wheel.
    """
    request = ["--no-deps", "--only-binary=:all:", f"--python-version={python}"]
    request += [f"--platform={tag}" for tag in PLATFORMS[target]]
    request += [each for each in PROJECT["project"]["dependencies"] if "==" in each]
    digest = hashlib.sha256(" ".join(request).encode()).hexdigest()[:12]
    folder = ROOT / "build" / "wheels" / f"{target}-{python}-{digest}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "wheels")
            command = [sys.executable, "-m", "pip", "download", "--quiet", f"--dest={draft}"]
            if subprocess.run([*command, *request], check=False).returncode:
                sys.exit(
                    f"pip could not fetch the wheels for {target} and Python {python}; "
                    "its message is above."
                )
            if not folder.exists():  # another build may have fetched them meanwhile
                draft.rename(folder)
    return list(folder.glob("*.whl"))


def _pythons_served(python: str | None) -> tuple[str, ...]:
    """Return all the Pythons that the zip for `python` has wheels for. None is the default zip."""
    return PYTHONS if python is None or python in PYTHONS else (python,)


def _manifest_text(target: str, wheels: list[Path]) -> str:
    """Return the text of blender_manifest.toml with `platforms` and `wheels` filled in."""
    lines = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8").splitlines()
    placeholder_index = next(
        index for index, line in enumerate(lines) if line.startswith(_PLACEHOLDER)
    )
    wheel_list = json.dumps([f"./wheels/{wheel.name}" for wheel in wheels], indent=2)
    lines[placeholder_index] = f'platforms = ["{target}"]\nwheels = {wheel_list}'
    return "\n".join(lines) + "\n"


def _package_files(package: Path) -> list[Path]:
    """Return the package's files of every kind, except Python's caches and hidden files."""
    found = (each for each in package.rglob("[!.]*") if each.is_file())
    return sorted(each for each in found if "__pycache__" not in each.relative_to(package).parts)


def build(target: str, folder: Path, python: str | None = None) -> Path:
    """Write the zip for the platform `target` into `folder`, atomically, and return its path.

    `python` is the version of the Python that Blender runs on, or None for blender.org's builds.
    """
    pythons, package = _pythons_served(python), ROOT / "addon" / "hitscan"
    by_name = {wheel.name: wheel for each in pythons for wheel in _download_wheels(target, each)}
    wheels = [by_name[name] for name in sorted(by_name)]
    manifest = _manifest_text(target, wheels)
    variant = target if pythons == PYTHONS else f"{target}-python{python}"
    path = folder / f"hitscan-{tomllib.loads(manifest)['version']}-{variant}.zip"
    partial_path = path.with_suffix(".part")
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(
        partial_path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
    ) as archive:
        archive.writestr("blender_manifest.toml", manifest)
        archive.write(ROOT / "LICENSE", "LICENSE")
        for source in _package_files(package):
            archive.write(source, source.relative_to(package))
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return partial_path.replace(path)


def host_platform() -> str:
    """Return Blender's name for this machine's platform, or exit if no zip is built for it."""
    host = platform.system(), platform.machine()
    return _HOSTS.get(host) or sys.exit(f"There is no zip for {' '.join(host)}: give --platform.")


def _parse_options() -> argparse.Namespace:
    """Return the command line's options."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--platform",
        choices=[*PLATFORMS, "all"],
        help="default: this machine's; Linux for a distribution's Python; all for a repository",
    )
    parser.add_argument(
        "--python",
        choices=sorted(PYTHONS + DISTRIBUTION_PYTHONS),
        help="the Python that a Linux distribution's Blender runs on. "
        f"The default zip is for {' and '.join(PYTHONS)}",
    )
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--out", type=Path, default=ROOT / "dist", metavar="FOLDER")
    place.add_argument(
        "--repository",
        type=Path,
        metavar="FOLDER",
        help=f"write the zip for every platform and Python, and their {repository.INDEX_NAME}",
    )
    return parser.parse_args()


def _zips_asked_for(options: argparse.Namespace) -> list[tuple[str, str | None]]:
    """Return the platform and the Python of each zip that the command line asks for."""
    chosen = options.platform
    if chosen is None and options.python in DISTRIBUTION_PYTHONS:
        chosen = "linux-x64"
    elif chosen is None:
        chosen = "all" if options.repository else host_platform()
    targets = list(PLATFORMS) if chosen == "all" else [chosen]
    zips = [(target, options.python) for target in targets]
    if options.repository and options.python is None and "linux-x64" in targets:
        zips += [("linux-x64", python) for python in DISTRIBUTION_PYTHONS]
    return zips


def main() -> None:
    """Build the zips that the command line asks for, and print their paths and sizes."""
    options = _parse_options()
    folder, built = options.repository or options.out, {}
    index = options.repository and repository.read_index(folder)
    for target, python in _zips_asked_for(options):
        path = build(target, folder, python)
        built[path] = _pythons_served(python)
        print(f"{path} ({path.stat().st_size / 1e6:.0f} MB)")
    if index:
        entries = [repository.index_entry(path, pythons) for path, pythons in built.items()]
        print(repository.write_index(folder, index, entries))


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"The build failed: {error}")
