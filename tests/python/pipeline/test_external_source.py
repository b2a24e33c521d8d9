import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from headrace import Pipeline, fn, ops
from helpers import apply, arrays, build


def epoch(pipeline):
    batches = []
    while len(batches) < 6:
        try:
            batches.append([batch.as_cpu().as_array().tolist() for batch in pipeline.run()])
        except StopIteration:
            break
    pipeline.reset()
    return batches


@pytest.fixture(params=["serial", "fork", "spawn"])
def source(request):
    """Builds a pipeline of two samples from external_source's arguments."""
    parallel = request.param != "serial"

    def make(*arguments, batch=True, **keywords):
        method = request.param if parallel else "fork"
        return build(
            lambda: fn.external_source(*arguments, batch=batch, parallel=parallel, **keywords),
            2,
            py_num_workers=2,
            py_start_method=method,
        )

    return make


def test_samples_with_several_outputs(source, device):
    def sample(info):
        if info.idx_in_epoch == 5:  # so the last batch is not whole, and is dropped
            raise StopIteration
        return np.array(info.idx_in_epoch), np.array(
            [info.epoch_idx, info.iteration, info.idx_in_batch]
        )

    pipeline = source(sample, 2, batch=False, device=device)
    for e in range(2):
        assert epoch(pipeline) == [
            [[0, 1], [[e, 0, 0], [e, 0, 1]]],
            [[2, 3], [[e, 1, 0], [e, 1, 1]]],
        ]


def test_batches_by_batch_info(source):
    def batch(info):
        if info.iteration == 3:
            raise StopIteration
        return np.full(1 + info.iteration % 2, 10 * info.epoch_idx + info.iteration)

    pipeline = source(batch, batch_info=True)
    assert [epoch(pipeline), epoch(pipeline)] == [
        [[[0]], [[1, 1]], [[2]]],
        [[[10]], [[11, 11]], [[12]]],
    ]


@pytest.mark.parametrize(
    ("cycle", "first", "second"),
    [(None, [1, 2], []), ("raise", [1, 2], [1, 2]), ("quiet", [1, 2] * 3, [1, 2] * 3)],
)
def test_cycling(source, cycle, first, second):
    def generate():
        yield from np.array([[1], [2]])

    pipeline = source(generate, cycle=cycle)
    assert [np.ravel(epoch(pipeline)).tolist() for _ in range(2)] == [first, second]


def test_an_exception_comes_with_its_traceback(source):
    def broken_source(info):
        return np.array(1 // (info.idx_in_epoch - 2))

    pipeline = source(broken_source, batch=False)
    pipeline.run()
    with pytest.raises(ZeroDivisionError) as caught:
        pipeline.run()
    assert "broken_source" in str(caught.getrepr()) + str(getattr(caught.value, "__notes__", ""))
    assert pipeline.run()[0].as_array().tolist() == [0, 0]


def pid_pipeline():
    return build(
        lambda: fn.external_source(lambda info: np.array(os.getpid()), parallel=True),
        2,
        py_num_workers=2,
    )


def test_a_killed_worker_is_an_error():
    pipeline = pid_pipeline()
    os.kill(int(pipeline.run()[0].at(1)), signal.SIGKILL)
    with pytest.raises(RuntimeError, match="was killed by signal 9"):
        for _ in range(10):
            pipeline.run()


def test_workers_end_with_their_pipeline():
    pids = pid_pipeline().run()[0].as_array().tolist()
    assert len({*pids, os.getpid()}) == 3
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)


@pytest.mark.parametrize(
    "node",
    [
        "fn.external_source(lambda info: slow(info.idx_in_epoch), parallel=True)",
        "fn.python_function(fn.external_source(lambda i: np.array([i])), function=slow)",
        "fn.external_source(lambda i: [slow(i)])",
    ],
    ids=["worker", "function", "source"],
)
def test_ctrl_c_interrupts_a_wait_and_loses_nothing(python, node):
    script = f"""
import os, signal, threading, time, numpy as np
from headrace import Pipeline, fn
os.setpgid(0, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
def slow(index):
    time.sleep(2 if index == 0 else 0)
    return np.array(index)
pipeline = Pipeline(1)
pipeline.set_outputs({node})
pipeline.build()
threading.Timer(0.2, os.killpg, (0, signal.SIGINT)).start()
try:
    pipeline.run()
except KeyboardInterrupt:
    print("interrupted", [int(pipeline.run()[0].at(0)) for _ in range(3)])
"""
    process = python("-c", script)
    assert (process.stdout, process.stderr) == ("interrupted [0, 1, 2]\n", "")


def test_repeat_last_keeps_a_copy():
    pipeline = build(lambda: fn.external_source(name="x", repeat_last=True, no_copy=True), 1)
    data = np.array([1])
    pipeline.feed_input("x", data)
    data[0] = 2
    assert [pipeline.run()[0].at(0) for _ in range(2)] + [pipeline.run(x=data)[0].at(0)] == [
        1,
        1,
        2,
    ]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_ragged_batch_arrives_whole(device, threads):
    random = np.random.default_rng(0)
    sizes = [0, 1, 4095, 4096, 4097, 700_001, 63, 0, 1_300_003, 64, 900_000, 5000]
    batch = [random.integers(0, 256, size + 3, np.uint8)[3:] for size in sizes]
    results = apply(lambda x: x ^ np.uint8(5), batch, device=device, num_threads=threads)
    for result, sample in zip(results, batch, strict=True):
        np.testing.assert_array_equal(result, sample ^ 5)


def test_blocking_waits_for_another_thread():
    pipeline = build(lambda: fn.external_source(name="x", blocking=True), 1)
    pipeline.build()
    threading.Thread(
        target=lambda: (time.sleep(0.1), pipeline.feed_input("x", np.array([7])))
    ).start()
    assert pipeline.run()[0].at(0) == 7


def test_a_subclass_feeds_from_iter_setup():
    class Counting(Pipeline):
        def __init__(self):
            super().__init__(2, 1, None)
            self.source, self.noise, self.count = ops.ExternalSource(), ops.random.Uniform(), 0

        def define_graph(self):
            self.numbers = self.source()
            return self.numbers * 2, self.noise(), self.noise()

        def iter_setup(self):
            self.count += 1
            if self.count == 3:
                raise StopIteration
            self.feed_input(self.numbers, np.full(2, self.count))

    first, second = epoch(Counting())
    assert (first[0], second[0]) == ([2, 2], [4, 4])
    assert first[1] != first[2]


def test_cupy_arrays(real_gpu, device):
    cupy = pytest.importorskip("cupy")
    data = cupy.arange(12).reshape(2, 6)[:, ::2]
    pipeline = build(lambda: fn.external_source(lambda: data, device=device).gpu() + 1, 2)
    (batch,) = pipeline.run()
    assert (
        cupy.asarray(batch.as_tensor()).tolist()
        == (data + 1).tolist()
        == [a.tolist() for a in arrays(batch)]
    )
