extends SceneTree
## Runs the scene of job.json for some physics frames, and describes its nodes in nodes.json.

const PROPERTIES := [
	"collision_layer", "collision_mask", "mass", "linear_damp", "angular_damp", "gravity_scale",
	"visibility_range_begin", "visibility_range_end", "scene_file_path",
]

var heights := {}


func _initialize() -> void:
	var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://job.json"))
	var scene: Node = load(job.scene).instantiate()
	var walkers := []
	for start: Array in job.walkers:
		walkers.append(_walker(scene, Vector3(start[0], start[1], start[2]), walkers.size()))
	root.add_child(scene)
	await physics_frame
	if job.play:
		var player: AnimationPlayer = scene.find_children("*", "AnimationPlayer")[0]
		player.play(job.play[0], 0, 0)
		player.seek(job.play[1], true)
	var nodes: Array = [scene] + scene.find_children("*", "", true, false)
	for frame in job.frames:
		await physics_frame
		for walker: CharacterBody3D in walkers:
			walker.velocity = Vector3(4, walker.velocity.y - 9.8 / 60, 0)
			walker.move_and_slide()
		for body: Node in nodes.filter(func(each: Node) -> bool: return each is RigidBody3D):
			heights.get_or_add(body, []).append(body.global_position.y)
	var described := {}
	for node: Node in nodes:
		described[str(scene.get_path_to(node))] = _describe(node)
	FileAccess.open("res://nodes.json", FileAccess.WRITE).store_string(JSON.stringify(described))
	quit()


func _walker(scene: Node, start: Vector3, number: int) -> CharacterBody3D:
	var walker := CharacterBody3D.new()
	var shape := CollisionShape3D.new()
	shape.shape = CapsuleShape3D.new()
	walker.name = "Walker%d" % number
	walker.position = start
	walker.add_child(shape)
	scene.add_child(walker)
	return walker


func _numbers(vector: Vector3) -> Array:
	return [vector.x, vector.y, vector.z]


func _describe(node: Node) -> Dictionary:
	var found := {"name": node.name, "class": node.get_class(), "groups": node.get_groups(), "meta": {}}
	found.parent = node.get_parent().get_class()
	for key in node.get_meta_list():
		found.meta[key] = node.get_meta(key)
	for key: String in PROPERTIES:
		if key in node:
			found[key] = node.get(key)
	if node is Node3D:
		found.position = _numbers(node.global_position)
	if node is RigidBody3D:
		found.heights = heights.get(node, [])
	if node is Area3D:
		found.overlaps = node.get_overlapping_bodies().map(func(each: Node) -> String: return each.name)
	if node is CollisionShape3D:
		found.shape = node.shape.get_class()
		found.shape_id = node.shape.get_instance_id() % 1000000007
		if node.shape is CapsuleShape3D:
			found.sizes = [node.shape.radius, node.shape.height]
	if node is AnimationPlayer:
		found.animations = {}
		for name in node.get_animation_list():
			found.animations[name] = node.get_animation(name).length
	if node is Skeleton3D:
		found.bones = {}
		for bone in node.get_bone_count():
			found.bones[node.get_bone_name(bone)] = {
				"pose": _numbers(node.global_transform * node.get_bone_global_pose(bone).origin),
				"rest": _numbers(node.global_transform * node.get_bone_global_rest(bone).origin),
			}
	if node is MeshInstance3D:
		found.triangles = node.mesh.get_faces().size() / 3
		found.mesh_id = node.mesh.get_instance_id() % 1000000007
		if node.skin:
			found.vertices = _skinned_vertices(node)
	return found


## Returns where a mesh's vertices are in the present pose, by linear blend skinning.
func _skinned_vertices(node: MeshInstance3D) -> Array:
	var skeleton: Skeleton3D = node.get_node(node.skeleton)
	var arrays := node.mesh.surface_get_arrays(0)
	var width: int = arrays[Mesh.ARRAY_BONES].size() / arrays[Mesh.ARRAY_VERTEX].size()
	var points := []
	for index in arrays[Mesh.ARRAY_VERTEX].size():
		var point := Vector3.ZERO
		for slot in range(index * width, (index + 1) * width):
			var bind: int = arrays[Mesh.ARRAY_BONES][slot]
			var pose := skeleton.get_bone_global_pose(skeleton.find_bone(node.skin.get_bind_name(bind)))
			var moved: Vector3 = pose * node.skin.get_bind_pose(bind) * arrays[Mesh.ARRAY_VERTEX][index]
			point += moved * arrays[Mesh.ARRAY_WEIGHTS][slot]
		points.append(_numbers(skeleton.global_transform * point))
	return points
