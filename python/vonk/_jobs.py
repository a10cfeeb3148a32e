"""Runs a job, and turns its failure into an exception."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from . import _engine, _notebook, _pickling, _plan, accumulators
from .errors import Py4JJavaError, PythonException, engine_error


def _with_source(traceback: str) -> str:
    """Add the lines that only the driver has: a notebook's cells, or files that executors lack."""
    import linecache
    import re

    def complete(frame: re.Match[str]) -> str:
        line = linecache.getline(frame[1], int(frame[2])).strip()
        return f"{frame[0]}    {line}\n" if line else frame[0]

    return re.sub(r'(?m)^  File "(.*)", line (\d+), in .*\n(?!    )', complete, traceback).rstrip()


def _task_exception(error: Py4JJavaError, detail: bytes) -> Py4JJavaError:
    traceback, pickled = _pickling.unpickle_record(detail)
    raised = engine_error(error.status, f"{error}\n\n{_with_source(traceback)}", PythonException)
    try:
        raised.__cause__ = _pickling.unpickle_record(pickled)
    except Exception:
        raised.__cause__ = None  # Many exceptions cannot be rebuilt from their arguments.
    return raised


def run(start: Callable[[], _engine.Job], timeout_ms: int = -1) -> _engine.Job:
    """Start a job and wait for it. If the time runs out, it is cancelled and then returned."""
    job, bar = None, _notebook.new_bar()
    try:
        job = start()
        job.wait(timeout_ms, bar.draw if bar else None)
    except BaseException as error:
        if job is None:
            raise
        detail = job.failure_detail() if isinstance(error, Py4JJavaError) else b""
        job.abandon()  # A notebook keeps the traceback, and with it this frame and the job.
        if detail and isinstance(error, Py4JJavaError):
            raised = _task_exception(error, detail)
            raise raised from raised.__cause__
        raise
    finally:
        if bar:
            bar.erase()
    for updates in job.take_updates():
        accumulators.merge_updates(_pickling.unpickle_record(updates))
    return job


class Job:
    """Computes some of a node's partitions, or all of them.

    The results of a `streamed` job can be read even if it does not finish.
    """

    def __init__(self, node: _plan.Node, partitions: Sequence[int] | None, streamed: bool = False):
        if "o" in node.shape:
            node = _plan.packed(node)  # The engine's own encoding of objects is for workers only.
        everything = range(node.handle.partitions())
        chosen = tuple(everything if partitions is None else partitions)
        for partition in () if partitions is None else chosen:
            if partition not in everything:
                raise ValueError(f"there is no partition {partition!r} among {len(everything)}")
        self._shape = node.shape
        self._start: Callable[[], _engine.Job]
        self._start = partial(_engine.Job, _plan.origin(), node.handle, chosen, streamed)

    def start_early(self) -> Job:
        job = self._start()
        self._start = lambda: job
        return self

    def records(self, timeout_ms: int = -1) -> list[Any]:
        return run(self._start, timeout_ms).records(self._shape)


class Series:
    """Jobs that hand out one RDD piece by piece. They fail if a rollback comes between them."""

    def __init__(self) -> None:
        self._calm = (0, 2**64 - 1)

    def records(self, job: Job) -> list[Any]:
        ended = run(job._start)
        self._calm = ended.continues(self._calm)
        return ended.records(job._shape)
