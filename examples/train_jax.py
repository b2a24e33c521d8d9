"""A linear classifier in JAX, with each batch shared among all the devices.

python train_jax.py FOLDER
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from headrace import fn
from headrace.plugin.jax import data_iterator

SIDE, CLASSES = 8, 1000
devices = jax.sharding.Mesh(np.array(jax.devices()), ["batch"])
sharding = jax.sharding.NamedSharding(devices, jax.sharding.PartitionSpec("batch"))


@data_iterator(output_map=["images", "labels"], reader_name="reader", sharding=sharding)
def training(folder: str, num_shards: int, shard_id: int) -> Any:
    files, labels = fn.readers.file(
        file_root=folder,
        num_shards=num_shards,
        shard_id=shard_id,
        random_shuffle=True,
        name="reader",
    )
    on_gpu = jax.default_backend() == "gpu"
    images = fn.resize(fn.decoders.image(files, device="mixed" if on_gpu else "cpu"), size=SIDE)
    return fn.crop_mirror_normalize(images, mean=120, std=58), labels.gpu() if on_gpu else labels


@jax.jit
@jax.value_and_grad
def loss_and_gradient(weights: Any, batch: dict[str, Any]) -> Any:
    scores = jax.nn.log_softmax(batch["images"].reshape(-1, len(weights)) @ weights)
    return -jnp.take_along_axis(scores, batch["labels"], 1).mean()


def main() -> None:
    batches = training(sys.argv[1], batch_size=4 * devices.size, seed=0)
    weights = jnp.zeros((3 * SIDE * SIDE, CLASSES))
    for epoch in range(5):
        for batch in batches:
            loss, gradient = loss_and_gradient(weights, batch)
            weights -= 0.1 * gradient
        print(f"epoch {epoch}: {len(batches)} steps of {batch['images'].shape}, loss {loss:.3f}")


if __name__ == "__main__":
    main()
