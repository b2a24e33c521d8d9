"""Sources that run in worker processes, ahead of their pipeline."""

import multiprocessing
import multiprocessing.connection
import os
import socket
import weakref
from typing import Any

from .drawing import Drawer
from .worker import Failure, Pickled, Task, receive, serve


def _stop(processes: list[Any], connections: list[Any], owner: int) -> None:
    if os.getpid() != owner:
        return
    for process, connection in zip(processes, connections, strict=True):
        process.kill()
        process.join()
        connection.close()


class Workers:
    """They end with this object, or with their parent."""

    def __init__(self) -> None:
        self._processes: list[Any] = []
        self._connections: list[Any] = []
        self._results: dict[Task, Pickled] = {}
        weakref.finalize(self, _stop, self._processes, self._connections, os.getpid())

    def __len__(self) -> int:
        return len(self._processes)

    def start(self, drawers: list[Drawer], count: int, method: str, pickler: Any) -> None:
        from .. import pickling

        if count < 1:
            raise ValueError("`py_num_workers` must be at least 1 for a parallel source")
        pickler = pickler or pickling
        pickler, *keywords = pickler if isinstance(pickler, tuple) else (pickler,)
        callers = [drawer.caller for drawer in drawers]
        sources = (
            callers
            if method == "fork"
            else pickler.dumps(callers, **(keywords[0] if keywords else {}))
        )
        context: Any = multiprocessing.get_context(method)
        for _ in range(count):
            ours, theirs = socket.socketpair()
            ours.setblocking(True)
            process = context.Process(
                target=serve, args=(theirs, sources, pickler.loads, os.getpid()), daemon=True
            )
            process.start()
            theirs.close()
            self._processes.append(process)
            self._connections.append(ours)

    def _lost(self, worker: int) -> RuntimeError:
        process = self._processes[worker]
        process.join(5)
        code = process.exitcode
        how = f"was killed by signal {-code}" if code and code < 0 else f"exited with status {code}"
        return RuntimeError(f"a worker of a parallel external source (process {process.pid}) {how}")

    def submit(self, worker: int, task: Task) -> None:
        try:
            task.send(self._connections[worker])
        except OSError:
            raise self._lost(worker) from None

    def result(self, worker: int, task: Task) -> Any:
        connection = self._connections[worker]
        while task not in self._results:
            ready = multiprocessing.connection.wait([connection, self._processes[worker].sentinel])
            try:
                if connection not in ready:
                    raise EOFError
                receive(connection, self._results)
            except (EOFError, ConnectionError):
                raise self._lost(worker) from None
        return self._results[task].load()

    def forget(self, last: Task) -> None:
        """Drops the results of a task, and of those before it for the same source."""
        for task in [task for task in self._results if task.source == last.source and task <= last]:
            del self._results[task]


class ParallelDrawer(Drawer):
    """Samples are shared out, batches go round the workers, and an iterable stays with one."""

    def __init__(self, feeder: Any, batch_size: int, workers: Workers, number: int) -> None:
        super().__init__(feeder, batch_size)
        self._workers = workers
        self._number = number
        self._depth = feeder.prefetch_depth
        self._asked = (-1, -1)  # the latest epoch and iteration that the workers were given
        self._last: Task | None = None

    def _tasks(self, epoch: int, iteration: int) -> list[tuple[int, Task]]:
        """Each with its worker."""
        count, items = len(self._workers), len(self._indices)
        parts = 1 if self.caller.has_state else min(count, items)
        first = self._number if self.caller.has_state else iteration * parts
        bounds = [items * part // parts for part in range(parts + 1)]
        return [
            ((first + part) % count, Task(self._number, epoch, iteration, *bounds[part : part + 2]))
            for part in range(parts)
        ]

    def _fill(self, epoch: int, iteration: int) -> None:
        if self.caller.has_state:  # what it has drawn ahead still comes next after a reset
            epoch, iteration = 0, self._draws
        spread = len(self._workers) if self._is_batched and not self.caller.has_state else 1
        for ahead in range(iteration, iteration + max(self._depth, spread - 1) + 1):
            if (epoch, ahead) > self._asked:
                for worker, task in self._tasks(epoch, ahead):
                    self._workers.submit(worker, task)
                self._asked = (epoch, ahead)
        tasks = self._tasks(epoch, iteration)
        self._last = tasks[-1][1]
        parts = [self._workers.result(worker, task) for worker, task in tasks]
        for part in parts:
            if isinstance(part, Failure):
                raise part.exception()
        self._items = [item for part in parts for item in part]

    def forget(self) -> None:
        super().forget()
        if self._last is not None:
            self._workers.forget(self._last)
