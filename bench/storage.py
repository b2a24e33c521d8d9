"""Measures reading from slow file systems, from S3 and from Parquet, against the targets.

It starts the tests' servers on loopback, so HEADRACE_TEST_SERVERS must name a folder with rclone.
"""

import argparse
import ctypes
import importlib
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from measure import dali_settings, gpu_waiter, time_steps
from workloads import Setup, Step, list_photos, train

SUPPORT = Path(__file__).parents[1] / "tests" / "python" / "support"
COPIES, MANY_SHARDS = 8, 2000
Row = tuple[str, str, float, float]  # a name, the figures, a ratio, and the least that it may be


def write_shards(photos: list[Path], folder: Path, count: int = 4) -> list[str]:
    """In the folder's order, so that both pipelines give each photo the same crops."""
    paths = [str(folder / f"{shard}.tar") for shard in range(count)]
    for shard, path in enumerate(paths):
        with tarfile.open(path, "w") as archive:
            for index in range(len(photos) * shard // count, len(photos) * (shard + 1) // count):
                for extension, data in (
                    ("jpg", photos[index].read_bytes()),
                    ("cls", b"%03d" % index),
                ):
                    member = tarfile.TarInfo(f"{index}.{extension}")
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
    return paths


def read_files(root: Any) -> Callable[[Any], Any]:
    return lambda fn: fn.readers.file(file_root=str(root), random_shuffle=True)


def read_shards(paths: list[str], **more: Any) -> Callable[[Any], Any]:
    return lambda fn: fn.readers.webdataset(
        paths=paths, ext=["jpg", "cls"], random_shuffle=True, **more
    )


def run_elsewhere(python: str, task: dict[str, Any], **variables: str) -> list[float]:
    """The rates that `measure_task` gives in another process."""
    command = [python, __file__, json.dumps(task)]
    output = subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.PIPE)
    return list(map(float, output.stdout.split()))


def measure_task(task: dict[str, Any]) -> Iterator[float]:
    library, gpu = importlib.import_module(task["library"]), task.get("gpu", False)
    read = (
        read_files(task["root"])
        if "root" in task
        else read_shards(task["shards"], **task.get("arguments", {}))
    )
    for pipeline, decoder in task["settings"]:
        setup = Setup(library, Path(), gpu, task["batch"], pipeline, decoder)
        for delay in task.get("delays", [None]):
            if delay is not None:
                shim = ctypes.CDLL(os.environ["LD_PRELOAD"])
                ctypes.c_int.in_dll(shim, "delay_microseconds").value = delay
            yield rate_of(
                train(setup, read=read) if task.get("decodes") else setup.build(read).run,
                setup,
                task["seconds"],
            )


def rate_of(step: Step, setup: Setup, seconds: float) -> float:
    wait = gpu_waiter() if setup.gpu else lambda: None
    return time_steps(step, wait, seconds)["batches_per_second"] * setup.batch_size


def compare_turns(name: str, pairs: list[tuple[float, float]], target: float) -> Row:
    before, after = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(second / first for first, second in pairs)
    return name, f"{after:,.0f} against {before:,.0f} images/s", ratio, target


def slow_file_system(data: Path, shards: list[str], options: argparse.Namespace) -> Iterator[Row]:
    shim = data / "faulty_storage.so"
    subprocess.run(
        [
            "cc",
            "-O2",
            "-D_GNU_SOURCE",
            "-shared",
            "-fPIC",
            SUPPORT / "faulty_storage.c",
            "-o",
            shim,
        ],
        check=True,
    )
    task = {"library": "headrace", "batch": 64, "seconds": options.seconds, "decodes": True}
    task |= {"settings": [({"num_threads": 2}, {})], "delays": [0, 5000] * options.turns}
    places = {
        "files": {"root": str(data / "photos")},
        "shards": {"shards": shards},
        "streamed shards": {"shards": shards, "arguments": {"stream": True}},
    }
    for name, place in places.items():
        rates = run_elsewhere(
            sys.executable, task | place, LD_PRELOAD=str(shim), FAULTY_PATH=str(data)
        )
        yield compare_turns(
            f"train, 5 ms a call, {name}", list(zip(rates[::2], rates[1::2], strict=True)), 0.9
        )


