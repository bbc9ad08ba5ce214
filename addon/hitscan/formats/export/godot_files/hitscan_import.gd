@tool
extends EditorScenePostImport
## Finishes a scene that Hitscan exported, with the settings that Godot's glTF importer leaves out.
##
## Every export writes this file again, so do not edit it. To add steps of your own, make a script
## that extends this one and calls `super(scene)` in its `_post_import`.

const HULL_ZOOM := 8.0

var _root: Node
var _zoomed_hulls := {}
var _materials := {}


func _post_import(scene: Node) -> Object:
	_root = scene
	var settings := {}
	for node: Node in [scene] + scene.find_children("*", "", true, false):
		settings[node] = _unpack_extras(node)
	for node: Node in settings:
		_set_properties(node, settings[node].get("set", {}))
		if node is CollisionShape3D:
			_set_properties(node.shape, settings[node].get("shape", {}))
	_apply_root_scale(settings.keys())
	for node: Node in settings:
		if node is CollisionObject3D:
			_sort_shapes(node, settings)
			if settings[node].get("is_stretched") and not settings[node].has("ignores"):
				_shield_from_stretch(node)
		elif node is MeshInstance3D and node.skin:
			_restore_rest_pose(node)
	if settings.values().any(func(each: Dictionary) -> bool: return each.has("id")):
		var folder := get_source_file().get_base_dir()
		load(folder.path_join("hitscan_joints.gd")).new().build(scene, settings, _root_scale())
	for node: Node in settings:
		if settings[node].has("role"):
			_make_marker(node, settings[node].role, settings[node].get("name", node.name))
	for body: AnimatableBody3D in scene.find_children("*", "AnimatableBody3D", true, false):
		body.sync_to_physics = not _is_carried(body)  # or it would stay behind
	if settings[scene].has("lightmap"):
		_add_lightmap(get_source_file().get_base_dir().path_join(settings[scene].lightmap))
	return scene


## Adds an instance of the scene that has the LightmapGI and the lamps.
func _add_lightmap(path: String) -> void:
	if not ResourceLoader.exists(path):
		push_warning("%s is missing, so the level has no baked light." % path)
		return
	var lighting: Node3D = load(path).instantiate(PackedScene.GEN_EDIT_STATE_INSTANCE)
	lighting.scale *= _root_scale()
	_place(lighting, _root)


## Gives a node each of its custom properties as metadata, and returns Hitscan's settings for it.
func _unpack_extras(node: Node) -> Dictionary:
	var extras: Dictionary = node.get_meta("extras", {})
	var settings: Dictionary = extras.get("hitscan_godot", {})
	extras.erase("hitscan_godot")
	extras.erase("hitscan_joint")
	for key: String in settings.get("integers", []):
		extras[key] = int(extras[key])
	for key: String in extras:
		if key.is_valid_ascii_identifier():
			node.set_meta(key, extras[key])
	node.set_meta("extras", null if extras.is_empty() else extras)
	var above := node.get_parent() if settings.has("bone") else null
	while above and above is not BoneAttachment3D:
		above = above.get_parent()
	if above:
		node.set_meta("bone", above.bone_name)
	return settings


func _set_properties(target: Object, values: Dictionary) -> void:
	for key: String in values:
		var value: Variant = values[key]
		if key == "points":
			target.points = PackedVector3Array(value.map(_vector))
		else:
			target.set(key, _vector(value) if value is Array else value)


func _vector(numbers: Array) -> Vector3:
	return Vector3(numbers[0], numbers[1], numbers[2])


## Returns the Root Scale that Godot has applied to the nodes below the root.
func _root_scale() -> float:
	var options := ConfigFile.new()
	options.load(get_source_file() + ".import")
	var is_applied: bool = options.get_value("params", "nodes/apply_root_scale", true)
	return options.get_value("params", "nodes/root_scale", 1.0) if is_applied else 1.0


## Godot's Root Scale moves the shapes, but leaves their sizes and the centres of mass as they were.
func _apply_root_scale(nodes: Array) -> void:
	var factor := _root_scale()
	if factor == 1:
		return
	var scaling := Transform3D.IDENTITY.scaled(Vector3.ONE * factor)
	var copies := {}
	for node: Node in nodes:
		if node is RigidBody3D:
			node.center_of_mass *= factor
		elif node is CollisionShape3D:
			if not copies.has(node.shape):
				copies[node.shape] = node.shape.duplicate()
				for key: String in ["size", "radius", "height", "points", "data"]:
					if key in node.shape:
						var value: Variant = node.shape.get(key)
						copies[node.shape].set(key, value * factor if value is float else scaling * value)
			node.shape = copies[node.shape]


