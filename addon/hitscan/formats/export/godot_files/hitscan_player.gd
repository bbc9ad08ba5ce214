extends CharacterBody3D
## The player that Hitscan's walk test assumes. Its origin is at its feet.
## WASD moves, the mouse looks, Space jumps, C crouches, Shift sprints, and Esc frees the mouse.

@export var radius := 0.5
@export var height := 2.0
@export var step_height := 0.0
@export var jump_height := 1.033
@export var crouch_height := 0.0 ## 0 if it does not crouch.
@export var speed := 5.0
@export var gravity := 9.8
@export var acceleration := 0.0 ## 0 if the stick sets the velocity at once.
@export var friction := 0.0
@export var air_control := 1.0
@export var kill_height := -100.0 ## Below this, it is put back where it began.
@export var reads_keys := true

const SPRINT_SCALE := 1.5
const CROUCH_SCALE := 0.5
const EYE_HEIGHT := 0.92
const RADIANS_PER_PIXEL := 0.0026

var is_crouching := false
var _collider := CollisionShape3D.new()
var _camera: Camera3D
@onready var _spawn := position


func _ready() -> void:
	_collider.shape = CapsuleShape3D.new()
	_collider.shape.radius = radius
	add_child(_collider)
	_set_height(height)
	floor_snap_length = maxf(floor_snap_length, step_height)
	set_physics_process(reads_keys)
	set_process_unhandled_input(reads_keys)
	if reads_keys:
		_camera = Camera3D.new()
		_camera.position.y = EYE_HEIGHT * height
		add_child(_camera)
		_camera.make_current()
		Input.mouse_mode = Input.MOUSE_MODE_CAPTURED


func _unhandled_input(event: InputEvent) -> void:
	if event is InputEventMouseMotion and Input.mouse_mode == Input.MOUSE_MODE_CAPTURED:
		rotation.y -= event.relative.x * RADIANS_PER_PIXEL
		var pitch: float = _camera.rotation.x - event.relative.y * RADIANS_PER_PIXEL
		_camera.rotation.x = clampf(pitch, -1.55, 1.55)
	elif event is InputEventMouseButton:
		Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
	elif event.is_action_pressed("ui_cancel"):
		Input.mouse_mode = Input.MOUSE_MODE_VISIBLE


func _physics_process(delta: float) -> void:
	var keys := Vector3(_held(KEY_D) - _held(KEY_A), 0, _held(KEY_S) - _held(KEY_W))
	drive(basis * keys.normalized(), _held(KEY_SPACE), _held(KEY_C), _held(KEY_SHIFT), delta)
	_camera.position.y = EYE_HEIGHT * _collider.shape.height
	if position.y < kill_height:
		position = _spawn
		velocity = Vector3.ZERO


## Moves for one physics tick. `stick` is horizontal, and at most 1 long.
func drive(stick: Vector3, jump: bool, crouch: bool, sprint: bool, delta: float) -> void:
	_change_stance(crouch and crouch_height > 0)
	var top_speed := speed * (CROUCH_SCALE if is_crouching else SPRINT_SCALE if sprint else 1.0)
	var level := _accelerated(Vector3(velocity.x, 0, velocity.z), stick, top_speed, delta)
	velocity = Vector3(level.x, velocity.y, level.z)
	if not is_on_floor():
		velocity.y -= gravity * delta
	elif jump and not is_crouching:
		velocity.y = sqrt(2 * gravity * jump_height)
	var may_step := step_height > 0 and is_on_floor() and velocity.y <= 0
	move_and_slide()
	if may_step and is_on_wall() and _step_up(level.normalized()):
		velocity = level


func _held(key: Key) -> int:
	return int(Input.is_physical_key_pressed(key))


func _set_height(value: float) -> void:
	_collider.shape.height = value
	_collider.position.y = value / 2


func _change_stance(crouch: bool) -> void:
	if crouch == is_crouching:
		return
	if crouch or not test_move(global_transform, Vector3.UP * (height - crouch_height)):
		is_crouching = crouch
		_set_height(crouch_height if crouch else height)


func _accelerated(level: Vector3, stick: Vector3, top_speed: float, delta: float) -> Vector3:
	var wanted := stick * top_speed
	if acceleration == 0:
		return wanted
	if air_control < 1 and not is_on_floor():
		var pushed := level + stick * acceleration * air_control * delta
		return pushed.limit_length(maxf(top_speed, level.length()))
	var heading := stick.normalized()
	var kept := heading * clampf(level.dot(heading), 0, wanted.length())
	return level.lerp(kept, minf(friction * delta, 1)).move_toward(wanted, acceleration * delta)


## Lifts the body onto the wall that it has met, if that is low. Godot has no such rule itself.
func _step_up(heading: Vector3) -> bool:
	var inward := -get_wall_normal().slide(Vector3.UP).normalized()
	if heading.dot(inward) <= 0:
		return false
	var before := position
	var sunk := radius * (1 - cos(floor_max_angle))  # how far below an edge its feet may stand
	var overhang := radius * get_wall_normal().slide(Vector3.UP).length()
	var forward := maxf(overhang - 0.9 * radius * sin(floor_max_angle), 0.1 * radius)
	for lift: float in [step_height / 2, step_height + sunk]:  # the first fits under a low beam
		move_and_collide(Vector3.UP * lift)
		var is_clear := not move_and_collide(inward * forward)
		var landing := move_and_collide(Vector3.DOWN * (position.y - before.y + safe_margin))
		if is_clear and landing and landing.get_angle() <= floor_max_angle:
			if landing.get_position().y - before.y <= step_height + sunk * float(_is_on_edge()):
				apply_floor_snap()
				return true
		position = before
	return false


func _is_on_edge() -> bool:
	return is_on_floor() and get_floor_angle() > 0.1
