"""The run itself. It is a generator, so that a window can draw between its steps."""

import contextlib
import random
import sys
import traceback
from collections import Counter

import bpy
import numpy as np

from . import checks, edits, level
from .values import arguments_for

_OPERATORS_A_LEVEL = 100
"""After so many, little is left of a level, and it is built again."""


class Desk:
    """Where the artist sits: here, at a script with no window."""

    def context(self):
        return contextlib.nullcontext()

    def press(self, operator, arguments):
        return operator("EXEC_DEFAULT", True, **arguments)

    def look_on(self, _chance):
        """Let Blender have its turn."""
        yield from ()


class Run:
    """Each step is printed before it is taken, so a crash or a traceback follows its cause."""

    def __init__(self, seed, folder, desk):
        self.pressed, self.done, self.confirmed_hits = Counter(), Counter(), 0
        self.faults = []
        self._chance, self._rng = random.Random(seed), np.random.default_rng(seed)
        self._folder, self._desk = folder, desk

    @property
    def summary(self):
        """`done` counts Blender's own steps, and the operators that were not refused."""
        return {
            "faults": self.faults,
            "pressed": self.pressed.total(),
            "done": dict(self.done),
            "never done": sorted(set(dir(bpy.ops.hitscan)) - self.done.keys()),
            "confirmed hits": self.confirmed_hits,
        }

    def _say(self, *words):
        active = bpy.context.view_layer.objects.active
        state = f"[{bpy.context.mode}, {active and active.name!a}]"
        print(self.pressed.total(), *words, state, file=sys.stderr, flush=True)

    def _note_fault(self, error):
        """The run goes on, with nothing kept, so that one fault hides no other."""
        traceback.print_exception(error)
        self.faults.append(f"{self.pressed.total()}: {error}")
        checks.module("scene.common.changes").relist()
        checks.module("scene.sync.mirror").mirror_of(bpy.context.scene, afresh=True)

    @contextlib.contextmanager
    def _refusals(self):
        """An operator raises both what it reports and what goes wrong in it."""
        try:
            with self._desk.context():
                yield
        except RuntimeError as error:
            if "Traceback" in str(error) or not str(error).startswith("Error: "):
                self._note_fault(error)
            else:
                self._say("refused:", ascii(str(error).strip()))

    def _press(self):
        ready = [name for name in dir(bpy.ops.hitscan) if getattr(bpy.ops.hitscan, name).poll()]
        weights = [1 / (1 + self.done[name] + self.pressed[name] / 4) ** 2 for name in ready]
        [name] = self._chance.choices(ready, weights)
        if "convert_to_colliders" in ready and self._chance.random() < 0.1:
            name = "convert_to_colliders"  # most else needs colliders
        arguments = arguments_for(self._chance, name, self._folder)
        self.pressed[name] += 1
        self._say(name, ascii(arguments))
        if "CANCELLED" not in self._desk.press(getattr(bpy.ops.hitscan, name), arguments):
            self.done[name] += 1

    def _edit(self, edit):
        self._say(edit.__name__)
        self.done[edit.__name__] += 1
        with self._refusals():
            edit(self._chance)
        with self._desk.context():
            bpy.ops.ed.undo_push()

    def _undo(self):
        count = self._chance.randint(1, 4)
        for name in ["undo"] * count + ["redo"] * self._chance.randint(0, count):
            with self._desk.context():
                if getattr(bpy.ops.ed, name).poll():
                    self._say(name)
                    self.done[name] += "FINISHED" in getattr(bpy.ops.ed, name)()
            yield from self._after_step()

    def _use_file(self, name):
        path = str(self._folder / "level.blend")
        self._say(name)
        self.done[name] += 1
        if name == "save":
            with self._desk.context():
                bpy.ops.wm.save_as_mainfile(filepath=path)
        else:
            bpy.ops.wm.open_mainfile(filepath=path, load_ui=False)
            with self._desk.context():
                bpy.ops.ed.undo_push()

    def _after_step(self):
        """Changes pile up between some checks, as they do between a script's traces."""
        yield from self._desk.look_on(self._chance)
        if self._chance.random() < 0.5:
            try:
                with self._desk.context():
                    self.confirmed_hits += checks.check(self._rng)
            except AssertionError as error:
                self._note_fault(error)

    def _step(self):
        chance, luck = self._chance, self._chance.random()
        if bpy.context.mode != "OBJECT" and chance.random() < 0.25:
            self._edit(edits.leave_mode)
        if chance.random() < 0.6:
            with self._desk.context():
                edits.choose(chance)
        if luck < 0.55:
            with self._refusals():
                self._press()
        elif luck < 0.9:
            self._edit(*chance.choices([*edits.WEIGHTS], edits.WEIGHTS.values()))
        elif luck < 0.96:
            yield from self._undo()
        else:
            self._use_file(chance.choice(["save", "reload"]))
        yield from self._after_step()

    def steps(self, count):
        """Until so many of Hitscan's operators have been called."""
        while self.pressed.total() < count:
            self._edit(edits.leave_mode)
            with self._desk.context():
                level.build()
            self._use_file("save")
            self._use_file("reload")  # undoing the build can crash Blender, even with no add-on
            last = min(count, self.pressed.total() + _OPERATORS_A_LEVEL)
            while self.pressed.total() < last:
                yield from self._step()
