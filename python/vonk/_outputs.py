"""Records that leave for files and commands. Each public function is a method of RDD.

A save makes a directory of part files and _SUCCESS, all at once or not at all. It must not exist.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _engine, _jobs, _plan

if TYPE_CHECKING:
    from .context import Path
    from .rdd import RDD


def _save(node: _plan.Node, path: Path, as_objects: bool, compression: str | None) -> None:
    arguments = (_plan.origin(), node.handle, os.fsencode(path), as_objects, compression)
    _jobs.run(partial(_engine.Job.saving, *arguments)).publish()


def saveAsTextFile(self: RDD[Any], path: Path, compressionCodecClass: str | None = None) -> None:
    """Save a line for each record: bytes as they are, and anything else as str() gives it.

    The codec is gzip, bzip2, zstd or deflate, under that name or as Hadoop's class.
    """
    _save(self._emit(_plan.TEXT), path, False, compressionCodecClass or None)


def _pickled_batches(size: int, records: Iterator[Any]) -> Iterator[bytes]:
    from ._picklers import ReusedPickler

    batches = iter(lambda: list(itertools.islice(records, size)), [])
    return map(ReusedPickler().dumps, batches)


def saveAsPickleFile(self: RDD[Any], path: Path, batchSize: int = 10) -> None:
    """Save the records for SparkContext.pickleFile(), pickled `batchSize` at a time."""
    # Going through the encoded records gives a batch distinct objects, even if one was reused.
    copies = self._on(self._stored())
    batches = copies.mapPartitions(partial(_pickled_batches, batchSize if batchSize > 0 else 100))
    _save(batches._emit(_plan.BYTES), path, True, None)


def _as_line(record: Any) -> str:
    return str(record).rstrip("\n")


def pipe(
    self: RDD[Any],
    command: str,
    env: Mapping[str, str] | None = None,
    checkCode: bool | None = None,
) -> RDD[str]:
    """The lines that `command` prints, run once for each partition with a record on each line.

    It runs without a shell, and with no variables but `env`. Any exit status but 0 fails the job,
    except that status 1 with nothing on stderr, which is grep's "no match", passes unless
    `checkCode` is True. With `checkCode=False`, every status passes.
    """
    import shlex

    lines = self.map(_as_line)._emit(_plan.TEXT).handle
    variables = [f"{name}={value}" for name, value in (env or {}).items()]
    check = None if checkCode is None else bool(checkCode)
    handle = _engine.pipe_through(_plan.origin(), lines, shlex.split(command), variables, check)
    return self._on(_plan.Node(handle, _plan.TEXT))
