"""Convert to Colliders, and Remove Colliders."""

from bpy.props import EnumProperty
from bpy.types import Context

from .. import jobs
from ..scene.ownership import colliders_of, is_collider
from ..scene.properties import SHAPES
from .compiling import JobOperator, PlainOperator
from .wording import count


def _has_selection(operator: type[PlainOperator], context: Context) -> bool:
    if context.mode != "OBJECT":
        operator.poll_message_set("Switch to Object Mode first")
    elif not context.selected_objects:
        operator.poll_message_set("Select one or more objects first")
    else:
        return True
    return False


class ConvertToColliders(JobOperator):
    """Give each selected object a simple collision shape, in place of any that it has"""

    bl_idname = "hitscan.convert_to_colliders"
    bl_label = "Convert to Colliders"
    bl_options = {"REGISTER", "UNDO"}

    shape: EnumProperty(name="Shape", description="The shape to fit", items=SHAPES, default="HULL")

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _has_selection(cls, context)

    def run(self, context: Context) -> bool:
        conversion = jobs.colliders.convert(context.selected_objects, self.shape)
        if conversion.colliders:
            self.report({"INFO"}, f"Made {count(len(conversion.colliders), 'collider')}")
        self.warn(conversion.warnings)
        return bool(conversion.colliders)


class RemoveColliders(PlainOperator):
    """Remove the colliders of the selected objects, which then collide as their meshes"""

    bl_idname = "hitscan.remove_colliders"
    bl_label = "Remove Colliders"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not _has_selection(cls, context):
            return False
        cls.poll_message_set("The selected objects have no colliders")
        return any(is_collider(each) or colliders_of(each) for each in context.selected_objects)

    def run(self, context: Context) -> bool:
        removed = jobs.colliders.remove(context.selected_objects)
        if removed:
            self.report({"INFO"}, f"Removed {count(removed, 'collider')}")
        else:
            self.warn(["These colliders are linked from another file: remove them there"])
        return bool(removed)


CLASSES = (ConvertToColliders, RemoveColliders)
