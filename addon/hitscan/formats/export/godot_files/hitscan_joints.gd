@tool
extends RefCounted
## Makes the joints and the ragdolls of a scene that Hitscan exported, for hitscan_import.gd.
##
## Every export of a joint writes this file again, so do not edit it.

const LENGTHS := ["distance", "target_velocity", "equilibrium_point"]
const BONE_PROPERTIES := [
	"mass", "gravity_scale", "can_sleep", "collision_layer", "collision_mask",
	"linear_damp_mode", "linear_damp", "angular_damp_mode", "angular_damp",
]

var _root: Node
var _scale: float
var _bodies := {}
var _world: StaticBody3D


## `settings` has Hitscan's settings for each node, and `root_scale` is the importer's Root Scale.
func build(root: Node, settings: Dictionary, root_scale: float) -> void:
	_root = root
	_scale = root_scale
	for node: Node in settings:
		if settings[node].has("id"):
			_bodies[settings[node].id] = _make_bone(node) if settings[node].has("ignores") else node
	for node: Node in settings:
		if settings[node].has("joint"):
			_make_joint(node, settings[node].joint)
	for node: Node in settings:
		if settings[node].has("ignores"):
			var bone: PhysicalBone3D = _bodies[settings[node].id]
			var others: Array = settings[node].ignores.map(func(id: String) -> NodePath:
				return bone.get_path_to(_bodies[id]))
			bone.set_meta("ignores", others)
			bone.set_meta("is_pinned", settings[node].is_pinned)
	for node: Node in settings.keys().filter(func(each: Node) -> bool:
			return settings[each].has("joint") or settings[each].has("ignores")):
		_remove(node, settings)


## Frees a node, with any plain nodes above it that hold nothing else, such as a bone's attachment.
func _remove(node: Node, settings: Dictionary) -> void:
	while node.get_parent().get_child_count() == 1 and settings[node.get_parent()].is_empty():
		node = node.get_parent()
	for each: Node in [node] + node.find_children("*", "", true, false):
		settings.erase(each)
	node.free()


func _add(node: Node, parent: Node, label: String) -> void:
	node.name = label
	parent.add_child(node, true)
	node.owner = _root


## Returns a node's transform in the space above the root. No node is in a tree yet.
func _placement(node: Node) -> Transform3D:
	if node == null:
		return Transform3D.IDENTITY
	if node is BoneAttachment3D:
		var skeleton: Skeleton3D = node.get_parent()
		return _placement(skeleton) * _pose(skeleton, skeleton.find_bone(node.bone_name))
	return _placement(node.get_parent()) * node.transform


func _pose(skeleton: Skeleton3D, bone: int) -> Transform3D:
	if bone < 0:
		return Transform3D.IDENTITY
	return _pose(skeleton, skeleton.get_bone_parent(bone)) * skeleton.get_bone_pose(bone)


func _simulator_of(skeleton: Skeleton3D) -> PhysicalBoneSimulator3D:
	if not skeleton.has_node("Ragdoll"):
		var simulator := PhysicalBoneSimulator3D.new()
		simulator.set_script(load(get_script().resource_path.get_base_dir().path_join("hitscan_ragdoll.gd")))
		_add(simulator, skeleton, "Ragdoll")
	return skeleton.get_node("Ragdoll")


## Returns a PhysicalBone3D with the shapes and the settings of a rigid body that is on a bone.
func _make_bone(body: RigidBody3D) -> PhysicalBone3D:
	var attachment := body.get_parent()
	while attachment is not BoneAttachment3D:
		attachment = attachment.get_parent()
	var skeleton: Skeleton3D = attachment.get_parent()
	var bone := PhysicalBone3D.new()
	bone.set("bone_name", attachment.bone_name)
	bone.body_offset = _placement(attachment).affine_inverse() * _placement(body)
	bone.transform = (_placement(skeleton).affine_inverse() * _placement(body)).orthonormalized()
	for key: String in BONE_PROPERTIES:
		bone.set(key, body.get(key))
	bone.friction = minf(body.physics_material_override.friction, 1)
	bone.bounce = body.physics_material_override.bounce
	for key in body.get_meta_list():
		bone.set_meta(key, body.get_meta(key))
	_add(bone, _simulator_of(skeleton), body.name)
	for shape: Node in body.get_children():
		if shape is CollisionShape3D:
			_add(shape.duplicate(), bone, shape.name)
	return bone


## Returns a body by its id. The world is a body too, since Godot's two physics engines do not
## agree on which side of a joint a missing body is.
func _body(id: String) -> PhysicsBody3D:
	if id:
		return _bodies[id]
	if not _world:
		_world = StaticBody3D.new()
		_world.top_level = true
		_world.collision_layer = 0
		_world.collision_mask = 0
		_add(_world, _root, "World")
	return _world


func _frame(numbers: Array) -> Transform3D:
	var columns := []
	for start in [0, 3, 6, 9]:
		columns.append(Vector3(numbers[start], numbers[start + 1], numbers[start + 2]))
	return Transform3D(columns[0], columns[1], columns[2], columns[3] * _scale)


## Adds the joint that a plain node stands for. Its frames are given in that node's space.
func _make_joint(node: Node3D, values: Dictionary) -> void:
	var joint: Joint3D = ClassDB.instantiate(values.type)
	var bodies: Array = values.bodies.map(_body)
	var frames: Array = values.frames.map(func(each: Array) -> Transform3D:
		return _placement(node) * _frame(each))
	var parent: Node = bodies[1].get_parent() if values.is_ragdoll else node.get_parent()
	var label := node.name
	node.name = "Replaced"
	_add(joint, parent, label)
	joint.transform = _placement(parent).affine_inverse() * frames[0]
	joint.node_a = joint.get_path_to(bodies[0])
	joint.node_b = joint.get_path_to(bodies[1])
	for key: String in values.set:
		var is_length := key.begins_with("linear") and LENGTHS.any(key.ends_with)
		joint.set(key, values.set[key] * _scale if is_length else values.set[key])
	if values.is_ragdoll:
		joint.set_meta("frame_a", _placement(bodies[0]).affine_inverse() * frames[0])
		joint.set_meta("frame_b", _placement(bodies[1]).affine_inverse() * frames[1])
