"""With debug=True each operator runs at once, and gives what it would have given anyway."""

from typing import Any

import numpy as np

from headrace import fn, pipeline_def

SIZES = [4, 1, 3]


@pipeline_def(batch_size=4, device_id="auto", seed=3)
def graph(look: bool) -> Any:
    mirror = fn.random.coin_flip()  # it may come before the source that sets the batch size
    images = fn.external_source(
        lambda step: np.random.default_rng(step).integers(
            0, 256, (SIZES[step % 3], 20, 30, 3), np.uint8
        ),
        layout="HWC",
    )
    images = fn.random_resized_crop(images.gpu(), size=[8, 8])
    if look:
        arrays = [np.array(sample) for sample in images.get().as_cpu()]
        print(f"{len(arrays)} images, mirrored: {mirror.get().as_array()}")
        images = fn.reshape(arrays, layout="HWC", device="gpu")  # a list of arrays is a batch
    return fn.flip(images, horizontal=mirror)


def main() -> None:
    normal, debugged = graph(look=False), graph(look=True, debug=True)
    for _ in SIZES:
        results = [pipeline.run()[0].as_cpu().as_array() for pipeline in (normal, debugged)]
        print("the same" if np.array_equal(*results) else "different")


if __name__ == "__main__":
    main()
