"""RDD's actions that bring records, or a summary of them, to the driver.

Each function is a method of RDD. Most add one step that sums up a partition, and collect that.
Those steps are module-level functions, which are pickled by name and so cost next to nothing.
"""

from __future__ import annotations

import builtins
import copy
import functools
import heapq
import itertools
import math
import operator
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from . import _engine, _jobs
from .errors import Py4JJavaError

if TYPE_CHECKING:
    from .rdd import RDD

T = TypeVar("T")
U = TypeVar("U")


def _summary(function: Callable[[Iterator[T]], U], records: Iterator[T]) -> tuple[U]:
    return (function(records),)


def summarise(rdd: RDD[T], function: Callable[[Iterator[T]], U]) -> RDD[U]:
    """One record for each partition: what `function` makes of it."""
    return rdd.mapPartitions(partial(_summary, function))


def run_job(rdd: RDD[T], partitions: Sequence[int] | None) -> list[T]:
    return _jobs.Job(rdd._stored(), partitions).records()


def collect(self: RDD[T]) -> list[T]:
    """All records, in partition order."""
    return run_job(self, None)


def collectWithJobGroup(
    self: RDD[T], groupId: str, description: str, interruptOnCancel: bool = False
) -> list[T]:
    """Deprecated: call setJobGroup() and collect()."""
    warnings.warn("call setJobGroup() and collect() instead", FutureWarning, stacklevel=2)
    self.ctx.setJobGroup(groupId, description, interruptOnCancel)
    return collect(self)


def toLocalIterator(self: RDD[T], prefetchPartitions: bool = False) -> Iterator[T]:
    """All records, with one job for each partition, so that the driver holds one at a time.

    With `prefetchPartitions`, the next is computed while this one is read.
    """
    node = self._stored()

    def records() -> Iterator[T]:
        jobs: deque[_jobs.Job] = deque()
        series = _jobs.Series()
        for partition in range(node.handle.partitions()):
            job = _jobs.Job(node, [partition])
            jobs.append(job.start_early() if prefetchPartitions else job)
            if len(jobs) > prefetchPartitions:
                yield from series.records(jobs.popleft())
        if jobs:
            yield from series.records(jobs.popleft())

    return records()


def _run_for_effect(function: Callable[[Iterator[T]], Any], records: Iterator[T]) -> tuple[()]:
    result = function(records)
    if isinstance(result, Iterator):
        _engine.count(result)  # A generator does nothing until it is read.
    return ()


def foreach(self: RDD[T], f: Callable[[T], Any]) -> None:
    """Call `f` on each record, in the tasks."""
    self.map(f).count()


def foreachPartition(self: RDD[T], f: Callable[[Iterator[T]], Any]) -> None:
    """Call `f` on each partition's iterator, in the tasks."""
    self.mapPartitions(partial(_run_for_effect, f)).collect()


def count(self: RDD[Any]) -> int:
    return builtins.sum(summarise(self, _engine.count).collect())


def sum(self: RDD[Any]) -> Any:
    return functools.reduce(operator.add, summarise(self, builtins.sum).collect(), 0)


def _reduce_partition(f: Callable[[T, T], T], records: Iterator[T]) -> Iterator[T]:
    for first in records:
        yield functools.reduce(f, records, first)


def _reduce_results(f: Callable[[T, T], T], results: list[T]) -> T:
    if not results:
        raise ValueError("Can not reduce() empty RDD")
    return functools.reduce(f, results)


def reduce(self: RDD[T], f: Callable[[T, T], T]) -> T:
    """Combine all records with the associative `f`. ValueError if there are none."""
    return _reduce_results(f, self.mapPartitions(partial(_reduce_partition, f)).collect())


def _fold_partition(zero: U, f: Callable[[U, T], U], records: Iterator[T]) -> Iterator[U]:
    yield functools.reduce(f, records, fresh_copy(zero))


def fresh_copy(zero: U) -> U:
    """A zero value that may be changed in place."""
    return zero if _engine.is_immutable(zero) else copy.deepcopy(zero)


def aggregate(
    self: RDD[T], zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]
) -> U:
    """Fold each partition with `seqOp`, then the results with `combOp`.

    Each of those folds starts from its own copy of `zeroValue`.
    """
    results = self.mapPartitions(partial(_fold_partition, zeroValue, seqOp)).collect()
    return functools.reduce(combOp, results, fresh_copy(zeroValue))


def fold(self: RDD[T], zeroValue: T, op: Callable[[T, T], T]) -> T:
    """aggregate() with one function for both steps."""
    return aggregate(self, zeroValue, op, op)


