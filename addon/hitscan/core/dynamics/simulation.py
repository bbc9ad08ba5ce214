"""A world's rigid bodies through time.

A step is divided into ticks of at most 1/60 s. Each tick

1. finds pairs in a refitted tree (`broad_phase`), and their points (`narrow_phase`, `seams`);
2. wakes the islands that are touched, and looks again if any woke (`islands`);
3. colours the contacts, and solves them in substeps (`batches`, `constraints`, `solver`);
4. finds each body's movement (`integration`), and cuts short those that strike (`continuous`);
5. moves the bodies, notes the `events`, and lets islands sleep.

Another kind of constraint, such as a joint, joins in at 3 with rows of its own, and at 2 and 5 as a
link between islands.
"""

import copy
import functools
import math
from collections.abc import Mapping

import numpy as np

from ..bvh.dynamic_tree import FittedTree
from ..colliders.body import Body
from ..colliders.records import DYNAMIC, STATIC
from ..colliders.store import ColliderStore
from ..geometry.convex import box_corners
from ..runtime.arrays import Array
from ..runtime.scratch import Scratch
from ..runtime.simd import LANES
from ..runtime.threads import map_chunks
from ..settings import COLLIDE_CHUNKS, IMPACT_ROUNDS, TICK_RATE
from . import broad_phase, continuous, integration, islands, poses
from .batches import BatchSolver
from .broad_phase import Tree
from .config import PhysicsConfig
from .events import Touches, note_events
from .fixtures import Rigging
from .internal_edges import shield_seams
from .narrow_phase import collide, list_stale
from .records import NONE, Contact, ContactPool, EventRecord, Tables, Tick
from .responses import Responses

_NO_CONTACTS = np.zeros(0, np.int32)
_WHOLE = 1e-9
"""A count of ticks or substeps that is over a whole number by less than this is that number."""


def _indices(marks: Array) -> Array:
    return np.flatnonzero(marks).astype(np.int32)


