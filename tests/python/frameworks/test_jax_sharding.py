"""The JAX iterator on meshes of CPU devices, in one process and in two."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("jax")

# A row is 100 * shard + its place in the shard's batch, at each of 4 x 4 elements, plus a noise
# below 1 that only the same pipeline would repeat.
COMMON = """
import json, sys, jax, numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
from headrace import fn, pipeline_def
from headrace.plugin.jax import DALIGenericIterator, data_iterator

def graph(num_shards, shard_id):
    rows = fn.external_source(lambda at: np.float32(100 * shard_id + at.idx_in_batch), batch=False)
    return rows + fn.random.uniform(range=[0, 0.9], shape=[4, 4]), rows

def sharding_of(order, shape, *spec):
    mesh = Mesh(np.array(jax.devices())[order].reshape(shape), ["data", "model"])
    return NamedSharding(mesh, P(*spec))

def iterate(sharding, **options):
    return data_iterator(graph, ["x", "row"], sharding=sharding)(batch_size=4, **options)

def error_of(action):
    try:
        action()
    except ValueError as error:
        return str(error)
"""

ONE_PROCESS = """
def rows_of(batch, sharding):
    whole = np.asarray(batch["x"])
    assert whole.shape == (4, 4, 4) and batch["x"].sharding == sharding
    assert len(np.unique(whole[0])) == 16
    assert (whole // 1 == np.asarray(batch["row"])[:, None, None]).all()
    for shard in batch["x"].addressable_shards:
        np.testing.assert_array_equal(shard.data, whole[shard.index])
    return np.asarray(batch["row"]).tolist()

def from_pipelines(sharding, count):
    made = [pipeline_def(graph, batch_size=4 // count)(count, n) for n in range(count)]
    return rows_of(next(DALIGenericIterator(made, ["x", "row"], sharding=sharding)), sharding)

usual = sharding_of([0, 1, 2, 3], (2, 2), "data")
shardings = {
    "model axis": usual,
    "model axis first": sharding_of([0, 1, 2, 3], (2, 2), "model"),
    "both axes": sharding_of([0, 1, 2, 3], (2, 2), ("data", "model")),
    "replicated": sharding_of([0, 1, 2, 3], (2, 2)),
    "shuffled": sharding_of([2, 0, 3, 1], (4, 1), "data"),
    "shuffled model axis": sharding_of([3, 1, 2, 0], (2, 2), "data"),
    "columns": sharding_of([3, 1, 2, 0], (2, 2), "data", None, "model"),
    "only columns": sharding_of([0, 1, 2, 3], (1, 4), None, "model"),
    "one device": jax.sharding.SingleDeviceSharding(jax.devices()[2]),
}
results = {name: rows_of(next(iterate(s)), s) for name, s in shardings.items()}
results["a pipeline a shard"] = from_pipelines(usual, 2)
results["a pipeline a device"] = from_pipelines(shardings["model axis first"], 4)
results["too few"] = error_of(lambda: from_pipelines(usual, 1))
results["uneven"] = error_of(lambda: next(iterate(sharding_of([0, 1, 2], (1, 3), None, "model"))))
print(json.dumps(results))
"""


def devices(count):
    return {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": f"--xla_force_host_platform_device_count={count}"}


def test_devices_that_hold_the_same_rows_get_the_same_data(python):
    results = json.loads(python("-c", COMMON + ONE_PROCESS, env=devices(4)).stdout)
    assert results.pop("too few").endswith("2 in this process, not 1")
    assert results.pop("uneven").startswith("'x', of shape (4, 4, 4), cannot be sharded")
    assert results == {
        "model axis": [0, 1, 100, 101],
        "model axis first": [0, 1, 100, 101],
        "both axes": [0, 100, 200, 300],
        "replicated": [0, 1, 2, 3],
        "shuffled": [200, 0, 300, 100],
        "shuffled model axis": [100, 101, 0, 1],
        "columns": [100, 101, 0, 1],
        "only columns": [0, 1, 2, 3],
        "one device": [0, 1, 2, 3],
        "a pipeline a shard": [0, 1, 100, 101],
        "a pipeline a device": [0, 200, 100, 300],
    }


TWO_PROCESSES = """
address, rank = sys.argv[1], int(sys.argv[2])
jax.distributed.initialize(address, 2, rank, coordinator_bind_address=address)

def own_parts(sharding):
    array = next(iterate(sharding))["x"]
    return [shard.data[:, 0, 0].tolist() for shard in array.addressable_shards]

across = sharding_of([0, 1, 2, 3], (2, 2), "model")
results = {
    "within": own_parts(sharding_of([0, 1, 2, 3], (2, 2), "data")),
    "across": own_parts(across),
    "seeds": error_of(lambda: iterate(across, seed=rank)),
}
with open(f"{rank}.json", "w") as file:
    json.dump(results, file)
"""


def test_processes_that_hold_the_same_rows_get_the_same_data(python, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def run(rank):
        python("-c", COMMON + TWO_PROCESSES, address, rank, env=devices(2))
        return json.loads((tmp_path / f"{rank}.json").read_text())

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, range(2))
    for rank, results in enumerate([first, second]):
        assert results["within"][0] == results["within"][1]
        assert [int(row) for row in results["within"][0]] == [100 * rank, 100 * rank + 1]
        assert results["seeds"].endswith("need one `seed`, not [0, 1]")
    assert first["across"] == second["across"]
    assert [[int(row) for row in part] for part in first["across"]] == [[0, 1], [100, 101]]
