"""Running a batch on a Dask cluster whose machines share their storage.

Dask runs a job again if its worker dies. A job still has one future, so it is reported once.
"""

import asyncio
import contextlib
import functools
import itertools
import logging
import pickle
import queue
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

from ...errors import InputError, SetupError
from .programs import sources_digest, this_python
from .records import Header, Record
from .runner import Runner
from .tasks import Ending, Job, Order, Verdict

_NO_DASK = "--scheduler needs the pip package: install Hitscan with its [cluster] extra"

if not __name__.startswith("hitscan."):  # workers could not import an extension's modules
    raise SetupError(f"{_NO_DASK}, and run `hitscan` in place of Blender")
try:
    import distributed
except ImportError as error:
    raise SetupError(_NO_DASK) from error

_CONNECTING_SECONDS = 5
_SILENT_SECONDS = 60
"""How long a scheduler that has answered once may be too busy to."""
_WAKING_SECONDS = 1
_FEWEST_SUBMITTED = 256
"""Enough to make a cluster that scales with its load grow."""
_REMEMBERED_RUNS = 8

_making_runner = threading.Lock()


@functools.lru_cache(_REMEMBERED_RUNS)
def _runner(order: Order, slots: int) -> Runner:
    return Runner(order, this_python(), slots, functools.partial(print, file=sys.stderr))


def _work(order: Order, job: Job, digest: str) -> Verdict:
    """On a worker: one job, which stops if the client leaves."""
    worker, name = distributed.get_worker(), f"the worker on {socket.gethostname()}"
    if digest != sources_digest():
        raise SetupError(f"{name} has another version of Hitscan; install the same everywhere")
    if not order.state.is_dir():
        raise SetupError(f"{name} cannot see {order.state}; give --state a shared folder")
    with _making_runner:
        runner = _runner(order, worker.state.nthreads)
    task = worker.state.tasks[worker.get_current_task()]
    try:
        return runner.run(job, lambda: task.state == "cancelled")
    except SetupError as error:
        raise SetupError(f"{name}: {error}") from None


class _Call(NamedTuple):
    """A job that is done by unpickling it.

    Dask passes the bytes on unread. Given `_work` itself, it would need Hitscan on the scheduler,
    and a worker that lacks it would die.
    """

    order: Order
    job: Job

    def __reduce__(self) -> tuple[Any, ...]:
        return _work, (self.order, self.job, sources_digest())


async def _greet(address: str) -> None:
    """A Client would wait for ever at a port that takes the connection and says nothing."""
    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, connection_args=security) as scheduler:
        identity = await asyncio.wait_for(scheduler.identity(), _CONNECTING_SECONDS)
    if identity["type"] != "Scheduler":
        raise ValueError(f"it is a {identity['type']}")


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    for name in ("distributed", "distributed.client"):  # the messages here say enough
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        asyncio.run(_greet(address))
        client = distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except Exception as error:  # noqa: BLE001 (each transport has errors of its own)
        reason = str(error) or f"within {_CONNECTING_SECONDS} s"
        raise InputError(
            f"the scheduler at {address} does not answer ({reason}); "
            "check that it runs, and its address, such as tcp://farm:8786"
        ) from None
    try:
        yield client
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=_CONNECTING_SECONDS)


def _verdict(order: Order, job: Job, future: Any) -> Verdict:
    try:
        return future.result()
    except SetupError:
        raise
    except (ImportError, AttributeError) as error:
        raise SetupError(
            f"a worker lacks this version of Hitscan ({error}); install it with its [blender] "
            "and [cluster] extras wherever workers run"
        ) from None
    except distributed.KilledWorker:
        Record(order, job).write(Header(Ending.CRASHED, "every worker that took it died"))
        return Verdict(Ending.CRASHED, 0.0)


def _run(
    client: Any,
    order: Order,
    jobs: Sequence[Job],
    at_a_time: int | None,
    say: Callable[[str], None],
) -> Iterator[tuple[int, Verdict]]:
    waiting, submitted = enumerate(jobs), dict[tuple[str, int], Any]()
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    slots: int | None = None
    last_had_workers = time.monotonic()
    while True:
        room = (at_a_time or max(_FEWEST_SUBMITTED, 2 * (slots or 0))) - len(submitted)
        for index, job in itertools.islice(waiting, max(0, room)):
            key = f"hitscan-{order.run}", index
            submitted[key] = client.submit(pickle.loads, pickle.dumps(_Call(order, job)), key=key)
            submitted[key].add_done_callback(lambda future: ended.put(future.key))
        if not submitted:
            return
        with contextlib.suppress(queue.Empty):
            key = ended.get(timeout=_WAKING_SECONDS)
            yield key[1], _verdict(order, jobs[key[1]], submitted.pop(key))
        if slots and time.monotonic() - last_had_workers < _WAKING_SECONDS:
            continue
        before, slots = slots, sum(client.nthreads(callback_timeout=_SILENT_SECONDS).values())
        if slots:
            last_had_workers = time.monotonic()
        elif order.timeout and time.monotonic() - last_had_workers > order.timeout:
            raise InputError(f"the scheduler has had no worker for {order.timeout:g} s")
        elif before != 0:
            say("hitscan: the scheduler has no worker yet; waiting for one")


def run(
    order: Order,
    jobs: Sequence[Job],
    address: str,
    at_a_time: int | None,
    say: Callable[[str], None],
) -> Generator[tuple[int, Verdict], None, None]:
    """Each job's index and verdict, as it ends. Closing this cancels the rest."""
    with _connected(address) as client:
        try:
            yield from _run(client, order, jobs, at_a_time, say)
        except (CancelledError, OSError):
            raise InputError(
                f"the scheduler at {address} was lost; run the command again to resume"
            ) from None
