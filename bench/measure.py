"""Times one library on one workload, at each of its settings, and prints JSON lines.

`measure` starts this in a process of its own, since a peer may need another interpreter.
"""

import ctypes
import gc
import importlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from peer_workloads import MAKERS
from targets import Result
from workloads import WORKLOADS, Setup, Step

WARM_UP_SECONDS = 0.7


def gpu_waiter() -> Callable[[], None]:
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()

    def check(status: int) -> None:
        if status:
            raise RuntimeError(f"CUDA error {status}")

    check(driver.cuInit(0))
    check(driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    check(driver.cuCtxSetCurrent(context))
    return lambda: check(driver.cuCtxSynchronize())


def free_gpu_bytes() -> int:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    ctypes.CDLL("libcuda.so.1").cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    return free.value


def time_steps(
    step: Step, wait: Callable[[], None], seconds: float, warm_up: float = WARM_UP_SECONDS
) -> dict[str, float]:
    """The clock starts and stops with the same work in flight, so prefetching gains nothing."""
    step()
    warm = time.perf_counter() + warm_up
    while time.perf_counter() < warm:
        step()
    wait()
    cpu_start, stamps = time.process_time(), [time.perf_counter()]
    while stamps[-1] - stamps[0] < seconds:
        step()
        stamps.append(time.perf_counter())
    wait()
    elapsed, steps = time.perf_counter() - stamps[0], len(stamps) - 1
    median, p99 = np.percentile(np.diff(stamps), [50, 99])
    return {
        "batches_per_second": steps / elapsed,
        "cpu_seconds_per_batch": (time.process_time() - cpu_start) / steps,
        "median_seconds": float(median),
        "p99_seconds": float(p99),
    }


def dali_settings(task: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    threads, name = task["threads"], task["workload"]
    if name == "serve":
        for load in (0.0, 1.0) if task["gpu"] else (0.0,):
            for is_async in (True, False):
                settings = {"num_threads": 1, "exec_async": is_async, "exec_pipelined": is_async}
                yield settings, {"hw_decoder_load": load}
    elif task["gpu"] and WORKLOADS[name].decodes:
        height, width = WORKLOADS[name].largest
        threads = WORKLOADS[name].threads or threads
        # The load is the share of such files that the GPU's JPEG engine takes.
        has_baseline_jpegs = WORKLOADS[name].data_set not in ("png", "masks", "webp", "progressive")
        for count, depth in ((threads, 2), (max(threads - 2, 1), 4)):
            for load in (0.65, 0.75, 0.9) if has_baseline_jpegs else (0.65,):
                hints = {"preallocate_width_hint": width, "preallocate_height_hint": height}
                settings = {"num_threads": count, "prefetch_queue_depth": depth}
                yield settings, {"hw_decoder_load": load, **hints}
    else:
        for count in sorted({threads, min(threads, 4)}):
            for depth in (2, 4):
                yield {"num_threads": count, "prefetch_queue_depth": depth}, {}


def candidates(task: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], Step]]:
    name, photos, gpu, batch = task["workload"], Path(task["photos"]), task["gpu"], task["batch"]
    library = importlib.import_module(task["library"])
    if make := MAKERS.get(task["library"]):
        workers = task["threads"]
        yield library.__version__, {"workers": workers}, make(name, photos, gpu, batch, workers)
        return
    own = [({"num_threads": WORKLOADS[name].threads or task["threads"]}, {})]
    for pipeline, decoder in own if task["library"] == "headrace" else dali_settings(task):
        setup = Setup(library, photos, gpu, batch, pipeline, decoder)
        yield library.__version__, {**pipeline, **decoder}, WORKLOADS[name].make(setup)
        if gpu and name.startswith("resize") and task["library"] != "headrace":
            setup.uses_cv_cuda = True
            yield library.__version__, {**pipeline, "cv_cuda": True}, WORKLOADS[name].make(setup)


def measure(python: str, task: Result, environment: dict[str, str] | None = None) -> list[Result]:
    command = [python, __file__, json.dumps(task)]
    process = subprocess.run(command, capture_output=True, text=True, env=environment)
    if process.returncode:
        sys.exit(f"{task['library']} failed on {task['workload']}:\n{process.stderr[-3000:]}")
    lines = [line for line in process.stdout.splitlines() if line.startswith("{")]
    return [{**task, **json.loads(line)} for line in lines]


def main() -> None:
    task = json.loads(sys.argv[1])
    wait = gpu_waiter() if task["gpu"] else lambda: None
    free = free_gpu_bytes if task["gpu"] else int
    free_at_first = free()
    for version, settings, step in candidates(task):
        result = time_steps(step, wait, task["seconds"])
        result["rate"] = result["batches_per_second"] * task["batch"]
        result["gpu_bytes"] = free_at_first - free()
        print(json.dumps({"version": version, "settings": settings, **result}), flush=True)
        del step
        gc.collect()


if __name__ == "__main__":
    main()
