"""A worker process of parallel sources, and the messages between it and its parent.

Messages are small and of a fixed size, so Ctrl-C cannot leave half of one in the socket.
"""

import mmap
import os
import pickle
import signal
import socket
import struct
import tempfile
import traceback
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any, BinaryIO, NamedTuple

from .drawing import Caller

_ALIGNMENT = 64
_PARENT_CHECK_SECONDS = 1


_TASK, _OFFSET, _DESCRIPTOR = struct.Struct("5q"), struct.Struct("q"), struct.Struct("i")


class Task(NamedTuple):
    source: int
    epoch: int
    iteration: int
    first_index: int
    end_index: int

    def send(self, connection: socket.socket) -> None:
        connection.sendall(_TASK.pack(*self))


class Pickled(NamedTuple):
    body: bytes
    buffers: list[memoryview]

    def load(self) -> Any:
        return pickle.loads(self.body, buffers=self.buffers)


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


def _send(connection: socket.socket, task: Task, result: Any) -> None:
    """The result goes through a memory file, which lasts until the reader drops its arrays."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(result, protocol=5, buffer_callback=buffers.append)
    spans = []
    with _memory_file() as memory:
        for buffer in buffers:
            spans.append((memory.tell(), memory.write(buffer.raw())))
            memory.write(bytes(-memory.tell() % _ALIGNMENT))
        offset = memory.tell()
        pickle.dump((task, body, spans), memory)
        memory.flush()
        socket.send_fds(connection, [_OFFSET.pack(offset)], [memory.fileno()])


def receive(connection: socket.socket, results: dict[Task, Pickled]) -> None:
    """The message stays in the socket until its result is in `results`."""
    message, attached, _, _ = connection.recvmsg(
        _OFFSET.size, socket.CMSG_LEN(_DESCRIPTOR.size), socket.MSG_PEEK
    )
    if not message:
        raise EOFError
    if not attached:
        raise RuntimeError("a worker's result cannot be received: too many files are open")
    with open(_DESCRIPTOR.unpack(attached[0][2])[0], "r+b") as memory:
        view = memoryview(mmap.mmap(memory.fileno(), 0))
    task, body, spans = pickle.loads(view[_OFFSET.unpack(message)[0] :])
    results[task] = Pickled(body, [view[start : start + size] for start, size in spans])
    connection.recv(_OFFSET.size)


def serve(
    connection: socket.socket,
    sources: list[Caller] | bytes,
    loads: Callable[[bytes], Any],
    parent: int,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    connection.setblocking(True)
    callers = loads(sources) if isinstance(sources, bytes) else sources
    latest: dict[int, Task] = {}  # for each source
    while os.getppid() == parent:
        if not wait([connection], _PARENT_CHECK_SECONDS):
            continue
        if not (message := connection.recv(_TASK.size, socket.MSG_WAITALL)):
            return
        task = Task(*_TASK.unpack(message))
        if task.source in latest and task <= latest[task.source]:
            continue  # the parent was interrupted, and has asked again
        latest[task.source] = task
        items: list[Any] = []
        try:
            indices = range(task.first_index, task.end_index)
            callers[task.source].fill(items, task.epoch, task.iteration, indices)
            _send(connection, task, items)
        except Exception as error:
            _send(connection, task, Failure.of(error))
