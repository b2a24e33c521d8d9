"""Resizing a ragged batch takes the same few launches at any size, and never waits or allocates."""

from typing import Any

import numpy as np

from headrace import fn, pipeline_def

BATCHES = 40


@pipeline_def(device_id="auto")
def upload() -> Any:
    return fn.external_source(name="images", layout="HWC").gpu()


@pipeline_def(device_id="auto", prefetch_queue_depth=1)
def resize(images: Any) -> Any:
    on_gpu = fn.external_source(lambda: images, device="gpu")  # a pipeline's output is not copied
    return fn.experimental.resize(on_gpu, size=[32, 32])  # the same function as fn.resize


def main() -> None:
    random = np.random.default_rng(0)
    for size in (1, 16, 256):
        ragged = [
            random.integers(0, 256, (*random.integers(20, 90, 2), 3), np.uint8) for _ in range(size)
        ]
        (images,) = upload(batch_size=size).run(images=ragged)
        pipeline = resize(images, batch_size=size)
        for batches in (5, BATCHES):  # the first few fill the pools
            pipeline.profile(reset=True)
            for _ in range(batches):
                pipeline.run()[0].as_cpu()  # waits for the data, as a consumer would
        profile = pipeline.profile()
        print(
            f"{size} images: {profile.launches / profile.batches:g} launches a batch, "
            f"{profile.allocations} allocations, {profile.gpu_waits} waits"
        )


if __name__ == "__main__":
    main()
