"""Offline preprocessing and batch inference with Ray Data.

python ray_inference.py FOLDER
"""

import sys
from collections.abc import Iterator
from typing import Any

import ray
import torch

from headrace import Pipeline, fn, pipeline_def
from headrace.plugin.ray import Stage, map_pipeline


@pipeline_def(batch_size=8, num_threads=1, device_id="auto", on_error="skip")
def thumbnails() -> Any:
    images = fn.decoders.image(fn.external_source(name="files"), device="mixed")
    return fn.resize(images, size=[32, 32])


class Brightness:
    """A model beside the pipeline, so that the pixels never leave their device."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.stage = Stage(pipeline, {"files": "bytes"}, ["image"])

    def __call__(self, batch: dict[str, Any]) -> Iterator[dict[str, Any]]:
        for part in self.stage.tensors(batch):
            images = torch.from_dlpack(part["image"].as_tensor())
            yield {"path": part["path"], "score": images.float().mean((1, 2, 3)).cpu().numpy()}


def main() -> None:
    ray.init(num_cpus=4, include_dashboard=False)
    files = ray.data.read_binary_files(sys.argv[1], include_paths=True)
    actors = {"compute": ray.data.ActorPoolStrategy(size=2)}  # with num_gpus=1 for a GPU each
    rows = map_pipeline(files, thumbnails(), {"files": "bytes"}, ["image"], **actors).take_all()
    scores = files.map_batches(Brightness, fn_constructor_args=[thumbnails()], **actors).take_all()
    by_path = {row["path"]: row["score"] for row in scores}
    for row in sorted(rows, key=lambda row: row["path"]):
        print(
            row["path"], row["image"].shape, f"{row['image'].mean():.2f} {by_path[row['path']]:.2f}"
        )


if __name__ == "__main__":
    main()
