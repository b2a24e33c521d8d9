"""Compares this Headrace with another build, such as the last release, in alternating runs."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import awkward_sets
from measure import measure
from workloads import WORKLOADS, list_photos

MOST_LOSS = 0.05


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEGs, in a folder for each class")
    parser.add_argument("other", type=Path, help="where `pip install --target` put the other build")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="for each run")
    options = parser.parse_args()
    if not (options.other / "headrace/__init__.py").exists():  # or this build would run twice
        parser.error(f"{options.other} holds no build of Headrace")
    return options


def compare(options: argparse.Namespace, name: str, folder: Path) -> bool:
    workload, gpu, photos = WORKLOADS[name], options.device == "gpu", options.photos
    batch = workload.gpu_batch if gpu else workload.cpu_batch
    if workload.data_set:
        photos = awkward_sets.make(workload.data_set, list_photos(photos), batch, folder)
    task = {
        "workload": name,
        "photos": str(photos),
        "gpu": gpu,
        "batch": batch,
        "library": "headrace",
    }
    task |= {"threads": len(os.sched_getaffinity(0)), "seconds": options.seconds}
    environments = [dict(os.environ), os.environ | {"PYTHONPATH": str(options.other)}]
    runs: list[list[dict[str, float]]] = [[], []]
    for turn in range(options.rounds):
        for side in (turn % 2, 1 - turn % 2):
            runs[side] += measure(sys.executable, task, environments[side])

    def medians(key: str) -> list[float]:
        return [statistics.median(run[key] for run in side) for side in runs]

    (ours, theirs), (our_p99, their_p99) = medians("rate"), medians("p99_seconds")
    ratios = [a["rate"] / b["rate"] for a, b in zip(*runs, strict=True)]
    print(
        f"{name:24}{ours:12,.0f}{theirs:12,.0f}{ours / theirs:8.2f}"
        f"{min(ratios):8.2f}{max(ratios):6.2f}{our_p99 / their_p99:8.2f}",
        flush=True,
    )
    return ours >= theirs * (1 - MOST_LOSS)


def main() -> int:
    options = parse_arguments()
    print(f"{'workload':24}{'images/s':>12}{'other':>12}{'ratio':>8}{'its range':>14}{'p99':>8}")
    verdicts = []
    for name in options.workloads:
        with tempfile.TemporaryDirectory() as folder:
            verdicts.append(compare(options, name, Path(folder)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
