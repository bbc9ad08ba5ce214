"""Convert to Colliders: the detail, the shape that a prop remembers, and excluded faces."""

import json

import bpy
import pytest
from manifold3d import Manifold
from pytest import approx

from hitscan import jobs
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.steps import complete
from reference import props
from reference.fitting import fit, prop
from reference.props import block
from reference.scenes import height_at, save, select, world


def kinds(colliders):
    return sorted(each.hitscan.shape for each in colliders)


def trimmed_wall(name="Wall", **placing):
    trims = block((2, 0.7, 0.2)), block((2, 0.7, 0.2), (0, 0, 1.8))
    return prop(name, block((2, 0.4, 2)), *trims, **placing)


def findings():
    return complete(jobs.checks.scene_checks.check_scene(bpy.context)).findings


def test_a_new_scene_shows_simple_and_a_script_keeps_balanced_until_a_detail_is_chosen():
    wall, settings = trimmed_wall(), bpy.context.scene.hitscan.fit
    assert settings.detail == "SIMPLE"
    assert len(fit(wall)) == 3
    assert len(fit(wall, detail="SIMPLE")) == 1
    settings.detail = "SIMPLE"
    assert len(fit(wall)) == 1
    assert findings() == []


def test_fine_brings_a_budget_of_its_own_unless_one_was_chosen():
    wall, settings = trimmed_wall(), bpy.context.scene.hitscan.fit
    fit(wall, detail="FINE")
    assert wall.hitscan.fitted_with.max_shapes == 32
    for detail, budget in ("FINE", 32), ("BALANCED", 16):
        settings.detail = detail
        assert settings.max_shapes == budget
    settings.max_shapes, settings.detail = 5, "FINE"
    assert settings.max_shapes == 5


def test_the_command_takes_a_detail_and_the_check_holds_each_prop_to_its_own(command, tmp_path):
    trimmed_wall()
    steps = (block((0.3, 1.2, 0.2 * (i + 1)), (0.3 * i, 0, 0)) for i in range(5))
    prop("Stairs", *steps, location=(9, 0, 0))
    source, out = save(tmp_path / "a.blend"), tmp_path / "b.blend"
    for flags, stairs in ([], 1), (["--stairs", "steps"], 5):
        made = command(
            "colliders", source, "--detail", "simple", *flags, "--out", out, "--overwrite", "--json"
        )
        counts = {each["object"]: each["shapes"] for each in json.loads(made[1])["objects"]}
        assert counts == {"Wall": 1, "Stairs": stairs}
        assert command("check", out)[0] == 0


def test_a_convert_of_everything_keeps_each_chosen_shape_and_fits_it_anew():
    boxed, plain = trimmed_wall("Boxed"), prop("Plain", props.wall(), location=(9, 0, 0))
    fit(boxed, shape="BOX")
    boxed.data.vertices[0].co.z = 5
    boxed.data.update()
    assert kinds(fit(boxed, plain)) == ["BOX"]
    assert (height_at(0.9, 0), len(colliders_of(plain))) == (approx(5, abs=0.7), 3)
    assert len(fit(boxed, shape="AUTO")) > 1
    assert len(fit(boxed, plain)) > 1


def test_a_grid_is_left_as_it_is_and_removing_colliders_forgets_the_choice():
    wall = trimmed_wall()
    [grid] = fit(wall, shape="VOXELS")
    assert bpy.ops.hitscan.convert_to_colliders() == {"CANCELLED"}
    assert colliders_of(wall) == [grid]
    bpy.ops.hitscan.remove_colliders()
    assert kinds(fit(wall)) == ["BOX"] * 3


def tree():
    """Return a tree whose leaves have a material and a vertex group, both called Leaves."""
    made = prop("Tree", Manifold.cylinder(3, 0.2, 0.2, 16), block((3, 3, 2), (0, 0, 3.5)))
    for name in "Bark", "Leaves":
        made.data.materials.append(bpy.data.materials.new(name))
    for face in made.data.polygons:
        face.material_index = int(face.center.z > 3.2)
    leaves = [each.index for each in made.data.vertices if each.co.z > 3.2]
    made.vertex_groups.new(name="Leaves").add(leaves, 1, "REPLACE")
    return made


@pytest.mark.parametrize("shape", ["AUTO", "CYLINDER", "MESH"])
@pytest.mark.parametrize("by", ["material", "group"])
def test_leaves_are_left_out_of_the_fit_and_of_the_audit(by, shape):
    made = tree()
    made.modifiers.new("Subdivision", "SUBSURF").subdivision_type = "SIMPLE"
    owner, name, value = made.hitscan, "exclude_group", "Leaves"
    if by == "material":
        owner, name, value = bpy.data.materials["Leaves"].hitscan, "exclude_from_fit", True
    setattr(owner, name, value)
    assert len(fit(made, shape=shape, detail="SIMPLE")) == 1
    assert height_at() == approx(3)
    assert world().trace((0, 0, 9), (0, 0, 0), complex=True).impact_point[2] == approx(5.5)
    assert findings() == []
    setattr(owner, name, type(value)())
    assert {each.kind for each in findings()} == {"missing_collision"}


def test_leaving_out_everything_or_a_missing_group_is_explained():
    made, conversion = tree(), jobs.colliders.conversion
    made.hitscan.exclude_group = "Twigs"
    [warning] = conversion.convert([made], conversion.FitOptions("box")).warnings
    assert warning == "'Tree' has no vertex group 'Twigs' to leave out"
    made.hitscan.exclude_group = "Leaves"
    bpy.data.materials["Bark"].hitscan.exclude_from_fit = True
    [warning] = conversion.convert([made], conversion.FitOptions("box")).warnings
    assert "has all its faces left out" in warning


@pytest.mark.parametrize("detail", ["SIMPLE", "BALANCED"])
def test_a_spent_budget_is_named_once_and_can_be_raised_until_the_audit_passes(detail):
    legs = (block((0.1, 0.1, 2.5), (x, y, 0)) for x in (-2.5, 0, 2.2) for y in (-1.5, 1.4))
    fit(prop("Insect", block((5.2, 3.1, 0.3), (0, 0, 2.4)), *legs), detail=detail, max_shapes=2)
    for budget in 2, 4:
        [finding] = findings()
        assert f"spent its budget of {budget} shapes" in finding.message
        assert jobs.checks.findings.available_fix(bpy.context, finding) == "Raise Budget"
        bpy.ops.hitscan.mend_finding(index=0)
    assert findings() == []
    assert bpy.data.objects["Insect"].hitscan.fitted_with.detail == detail


def test_the_scenes_own_player_gets_through_a_gate():
    checks = bpy.context.scene.hitscan.checks
    checks.radius, checks.height = 0.15, 0.8
    gate = prop("Gate", block((6, 0.5, 4)) - block((0.32, 1, 0.82)))
    fit(gate, detail="SIMPLE")
    capsule = bpy.context.scene.hitscan.core.Capsule(0.15, 0.4)
    assert not world().trace((0, -2, 0.405), (0, 2, 0.405), capsule)
    assert findings() == []
    select(gate)
    bpy.ops.hitscan.convert_to_colliders(shape="BOX")
    assert ["fits through" in each.message for each in findings()] == [True]
