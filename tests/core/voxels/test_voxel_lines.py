"""Lines through a grid, against brute force in exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

from hitscan.core import InputError, VoxelGrid, set_thread_count
from hitscan.core.settings import MAX_CELL_COORDINATE
from reference.voxels import POLICIES, cells_along, hard_segments, segment_box_interval

each_policy = pytest.mark.parametrize("policy", POLICIES)
SHAPES = {"cube": ((0, 0, 0), (1, 1, 1)), "slab": ((0, 0, 0), (1, 1, 0.5))}
SHAPES |= {"top_slab": ((0, 0, 0.5), (1, 1, 1)), "post": ((0.25, 0.25, 0), (0.75, 0.75, 1))}


def tuples(cells):
    return list(map(tuple, cells.tolist()))


def floats(*points):
    return np.array(points, float)


def scattered(rng, share=0.08, shapes=("cube",)):
    grid, held = VoxelGrid(), {}
    grid.add_shape("post", *SHAPES["post"])
    cells = np.argwhere(rng.random((70, 70, 70)) < share) - 42
    for index, shape in enumerate(shapes):
        grid.set(cells[index :: len(shapes)], 1 + index, shape)
        held |= dict.fromkeys(tuples(cells[index :: len(shapes)]), shape)
    return grid, held


@each_policy
@pytest.mark.parametrize(
    ("size", "origin", "extent"),
    [
        (1, (0, 0, 0), None),
        (0.1, (-3.7, 250, 0.05), None),
        (1, (0, 0, 0), ((-17, -33, -2), (1, 15, 17))),
    ],
)
def test_each_policy_is_that_of_exact_fractions(policy, size, origin, extent, rng):
    grid = VoxelGrid(size, origin, extent)
    for start, end in hard_segments(rng, 400):
        expected, ends = cells_along(start, end, policy, extent), floats(start, end) * size + origin
        assert tuples(grid.traverse(*ends, policy)) == list(expected), (start, end)
        cast = grid.cast(*ends, policy)
        assert cast.times.tolist() == [float(each) for each in expected.values()]
        entered = cells_along(start, end, "interior")
        assert cast.touched_only.tolist() == [cell not in entered for cell in expected]
        if policy == "supercover":
            assert sorted(tuples(grid.traverse(*ends[::-1]))) == sorted(expected)


@pytest.mark.parametrize(
    ("policy", "cells"),
    [
        ("supercover", [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)]),
        ("priority", [(0, 0, 0), (1, 0, 0), (1, 1, 0)]),
        ("interior", [(0, 0, 0), (1, 1, 0)]),
    ],
)
def test_through_an_edge(policy, cells):
    assert tuples(VoxelGrid().traverse((0.5, 0.5, 0.5), (1.5, 1.5, 0.5), policy)) == cells


def test_along_an_edge_and_at_a_corner():
    counts = [
        [len(VoxelGrid().traverse((0, 0, 0), end, policy)) for policy in POLICIES]
        for end in ((2, 0, 0), (0, 0, 0))
    ]
    assert counts == [[16, 3, 0], [8, 1, 0]]


def test_a_tie_is_exact_at_the_end_of_the_range():
    far = MAX_CELL_COORDINATE - 1
    grid = VoxelGrid(extent=((-1, -1, 0), (1, 1, 0)))
    cells = grid.traverse((-far, -far, 0.5), (far, far, 0.5), "interior")
    assert tuples(cells) == [(-1, -1, 0), (0, 0, 0), (1, 1, 0)]
    grid.set((1, 0, 0))
    hits = [
        grid.cast_batch((-far, -far, 0.5), [(far, far, 0.5)], each).blocked[0] for each in POLICIES
    ]
    assert hits == [True, True, False]


def first_hit(held, start, end, policy):
    times = []
    for cell, time in cells_along(start, end, policy).items():
        if held.get(cell) == "cube":
            times.append(time)
        elif cell in held:
            lower, upper = (
                [a + Fraction(b) for a, b in zip(cell, each, strict=True)]
                for each in SHAPES[held[cell]]
            )
            upper = [each - Fraction(policy == "priority", 10**30) for each in upper]
            times += (segment_box_interval(start, end, lower, upper, policy == "interior") or ())[
                :1
            ]
    return min(times, default=None)


@each_policy
@pytest.mark.parametrize("shapes", [("cube",), tuple(SHAPES)])
def test_a_cast_stops_at_the_first_thing_that_it_meets(policy, shapes, rng):
    (grid, held), segments = scattered(rng, shapes=shapes), list(hard_segments(rng, 500))
    batch = grid.cast_batch(*np.array(segments, float).transpose(1, 0, 2), policy)
    for index, (start, end) in enumerate(segments):
        time, cast = first_hit(held, start, end, policy), batch[index]
        is_met = time is not None
        assert bool(cast) == cast.blocked == batch.blocked[index] == is_met, (start, end)
        assert cast.stop == batch.stop[index] == ("end" if time is None else "hit")
        if cast:
            assert cast.hit.time == batch.time[index] == approx(float(time), abs=1e-15)
            assert batch.cell[index].tolist() in cast.hit.cells.tolist()
            assert cast.hit.material == 1 + shapes.index(held[cast.hit.cell])
    assert 100 < batch.blocked.sum() < 400


@each_policy
@pytest.mark.parametrize("parts", [1, 2, 1000])
def test_leaping_over_empty_space_changes_no_result(policy, parts, rng):
    grid = VoxelGrid()
    for corner in rng.integers(-100, 100, (120, 3)):
        grid.fill(corner, corner + rng.integers(0, 14, 3))
    grid.unload([(0, 3, 0), (-9, 0, 1)])
    starts = rng.integers(-150 * parts, 150 * parts, (30_000, 3)) / parts
    moves = rng.integers(-3, 4, (30_000, 3)) * 60 + (parts > 2) * rng.integers(-9, 9, (30_000, 3))
    stepping = grid.cast_batch(starts, starts + moves, policy, max_cells=10**9)
    for threads in (1, 3):
        set_thread_count(threads)
        leaping = grid.cast_batch(starts, starts + moves, policy)
        for name in ("time", "cell", "stop", "normal", "material"):
            assert np.array_equal(getattr(leaping, name), getattr(stepping, name))
    set_thread_count(None)
    assert leaping.blocked.sum() > 1000


@each_policy
def test_a_limit_on_distance_is_as_if_the_segment_ended_there(policy):
    grid = VoxelGrid(0.5)
    for end in floats((6, 8, 0), (-6, 0, -8), (0, -10, 0)):
        for distance in (2.5, 3.3, 5):
            cut = grid.traverse((0, 0, 0), end, policy, max_distance=distance)
            assert np.array_equal(cut, grid.traverse((0, 0, 0), end * distance / 10, policy))


@pytest.mark.parametrize(
    ("limits", "stop", "count"),
    [
        ({}, "hit", 6),
        ({"max_distance": 4.5}, "hit", 6),
        ({"max_distance": 4.4, "max_cells": 5}, "max_distance", 5),
        ({"max_distance": 4.5, "max_cells": 5}, "max_cells", 5),
        ({"max_cells": 6}, "hit", 6),
        ({"max_cells": 0}, "max_cells", 0),
    ],
)
def test_the_result_says_which_limit_stopped_it(limits, stop, count):
    grid = VoxelGrid()
    grid.set((5, 0, 0))
    cast = grid.cast((0.5, 0.5, 0.5), (9, 0.5, 0.5), **limits)
    assert (cast.stop, len(cast.cells), cast.is_clear) == (stop, count, stop == "max_distance")
    assert grid.cast_batch((0.5, 0.5, 0.5), [(9, 0.5, 0.5)], **limits).stop[0] == stop


def test_a_start_inside_a_solid_and_one_outside_the_grid():
    grid = VoxelGrid(extent=((0, 0, 0), (3, 3, 3)))
    grid.set((2, 0, 0), 7)
    inside = grid.cast((2.5, 0.5, 0.5), (9, 0.5, 0.5))
    assert (inside.started_inside, inside.started_outside, inside.hit.time) == (True, False, 0)
    assert inside.hit.normal.tolist() == [-1, 0, 0]
    outside = grid.cast((-1e6, 0.5, 0.5), (9, 0.5, 0.5))
    assert (outside.started_inside, outside.started_outside) == (False, True)
    assert tuples(outside.cells) == [(0, 0, 0), (1, 0, 0), (2, 0, 0)]
    assert outside.materials.tolist() == [0, 0, 7]
    past = grid.cast((-5, 9, 0), (9, 9, 0))
    assert (past.is_clear, past.cells.shape, past.chunk_versions) == (True, (0, 3), {})


@pytest.mark.parametrize("multi", [False, True])
@pytest.mark.parametrize(("unloaded", "stop"), [("block", "unloaded"), ("retry", "retry")])
def test_an_unloaded_chunk_is_never_taken_as_empty(unloaded, stop, multi):
    grid, ends = VoxelGrid(), ((0.5, 0.5, 0.5), (-99.5, 0.5, 0.5))
    grid.set((-40, 0, 0))
    grid.unload((-2, 0, 0))
    cast = grid.cast(*ends, unloaded=unloaded, multi=multi)
    assert (cast.stop, cast.unloaded_chunk, cast.blocked) == (stop, (-2, 0, 0), unloaded == "block")
    assert (bool(cast), cast.is_clear) == (True, False)
    assert (cast.hit.distance, len(cast.cells)) == (16.5, 18)
    batch = grid.cast_batch([ends[0]], ends[1], unloaded=unloaded)
    assert (batch.stop[0], batch.blocked[0], batch.material[0]) == (stop, cast.blocked, -1)
    grid.load(cast.unloaded_chunk)
    assert grid.is_stale(cast)
    assert grid.cast(*ends).hit.cell == (-40, 0, 0)


def test_a_result_is_stale_only_once_a_chunk_that_it_read_has_changed():
    grid = VoxelGrid()
    grid.set((20, 0, 0))
    cast = grid.cast((0.5, 0.5, 0.5), (99, 0.5, 0.5))
    batch = grid.cast_batch([(0.5, 0.5, 0.5)], (99, 0.5, 0.5))
    assert cast.chunk_versions == {(0, 0, 0): 0, (1, 0, 0): 1}
    grid.set((20, 0, 0))  # as it was
    assert not grid.is_stale(batch)
    grid.set((40, 0, 0))
    assert (grid.is_stale(cast), grid.is_stale(batch)) == (False, True)
    grid.set((5, 0, 0))  # in a chunk that did not exist
    assert grid.is_stale(cast)
    assert batch[0].hit.cell == (20, 0, 0)
    with pytest.raises(InputError, match="this grid's"):
        VoxelGrid().is_stale(cast)


@pytest.mark.parametrize(
    ("point", "identity", "count"),
    [((0.5, 0.5, 0), (1, 1, 0), 1), ((1, 0.5, 0), (2, 1, 0), 2), ((1, 1, 0), (2, 2, 0), 4)],
)
def test_cells_that_share_a_contact_give_one_event_from_any_direction(point, identity, count):
    grid = VoxelGrid()
    grid.fill((-5, -5, -2), (5, 5, -1))
    for way in floats((0, 0, 1), (3, 0, 1), (-2, 4, 1)):
        [contact] = grid.cast(point + way, point - way).contacts
        assert (contact.id, len(contact.cells), contact.time) == (identity, count, 0.5)
        assert contact.normal.tolist() == [0, 0, 1]
        assert grid.cast_batch([point + way], point - way, "interior").normal[0] @ way in {0, 1}


def test_a_cast_through_everything_lists_each_wall_once():
    grid = VoxelGrid()
    for x in (3, 20):
        grid.fill((x, -2, -2), (x, 2, 2))
    cast = grid.cast((0, 0, 0), (40, 0, 0), multi=True)
    assert [(each.id, each.distance, len(each.cells)) for each in cast.contacts] == [
        ((6, 0, 0), 3, 4),
        ((40, 0, 0), 20, 4),
    ]
    assert (cast.stop, cast.is_clear) == ("end", False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda grid: grid.traverse((0, 0, 0), (3e8, 0, 0)), "end is 300,000,000 cells"),
        (lambda grid: grid.cast((-3e8, 0, 0), (0, 0, 0)), "start is 300,000,000 cells"),
        (lambda grid: grid.cast_batch([(0, 0, 0)], [(0, 0, 1e11)]), "beyond the limit"),
        (lambda grid: grid.cast_batch([(0, 0, np.nan)], [(0, 0, 1)]), "finite"),
        (lambda grid: grid.traverse((0, 0, 0), (1e8, 0, 0)), "give max_cells"),
        (lambda grid: grid.traverse((0, 0, 0), (1, 0, 0), "all"), "supercover, priority, interior"),
        (lambda grid: grid.cast((0, 0, 0), (1, 0, 0), unloaded="skip"), "block, retry"),
        (lambda grid: grid.cast((0, 0, 0), (1, 0, 0), max_cells=-1), "max_cells"),
        (lambda grid: grid.cast((0, 0, 0), (1, 0, 0), max_distance=-1), "max_distance"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(InputError, match=message):
        call(VoxelGrid())
