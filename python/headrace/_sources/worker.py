"""A worker process of parallel sources, and the way that its results travel."""

import mmap
import os
import pickle
import signal
import tempfile
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any, BinaryIO, NamedTuple

from .drawing import Caller

_ALIGNMENT = 64
_PARENT_CHECK_SECONDS = 1


class Task(NamedTuple):
    source: int
    epoch: int
    iteration: int
    indices: range


class Failure(NamedTuple):
    """An exception on its way out of a worker, since a traceback cannot be pickled."""

    pickled: bytes | None
    text: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        text = "".join(traceback.format_exception(error))
        try:
            return cls(pickle.dumps(error), text)
        except Exception:
            return cls(None, text)

    def exception(self) -> Exception:
        try:
            error: Exception = pickle.loads(self.pickled or b"")
        except Exception:
            error = RuntimeError("the source raised an exception that cannot be pickled")
        error.add_note(f"In a worker process:\n{self.text}")
        return error


def _memory_file() -> BinaryIO:
    if hasattr(os, "memfd_create"):  # conda's Python lacks it
        return open(os.memfd_create("headrace"), "wb")
    return tempfile.TemporaryFile(dir="/dev/shm" if os.path.isdir("/dev/shm") else None)


def _send(connection: Connection, task: Task, result: Any) -> None:
    """Arrays go through a memory file, which lasts until the reader drops them."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(result, protocol=5, buffer_callback=buffers.append)
    spans = []
    with _memory_file() as memory:
        for buffer in buffers:
            spans.append((memory.tell(), memory.write(buffer.raw())))
            memory.write(bytes(-memory.tell() % _ALIGNMENT))
        memory.write(b"\0")  # an empty file cannot be mapped
        memory.flush()
        connection.send((task, body, spans))
        send_handle(connection, memory.fileno(), None)


def receive(connection: Connection) -> tuple[Task, Any]:
    task, body, spans = connection.recv()
    with open(recv_handle(connection), "r+b") as memory:
        view = memoryview(mmap.mmap(memory.fileno(), 0))
    return task, pickle.loads(body, buffers=[view[start : start + size] for start, size in spans])


def serve(
    connection: Connection,
    sources: list[Caller] | bytes,
    loads: Callable[[bytes], Any],
    parent: int,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    callers = loads(sources) if isinstance(sources, bytes) else sources
    ended: dict[int, int] = {}  # the epoch in which each iterable ran out
    while os.getppid() == parent:
        if not connection.poll(_PARENT_CHECK_SECONDS):
            continue
        try:
            task: Task = connection.recv()
        except EOFError:
            return
        caller = callers[task.source]
        try:
            if ended.get(task.source) == task.epoch:
                raise StopIteration
            _send(
                connection, task, [caller.call(task.epoch, task.iteration, i) for i in task.indices]
            )
        except Exception as error:
            if isinstance(error, StopIteration) and caller.has_state:
                ended[task.source] = task.epoch
            _send(connection, task, Failure.of(error))
