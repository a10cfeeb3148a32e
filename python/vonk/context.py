"""The SparkContext class."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any, ClassVar, NoReturn, TypeVar

from . import (
    SPARK_VERSION,
    _actions,
    _engine,
    _inputs,
    _launch,
    _pickling,
    _plan,
    _unsupported,
    _yarn,
    accumulators,
    broadcast,
)
from ._job_control import JobControl
from .accumulators import Accumulator, AccumulatorParam
from .broadcast import Broadcast
from .conf import SparkConf, system_properties
from .errors import PySparkRuntimeError
from .rdd import RDD

T = TypeVar("T")
U = TypeVar("U")

__all__ = ["SparkContext"]

Path = str | os.PathLike[str]


def _executor_python(conf: SparkConf) -> str:
    """Only a cluster's nodes may have their Python elsewhere."""
    if conf.get("spark.master", "local").startswith("local"):
        return sys.executable
    return conf.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON") or sys.executable


def _start_engine(conf: SparkConf) -> _engine.Context:
    if conf.get("spark.master", "local").partition("[")[0] == "local":
        _launch.prepare_workers()
    settings = {**dict(conf.getAll()), _launch.PATH_SETTING: "\n".join(_launch.search_path())}
    if settings["spark.master"] == "yarn":
        settings |= _yarn.staging_settings()
        command = _yarn.container_command(settings)
    else:
        command = _launch.python_command(_executor_python(conf), "_executor")
    return _engine.Context([text for setting in settings.items() for text in setting], command)


def _as_uri(path: str) -> str:
    return path if "://" in path or path.startswith("file:") else f"file:{os.path.abspath(path)}"


