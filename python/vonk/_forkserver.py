"""Forks workers for one driver or executor, and ends when that process does.

Forking the driver would copy its threads' locks and its heap, and starting a new Python for each
worker would take tens of milliseconds. This process has one thread, has Vonk imported and none of
the user's code, and serves one context after another. Its stdin is a socket, whose protocol is
described in native/launcher.c.
"""

from __future__ import annotations

import _socket
import contextlib
import faulthandler
import gc
import marshal
import os
import signal
import struct
import sys
import time

from . import _engine

_HEADER = struct.Struct("=iI")
_DESCRIPTORS = struct.Struct("=2i")
_PACKAGE = os.path.dirname(__file__)


def _fix_hashes() -> None:
    """Give None and NaN the same hash everywhere, and mend the tables that have None as a key."""
    _engine.fix_hashes()
    if sys.version_info >= (3, 12):
        return
    tracked = gc.get_objects()
    for table in (*tracked, *gc.get_referents(*tracked)):
        if type(table) in (dict, set) and None in [*table] and None not in table:
            content = [*table.items()] if type(table) is dict else [*table]
            table.clear()
            table.update(content)


def _work(channel: int, stderr: int, crash_log: int, setup: bytes) -> None:
    os.setpgid(0, 0)  # So that programs which a task starts end with the worker.
    os.dup2(stderr, 1)
    os.dup2(stderr, 2)
    os.close(stderr)
    sys.stdout = sys.stderr
    faulthandler.enable(crash_log, all_threads=False)
    directory, environment = marshal.loads(setup)
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)
    time.tzset()
    os.chdir(directory)
    os.set_inheritable(channel, False)
    _engine.serve(channel)


def _python_line(crash_log: int) -> str:
    """The innermost line of the user's code in what faulthandler wrote."""
    lines = os.pread(crash_log, 1 << 16, 0).decode(errors="replace").splitlines()
    frames = [line.strip() for line in lines if line.startswith("  File ")]
    return next((f" at {frame}" for frame in frames if _PACKAGE not in frame), "")


def _describe(status: int, crash_log: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    if code >= 0:
        return f"exited with code {code}"
    if code == -signal.SIGKILL:
        return "was killed by SIGKILL, which usually means that the system ran out of memory"
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    return f"was killed by {name} ({signal.strsignal(-code)}){_python_line(crash_log)}"


class _Server:
    def __init__(self, socket: _socket.socket):
        self.socket = socket
        self.crash_logs: dict[int, int] = {}  # By the worker's pid.

    def start(self, channel: int, stderr: int, setup: bytes) -> tuple[int, str]:
        try:
            crash_log = _engine.memory_file()
            pid = os.fork()
        except OSError as error:
            return 0, str(error)
        if pid == 0:
            try:
                self.socket.close()
                for other in self.crash_logs.values():
                    os.close(other)
                _work(channel, stderr, crash_log, setup)
                os._exit(0)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(1)
        self.crash_logs[pid] = crash_log
        return pid, ""

    def finish(self, pid: int) -> tuple[int, str]:
        if pid not in self.crash_logs:
            return 0, "ended together with its fork server"
        os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):  # It may not have made its group yet.
            os.killpg(pid, signal.SIGKILL)
        crash_log = self.crash_logs.pop(pid)
        how = _describe(os.waitpid(pid, 0)[1], crash_log)
        os.close(crash_log)
        return pid, how

    def answer(self) -> bool:
        """Serve one request. False if the client has gone."""
        header, control, _, _ = self.socket.recvmsg(
            _HEADER.size, _socket.CMSG_SPACE(_DESCRIPTORS.size), _socket.MSG_WAITALL
        )
        if len(header) < _HEADER.size:
            return False
        pid, size = _HEADER.unpack(header)
        if pid == 0:
            channel, stderr = _DESCRIPTORS.unpack(control[0][2])
            pid, text = self.start(channel, stderr, self.socket.recv(size, _socket.MSG_WAITALL))
            os.close(channel)
            os.close(stderr)
        else:
            pid, text = self.finish(pid)
        body = text.encode()
        self.socket.sendall(_HEADER.pack(pid, len(body)) + body)
        return True


def main() -> None:
    _fix_hashes()
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    server = _Server(_socket.socket(fileno=os.dup(0)))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    sys.path += sys.argv[1:]
    del sys.argv[1:]
    gc.disable()
    from . import _task

    _task.preload()
    # Workers share these pages for as long as no collection writes to them.
    gc.freeze()
    # Tasks make and drop tuples by the million, and hardly any are in cycles.
    gc.set_threshold(100_000, 20, 20)
    gc.enable()
    try:
        while server.answer():
            pass
    except ConnectionError:
        pass
    finally:
        for pid in list(server.crash_logs):
            server.finish(pid)
    os._exit(0)
