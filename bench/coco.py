"""Measures the time and memory that COCO's JSON takes to load, beside DALI in the same run.

The file has the shape of instances_train2017.json. The exit status is 1 if DALI is faster.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

IMAGES, OBJECTS_PER_IMAGE, CATEGORIES = 118_287, 860_001 / 118_287, 80
HEIGHT, WIDTH = 480, 640
USES = {"boxes": {}, "polygons": {"polygon_masks": True}, "pixels": {"pixelwise_masks": True}}
LOAD = """
import importlib, json, sys, time
library, folder = importlib.import_module(sys.argv[1]), sys.argv[2]
wall, cpu = time.perf_counter(), time.process_time()
pipeline = library.Pipeline(batch_size=1, num_threads=1, device_id=None)
with pipeline:
    arguments = {"annotations_file": folder + "/coco.json", **json.loads(sys.argv[3])}
    pipeline.set_outputs(*library.fn.readers.coco(file_root=folder, name="reader", **arguments))
pipeline.build()
boxes = len(pipeline.run()[1].at(0))
cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([[cpu, wall, int(peak) * 1024 / 1e6], [pipeline.epoch_size("reader"), boxes]]))
"""


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    megabytes: float


def make_mask(random: np.random.Generator, is_crowd: bool) -> Any:
    if is_crowd:
        cuts = np.sort(random.choice(HEIGHT * WIDTH, 600, replace=False))
        runs = np.diff(cuts, prepend=0, append=HEIGHT * WIDTH)
        return {"counts": runs.tolist(), "size": [HEIGHT, WIDTH]}
    sizes = random.integers(4, 41, 1 + (random.random() < 0.15))
    return [random.uniform(0, HEIGHT, 2 * size).round(2).tolist() for size in sizes]


def make_image(id: int) -> dict[str, Any]:
    address = f"http://images.example/train2017/{id:012}.jpg"
    return {
        "license": 3,
        "file_name": f"{id:012}.jpg",
        "coco_url": address,
        "height": HEIGHT,
        "width": WIDTH,
        "date_captured": "2013-11-14 11:18:45",
        "flickr_url": address,
        "id": id,
    }


def write_data_set(folder: Path, count: int) -> None:
    """Only the first thousand images exist, and the objects share ten thousand masks."""
    random = np.random.default_rng(0)
    ids = random.choice(5 * count, count, replace=False).tolist()
    for id in sorted(ids)[:1000]:
        (folder / f"{id:012}.jpg").write_bytes(b"image")
    masks = [json.dumps(make_mask(random, i % 85 == 0), separators=",:") for i in range(10_030)]
    lists = {
        "images": [make_image(id) for id in ids],
        "categories": [{"id": id + 1, "name": f"class {id}"} for id in range(CATEGORIES)],
    }
    with open(folder / "coco.json", "w") as file:
        file.write(json.dumps(lists)[:-1] + ', "annotations": [')
        for index, image in enumerate(random.choice(ids, int(count * OBJECTS_PER_IMAGE)).tolist()):
            rest = {
                "area": random.uniform(0, 9999),
                "iscrowd": int(index % 85 == 0),
                "image_id": image,
                "bbox": random.uniform(1, 240, 4).round(2).tolist(),
                "category_id": index % CATEGORIES + 1,
                "id": index,
            }
            mask = masks[index % len(masks)]
            file.write(f'{"," * bool(index)}{{"segmentation": {mask},{json.dumps(rest)[1:]}')
        file.write("]}")


def measure(pythons: dict[str, str], folder: str, use: str, rounds: int) -> list[Cost]:
    """Each library's least cost. They take turns, so that a busy machine slows both."""
    costs: dict[str, list[list[float]]] = {library: [] for library in pythons}
    counts = set()
    for _ in range(rounds):
        for library, python in pythons.items():
            command = [python, "-c", LOAD, library, folder, json.dumps(USES[use])]
            cost, found = json.loads(subprocess.check_output(command))
            costs[library].append(cost)
            counts.add(tuple(found))
    if len(counts) > 1:
        raise RuntimeError(f"the libraries found different images and boxes: {counts}")
    return [Cost(*np.min(rows, 0)) for rows in costs.values()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dali-python", required=True, help="an interpreter that has DALI")
    parser.add_argument("--images", type=int, default=IMAGES)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pythons = {"headrace": sys.executable, "nvidia.dali": options.dali_python}
    is_as_fast = True
    with tempfile.TemporaryDirectory() as folder:
        write_data_set(Path(folder), options.images)
        print(f"{Path(folder, 'coco.json').stat().st_size / 1e6:,.0f} MB; Headrace / DALI:")
        for use in USES:
            ours, theirs = measure(pythons, folder, use, options.rounds)
            cells = [
                f"{name} {a:,.{digits}f} / {b:,.{digits}f} {unit} = {a / b:.2f}"
                for name, unit, digits, a, b in zip(
                    ("CPU", "wall", "peak"), ("s", "s", "MB"), (2, 2, 0), ours, theirs, strict=True
                )
            ]
            print(f"{use:9}{';  '.join(cells)}", flush=True)
            is_as_fast &= ours.cpu_seconds <= theirs.cpu_seconds
            is_as_fast &= ours.wall_seconds <= theirs.wall_seconds
    return 0 if is_as_fast else 1


if __name__ == "__main__":
    sys.exit(main())
