"""Installing the editor script that makes Unity's colliders from an exported file."""

from pathlib import Path

from ...errors import InputError
from ..folder import OutputFolder

UNITY_SCRIPT = Path(__file__).with_name("HitscanColliders.cs")


def _assets_folder(folder: Path) -> Path:
    """Return the Assets folder of the Unity project that `folder` is in, or `folder` itself if it
    is in none.
    """
    for each in (folder, *folder.parents):
        if each.name == "Assets" and (each.parent / "ProjectSettings").is_dir():
            return each
    return folder


def install_unity_script(folder: OutputFolder) -> tuple[Path, list[str]]:
    """Write the editor script under `folder`, and return its path and any warning.

    If the Unity project already has the script, that copy is kept and returned, since two would not
    compile.
    """
    name, content = f"Editor/{UNITY_SCRIPT.name}", UNITY_SCRIPT.read_bytes()
    project = _assets_folder(folder.path)
    try:
        for present in project.rglob(UNITY_SCRIPT.name):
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
