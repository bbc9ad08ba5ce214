"""Jobs that run on other threads while the artist works on, with progress and cancel."""

import contextlib
from typing import Any, Generic, TypeVar

import bpy
from bpy.types import Context

from ...jobs.common.background import BackgroundJob
from .operators import JobOperator

R = TypeVar("R")

_AT_ONCE_SECONDS = 0.3
"""A job that ends this soon is simply waited for."""

running: dict[BackgroundJob[object], str] = {}
"""Each job that runs, with the words for what it does."""


def describe(job: BackgroundJob[object]) -> str:
    """A line that says how far a job has come."""
    return f"{running[job]}: {job.progress:.0%}"


def stop() -> None:
    """Cancel every job."""
    while running:
        running.popitem()[0].close()


class BackgroundOperator(JobOperator, Generic[R]):
    """An operator that runs a `BackgroundJob` with a result of type R. A script's call waits."""

    doing = ""
    _job: BackgroundJob[R] | None = None

    def start(self, context: Context) -> BackgroundJob[R]:
        """Read what the job needs, and start it."""
        raise NotImplementedError

    def finish(self, context: Context, result: R) -> bool:
        """Report the result of the applied job, and return whether anything was done."""
        raise NotImplementedError

    def run(self, context: Context) -> bool:
        job, self._job = self._job or self.start(context), None
        with contextlib.closing(job):
            return self.finish(context, job.apply())

    def proceed(self, context: Context) -> set[Any]:
        if self._job is None:
            if not self.poll(context):
                return {"CANCELLED"}
            self._job = self.start(context)
            running[self._job] = self.doing
            self._job.wait(0 if self.is_waiting else _AT_ONCE_SECONDS)
        if self._job not in running:
            return {"CANCELLED"}
        if not self._job.wait(None if bpy.app.background else 0):
            return self.keep_waiting(context, describe(self._job))
        del running[self._job]
        return self.execute(context)

    def cancel(self, context: Context) -> None:
        if running.pop(self._job, None) is not None:
            self._job.close()
        super().cancel(context)
