extends SceneTree
## Runs the scene of job.json with its ragdolls started, and records its motion in tracks.json.

const START_FRAME := 5

var bones := {}


func _initialize() -> void:
	var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://job.json"))
	var scene: Node = load(job.scene).instantiate()
	root.add_child(scene)
	await physics_frame
	var bodies := scene.find_children("*", "PhysicsBody3D", true, false)
	var ragdolls := scene.find_children("*", "PhysicalBoneSimulator3D")
	var found := {"bodies": {}, "bones": {}, "classes": {}, "hits": {}}
	for ragdoll: PhysicalBoneSimulator3D in ragdolls:
		var skeleton := ragdoll.get_skeleton()
		skeleton.skeleton_updated.connect(_note_bones.bind(skeleton, str(scene.get_path_to(skeleton))))
		_note_bones(skeleton, str(scene.get_path_to(skeleton)))
	for frame in job.frames:
		for body: Node3D in bodies:
			found.bodies.get_or_add(str(scene.get_path_to(body)), []).append(_rows(body.global_transform))
		for key: String in bones:
			found.bones.get_or_add(key, []).append(bones[key])
		if frame == START_FRAME:
			for ragdoll: PhysicalBoneSimulator3D in ragdolls:
				ragdoll.physical_bones_start_simulation()
		await physics_frame
	for node: Node in scene.find_children("*", "", true, false):
		found.classes[str(scene.get_path_to(node))] = node.get_class()
		if node is PhysicalBone3D:
			found.hits[str(scene.get_path_to(node))] = _shoot(node)
	FileAccess.open("res://tracks.json", FileAccess.WRITE).store_string(JSON.stringify(found))
	quit()


## A skeleton has the pose that its modifiers gave it only while it sends this signal.
func _note_bones(skeleton: Skeleton3D, path: String) -> void:
	for bone in skeleton.get_bone_count():
		var pose := skeleton.global_transform * skeleton.get_bone_global_pose(bone)
		bones["%s:%s" % [path, skeleton.get_bone_name(bone)]] = _rows(pose)


## Returns a physical bone's mass, and the bone of the hitbox that a ray from above it meets.
func _shoot(bone: PhysicalBone3D) -> Dictionary:
	var centre := bone.global_position
	var query := PhysicsRayQueryParameters3D.create(centre + Vector3.UP * 5, centre, 0xff)
	var hit := bone.get_world_3d().direct_space_state.intersect_ray(query)
	return {"mass": bone.mass, "bone": hit.collider.get_meta("bone", "") if hit else ""}


func _rows(pose: Transform3D) -> Array:
	return range(3).map(func(row: int) -> Array:
		return [pose.basis.x[row], pose.basis.y[row], pose.basis.z[row], pose.origin[row]])
