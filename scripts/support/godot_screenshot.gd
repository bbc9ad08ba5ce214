extends SceneTree
## Draws the scene and the views that shots.json names, and saves each as raw RGB bytes.

const FRAMES := 4


func _initialize() -> void:
	var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://shots.json"))
	var viewport := SubViewport.new()
	viewport.size = Vector2i(job.width, job.height)
	viewport.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	viewport.positional_shadow_atlas_size = 2048
	root.add_child(viewport)
	viewport.add_child(load(job.file).instantiate())
	var camera := _add_camera(viewport)
	var ball := _add_ball(viewport)
	for number: int in job.shots.size():
		var shot: Dictionary = job.shots[number]
		var m: Array = shot.matrix
		var columns := [0, 4, 8, 12].map(func(at: int) -> Vector3: return Vector3(m[at], m[at + 1], m[at + 2]))
		camera.transform = Transform3D(columns[0], columns[1], columns[2], columns[3])
		camera.set_perspective(shot.fov, shot.near, shot.far)
		camera.environment.tonemap_exposure = shot.exposure
		ball.visible = shot.ball != null
		if ball.visible:
			ball.position = Vector3(shot.ball[0], shot.ball[1], shot.ball[2])
		for frame in FRAMES:
			await RenderingServer.frame_post_draw
		var image := viewport.get_texture().get_image()
		image.convert(Image.FORMAT_RGB8)
		FileAccess.open("res://shot%d.rgb" % number, FileAccess.WRITE).store_buffer(image.get_data())
	quit()


## The magenta ambient light shows up any mesh that gets neither the lightmap nor the probes.
func _add_camera(viewport: Viewport) -> Camera3D:
	var camera := Camera3D.new()
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_COLOR
	camera.environment.background_color = Color.BLACK
	camera.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	camera.environment.ambient_light_color = Color.MAGENTA
	camera.environment.reflected_light_source = Environment.REFLECTION_SOURCE_DISABLED
	viewport.add_child(camera)
	return camera


func _add_ball(viewport: Viewport) -> MeshInstance3D:
	var ball := MeshInstance3D.new()
	ball.mesh = SphereMesh.new()
	ball.scale = Vector3.ONE * 0.4
	ball.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
	ball.material_override = StandardMaterial3D.new()
	ball.material_override.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	ball.material_override.specular_mode = BaseMaterial3D.SPECULAR_DISABLED
	viewport.add_child(ball)
	return ball
