"""What the driver sees when a task, a worker or a job goes wrong."""

import ctypes
import os
import signal
import sys
import threading
import time

import pytest

from vonk import TaskContext
from vonk.errors import Py4JJavaError


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_the_error_has_the_traceback_the_partition_and_the_cause(sc):
    class Refused(Exception):
        pass

    def check(n):
        if n == 5:
            raise Refused("no fives", n)

    with pytest.raises(Py4JJavaError) as caught:
        sc.range(8, numSlices=4).foreach(check)
    text = str(caught.value)
    assert "partition 2" in text
    assert f'File "{__file__}"' in text
    assert 'raise Refused("no fives", n)' in text
    assert "_steps.py" not in text
    assert isinstance(caught.value.__cause__, Refused)
    assert caught.value.__cause__.args == ("no fives", 5)


def test_the_error_names_the_file_with_the_bad_line(sc, tmp_path):
    for name, text in {"a": "1\n2\n", "b": "3\n" * 5000 + "four", "c": "5\n"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(Py4JJavaError, match=f"while reading {tmp_path}/b: ValueError"):
        sc.textFile(str(tmp_path)).coalesce(1).map(int).sum()


def test_an_exception_that_cannot_be_pickled_is_still_described(sc):
    def fail(_):
        raise ValueError("locked", threading.Lock())

    with pytest.raises(Py4JJavaError, match=r"ValueError: \('locked'"):
        sc.range(1).foreach(fail)


def test_catching_an_input_error_does_not_lose_records_silently(sc):
    def swallow(records):
        try:
            yield from records
        except BaseException:
            return

    broken = sc.range(-5, 5, numSlices=1).map(lambda n: 1 / n).union(sc.emptyRDD())
    with pytest.raises(Py4JJavaError, match="ZeroDivisionError"):
        broken.mapPartitions(swallow).count()
    assert broken.take(2) == [-0.2, -0.25]


def test_take_ignores_errors_beyond_its_last_record(sc):
    def check(n):
        if n >= 25:
            raise ValueError(f"{n} is too much")
        return n >= 10

    some = sc.range(100, numSlices=10).filter(check)
    assert some.first() == 10
    assert some.take(15) == list(range(10, 25))
    with pytest.raises(Py4JJavaError, match="25 is too much"):
        some.take(16)


def crash(_):
    ctypes.string_at(0)


@pytest.mark.parametrize(
    ("die", "cause"),
    [
        (crash, r"SIGSEGV.* at File .*ctypes"),
        (lambda _: os.abort(), r'SIGABRT.* at File ".*test_failures.py", line \d+'),
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), "SIGKILL.*out of memory"),
        (lambda _: os._exit(7), "exited with code 7"),
        (lambda _: sys.exit(3), "SystemExit: 3"),
    ],
)
def test_a_worker_that_dies_says_why(sc, die, cause):
    with pytest.raises(Py4JJavaError, match=cause):
        sc.range(1, numSlices=1).foreach(die)
    assert sc.range(4).sum() == 6


def test_a_dead_worker_costs_one_attempt(start):
    def die_once(n):
        if TaskContext.get().attemptNumber() == 0:
            os._exit(1)
        return n

    assert start("local[2,2]").range(4, numSlices=2).map(die_once).collect() == [0, 1, 2, 3]


def test_an_interrupt_cancels_the_job_and_leaves_the_context_usable(start, tmp_path):
    sc, driver, mark = start("local[1]"), os.getpid(), tmp_path / "pid"

    def spin(_):
        mark.write_text(str(os.getpid()))
        os.kill(driver, signal.SIGINT)
        while True:
            pass

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with pytest.raises(KeyboardInterrupt):
        sc.range(1).foreach(spin)
    assert sc.range(4).sum() == 6
    wait_until(lambda: not is_running(mark.read_text()))
    wait_until(lambda: sc.statusTracker().getJobInfo(0).status == "FAILED")


def test_an_interrupt_cuts_a_checkpoint_short_and_the_next_job_saves_it(start, tmp_path):
    sc, driver, runs = start("local[1]"), os.getpid(), tmp_path / "runs"

    def hang_the_second_time(n):
        with runs.open("a") as out:
            out.write("x")
        if runs.read_text() == "xx":
            os.kill(driver, signal.SIGINT)
            time.sleep(60)
            runs.write_text("the checkpoint was waited for")
        return n

    sc.setCheckpointDir(tmp_path)
    numbers = sc.range(7, 8).map(hang_the_second_time)
    numbers.checkpoint()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        numbers.collect()
    assert not numbers.isCheckpointed()
    assert numbers.collect() == numbers.collect() == [7]
    assert numbers.isCheckpointed()
    assert runs.read_text() == "xxxx"


@pytest.mark.parametrize("master", ["local[1]", "local-cluster[1,1,512]"])
def test_no_process_outlives_a_killed_driver(vonk, script, tmp_path, master):
    program = script("""
        import os, subprocess, sys, time
        from pyspark import SparkContext

        def linger(driver):
            child = subprocess.Popen(["sleep", "100"])
            with open(sys_argv[1], "w") as out:
                print(os.getpid(), os.getppid(), child.pid, file=out)
            os.kill(driver, 9)
            time.sleep(100)

        sys_argv = sys.argv
        SparkContext().parallelize([os.getpid()], 1).foreach(linger)
    """)
    assert vonk("submit", "--master", master, program, tmp_path / "pids").returncode == -9
    wait_until(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())))


def test_a_local_iterator_does_not_mix_records_from_both_sides_of_a_rollback(start):
    def executor_pid(_):
        with open(f"/proc/{os.getppid()}/stat") as fork_server:
            return int(fork_server.read().rpartition(")")[2].split()[1])

    sc = start("local-cluster[1,1,256]")
    records = sc.parallelize(range(100), 1).map(executor_pid).repartition(2).toLocalIterator()
    executor = next(records)
    assert executor not in (1, os.getpid())
    os.kill(executor, signal.SIGKILL)
    with pytest.raises(Py4JJavaError, match="came out differently"):
        list(records)


def test_pipe_fails_when_its_command_does(sc):
    lines = sc.parallelize(["a", "b"], 1)
    with pytest.raises(Py4JJavaError, match="sh -c"):
        lines.pipe("sh -c 'head -1; exit 2'").collect()
    assert lines.pipe("sh -c 'head -1; exit 2'", checkCode=False).collect() == ["a"]
    assert lines.pipe("grep c").collect() == []


def test_engine_errors_name_their_cause(start):
    with pytest.raises(Py4JJavaError, match="nonsense"):
        start("nonsense")
    sc = start()
    missing = sc.textFile("/no/such/file").map(len)
    with pytest.raises(Py4JJavaError, match="/no/such/file"):
        missing.count()
    numbers = sc.range(3)
    sc.stop()
    with pytest.raises(Py4JJavaError, match="stopped"):
        numbers.count()
