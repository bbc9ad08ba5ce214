"""Everything that a .blend file holds of Hitscan's, read off the declarations."""

from pathlib import Path

import bpy

RECORDS = Path(__file__).parent / "records"

OWNERS = {"Scene": "scenes", "Object": "objects", "Material": "materials"}


def is_group(declared):
    return declared.type in {"POINTER", "COLLECTION"} and (
        declared.fixed_type.base.identifier == "PropertyGroup"
    )


def declared_in(struct):
    """A group's own properties: not those that Blender gives every one."""
    return [each for each in struct.properties if each.is_runtime]


def declarations():
    """Every stored setting at any depth, by a path such as `Scene.profiles.responses.response`."""
    waiting = [(owner, getattr(bpy.types, owner).bl_rna.properties["hitscan"]) for owner in OWNERS]
    for path, declared in waiting:  # it grows as it is read
        if is_group(declared):
            inner = declared_in(declared.fixed_type)
            waiting += [(f"{path}.{each.identifier}", each) for each in inner]
    return {path: declared for path, declared in waiting if not is_group(declared)}


def plain(value):
    if isinstance(value, bpy.types.ID):
        return value.name
    return value if value is None or isinstance(value, str | int | float) else [*value]


def default_of(declared):
    if declared.type == "POINTER":
        return None
    return plain(declared.default_array if getattr(declared, "is_array", 0) else declared.default)


def _changed_in(group):
    found = {"name": group.name} if group.name else {}
    for declared in declared_in(group.bl_rna):
        name = declared.identifier
        if not group.is_property_set(name):
            continue
        value = getattr(group, name)
        if is_group(declared):
            value = _changed_in(value) if declared.type == "POINTER" else [*map(_changed_in, value)]
            found |= {name: value} if value else {}
        elif plain(value) != default_of(declared):
            found[name] = plain(value)
    return found


def changed_settings():
    """Those of the open file that are not at their defaults: by kind of owner, then by its name."""
    return {
        owner: {
            each.name: _changed_in(each.hitscan)
            for each in getattr(bpy.data, listed)
            if each.is_property_set("hitscan")
        }
        for owner, listed in OWNERS.items()
    }


def _paths(path, value):
    if isinstance(value, dict):
        return {each for name, inner in value.items() for each in _paths(f"{path}.{name}", inner)}
    if isinstance(value, list) and isinstance(value[0], dict):
        return {each for inner in value for each in _paths(path, inner)}
    return {path}


def unused(settings):
    """The declared settings that are nowhere among those that `changed_settings` has given."""
    used = (_paths(owner, each) for owner in OWNERS for each in settings[owner].values())
    return sorted(declarations().keys() - set().union(*used))