def _keyed_by_branch(width: int, index: int, results: Iterator[T]) -> Iterator[tuple[int, T]]:
    return zip(itertools.repeat(index % width), results)


def _merge_in_tree(results: RDD[T], f: Callable[[T, T], T], depth: int) -> T:
    width = results.getNumPartitions()
    fan_in = builtins.max(math.ceil(width ** (1 / depth)), 2)
    # Another level pays only while it leaves the driver less to merge than it does itself.
    while width > fan_in + width / fan_in:
        width //= fan_in
        branches = results.mapPartitionsWithIndex(partial(_keyed_by_branch, width))
        results = branches.reduceByKey(f, width).values()
    return _reduce_results(f, results.collect())


def _check_depth(depth: int) -> None:
    if depth < 1:
        raise ValueError(f"Depth cannot be smaller than 1 but got {depth}.")


def treeReduce(self: RDD[T], f: Callable[[T, T], T], depth: int = 2) -> T:
    """reduce(), with the partitions' results merged in `depth` levels, all but one in tasks."""
    _check_depth(depth)
    return _merge_in_tree(self.mapPartitions(partial(_reduce_partition, f)), f, depth)


def treeAggregate(
    self: RDD[T],
    zeroValue: U,
    seqOp: Callable[[U, T], U],
    combOp: Callable[[U, U], U],
    depth: int = 2,
) -> U:
    """aggregate(), merged as in treeReduce(). The zero is used once for each partition."""
    _check_depth(depth)
    if self.getNumPartitions() == 0:
        return zeroValue
    results = self.mapPartitions(partial(_fold_partition, zeroValue, seqOp))
    return _merge_in_tree(results, combOp, depth)


def _extreme_of(choose: Callable[..., T], key: Any, records: Iterator[T]) -> Iterator[T]:
    for first in records:
        yield choose(itertools.chain((first,), records), key=key)


def _extreme(rdd: RDD[T], choose: Callable[..., T], key: Any) -> T:
    results = rdd.mapPartitions(partial(_extreme_of, choose, key)).collect()
    return _reduce_results(partial(choose, key=key), results)


def max(self: RDD[T], key: Callable[[T], Any] | None = None) -> T:
    """The first of the largest records. ValueError if there are none."""
    return _extreme(self, builtins.max, key)


def min(self: RDD[T], key: Callable[[T], Any] | None = None) -> T:
    """The first of the smallest records. ValueError if there are none."""
    return _extreme(self, builtins.min, key)


def _select(rdd: RDD[T], select: Callable[[Iterable[T]], list[T]]) -> list[T]:
    return select(rdd.mapPartitions(select).collect())


def top(self: RDD[T], num: int, key: Callable[[T], Any] | None = None) -> list[T]:
    """The `num` largest records, largest first."""
    return _select(self, partial(heapq.nlargest, num, key=key))


def takeOrdered(self: RDD[T], num: int, key: Callable[[T], Any] | None = None) -> list[T]:
    """The `num` smallest records, smallest first."""
    if num < 0:
        raise ValueError("top N cannot be negative.")
    return _select(self, partial(heapq.nsmallest, num, key=key))


def _head(most: int, records: Iterator[T]) -> Iterator[T]:
    return itertools.islice(records, most)


def take(self: RDD[T], num: int) -> list[T]:
    """The first `num` records. It reads one partition, then as many more as seem to be needed.

    An error that lies beyond the last of them is ignored.
    """
    records: list[T] = []
    scanned, total, num = 0, self.getNumPartitions(), math.ceil(num)
    widest = total
    while len(records) < num and scanned < total:
        needed = 1.5 * num * scanned / len(records) - scanned if records else math.inf
        width = builtins.max(1, int(builtins.min(needed, 4 * scanned, widest, total - scanned)))
        heads = self.mapPartitions(partial(_head, num - len(records)))
        try:
            records += run_job(heads, range(scanned, scanned + width))
            scanned += width
        except Py4JJavaError as error:
            if width == 1 or error.status != "VONK_ETASK":
                raise
            widest = width // 2
    return records[:num]


def first(self: RDD[T]) -> T:
    for record in take(self, 1):
        return record
    raise ValueError("RDD is empty")


def isEmpty(self: RDD[Any]) -> bool:
    return not take(self, 1)


def _with_one(record: T) -> tuple[T, int]:
    return record, 1


def countByValue(self: RDD[T]) -> dict[T, int]:
    """How often each record occurs, as a defaultdict."""
    return defaultdict(int, self.map(_with_one).reduceByKeyLocally(operator.add))
