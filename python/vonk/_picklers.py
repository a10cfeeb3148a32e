"""The picklers behind _pickling. They are apart because cloudpickle is slow to import."""

from __future__ import annotations

import io
import marshal
import pickle
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from . import _engine, _pickling
from ._forms import HEAP_TYPE
from .broadcast import Broadcast


def _is_class_by_value(obj: object, reduced: object) -> bool:
    return isinstance(obj, type) and reduced is not NotImplemented and obj.__flags__ & HEAP_TYPE > 0


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        if _is_class_by_value(obj, reduced) and "__slots__" in vars(obj):
            # cloudpickle makes the class without its slots, so its instances would get a dict,
            # which the original class cannot take back.
            for namespace in reduced[1]:
                if isinstance(namespace, dict):
                    namespace["__slots__"] = obj.__slots__
        return reduced


class PayloadPickler(_Pickler):
    """Notes the broadcasts that it meets, and the classes that it pickles by value."""

    def __init__(self, file: io.BytesIO):
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.broadcasts: list[_engine.Broadcast] = []
        self.classes: list[type] = []

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is CodeType:
            # cloudpickle would drop the file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(obj),)
        if isinstance(obj, Broadcast):
            self.broadcasts.append(obj._live_handle())
        reduced = super().reducer_override(obj)
        if _is_class_by_value(obj, reduced):
            self.classes.append(obj)
        return reduced


class ReusedPickler(_Pickler):
    """Makes any number of pickles, since making a pickler costs more than a small pickle does."""

    def __init__(self) -> None:
        self.out = io.BytesIO()
        super().__init__(self.out, pickle.HIGHEST_PROTOCOL)

    def dumps(self, value: object) -> bytes:
        pickle.Pickler.dump(self, value)
        data = self.out.getvalue()
        self.out.seek(0)
        self.out.truncate()
        self.clear_memo()
        self.globals_ref.clear()
        return data


class RecordPickler(ReusedPickler):
    """Writes a broadcast class as its id."""

    def __init__(self) -> None:
        self.importable: set[object] = set()  # cloudpickle would work this out for each record.
        super().__init__()

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, (type, FunctionType)) or obj in self.importable:
            return NotImplemented
        if obj in _pickling.class_ids:
            return _pickling.class_by_id, (_pickling.class_ids[obj],)
        reduced = super().reducer_override(obj)
        if reduced is NotImplemented:
            self.importable.add(obj)
        elif _is_class_by_value(obj, reduced) and not _engine.in_task():
            assert isinstance(obj, type)
            return _pickling.class_by_id, (_pickling.publish_class(obj),)
        return reduced
