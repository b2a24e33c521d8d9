import gc
import os

import numpy as np
import pytest

from headrace import _core, fn, pipeline, types
from headrace.auto_aug.rand_augment import rand_augment
from helpers import arrays, assert_same, training


def make(graph, debug=True, **options):
    return pipeline.experimental.pipeline_def(graph, debug=debug, seed=5, num_threads=2)(
        **{"batch_size": 4, **options}
    )


def assert_modes_agree(graph, steps):
    normal, debugged = make(graph, False), make(graph)
    for _ in range(steps):
        for ours, expected in zip(debugged.run(), normal.run(), strict=True):
            assert_same(arrays(ours), arrays(expected))


def test_training(image_folder, decoder):
    assert_modes_agree(lambda: training(image_folder, decoder), 8)
    assert make(lambda: training(image_folder, decoder)).epoch_size("reader") == 24


def test_generators_and_constants_may_come_before_the_source(device, image_folder):
    def graph():
        fn.random.coin_flip()  # unused, but it takes a number
        early = fn.random.uniform(shape=[2], device=device) * types.Constant([1.0, 2.0])
        sizes = fn.external_source(lambda step: np.ones(1 + step * 3 % 4, np.float32))
        labels = fn.readers.file(file_root=image_folder, random_shuffle=True)[1]
        return early, early + sizes, fn.random.uniform(), labels

    assert_modes_agree(graph, 6)


def augmented(device):
    images = np.random.default_rng(0).integers(0, 256, (4, 12, 16, 3), np.uint8)
    return rand_augment(fn.external_source(lambda: images, layout="HWC", device=device), 2, 9)


def test_it_has_no_more_threads_than_the_normal_mode(device):
    def new_threads(debug):
        gc.collect()
        before = set(os.listdir("/proc/self/task"))
        running = make(lambda: augmented(device), debug, enable_conditionals=True)
        for _ in range(3):
            running.run()
        return len(set(os.listdir("/proc/self/task")) - before)

    new_threads(debug=False)  # a GPU's driver starts threads when it is first used
    assert new_threads(debug=True) <= new_threads(debug=False)


def test_it_builds_nothing_after_the_first_batch(device, monkeypatch):
    built = []

    def watch(name):
        create = getattr(_core, name)
        monkeypatch.setattr(_core, name, lambda *given: built.append(name) or create(*given))

    for name in ("graph_create", "op_create", "pipeline_create", "runtime_create"):
        watch(name)
    debugged = make(lambda: augmented(device), enable_conditionals=True)
    debugged.run()
    assert built.count("runtime_create") == 1
    assert built.count("op_create") == len(debugged.executor_statistics()) > 50
    built.clear()
    for _ in range(6):
        debugged.run()
    assert built == []


def test_python_may_decide_from_the_data():
    def graph():
        numbers = fn.external_source(name="x")
        return numbers * int(numbers.get().as_array().max())

    debugged = make(graph)
    assert [debugged.run(x=np.array([1, top]))[0].as_array().tolist() for top in (2, 5)] == [
        [2, 4],
        [5, 25],
    ]
    assert debugged.executor_statistics()["arithmetic"]["calls"] == 2


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (
            lambda x: fn.cat(x, [np.zeros(1)] * 3),
            r"cat \(.*\): input 1 has 3 samples, but input 0 has 2",
        ),
        (
            lambda x: fn.cat(x, [np.zeros(1)] * 5),
            "cat: input 1 has 5 samples, but the largest batch has 4",
        ),
        (
            lambda x: (x, fn.external_source(lambda: np.zeros(3))),
            "output 1 has 3 samples, but output 0 has 2",
        ),
        (
            lambda x: fn.external_source(lambda: np.zeros(9)),
            r"external_source .*input 0 has 9 samples, but the largest batch has 4",
        ),
        (lambda x: fn.flip(x), r"flip \(.*test_debug\.py:\d+\): sample 0: expected an image"),
    ],
)
def test_errors(graph, message):
    with pytest.raises(RuntimeError, match=message):
        make(lambda: graph(fn.external_source(lambda: np.zeros((2, 1))))).run()


@pytest.mark.parametrize("kind", [KeyError, KeyboardInterrupt])
def test_a_python_function_raises_its_own_exception(kind):
    def fail(sample):
        raise kind("from the function")

    with pytest.raises(kind, match="from the function"):
        make(lambda: fn.python_function(fn.random.coin_flip(), function=fail)).run()


def test_get_needs_debug_mode():
    with pytest.raises(RuntimeError, match="debug=True"):
        make(lambda: fn.random.coin_flip().get(), debug=False)
