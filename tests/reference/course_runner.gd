extends SceneTree
## Builds the courses of courses.json, lets a default CharacterBody3D make each try, and writes
## to finished.json which tries came to stand at the goal.


class Bot:
	var body := CharacterBody3D.new()
	var points: Array
	var goal: Vector3
	var has_finished := false

	func tick(delta: float) -> void:
		var feet := body.position - Vector3.UP
		if body.is_on_floor() and feet.distance_to(goal) < 0.05:
			has_finished = true
		if has_finished or feet.y < goal.y - 6:
			return
		var jump := false
		if points and (Vector3(points[0][0], feet.y, points[0][2]) - feet).length() < 0.002:
			jump = points.pop_front()[3]
		var target := Vector3(points[0][0], 0, points[0][2]) if points else goal
		var level := ((target - feet).slide(Vector3.UP) / delta).limit_length(5)
		if not body.is_on_floor():
			body.velocity.y -= 9.8 * delta
		elif jump:
			body.velocity.y = 4.5
		body.velocity = Vector3(level.x, body.velocity.y, level.z)
		body.move_and_slide()


func _vector(row: Array) -> Vector3:
	return Vector3(row[0], row[1], row[2])


func _add_shape(body: PhysicsBody3D, shape: Shape3D, position: Vector3) -> void:
	var collider := CollisionShape3D.new()
	collider.shape = shape
	body.add_child(collider)
	body.position = position
	root.add_child(body)


func _initialize() -> void:
	var courses := []
	for course: Dictionary in JSON.parse_string(FileAccess.get_file_as_string("res://courses.json")):
		var start := _vector(course.start)
		for solid: Array in course.solids:
			var points := PackedVector3Array(solid.map(func(row): return _vector(row) - start))
			var shape: Shape3D = ConcavePolygonShape3D.new() if course.is_mesh else ConvexPolygonShape3D.new()
			shape.margin = 0.001
			if course.is_mesh:
				points.reverse()  # Godot's front faces are clockwise
				shape.set_faces(points)
			else:
				shape.points = points
			_add_shape(StaticBody3D.new(), shape, start)
		var bots := []
		for points: Array in course.tries:
			var bot := Bot.new()
			bot.points = points
			bot.goal = _vector(course.goal)
			bot.body.collision_layer = 0
			_add_shape(bot.body, CapsuleShape3D.new(), start + Vector3.UP * 1.005)
			bots.append(bot)
		courses.append(bots)
	for frame in 300:
		await physics_frame
		for bots: Array in courses if frame > 2 else []:
			for bot: Bot in bots:
				bot.tick(1.0 / 60)
	var file := FileAccess.open("res://finished.json", FileAccess.WRITE)
	var finished := courses.map(func(bots): return bots.map(func(bot): return bot.has_finished))
	file.store_string(JSON.stringify(finished))
	file.close()
	quit()
