"""The faults in an OBJ file that Blender's importer passes over in silence."""

import re
from pathlib import Path

from ..errors import InputError

_VERTEX = re.compile(rb"^[ \t]*v[ \t]", re.MULTILINE)
_NOT_FINITE = re.compile(
    rb"^[ \t]*v[ \t][^\n#]*?(nan|inf|#IN[DF]|#QNAN)", re.MULTILINE | re.IGNORECASE
)
_FACE = re.compile(rb"^[ \t]*f[ \t]([^\n#]*)", re.MULTILINE)
_OTHER_INDICES = re.compile(rb"/\S*")


def check_obj(path: Path) -> None:
    """Refuse a vertex that is not finite, and a face that is cut short or out of range."""
    content = path.read_bytes().replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\\\n", b" ")

    def fault(match: re.Match[bytes], what: str) -> InputError:
        line = content.count(b"\n", 0, match.start()) + 1
        return InputError(f"{path}, line {line}: {what}")

    if match := _NOT_FINITE.search(content):
        raise fault(match, f"a vertex must be finite, but holds {match[1].decode()}")
    count = len(_VERTEX.findall(content.removeprefix(b"\xef\xbb\xbf")))
    for match in _FACE.finditer(content):
        try:
            indices = [abs(int(word)) for word in _OTHER_INDICES.sub(b"", match[1]).split()]
        except ValueError:
            raise fault(match, "a face must list whole numbers") from None
        if len(indices) < 3 and not content[match.end() :].strip():
            raise fault(match, "the last face is cut short, so the file is truncated")
        if indices and not 0 < min(indices) <= max(indices) <= count:
            raise fault(match, f"an index is out of range: the file has {count:,} vertices")
