"""PyTorch's and JAX's functions as operators, and the other parts of DALI's plug-ins for them."""

import json

import numpy as np
import pytest

from conftest import REAL_GPU
from headrace import fn
from helpers import apply, assert_same, build

ARRAY = np.arange(24, dtype=np.float32).reshape(4, 2, 3)


def labels(folder, batch_size, **arguments):
    def graph():
        return fn.readers.file(file_root=folder, name="reader", **arguments)[1]

    return build(graph, batch_size)


def test_a_function_of_pytorch_tensors(device):
    torch = pytest.importorskip("torch")
    from headrace.plugin import pytorch

    def graph(x):
        doubled = pytorch.fn.torch_python_function(x, function=lambda t: t.mul_(2).T)
        stack = pytorch.TorchPythonFunction(
            lambda a, b: torch.stack(a).mT + torch.stack(b), batch_processing=True
        )
        return stack(doubled, x)

    assert_same(apply(graph, ARRAY, device=device), ARRAY * 3)


def test_a_function_of_jax_arrays(device):
    jax = pytest.importorskip("jax")
    from headrace.plugin.jax import fn as jax_fn

    @jax_fn.jax_function(num_outputs=2, output_layouts=("HW", ""))
    @jax.jit
    def flip(batch):
        return batch[:, ::-1], batch.sum((1, 2))

    def graph():
        return tuple(flip(fn.external_source(lambda: ARRAY, device=device)))

    flipped, sums = build(graph, 4).run()
    assert flipped.layout() == "HW"
    assert_same(
        [flipped.as_cpu().as_array(), sums.as_cpu().as_array()], [ARRAY[:, ::-1], ARRAY.sum((1, 2))]
    )
    sharding = jax.sharding.SingleDeviceSharding(jax.devices("cpu")[0])
    assert_same(apply(jax_fn.jax_function(lambda x: -x, sharding=sharding), ARRAY), -ARRAY)
    if REAL_GPU and jax.default_backend() == "gpu":
        sharding = jax.sharding.SingleDeviceSharding(jax.devices()[0])
        negate = jax_fn.jax_function(lambda x: -x, sharding=sharding)
        assert_same(apply(negate, ARRAY, device="gpu"), -ARRAY)


def test_peeking_and_pmap(image_folder):
    jax = pytest.importorskip("jax")
    pytest.importorskip("clu.data")
    from headrace.plugin.jax import clu

    @clu.peekable_data_iterator(
        output_map=["label"], reader_name="reader", devices=jax.devices()[:1]
    )
    def make(num_shards, shard_id):
        return fn.readers.file(file_root=image_folder, name="reader", pad_last_batch=True)[1]

    iterator = make(batch_size=10)
    assert iterator.element_spec["label"].shape == (1, 10, 1)
    real = []
    for _ in range(3):
        before, peeked = iterator.checkpoints(), iterator.peek_async().result()
        assert iterator.checkpoints() == before
        assert peeked is iterator.peek() is next(iterator)
        real.append(int(iterator.is_nonpadding.sum()))
    assert real == [10, 10, 4]
    with pytest.raises(StopIteration):
        iterator.peek()


def test_the_loader_evaluator(tmp_path):
    pytest.importorskip("torch")
    from headrace.plugin.pytorch.loader_evaluator import LoaderEvaluator

    assert list(LoaderEvaluator(range(5), "replay", 2)) == [0, 1, 0, 1, 0]
    logged = LoaderEvaluator(range(5), metrics_file=tmp_path / "metrics")
    assert list(logged) == [0, 1, 2, 3, 4]
    logged.save_metrics()
    metrics = json.loads((tmp_path / "metrics").read_text())
    assert (
        metrics["total_batches"] == 5 and 0 < sum(metrics["batch_times"]) <= metrics["total_time"]
    )


def test_an_iterator_without_a_size_has_the_length_0(image_folder):
    pytest.importorskip("torch")
    from headrace.plugin.pytorch import DALIGenericIterator

    iterator = DALIGenericIterator(labels(image_folder, 5), ["label"])
    assert len(iterator) == 0 and iterator and next(iterator)[0]["label"].shape == (5, 1)


@pytest.mark.parametrize("pads", [False, True])
@pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])
@pytest.mark.parametrize("batch_size", [4, 5])
def test_a_subclass_may_reset_by_dalis_counters(image_folder, policy, pads, batch_size):
    pytest.importorskip("torch")
    from headrace.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

    class OwnReset(DALIGenericIterator):
        def reset(self):
            if self._counter < self._size:
                assert policy == "DROP"
                assert (
                    self._counter_per_gpu + self._counter + batch_size > self._shard_sizes_per_gpu
                ).any()
                counter = self._counter
                assert len(self._get_outputs()[0][0]) == batch_size
                self._schedule_runs()
                assert self._counter == counter
                self._counter += batch_size
            self._counter = 0
            for pipe in self._pipes:
                with pipe._check_api_type_scope(None):
                    pipe.schedule_run()

    def epochs(kind):
        pipeline = labels(image_folder, batch_size, num_shards=2, pad_last_batch=pads)
        iterator = kind(
            pipeline,
            ["label"],
            reader_name="reader",
            auto_reset=True,
            last_batch_policy=LastBatchPolicy[policy],
        )
        return [[step[0]["label"].tolist() for step in iterator] for _ in range(4)]

    assert epochs(OwnReset) == epochs(DALIGenericIterator)
