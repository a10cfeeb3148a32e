"""Which keys are the same, and how keys are assigned to partitions."""

from __future__ import annotations

import _imp
from collections.abc import Callable
from typing import Any

from ._engine import portable_hash, same_key

__all__ = ["Partitioner", "portable_hash", "same_but_for_nans", "unseeded_hash"]


def unseeded_hash(data: bytes) -> int:
    """hash(data) as it is under PYTHONHASHSEED=0, for a driver that has another seed."""
    if not data:
        return 0
    # This is the interpreter's own string hash, and the only way to give it a key.
    value = int.from_bytes(_imp.source_hash(0, data), "little", signed=True)
    return -2 if value == -1 else value


def _same_members(a: frozenset[Any], b: frozenset[Any]) -> bool:
    unmatched: dict[int, list[Any]] = {}
    for member in b - a:
        unmatched.setdefault(hash(member), []).append(member)
    for member in a - b:
        alike = unmatched.get(hash(member), [])
        match = next((i for i, other in enumerate(alike) if same_key(member, other)), None)
        if match is None:
            return False
        del alike[match]
    return len(a) == len(b)


def same_but_for_nans(a: Any, b: Any) -> bool:
    """Whether two frozensets, or two objects of one class, are equal once all NaNs are."""
    owner = next(cls for cls in type(a).__mro__ if "__eq__" in vars(cls))
    if owner is frozenset:
        return _same_members(a, b)
    # An __eq__ that has a source file is the user's own, and has the last word.
    code = getattr(owner.__eq__, "__code__", None)
    if "__dataclass_fields__" not in vars(owner) or code is None or code.co_filename != "<string>":
        return False
    import dataclasses

    names = (field.name for field in dataclasses.fields(owner) if field.compare)
    return all(same_key(getattr(a, name), getattr(b, name)) for name in names)


class Partitioner:
    """Puts key k in partition `partitionFunc(k) % numPartitions`."""

    def __init__(self, numPartitions: int, partitionFunc: Callable[[Any], int] = portable_hash):
        self.numPartitions = numPartitions
        self.partitionFunc = partitionFunc

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Partitioner)
            and self.numPartitions == other.numPartitions
            and self.partitionFunc == other.partitionFunc
        )

    def __hash__(self) -> int:
        return self.numPartitions

    def __call__(self, k: Any) -> int:
        return self.partitionFunc(k) % self.numPartitions
