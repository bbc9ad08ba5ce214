"""Running a batch on a Dask cluster whose machines share their storage.

Dask runs a task again if its worker dies. The task still has one future, so it is reported once.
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
from .records import RecordHeader, ResultRecord
from .runner import TaskRunner
from .tasks import BatchConfig, FileStatus, FileTask, TaskSummary

_NO_DASK = "--scheduler needs the pip package: install Hitscan with its [cluster] extra"

if not __name__.startswith("hitscan."):  # workers could not import an extension's modules
    raise SetupError(f"{_NO_DASK}, and run `hitscan` in place of Blender")
try:
    import distributed
except ImportError as error:
    raise SetupError(_NO_DASK) from error

_CONNECT_TIMEOUT_SECONDS = 5
_BUSY_TIMEOUT_SECONDS = 60
"""How long to wait for a busy scheduler that has answered before."""
_POLL_SECONDS = 1
_MIN_SUBMITTED = 256
"""The least number of tasks kept submitted: enough to make an autoscaling cluster grow."""
_CACHED_RUNNERS = 8

_runner_lock = threading.Lock()


@functools.lru_cache(_CACHED_RUNNERS)
def _runner(batch: BatchConfig, slots: int) -> TaskRunner:
    """Return this worker's runner for a batch, which all the batch's tasks share."""
    return TaskRunner(batch, this_python(), slots, functools.partial(print, file=sys.stderr))


def _run_on_worker(batch: BatchConfig, task: FileTask, digest: str) -> TaskSummary:
    """Run one task on a worker, and stop it if the client cancels it or leaves.

    `digest` is the client's `sources_digest`, which must equal the worker's.
    """
    worker, name = distributed.get_worker(), f"the worker on {socket.gethostname()}"
    if digest != sources_digest():
        raise SetupError(f"{name} has another version of Hitscan; install the same everywhere")
    if not batch.state.is_dir():
        raise SetupError(f"{name} cannot see {batch.state}; give --state a shared folder")
    with _runner_lock:
        runner = _runner(batch, worker.state.nthreads)
    dask_task = worker.state.tasks[worker.get_current_task()]
    try:
        return runner.run(task, lambda: dask_task.state == "cancelled")
    except SetupError as error:
        raise SetupError(f"{name}: {error}") from None


class _RunOnUnpickle(NamedTuple):
    """A task that runs when it is unpickled.

    Dask passes the bytes on unread. Given `_run_on_worker` itself, it would need Hitscan on the
    scheduler, and a worker that lacks Hitscan would die.
    """

    batch: BatchConfig
    task: FileTask

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_on_worker, (self.batch, self.task, sources_digest())


async def _check_scheduler(address: str) -> None:
    """Raise an error unless a scheduler answers at an address.

    A Client would wait for ever at a port that takes the connection and says nothing.
    """
    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, connection_args=security) as scheduler:
        identity = await asyncio.wait_for(scheduler.identity(), _CONNECT_TIMEOUT_SECONDS)
    if identity["type"] != "Scheduler":
        raise ValueError(f"it is a {identity['type']}")


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Give a client of the scheduler at an address, and close it after the block."""
    for name in ("distributed", "distributed.client"):  # the messages here say enough
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        asyncio.run(_check_scheduler(address))
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except Exception as error:  # noqa: BLE001 (each transport has errors of its own)
        reason = str(error) or f"within {_CONNECT_TIMEOUT_SECONDS} s"
        raise InputError(
            f"the scheduler at {address} does not answer ({reason}); "
            "check that it runs, and its address, such as tcp://farm:8786"
        ) from None
    try:
        yield client
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=_CONNECT_TIMEOUT_SECONDS)


def _summary_of(batch: BatchConfig, task: FileTask, future: Any) -> TaskSummary:
    """Return the summary in a finished future. If its workers all died, record a crash."""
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
        ResultRecord(batch, task).write(
            RecordHeader(FileStatus.CRASHED, "every worker that took it died")
        )
        return TaskSummary(FileStatus.CRASHED, 0.0)


def _submit_all(
    client: Any,
    batch: BatchConfig,
    tasks: Sequence[FileTask],
    max_parallel: int | None,
    log: Callable[[str], None],
) -> Iterator[tuple[int, TaskSummary]]:
    """Submit tasks a limited number at a time, and yield (index, summary) as each ends."""
    waiting, submitted = enumerate(tasks), dict[tuple[str, int], Any]()
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    slots: int | None = None
    last_had_workers = time.monotonic()
    while True:
        free_slots = (max_parallel or max(_MIN_SUBMITTED, 2 * (slots or 0))) - len(submitted)
        for index, task in itertools.islice(waiting, max(0, free_slots)):
            key = f"hitscan-{batch.run}", index
            submitted[key] = client.submit(
                pickle.loads, pickle.dumps(_RunOnUnpickle(batch, task)), key=key
            )
            submitted[key].add_done_callback(lambda future: ended.put(future.key))
        if not submitted:
            return
        with contextlib.suppress(queue.Empty):
            key = ended.get(timeout=_POLL_SECONDS)
            yield key[1], _summary_of(batch, tasks[key[1]], submitted.pop(key))
        if slots and time.monotonic() - last_had_workers < _POLL_SECONDS:
            continue
        previous_slots = slots
        slots = sum(client.nthreads(callback_timeout=_BUSY_TIMEOUT_SECONDS).values())
        if slots:
            last_had_workers = time.monotonic()
        elif batch.timeout and time.monotonic() - last_had_workers > batch.timeout:
            raise InputError(f"the scheduler has had no worker for {batch.timeout:g} s")
        elif previous_slots != 0:
            log("hitscan: the scheduler has no worker yet; waiting for one")


def run(
    batch: BatchConfig,
    tasks: Sequence[FileTask],
    address: str,
    max_parallel: int | None,
    log: Callable[[str], None],
) -> Generator[tuple[int, TaskSummary], None, None]:
    """Run tasks on the cluster at `address`, and yield (index, summary) as each ends.

    Closing the generator cancels the rest. `log` prints one line for the user.
    """
    with _connected(address) as client:
        try:
            yield from _submit_all(client, batch, tasks, max_parallel, log)
        except (CancelledError, OSError):
            raise InputError(
                f"the scheduler at {address} was lost; run the command again to resume"
            ) from None
