"""Asks a pipeline what limits it, first on its own and then under a slow consumer.

python where_the_time_goes.py FOLDER
"""

import sys
import time
from pathlib import Path
from typing import Any

from headrace import fn, pipeline_def


@pipeline_def(batch_size=16, device_id="auto")
def to_the_host(folder: Path) -> Any:
    files, _ = fn.readers.file(file_root=folder, name="reader")
    images = fn.resize(fn.decoders.image(files, device="mixed"), size=[64, 64])
    # Unlike as_cpu() on the result, this copy runs while the consumer has the batch before.
    return fn.crop_mirror_normalize(images, std=255).cpu()


def main() -> None:
    pipeline = to_the_host(Path(sys.argv[1]))
    for _ in range(10):
        pipeline.run()
    pipeline.profile(reset=True)  # leaves out the warm-up

    start = time.perf_counter()
    for _ in range(20):
        pipeline.run()
    batch_time = (time.perf_counter() - start) / 20
    print(pipeline.profile(trace="trace.json", reset=True), end="\n\n")

    for _ in range(10):
        pipeline.run()
        time.sleep(5 * batch_time)
    print(pipeline.profile().verdict, end="\n\n")

    for name, row in pipeline.executor_statistics().items():
        print(f"{name}: {row['device']}, {row['real_memory_size']} bytes, fused: {row['fused']}")


if __name__ == "__main__":
    main()
