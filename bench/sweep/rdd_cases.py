"""The sweep as an ordinary PySpark program: DATA OUT RUNS RECORDS file|memory CASE...

Inputs are pairs of a key and an integer. A transformation gives such pairs again, and an action
gives its result as a count and a sum. What was saved is read back after the clock has stopped.
"""

import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from operator import add
from typing import Any

from pyspark import SparkContext, StorageLevel

Pair = tuple[Any, int]
Result = tuple[int, int]
CODECS = "org.apache.hadoop.io.compress."
MANY_PARTITIONS = 2000


def parser_for(name: str) -> Callable[[str], Pair]:
    read_key = {"doubles": float, "words": str, "long": str}.get(name, int)

    def parse(line: str) -> Pair:
        key, value = line.split("\t")
        return read_key(key), int(value)

    def parse_tuple(line: str) -> Pair:
        number, street, value = line.split("\t")
        return (int(number), street), int(value)

    return parse_tuple if name == "struct" else parse


class Run:
    def __init__(self, sc: Any, data: str, name: str, out: str, records: int) -> None:
        self.start, self.stop = time.perf_counter(), 0.0
        self.sc, self.folder, self.out, self.records = sc, f"{data}/{name}", out, records
        self.partitions = MANY_PARTITIONS if name == "wide" else None
        self.left = sc.textFile(f"{self.folder}/left", self.partitions).map(parser_for(name))
        self.right = sc.textFile(f"{self.folder}/right", self.partitions).map(parser_for(name))
        self.kept: list[Any] = []

    def keep(self, rdd: Any) -> Any:
        """Compute an RDD that is persisted, so that its next use reads what has been kept."""
        self.kept.append(rdd)
        rdd.count()
        return rdd

    def tripled(self) -> Any:
        return self.left.mapValues(lambda value: 3 * value)


def totals(pairs: Iterable[Pair]) -> Result:
    count = total = 0
    for _, value in pairs:
        count += 1
        total += value
    return count, total


def digest(pairs: Any) -> Result:
    counts, sums = zip(*pairs.mapPartitions(lambda part: [totals(part)]).collect(), strict=True)
    return sum(counts), sum(sums)


def order_digest(pairs: Any) -> Result:
    """The count, and how often a key is greater than the one before."""

    def rises(part: Iterator[Pair]) -> list[tuple[int, int, Any, Any]]:
        keys = [key for key, _ in part]
        return (
            [(len(keys), sum(a < b for a, b in pairwise(keys)), keys[0], keys[-1])] if keys else []
        )

    parts = pairs.mapPartitions(rises).collect()
    between = sum(a[3] < b[2] for a, b in pairwise(parts))
    return sum(part[0] for part in parts), sum(part[1] for part in parts) + between


def without_keys(numbers: Any) -> Any:
    return numbers.map(lambda number: (0, number))


def ones(pairs: Any) -> Any:
    return pairs.mapValues(lambda _: 1)


def sum_both(joined: Any) -> Any:
    return joined.mapValues(lambda both: (both[0] or 0) + (both[1] or 0))


def keep_even(pairs: Iterator[Pair]) -> Iterator[Pair]:
    return (pair for pair in pairs if pair[1] % 2 == 0)


def add_to_total(total: Result, value: int) -> Result:
    return total[0] + 1, total[1] + value


def merge_totals(a: Result, b: Result) -> Result:
    return a[0] + b[0], a[1] + b[1]


def parallelize(r: Run) -> Any:
    numbers = list(range(0, 3 * r.records, 3))
    r.start = time.perf_counter()
    return without_keys(r.sc.parallelize(numbers, r.partitions))


def broadcast(r: Run) -> Any:
    numbers = list(range(0, 3 * (r.records + 1000), 3))
    r.start = time.perf_counter()
    table = r.sc.broadcast(numbers)
    return r.left.mapValues(lambda value: table.value[value])


def checkpoint(r: Run, local: bool) -> Any:
    r.sc.setCheckpointDir(r.out)
    pairs = r.tripled()
    (pairs.localCheckpoint if local else pairs.checkpoint)()
    return r.keep(pairs)


