extends SceneTree
## Loads a scene, fires the rays and sweeps of queries.json, and writes answers.json.
## An answer is the fraction of the way at which a query was stopped, or -1 if it was not.
## A batch that takes longer than its `seconds` is cut short.

const FINE := 0.002 ## A sweep is cast again until it is known to within this many metres.


func _initialize() -> void:
	var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://queries.json"))
	var scene: Node = load(job.scene).instantiate()
	for body: Node in [scene] + scene.find_children("*", "RigidBody3D", true, false):
		if body is RigidBody3D:
			body.freeze = true
	root.add_child(scene)
	for frame in 3:  # for bones, and the bodies on them, to get to their places
		await physics_frame
	var space := root.world_3d.direct_space_state
	var answers := []
	for batch: Dictionary in job.batches:
		var shape := _shape(batch.shape, batch.sizes)
		var own := []
		var deadline: float = Time.get_ticks_msec() + 1000 * batch.seconds
		answers.append(own)
		for row: Array in batch.rows:
			if own and Time.get_ticks_msec() > deadline:
				break
			var from := Vector3(row[0], row[1], row[2])
			var to := Vector3(row[3], row[4], row[5])
			if shape:
				var pose := Transform3D(Quaternion(row[6], row[7], row[8], row[9]).normalized(), from)
				own.append(_sweep(space, shape, pose, to - from, int(batch.mask)))
			else:
				own.append(_ray(space, from, to, int(batch.mask)))
	var file := FileAccess.open("res://answers.json", FileAccess.WRITE)
	file.store_string(JSON.stringify(answers, "", false, true))
	file.close()
	quit()


## Returns the shape for Hitscan's sizes: a radius, with a half-height to the tip, or half extents.
func _shape(kind: String, sizes: Array) -> Shape3D:
	var shape: Shape3D
	match kind:
		"sphere":
			shape = SphereShape3D.new()
			shape.radius = sizes[0]
		"capsule":
			shape = CapsuleShape3D.new()
			shape.radius = sizes[0]
			shape.height = 2 * sizes[1]
		"box":
			shape = BoxShape3D.new()
			shape.size = 2 * Vector3(sizes[0], sizes[2], sizes[1])
			shape.margin = 0.001
	return shape


func _ray(space: PhysicsDirectSpaceState3D, from: Vector3, to: Vector3, mask: int) -> float:
	var query := PhysicsRayQueryParameters3D.create(from, to, mask)
	query.hit_from_inside = true
	var hit := space.intersect_ray(query)
	return from.distance_to(hit.position) / from.distance_to(to) if hit else -1.0


func _sweep(
	space: PhysicsDirectSpaceState3D, shape: Shape3D, pose: Transform3D, motion: Vector3, mask: int
) -> float:
	var query := PhysicsShapeQueryParameters3D.new()
	query.shape = shape
	query.collision_mask = mask
	query.transform = pose
	if space.intersect_shape(query, 1):  # which cast_motion would pass over
		return 0.0
	query.motion = motion
	var found := space.cast_motion(query)
	if found[0] == 1:
		return -1.0
	var gap := found[1] - found[0]
	if gap * motion.length() < FINE:
		return found[1]
	query.transform = pose.translated(motion * (found[0] - gap))
	query.motion = motion * 2 * gap
	return found[0] - gap + 2 * gap * space.cast_motion(query)[1]
