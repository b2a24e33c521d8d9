import gc
import threading
import time

import numpy as np
import pytest

from headrace import Pipeline, fn, pipeline_def, types
from helpers import NO_GPU, SUPPORT, arrays, assert_same, build, training


def test_pipeline_def_shares_out_its_arguments():
    @pipeline_def(batch_size=2, num_threads=1)
    def graph(high, seed=None):
        return fn.random.uniform(range=[high, high], seed=seed)

    pipeline = graph(5, batch_size=3, seed=9)
    assert pipeline.run()[0].as_array().tolist() == [5, 5, 5]
    assert (pipeline.max_batch_size, pipeline.num_threads) == (3, 1)
    assert pipeline.seed != 9


def test_outputs_outlive_later_runs_and_the_pipeline(image_folder, decoder):
    pipeline = build(lambda: training(image_folder, decoder), 4)
    kept = [pipeline.run()[0] for _ in range(8)]
    del pipeline
    gc.collect()
    again = build(lambda: training(image_folder, decoder), 4)
    for batch in kept:
        assert_same(arrays(batch), arrays(again.run()[0]))


def test_tensor_lists(device):
    samples = [
        np.arange(6, dtype=np.int16).reshape(2, 3),
        np.zeros((0, 3), np.int16),
        np.ones((1, 2), np.int16),
    ]
    pipeline = build(lambda: fn.external_source(name="x", layout="HW", device=device), 3)
    (batch,) = pipeline.run(x=samples)
    assert (len(batch), batch.dtype, batch.layout()) == (3, types.INT16, "HW")
    assert batch.shape() == [(2, 3), (0, 3), (1, 2)]
    assert_same([np.asarray(sample.as_cpu()) for sample in batch], samples)
    assert batch[-1].shape() == [1, 2]
    assert np.asarray(batch.as_reshaped_tensor([8]).as_cpu()).tolist() == [0, 1, 2, 3, 4, 5, 1, 1]
    with pytest.raises(RuntimeError, match=r"shape \(2, 3\) and \(0, 3\)"):
        batch.as_tensor()
    with pytest.raises(IndexError):
        batch[3]


def test_numpy_and_dlpack_share_the_batchs_memory():
    data = np.arange(12.0).reshape(2, 6)
    (batch,) = build(lambda: fn.external_source(name="x"), 2).run(x=data[:, ::2])
    views = [batch.as_array(), np.from_dlpack(batch.as_tensor())]
    assert [view.ctypes.data for view in views] == [batch.data_ptr()] * 2
    del batch
    assert_same(views, [data[:, ::2]] * 2)


def test_fed_batches_queue_in_order_and_are_copied(device):
    pipeline = build(lambda: fn.external_source(name="x", device=device), 8)
    buffer = np.zeros(8, np.int32)
    for size in range(1, 9):
        buffer[:] = size
        pipeline.feed_input("x", buffer[:size])
    for size in range(1, 9):
        assert pipeline.run()[0].as_cpu().as_array().tolist() == [size] * size
    with pytest.raises(RuntimeError, match=r'"x" .*has not been fed'):
        pipeline.run()
    assert len(pipeline.run(x=buffer)[0]) == 8


@pytest.mark.parametrize("sizes", [[5, 0, 700], [300_000, 0, 70_001, 3_000_000]], ids=str)
def test_samples_that_lie_apart_are_uploaded(tmp_path, sizes):
    random = np.random.default_rng(0)
    samples = [random.integers(0, 256, size, np.uint8) for size in sizes]
    for index, sample in enumerate(samples):
        np.save(tmp_path / f"{index}.npy", sample)
    pipeline = build(lambda: fn.readers.numpy(file_root=tmp_path).gpu(), len(sizes))
    for _ in range(6):
        assert_same(arrays(pipeline.run()[0]), samples)


