"""Where one batch of `train` spends its time on a GPU host. It needs Nsight Compute's `ncu`."""

import argparse
import csv
import ctypes
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from measure import gpu_waiter, time_steps
from workloads import Setup, train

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


def print_kernels(photos: Path) -> None:
    metrics = "gpu__time_duration.sum,smsp__inst_executed.sum,dram__bytes.sum"
    command = ["ncu", "--csv", "--profile-from-start=off", "--clock-control=none"]
    command += [f"--metrics={metrics}", sys.executable, __file__, str(photos), "--one-batch"]
    lines = subprocess.check_output(command, text=True).splitlines()
    kernels: dict[str, dict[str, float]] = {}
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        value = float(row["Metric Value"].replace(",", ""))
        kernels.setdefault(row["Kernel Name"], {})[row["Metric Name"]] = value
    print(f"{'kernel, alone':28}{'us':>8}{'M instructions':>16}{'MB':>8}")
    for name, values in kernels.items():
        duration, instructions, moved = (values[metric] for metric in metrics.split(","))
        print(f"{name:28}{duration / 1e3:8.0f}{instructions / 1e6:16.0f}{moved / 1e6:8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--one-batch", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one_batch:
        run_one_batch(options.photos)
        return
    print_kernels(options.photos)
    pipeline, wait = make_pipeline(options.photos), gpu_waiter()
    time_steps(pipeline.run, wait, 0.1)
    pipeline.profile(reset=True)
    time_steps(pipeline.run, wait, 1, warm_up=0)
    print(pipeline.profile())


if __name__ == "__main__":
    main()
