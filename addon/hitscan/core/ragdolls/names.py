"""What a bone's name hints at. Geometry decides, and these settle what it leaves open."""

import functools
import re

_WORDS = {
    "detail": (
        "finger thumb index middle ring pinky little palm metacarpal toe toes toebase ball heel "
        "eye eyes eyelid lid brow forehead temple jaw chin cheek lip nose ear tongue teeth face "
        "hair breast"
    ),
    "twist": "twist roll",
    "end": "hand foot paw head",
    "girdle": "clavicle collar shoulder scapula pelvis",
    "arm": "arm upperarm forearm lowerarm elbow hand wing",
    "leg": "leg upleg thigh calf shin knee hind",
    "hinge": "forearm lowerarm elbow calf shin knee",
    "head": "head neck",
    "tail": "tail",
    "left": "l left",
    "right": "r right",
}


@functools.lru_cache(maxsize=4096)
def hints_of(name: str) -> frozenset[str]:
    """Return the hints in a name: "mixamorig:LeftForeArm" has "left" and "arm"."""
    words = {each.lower() for each in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    return frozenset(hint for hint, known in _WORDS.items() if words.intersection(known.split()))


def stem_of(name: str) -> str:
    """Return a name without a prefix of capitals that tells a bone's role, such as "DEF-"."""
    return re.sub(r"^[A-Z]{3,}[-_]", "", name)
