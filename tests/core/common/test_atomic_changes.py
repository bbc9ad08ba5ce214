"""A change to a world happens wholly or not at all, whatever line Ctrl+C or an error stops."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from hitscan.core import BallJoint, Box, PhysicalMaterial, SliderJoint, Sphere, VoxelGrid, World
from hitscan.core.dynamics import simulation
from reference.interruptions import contents, run_with_fault

CUBE, BALL = Box((0.5, 0.5, 0.5)), Sphere(0.5)
ROW = np.tile(np.eye(4), (3, 1, 1))
ROW[:, :3, 3] = (6, 0, -0.5), (7, 0, -0.5), (8, 0, -0.5)
PLACES = np.array([(x, 0, 0) for x in (-4, 0, 2, 3, 4, 6, 7, 8)])
TRANSACTION = {"change", "_undo_on_error", "__enter__", "__exit__", "_edit"}
"""The functions that begin and end a transaction. An error there could not be undone by it."""


@pytest.fixture(autouse=True)
def ctrl_c(monkeypatch):
    """Python's own handler, which a background job lacks, and tiles that get fixtures late."""
    monkeypatch.setattr(simulation, "MAX_EAGER_STATICS", 2)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def new_scene():
    """A ball about to land on voxels, a welded pair, a sleeper, a lift and some tiles."""
    world, grid = World(), VoxelGrid()
    grid.fill((-1, -1, -1), (3, 0, -1))
    world.collision.add_channel("Gun")
    world.collision.set_profile("Own", responses={"Gun": "ignore"})
    scene = SimpleNamespace(
        world=world,
        grid=grid,
        floor=world.add(grid),
        tiles=world.add_instances(BALL, ROW),
        ball=world.add(BALL, position=(0, 0, 0.55), mass=1),
        parent=world.add(BALL, position=(2, 0, 0.5), mass=1),
        child=world.add(BALL, position=(3, 0, 0.5), profile="Own"),
        sleeper=world.add(BALL, position=(-4, 0, 1), mass=1),
        lift=world.add(BALL, position=(4, 0, 3), motion="kinematic"),
    )
    scene.child.welded_to, scene.sleeper.is_sleeping = scene.parent, True
    scene.ball.linear_velocity = 0, 0, -2
    return scene


def running_scene():
    scene = new_scene()
    scene.world.step()
    scene.state = scene.world.save_state()
    return scene


def edited_scene():
    """The running scene, with a change of each kind that the next step and trace must take in."""
    scene = running_scene()
    scene.world.remove(scene.child)
    scene.bullet = scene.world.add(BALL, position=(7, 0, 3), mass=1)
    scene.bullet.linear_velocity = 0, 0, -200
    scene.lift.position, scene.floor.position = (4, 0, 3.1), (0, 0, 0.01)
    scene.world.add_joint(BallJoint(), scene.lift, scene.parent, break_force=0.1)
    scene.grid.set((0, 0, -1), 2)
    scene.world.collision.set_response("Own", "Gun", "block")
    return scene


def shifted_scene():
    """The running scene, with changes that need no new fixtures."""
    scene = running_scene()
    scene.lift.position, scene.floor.position = (4, 0, 3.1), (0, 0, 0.01)
    scene.parent.apply_force((0, 0, 900))
    return scene


def jointed_scene():
    """The running scene, in which the ball hangs from the lift."""
    scene = running_scene()
    scene.joint = scene.world.add_joint(BallJoint(), scene.lift, scene.ball)
    scene.world.step()
    return scene


def changed_since_saving():
    scene = running_scene()
    scene.child.position, scene.ball.profile = (3, 0, 1), "NoCollision"
    scene.world.gravity = 0, 0, -5
    return scene


def trace_down(world):
    return world.trace_batch(PLACES + (0, 0, 9), PLACES - (0, 0, 9)).distance.tobytes()


def future_of(scene):
    """Return what a world reports, now and through its next steps."""
    world = scene.world
    found = [trace_down(world), world.collision.version, world.is_at_rest]
    found += [(each.id, each.root.id, each.profile.name, each.material) for each in world.bodies]
    world.step(2 / 60)
    found += [each.tobytes() for each in world.states()]
    return [*found, [(each.body_a.id, each.body_b.id, each.began) for each in world.events]]


def setter(name, field, value):
    return lambda s: setattr(getattr(s, name), field, value)


