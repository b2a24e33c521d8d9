"""Dynamic mode's readers, sources, captured loops and checkpoints."""

import itertools
import threading

import numpy as np
import pytest

import writing
from headrace import fn, tfrecord
from headrace.experimental import dynamic as ndd
from headrace.experimental.dynamic import _plans
from helpers import arrays, assert_same, build


@pytest.fixture
def numbered(tmp_path):
    """Makes a reader of seven files, whose labels are their numbers."""
    (tmp_path / "file").write_text("x")
    return lambda **more: ndd.readers.File(files=[str(tmp_path / "file")] * 7, **more)


def labels_of(items):
    return " ".join("".join(str(label.item()) for label in labels) for _, labels in items)


@pytest.mark.parametrize("capture", [False, True])
@pytest.mark.parametrize(
    ("arguments", "epochs"),
    [
        ({}, ["012 345 601", "234 560 123"]),
        ({"pad_last_batch": True}, ["012 345 666"] * 2),
        ({"num_shards": 2, "shard_id": 1, "pad_last_batch": True}, ["345 666", "012 222"]),
        ({"num_shards": 2, "stick_to_shard": True}, ["012", "012"]),
    ],
)
def test_epochs(numbered, arguments, epochs, capture):
    reader = numbered(**arguments)
    assert [labels_of(reader.next_epoch(3, capture=capture)) for _ in epochs] == epochs


def test_single_samples_and_leaving_early(numbered):
    reader = numbered()
    assert reader()[1].item() == 0
    assert next(reader.next_epoch(capture=True))[1].item() == 1
    assert [label.item() for _, label in reader.next_epoch()] == [2, 3, 4, 5, 6]
    assert reader.get_metadata()["epoch_size"] == 7
    with pytest.raises(ValueError, match="began with batch_size=None"):
        reader.next_epoch(2)


def test_a_readers_order_is_a_pipelines(image_folder):
    options = {"file_root": image_folder, "random_shuffle": True, "seed": 5}
    files, _ = next(ndd.readers.File(**options).next_epoch(9))
    expected = build(lambda: fn.readers.file(**options)[0], 9).run()[0]
    assert_same([np.asarray(file) for file in files], arrays(expected))


@pytest.mark.parametrize("stream", [False, True])
def test_records_come_as_dicts(tmp_path, stream):
    (tmp_path / "a").write_bytes(writing.tfrecord([writing.example({"n": [n]}) for n in range(5)]))
    features = {"n": tfrecord.FixedLenFeature([], tfrecord.int64)}
    reader = ndd.readers.TFRecord(path=[tmp_path / "a"], features=features, stream=stream)
    for _ in range(2):
        assert [item["n"].item() for item in reader.next_epoch()] == [0, 1, 2, 3, 4]


def test_a_bad_file_costs_only_its_own_step(tmp_path):
    paths = [tmp_path / str(number) for number in range(5)]
    for path in paths:
        path.write_text("x")
    reader, seen = ndd.readers.File(files=paths), []
    paths[2].unlink()
    with pytest.raises(RuntimeError, match=str(paths[2])):
        for _, label in reader.next_epoch(capture=True):
            seen.append(label.item())
    assert seen + [label.item() for _, label in reader.next_epoch(capture=True)] == [0, 1, 3, 4]


def train(reader, rng, device, capture, oddity=lambda step, images: images):
    """Each step has two jobs, and the second reads a result of the first."""
    for step, (files, _) in enumerate(reader.next_epoch(2, capture=capture)):
        images = ndd.decoders.image_random_crop(files, device=device, rng=rng)
        images = oddity(step, ndd.resize(images, size=[8, 8])) - np.float32([1, 2, 3])
        mirror = ndd.random.coin_flip(batch_size=2, rng=rng)
        views = [ndd.flip(images, horizontal=mirror), ndd.noise.gaussian(images, rng=rng)]
        yield [np.array(ndd.as_tensor(view.cpu())) for view in views]


def overwrite(images):
    images = images.cpu()
    np.from_dlpack(images._exported()[0])[:] = 7
    return images


def oddities(rng):
    return {
        "none": lambda step, images: images,
        "an extra draw": lambda step, images: (step != 6 or rng()) and images,
        "a branch": lambda step, images: images // 2 if step in (5, 9) else images,
        "a constant that changes": lambda step, images: images + step // 8,
        "a tensor that changes": lambda step, images: images + ndd.tensor(step),
        "a write": lambda step, images: overwrite(images) if step == 7 else images.cpu(),
    }


@pytest.mark.parametrize("oddity", oddities(None))
def test_capturing_changes_no_result(image_folder, device, oddity):
    runs = []
    for capture in (False, True):
        reader = ndd.readers.File(file_root=image_folder, random_shuffle=True, seed=1)
        rng = ndd.random.RNG(2)
        epochs = [train(reader, rng, device, capture, oddities(rng)[oddity]) for _ in range(2)]
        runs.append([view for step in itertools.chain(*epochs) for view in step])
    assert len(runs[0]) == 48
    assert_same(*runs)


