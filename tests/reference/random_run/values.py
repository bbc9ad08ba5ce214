"""Random values for operators' arguments and for stored settings, read off their declarations."""

import bpy

from .level import QUICK

_QUICK = {name: value for values in QUICK.values() for name, value in values.items()}
_QUICK |= {"frame_start": 2, "frame_end": 6, "count": 20, "index": 1, "frames": 2}

_BOOKKEEPING = {"colliders", "start", "bake", "accepted"}
"""Of an object. No panel shows these, and merely reading some of them sets them."""

_SUFFIXES = {
    "export_probes": ".json",
    "bake_world_harmonics": ".json",
    "bake_sky": ".exr",
    "bake_brdf": ".exr",
}

_INI = """[/Script/Engine.CollisionProfile]
+DefaultChannelResponses=(Channel=ECC_GameTraceChannel1,bTraceType=True,Name="Weapon")
+Profiles=(Name="Glass",CollisionEnabled=QueryOnly,ObjectTypeName="WorldStatic")
"""


def _names(name):
    """The texts that a property of this name may be given. Some name nothing."""
    own = bpy.context.scene.hitscan
    channels = ["Visibility", "Pawn", "WorldDynamic", "Gone", *own.channels.keys()]
    profiles = ["BlockAll", "OverlapAll", "NoCollision", "Custom", "Gone", *own.profiles.keys()]
    objects = bpy.data.objects.keys() or ["Gone"]
    return {
        "channel": channels,
        "response_channel": channels,
        "object_type": channels,
        "profile": profiles,
        "object": objects,
        "collider": objects,
    }.get(name, ["Weapon", "Pawn", "Glass", "Étoile 星", ""])


def _number(chance, declared, usual):
    if declared.type == "INT":
        value = usual + chance.randint(-1, 1)
    else:
        value = usual * chance.uniform(0.7, 1.5) if usual else chance.choice([0, chance.random()])
    return min(max(value, declared.hard_min), declared.hard_max)


def value_for(chance, declared):
    """Numbers stay near their defaults, or near what is quick."""
    if declared.type == "BOOLEAN":
        return chance.random() < 0.5
    if declared.type == "ENUM":  # a thorough fit takes minutes
        return chance.choice([key for key in declared.enum_items.keys() if key != "THOROUGH"])  # noqa: SIM118
    if declared.type == "STRING":
        return chance.choice(_names(declared.identifier))
    if declared.type == "POINTER":
        is_object = declared.fixed_type.identifier == "Object"
        return chance.choice([None, *(bpy.data.objects if is_object else bpy.data.materials)])
    if declared.array_length:
        return [_number(chance, declared, each) for each in declared.default_array]
    return _number(chance, declared, _QUICK.get(declared.identifier, declared.default))


def _is_path(declared):
    return declared.subtype in {"FILE_PATH", "DIR_PATH"}


def arguments_for(chance, name, folder):
    """Some of an operator's arguments. Whatever it writes goes into a folder."""
    arguments = {}
    for declared in getattr(bpy.ops.hitscan, name).get_rna_type().properties:
        if _is_path(declared):
            arguments[declared.identifier] = str(folder / name) + _SUFFIXES.get(name, "")
        elif declared.identifier not in {"rna_type", "filter_glob"} and chance.random() < 0.6:
            arguments[declared.identifier] = value_for(chance, declared)
    if name == "convert_to_colliders" and chance.random() < 0.15:
        arguments["shape"] = "VOXELS"  # two other operators need these
    if name == "import_ini":
        (folder / name).write_text(_INI)
    return arguments


def settings_in(group):
    """Each setting that a panel may show, at any depth, with the group that holds it."""
    for declared in group.bl_rna.properties:
        if declared.identifier == "rna_type" or declared.is_hidden or _is_path(declared):
            continue
        if declared.identifier in _BOOKKEEPING and isinstance(group.id_data, bpy.types.Object):
            continue
        value = getattr(group, declared.identifier)
        if declared.type == "COLLECTION":
            for entry in value:
                yield from settings_in(entry)
        elif declared.type == "POINTER" and declared.is_readonly:
            yield from settings_in(value)
        elif declared.identifier != "name" or hasattr(group, "known_as"):
            yield group, declared
