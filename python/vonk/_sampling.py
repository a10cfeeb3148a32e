"""RDD's random samples. Each public function is a method of RDD.

A partition's random numbers depend only on the seed and its index, so recomputing it gives the
same sample. A missing seed is drawn when the RDD is made.
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from random import Random

    from .rdd import RDD

T = TypeVar("T")
K = TypeVar("K")

_LARGEST_SAMPLE = sys.maxsize // 2


def generator(seed: object, index: int) -> Random:
    import random

    return random.Random(None if seed is None else f"{seed}/{index}")


def _chosen(seed: int | None) -> int:
    return generator(None, 0).getrandbits(63) if seed is None else seed


def _slice(low: float, high: float, seed: int, index: int, records: Iterator[T]) -> Iterator[T]:
    draw = generator(seed, index).random
    return (record for record in records if low <= draw() < high)


def _draw(
    fraction_of: Callable[[T], float], seed: int, index: int, records: Iterator[T]
) -> Iterator[T]:
    draw = generator(seed, index).random
    return (record for record in records if draw() < fraction_of(record))


def _draw_again(
    fraction_of: Callable[[T], float], seed: int, index: int, records: Iterator[T]
) -> Iterator[T]:
    """Records lie end to end, each as long as its fraction, and a Poisson process hits them."""
    draw, log = generator(seed, index).random, math.log
    next_hit = -log(1 - draw())
    for record in records:
        next_hit -= fraction_of(record)
        while next_hit < 0:
            yield record
            next_hit -= log(1 - draw())


def _check_fractions(fractions: Iterable[float]) -> None:
    for fraction in fractions:
        if not 0 <= fraction < math.inf:
            raise ValueError(f"Fraction must be nonnegative and finite, not {fraction}.")


def sample(self: RDD[T], withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T]:
    """Keep each record with probability `fraction`, or with replacement that often on average."""
    _check_fractions([fraction])
    if not withReplacement:
        return self.mapPartitionsWithIndex(partial(_slice, 0, fraction, _chosen(seed)), True)
    draw = partial(_draw_again, lambda _: fraction, _chosen(seed))
    return self.mapPartitionsWithIndex(draw, True)


def sampleByKey(
    self: RDD[tuple[K, T]],
    withReplacement: bool,
    fractions: Mapping[K, float],
    seed: int | None = None,
) -> RDD[tuple[K, T]]:
    """sample(), with a fraction for each key."""
    _check_fractions(fractions.values())
    how = _draw_again if withReplacement else _draw
    draw = partial(how, lambda pair: fractions[pair[0]], _chosen(seed))
    return self.mapPartitionsWithIndex(draw, True)


def randomSplit(self: RDD[T], weights: Iterable[float], seed: int | None = None) -> list[RDD[T]]:
    """Deal the records out to one RDD for each weight. Each record is in exactly one."""
    weights, seed = list(weights), _chosen(seed)
    if not all(weight >= 0 for weight in weights) or sum(weights) <= 0:
        raise ValueError("Weights must be nonnegative, and their sum positive.")
    sums = [0, *itertools.accumulate(weights)]
    return [
        self.mapPartitionsWithIndex(partial(_slice, low / sums[-1], high / sums[-1], seed), True)
        for low, high in itertools.pairwise(sums)
    ]


def _pick(wanted: list[list[tuple[int, int]]], index: int, records: Iterator[T]) -> Iterator[Any]:
    """`wanted` has each partition's (position, place in the sample), sorted."""
    passed = 0
    for position, places in itertools.groupby(wanted[index], itemgetter(0)):
        for record in itertools.islice(records, position - passed, position - passed + 1):
            yield from ((place, record) for _, place in places)
        passed = position + 1


def takeSample(self: RDD[T], withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
    """`num` records in random order; without replacement, all of them if there are no more."""
    if num < 0:
        raise ValueError("Sample size cannot be negative.")
    if num > _LARGEST_SAMPLE:
        raise ValueError(f"Sample size cannot be greater than {_LARGEST_SAMPLE}.")
    starts = self._partition_starts() if num > 0 else [0]
    if starts[-1] == 0:
        return []
    random, everything = generator(seed, -1), range(starts[-1])
    if withReplacement:
        positions = random.choices(everything, k=num)
    else:
        positions = random.sample(everything, min(num, len(everything)))
    wanted: list[list[tuple[int, int]]] = [[] for _ in starts[1:]]
    index = 0
    for position, place in sorted(zip(positions, itertools.count())):
        while position >= starts[index + 1]:
            index += 1
        wanted[index].append((position - starts[index], place))
    picked = self.mapPartitionsWithIndex(partial(_pick, wanted)).collect()
    return [record for _, record in sorted(picked, key=itemgetter(0))]
