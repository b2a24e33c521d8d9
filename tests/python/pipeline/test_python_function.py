import gc
import time
import weakref

import numpy as np
import pytest

from headrace import Pipeline, fn
from helpers import apply, assert_same, build, picture


def test_between_other_operators(device):
    def graph(x):
        halved = fn.python_function(fn.flip(x), function=lambda a: a[::2] + 1, output_layouts="HWC")
        return fn.flip(halved)

    images = [picture(9, 5), picture(4, 7)]
    assert_same(apply(graph, images, device=device), [image[::2] + 1 for image in images])


def test_batches_arrive_in_order_even_if_nothing_uses_the_result():
    seen = []

    def note(batch):
        time.sleep(0.002 * (len(seen) % 3))
        seen.append([int(sample) for sample in batch])

    def graph():
        numbers = fn.external_source(lambda step: np.array([step, -step]))
        fn.python_function(numbers, function=note, num_outputs=0, batch_processing=True)
        return numbers

    pipeline = build(graph, 2, prefetch_queue_depth=4)
    for _ in range(20):
        pipeline.run()
    assert seen[:20] == [[step, -step] for step in range(20)]


def test_an_exception_reaches_the_caller_and_costs_one_batch():
    def inverse(x):
        return np.array(6 // int(x))

    pipeline = build(
        lambda: fn.python_function(fn.external_source(lambda i: np.array([i])), function=inverse), 1
    )
    with pytest.raises(ZeroDivisionError) as caught:
        pipeline.run()
    assert caught.traceback[-1].name == "inverse"
    assert "test_python_function.py" in caught.value.__notes__[0]
    assert [pipeline.run()[0].at(0) for _ in range(3)] == [6, 3, 2]


@pytest.mark.parametrize(
    ("function", "message"), [(lambda x: x[:1], "gave 1 sample"), (lambda x: None, "cannot hold")]
)
def test_bad_results(function, message):
    with pytest.raises(RuntimeError, match=message):
        apply(
            lambda x: fn.python_function(x, function=function, batch_processing=True), np.zeros(2)
        )


def test_a_pipeline_whose_function_is_its_method_is_collected():
    class Own(Pipeline):
        def make(self):
            gc.collect()  # perhaps of this very pipeline, on its own thread
            return np.array(1)

        def define_graph(self):
            return fn.python_function(function=self.make)

    pipeline = Own(1)
    assert pipeline.run()[0].at(0) == 1
    alive = weakref.ref(pipeline)
    del pipeline
    deadline = time.monotonic() + 20
    while alive() and time.monotonic() < deadline:
        gc.collect()
        time.sleep(0.01)
    assert alive() is None
