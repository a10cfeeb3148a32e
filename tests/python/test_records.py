"""Records keep their value, type and inner sharing wherever the engine takes them."""

import copy
import enum
import math
import os
import pickle
import random
import struct
import subprocess
import sys
from collections import Counter, OrderedDict, deque, namedtuple
from dataclasses import dataclass, field
from datetime import datetime, timezone
from decimal import Decimal
from fractions import Fraction
from operator import add
from pathlib import Path

import numpy as np
import pytest

from vonk import Row, _engine
from vonk.errors import Py4JJavaError
from vonk.rdd import portable_hash

ATOMS = [None, True, False, 0, 127, 128, -1, 2**63 - 1, -(2**63), 2**63, -0.0, math.inf, 1j]
ATOMS += ["", "a\0", "\xe9", "\ud800", "\U0001f525" * 200, b"", b"\xff" * 600, Decimal("1.0")]


def random_value(rng, depth=0):
    if depth > 3 or rng.random() < 0.4:
        return rng.choice([*ATOMS, rng.getrandbits(rng.randrange(1, 70)), rng.random()])
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return rng.choice([list, tuple, lambda i: dict(enumerate(i)), lambda i: OrderedDict(a=i)])(
        items
    )


def round_trip(value):
    return _engine.decode(_engine.encode(value))


def test_random_values_survive_encoding():
    rng = random.Random(1)
    for _ in range(3000):
        value = random_value(rng)
        assert ascii(round_trip(value)) == ascii(value)


def test_cut_bytes_are_refused():
    whole = _engine.encode({"k": [1.5, -300, ("text", b"bytes")]})
    for size in range(len(whole)):
        with pytest.raises(ValueError, match="not an encoded"):
            _engine.decode(whole[:size])


def test_shared_parts_stay_shared():
    parts = [[n] for n in range(20)]
    again = round_trip((parts, parts[-1]))
    assert again[1] is again[0][-1]
    parts.append(parts)
    again = round_trip(parts)
    assert again[-1] is again
    assert len(_engine.encode(["x" * 10_000] * 1000)) < 20_000


def test_portable_hash_has_pyspark_values():
    keys = [None, (), (0,), (1, 2), (-5, 3), ((1, 2), 3), -1]
    hashes = [0, 3430008, 3430018290025, 3430029580082870073, 5793338456746905692]
    assert list(map(portable_hash, keys)) == [*hashes, 1031013823351644674, -2]


def test_portable_hash_ignores_the_seed():
    def printed(function, seed):
        keys = "['', 'a', 'caf\\xe9', '\\u706b', b'bytes' * 9]"
        code = f"from vonk.rdd import portable_hash; print([*map({function}, {keys})])"
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "-c", code], env=environment)

    assert printed("portable_hash", "77") == printed("hash", "0")


def test_keys_hashed_by_address_meet_across_executors(start):
    @dataclass(frozen=True)
    class Maybe:
        value: object

    class Custom:
        def __hash__(self):
            return hash((None, "x"))

        def __eq__(self, other):
            return isinstance(other, Custom)

    def keys(_):
        nan = struct.unpack(">d", bytes.fromhex("7ff8000000000abc"))[0]
        return [
            Maybe(None),
            frozenset([None, 1]),
            Custom(),
            int,
            Maybe,
            (nan, None),
            Decimal("nan"),
        ]

    sc = start("local-cluster[2,1,512]")
    both = sc.range(2, numSlices=2).barrier().mapPartitions(keys)
    assert both.map(lambda key: (key, 1)).reduceByKey(add, 31).values().collect() == [2] * 7


def test_nans_inside_keys_are_one_key(sc):
    @dataclass(frozen=True)
    class Reading:
        place: object
        value: float
        note: int = field(default=0, compare=False)

    @dataclass(frozen=True)
    class Picky:
        value: float

        def __eq__(self, other):
            return self is other

    def keys(n):
        # -1 and -2 have one hash, so only the comparison keeps them apart.
        yield from (Reading(place, float("nan"), n) for place in (-1, -2, None))
        yield from (frozenset([float("nan"), other]) for other in (-1, -2, float("nan")))
        yield 1, frozenset([Reading((float("nan"),), 1.0)])
        yield Picky(float("nan"))

    pairs = sc.range(4, numSlices=2).flatMap(keys).map(lambda key: (key, 1))
    assert sorted(pairs.reduceByKey(add, 3).values().collect()) == [1] * 4 + [4] * 7
    assert pairs.lookup(Reading(-2, math.nan)) == [1] * 4