CHANGES = {
    "add": (running_scene, lambda s: s.world.add(CUBE, position=(0, 0, 2), mass=1)),
    "add voxels": (new_scene, lambda s: s.world.add(s.grid, position=(6, 0, 2))),
    "add instances": (edited_scene, lambda s: s.world.add_instances(CUBE, np.tile(ROW, (4, 1, 1)))),
    "remove": (running_scene, lambda s: s.world.remove(s.parent, s.floor)),
    "move": (running_scene, lambda s: s.world.move([s.child, s.sleeper], ROW[:2])),
    "position": (running_scene, setter("parent", "position", (7, 0, 2))),
    "rotation": (new_scene, setter("child", "rotation", (0, 1, 0, 0))),
    "velocity": (running_scene, setter("sleeper", "linear_velocity", (1, 0, 0))),
    "mass": (new_scene, setter("lift", "mass", 2)),
    "sleep": (new_scene, setter("ball", "is_sleeping", True)),
    "profile": (running_scene, setter("ball", "profile", "NoCollision")),
    "material": (running_scene, setter("ball", "material", PhysicalMaterial(restitution=1))),
    "gravity": (running_scene, setter("world", "gravity", (0, 0, 1))),
    "impulse": (new_scene, lambda s: s.sleeper.apply_impulse((0, 1, 0), (-4, 0, 2))),
    "pull": (new_scene, lambda s: s.sleeper.pull((0.5, 0, 0), (0, 0, 5))),
    "weld": (running_scene, lambda s: setattr(s.child, "welded_to", s.ball)),
    "unweld": (running_scene, setter("child", "welded_to", None)),
    "save": (new_scene, lambda s: s.world.save_state()),
    "restore": (changed_since_saving, lambda s: s.world.restore_state(s.state)),
    "add a joint": (jointed_scene, lambda s: s.world.add_joint(BallJoint(), None, s.sleeper)),
    "change a joint": (jointed_scene, setter("joint", "kind", SliderJoint())),
    "remove a jointed body": (jointed_scene, lambda s: s.world.remove(s.lift)),
    "set voxels": (running_scene, lambda s: s.grid.set([(0, 0, -1), (-4, 0, 20)], [0, 1])),
    "fill voxels": (new_scene, lambda s: s.grid.fill((-9, -9, -9), (9, 9, 9), 0)),
    "unload voxels": (new_scene, lambda s: s.grid.unload((0, 0, 0))),
    "set a profile": (new_scene, lambda s: s.world.collision.set_profile("Own", enabled="query")),
    "add a profile": (new_scene, lambda s: s.world.collision.set_profile("New")),
    "rename a profile": (new_scene, lambda s: s.world.collision.rename_profile("Own", "Mine")),
    "remove a channel": (new_scene, lambda s: s.world.collision.remove_channel("Gun")),
    "trace after edits": (edited_scene, lambda s: s.world.trace((0, 0, 9), (0, 0, -9))),
    "first batch": (new_scene, lambda s: trace_down(s.world)),
    "prepare": (new_scene, lambda s: s.world._prepare_first_step(float)),
    "first step": (new_scene, lambda s: s.world.step()),
    "step after moves": (shifted_scene, lambda s: s.world.step(2 / 60)),
    "step after edits": (edited_scene, lambda s: s.world.step()),
}


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def run_out_of_memory():
    raise MemoryError


@pytest.mark.long
@pytest.mark.parametrize(
    ("fault", "error", "spared"),
    [(press_ctrl_c, KeyboardInterrupt, ()), (run_out_of_memory, MemoryError, TRANSACTION)],
    ids=["Ctrl+C", "no memory"],
)
@pytest.mark.parametrize("name", CHANGES)
def test_a_fault_at_any_line_leaves_the_world_as_before_or_as_after(name, fault, error, spared):
    make, change = CHANGES[name]
    change(whole := make())
    untouched, after, scene, done = future_of(make()), future_of(whole), make(), {}
    before = contents(scene.world)
    while True:
        count = len(done)
        try:
            run_with_fault(lambda: change(scene), fault, done, spared)  # noqa: B023
        except error:
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        else:
            assert len(done) == count > 10, "the fault was swallowed"
            break
        if contents(scene.world) != before:  # it is done, or else only a cache has been filled
            assert future_of(scene) in (untouched, after), [*done.values()][-1]
            scene = make()
            before = contents(scene.world)
    assert future_of(scene) == after


def after_each_tick(monkeypatch, action):
    """Have `action` called after each tick, and return the list of the ticks that were run."""
    run_tick, ticks = simulation.RigidBodySimulation._run_tick, []

    def run_and_act(self, tick):
        seconds = run_tick(self, tick)
        ticks.append(tick)
        action()
        return seconds

    monkeypatch.setattr(simulation.RigidBodySimulation, "_run_tick", run_and_act)
    return ticks


def test_a_long_step_answers_ctrl_c_after_the_tick_in_which_it_came(monkeypatch):
    scene, expected = running_scene(), future_of(running_scene())
    with monkeypatch.context() as patch:
        ticks = after_each_tick(patch, press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            scene.world.step(10)
    assert (len(ticks), future_of(scene)) == (1, expected)


def test_a_scripts_own_handler_is_called_between_ticks_and_the_step_goes_on(monkeypatch):
    scene, calm, calls = shifted_scene(), shifted_scene(), []
    calm.world.step(3 / 60)
    ticks = after_each_tick(monkeypatch, press_ctrl_c)
    signal.signal(signal.SIGINT, handler := lambda *_: calls.append(len(ticks)))
    scene.world.step(3 / 60)
    assert (calls, signal.getsignal(signal.SIGINT)) == ([1, 2, 3], handler)
    assert future_of(scene) == future_of(calm)


def test_a_step_on_another_thread_is_undone_too_and_frees_the_world(monkeypatch):
    scene, expected = edited_scene(), future_of(edited_scene())
    with ThreadPoolExecutor(1) as pool, monkeypatch.context() as patch:
        after_each_tick(patch, run_out_of_memory)
        assert isinstance(pool.submit(scene.world.step).exception(), MemoryError)
    assert future_of(scene) == expected


def test_a_change_waits_for_a_reader_on_another_thread():
    world, order, may_leave = new_scene().world, [], threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with world._gate.reading(list):
            changed = pool.submit(lambda: (may_leave.set(), world.add(CUBE), order.append("add")))
            may_leave.wait()
            with pytest.raises(TimeoutError):
                changed.result(0.05)
            order.append("read")
        changed.result()
    assert order == ["read", "add"]
