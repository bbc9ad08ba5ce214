"""Installing the scripts that make Unity's colliders from an export, and apply its lightmap."""

from pathlib import Path

from ...errors import InputError
from ..folder import OutputFolder
from .bundled import read_bundled

UNITY_SCRIPT = Path(__file__).with_name("HitscanColliders.cs")
_LIGHTMAP_SCRIPT = UNITY_SCRIPT.with_name("HitscanLightmap.cs")


def _assets_folder(folder: Path) -> Path:
    """Return the Assets folder of the Unity project that `folder` is in, or `folder` itself if it
    is in none.
    """
    for each in (folder, *folder.parents):
        if each.name == "Assets" and (each.parent / "ProjectSettings").is_dir():
            return each
    return folder


def install_unity_script(folder: OutputFolder) -> tuple[Path, list[str]]:
    """Write the editor script under `folder`, and return its path and any warning."""
    return _install(UNITY_SCRIPT, folder, f"Editor/{UNITY_SCRIPT.name}")


def install_lightmap_script(folder: OutputFolder) -> tuple[Path, list[str]]:
    """Write the component that applies a lightmap, and return its path and any warning."""
    return _install(_LIGHTMAP_SCRIPT, folder, _LIGHTMAP_SCRIPT.name)


def _install(script: Path, folder: OutputFolder, name: str) -> tuple[Path, list[str]]:
    """Copy a script to the file `name` in `folder`, and return its path and any warning.

    If the Unity project already has the script, that copy is kept and returned, since two would not
    compile.
    """
    content = read_bundled(script)
    project = _assets_folder(folder.path)
    try:
        for present in project.rglob(script.name):
            # Unity passes over hidden folders, in which a killed export may have left a draft.
            is_hidden = any(part.startswith(".") for part in present.relative_to(project).parts)
            if is_hidden or not present.is_file():
                continue
            if present.read_bytes().splitlines() == content.splitlines():
                return present, []
            return present, [f"{present} differs from this version's; delete it to get a new one"]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None
    with folder.atomic_write(name) as draft:
        draft.write_bytes(content)
    return folder.path / name, []
