"""Build the extension's zip in dist/, with its wheels for Python 3.11 and 3.13."""

import argparse
import json
import platform
import subprocess
import sys
import zipfile
from pathlib import Path

from environments import PROJECT, ROOT, tomllib

PLATFORMS = {
    "linux-x64": ["manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"],
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_14_0_arm64"],
}
"""The pip platform tags of each platform, keyed by Blender's name for that platform."""

PYTHONS = ("3.11", "3.13")

_HOSTS = {
    ("Linux", "x86_64"): "linux-x64",
    ("Windows", "AMD64"): "windows-x64",
    ("Darwin", "arm64"): "macos-arm64",
}
_PLACEHOLDER = "# scripts/build.py adds `platforms` and `wheels` here"


def _download_wheels(target: str) -> list[Path]:
    """Download the wheels of the pinned dependencies for a platform, and return their paths.

    NumPy is not among them, because a bundled copy would shadow Blender's own.
    """
    pins = [each for each in PROJECT["project"]["dependencies"] if "==" in each]
    folder = ROOT / "build" / "wheels" / target
    for python in PYTHONS:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        command += ["--only-binary=:all:", f"--python-version={python}", f"--dest={folder}"]
        command += [f"--platform={tag}" for tag in PLATFORMS[target]]
        if subprocess.run([*command, *pins], check=False).returncode:
            sys.exit(f"pip could not fetch the wheels for {target}; its message is above.")
    prefixes = tuple(pin.replace("==", "-") + "-" for pin in pins)
    return sorted(path for path in folder.glob("*.whl") if path.name.startswith(prefixes))


def _manifest_text(target: str, wheels: list[Path]) -> str:
    """Return the text of blender_manifest.toml with `platforms` and `wheels` filled in."""
    lines = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8").splitlines()
    placeholder_index = next(
        index for index, line in enumerate(lines) if line.startswith(_PLACEHOLDER)
    )
    wheel_list = json.dumps([f"./wheels/{wheel.name}" for wheel in wheels], indent=2)
    lines[placeholder_index] = f'platforms = ["{target}"]\nwheels = {wheel_list}'
    return "\n".join(lines) + "\n"


def build(target: str, folder: Path) -> Path:
    """Write the zip for the platform `target` into `folder`, atomically, and return its path."""
    wheels, package = _download_wheels(target), ROOT / "addon" / "hitscan"
    manifest = _manifest_text(target, wheels)
    path = folder / f"hitscan-{tomllib.loads(manifest)['version']}-{target}.zip"
    partial_path = path.with_suffix(".part")
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(
        partial_path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
    ) as archive:
        archive.writestr("blender_manifest.toml", manifest)
        archive.write(ROOT / "LICENSE", "LICENSE")
        for source in sorted([*package.rglob("*.py"), *package.rglob("*.cs")]):
            archive.write(source, source.relative_to(package))
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return partial_path.replace(path)


def host_platform() -> str:
    """Return Blender's name for this machine's platform, or exit if no zip is built for it."""
    host = platform.system(), platform.machine()
    return _HOSTS.get(host) or sys.exit(f"There is no zip for {' '.join(host)}: give --platform.")


def main() -> None:
    """Build the zips that the command line asks for, and print their paths and sizes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=[*PLATFORMS, "all"], help="default: this machine's")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", metavar="FOLDER")
    options = parser.parse_args()
    targets = PLATFORMS if options.platform == "all" else [options.platform or host_platform()]
    for target in targets:
        path = build(target, options.out)
        print(f"{path} ({path.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    main()
