"""Ctrl-C loses nothing, wherever it strikes."""

import itertools
import signal
import time

import numpy as np
import pytest

from headrace import Pipeline, fn, pipeline_def
from helpers import build
from interrupting import PACKAGE, interrupted_at
from numbered import numbered_folder, numbers_in

pytestmark = pytest.mark.filterwarnings(
    "ignore:an interrupted source is started again", "ignore:Headrace. .* were accelerated"
)


def at_every_point(take):
    """Interrupts `take` at its first point, then its second, and so on, and takes after each."""
    for point in itertools.count():
        was_interrupted, batch = interrupted_at(point, take)
        yield take() if was_interrupted else batch
        if not was_interrupted and point > 20:
            return


def counting():
    yield from (np.int32([number]) for number in itertools.count())


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("source", [counting, lambda info: np.int32([info.idx_in_epoch])])
def test_a_pipeline_with_sources(source, parallel, device):
    def graph():
        return [
            fn.external_source(source, batch=False, parallel=parallel, device=device)
            for _ in range(2)
        ]

    pipeline = build(graph, 2, py_num_workers=2)
    pipeline.build()
    for number, outputs in enumerate(at_every_point(pipeline.run)):
        assert [numbers_in(batch) for batch in outputs] == [[2 * number, 2 * number + 1]] * 2
    assert number > 50


def test_an_iterator_over_two_pipelines(tmp_path):
    pytorch = pytest.importorskip("headrace.plugin.pytorch")
    numbered_folder(tmp_path, 6)

    def make(shard):
        shards = {"num_shards": 2, "shard_id": shard, "stick_to_shard": True}
        return build(lambda: fn.readers.file(file_root=tmp_path, name="r", **shards)[1], 1)

    batches = pytorch.DALIGenericIterator(
        [make(0), make(1)], ["x"], reader_name="r", auto_reset=True
    )

    def take():
        while True:
            for batch in iter(batches.__next__, None):
                return batch

    for number, batch in enumerate(at_every_point(take)):
        assert [int(part["x"]) for part in batch] == [number % 3, 3 + number % 3]


@pytest.mark.parametrize("workers", [None, 0, 1], ids=["compiled", "in process", "in a worker"])
def test_the_loader(tmp_path, workers):
    vision, torch = pytest.importorskip("torchvision"), pytest.importorskip("torch")
    from headrace.plugin.pytorch import DataLoader

    data = vision.datasets.ImageFolder(numbered_folder(tmp_path, 9), vision.transforms.ToTensor())
    options = {} if workers is None else {"collate_fn": list, "num_workers": workers}
    torch.manual_seed(0)
    expected = list(torch.utils.data.DataLoader(range(9), 3, True))
    for step in (0, 1):  # the first batch also starts the epoch
        for point in itertools.count():
            torch.manual_seed(0)
            loader = DataLoader(data, 3, True, **options)
            batches = iter(loader)
            seen = list(itertools.islice(batches, step))
            was_interrupted, batch = interrupted_at(
                point * (1 if step else 23 if workers else 7), batches.__next__
            )
            seen += [] if was_interrupted else [batch]
            assert loader.state_dict()["step"] == len(seen)
            labels = [
                b[1].tolist() if workers is None else [s[1] for s in b] for b in [*seen, *batches]
            ]
            assert labels == [batch.tolist() for batch in expected], (step, point)
            if not was_interrupted:
                break


def test_real_signals():
    def strike(number, frame):
        if frame.f_code.co_filename.startswith(PACKAGE) or frame.f_code is counting.__code__:
            raise KeyboardInterrupt

    pipeline = build(lambda: fn.external_source(counting, batch=False), 3)
    seen, interruptions = [], 0
    pipeline.build()
    before = signal.signal(signal.SIGPROF, strike)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    try:
        while interruptions < 30:
            try:
                seen += [pipeline.run()[0]]
            except KeyboardInterrupt:
                interruptions += 1
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    numbers = [number for batch in seen for number in numbers_in(batch)]
    assert numbers == list(range(len(numbers)))


def test_a_checkpoint_from_a_signal_handler_is_before_the_awaited_batch():
    def graph():
        numbers = fn.external_source(lambda n: np.int32([n]))
        return fn.python_function(numbers, function=lambda x: (time.sleep(0.2), x)[1])

    pipeline, saved = build(graph, 1, prefetch_queue_depth=1), []
    pipeline.run()
    before = signal.signal(signal.SIGALRM, lambda *_: saved.append(pipeline.checkpoint()))
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        assert numbers_in(pipeline.run()[0]) == [1]
    finally:
        signal.signal(signal.SIGALRM, before)
    assert numbers_in(build(graph, 1, checkpoint=saved[0]).run()[0]) == [1]


def struck_once():
    strikes = [KeyboardInterrupt]

    def source():
        for number in range(4):
            if number == 2 and strikes:
                raise strikes.pop()
            yield np.int32([number])

    return source


def test_a_generator_that_was_struck_does_not_pass_for_the_end():
    pipeline = build(lambda: fn.external_source(struck_once()), 1, prefetch_queue_depth=3)
    with pytest.raises(KeyboardInterrupt):
        pipeline.run()
    with pytest.warns(UserWarning, match="first 2 item"):
        assert [numbers_in(pipeline.run()[0]) for _ in range(4)] == [[0], [1], [2], [3]]

    pipeline = build(lambda: fn.external_source(struck_once()()), 1, prefetch_queue_depth=3)
    with pytest.raises(KeyboardInterrupt):
        pipeline.run()
    assert [numbers_in(pipeline.run()[0]) for _ in range(2)] == [[0], [1]]
    with pytest.raises(RuntimeError, match="generator was interrupted"):
        pipeline.run()


def test_debug_mode_makes_an_interrupted_batch_again():
    strikes = [None, KeyboardInterrupt, None, None]

    def graph():
        outputs = fn.external_source(counting, batch=False), fn.random.uniform()
        if Pipeline.current().num_threads == 1 and (strike := strikes.pop()):
            raise strike
        return outputs

    def values(outputs):
        return [batch.as_array().tolist() for batch in outputs]

    plain = pipeline_def(graph, batch_size=2, num_threads=2, seed=1)()
    debugged = pipeline_def(graph, batch_size=2, num_threads=1, seed=1, debug=True)()
    seen = [values(debugged.run()) for _ in range(2)]
    with pytest.raises(KeyboardInterrupt):
        debugged.run()
    assert [*seen, values(debugged.run())] == [values(plain.run()) for _ in range(3)]
