extends SceneTree
## Loads a scene, runs a real CharacterBody3D along each route of routes.json, and writes
## arrivals.json. For each route that has the last frame at which the body was on course, or -1 if
## it arrived. A frame is [x, y, z, stick x, stick z, jump, crouch, sprint].
## The steering is the twin of `_Follower` in Hitscan's core.

const Player := preload("hitscan_player.gd")


class Follower:
	var body: Player
	var frames: Array
	var job: Dictionary
	var next := 1
	var waited := 0
	var last_on_course := 0
	var has_arrived := false

	func place(frame: int) -> Vector3:
		return Vector3(frames[frame][0], frames[frame][1], frames[frame][2])

	func is_at(frame: int) -> bool:
		return body.position.distance_to(place(frame)) <= body.radius

	func is_running() -> bool:
		return not has_arrived and waited * job.tick <= job.patience

	func tick() -> void:
		var error := (place(next - 1) - body.position).slide(Vector3.UP)
		var frame: Array = frames[mini(next, frames.size() - 1)]
		var stick := Vector3(frame[3], 0, frame[4])
		var is_behind: bool = error.length() > job.slack and error.dot(stick) >= 0
		if body.is_on_floor() and is_at(next - 1):
			last_on_course = next - 1
		if next == frames.size() and is_at(next - 1):
			has_arrived = true
		elif next == frames.size() or (is_behind if body.is_on_floor() else bool(frame[5])):
			waited += 1
			stick = (error / (body.speed * job.tick)).limit_length()
			body.drive(stick, false, frames[next - 1][6], false, job.tick)
		else:
			stick = (stick + error * job.gain).limit_length()
			body.drive(stick, frame[5], frame[6], frame[7], job.tick)
			next += 1
			waited = 0


func _initialize() -> void:
	var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://routes.json"))
	var scene: Node = load(job.scene).instantiate()
	for body: Node in [scene] + scene.find_children("*", "RigidBody3D", true, false):
		if body is RigidBody3D:
			body.freeze = true
	root.add_child(scene)
	var followers: Array[Follower] = []
	for frames: Array in job.routes:
		var follower := Follower.new()
		follower.job = job
		follower.frames = frames
		follower.body = Player.new()
		for property: String in job.player:
			follower.body.set(property, job.player[property])
		follower.body.reads_keys = false
		follower.body.collision_layer = 0  # so that the players do not meet
		follower.body.position = follower.place(0)
		root.add_child(follower.body)
		followers.append(follower)
	for frame in 12:  # for the bodies to get to their places, and to find their floors
		await physics_frame
		for follower in followers if frame > 2 else []:
			follower.body.drive(Vector3.ZERO, false, follower.frames[0][6], false, job.tick)
	var running := followers
	while running:
		await physics_frame
		for follower in running:
			follower.tick()
		running = running.filter(func(each: Follower) -> bool: return each.is_running())
	var ends := followers.map(
		func(each: Follower) -> int: return -1 if each.has_arrived else each.last_on_course
	)
	var file := FileAccess.open("res://arrivals.json", FileAccess.WRITE)
	file.store_string(JSON.stringify(ends))
	file.close()
	quit()