## Puts each shape of `holder` in a body, an area or both, with the layers and material it needs.
## Godot has one set of those for each body, so shapes that differ go to new bodies below `holder`.
func _sort_shapes(holder: CollisionObject3D, settings: Dictionary) -> void:
	var targets := {}
	for shape: Node in holder.get_children():
		var own: Dictionary = settings.get(shape, {})
		if not (shape is CollisionShape3D and own.has("shape")):
			continue
		if shape.shape is ConvexPolygonShape3D and holder is not RigidBody3D:
			_zoom_hull(shape)  # a scaled shape would spoil a rigid body's inertia
		var is_placed := false
		for kind: String in ["area", "body"] if holder is Area3D else ["body", "area"]:
			if not own.has(kind):
				continue
			var key: Array = [kind, own[kind]]
			if not targets.has(key):
				targets[key] = holder if targets.is_empty() else _add_below(holder, kind)
				_set_collision(targets[key], own[kind])
			_place(shape.duplicate() if is_placed else shape, targets[key])
			is_placed = true


## Jolt drops the points of a hull that stand out by less than 1 mm. It keeps them in a larger hull
## that is scaled down.
func _zoom_hull(node: CollisionShape3D) -> void:
	if not _zoomed_hulls.has(node.shape):
		var larger: ConvexPolygonShape3D = node.shape.duplicate()
		larger.points = Transform3D.IDENTITY.scaled(Vector3.ONE * HULL_ZOOM) * larger.points
		_zoomed_hulls[node.shape] = larger
	node.shape = _zoomed_hulls[node.shape]
	node.scale /= HULL_ZOOM


## Adds and returns a body or an area that moves with `holder`, and has its metadata.
func _add_below(holder: CollisionObject3D, kind: String) -> CollisionObject3D:
	var added: CollisionObject3D
	if kind == "area":
		added = Area3D.new()
	else:
		added = AnimatableBody3D.new() if _moves(holder) or _is_carried(holder) else StaticBody3D.new()
	added.name = "%s_%s" % [holder.name, kind]
	for key in holder.get_meta_list():
		added.set_meta(key, holder.get_meta(key))
	_place(added, holder)
	return added


func _set_collision(target: CollisionObject3D, values: Dictionary) -> void:
	target.collision_layer = int(values.layer)
	target.collision_mask = int(values.mask)
	if target is Area3D:
		return
	var key: Array = [values.friction, values.bounce]
	if not _materials.has(key):
		_materials[key] = PhysicsMaterial.new()
		_materials[key].friction = values.friction
		_materials[key].bounce = values.bounce
	target.physics_material_override = _materials[key]
	if not target.has_meta("extras") or not target.get_meta("extras").has("surface_type"):
		target.set_meta("surface_type", values.surface_type)


func _place(node: Node, parent: Node) -> void:
	if node.get_parent() == parent:
		return
	node.owner = null
	if node.get_parent():
		node.get_parent().remove_child(node)
	parent.add_child(node, true)
	node.owner = _root


## A body cannot have a non-uniform scale. So one on a bone that stretches takes only its position
## and rotation from the bone, and its scale from the skeleton.
func _shield_from_stretch(body: Node3D) -> void:
	var skeleton := body.get_parent()
	while skeleton and skeleton is not Skeleton3D:
		skeleton = skeleton.get_parent()
	for parent: Node in [body.get_parent(), skeleton] if skeleton else []:
		var remote := RemoteTransform3D.new()
		remote.update_scale = parent == skeleton
		remote.update_position = not remote.update_scale
		remote.update_rotation = not remote.update_scale
		remote.name = "%s_%s" % [body.name, "scale" if remote.update_scale else "pose"]
		remote.transform = Transform3D.IDENTITY if remote.update_scale else body.transform
		_place(remote, parent)
		remote.remote_path = remote.get_path_to(body)
	body.top_level = skeleton != null
	body.transform = body.transform.orthonormalized()


func _moves(node: Node) -> bool:
	return node is BoneAttachment3D or node is RigidBody3D or node is AnimatableBody3D


func _is_carried(node: Node) -> bool:
	var above := node.get_parent()
	while above and not _moves(above):
		above = above.get_parent()
	return above != null


## The file has the bones as they were posed. Their rest pose is the one that the skin is bound in.
func _restore_rest_pose(mesh: MeshInstance3D) -> void:
	var skeleton := mesh.get_parent() as Skeleton3D
	if not skeleton or skeleton.unique_name_in_owner:  # retargeting has given it a rest pose
		return
	var rests := {-1: Transform3D.IDENTITY}
	for bind in mesh.skin.get_bind_count():
		var bone := mesh.skin.get_bind_bone(bind)
		if mesh.skin.get_bind_name(bind):
			bone = skeleton.find_bone(mesh.skin.get_bind_name(bind))
		rests[bone] = mesh.skin.get_bind_pose(bind).affine_inverse()
	for bone in skeleton.get_bone_count():
		var parent := skeleton.get_bone_parent(bone)
		if rests.has(bone) and rests.has(parent):
			skeleton.set_bone_rest(bone, rests[parent].affine_inverse() * rests[bone])


## Replaces a plain node by a Marker3D, in the group "start", "goal" or "socket".
func _make_marker(node: Node3D, role: String, label: String) -> void:
	node.add_to_group(role, true)
	if node == _root or node.get_class() != "Node3D":
		return
	var marker := Marker3D.new()
	marker.transform = node.transform
	for key in node.get_meta_list():
		marker.set_meta(key, node.get_meta(key))
	node.replace_by(marker)
	marker.name = label
	marker.add_to_group(role, true)
	node.free()