def object_store(data: Path, shards: list[str], options: argparse.Namespace) -> Iterator[Row]:
    import headrace

    servers = importlib.import_module("servers")
    for number in range(MANY_SHARDS):
        os.link(shards[number % len(shards)], data / "many" / f"{number:04}.tar")
    addresses = [f"s3://data/shards/{Path(path).name}" for path in shards]
    # DALI reads every header before it starts, one at a time, so it is given only one shard.
    cases = [
        ("files", {"root": "s3://data/photos"}, {}, 10),
        ("WebDataset", {"shards": addresses}, {"shards": addresses[:1]}, 50),
    ]
    with (
        servers.s3_server(data.parent) as store,
        servers.proxy(store, delay=0.02, processes=len(os.sched_getaffinity(0)) // 4 or 1) as slow,
        servers.environment(s3=slow),
    ):
        for name, place, for_dali, target in cases if options.dali_python else ():
            if name not in options.s3_cases:
                continue
            task = {"batch": 64, "seconds": 4 * options.seconds, **place}
            (ours,) = run_elsewhere(
                sys.executable,
                task | {"library": "headrace", "settings": [({"num_threads": 0}, {})]},
            )
            settings = [({"num_threads": count}, {}) for count in (4, 16, 64)]
            theirs = max(
                run_elsewhere(
                    options.dali_python,
                    task | for_dali | {"library": "nvidia.dali", "settings": settings},
                )
            )
            yield (
                f"S3, 20 ms a request, {name}",
                f"{ours:,.0f} against DALI's {theirs:,.0f} images/s",
                ours / theirs,
                target,
            )
        for ranks in (1, 8):
            start = time.perf_counter()
            read = read_shards(
                [f"s3://data/many/{{0000..{MANY_SHARDS - 1}}}.tar"], num_shards=ranks
            )
            train(Setup(headrace, data, False, 64, {"num_threads": 0}, {}), read=read)()
            seconds = time.perf_counter() - start
            yield (
                f"first batch of 2,000 shards, {ranks} rank(s)",
                f"{seconds:.2f} s against 3 s",
                3 / seconds,
                1,
            )


def parquet(data: Path, shards: list[str], options: argparse.Namespace) -> Iterator[Row]:
    import datasets

    import headrace

    photos, path, gpu = (
        list_photos(data / "photos"),
        data / "photos.parquet",
        options.device == "gpu",
    )
    rows = {
        "image": [{"bytes": photo.read_bytes(), "path": photo.name} for photo in photos],
        "label": range(len(photos)),
    }
    features = datasets.Features(image=datasets.Image(), label=datasets.Value("int64"))
    datasets.Dataset.from_dict(rows, features).to_parquet(path)
    setup = Setup(headrace, data / "photos", gpu, 256 if gpu else 64, {"num_threads": 0}, {})

    def read(fn: Any) -> Any:
        return fn.readers.parquet(paths=path, columns=["image", "label"], random_shuffle=True)

    def ours() -> float:
        return rate_of(train(setup, read=read), setup, 3 * options.seconds)

    if not gpu:
        pairs = [
            (rate_of(train(setup), setup, options.seconds), ours()) for _ in range(options.turns)
        ]
        yield compare_turns("train, Parquet and files", pairs, 0.75)
    elif options.dali_python:
        task = {
            "library": "nvidia.dali",
            "workload": "train",
            "gpu": True,
            "threads": len(os.sched_getaffinity(0)),
        }
        task |= {
            "settings": list(dali_settings(task)),
            "batch": 256,
            "seconds": options.seconds,
            "decodes": True,
        }
        theirs, rate = (
            max(run_elsewhere(options.dali_python, task | {"root": str(data / "photos")})),
            ours(),
        )
        yield (
            "train, Parquet and DALI's files",
            f"{rate:,.0f} against {theirs:,.0f} images/s",
            rate / theirs,
            3,
        )


PARTS = {"slow": slow_file_system, "s3": object_store, "parquet": parquet}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    cases = ["files", "WebDataset"]  # of which DALI takes minutes to start the second
    parser.add_argument("--s3-cases", choices=cases, nargs="+", default=cases)
    parser.add_argument("--dali-python", help="an interpreter that has DALI 2.4")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="for Parquet")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each turn")
    options, is_met = parser.parse_args(), True
    sys.path.append(str(SUPPORT))
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        for copy in range(COPIES):
            for photo in list_photos(options.photos):
                (data / "photos" / str(copy)).mkdir(parents=True, exist_ok=True)
                shutil.copy(photo, data / "photos" / str(copy))
        (data / "shards").mkdir()
        (data / "many").mkdir()
        photos = list_photos(data / "photos")
        shards = write_shards(photos, data / "shards", len(photos) // 100)
        for part in options.only:
            for name, figures, ratio, target in PARTS[part](data, shards, options):
                is_met &= ratio >= target
                print(f"{name:42}{figures:42}{ratio:7.2f}  >= {target}", flush=True)
    return 0 if is_met else 1


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].startswith("{"):
        print(*measure_task(json.loads(sys.argv[1])))
    else:
        sys.exit(main())
