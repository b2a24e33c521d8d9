"""Compares `train` from tar shards with `train` from the same photos as files."""

import io
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import headrace
import turns
from workloads import WORKLOADS, Setup, Step, list_photos, train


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


def main() -> int:
    parser = turns.make_parser(__doc__)
    parser.add_argument("--threads", type=int, default=0)
    options = parser.parse_args()
    gpu, workload = options.device == "gpu", WORKLOADS["train"]
    with tempfile.TemporaryDirectory() as folder:  # so that both are on one file system
        photos = shutil.copytree(options.photos, Path(folder, "photos"))
        shards = write_shards(list_photos(photos), Path(folder))
        batch = workload.gpu_batch if gpu else workload.cpu_batch
        setup = Setup(headrace, photos, gpu, batch, {"num_threads": options.threads}, {})

        def read(fn: Any) -> Any:
            return fn.readers.webdataset(paths=shards, ext=["jpg", "cls"], random_shuffle=True)

        def make(is_from_tar: bool) -> Step:
            return train(setup, read if is_from_tar else None)

        extra, error = turns.extra_time(make, options)
    print(f"From tar, a batch takes {extra:+.1%} (standard error {error:.1%}); the target is 0%")
    return 0 if extra <= 0 else 1


if __name__ == "__main__":
    sys.exit(main())
