"""The random run's main loop. It is a generator, so that a window can redraw between steps."""

import contextlib
import random
import sys
import traceback
from collections import Counter

import bpy
import numpy as np

from . import checks, edits, level
from .values import arguments_for

_OPERATORS_PER_LEVEL = 100
"""The number of operator calls after which the level is rebuilt, since little of it is left."""


class HeadlessDriver:
    """The random run's way of calling Blender from a script that has no window.

    The window test passes the run an object with the same three methods.
    """

    def context(self):
        """Return the context manager in which operators are called, which here does nothing."""
        return contextlib.nullcontext()

    def press(self, operator, arguments):
        """Call `operator` with `arguments` as an undo step, and return its result."""
        return operator("EXEC_DEFAULT", True, **arguments)

    def process_events(self, _rng):
        """Yield while Blender handles events after a step. With no window, this yields nothing."""
        yield from ()


class RandomRun:
    """A seeded sequence of operator calls, edits, undos, saves and reloads, with checks between.

    Each step is printed before it is taken, so that a crash or a traceback follows its cause. The
    run is on the .blend file `source`, which it never changes, or else on a level that it builds.
    """

    def __init__(self, seed, folder, driver, source=None):
        self.operator_calls, self.done, self.confirmed_hits = Counter(), Counter(), 0
        self.faults = []
        self._random, self._rng = random.Random(seed), np.random.default_rng(seed)
        self._folder, self._driver, self._source = folder, driver, source

    @property
    def summary(self):
        """The run's faults and counts, as a dict that is fit for JSON.

        "pressed" counts the calls of Hitscan's operators. "done" counts, by name, Blender's own
        steps and the operator calls that were not refused.
        """
        return {
            "faults": self.faults,
            "pressed": self.operator_calls.total(),
            "done": dict(self.done),
            "never done": sorted(set(dir(bpy.ops.hitscan)) - self.done.keys()),
            "confirmed hits": self.confirmed_hits,
        }

    def _log(self, *words):
        active = bpy.context.view_layer.objects.active
        state = f"[{bpy.context.mode}, {active and active.name!a}]"
        print(self.operator_calls.total(), *words, state, file=sys.stderr, flush=True)

    def _record_fault(self, error):
        """Record `error`, and rebuild Hitscan's caches so that this fault hides no later one."""
        traceback.print_exception(error)
        self.faults.append(f"{self.operator_calls.total()}: {error}")
        checks.module("scene.common.changes").invalidate_lists()
        checks.module("scene.sync.mirror").mirror_of(bpy.context.scene, rebuild=True)

    @contextlib.contextmanager
    def _catch_operator_errors(self):
        """Run the block in the driver's context, and log refusals but record other errors as
        faults.

        A Blender operator raises RuntimeError both for an error that it reports and for an
        exception.
        """
        try:
            with self._driver.context():
                yield
        except RuntimeError as error:
            if "Traceback" in str(error) or not str(error).startswith("Error: "):
                self._record_fault(error)
            else:
                self._log("refused:", ascii(str(error).strip()))

    def _call_operator(self):
        """Call a random available Hitscan operator, favouring those that have run least."""
        ready = [name for name in dir(bpy.ops.hitscan) if getattr(bpy.ops.hitscan, name).poll()]
        weights = [1 / (1 + self.done[name] + self.operator_calls[name] / 4) ** 2 for name in ready]
        [name] = self._random.choices(ready, weights)
        if "convert_to_colliders" in ready and self._random.random() < 0.1:
            name = "convert_to_colliders"  # most other operators need colliders
        arguments = arguments_for(self._random, name, self._folder)
        self.operator_calls[name] += 1
        self._log(name, ascii(arguments))
        if "CANCELLED" not in self._driver.press(getattr(bpy.ops.hitscan, name), arguments):
            self.done[name] += 1

    def _edit(self, edit):
        self._log(edit.__name__)
        self.done[edit.__name__] += 1
        with self._catch_operator_errors():
            edit(self._random)
        with self._driver.context():
            bpy.ops.ed.undo_push()

    def _undo(self):
        """Undo from one to four steps, and then redo up to as many."""
        count = self._random.randint(1, 4)
        for name in ["undo"] * count + ["redo"] * self._random.randint(0, count):
            with self._driver.context():
                if getattr(bpy.ops.ed, name).poll():
                    self._log(name)
                    self.done[name] += "FINISHED" in getattr(bpy.ops.ed, name)()
            yield from self._after_step()

    def _save_or_reload(self, name):
        """Save level.blend if `name` is "save", and otherwise reload it."""
        path = str(self._folder / "level.blend")
        self._log(name)
        self.done[name] += 1
        if name == "save":
            with self._driver.context():
                bpy.ops.wm.save_as_mainfile(filepath=path)
        else:
            bpy.ops.wm.open_mainfile(filepath=path, load_ui=False)
            with self._driver.context():
                bpy.ops.ed.undo_push()

    def _after_step(self):
        """Let Blender handle events, and check for stale data half of the time.

        Changes then pile up between some checks, as they do between a script's traces.
        """
        yield from self._driver.process_events(self._random)
        if self._random.random() < 0.5:
            try:
                with self._driver.context():
                    self.confirmed_hits += checks.check(self._rng)
            except AssertionError as error:
                self._record_fault(error)

    def _step(self):
        rng, sample = self._random, self._random.random()
        if bpy.context.mode != "OBJECT" and rng.random() < 0.25:
            self._edit(edits.leave_mode)
        if rng.random() < 0.6:
            with self._driver.context():
                edits.select_random(rng)
        if sample < 0.55:
            with self._catch_operator_errors():
                self._call_operator()
        elif sample < 0.9:
            self._edit(*rng.choices([*edits.WEIGHTS], edits.WEIGHTS.values()))
        elif sample < 0.96:
            yield from self._undo()
        else:
            self._save_or_reload(rng.choice(["save", "reload"]))
        yield from self._after_step()

    def steps(self, count):
        """Take random steps until `count` Hitscan operators have been called, yielding to
        Blender.
        """
        while self.operator_calls.total() < count:
            self._edit(edits.leave_mode)
            if self._source:
                level.load(self._source)
            else:
                with self._driver.context():
                    level.build()
            self._save_or_reload("save")
            self._save_or_reload(
                "reload"
            )  # undoing the build can crash Blender, even with no add-on
            last = min(count, self.operator_calls.total() + _OPERATORS_PER_LEVEL)
            while self.operator_calls.total() < last:
                yield from self._step()
