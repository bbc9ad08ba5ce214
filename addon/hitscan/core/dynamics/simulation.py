"""The time step of a world's rigid bodies.

A step is divided into ticks of at most 1/60 s. Each tick does the following.

1. It finds the pairs of fixtures that may touch (`collision.pair_search`), shortens itself if those
   are small or fast (`tick_length`), and finds their contact points (`collision.narrow_phase`).
2. It lists an edge for each constraint (`edges`), and wakes the islands that those reach
   (`islands`). If any body woke, it goes back to 1.
3. It samples the force fields (`forces`), chooses each island's number of substeps, splits the
   islands into batches, colours their edges, and solves them (`solver`).
4. It finds each body's displacement (`integration`), and stops fast bodies at their first impact
   (`collision.continuous`).
5. It records the `events`, moves the bodies, and puts slow islands to sleep.

A team of threads (`runtime.team`) shares the larger loops of a step that has enough work.
"""

import copy
from collections.abc import Callable, Mapping
from itertools import chain

import numpy as np

from ..bvh.dynamic_tree import DynamicTree
from ..colliders.body import Body
from ..colliders.records import DYNAMIC, KINEMATIC, STATIC
from ..colliders.store import ColliderStore
from ..geometry.convex import box_corners
from ..runtime.arrays import Array
from ..runtime.records import RecordArray
from ..runtime.scratch import Scratch
from ..runtime.simd import LANES
from ..runtime.team import NO_TEAM, WORKERS
from ..settings import MAX_EAGER_STATICS
from . import integration, islands, poses
from .collision import contact_pool, continuous, narrow_phase
from .collision.broad_phase import BroadPhase, update_fixtures
from .collision.deferred_statics import NO_DEFERRED_STATICS, DeferredStatics
from .collision.filtering import ResponseTable
from .collision.internal_edges import disable_ghost_contacts
from .collision.pair_search import find_pairs
from .collision.spatial_order import copy_in_order, spatial_order
from .config import PhysicsConfig
from .edges import ConstraintEdge, Edges, list_contact_edges
from .events import Touch, count_touches, record_touch_events
from .fixtures import FixtureStore
from .forces.field_set import FieldSet, FieldStep
from .joints.joint_edges import list_joint_edges
from .joints.redundant_contacts import disable_redundant_contacts
from .joints.store import JointStore
from .records import (
    NULL_INDEX,
    Contact,
    ContactPool,
    EventRecord,
    SimulationArrays,
    Tick,
    count_divisions,
)
from .settings import COUNT_TOLERANCE, MAX_UNSORTED, MIN_SORTED_WORK, TICK_RATE, WORK_PER_THREAD
from .solver.batches import solve_islands
from .tick_length import needed_tick_rate
from .undo import keep_moving_records

_NO_INDICES = np.zeros(0, np.int32)


def _true_indices(mask: Array) -> Array:
    return np.flatnonzero(mask).astype(np.int32)