TRANSFORMATIONS: dict[str, Callable[[Run], Any]] = {
    "text_file": lambda r: r.left,
    "whole_text_files": lambda r: r.sc.wholeTextFiles(f"{r.folder}/left").mapValues(len),
    "binary_files": lambda r: r.sc.binaryFiles(f"{r.folder}/left").mapValues(len),
    "binary_records": lambda r: r.sc.binaryRecords(f"{r.folder}/pairs.bin", 16).map(
        lambda record: (0, record[0])
    ),
    "range": lambda r: without_keys(r.sc.range(r.records, numSlices=r.partitions)),
    "parallelize": parallelize,
    "broadcast": broadcast,
    "map": lambda r: r.left.map(lambda pair: (pair[1], pair[0] & 0xFFFF)),
    "filter": lambda r: r.left.filter(lambda pair: pair[1] % 2 == 0),
    "flat_map": lambda r: r.left.flatMap(lambda pair: (pair, pair)),
    "map_partitions": lambda r: r.left.mapPartitions(keep_even),
    "barrier": lambda r: r.left.repartition(2).barrier().mapPartitions(keep_even),
    "map_values": Run.tripled,
    "flat_map_values": lambda r: r.left.flatMapValues(lambda value: (value, value)),
    "key_by": lambda r: r.left.values().keyBy(lambda value: 3 * value),
    "keys": lambda r: without_keys(r.left.keys()),
    "glom": lambda r: r.left.glom().flatMap(lambda pairs: pairs),
    "pipe": lambda r: without_keys(r.left.values().pipe("cat").map(len)),
    "sample": lambda r: r.left.sample(False, 0.1, 1),
    "sample_with_replacement": lambda r: r.left.sample(True, 0.5, 1),
    "sample_by_key": lambda r: r.left.sampleByKey(False, dict.fromkeys(range(100), 0.1), 1),
    "random_split": lambda r: r.sc.union(r.left.randomSplit([0.8, 0.2], 1)),
    "union": lambda r: r.left.union(r.right),
    "coalesce": lambda r: r.left.coalesce(2),
    "repartition": lambda r: r.left.repartition(r.partitions or 16),
    "zip": lambda r: r.left.keys().zip(r.left.values()),
    "zip_with_index": lambda r: r.left.zipWithIndex(),
    "zip_with_unique_id": lambda r: r.left.zipWithUniqueId().keys(),
    "cartesian": lambda r: r.sc.range(r.records // 100).cartesian(r.sc.range(100)),
    "cache": lambda r: r.keep(r.tripled().cache()),
    "persist_on_disk": lambda r: r.keep(r.tripled().persist(StorageLevel.DISK_ONLY)),
    "local_checkpoint": lambda r: checkpoint(r, local=True),
    "checkpoint": lambda r: checkpoint(r, local=False),
    "partition_by": lambda r: r.left.partitionBy(r.left.getNumPartitions()),
    "repartition_and_sort": lambda r: r.left.repartitionAndSortWithinPartitions(),
    "reduce_by_key": lambda r: r.left.reduceByKey(add),
    "fold_by_key": lambda r: r.left.foldByKey(0, max),
    "combine_by_key": lambda r: sum_both(
        r.left.combineByKey(lambda value: (1, value), add_to_total, merge_totals)
    ),
    "aggregate_by_key": lambda r: sum_both(
        r.left.aggregateByKey((0, 0), add_to_total, merge_totals)
    ),
    "group_by_key": lambda r: r.left.groupByKey().mapValues(sum),
    "cogroup": lambda r: r.left.cogroup(r.right).mapValues(lambda ab: sum(ab[0]) + sum(ab[1])),
    "join": lambda r: sum_both(r.left.join(r.right)),
    "join_small_to_large": lambda r: sum_both(r.right.join(r.left)),
    "left_outer_join": lambda r: sum_both(r.left.leftOuterJoin(r.right)),
    "right_outer_join": lambda r: sum_both(r.left.rightOuterJoin(r.right)),
    "full_outer_join": lambda r: sum_both(r.left.fullOuterJoin(r.right)),
    "subtract_by_key": lambda r: r.left.subtractByKey(r.right),
    "distinct": lambda r: ones(r.left).distinct(),
    "intersection": lambda r: ones(r.left).intersection(ones(r.right)),
    "subtract": lambda r: ones(r.left).subtract(ones(r.right)),
}


def save(r: Run, codec: str | None) -> Result:
    r.left.saveAsTextFile(r.out, codec and CODECS + codec)
    r.stop = time.perf_counter()
    values = r.sc.textFile(r.out).map(lambda line: int(line[line.rindex(",") + 1 : -1]))
    return digest(without_keys(values).coalesce(2))


def save_and_read_objects(r: Run, time_saving: bool) -> Result:
    r.left.saveAsPickleFile(r.out)
    setattr(r, "stop" if time_saving else "start", time.perf_counter())
    return digest(r.sc.pickleFile(r.out))


def for_each(r: Run) -> Result:
    total = r.sc.accumulator(0)
    r.left.foreach(lambda pair: total.add(pair[1]))
    return 1, total.value


def stats(r: Run) -> Result:
    of = r.left.values().stats()
    return of.count(), round(of.sum() + of.min() + of.max() + of.variance())


def histogram(r: Run) -> Result:
    _, counts = r.left.values().histogram(list(range(0, 1001, 100)))
    return totals((0, index * count) for index, count in enumerate(counts))


ACTIONS: dict[str, Callable[[Run], Result]] = {
    "sort_by_key": lambda r: order_digest(r.left.sortByKey()),
    "sort_descending": lambda r: order_digest(r.left.sortByKey(False)),
    "sort": lambda r: order_digest(r.left.sortBy(lambda pair: pair)),
    "sort_by": lambda r: order_digest(r.left.sortBy(lambda pair: pair[0])),
    "collect": lambda r: totals(r.left.collect()),
    "iterate": lambda r: totals(r.left.toLocalIterator()),
    "take": lambda r: totals(r.left.take(100)),
    "top": lambda r: totals(r.left.top(100)),
    "take_ordered": lambda r: totals(r.left.takeOrdered(10000)),
    "take_sample": lambda r: totals(r.left.takeSample(False, 100, 1)),
    "lookup": lambda r: totals(enumerate(r.left.lookup(7))),
    "count_by_key": lambda r: totals(r.left.countByKey().items()),
    "count_by_value": lambda r: totals(r.left.values().countByValue().items()),
    "count": lambda r: (1, r.left.count()),
    "count_approx_distinct": lambda r: (1, r.left.keys().countApproxDistinct()),
    "reduce": lambda r: (1, r.left.values().reduce(add)),
    "fold": lambda r: (1, r.left.values().fold(0, add)),
    "tree_reduce": lambda r: (1, r.left.values().treeReduce(add)),
    "max": lambda r: (1, r.left.keys().max()),
    "stats": stats,
    "histogram": histogram,
    "for_each": for_each,
    "save_text": lambda r: save(r, None),
    "save_gzip": lambda r: save(r, "GzipCodec"),
    "save_zstd": lambda r: save(r, "ZStandardCodec"),
    "save_bzip2": lambda r: save(r, "BZip2Codec"),
    "save_deflate": lambda r: save(r, "DefaultCodec"),
    "save_objects": lambda r: save_and_read_objects(r, time_saving=True),
    "object_file": lambda r: save_and_read_objects(r, time_saving=False),
}


def time_once(r: Run, operation: str, from_memory: bool) -> tuple[float, Result]:
    if from_memory:
        r.keep(r.left.cache())
        r.keep(r.right.cache())
        r.start = time.perf_counter()
    action = ACTIONS.get(operation)
    result = action(r) if action else digest(TRANSFORMATIONS[operation](r))
    seconds = (r.stop or time.perf_counter()) - r.start
    for rdd in r.kept:
        rdd.unpersist(blocking=True)
    return seconds, result


def main(data: str, out: str, runs: str, records: str, start: str, *cases: str) -> None:
    sc = SparkContext(appName="sweep")
    sc.setLogLevel("ERROR")
    for case in cases:
        operation, name = case.split("/")
        for run in range(int(runs) if operation in TRANSFORMATIONS | ACTIONS else 0):
            r = Run(sc, data, name, f"{out}/{operation}-{name}-{run}", int(records))
            seconds, (count, total) = time_once(r, operation, start == "memory")
            print(f"{case} {seconds:.6f} {count},{total}", flush=True)
            shutil.rmtree(r.out, ignore_errors=True)
    sc.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
