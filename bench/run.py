"""Runs the workloads on Headrace and its peers, and checks the speed targets.

Each peer is shown at its best setting. Headrace gets its defaults and the thread count.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from workloads import WORKLOADS

# The least rate, as a multiple of DALI's in the same run.
TARGETS = {
    ("train", "gpu"): 3.0,
    ("train", "cpu"): 1.7,
    ("train-randaugment", "gpu"): 3.0,
    ("simclr", "gpu"): 3.0,
    ("simclr-host", "gpu"): 3.0,
}
# The most that `serve` may take at the median and the 99th percentile, as a share of DALI's time.
LATENCY_TARGETS = {"gpu": 1.0, "cpu": 0.5}
TORCHVISION_WORKLOADS = ("train", "val")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEGs, in a folder for each class")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--batch-sizes", nargs="+", type=int, help="instead of each workload's own")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=3, help="for each setting")
    parser.add_argument("--dali", metavar="PYTHON", help="an interpreter that has DALI")
    parser.add_argument("--torchvision", metavar="PYTHON", help="one that has torchvision")
    parser.add_argument("--json", type=Path, help="where to write every measurement")
    return parser.parse_args()


def measure(python: str, task: dict[str, Any]) -> list[dict[str, Any]]:
    command = [python, str(Path(__file__).with_name("measure.py")), json.dumps(task)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{task['library']} failed on {task['workload']}:\n{process.stderr[-3000:]}")
    lines = [line for line in process.stdout.splitlines() if line.startswith("{")]
    return [{**task, **json.loads(line)} for line in lines]


def print_row(best: dict[str, Any], ours: dict[str, Any]) -> None:
    rate = best["batches_per_second"]
    in_process = best["library"] != "torchvision"  # its workers' time is not seen
    cpu = f"{best['cpu_seconds_per_batch'] / best['batch'] * 1e6:,.1f}" if in_process else "-"
    print(
        f"{best['workload']:18}{best['batch']:6}  {best['library'] + ' ' + best['version']:27}"
        f"{rate * best['batch']:10,.0f}{ours['batches_per_second'] / rate:8.2f}x{cpu:>12}"
        f"{best['median_seconds'] * 1e3:11.2f}{best['p99_seconds'] * 1e3:9.2f}",
        flush=True,
    )


def compare(options: argparse.Namespace, name: str, batch: int, log: list[Any]) -> dict[str, Any]:
    """Prints a row for each library. Gives the best measurement of each."""
    interpreters = {"headrace": sys.executable, "nvidia.dali": options.dali}
    if name in TORCHVISION_WORKLOADS:
        interpreters["torchvision"] = options.torchvision
    task = {
        "workload": name,
        "photos": str(options.photos),
        "gpu": options.device == "gpu",
        "batch": batch,
        "threads": options.threads,
        "seconds": options.seconds,
    }
    best = {}
    for library, python in interpreters.items():
        if python:
            results = measure(python, {**task, "library": library})
            log.extend(results)
            best[library] = max(results, key=lambda result: result["batches_per_second"])
            print_row(best[library], best["headrace"])
    return best


def judge(ours: dict[str, Any], dali: dict[str, Any], device: str) -> list[tuple[bool, str]]:
    name, verdicts = ours["workload"], []
    if target := TARGETS.get((name, device)):
        ratio = ours["batches_per_second"] / dali["batches_per_second"]
        verdicts.append((ratio >= target, f"{name}: {ratio:.2f}x DALI, target {target}x"))
    if name == "serve" and (device == "gpu" or ours["threads"] == 1):
        for key in ("median", "p99"):
            share, most = ours[f"{key}_seconds"] / dali[f"{key}_seconds"], LATENCY_TARGETS[device]
            verdicts.append((share <= most, f"serve {key}: {share:.2f} of DALI's, target {most}"))
    return verdicts


def main() -> int:
    options = parse_arguments()
    print(
        f"{'workload':18}{'batch':>6}  {'library':27}{'images/s':>10}{'Headrace':>9}"
        f"{'CPU us/img':>12}{'median ms':>11}{'p99 ms':>9}"
    )
    log: list[Any] = []
    verdicts = []
    for name in options.workloads:
        workload = WORKLOADS[name]
        usual = workload.gpu_batch if options.device == "gpu" else workload.cpu_batch
        for batch in options.batch_sizes or [usual]:
            best = compare(options, name, batch, log)
            if options.dali and batch == usual:
                verdicts += judge(best["headrace"], best["nvidia.dali"], options.device)
    for met, text in verdicts:
        print("met   " if met else "MISSED", text)
    if options.json:
        options.json.write_text(json.dumps(log, indent=1))
    return 0 if all(met for met, _ in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