def test_a_captured_loops_jobs_run_ahead_and_only_once(image_folder, monkeypatch):
    is_ahead, run = [], _plans.Job.run

    def note(job):
        is_ahead.append(threading.current_thread() is not threading.main_thread())
        return run(job)

    monkeypatch.setattr(_plans.Job, "run", note)
    reader, rng = ndd.readers.File(file_root=image_folder), ndd.random.RNG(2)
    for _ in range(2):
        list(train(reader, rng, "cpu", True))
    assert is_ahead == [False] * 2 * 3 + [True] * 2 * 21


def test_external_sources():
    def values(source, count):
        return [next(map(lambda _: source().item(), [0]), "end") for _ in range(count)]

    assert values(ndd.ExternalSource([1, 2]), 4) == [1, 2, "end", "end"]
    assert values(ndd.ExternalSource([1, 2], cycle="raise"), 4) == [1, 2, "end", 1]
    assert values(ndd.ExternalSource([1, 2], cycle=True), 3) == [1, 2, 1]
    assert values(ndd.ExternalSource([], cycle=True), 1) == ["end"]
    pair = ndd.ExternalSource(
        lambda: (ndd.batch([1, 2]), [3]), 2, dtype=ndd.float32, layout=[None, "C"]
    )
    first, second = pair(batch_size=2)
    assert (first.dtype, second.shape, second.layout) == (ndd.float32, [(1,), (1,)], "C")
    with pytest.raises(ValueError, match="gave 2 samples, not 3"):
        pair(batch_size=3)
    source = ndd.ExternalSource([ndd.batch([n, -n]) for n in range(9)], cycle="raise")
    for _ in range(2):
        assert [(b * 2).select(1).item() for b in source.captured(2)] == list(range(0, -18, -2))


@pytest.mark.parametrize("capture", [False, True])
@pytest.mark.parametrize("stop", [0, 5, 12, 14])
def test_a_checkpoint_resumes_exactly(image_folder, tmp_path, capture, stop):
    def start(checkpoint):
        reader, rng = (
            ndd.readers.File(file_root=image_folder, random_shuffle=True),
            ndd.random.RNG(),
        )
        reader.get_metadata(2)
        assert [checkpoint.register(reader, "reader"), checkpoint.register(rng)] == [
            "reader",
            "__op_0",
        ]
        return (step for _ in range(9) for step in train(reader, rng, "cpu", capture))

    first, second = ndd.checkpoint.Checkpoint(), ndd.checkpoint.Checkpoint()
    steps, pattern = start(first), tmp_path / "at{seq:02}.json"
    for count in (0, stop):
        list(itertools.islice(steps, count))
        first.collect()
        saved = first.save(pattern)
    assert second.load(pattern) == saved == str(tmp_path / "at01.json")
    for expected, actual in itertools.islice(zip(steps, start(second), strict=True), 14):
        assert_same(actual, expected)


def test_a_wrong_checkpoint_is_refused(numbered, tmp_path):
    checkpoint = ndd.checkpoint.Checkpoint()
    checkpoint.register(ndd.random.RNG(), "it")
    checkpoint.collect()
    text = checkpoint.serialize()
    checkpoint.deserialize(text)
    with pytest.raises(TypeError, match="of a RNG, not a File"):
        checkpoint.register(numbered(), "it")
    for damaged in (text[:-5], "[]", "[" * 100_000, text.replace('"version": 1', '"version": 2')):
        (tmp_path / "saved").write_text(damaged)
        with pytest.raises(ValueError, match=r"saved: it is "):
            checkpoint.load(tmp_path / "saved")
    with pytest.raises(FileNotFoundError):
        checkpoint.load(tmp_path / "none{seq}")
    with pytest.raises(ValueError, match="not the state of"):
        numbered().set_state("{}")


@pytest.mark.parametrize("stop", [2, 6])
def test_torchdata_nodes(image_folder, stop):
    torchdata = pytest.importorskip("torchdata.nodes")
    from headrace.experimental.dynamic.pytorch import nodes

    def make():
        reader = nodes.Reader(
            ndd.readers.File, batch_size=4, file_root=image_folder, random_shuffle=True
        )
        mapped = nodes.DictMapper(
            reader, lambda files: ndd.resize(ndd.decoders.image(files), size=[5, 6])
        )
        return torchdata.Loader(nodes.ToTorch(mapped))

    loader, resumed = make(), make()
    for _ in range(2):
        steps = list(loader)
        assert [images.shape for images, _ in steps] == [(4, 5, 6, 3)] * 6
        assert sorted(int(n) for _, labels in steps for n in labels) == [0] * 8 + [1] * 8 + [2] * 8
    epoch = iter(loader)
    for _ in range(stop):
        next(epoch)
    resumed.load_state_dict(loader.state_dict())
    expected = [images.numpy() for images, _ in (list(epoch) or loader)]
    assert_same([images.numpy() for images, _ in resumed], expected)


def test_a_captured_loop_may_outlive_the_main_thread(python, image_folder):
    script = f"""
import threading
import headrace.experimental.dynamic as ndd

def train():
    threading.main_thread().join()
    reader = ndd.readers.File(file_root={str(image_folder)!r})
    turns = reader.next_epoch(batch_size=2, capture=True)
    print(sum(label.item() for _, labels in turns for label in labels + 1))

threading.Thread(target=train).start()
"""
    process = python("-c", script)
    assert (process.stdout, process.stderr) == ("48\n", "")
