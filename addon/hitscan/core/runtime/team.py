"""Parallel loops inside kernels, for work that comes in pieces of a few microseconds.

Handing work to a Python thread takes a hundred times as long as that. So a team's workers wait
inside a kernel, and its leader, the calling thread, posts each loop to them through memory.

A loop is cut into one share for each member, in order, so that a member meets the same items in
loop after loop and has them in its cache. Shares are claimed a chunk at a time, and a member that
has finished its own takes chunks of the others. So nobody waits for a worker that has not started.

The items of a loop must be independent of each other. Its result is then that of a plain loop.
"""

import contextlib
import threading
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, cast

import numpy as np

from ..settings import MAX_TEAM_SIZE
from .arrays import Array, aligned_zeros
from .atomics import Atomic, atomic_load, atomic_store, fetch_add, pause, yield_core
from .compiler import inline, kernel, subroutine
from .records import Record, RecordArray
from .tasks import make_task, raise_task_error, run_task
from .threads import thread_count

_SPINS_PER_YIELD = 1024
"""How often a waiting thread looks, for some 20 µs, before it offers its core to another."""

_LINGERING_SPINS = 48 * _SPINS_PER_YIELD


class LoopShare(Record):
    """One member's share of the loop that is running. It is read only after a chunk is claimed."""

    unclaimed: Atomic  # chunks
    unfinished: Atomic
    is_on_duty: Atomic
    task: int
    first: int
    end: int
    grain: int  # the items in a chunk
    padding: Annotated[Array, np.int64, 9]  # processors fetch cache lines in pairs


Team: TypeAlias = RecordArray[LoopShare]
"""The shares of a team's members, with the leader's first. With none, the caller works alone."""

NO_TEAM = LoopShare.zeros(0)


@inline
def _wait(spins: int) -> int:
    """Idle for a moment, and return `spins` plus one."""
    pause()
    if spins % _SPINS_PER_YIELD == _SPINS_PER_YIELD - 1:
        yield_core()
    return spins + 1


@inline
def _work(team: Team, rank: int) -> None:
    """Run chunks until none is unclaimed, starting with the share of member `rank`."""
    for turn in range(rank, rank + len(team)):
        share, finished = team[turn - len(team) * (turn >= len(team))], 0
        while atomic_load(share.unclaimed) > 0:
            left = fetch_add(share.unclaimed, -1)
            if left > 0:
                end = share.end - (left - 1) * share.grain
                run_task(share.task, max(end - share.grain, share.first), end)
                finished += 1
        if finished:
            fetch_add(share.unfinished, -finished)


@subroutine
def _share_out(team: Team, task: int, first: int, end: int, grain: int) -> None:
    """Post a loop to the team, work on it, and return once all of it is done."""
    length, spins = -((first - end) // len(team)), 0
    for rank in range(len(team) - 1, -1, -1):
        share, start = team[rank], min(first + rank * length, end)
        share.task, share.first, share.end, share.grain = (
            task,
            start,
            min(start + length, end),
            grain,
        )
        chunks = -((start - share.end) // grain)
        atomic_store(share.unfinished, chunks)
        atomic_store(share.unclaimed, chunks)
    _work(team, 0)
    for rank in range(len(team)):
        while atomic_load(team[rank].unfinished):
            spins = _wait(spins)


@inline
def run_loop(team: Team, task: int, first: int, end: int, grain: int) -> None:
    """Run a task for each index from `first` up to `end`, in chunks of `grain` indices."""
    if len(team) > 1 and end - first > grain:
        _share_out(team, task, first, end, grain)
    else:
        run_task(task, first, end)
    raise_task_error(task)


@inline
def parallel_for(
    team: Team, count: int, grain: int, body: Callable[..., None], arguments: tuple[Any, ...]
) -> None:
    """Call the `inline` function `body(index, *arguments)` for each index below `count`.

    A thread takes `grain` indices at a time, which should be about a microsecond's work or more.
    """
    run_loop(team, make_task(body, arguments), 0, count, grain)


@kernel("physics")
def _serve_team(team: Team, rank: int) -> None:
    """Work on each loop that is posted, until member `rank` has been off duty for a moment."""
    share, spins = team[rank], 0
    while spins < _LINGERING_SPINS:
        if atomic_load(share.unclaimed) > 0:
            _work(team, rank)
        spins = _wait(spins % _SPINS_PER_YIELD if atomic_load(share.is_on_duty) else spins)


class _Workers:
    """The process's one team, whose threads keep their cores busy while it is on duty.

    They end about a millisecond after that, so a caller that comes straight back still finds them.
    """

    def __init__(self) -> None:
        self._shares = cast("Team", aligned_zeros(MAX_TEAM_SIZE, LoopShare.dtype))
        self._threads: dict[int, threading.Thread] = {}
        self._leader: dict[None, int] = {}
        """The id of the thread that leads the team, if any does."""

    def recruit(self, size: int) -> Team:
        """Return a team that the caller leads until it calls `release`, of at most `size` members.

        While another thread leads the workers, the caller works alone.
        """
        caller, size = threading.get_ident(), min(size, MAX_TEAM_SIZE)
        if size < 2 or self._leader.setdefault(None, caller) != caller:
            return NO_TEAM
        team = self._shares[: min(size, thread_count())]
        team["is_on_duty"] = True
        for rank in range(1, len(team)):
            if not (rank in self._threads and self._threads[rank].is_alive()):
                _serve_team.prepare()
                thread = threading.Thread(None, _serve_team, "hitscan", (self._shares, rank))
                with contextlib.suppress(RuntimeError):  # the others do the work of a missing one
                    thread.start()
                self._threads[rank] = thread
        return team

    def release(self) -> None:
        """Take the team off duty, if the caller leads it."""
        if self._leader.get(None) == threading.get_ident():
            self._shares["is_on_duty"] = False
            self._leader.clear()


WORKERS = _Workers()