def test_numpy_values_keep_their_type_shape_and_layout():
    def facts(value):
        flags = value.flags.f_contiguous, value.flags.writeable
        return type(value), value.dtype, value.dtype.metadata, value.shape, flags, repr(value)

    grid = np.arange(600).reshape(2, 300)
    plain = [grid.astype(code) for code in "?bBhHiIlLqQefdFD"]
    plain += [*(array[1, 1] for array in plain), grid[1], grid[:0], np.array(1.5)]
    for value in plain:
        assert b"numpy" not in _engine.encode(value)
        assert facts(round_trip(value)) == facts(value)
    odd = [grid.astype(kind) for kind in (">i4", "O", "U3", "S3", "M8[s]", "g", "i4,f8")]
    odd += [*(array[1, 1] for array in odd[2:]), grid.T, grid[:, ::2], np.frombuffer(b"ab", "u1")]
    odd += [np.ones(2, np.dtype("d", metadata={"unit": "m"})), np.ma.array([1, 2], mask=[0, 1])]
    for value in odd:
        assert facts(round_trip(value)) == facts(pickle.loads(pickle.dumps(value, 5)))
    assert round_trip(grid).tolist() == grid.tolist()
    again = round_trip([grid, grid])
    assert again[0] is again[1]
    whole = _engine.encode(grid[0, :2])
    for size in range(len(whole)):
        with pytest.raises(ValueError, match="not an encoded"):
            _engine.decode(whole[:size])


def test_classes_from_the_driver_come_back_as_themselves(sc):
    point = namedtuple("point", "x y")
    colour = enum.Enum("colour", "RED BLUE")
    made = sc.range(6).map(lambda n: (colour(n % 2 + 1), point(n, Row(n=n))))
    groups = made.groupByKey(3).mapValues(list).collectAsMap()
    assert groups[colour.RED] == [point(n, (n,)) for n in (0, 2, 4)]
    assert type(groups[colour.BLUE][0]) is point
    assert groups[colour.BLUE][0].y.n == 1
    assert len(_engine.encode(point(1, 2))) < 100


def test_a_reused_object_is_taken_as_it_was_when_yielded(sc):
    def reuse(numbers):
        box = [0]
        for box[0] in numbers:
            yield box[0] % 2, (box,)

    pairs = sc.range(3000, numSlices=1).mapPartitions(reuse)
    sums = {0: sum(range(0, 3000, 2)), 1: sum(range(1, 3000, 2))}
    assert pairs.aggregateByKey(0, lambda n, v: n + v[0][0], add).collectAsMap() == sums
    assert pairs.groupByKey().mapValues(lambda vs: sum(v[0][0] for v in vs)).collectAsMap() == sums
    assert pairs.take(2) == [(0, ([0],)), (1, ([1],))]


def test_records_that_are_not_pairs_are_named(sc):
    assert sc.parallelize([["a", 1], ["a", 2]]).reduceByKey(add).collect() == [("a", 3)]
    with pytest.raises(Py4JJavaError, match=r"needs \(key, value\) pairs, and got \(1, 2, 3\)"):
        sc.parallelize([(1, 2, 3)]).groupByKey().collect()


class Last:
    """Sorts after anything."""

    def __lt__(self, other):
        return False

    def __gt__(self, other):
        return not isinstance(other, Last)


@pytest.mark.parametrize("ascending", [True, False])
def test_sorts_agree_with_python(sc, ascending):
    rng = random.Random(2)
    numbers = [2**53 + 1, 2.0**53, 2**53, 10**400, -(10**400), -0.0, 0, True, -math.inf, 0.1]
    texts = ["", "a", "a\0", "abcdefgh", "abcdefghi", "\xff", "\u0100", "\ud800", "\U0001f525"]
    for choices in (
        numbers,
        [*numbers, Decimal("0.1"), Decimal(2**53)],
        texts,
        [text.encode(errors="replace") for text in texts],
        [(), *((text, number) for text in texts for number in numbers)],
        [[n] for n in numbers],
    ):
        pairs = [(rng.choice(choices), n) for n in range(300)]
        got = sc.parallelize(pairs, 3).sortByKey(ascending, 4).collect()
        assert ascii(got) == ascii(sorted(pairs, key=lambda kv: kv[0], reverse=not ascending))


