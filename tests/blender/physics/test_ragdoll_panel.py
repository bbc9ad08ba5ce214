"""Which armature the Ragdoll panel and its buttons work on."""

import bpy
import pytest

from hitscan.ui.physics.ragdoll_panels import _ragdoll_note, shown_armature
from reference.rigs import skinned_rig
from reference.scenes import cube, link, select
from reference.skeletons import biped

ops = bpy.ops.hitscan


@pytest.mark.parametrize("chosen", ["Hero", "Skin", "Root"])
@pytest.mark.parametrize("is_active", [True, False])
def test_the_panel_and_its_buttons_find_the_selected_armature(chosen, is_active):
    rig, crate = skinned_rig(biped()), cube("Crate", (9, 0, 0))
    rig.parent = link("Root", None)
    select(bpy.data.objects[chosen])
    bpy.context.view_layer.objects.active = bpy.data.objects[chosen] if is_active else crate
    assert shown_armature(bpy.context) == rig
    assert "Make Ragdoll" in _ragdoll_note(rig)
    assert ops.make_ragdoll() == {"FINISHED"}
    assert _ragdoll_note(shown_armature(bpy.context)).startswith("16 bodies")
    assert ops.remove_ragdoll() == {"FINISHED"}
    select(crate)
    assert shown_armature(bpy.context) is None