def test_a_reshaped_file_reaches_every_kind_of_user(tmp_path, device):
    """Such a value has no memory of its own."""
    samples = [np.arange(24 * size, dtype=np.int32).reshape(-1, 6) for size in (1, 3000, 2)]
    for index, sample in enumerate(samples):
        np.save(tmp_path / f"{index}.npy", sample)

    def graph():
        read = fn.readers.numpy(file_root=tmp_path)
        shaped = fn.expand_dims(fn.reshape(read, shape=[-1, 4]), axes=[0])
        moved = shaped.gpu() if device == "gpu" else shaped
        called = fn.python_function(shaped, function=lambda array: array + 2)
        return moved + 1, called, fn.squeeze(shaped, axes=[0]), read

    pipeline, shaped = build(graph, 3), [sample.reshape(1, -1, 4) for sample in samples]
    for _ in range(6):
        added, called, squeezed, read = map(arrays, pipeline.run())
        assert_same(added + called, [array + more for more in (1, 2) for array in shaped])
        assert_same(squeezed + read, [array[0] for array in shaped] + samples)


def test_a_small_upload_of_any_size_follows_a_large_one():
    pipeline = build(lambda: [fn.external_source(name=name).gpu() for name in "ab"], 1)
    large = np.random.default_rng(0).integers(0, 256, 1 << 20, np.uint8)
    for size in (0, 1, 15, 16, 17, 4095, 4096, 4097, 2**18 - 1, 2**18, 2**18 + 1):
        small = large[size : 2 * size]
        outputs = pipeline.run(a=[large], b=[small])
        assert_same([arrays(batch)[0] for batch in outputs], [large, small])


@pytest.mark.parametrize("source", ["cpu", "gpu"])
def test_one_pipeline_feeds_another(source, device):
    data = [np.arange(5), np.arange(2)]
    (batch,) = build(lambda: fn.external_source(name="x", device=source), 2).run(x=data)
    second = build(
        lambda: fn.cast(fn.external_source(lambda: batch, device=device), dtype=types.INT64), 2
    )
    assert_same(arrays(second.run()[0]), data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((3, 2), np.uint8), "has 3 samples, but a batch has from 1 to 2"),
        ([], "has 0 samples"),
        (np.zeros((2, 2)), "expected uint8, but was fed float64"),
        (np.zeros((2, 2, 2), np.uint8), "expected 1 dimensions, but was fed 2"),
        ([np.zeros(2, np.uint8), np.zeros(2)], "1 is 1-D float64 .* first is 1-D uint8"),
        (["text"], "cannot hold elements of type"),
        ([np.zeros((1,) * 9, np.uint8)], "9 dimensions; the limit is 8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_feeds_are_refused(data, message):
    pipeline = build(lambda: fn.external_source(name="x", dtype=types.UINT8, ndim=1), 2)
    with pytest.raises(RuntimeError, match=f'external_source "x" .*{message}'):
        pipeline.run(x=data)
    assert pipeline.run(x=[b"ok"])[0].at(0).tobytes() == b"ok"


def test_sources_must_agree_on_the_batch_size():
    pipeline = build(lambda: [fn.external_source(name=name) for name in "ab"], 4)
    with pytest.raises(RuntimeError, match=r'"b" .*gave 3 sample.*the batch has 2'):
        pipeline.run(a=np.zeros(2), b=np.zeros(3))


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_a_callbacks_end_and_errors_arrive_in_their_turn(depth):
    def source(iteration):
        if iteration == 1:
            raise ZeroDivisionError("no luck")
        if iteration == 3:
            raise StopIteration
        return np.array([iteration])

    pipeline = build(lambda: fn.external_source(source), 1, prefetch_queue_depth=depth)
    for _ in range(2):
        assert pipeline.run()[0].at(0) == 0
        with pytest.raises(ZeroDivisionError, match="no luck") as caught:
            pipeline.run()
        assert caught.traceback[-1].name == "source"
        assert pipeline.run()[0].at(0) == 2
        for _ in range(2):
            with pytest.raises(StopIteration):
                pipeline.run()
        pipeline.reset()


def test_an_unused_source_is_never_called():
    calls = []

    def graph():
        fn.external_source(lambda: calls.append(1))
        return fn.random.coin_flip()

    assert len(build(graph, 2).run()[0]) == 2
    assert calls == []


def test_auto_falls_back_to_the_cpu_and_nothing_else_does(python, image_folder):
    script = f"""
from headrace import fn, pipeline_def
@pipeline_def(batch_size=2)
def graph():
    files, labels = fn.readers.file(file_root={str(image_folder)!r})
    return fn.flip(fn.decoders.image(files, device="mixed"), device="gpu"), labels.gpu()
pipeline = graph(device_id="auto")
print(pipeline.device_id, *(type(batch).__name__ for batch in pipeline.run()))
graph(device_id=0).build()
"""
    process = python("-c", script, env=NO_GPU, status=1)
    assert process.stdout.split() == ["None", "TensorListCPU", "TensorListCPU"]
    assert "decoders.image (<string>:6): it needs a GPU" in process.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "batch size must be from 1"),
        ({"batch_size": 1, "num_threads": 5000}, "threads must be"),
    ],
)
def test_bad_options(options, message):
    pipeline = Pipeline(**options)
    pipeline.set_outputs(fn.random.coin_flip())
    with pytest.raises(RuntimeError, match=message):
        pipeline.build()


