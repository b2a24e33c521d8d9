"""Saying where a pipeline's time goes."""

from __future__ import annotations

import dataclasses
import json
import os
from typing import Any

from .. import _core
from .._base import timing
from .._base.files import write_whole
from ._steps import Role, Step, read_steps, running_steps

_PHASES = {
    -1: "prepare samples",
    -2: "run CPU steps",
    -3: "wait for the GPU",
    -4: "wait for storage",
}
_LIMITS = {
    Role.READER: "reading",
    Role.DECODER: "decoding",
    Role.SOURCE: "a copy",
    Role.TRANSFER: "a copy",
    Role.CALLBACK: "a Python function",
    Role.OPERATOR: "an operator",
}


@dataclasses.dataclass(frozen=True)
class Profile:
    """Printing it gives the table. Times are seconds a batch, and counts are totals."""

    limit: str
    """The words after "The limit is" in the verdict."""
    verdict: str
    batches: int
    steps: dict[str, dict[str, Any]]
    caller: dict[str, float]
    """How the thread that calls `run` spent its time."""
    launches: int
    copies: int
    allocations: int
    gpu_waits: int
    gpu_wait_time: float
    storage_wait_time: float = 0.0

    def __str__(self) -> str:
        width = max(map(len, [*self.steps, *self.caller, "The calling thread"])) + 2
        lines = [f"{'Step':{width}}{'device':8}{'host ms':>9}{'GPU ms':>9}{'output MB':>11}"]
        for title, row in self.steps.items():
            gpu = f"{row['gpu_time'] * 1e3:.3f}" if row["gpu_time"] else "-"
            lines.append(
                f"{title:{width}}{row['device']:8}{row['host_time'] * 1e3:9.3f}"
                f"{gpu:>9}{row['bytes'] / 1e6:11.2f}"
            )
        lines += ["", f"{'The calling thread':{width + 8}}{'ms':>9}{'share':>9}"]
        total = sum(self.caller.values()) or 1
        lines += [
            f"{name:{width + 8}}{time * 1e3:9.3f}{time / total:9.0%}"
            for name, time in self.caller.items()
        ]
        counts = (
            f"Times are for one batch. {self.batches} batches took {self.launches} launches, "
            f"{self.copies} copies, {self.allocations} allocations and {self.gpu_waits} waits for "
            f"the GPU ({self.gpu_wait_time * 1e3:.3f} ms a batch)."
        )
        return "\n".join([*lines, "", counts, self.verdict])


@dataclasses.dataclass
class Totals:
    """Everything that has been counted, at one moment."""

    steps: list[Step]
    activity: tuple[Any, ...]
    caller: dict[str, int]
    batches: int

    @classmethod
    def read(cls, handle: _core.Pipeline, clock: timing.Clock) -> Totals:
        return cls(
            read_steps(handle), _core.pipeline_activity(handle), dict(clock.totals), clock.batches
        )

    def subtract(self, earlier: Totals) -> None:
        for step, before in zip(self.steps, earlier.steps, strict=True):
            step.calls -= before.calls
            step.host_time -= before.host_time
            step.gpu_time = max(step.gpu_time - before.gpu_time, 0)
        counts = zip(self.activity[1:], earlier.activity[1:], strict=True)
        self.activity = (self.activity[0], *(now - then for now, then in counts))
        self.caller = {name: time - earlier.caller[name] for name, time in self.caller.items()}
        self.batches -= earlier.batches


def _row(step: Step) -> dict[str, Any]:
    calls = max(step.calls, 1)
    return {
        "device": "copy" if step.role == Role.TRANSFER else step.device,
        "host_time": sum(member.host_time for member in step.members) / calls,
        "gpu_time": step.gpu_time / calls,
        "bytes": sum(used for used, _, _ in step.memory),
    }


def _judge(
    steps: list[Step], caller: dict[str, float], threads: int, storage_wait: float
) -> tuple[str, str]:
    """What takes most of the calling thread's time or, if that is waiting, the busiest step."""
    activity = max(caller, key=caller.__getitem__)
    share = f"{caller[activity] / (sum(caller.values()) or 1):.0%} of the time"
    if activity == timing.CONSUMER:
        return "the consumer", f"{share} is spent outside the pipeline, which keeps up"
    if activity == timing.SOURCES:
        return "a Python source", f"{share} goes to calling sources and feeding their data"
    if activity == timing.COPYING:
        return "a copy", f"{share} goes to as_cpu(); ending the graph in .cpu() would overlap that"

    def load(step: Step) -> float:
        row = _row(step)
        return float(max(row["host_time"] / (threads if step.uses_workers else 1), row["gpu_time"]))

    busiest = max(steps, key=load)
    # A reader's own time includes the waits by which slow storage was first noticed.
    computing = max((load(step) for step in steps if step.role != Role.READER), default=0)
    if storage_wait > max(computing, sum(caller.values()) / 4):
        waited = f"each batch waits {storage_wait * 1e3:.1f} ms for its files"
        return "storage", f"{share} is spent waiting, and {waited}"
    return _LIMITS[
        busiest.role
    ], f"{share} is spent waiting, and the busiest step is {busiest.title}"


def make_profile(totals: Totals) -> Profile:
    threads, made, launches, copies, allocations, waits, wait_time, storage_wait = totals.activity
    storage_wait /= max(made, 1)
    steps = running_steps(totals.steps)
    caller = {name: time / 1e9 / max(totals.batches, 1) for name, time in totals.caller.items()}
    limit, reason = _judge(steps, caller, threads, storage_wait)
    return Profile(
        limit=limit,
        verdict=f"The limit is {limit}: {reason}." if totals.batches else "No batch has been run.",
        batches=made,
        steps={step.title: _row(step) for step in steps},
        caller=caller,
        launches=launches,
        copies=copies,
        allocations=allocations,
        gpu_waits=waits,
        gpu_wait_time=wait_time / max(made, 1),
        storage_wait_time=storage_wait,
    )


def write_trace(handle: _core.Pipeline, clock: timing.Clock, path: str | os.PathLike[str]) -> None:
    """The latest spans, in Chrome's trace format."""
    steps = read_steps(handle)
    spans: list[tuple[str, str, int, int, dict[str, int]]] = [
        ("calling thread", name, start, end - start, {}) for name, start, end in clock.spans
    ]
    for batch, start, duration, what, lane, on_gpu in _core.pipeline_spans(handle):
        track = f"{'GPU stream' if on_gpu else 'lane'} {lane}"
        spans.append(
            (track, _PHASES.get(what) or steps[what].title, start, duration, {"batch": batch})
        )
    tracks = {track: number for number, track in enumerate(sorted({span[0] for span in spans}))}
    events: list[dict[str, Any]] = [
        {"ph": "M", "name": "thread_name", "pid": 0, "tid": number, "args": {"name": track}}
        for track, number in tracks.items()
    ]
    events += [
        {
            "ph": "X",
            "name": name,
            "pid": 0,
            "tid": tracks[track],
            "ts": start / 1e3,
            "dur": duration / 1e3,
            "args": details,
        }
        for track, name, start, duration, details in spans
    ]
    write_whole(path, json.dumps({"traceEvents": events}).encode())
