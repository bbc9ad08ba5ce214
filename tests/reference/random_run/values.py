"""Random values for operator arguments and stored settings, drawn from their RNA declarations."""

import bpy

from .level import FAST_SETTINGS

_FAST_VALUES = {name: value for values in FAST_SETTINGS.values() for name, value in values.items()}
_FAST_VALUES |= {"frame_start": 2, "frame_end": 6, "count": 20, "index": 1, "frames": 2}

_BOOKKEEPING = {"colliders", "start", "bake", "accepted"}
"""The internal properties of an object. No panel shows them, and reading some of them sets them."""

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


def _string_choices(name):
    """Return the strings to try for the property called `name`.

    Some refer to nothing that exists.
    """
    settings = bpy.context.scene.hitscan
    channels = ["Visibility", "Pawn", "WorldDynamic", "Gone", *settings.channels.keys()]
    profiles = [
        "BlockAll",
        "OverlapAll",
        "NoCollision",
        "Custom",
        "Gone",
        *settings.profiles.keys(),
    ]
    objects = bpy.data.objects.keys() or ["Gone"]
    return {
        "channel": channels,
        "response_channel": channels,
        "object_type": channels,
        "profile": profiles,
        "object": objects,
        "collider": objects,
    }.get(name, ["Weapon", "Pawn", "Glass", "Étoile 星", ""])


def _random_number(rng, rna_property, default):
    """Return a random number near `default`, within an RNA property's hard limits."""
    if rna_property.type == "INT":
        value = default + rng.randint(-1, 1)
    else:
        value = default * rng.uniform(0.7, 1.5) if default else rng.choice([0, rng.random()])
    return min(max(value, rna_property.hard_min), rna_property.hard_max)


def value_for(rng, rna_property):
    """Return a random value for an RNA property. A number stays near its default or fast value."""
    if rna_property.type == "BOOLEAN":
        return rng.random() < 0.5
    if rna_property.type == "ENUM":  # a thorough fit takes minutes
        return rng.choice([key for key in rna_property.enum_items.keys() if key != "THOROUGH"])  # noqa: SIM118
    if rna_property.type == "STRING":
        return rng.choice(_string_choices(rna_property.identifier))
    if rna_property.type == "POINTER":
        return rng.choice([None, *getattr(bpy.data, f"{rna_property.fixed_type.name.lower()}s")])
    if rna_property.array_length:
        return [_random_number(rng, rna_property, each) for each in rna_property.default_array]
    return _random_number(
        rng, rna_property, _FAST_VALUES.get(rna_property.identifier, rna_property.default)
    )


def _is_path(rna_property):
    return rna_property.subtype in {"FILE_PATH", "DIR_PATH"}


def arguments_for(rng, name, folder):
    """Return random values for some arguments of the Hitscan operator `name`, as a dict.

    Every path argument points into `folder`.
    """
    arguments = {}
    for rna_property in getattr(bpy.ops.hitscan, name).get_rna_type().properties:
        if _is_path(rna_property):
            arguments[rna_property.identifier] = str(folder / name) + _SUFFIXES.get(name, "")
        elif rna_property.identifier not in {"rna_type", "filter_glob"} and rng.random() < 0.6:
            arguments[rna_property.identifier] = value_for(rng, rna_property)
    if name == "convert_to_colliders" and rng.random() < 0.15:
        arguments["shape"] = "VOXELS"  # two other operators need a voxel collider
    if name == "import_ini":
        (folder / name).write_text(_INI)
    return arguments


def settings_in(group):
    """Yield (owning group, RNA property) for each setting in `group` that a panel may show.

    Nested groups and collections are searched too.
    """
    for rna_property in group.bl_rna.properties:
        if (
            rna_property.identifier == "rna_type"
            or rna_property.is_hidden
            or _is_path(rna_property)
        ):
            continue
        if rna_property.identifier in _BOOKKEEPING and isinstance(group.id_data, bpy.types.Object):
            continue
        value = getattr(group, rna_property.identifier)
        if rna_property.type == "COLLECTION":
            for entry in value:
                yield from settings_in(entry)
        elif rna_property.type == "POINTER" and rna_property.is_readonly:
            yield from settings_in(value)
        elif rna_property.identifier != "name" or hasattr(group, "known_as"):
            yield group, rna_property
