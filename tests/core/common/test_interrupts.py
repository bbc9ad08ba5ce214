"""Ctrl+C is held back during a block, and acted on once after it."""

from concurrent.futures import ThreadPoolExecutor
from signal import SIGINT, getsignal, raise_signal

import pytest

from hitscan.interrupts import interrupts_held


def test_ctrl_c_waits_for_the_outermost_block():
    handler, done = getsignal(SIGINT), []

    @interrupts_held()
    def work():
        with interrupts_held():
            raise_signal(SIGINT)
            done.append("inner")
        done.append("outer")

    with pytest.raises(KeyboardInterrupt):
        work()
    assert (done, getsignal(SIGINT)) == (["inner", "outer"], handler)


def test_another_thread_leaves_the_handler_alone():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(interrupts_held()(getsignal), SIGINT).result() is getsignal(SIGINT)
