extends PhysicalBoneSimulator3D
## A ragdoll that Hitscan exported. Call `physical_bones_start_simulation()` to let it fall.
##
## This script sets what a scene file cannot hold. Every export of a ragdoll writes it again, so do
## not edit it.

const PAWN_LAYER := 1
const MOTOR_FORCES := [
	"motor/max_impulse",
	"angular_motor_x/force_limit", "angular_motor_y/force_limit", "angular_motor_z/force_limit",
]

var _blockers: Array[PhysicsBody3D] = []
var _was_simulating := false


func _init() -> void:
	process_physics_priority = 1000  # after any script that starts the ragdoll


func _notification(what: int) -> void:
	if what == NOTIFICATION_POST_ENTER_TREE:
		_add_exceptions()
		for joint: Node in get_children():
			if joint is Joint3D and joint.has_meta("frame_a"):
				_align(joint)


## GodotPhysics3D gives a motor its whole force in each of its solver's iterations. A joint's
## friction is a motor, so it would make the ragdoll a statue.
func _ready() -> void:
	if ProjectSettings.get_setting("physics/3d/physics_engine") not in ["DEFAULT", "GodotPhysics3D"]:
		return
	var iterations: int = ProjectSettings.get_setting("physics/3d/solver/solver_iterations", 16)
	for joint: Node in get_children():
		for key: String in MOTOR_FORCES:
			if key in joint:
				joint.set(key, joint.get(key) / iterations)


## Keeps the bones from colliding with those that they overlap, and with the character's hitboxes.
func _add_exceptions() -> void:
	var carried := get_parent().find_children("*", "PhysicsBody3D", true, false)
	carried = carried.filter(func(each: Node) -> bool: return each.get_parent() != self)
	if not _was_simulating:
		_blockers.assign(carried.filter(func(each: PhysicsBody3D) -> bool:
			return each.get_collision_layer_value(PAWN_LAYER)))
	for bone: Node in get_children():
		if bone is PhysicalBone3D:
			for other: PhysicsBody3D in carried + bone.get_meta("ignores", []).map(bone.get_node):
				bone.add_collision_exception_with(other)


## Godot takes the pose in which a joint is made for its zero. So the joint is made again, while its
## second body stands for a moment where its two frames agree.
func _align(joint: Joint3D) -> void:
	var first: Node3D = joint.get_node(joint.node_a)
	var second: Node3D = joint.get_node(joint.node_b)
	var pose := second.transform
	joint.global_transform = first.global_transform * joint.get_meta("frame_a")
	second.global_transform = joint.global_transform * joint.get_meta("frame_b").affine_inverse()
	for _time in 2:
		joint.exclude_nodes_from_collision = not joint.exclude_nodes_from_collision
	second.transform = pose


## Holds the pinned bones still as the simulation starts.
##
## Rigid bodies look at the Pawn layer. Nothing can push a hitbox, so those of a fallen character
## leave that layer, or they would shove whatever lies on them.
func _physics_process(_delta: float) -> void:
	if is_simulating_physics() != _was_simulating:
		_was_simulating = not _was_simulating
		for hitbox in _blockers:
			hitbox.set_collision_layer_value(PAWN_LAYER, not _was_simulating)
		for bone: Node in get_children():
			if _was_simulating and bone.get_meta("is_pinned", false):
				PhysicsServer3D.body_set_mode(bone.get_rid(), PhysicsServer3D.BODY_MODE_KINEMATIC)