class RigidBodySimulation:
    """The state that a world's physics keeps between steps, and the step itself.

    The caller makes and steps it within a change of the store's gate, so a step that raises is
    undone as a whole.
    """

    def __init__(
        self, store: ColliderStore, bodies: Mapping[int, Body], joints: JointStore
    ) -> None:
        self._store, self._bodies, self._joints = store, bodies, joints
        self._has_breaks = False
        """Whether a joint broke in the last step."""
        self.fixture_store = FixtureStore(store)
        self._response_table, self._touches = ResponseTable(), Touch.zeros(0)
        self.contacts, self._pool = Contact.zeros(0), ContactPool.array([(NULL_INDEX, 0, 0)])
        self._tree, self._boxes = DynamicTree(), np.zeros((0, LANES), np.float32)
        self._deferred = NO_DEFERRED_STATICS
        self._moving_bodies = self._moving_fixtures = _NO_INDICES
        self._bodies_by_place = _NO_INDICES
        """The moving bodies again, in an order that keeps neighbours together."""
        self._new_pairs = 0
        """The contact pairs that were made since that order was found."""
        self._moving_members = _NO_INDICES
        """The slots of the moving roots, and of the bodies that are welded into them."""
        self._moved_fixtures: Array | None = None
        """If static bodies were added or moved: their fixtures and the moving ones, for a tick."""
        self._ground_corners = np.zeros((1, 3))
        """The corners of the box around all that is not dynamic, from which a fall is measured."""
        self._tick_count = self.awake_count = 0
        self._scratch = Scratch()
        self._field_step = FieldStep()
        self._team, self._work = NO_TEAM, 0
        """The threads of the running step, and its contact pairs and awake bodies so far."""
        self.events: list[RecordArray[EventRecord]] = []
        """The events of the last step, as a series of arrays in order of time."""
        self.event_bodies: dict[int, Body] = {}
        """Every body that an event may name, by id. It may have been removed from the world."""
        store.gate.keep(store)
        store.stale_slots = {body.slot for body in bodies.values()}
        store.is_simulated = store.has_changes = True

    def copy(self) -> "RigidBodySimulation":
        """Return a copy that later steps of this simulation do not affect."""
        clone = copy.copy(self)
        clone.fixture_store = self.fixture_store.copy()
        clone.events, clone.event_bodies = [*self.events], {**self.event_bodies}
        for name in ("contacts", "_pool", "_tree", "_boxes", "_response_table"):
            setattr(clone, name, copy.deepcopy(getattr(self, name)))
        return clone

    @property
    def is_idle(self) -> bool:
        """Whether a step would change nothing."""
        store, is_busy = self._store, self.awake_count or self.events or self._has_breaks
        return not (is_busy or store.has_changes or self._response_table.is_stale(store.collision))

    def step(self, dt: float, gravity: Array, config: PhysicsConfig, fields: FieldSet) -> None:
        """Advance every body by `dt` seconds, and write the new matrices into the store."""
        store = self._store
        store.gate.keep(self)
        self.events = []
        if self.is_idle:
            return
        try:
            self._team = WORKERS.recruit(self._work // WORK_PER_THREAD)
            self._keep_moving_state()
            self._joints.keep_motions()
            self._apply_changes(dt)
            self._field_step = self._field_step.followed_by(fields, self._arrays())
            self._run_ticks(dt, gravity, config)
            store.gate.keep_rows(store.bodies, self._moving_members)
            poses.write_body_matrices(self._arrays(), self._moving_members)
        finally:
            WORKERS.release()
        store.arrays, self._has_breaks, self._team = None, self._joints.has_breaks, NO_TEAM

    def _run_ticks(self, dt: float, gravity: Array, config: PhysicsConfig) -> None:
        """Run ticks until `dt` seconds have passed or every body sleeps."""
        rate, acceleration = float(TICK_RATE * config.solver_iterations), tuple(gravity.tolist())
        fall_depth = config.fall_limit * float(np.linalg.norm(gravity) or 1)
        sleep, left = (config.sleep_speed, config.sleep_time), dt
        last_work, self._work = self._work, 0
        while left > dt * COUNT_TOLERANCE:
            self._team = WORKERS.recruit(max(last_work, self._work) // WORK_PER_THREAD)
            self._tick_count += 1
            longest = left / count_divisions(left, TICK_RATE)
            tick = Tick(self._tick_count, longest, left, 1, rate, acceleration, *sleep, fall_depth)
            left -= self._run_tick(tick)
            if not self.awake_count:
                break
            self._store.gate.allow_interrupt()

    def prepare(self, progress: Callable[[float], object]) -> None:
        """Build the fixtures that the first step would, and report the fraction that is done.

        A kinematic body then travels to a matrix that is set before that step, and is not just put
        there.
        """
        store = self._store
        store.gate.keep(self)
        self._keep_moving_state()
        store.stale_slots = store.stale_slots.copy()
        if store.stale_slots and not self._tick_count:
            self._rebuild_fixtures(store.stale_slots, progress)

    def _keep_moving_state(self) -> None:
        """Log what every tick overwrites. The BVH's nodes are refitted before each use."""
        store, gate = self._store, self._store.gate
        gate.keep(store)
        gate.keep(self._tree)
        self._pool, self._boxes = self._pool.copy(), self._boxes.copy()
        keep_moving_records(self._arrays(), gate, self._scratch)

    def _run_tick(self, tick: Tick) -> float:
        """Collide, solve and move once, and return the seconds that this covered.

        Those are at most `tick.dt`. The `depth_limit` of `tick` counts from the ground.
        """
        tick, active, edges = self._find_constraints(tick)
        if self._moved_fixtures is not None:
            self._update_ground()
            self._moved_fixtures = None
        sim, slot_count = self._arrays(), len(self._store.motions)
        self._field_step.apply(sim, tick)
        parents = self._scratch.take("per slot", np.int32, slot_count)
        if solve_islands(sim, tick, self._joints.links, edges, parents, self._scratch):
            self._solve_continuous(tick)
            sim = self._arrays()
        record_touch_events(sim, active)
        self._flush_events()
        ground_depth = float((self._ground_corners @ tick.gravity).max())
        integration.move_bodies(sim, tick._replace(depth_limit=ground_depth + tick.depth_limit))
        timers = self._scratch.take("timers", np.float64, slot_count)
        self.awake_count = islands.sleep_islands(sim, tick, edges, parents, timers)
        work = len(active) + self.awake_count
        self._work += work
        is_sorted = self._bodies_by_place is not self._moving_bodies
        if work >= MIN_SORTED_WORK and (not is_sorted or self._new_pairs > MAX_UNSORTED * work):
            self._sort_by_place()
        return tick.dt

    def _sort_by_place(self) -> None:
        """Sort the contacts, the moving fixtures and their bodies by place."""
        sim = self._arrays()
        self._moving_fixtures, self._bodies_by_place = spatial_order(sim)
        self.contacts, self._new_pairs = Contact.zeros(len(sim.contacts)), 0
        copy_in_order(sim, self._moving_fixtures, self.contacts)

    def _arrays(self, moved_fixtures: Array | None = None) -> SimulationArrays:
        """Return the arrays for a kernel, with `moved_fixtures` as the moving fixtures if given."""
        return SimulationArrays(
            self._store.bodies,
            self._store.motions,
            self.fixture_store.fixtures,
            self.contacts,
            self._scratch.take("events", EventRecord, 3 * len(self.contacts)),
            self._pool,
            self._moving_bodies,
            self._bodies_by_place,
            self._moving_fixtures if moved_fixtures is None else moved_fixtures,
            self._team,
        )

    def _apply_changes(self, dt: float) -> None:
        """Apply the changes that were made to the bodies and the profiles since the last step."""
        store, responses = self._store, self._response_table
        motions, moved = store.motions, _NO_INDICES
        if responses.is_stale(store.collision) and self._tick_count:
            # A redefined profile can make a welded member solid or not, which changes the mass.
            welded = _true_indices(motions["root"] != np.arange(len(motions)))
            is_dynamic = motions["motion_type"][motions["root"][welded]] == DYNAMIC
            store.invalidate_fixtures(*welded[is_dynamic].tolist())
        if store.has_changes:
            moved = _true_indices(motions["has_new_matrix"])
            store.gate.keep_rows(motions, moved)
            store.stale_slots = store.stale_slots.copy()
            store.stale_slots.update(self._deferred.among(moved).tolist())
            moved = moved[~np.isin(moved, list(store.stale_slots))]
            deformed = np.empty_like(moved)
            count = poses.list_deformed_bodies(self._arrays(), moved, deformed)
            store.stale_slots.update(deformed[:count].tolist())
        needs_fixtures, rebuilt = bool(store.stale_slots), [*store.stale_slots]
        if needs_fixtures:
            self._rebuild_fixtures(store.stale_slots)
        if responses.is_stale(store.collision) and self._tick_count:
            store.wake_all()
        if responses.is_stale(store.collision) or needs_fixtures:
            store.gate.keep(responses)
            responses.update(store.collision, store.bodies["profile"])
        if self._joints.count:
            self._attach_joints(rebuilt, moved)
        poses.read_body_matrices(self._arrays(), moved, dt)
        had_changes, store.has_changes = store.has_changes, False
        fixtures = self.fixture_store.fixtures
        if had_changes and (motions["is_awake"] & (motions["motion_type"] == STATIC)).any():
            may_move = motions["is_awake"] | (motions["motion_type"] != STATIC)
            self._moved_fixtures = _true_indices(fixtures["is_used"] & may_move[fixtures["root"]])
            store.gate.keep_rows(fixtures, self._moved_fixtures)

    def _attach_joints(self, rebuilt: list[int], moved: Array) -> None:
        """Attach the joints again if they have changed, or if bodies were rebuilt or displaced."""
        joints, motions = self._joints, self._store.motions
        displaced = [*rebuilt, *moved[motions["motion_type"][motions["root"][moved]] != KINEMATIC]]
        if joints.is_stale:
            self._list_moving()
            self._store.gate.keep_rows(motions, self._moving_bodies)
        if joints.is_stale or displaced:
            joints.attach(self._arrays(), displaced if self._tick_count else [])

    def _rebuild_fixtures(
        self, stale_slots: set[int], progress: Callable[[float], object] = lambda _fraction: None
    ) -> None:
        """Rebuild the fixtures of these bodies' old and new roots, and empty `stale_slots`."""
        store, motions = self._store, self._store.motions
        changed = [*stale_slots, *motions["root"][list(stale_slots)].tolist()]
        ids = store.bodies["root_id"][changed].tolist()
        found = (self._bodies[each].root for each in sorted(set(ids) & self._bodies.keys()))
        members = {root: root.members for root in dict.fromkeys(found)}
        removed = sorted({*changed, *(each.slot for own in members.values() for each in own)})
        self.fixture_store = self.fixture_store.copy()  # an undo goes back to the original
        self.fixture_store.remove_roots(removed)
        self._deferred = self._deferred.without(np.array(removed), len(motions))
        contact_pool.destroy_orphaned_contacts(self._arrays())
        self._flush_events()
        islands.wake_islands(self._arrays(), np.empty(len(motions), np.int32))
        deferred = self._defer_statics([own[0].slot for own in members.values() if len(own) == 1])
        roots = [root for root in members if root.slot not in deferred]
        for done, root in enumerate(roots):
            progress(done / len(roots))
            self.fixture_store.add_root(root)
        named = {each for events in self.events for each in (*events["body_a"], *events["body_b"])}
        self.event_bodies = {each: self.event_bodies[each] for each in named} | {**self._bodies}
        stale_slots.clear()
        self._list_moving()
        self._reset_tree()

    def _list_moving(self) -> None:
        """List what ticks move: the roots that are not static and have fixtures, or hold joints."""
        store, motions, fixtures = self._store, self._store.motions, self.fixture_store.fixtures
        is_used, is_moving = fixtures["is_used"], np.zeros(len(motions), bool)
        holders = motions["root"][self._joints.body_slots()]
        is_moving[holders] = motions["motion_type"][holders] == KINEMATIC
        is_moving[fixtures["root"][is_used]] = True
        is_moving &= motions["motion_type"] != STATIC
        self._moving_bodies = self._bodies_by_place = _true_indices(is_moving)
        self._moving_fixtures = _true_indices(is_used & is_moving[fixtures["root"]])
        self._moving_members = _true_indices(
            is_moving[motions["root"]] & store.bodies["is_enabled"]
        )

    def _reset_tree(self) -> None:
        """Make the fixtures that are in use the items of the broad phase's BVH."""
        fixtures = self.fixture_store.fixtures
        self._boxes = np.resize(self._boxes, (len(fixtures), LANES))
        self._tree.set_items(fixtures["is_used"])

    def _defer_statics(self, unwelded: list[int]) -> set[int]:
        """Put off the fixtures of the static bodies in these slots, if many; return their slots.

        Voxels never wait, since an edit changes their bounds.
        """
        store, motions = self._store, self._store.motions
        slots = np.array([each for each in unwelded if each not in store.voxel_slots], int)
        slots = slots[motions["motion_type"][slots] == STATIC]
        if len(slots) <= MAX_EAGER_STATICS:
            return set()
        store.gate.keep_rows(motions, slots)
        motions["root"][slots], motions["has_new_matrix"][slots] = slots, False
        motions["position"][slots] = store.bodies["matrix"][slots, :3, 3]
        is_deferred = self._deferred.is_deferred.copy()
        is_deferred[slots] = motions["is_awake"][slots] = True
        self._deferred = DeferredStatics.of(store, is_deferred)
        return set(slots.tolist())

    def _add_reached_statics(self, tick: Tick) -> None:
        """Give fixtures to the deferred static bodies that a moving fixture's box overlaps."""
        if not len(self._deferred.slots):
            return
        store, moved = self._store, self._moved_fixtures
        slots = self._deferred.reached_by(self._arrays(), self._boxes, moved is not None)
        if not len(slots):
            return
        self._deferred = self._deferred.without(slots, len(store.motions))
        roots = [self._bodies[each] for each in store.bodies["id"][slots].tolist()]
        self.fixture_store = self.fixture_store.copy()
        added = np.array([*chain.from_iterable(map(self.fixture_store.add_root, roots))], np.int32)
        self._reset_tree()
        update_fixtures(self._arrays(added), tick, self._joints.links, self._boxes)
        if moved is None:
            store.motions["is_awake"][slots] = False
        else:
            self._moved_fixtures = np.concatenate([moved, added])

    def _refit_broad_phase(self) -> BroadPhase:
        """Refit the BVH to the fixtures' boxes, and return it as kernels take it."""
        tree, table = self._tree, self._response_table
        tree.update(self._boxes)
        return BroadPhase(
            tree.nodes,
            tree.order,
            self._boxes,
            table.responses,
            table.profile_indices,
            self._joints.links,
        )

    def _flush_events(self) -> None:
        """Move the events that kernels have recorded into `events`, merged by pair of bodies."""
        if count := self._pool["event_count"][0]:
            records = self._arrays().events[:count]
            self._touches, events = count_touches(self._touches, records)
            self.events.append(events)
            self._pool["event_count"] = 0

    def _find_constraints(self, tick: Tick) -> tuple[Tick, Array, Edges]:
        """Collide every body that is awake, or is woken by one that is.

        Return the tick, shortened if need be, the head records of the active contact pairs, and the
        edge list.
        """
        must_wake = self._scratch.take("per slot", np.int32, len(self._store.motions))
        islands.wake_islands(self._arrays(), must_wake)
        links, joint_count = self._joints.links, self._joints.count
        while True:
            active, sim = self._run_broad_phase(tick), self._arrays()
            if (rate := needed_tick_rate(sim, tick, links, active)) * tick.dt > 1:
                tick = tick._replace(dt=tick.step_left / count_divisions(tick.step_left, rate))
            narrow_phase.collide_pairs(sim, tick, active)
            edges = self._scratch.take("edges", ConstraintEdge, joint_count + len(self.contacts))
            first = list_joint_edges(sim, tick, links, edges) if joint_count else 0
            edges = edges[: first + list_contact_edges(sim, active, edges[first:])]
            islands.wake_across_edges(sim, tick, edges[first:])
            if not islands.wake_islands(sim, must_wake):
                disable_ghost_contacts(sim, edges[first:])
                if joint_count:
                    disable_redundant_contacts(sim, links, edges[first:])
                return tick, active, edges

    def _run_broad_phase(self, tick: Tick) -> Array:
        """Give a contact to each pair of fixtures whose boxes overlap, and return their heads."""
        update_fixtures(self._arrays(self._moved_fixtures), tick, self._joints.links, self._boxes)
        self._add_reached_statics(tick)
        broad_phase = self._refit_broad_phase()
        sim, take = self._arrays(self._moved_fixtures), self._scratch.take
        pairs, is_found = find_pairs(sim, broad_phase, self._scratch)
        while True:
            active = take("active", np.int32, len(self.contacts))
            count = contact_pool.update_contacts(self._arrays(), pairs, is_found, active)
            if count >= 0:
                self._new_pairs += len(pairs)
                return active[:count]
            self.contacts = contact_pool.grow_pool(self.contacts, self._pool, -count)
            is_found = take("is found", np.bool_, len(self.contacts))

    def _solve_continuous(self, tick: Tick) -> None:
        """Shorten the displacements of fast bodies to their first impacts."""
        fast = self._scratch.take("fast", np.int32, len(self._moving_fixtures))
        fast = fast[: continuous.update_swept_boxes(self._arrays(), self._boxes, fast)]
        self._add_reached_statics(tick)
        continuous.solve_continuous(self._arrays(), tick, self._refit_broad_phase(), fast)

    def _update_ground(self) -> None:
        """Clear static bodies' awake flags, and find the box around all that is not dynamic."""
        motions, fixtures = self._store.motions, self.fixture_store.fixtures
        is_awake = motions["is_awake"]
        self._store.gate.on_undo(np.copyto, is_awake, is_awake.copy())
        self._store.gate.keep_rows(motions, _true_indices(motions["is_disturbing"]))
        is_awake &= motions["motion_type"] != STATIC
        motions["is_disturbing"] = False
        is_ground = fixtures["is_used"] & (motions["motion_type"][fixtures["root"]] != DYNAMIC)
        ground = np.vstack([self._boxes[is_ground], self._deferred.live_boxes()])
        box = ground.min(axis=0).astype(float) if len(ground) else np.zeros(LANES)
        self._ground_corners = box_corners(box[:3], -box[4:7])