def test_waiting_releases_the_gil():
    ticks, done = [], threading.Event()
    images = np.zeros((4, 1500, 1500, 3), np.float32)
    pipeline = build(lambda: fn.resize(fn.external_source(name="x"), size=1000), 4, num_threads=1)
    pipeline.feed_input("x", images)

    def tick():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    thread = threading.Thread(target=tick)
    thread.start()
    start = time.monotonic()
    pipeline.run()
    quarter = (time.monotonic() - start) / 4
    done.set()
    thread.join()
    assert any(start + quarter < moment < start + 3 * quarter for moment in ticks)


def test_dropped_pipelines_leave_no_threads_or_descriptors(python, image_folder, decoder):
    """The threads that read files belong to the process, and end after some idle seconds."""
    script = f"""
import os, subprocess, sys, time
sys.path.insert(0, {str(SUPPORT)!r})
from helpers import build, training
def threads():
    return subprocess.getoutput(f"cat /proc/{{os.getpid()}}/task/*/comm").count("headrace")
descriptors = set()
for _ in range(20):
    pipeline = build(lambda: training({str(image_folder)!r}, {decoder!r}), 2)
    pipeline.run()
    assert threads()
    del pipeline
    descriptors.add(len(os.listdir("/proc/self/fd")))
deadline = time.monotonic() + 20
while threads() and time.monotonic() < deadline:
    time.sleep(0.1)
print(threads(), len(descriptors))
"""
    assert python("-c", script).stdout.split() == ["0", "1"]


def test_fork_and_exit_with_batches_in_flight(python, image_folder, decoder):
    script = f"""
import os, sys
sys.path.insert(0, {str(SUPPORT)!r})
from helpers import build, training
pipeline = build(lambda: training({str(image_folder)!r}, {decoder!r}), 8)
kept = pipeline.run()
if os.fork() == 0:
    try:
        pipeline.run()
    except RuntimeError as error:
        print(error)
else:
    assert os.wait()[1] == 0
    pipeline.run()
"""
    assert "built before a fork" in python("-c", script).stdout


@pytest.mark.parametrize(
    "name", ["batch_size", "num_threads", "device_id", "prefetch_queue_depth", "py_num_workers"]
)
@pytest.mark.parametrize("value", [2.5, 2**40, [2]])
def test_an_option_that_is_no_usable_number_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=f"`{name}`"):
        pipeline_def(lambda: fn.random.uniform(), **{"batch_size": 2, name: value})().build()


def test_a_failed_drawing_leaves_the_old_file(tmp_path, python):
    (tmp_path / "plan.dot").write_text("old")
    script = """
import resource, signal
from headrace import fn, pipeline_def
pipeline = pipeline_def(lambda: fn.random.uniform(), batch_size=1)()
pipeline.build()
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))
pipeline.save_graph_to_dot_file("plan.dot")
"""
    assert "plan.dot" in python("-c", script, status=1).stderr.splitlines()[-1]
    assert (tmp_path / "plan.dot").read_text() == "old"
