"""Parallel loops inside kernels: each item once, errors that reach the caller, threads that end."""

import functools
import threading

import numpy as np
import pytest

from hitscan.core import set_thread_count
from hitscan.core.runtime.arrays import Ints
from hitscan.core.runtime.compiler import Kernel, inline
from hitscan.core.runtime.team import NO_TEAM, WORKERS, Team, parallel_for

pytestmark = pytest.mark.wine


@inline
def _add_mirror_image(index, source, target):
    if source[index] < 0:
        raise ValueError("a negative item")
    target[index] += source[len(source) - 1 - index] % 1000 + 1


@functools.partial(Kernel, feature="tests")  # which leaves it out of the product's list
def add_to_and_fro(team: Team, first: Ints, second: Ints, grain: int, rounds: int) -> None:
    """Each loop reads what other threads wrote in the one before."""
    for _ in range(rounds):
        parallel_for(team, len(first), grain, _add_mirror_image, (first, second))
        parallel_for(team, len(first), grain, _add_mirror_image, (second, first))


def workers():
    return [each for each in threading.enumerate() if each.name == "hitscan"]


@pytest.fixture
def team():
    set_thread_count(4)
    yield WORKERS.recruit(4)
    WORKERS.release()
    set_thread_count(None)


@pytest.mark.parametrize(("count", "grain"), [(0, 1), (1, 1), (3, 1), (5, 2), (97, 3), (4001, 16)])
def test_a_team_gives_the_result_of_a_plain_loop(team, count, grain):
    ours, plain = (np.arange(2 * count, dtype=np.int32).reshape(2, -1) for _ in range(2))
    add_to_and_fro(team, *ours, grain, 300)
    for _ in range(300):
        plain[1] += plain[0, ::-1] % 1000 + 1
        plain[0] += plain[1, ::-1] % 1000 + 1
    assert len(team) == 4
    assert ours.tolist() == plain.tolist()


@pytest.mark.parametrize("bad", [0, 9_999])
def test_an_error_on_any_thread_reaches_the_caller_and_the_team_goes_on(team, bad):
    items = np.zeros((2, 10_000), np.int32)
    items[0, bad] = -1
    for each in (team, NO_TEAM):
        with pytest.raises(ValueError, match="a negative item"):
            add_to_and_fro(each, *items, 8, 1)
    items[:] = 0
    add_to_and_fro(team, *items, 8, 1)
    assert (items == [[2], [1]]).all()


def test_a_second_caller_works_alone_and_does_not_release_the_team(team):
    sizes = []
    other = threading.Thread(
        target=lambda: (sizes.append(len(WORKERS.recruit(4))), WORKERS.release())
    )
    other.start()
    other.join()
    assert sizes == [0]
    assert team["is_on_duty"].all()


def test_the_workers_end_once_the_team_is_released(team):
    assert len(WORKERS.recruit(99)) == len(team)
    WORKERS.release()
    for each in workers():
        each.join(10)
    assert not workers()
