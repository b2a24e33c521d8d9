"""Who may touch a batch's memory, and when, as it comes in and as it goes out."""

import gc
import os
import time
import weakref

import numpy as np
import pytest

from conftest import REAL_GPU
from headrace import _core, fn
from helpers import arrays, build

CYCLES_A_SECOND = 2_000_000_000


@pytest.fixture
def torch(real_gpu):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(real_gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def jax(real_gpu):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("needs JAX's GPU plug-in")
    return jax


def counter(elements=1 << 18):
    """Every element of batch n is n."""
    ones = np.ones(1024, np.float32)

    def graph():
        numbers = fn.external_source(lambda n: np.full((4, elements // 1024, 1), n, np.float32))
        return numbers.gpu() * ones

    return build(graph, 4)


def echo():
    pipeline = build(lambda: fn.external_source(name="x", device="gpu") + 0.0, 4)
    pipeline.build()
    return pipeline


def values(pipeline):
    return np.unique(pipeline.run()[0].as_cpu().as_array()).tolist()


@pytest.mark.parametrize("way", ["dlpack", "array interface", "pinned"])
def test_a_dropped_batch_is_not_reused_under_a_stream_that_nobody_named(torch, way):
    take = {
        "dlpack": lambda batch: torch.from_dlpack(batch.as_tensor()),
        "array interface": lambda batch: torch.as_tensor(batch.as_tensor(), device="cuda"),
        "pinned": lambda batch: torch.from_numpy(batch.as_cpu().as_array()),
    }[way]
    pipeline, side = counter(), torch.cuda.Stream()
    seen = torch.zeros(200, 4, 256, 1024, device="cuda")
    for number in range(len(seen)):
        batch = take(pipeline.run()[0])
        with torch.cuda.stream(side):
            torch.cuda._sleep(CYCLES_A_SECOND // 200)
            seen[number].copy_(batch, non_blocking=True)
    torch.cuda.synchronize()
    assert seen.amax((1, 2, 3)).tolist() == seen.amin((1, 2, 3)).tolist() == list(range(len(seen)))


def test_a_batch_is_ready_for_any_stream_once_it_is_handed_over(torch):
    pipeline, slow, other = echo(), torch.cuda.Stream(), torch.cuda.Stream()
    for number in range(1, 5):
        with torch.cuda.stream(slow):
            torch.cuda._sleep(CYCLES_A_SECOND // 20)
            pipeline.feed_input("x", torch.full((4, 64), float(number), device="cuda"))
        batch = torch.from_dlpack(pipeline.run()[0].as_tensor())
        with torch.cuda.stream(other):
            assert batch.min().item() == number


def test_memory_stays_bounded_when_the_loop_runs_far_ahead_of_the_gpu(torch):
    pipeline, side = counter(1 << 22), torch.cuda.Stream()
    seen = torch.zeros(100, device="cuda")
    seen[0].copy_(torch.from_dlpack(pipeline.run()[0].as_tensor()).max())
    free = torch.cuda.mem_get_info()[0]
    with torch.cuda.stream(side):
        for number in range(1, len(seen)):
            torch.cuda._sleep(CYCLES_A_SECOND // 25)
            seen[number].copy_(torch.from_dlpack(pipeline.run()[0].as_tensor()).max())
    assert free - torch.cuda.mem_get_info()[0] < 2.5 * 2**30  # of the 6 GiB that went through
    torch.cuda.synchronize()
    assert seen.tolist() == list(range(len(seen)))


def test_a_pipeline_may_start_run_and_end_during_a_capture(torch):
    x, graph = torch.ones(4, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x * 2
        pipeline = counter()
        for _ in range(300):
            torch.from_dlpack(pipeline.run()[0].as_tensor())
        last = values(pipeline)
        del pipeline
        z = y + 1
    graph.replay()
    assert (last, z.tolist()) == ([300], [3] * 4)


def test_a_stream_that_took_a_batch_may_be_destroyed(cupy):
    pipeline = counter(1024)
    for number in range(300):
        with cupy.cuda.Stream(non_blocking=True):
            array = cupy.from_dlpack(pipeline.run()[0].as_tensor())
        gc.collect(0)
        assert array.max() == number


@pytest.mark.parametrize("is_strided", [False, True])
def test_a_tensor_that_is_fed_on_a_stream_may_be_dropped(torch, is_strided):
    pipeline, side = echo(), torch.cuda.Stream()
    for _ in range(8):
        pipeline.run(x=torch.zeros(4, 2048, device="cuda")[:, ::2])
    x = torch.zeros(4, 1024 * (1 + is_strided), device="cuda")[:, :: 1 + is_strided]
    x.fill_(1)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(CYCLES_A_SECOND // 5)
        x.fill_(7)
        torch.cuda._sleep(CYCLES_A_SECOND // 5)
    pipeline.feed_input("x", x, cuda_stream=side)
    del x
    others = [torch.full((4, 1024), 9.0, device="cuda") for _ in range(4)]
    assert values(pipeline) == [7]
    assert len(others) == 4


def test_a_cupy_stream_may_be_dropped_after_feeding(cupy):
    pipeline = echo()
    for number in range(100):
        with cupy.cuda.Stream(non_blocking=True):
            pipeline.feed_input("x", cupy.full((4, 1024), number, cupy.float32))
        gc.collect(0)
        assert values(pipeline) == [number]


def test_samples_may_be_written_on_different_streams(torch, cupy):
    pipeline, side = echo(), torch.cuda.Stream()
    first, late = cupy.full(64, 5, cupy.float32), torch.zeros(64, device="cuda").fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(CYCLES_A_SECOND // 5)
        pipeline.feed_input("x", [first, late.fill_(5)])
    assert values(pipeline) == [5]


def test_a_jax_array_is_fed_only_once_it_has_been_computed(jax):
    @jax.jit
    def late(weights, number):
        for _ in range(12):
            weights = jax.numpy.tanh(weights @ weights)
        return jax.numpy.full((4, 1024), number + (weights[0, 0] > 5))

    weights, pipeline = jax.numpy.full((8192, 8192), 1e-3), echo()
    for number in range(1, 9):
        pipeline.feed_input("x", late(weights, float(number)))
        assert values(pipeline) == [number]


@pytest.mark.parametrize("has_collate_fn", [False, True])
@pytest.mark.filterwarnings("ignore:Headrace. .* were accelerated")
def test_the_loader_pins_its_batches(torch, image_folder, has_collate_fn):
    vision = pytest.importorskip("torchvision")
    from headrace.plugin.pytorch import DataLoader

    steps = [vision.transforms.Resize((32, 32)), vision.transforms.ToTensor()]
    data = vision.datasets.ImageFolder(image_folder, vision.transforms.Compose(steps))
    options = (
        {"collate_fn": lambda samples: torch.utils.data.default_collate(samples)}
        if has_collate_fn
        else {}
    )
    expected = list(DataLoader(data, 2, **options))
    assert not expected[0][0].is_pinned()
    torch.cuda._sleep(CYCLES_A_SECOND // 2)
    copies = []
    for batch in DataLoader(data, 2, pin_memory=True, **options):
        assert [tensor.is_pinned() for tensor in batch] == [True, True]
        copies.append([tensor.cuda(non_blocking=True) for tensor in batch])
    torch.testing.assert_close(copies, expected, rtol=0, atol=0, check_device=False)


class Producer:
    """An array on the emulated GPU that, like JAX's, names no stream in its array interface."""

    def __init__(self, array, gpu=0):
        self.array, self.gpu, self.streams = array, gpu, []

    @property
    def __cuda_array_interface__(self):
        return self.array.__array_interface__

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__()


@pytest.mark.skipif(REAL_GPU, reason="the producer's memory is the host's")
def test_an_array_that_names_no_stream_is_taken_through_dlpack():
    producer = Producer(np.arange(8, dtype=np.float32).reshape(4, 2))
    np.testing.assert_array_equal(arrays(echo().run(x=producer)[0]), producer.array)
    assert producer.streams == [_core.gpu_stream(0)]
    with pytest.raises(RuntimeError, match=r'external_source "x".*must be contiguous'):
        echo().run(x=Producer(producer.array[:, ::-1]))
    with pytest.raises(RuntimeError, match=r'external_source "x".*no GPU 1'):
        echo().run(x=Producer(producer.array, gpu=1))


def test_a_fed_array_is_let_go_once_it_has_been_copied(torch):
    pipeline, x = echo(), torch.ones(4, 8, device="cuda")
    original = weakref.ref(x)
    torch.cuda._sleep(CYCLES_A_SECOND // 10)
    pipeline.feed_input("x", x)
    del x
    assert original() is not None
    time.sleep(0.3)
    assert (values(pipeline), original()) == ([1], None)


def test_dlpack_copies_on_request(device):
    data = np.arange(12, dtype=np.int32).reshape(4, 3)
    (batch,) = build(lambda: fn.external_source(name="x", device=device), 4).run(x=data)
    for tensor, expected in [(batch.as_tensor(), data), (batch[2], data[2])]:
        copy = np.from_dlpack(tensor, device="cpu", copy=True)
        np.testing.assert_array_equal(copy, expected, strict=True)
        copy[...] = -1
    np.testing.assert_array_equal(arrays(batch), data)


def test_dlpack_copies_within_the_gpu_or_refuses_to_move(torch):
    tensor = counter(1024).run()[0].as_tensor()
    copy = torch.from_dlpack(tensor.__dlpack__(copy=True)).add_(1)
    assert copy.is_cuda
    assert (copy.max().item(), torch.from_dlpack(tensor).max().item()) == (1, 0)
    with pytest.raises(BufferError, match="can only be copied"):
        tensor.__dlpack__(dl_device=(1, 0), copy=False)
