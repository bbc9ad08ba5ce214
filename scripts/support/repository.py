"""The index.json of a static extension repository, from which Blender installs and updates.

This module needs only the standard library.
"""

import hashlib
import json
import sys
import tomllib
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

INDEX_NAME = "index.json"

_IDENTITY = "id", "platforms", "python_versions"
"""The fields of an entry that say which extension it is, and which Blenders it is for."""


def index_entry(archive: Path, pythons: Sequence[str]) -> dict[str, Any]:
    """Return the index's entry for a zip that lies beside the index, and has wheels for `pythons`.

    An entry is the zip's manifest without its wheels, and with the zip's address, size and hash.
    """
    with zipfile.ZipFile(archive) as content:
        entry = tomllib.loads(content.read("blender_manifest.toml").decode())
    del entry["wheels"]
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return entry | {
        "python_versions": list(pythons),
        "archive_url": f"./{archive.name}",
        "archive_size": archive.stat().st_size,
        "archive_hash": f"sha256:{digest}",
    }


def read_index(folder: Path) -> dict[str, Any]:
    """Return the index in `folder`, or an empty index if there is none. Exit if it is damaged."""
    path = folder / INDEX_NAME
    if not path.exists():
        return {"version": "v1", "blocklist": [], "data": []}
    try:
        index = json.loads(path.read_bytes())
        index["data"] = [{**entry} for entry in index["data"]]
    except (ValueError, KeyError, TypeError):
        sys.exit(f"{path} is not the index of an extension repository. Move it, or delete it.")
    return index


def write_index(folder: Path, index: dict[str, Any], entries: list[dict[str, Any]]) -> Path:
    """Write `index` into `folder`, atomically, with `entries` added, and return the file's path.

    Each entry replaces any for the same extension, platforms and Pythons. All others are kept.
    """
    replaced = [[*map(entry.get, _IDENTITY)] for entry in entries]
    kept = [entry for entry in index["data"] if [*map(entry.get, _IDENTITY)] not in replaced]
    # A Blender that ignores `python_versions` takes the first entry for its platform. That must be
    # the zip for blender.org's builds, which has the most Pythons.
    listed = sorted(kept + entries, key=lambda entry: -len(entry.get("python_versions", ())))
    partial_path = folder / f"{INDEX_NAME}.part"
    partial_path.write_text(json.dumps(index | {"data": listed}, indent=2) + "\n")
    return partial_path.replace(folder / INDEX_NAME)
