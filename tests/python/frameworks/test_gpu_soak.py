"""Thousands of batches under the ways that frameworks use a real GPU, each against the CPU's."""

import concurrent.futures
import os

import numpy as np
import pytest

from conftest import REAL_GPU
from headrace import fn
from helpers import build

pytestmark = pytest.mark.skipif(not REAL_GPU, reason="needs a real GPU")

BATCHES = 5000
SHAPE = (8, 32, 32, 3)
CYCLES_A_MILLISECOND = 2_000_000


def make(folder, decoder):
    def graph():
        files, _ = fn.readers.file(file_root=folder, random_shuffle=True)
        return fn.resize(fn.decoders.image_random_crop(files, device=decoder), size=SHAPE[1:3])

    return build(graph, SHAPE[0], num_threads=4)


@pytest.fixture(scope="module")
def expected(image_folder):
    pipeline = make(image_folder, "cpu")
    return np.stack([pipeline.run()[0].as_array().copy() for _ in range(BATCHES)])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def batches(torch, image_folder):
    from headrace.plugin.pytorch import DALIGenericIterator

    return (step[0]["x"] for step in DALIGenericIterator(make(image_folder, "mixed"), ["x"]))


def check(seen, expected):
    wrong = np.flatnonzero((seen != expected).reshape(BATCHES, -1).any(1))
    assert not len(wrong), f"{len(wrong)} of {BATCHES} are wrong, from batch {wrong[0]} on"


def lag(number):
    """Milliseconds. At times the GPU falls hundreds of batches behind."""
    return 150 if number % 1000 == 500 else 2 if number % 50 == 0 else 0


@pytest.mark.parametrize("records_stream", [False, True])
def test_a_side_stream_prefetcher(torch, batches, expected, records_stream):
    seen, side = torch.empty(expected.shape, dtype=torch.uint8, device="cuda"), torch.cuda.Stream()
    for number in range(BATCHES):
        batch = next(batches)
        with torch.cuda.stream(side):
            torch.cuda._sleep(lag(number) * CYCLES_A_MILLISECOND)
            seen[number].copy_(batch)
        if records_stream:
            batch.record_stream(side)
    torch.cuda.synchronize()
    check(seen.cpu().numpy(), expected)


def test_graph_capture(torch, batches, expected):
    """Another thread takes and drops batches during each capture."""
    seen = torch.empty(expected.shape, dtype=torch.uint8, device="cuda")
    static, side = torch.empty(SHAPE, dtype=torch.uint8, device="cuda"), torch.cuda.Stream()

    def take_some(first):
        with torch.cuda.stream(side):
            for number in range(first, first + 50):
                seen[number].copy_(next(batches))

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        for first in range(0, BATCHES, 100):
            graph, held = torch.cuda.CUDAGraph(), None
            if first % 200:
                with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                    result = static + 1
                    thread.submit(take_some, first).result()
            else:  # the strictest mode, in which PyTorch itself may do nothing on other threads
                take_some(first)
                held = next(batches)
                seen[first + 50].copy_(held)
                with torch.cuda.graph(graph):
                    result = static + 1
                    held = [next(batches) for _ in range(20)]
            for number in range(first + 50 + (held is not None), first + 100):
                static.copy_(held.pop(0) if held else next(batches))
                graph.replay()
                seen[number].copy_(result - 1)
    torch.cuda.synchronize()
    check(seen.cpu().numpy(), expected)


def test_torch_compile_with_cuda_graphs(torch, batches, expected):
    from torch._dynamo.utils import counters

    seen = torch.empty(expected.shape, dtype=torch.uint8, device="cuda")
    step = torch.compile(lambda x: 255 - x.float(), mode="reduce-overhead")
    for number in range(BATCHES):
        torch.cuda._sleep(lag(number) * CYCLES_A_MILLISECOND)
        seen[number].copy_(255 - step(next(batches)))
    assert not counters["inductor"]["cudagraph_skips"]
    check(seen.cpu().numpy(), expected)


def test_a_jax_step_that_lags_behind_the_loop(image_folder, expected):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("needs JAX's GPU plug-in")
    from headrace.plugin.jax import DALIGenericIterator

    slow = jax.jit(lambda w: jax.numpy.tanh(jax.numpy.tanh(w @ w) @ w))
    read = jax.jit(lambda w, x: x + (w[0, 0] > 5).astype(x.dtype))
    weights, seen = jax.numpy.full((8192, 8192), 1e-3), []
    batches = DALIGenericIterator(make(image_folder, "mixed"), ["x"])
    for number in range(BATCHES):
        for _ in range(min(lag(number), 8)):
            weights = slow(weights)
        seen.append(read(weights, next(batches)["x"]))
    check(np.stack(jax.device_get(seen)), expected)