class Simulation:
    """What a world keeps between steps. Its caller holds the store's gate for writing."""

    def __init__(self, store: ColliderStore, bodies: Mapping[int, Body]) -> None:
        self._store, self._bodies = store, bodies
        self.rigging, self._responses, self._touches = Rigging(store), Responses(), Touches()
        self.contacts, self._ledger = Contact.zeros(0), np.array([(NONE, 0, 0)], ContactPool)
        self._tree, self._boxes = FittedTree(), np.zeros((0, LANES), np.float32)
        self._movers = self._members = self._moving = _NO_CONTACTS
        self._ground_corners = np.zeros((1, 3))
        self._ticks = self.awake = 0
        self._scratch, self._solver = Scratch(), BatchSolver()
        self.events: list[Array] = []
        """Those of the last step, tick by tick."""
        self.known: dict[int, Body] = {}
        """Every body that one of them may name."""
        store.reshaped = {body.slot for body in bodies.values()}
        store.is_simulated = store.is_stirred = True

    def copy(self) -> "Simulation":
        """One that later steps leave alone."""
        twin = copy.copy(self)
        twin.rigging, twin.events, twin.known = self.rigging.copy(), [*self.events], {**self.known}
        for name in ("_touches", "contacts", "_ledger", "_tree", "_boxes"):
            setattr(twin, name, copy.deepcopy(getattr(self, name)))
        return twin

    def _tables(self, moving: Array | None = None) -> Tables:
        events = self._scratch.take("events", EventRecord, 3 * len(self.contacts))
        return Tables(
            self._store.bodies,
            self._store.motions,
            self.rigging.fixtures,
            self.contacts,
            events,
            self._ledger,
            self._movers,
            self._moving if moving is None else moving,
        )

    def step(self, dt: float, gravity: Array, config: PhysicsConfig) -> None:
        """Move every body on by some seconds."""
        store, self.events = self._store, []
        if not (self.awake or store.is_stirred or self._responses.is_stale(store.collision)):
            return
        moving = self._follow_changes(dt)
        ticks = math.ceil(dt * TICK_RATE - _WHOLE) or 1
        substeps = math.ceil(dt / ticks * TICK_RATE * config.solver_iterations - _WHOLE) or 1
        pull, fall = tuple(gravity.tolist()), config.fall_limit * (np.linalg.norm(gravity) or 1)
        sleep = config.sleep_speed, config.sleep_time
        for _ in range(ticks):
            self._ticks += 1
            depth = float((self._ground_corners @ gravity).max() + fall)
            self._tick(Tick(self._ticks, dt / ticks, substeps, pull, *sleep, depth), moving)
            moving = None
            if not self.awake:
                break
        poses.give_poses(self._tables(), self._members)
        store.arrays = None

    def _follow_changes(self, dt: float) -> Array | None:
        """Take in what was done to bodies since the last step. Returns the fixtures to look at."""
        store = self._store
        motions, displaced = store.motions, _NO_CONTACTS
        if store.is_stirred:
            displaced = _indices(motions["is_displaced"])
            displaced = displaced[~np.isin(displaced, list(store.reshaped))]
            found = np.empty_like(displaced)
            count = poses.find_reshaped(self._tables(), displaced, found)
            store.reshaped.update(found[:count].tolist())
        is_rigged = bool(store.reshaped)
        if is_rigged:
            self._rig(store.reshaped)
        if self._responses.is_stale(store.collision) and self._ticks:
            store.wake_all()
        if self._responses.is_stale(store.collision) or is_rigged:
            self._responses.update(store.collision, store.bodies["profile"])
        poses.take_poses(self._tables(), displaced, dt)
        was_stirred, store.is_stirred = store.is_stirred, False
        fixtures = self.rigging.fixtures
        if was_stirred and (motions["is_awake"] & (motions["kind"] == STATIC)).any():
            may_move = motions["is_awake"] | (motions["kind"] != STATIC)
            return _indices(fixtures["is_used"] & may_move[fixtures["root"]])
        return None

    def _rig(self, slots: set[int]) -> None:
        store, motions = self._store, self._store.motions
        changed = [*slots, *motions["root"][list(slots)].tolist()]
        ids = store.bodies["root"][changed].tolist()
        roots = [self._bodies[each].root for each in sorted(set(ids) & self._bodies.keys())]
        struck = {*changed, *(each.slot for root in roots for each in root.members)}
        self.rigging.strike_out(sorted(struck))
        broad_phase.release_unused(self._tables())
        self._take_events()
        islands.wake_islands(self._tables(), _NO_CONTACTS, np.empty(len(motions), np.int32))
        for root in dict.fromkeys(roots):
            self.rigging.add(root)  # should it refuse one, the next step starts again
        named = {each for events in self.events for each in (*events["a"], *events["b"])}
        self.known = {each: self.known[each] for each in named} | {**self._bodies}
        slots.clear()

        fixtures, is_used = self.rigging.fixtures, self.rigging.fixtures["is_used"]
        is_mover = np.zeros(len(motions), bool)
        is_mover[fixtures["root"][is_used]] = True
        is_mover &= motions["kind"] != STATIC
        self._movers = _indices(is_mover)
        self._moving = _indices(is_used & is_mover[fixtures["root"]])
        self._members = _indices(is_mover[motions["root"]] & store.bodies["solid"])
        self._boxes = np.resize(self._boxes, (len(fixtures), LANES))
        self._tree.list_items(is_used)

    def _tree_over_boxes(self) -> Tree:
        tree, responses = self._tree, self._responses
        tree.fit(self._boxes)
        return Tree(tree.nodes, tree.order, self._boxes, responses.table, responses.places)

    def _grow_contacts(self, short: int) -> None:
        count, extra = len(self.contacts), Contact.zeros(short + len(self.contacts) // 2)
        extra["a"], extra["next"] = NONE, np.arange(count + 1, count + 1 + len(extra))
        extra["next"][-1], self._ledger["first_free"] = self._ledger["first_free"][0], count
        self._ledger["free_count"] += len(extra)
        self.contacts = np.concatenate([self.contacts, extra], dtype=Contact)

    def _take_events(self) -> None:
        if count := self._ledger["event_count"][0]:
            self.events.append(self._touches.take(self._tables().events[:count]))
            self._ledger["event_count"] = 0

    def _find_contacts(self, tick: Tick, moving: Array | None) -> Array:
        """Collide all that is awake or is woken by it, and return those contacts."""
        marks = self._scratch.take("marks", np.int32, len(self._store.motions))
        islands.wake_islands(self._tables(), _NO_CONTACTS, marks)
        while True:
            broad_phase.place_fixtures(self._tables(moving), tick, self._boxes)
            tree = self._tree_over_boxes()
            while short := broad_phase.find_pairs(self._tables(moving), tree):
                self._grow_contacts(short)
            tables = self._tables()
            active = self._scratch.take("active", np.int32, len(self.contacts))
            active = active[: broad_phase.list_contacts(tables, active)]
            self._collide(tables, tick, active)
            if not islands.wake_islands(tables, active, marks):
                shield_seams(tables, active)
                return active

    def _collide(self, tables: Tables, tick: Tick, active: Array) -> None:
        stale = self._scratch.take("stale", np.int32, len(active))
        stale = stale[: list_stale(tables, tick, active, stale)]
        map_chunks(lambda some: collide(tables, stale[some]), len(stale), COLLIDE_CHUNKS)

    def _stop_at_impacts(self, tables: Tables, tick: Tick) -> None:
        fast = self._scratch.take("fast", np.int32, len(self._moving))
        fast = fast[: continuous.sweep_boxes(tables, self._boxes, fast)]
        tree = self._tree_over_boxes()

        def find(attempt: int, some: slice) -> None:
            continuous.find_impacts(tables, tree, attempt, fast[some])

        for attempt in range(IMPACT_ROUNDS):
            map_chunks(functools.partial(find, attempt), len(fast), COLLIDE_CHUNKS)
            if not continuous.stop_at_impacts(tables, tick, attempt, fast) and attempt:
                return

    def _note_ground(self) -> None:
        """Let the static bodies that were moved rest again, and find how deep the ground goes."""
        motions, fixtures = self._store.motions, self.rigging.fixtures
        motions["is_awake"] &= motions["kind"] != STATIC
        ground = self._boxes[fixtures["is_used"] & (motions["kind"][fixtures["root"]] != DYNAMIC)]
        box = ground.min(axis=0).astype(float) if len(ground) else np.zeros(LANES)
        self._ground_corners = box_corners(box[:3], -box[4:7])

    def _tick(self, tick: Tick, moving: Array | None) -> None:
        active = self._find_contacts(tick, moving)
        if moving is not None:
            self._note_ground()
        tables, size = self._tables(), len(self._store.motions)
        if self._solver.find_movements(tables, tick, active):
            self._stop_at_impacts(tables, tick)
        note_events(tables, active)
        self._take_events()
        integration.move_bodies(tables, tick)
        parents = self._scratch.take("marks", np.int32, size)
        timers = self._scratch.take("timers", np.float64, size)
        self.awake = islands.let_sleep(tables, tick, active, parents, timers)