class SparkContext(JobControl):
    """A program's connection to its executors. A process has one at a time.

    `master` and `appName` override the settings in `conf`, which default to those of `vonk submit`.
    `pyFiles` are passed to addPyFile(), and `environment` holds variables for tasks. `batchSize`
    and `serializer` have no effect.
    """

    PACKAGE_EXTENSIONS = _pickling.ARCHIVES
    _active_spark_context: ClassVar[SparkContext | None] = None
    _lock = threading.RLock()

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Iterable[Path] | None = None,
        environment: Mapping[str, Any] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
    ):
        if _engine.in_task():
            raise PySparkRuntimeError("a SparkContext can only be made on the driver")
        self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        given = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        self._conf.setAll((name, value) for name, value in given.items() if value)
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", os.path.basename(sys.argv[0]) or "python")
        self.master = self._conf.get("spark.master", "")
        self.appName = self._conf.get("spark.app.name", "")
        self.sparkHome = self._conf.get("spark.home")
        self.environment = dict(environment or {})
        self.serializer = serializer
        self._subscriptions = []
        self._origin = _plan.origin()
        self._start([*self._conf.get("spark.submit.pyFiles", "").split(","), *(pyFiles or ())])

    def _start(self, py_files: list[Path]) -> None:
        with SparkContext._lock:
            if (other := SparkContext._active_spark_context) is not None:
                raise ValueError(
                    f"Cannot run multiple SparkContexts at once; {other!r}, made at "
                    f"{other._origin.site}, is still running"
                )
            self._native = _start_engine(self._conf)
            SparkContext._active_spark_context = self
        self._conf.set("spark.app.id", self.applicationId)
        try:
            for path in filter(None, py_files):
                self.addPyFile(path)
        except BaseException:
            self.stop()
            raise

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        """The running context, or else a new one with `conf`."""
        with SparkContext._lock:
            return SparkContext._active_spark_context or SparkContext(conf=conf)

    def stop(self) -> None:
        """Cancel all jobs, end the workers and remove scratch files. Stopping twice is harmless."""
        self._refuse_in_listener("stop the context")
        with SparkContext._lock:
            if SparkContext._active_spark_context is not self:
                return
            if _pickling.py_files:
                shipped = self._native.files_directory()
                sys.path[:] = [entry for entry in sys.path if not str(entry).startswith(shipped)]
            if isinstance(leaving := sys.exc_info()[1], SystemExit) and leaving.code:
                self._native.set_failure(ascii(leaving))
            self._native.stop()
            _forget_context()
        for subscription in self._subscriptions:
            subscription.end()

    def __enter__(self) -> SparkContext:
        return self

    def __exit__(
        self,
        type: type[BaseException] | None,
        value: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if isinstance(value, Exception):
            self._native.set_failure(ascii(value))
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        from html import escape

        link = f' <a href="{escape(url)}">Web page</a>' if (url := self.uiWebUrl) else ""
        return f"<code>{escape(repr(self))}</code>{link}"

    def __reduce__(self) -> NoReturn:
        raise PySparkRuntimeError(
            "a SparkContext can only be used on the driver, not inside a function that tasks run"
        )

    # Facts

    @property
    def version(self) -> str:
        """The version of Spark whose API this is."""
        return SPARK_VERSION

    @property
    def applicationId(self) -> str:
        return self._native.app_id()

    @property
    def uiWebUrl(self) -> str | None:
        """The address of the web page, if one is served."""
        return self._native.ui_url()

    @property
    def startTime(self) -> int:
        """In milliseconds since 1970."""
        return self._native.start_time()

    @property
    def defaultParallelism(self) -> int:
        """The number of partitions where a call names none."""
        return self._native.default_parallelism()

    @property
    def defaultMinPartitions(self) -> int:
        """The least number of partitions for a file where a call names none."""
        return min(self.defaultParallelism, 2)

    @property
    def resources(self) -> dict[str, Any]:
        """Always empty: Vonk allots only cores and memory."""
        return {}

    def sparkUser(self) -> str:
        import getpass

        return os.environ.get("SPARK_USER") or getpass.getuser()

    def getConf(self) -> SparkConf:
        """A copy of the settings."""
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    def setLogLevel(self, logLevel: str) -> None:
        """ALL, TRACE, DEBUG, INFO, WARN, ERROR, FATAL or OFF."""
        self._native.set_log_level(logLevel)

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        """Keep a value in this process. One under `spark.` is a default for later contexts."""
        system_properties[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return system_properties.get(key)

    # RDDs

    binaryFiles = _inputs.binaryFiles
    binaryRecords = _inputs.binaryRecords
    emptyRDD = _inputs.emptyRDD
    parallelize = _inputs.parallelize
    pickleFile = _inputs.pickleFile
    query = _inputs.query
    range = _inputs.range
    textFile = _inputs.textFile
    wholeTextFiles = _inputs.wholeTextFiles

    def union(self, rdds: Iterable[RDD[T]]) -> RDD[T]:
        """The records of all the RDDs, repeats included."""
        first, *others = list(rdds) or [self.emptyRDD()]
        return first._union(others)

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterator[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        """The items of `partitionFunc(iterator)` for the chosen partitions, or for all."""
        return _actions.run_job(rdd.mapPartitions(partitionFunc), partitions)

    def setCheckpointDir(self, dirName: Path) -> None:
        """Where RDD.checkpoint() saves. On a cluster, every executor must be able to reach it."""
        self._native.set_checkpoint_directory(os.fspath(dirName))

    def getCheckpointDir(self) -> str | None:
        return self._native.checkpoint_directory()

    # Shared variables and files

    def broadcast(self, value: T) -> Broadcast[T]:
        """Send `value` once to each executor that needs it, instead of with every stage."""
        return broadcast.create(self._native, value)

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        """A sum that starts at `value`. Anything but a number needs `accum_param`."""
        return accumulators.create(value, accum_param)

    def addFile(self, path: Path, recursive: bool = False) -> None:
        """Ship a file, or with `recursive` a directory. Tasks find it with SparkFiles.get()."""
        (self._native.add_directory if recursive else self._native.add_file)(os.fspath(path))

    def addArchive(self, path: Path) -> None:
        """Ship a zip or tar file, unpacked. `path#name` names the directory."""
        self._native.add_archive(os.fspath(path))

    def addPyFile(self, path: Path) -> None:
        """Ship a module, or a zip file of modules, for tasks and the driver to import."""
        self.addFile(path)
        directory = self._native.files_directory()
        if directory not in sys.path:
            sys.path.insert(1, directory)
        name = os.path.basename(path).rpartition("#")[2]
        _pickling.add_py_file(name, os.path.join(directory, name))

    @property
    def listFiles(self) -> list[str]:
        return list(map(_as_uri, self._native.shipped(False)))

    @property
    def listArchives(self) -> list[str]:
        return list(map(_as_uri, self._native.shipped(True)))

    dump_profiles = _unsupported.method("SparkContext.dump_profiles")
    show_profiles = _unsupported.method("SparkContext.show_profiles")
    hadoopFile = _unsupported.method("SparkContext.hadoopFile")
    hadoopRDD = _unsupported.method("SparkContext.hadoopRDD")
    newAPIHadoopFile = _unsupported.method("SparkContext.newAPIHadoopFile")
    newAPIHadoopRDD = _unsupported.method("SparkContext.newAPIHadoopRDD")
    sequenceFile = _unsupported.method("SparkContext.sequenceFile")
    _gateway = _unsupported.attribute("SparkContext._gateway")
    _jsc = _unsupported.attribute("SparkContext._jsc")
    _jvm = _unsupported.attribute("SparkContext._jvm")


def active_context() -> SparkContext:
    if SparkContext._active_spark_context is None:
        raise PySparkRuntimeError("no SparkContext is running")
    return SparkContext._active_spark_context


def _forget_context() -> None:
    SparkContext._active_spark_context = None
    _pickling.forget_context()


def _leave_to_parent() -> None:
    SparkContext._lock = threading.RLock()
    _forget_context()


@atexit.register
def _stop_at_exit() -> None:
    if (context := SparkContext._active_spark_context) is None:
        return
    uncaught = getattr(sys, "last_value", None)
    if uncaught is not None and not hasattr(sys, "ps1"):
        context._native.set_failure(ascii(uncaught))
    elif context.master == "yarn" and context._conf.get("spark.submit.deployMode") != "cluster":
        context._native.await_exit_code()  # Python does not show it to exit handlers.
    context.stop()


os.register_at_fork(after_in_child=_leave_to_parent)
