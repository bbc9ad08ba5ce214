"""Exports carry mass and motion."""

import json
import re
import struct

import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.formats.export import gltf
from hitscan.scene.export import fbx_elements
from reference.bodies import add_rigid_body, bake, block, insert_keys, make_dynamic
from reference.engines import pxr
from reference.exports import each_tree_engine, export
from reference.jointed_scenes import ragdoll
from reference.scenes import link


def godot(path):
    content = path.read_bytes()
    nodes = json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])["nodes"]
    bodies = {n["name"]: n.get("extensions", {}).get("OMI_physics_body", {}) for n in nodes}
    motions = {name: each["motion"] for name, each in bodies.items() if "motion" in each}
    return {
        name: (
            m["type"],
            m.get("mass"),
            np.multiply(m.get("centerOfMass", 0), (1, 1, -1))[[0, 2, 1]],
        )
        for name, m in motions.items()
        if m["type"] != "static"
    }


def unity(path):
    [objects] = [each for each in fbx_elements.load(path)[0].elems if each.id == b"Objects"]
    found = {}
    for model in objects.elems:
        tables = [each for each in model.elems if each.id == b"Properties70"]
        rows = {row.props[0]: row.props[-1] for table in tables for row in table.elems}
        if b"hitscan_motion" in rows:
            name = model.props[1].partition(b"\0")[0].decode()
            found[name] = rows[b"hitscan_motion"].decode(), rows.get(b"hitscan_mass"), None
    return found


def usd(path):
    stage, found = pxr().Usd.Stage.Open(str(path)), {}
    for prim in stage.Traverse():
        if prim.HasAPI(pxr().UsdPhysics.RigidBodyAPI):
            values = {each.GetBaseName(): each.Get() for each in prim.GetAttributes()}
            kind = "kinematic" if values["kinematicEnabled"] else "dynamic"
            found[prim.GetName()] = kind, values.get("mass"), values.get("centerOfMass")
    return found


def bodies(engine, folder, **settings):
    read = {"GODOT": godot, "UNITY": unity, "USD": usd}[engine]
    return {
        k: v for path in export(engine, folder, **settings).values() for k, v in read(path).items()
    }


def warnings_of(engine, folder):
    return jobs.export.exporting.export_assets(
        None, jobs.export.exporting.ExportOptions(engine, folder)
    ).warnings


@each_tree_engine
@pytest.mark.parametrize("single_file", [False, True])
def test_each_kind_of_body_is_exported(engine, single_file, tmp_path):
    block("Wall", (0, 9, 0))
    door = insert_keys(block("Door", (0, 5, 0)), "rotation_euler", {1: (0, 0, 0), 9: (0, 0, 1)})
    block("Handle", (0, 0.6, 0), [0.2] * 3, parent=door)
    add_rigid_body(block("Keg", (5, 0, 0)), mass=12)
    chest = make_dynamic(block("Chest", (9, 0, 0), scale=(2, 2, 2)))
    block("Lid", (0, 0.5, 1), parent=chest)
    found = bodies(engine, tmp_path, single_file=single_file)
    assert {name: each[:2] for name, each in found.items()} == {
        "Door": ("kinematic", None),
        "Keg": ("dynamic", 12),
        "Chest": ("dynamic", approx(16_000)),
    }
    if engine != "UNITY":
        assert tuple(found["Chest"][2]) == approx((0, 0.5, 1), abs=1e-5)


def test_a_dynamic_empty_is_an_asset_and_a_baked_body_is_still_dynamic(tmp_path):
    whole = make_dynamic(link("Whole"), mass=3)
    block("Near", (0, 0, 0), parent=whole)
    block("Far", (5, 0, 0), parent=whole)
    add_rigid_body(block("Keg", (0, 9, 0)), mass=2)
    bake(3)
    found = {name: each[:2] for name, each in bodies("GODOT", tmp_path).items()}
    assert found == {"Whole": ("dynamic", 3), "Keg": ("dynamic", 2)}


def test_what_an_engine_cannot_take_is_said(tmp_path):
    make_dynamic(block("Crate", (0, 0, 0), collider=False), mass=4)
    [warning] = warnings_of("godot", tmp_path)
    assert "'Crate' is exported as its convex hull" in warning
    assert any(
        "Simulate Physics on in Unreal, with a mass of 4 kg" in each
        for each in warnings_of("unreal", tmp_path)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"type": "static"}, "is static, not dynamic"),
        ({"mass": 5}, "has the mass 5, not 4"),
        ({"centerOfMass": [0, 1, 0]}, "has its centre of mass 1 m out of place"),
    ],
)
def test_a_file_with_the_wrong_motion_is_refused(change, message, tmp_path, monkeypatch):
    make_dynamic(block("Crate", (0, 0, 0)), mass=4)
    honest = gltf._motion_json
    monkeypatch.setattr(gltf, "_motion_json", lambda motion: honest(motion) | change)
    with pytest.raises(RuntimeError, match=message):
        export("GODOT", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_the_unity_script_reads_every_property_that_is_written(tmp_path):
    make_dynamic(block("Crate", (0, 0, 0)), mass=4).parent = ragdoll(droop=90)
    export("UNITY", tmp_path)
    script = (tmp_path / "Editor/HitscanColliders.cs").read_text()
    written = set(re.findall(rb"hitscan_[a-z]+(?=S)", (tmp_path / "Hero.fbx").read_bytes()))
    assert {each.decode() for each in written} == set(re.findall(r'"(hitscan_\w+)"', script))
