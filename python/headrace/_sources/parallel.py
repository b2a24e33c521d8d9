"""Sources that run in worker processes, ahead of their pipeline."""

import collections
import multiprocessing
import multiprocessing.connection
import os
import weakref
from typing import Any

from .drawing import Drawer
from .worker import Failure, Task, receive, serve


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
        self._results: dict[Task, Any] = {}
        self._unwanted: set[Task] = set()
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
            ours, theirs = context.Pipe()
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
            self._connections[worker].send(task)
        except OSError:
            raise self._lost(worker) from None

    def await_result(self, worker: int, task: Task) -> None:
        connection = self._connections[worker]
        while task not in self._results:
            ready = multiprocessing.connection.wait([connection, self._processes[worker].sentinel])
            try:
                if connection not in ready:
                    raise EOFError
                finished, result = receive(connection)
            except (EOFError, OSError):
                raise self._lost(worker) from None
            self._results[finished] = result
            if finished in self._unwanted:
                self.take_result(finished)

    def take_result(self, task: Task) -> Any:
        """Gives the result or, if it has not come, has it thrown away when it does."""
        if task not in self._results:
            self._unwanted.add(task)
            return None
        self._unwanted.discard(task)
        return self._results.pop(task)


class ParallelDrawer(Drawer):
    """Samples are shared out, batches go round the workers, and an iterable stays with one."""

    def __init__(self, feeder: Any, batch_size: int, workers: Workers, number: int) -> None:
        super().__init__(feeder, batch_size)
        self._workers = workers
        self._number = number
        self._depth = feeder.prefetch_depth
        self._pending: collections.deque[list[tuple[int, Task]]] = collections.deque()

    def _submit(self, iteration: int) -> None:
        count, items = len(self._workers), self._items
        parts = 1 if self.caller.has_state else min(count, items)
        first = self._number if self.caller.has_state else iteration * parts
        tasks = []
        for part in range(parts):
            indices = range(items * part // parts, items * (part + 1) // parts)
            tasks.append(
                ((first + part) % count, Task(self._number, self._epoch, iteration, indices))
            )
            self._workers.submit(*tasks[-1])
        self._pending.append(tasks)

    def _draw_items(self) -> list[Any]:
        spread = len(self._workers) if self._is_batched and not self.caller.has_state else 1
        while len(self._pending) <= max(self._depth, spread - 1):
            self._submit(self._iteration + len(self._pending))
        for worker, task in self._pending[0]:
            self._workers.await_result(worker, task)
        parts = [self._workers.take_result(task) for _, task in self._pending.popleft()]
        for part in parts:
            if isinstance(part, Failure):
                raise part.exception()
        return [item for part in parts for item in part]

    def reset(self) -> None:
        while self._pending:
            for _, task in self._pending.pop():
                self._workers.take_result(task)
        super().reset()
