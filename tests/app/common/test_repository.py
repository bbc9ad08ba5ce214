"""The zips that `scripts/build.py` writes, and its repository as the real Blender uses it."""

import functools
import http.server
import json
import shutil
import subprocess
import sys
import threading
import tomllib
import zipfile

import pytest

import hitscan
from blender import blender_info
from environments import ROOT
from support.installed import Installation

VERSION, NEXT_VERSION = hitscan.__version__, "99.0.0"

ZIPS = {
    "linux-x64": ["cp311", "cp313"],
    "windows-x64": ["cp311", "cp313"],
    "macos-arm64": ["cp311", "cp313"],
    "linux-x64-python3.12": ["cp312"],
    "linux-x64-python3.14": ["cp314"],
}

LOAD_THE_CORE = """
import bpy, bl_ext.studio.hitscan as package
print("Loaded", package.__version__, bpy.context.scene.hitscan.core.World.__name__)
"""


def build(checkout, *arguments):
    command = [sys.executable, checkout / "scripts/build.py", *arguments]
    subprocess.run(command, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    build(ROOT, "--repository", folder)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("variant", ZIPS)
def test_each_zip_is_valid_and_has_the_wheels_for_its_pythons(blender, repository, variant):
    path = repository / f"hitscan-{VERSION}-{variant}.zip"
    done = blender.run("--command", "extension", "validate", path)
    assert (done.returncode, "Success" in done.stdout) == (0, True)
    with zipfile.ZipFile(path) as archive:
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
        package = ROOT / "addon" / "hitscan"
        files = [each for each in package.rglob("*.*") if each.suffix != ".pyc"]
        assert {
            "formats/export/HitscanColliders.cs",
            *(each.relative_to(package).as_posix() for each in files if each.name[0] != "."),
            *(each[2:] for each in manifest["wheels"]),
        } <= set(archive.namelist())
    wheels = sorted(
        tuple(each.removeprefix("./wheels/").split("-")[0:3:2]) for each in manifest["wheels"]
    )
    for_every_python = [("coacd", "cp39"), ("filelock", "py3")]
    for_each_python = [
        (name, python)
        for name in ("chardet", "llvmlite", "manifold3d", "numba")
        for python in ZIPS[variant]
    ]
    assert wheels == sorted(for_every_python + for_each_python)
    assert (manifest["platforms"], manifest["version"]) == ([variant.split("-python")[0]], VERSION)
    assert manifest["copyright"]


def test_the_manual_names_the_oldest_macos_that_the_wheels_allow(repository):
    with zipfile.ZipFile(repository / f"hitscan-{VERSION}-macos-arm64.zip") as archive:
        tags = [name.partition("macosx_")[2] for name in archive.namelist() if "macosx_" in name]
    oldest = max(int(tag.partition("_")[0]) for tag in tags)
    assert f"macOS {oldest} or later" in (ROOT / "docs/limits.md").read_text()


def test_the_index_is_the_one_that_blender_would_write(blender, repository, tmp_path):
    for path in repository.glob("*.zip"):
        (tmp_path / path.name).symlink_to(path)
    blender.run("--command", "extension", "server-generate", "--repo-dir", tmp_path)
    ours, theirs = (
        {each["archive_url"]: each for each in json.loads(path.read_text())["data"]}
        for path in (repository / "index.json", tmp_path / "index.json")
    )
    assert (len(ours), ours) == (len(ZIPS), theirs)


@pytest.fixture
def served(tmp_path):
    """An empty folder, and the URL on loopback of the index in it."""
    folder = tmp_path / "served"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        yield folder, f"http://127.0.0.1:{server.server_port}/index.json"
        server.shutdown()
        thread.join()
    shutil.rmtree(tmp_path)


def checkout_of_next_version(folder):
    for name in ("addon", "scripts"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "blender_manifest.toml", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "build").symlink_to(ROOT / "build")
    for path in (folder / "blender_manifest.toml", folder / "addon/hitscan/__init__.py"):
        path.write_text(path.read_text().replace(f'"{VERSION}"', f'"{NEXT_VERSION}"'))
    return folder


@pytest.mark.short
def test_blender_installs_and_updates_from_one_url(repository, served, tmp_path):
    (folder, url), blender = served, Installation(tmp_path, None)
    shutil.copytree(repository, folder)

    def extension(*arguments):
        done = blender.run("--online-mode", "--command", "extension", *arguments, no_proxy="*")
        assert done.returncode == 0, done.stdout + done.stderr

    def loaded():
        return blender.run("--background", "--python-expr", LOAD_THE_CORE).stdout

    extension("repo-add", "--clear-all", "--url", url, "studio")
    extension("install", "--sync", "--enable", "hitscan")
    assert f"Loaded {VERSION} World" in loaded()

    checkout = checkout_of_next_version(tmp_path / "next")
    only_ours = "--platform", "linux-x64", "--python", blender_info().python
    build(checkout, "--repository", folder, *only_ours)
    extension("update", "--sync")
    assert f"Loaded {NEXT_VERSION} World" in loaded()
    versions = [each["version"] for each in json.loads((folder / "index.json").read_text())["data"]]
    assert sorted(versions) == [VERSION] * (len(ZIPS) - 1) + [NEXT_VERSION]
