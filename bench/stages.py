"""Where one batch of `train` spends its time on a GPU host, against each stage's floor.

It needs Nsight Compute's `ncu`.
"""

import argparse
import csv
import ctypes
import itertools
import os
import subprocess
import sys
import time
import timeit
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import gpu_waiter, time_steps
from workloads import Setup, list_photos, train

GPU_BYTES_A_SECOND = 3e12  # an H100's
GPU_INSTRUCTIONS_A_SECOND = 132 * 4 * 1.98e9  # of a warp
CHUNK_BYTES = 4 << 20  # in which files are uploaded
BATCH = 256


def make_pipeline(photos: Path, **settings: Any) -> Any:
    import headrace

    return train(Setup(headrace, photos, True, BATCH, settings, {})).__self__  # type: ignore[attr-defined]


def run_one_batch(photos: Path) -> None:
    """Taking a batch starts the next, which is the one that is profiled."""
    wait, driver = gpu_waiter(), ctypes.CDLL("libcuda.so.1")
    pipeline = make_pipeline(photos, prefetch_queue_depth=1)
    pipeline.run()
    time.sleep(0.2)
    driver.cuProfilerStart()
    pipeline.run()
    time.sleep(2)
    wait()
    driver.cuProfilerStop()


def print_row(stage: str, *seconds: float) -> None:
    print(f"{stage:28}" + "".join(f"{value * 1e6:10,.0f}" for value in seconds))


def print_kernels(photos: Path) -> None:
    metrics = "gpu__time_duration.sum,dram__bytes.sum,smsp__inst_executed.sum"
    command = ["ncu", "--csv", "--profile-from-start=off", "--clock-control=none"]
    command += [f"--metrics={metrics}", sys.executable, __file__, str(photos), "--one-batch"]
    lines = subprocess.check_output(command, text=True).splitlines()
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        totals[row["Kernel Name"]][row["Metric Name"]] += int(row["Metric Value"].replace(",", ""))
    for name, values in totals.items():
        duration, moved, instructions = (values[metric] for metric in metrics.split(","))
        issuing = instructions / GPU_INSTRUCTIONS_A_SECOND
        print_row(name, duration / 1e9, moved / GPU_BYTES_A_SECOND, issuing)


def least_time(work: Callable[[], Any]) -> float:
    return min(timeit.repeat(work, number=1, repeat=20))


def read_all(paths: list[bytes], buffer: bytearray) -> None:
    for path in paths:
        file = os.open(path, os.O_RDONLY)
        os.readv(file, [buffer])
        os.close(file)


def copy_times(size: int, calls: int) -> tuple[float, float, float]:
    """Uploading in chunks and in one piece, and queueing `calls` of the least work there is."""
    wait, driver = gpu_waiter(), ctypes.CDLL("libcuda.so.1")
    host, gpu, address = ctypes.c_uint64(), ctypes.c_uint64(), ctypes.c_uint64
    if driver.cuMemHostAlloc(ctypes.byref(host), address(size), 0) or driver.cuMemAlloc_v2(
        ctypes.byref(gpu), address(size)
    ):
        raise MemoryError

    def upload(piece: int) -> None:
        for at in range(0, size, piece):
            length = address(min(piece, size - at))
            driver.cuMemcpyAsync(address(gpu.value + at), address(host.value + at), length, None)
        wait()

    def queue() -> None:
        for _ in range(calls):
            driver.cuMemsetD8Async(gpu, 0, address(1), None)

    chunks, whole = least_time(lambda: upload(CHUNK_BYTES)), least_time(lambda: upload(size))
    return chunks, whole, least_time(queue)


def print_host_stages(photos: Path) -> None:
    pipeline, wait = make_pipeline(photos), gpu_waiter()
    time_steps(pipeline.run, wait, 0.1)
    pipeline.profile(reset=True)
    cpu_start = time.thread_time()
    time_steps(pipeline.run, wait, 1, warm_up=0)
    calling, profile = time.thread_time() - cpu_start, pipeline.profile()
    reader, *others = profile.steps.values()
    paths = [bytes(path) for path in itertools.islice(itertools.cycle(list_photos(photos)), BATCH)]
    buffer = bytearray(max(map(os.path.getsize, paths)))
    time.sleep(0.1)  # for the batches in flight
    calls = round((profile.launches + profile.copies) / profile.batches)
    chunks, whole, queueing = copy_times(int(reader["bytes"]), calls)
    print_row("read", reader["host_time"], least_time(lambda: read_all(paths, buffer)))
    print_row("parse, prepare and launch", sum(step["host_time"] for step in others), queueing)
    print_row("Python", calling / profile.batches, least_time(pipeline.empty))
    print_row(f"copy {reader['bytes'] / 1e6:.0f} MB", chunks, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--one-batch", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one_batch:
        run_one_batch(options.photos)
        return
    print(f"{'us a batch':28}{'time':>10}{'floor':>10}{'issuing':>10}")
    print_host_stages(options.photos)
    print_kernels(options.photos)


if __name__ == "__main__":
    main()
