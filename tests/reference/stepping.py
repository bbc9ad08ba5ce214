"""Helpers that stop a job's steps partway."""

import contextlib


@contextlib.contextmanager
def stopped_at(steps, condition):
    """Do steps until a status meets `condition`, yield the rest, and cancel those afterwards."""
    with contextlib.closing(steps):
        assert any(map(condition, steps)), "the job ended first"
        yield steps


def on_threads(steps):
    """Stop a job where it waits for its threads, and the artist may edit."""
    return stopped_at(steps, lambda status: status.frees_scene)
