"""No public name may vanish. To record new ones, run this with HITSCAN_RECORD=1.

Recording only adds: a name leaves the list by hand, where a reviewer sees it go.
"""

import json
import os

import bpy
import pytest

from reference import public, stored
from reference.scenes import convert, cube, link, save

LIST = stored.RECORDS / "public_names.txt"

DOWN = "--from 0 0 9 --to 0 0 -9"
COMMANDS = {
    "trace": [
        f"trace FILE {DOWN}",
        "trace FILE --from 3 0 9 --to 3 0 -9 --cells",
        "trace FILE --overlap 0 0 1 --shape sphere:1",
        "trace FILE --nearest 0 0 5",
        "trace FILE",
    ],
    "colliders": [
        "colliders FILE --object Crate --shape voxels --cell-size 1 --cells --out OUT.blend"
    ],
    "export": ["export FILE --engine unreal --object Crate --object Broken --out OUT"],
    "simulate": [
        "simulate FILE --object Crate --frames 1 --out OUT.blend",
        "simulate FILE --chain Links --frames 1 --out OUT.blend",
    ],
    "bake lightmap": [
        "bake lightmap FILE --texel-density 2 --samples 2 --out OUT",
        "bake lightmap FILE --texel-density 2 --samples 2 --out OUT.blend",
    ],
    "export of a baked level": ["export BAKED --engine unreal --placements --out OUT"],
    "bake shadows": ["bake shadows FILE --camera 0 -9 3 --look-at 0 0 0 --out OUT"],
    "bake occlusion": [
        "bake occlusion FILE --object Crate --samples 1 --out OUT.blend",
        "bake occlusion FILE --object Crate --samples 1 --target atlas --out OUT.blend",
    ],
    "bake probes": ["bake probes FILE --at 0 0 4 --out OUT.json"],
    "bake sky": ["bake sky --out OUT.json"],
    "bake brdf": ["bake brdf --size 2 --out OUT.exr"],
    "check": ["check FILE --start -3 0 0 --goal -3 2 0 --json-file OUT.json"],
    "batch": [f"trace FILE {DOWN} --batch --state OUT.state"],
}


def level(path):
    cube("Floor", (0, 0, -1), scale=(4, 3, 1))
    convert(cube("Crate", (0, 0, 1)), "BOX")
    convert(cube("Blocks", (3, 0, 1), scale=(0.3, 0.3, 0.3)), "VOXELS")
    links = link("Links")
    for height in (5, 6):
        cube("Link", (-3, -2, height), scale=(0.4, 0.4, 0.4), parent=links)
    link("Sun", bpy.data.lights.new("Sun", "SUN"))
    link("Lamp", bpy.data.lights.new("Lamp", "POINT"), location=(0, -3, 3))
    link("Spot", bpy.data.lights.new("Spot", "SPOT"), location=(0, 0, 5))
    lighting = bpy.context.scene.hitscan.lighting
    lighting.sun_size = lighting.lamp_size = lighting.probe_samples = 32
    save(path)
    cube("Broken").data.vertices[0].co.x = float("nan")
    save(path.with_stem("broken"))
    return path


@pytest.fixture
def json_fields(command, tmp_path):
    """The keys in what each command prints, and in the JSON files that it writes."""
    found, file = set(), level(tmp_path / "level.blend")
    for name, lines in COMMANDS.items():
        folder = tmp_path / name
        folder.mkdir()
        for line in lines:
            source = file.with_stem("broken") if "Broken" in line else file
            words = (each.replace("OUT", str(folder / "out")) for each in line.split())
            paths = {"FILE": source, "BAKED": tmp_path / "bake lightmap" / "out.blend"}
            out = command(*(paths.get(each, each) for each in words), "--json")[1]
            found.update(public.fields(f"json of {name}", json.loads(out)))
        for path in folder.glob("out/*.json"), folder.glob("out.json"):
            for each in path:
                found.update(public.fields(f"file of {name}", json.loads(each.read_text())))
    return found


def test_the_public_names_are_those_of_the_list(json_fields):
    kinds = public.python, public.operators, public.settings, public.flags
    found = json_fields.union(*(kind() for kind in kinds))
    listed = public.from_text(LIST.read_text())
    if os.environ.get("HITSCAN_RECORD"):
        listed |= found
        LIST.write_text(public.as_text(listed))
    assert not listed - found, f"these have vanished:\n{public.as_text(listed - found)}"
    assert not found - listed, (
        f"record these, with HITSCAN_RECORD=1:\n{public.as_text(found - listed)}"
    )