def random_key(rng, form):
    """Values of one form can be ordered, and often share their starts."""
    if isinstance(form, tuple):
        return tuple(random_key(rng, part) for part in form[: rng.choice([0, 1, 9, 9, 9, 9, 9])])
    if form == "number":
        return rng.choice([0, -0.0, True, 1.0, -1, 2**53, 2**53 + 1, 2.0**53, 2**70, 2**70 + 1])
    start = "ab\xe9" * rng.choice([0, 0, 2, 50])
    text = start + "".join(rng.choices("\0a\x7f\xe9\u0100\U0001f525", k=rng.randrange(4)))
    return text if form == "text" else text.encode()


@pytest.mark.parametrize("ascending", [True, False])
def test_sorts_order_nested_tuples_as_python_does(sc, ascending):
    rng = random.Random(8)
    for form in ["text", ("number", "text", "number"), (("text", ("number",)), "bytes", "number")]:
        keys = [random_key(rng, form) for _ in range(20000)]
        for chosen in [keys, [key for key in keys if "()" not in repr(key)]]:
            pairs = [(key, place) for place, key in enumerate(chosen)]
            expected = sorted(pairs, key=lambda pair: pair[0], reverse=not ascending)
            assert sc.parallelize(pairs, 2).sortByKey(ascending).collect() == expected


def test_sorts_leave_mixed_kinds_to_python(sc):
    mixed = sc.parallelize([*range(50), Last(), *range(50, 99)], 1)
    assert isinstance(mixed.sortBy(lambda key: key).collect()[-1], Last)
    with pytest.raises(Py4JJavaError, match="'<' not supported"):
        sc.parallelize([*range(50), "a"], 1).sortBy(lambda key: key).collect()


def test_operators_spill_within_a_small_share(start):
    sc = start(settings={"spark.python.worker.memory": "1m"})
    count = 60_000
    pairs = sc.range(count, numSlices=2).map(lambda n: (f"key {n * 7919 % (count // 2)}", n))
    assert pairs.reduceByKey(add, 1).values().stats().count() == count // 2
    assert pairs.join(pairs, 1).count() == 2 * count
    keys = pairs.sortByKey(numPartitions=1).keys().collect()
    assert keys == sorted(pairs.keys().collect())


def test_a_large_group_is_read_lazily_and_more_than_once(sc):
    groups = sc.range(20_000).map(lambda n: (0, f"{n:0100}")).groupByKey(1).values()
    facts = groups.map(lambda g: (type(g.data) is list, len(g), len(set(g)), int(max(g))))
    assert facts.collect() == [(False, 20_000, 20_000, 19_999)]
    assert list(groups.first())[5] == f"{5:0100}"


def test_tuples_of_binary_fractions_do_not_collide_in_tables(sc):
    comparisons = sc.accumulator(0)

    class Counted(float):
        __hash__ = float.__hash__

        def __eq__(self, other):
            comparisons.add(1)
            return float(self) == float(other)

    keys = sc.range(4096, numSlices=1).map(lambda n: (Counted(n % 64 / 64), n // 64 / 64))
    assert keys.distinct().count() == 4096
    assert comparisons.value < 100


def test_objects_come_back_as_pickle_would_make_them(sc):
    @dataclass
    class Plain:
        items: object

    @dataclass(slots=True)
    class Slotted:
        item: object

    class Transient(Plain):
        def __getstate__(self):
            return {"items": "rebuilt"}

    class Tagged(namedtuple("Tagged", "a")):
        pass

    tagged, loop, shared = Tagged(1), Plain(None), {1}
    tagged.note, loop.items = "kept", loop
    values = [
        *(Plain([1]), Slotted(2), Transient(3), tagged, loop, (shared, shared), frozenset([()])),
        *(datetime(2020, 1, 2, fold=1, tzinfo=timezone.utc), Decimal("-0.10"), Fraction(1, 3)),
        *(Row(a=Row("b")), Counter("aab"), deque([1], 2), os.stat("."), Path("a"), KeyError(1)),
    ]
    copies = sc.parallelize(values, len(values)).map(lambda value: value).collect()
    expected = copy.deepcopy(values)
    assert [(type(v), repr(v)) for v in copies] == [(type(v), repr(v)) for v in expected]
    assert copies[3].note == "kept"
    assert copies[4].items is copies[4]
    assert copies[5][0] is copies[5][1]
