"""Bad samples: errors by default, and on_error="skip"."""

import os
import shutil

import numpy as np
import pytest

from headrace import Pipeline, fn, pipeline_def
from helpers import arrays, assert_same, build, encode, own_warnings, picture, training

pytestmark = pytest.mark.filterwarnings("ignore:bad data is being skipped")

GOOD = encode(picture(60, 80))
# The last two pass for images until their scans are read, which with `mixed` the GPU does.
BAD = {
    "class0/01.jpg": (b"<!DOCTYPE html><html>", "HTML"),
    "class0/05.jpg": (b"", "empty"),
    "class1/09.jpg": (None, "link to a file that does not exist"),
    "class1/12.jpg": (GOOD[: len(GOOD) // 2], "truncated"),
    "class2/20.jpg": (encode(picture(60, 80), "PNG")[:3000], "truncated"),
}


@pytest.fixture(scope="module")
def spoilt(image_folder, tmp_path_factory):
    root = shutil.copytree(image_folder, tmp_path_factory.mktemp("spoilt") / "classes")
    for name, (data, _) in BAD.items():
        (root / name).unlink()
        if data is None:
            os.symlink("gone.jpg", root / name)
        else:
            (root / name).write_bytes(data)
    return root


def take(pipeline, batches):
    """For each sample: its name within the data set, its pixels and its label."""
    outputs = [pipeline.run() for _ in range(batches)]
    return [
        (sample.source_info()[-13:], image, label.item())
        for images, labels in outputs
        for sample, image, label in zip(images, arrays(images), arrays(labels), strict=True)
    ]


def test_by_default_each_fault_is_named_and_costs_its_batch(spoilt, decoder):
    pipeline = build(
        lambda: fn.decoders.image(fn.readers.file(file_root=spoilt)[0], device=decoder), 1
    )
    for index in range(24):
        name = f"class{index // 8}/{index:02}.jpg"
        if name not in BAD:
            assert pipeline.run()[0][0].source_info() == str(spoilt / name)
            continue
        with pytest.raises(RuntimeError, match=BAD[name][1]) as caught:
            pipeline.run()
        assert str(caught.value).count(str(spoilt / name)) == 1


def test_a_stand_in_takes_the_slot_and_nothing_else_moves(spoilt, image_folder, decoder):
    clean = take(build(lambda: training(image_folder, decoder), 8), 9)
    pipeline = build(lambda: training(spoilt, decoder), 8, on_error="skip")
    with pytest.warns(match="bad data is being skipped") as caught:
        samples = take(pipeline, 9)
    assert len(own_warnings(caught)) == 1
    for (name, image, label), (clean_name, clean_image, _) in zip(samples, clean, strict=True):
        assert name not in BAD
        assert label == int(name[5])
        if clean_name not in BAD:
            assert_same([image], [clean_image])
    skipped = {source[-13:]: reason for source, reason in pipeline.skipped()}
    assert len(pipeline.skipped()) == len(skipped) == len(BAD)
    assert all(fragment in skipped[name] for name, (_, fragment) in BAD.items())


def test_stand_ins_follow_the_seed_alone(spoilt):
    def samples(decoder, **options):
        return take(build(lambda: training(spoilt, decoder), 8, on_error="skip", **options), 6)

    expected = [image for _, image, _ in samples("cpu", num_threads=1, prefetch_queue_depth=1)]
    for decoder in ("cpu", "mixed"):
        again = samples(decoder, num_threads=7, prefetch_queue_depth=4, fuse=False)
        assert_same([image for _, image, _ in again], expected)

    def stand_ins(seed):
        pipeline = build(lambda: fn.readers.file(file_root=spoilt), 24, on_error="skip", seed=seed)
        return [pipeline.run()[0][9].source_info() for _ in range(6)]

    assert stand_ins(1) != stand_ins(2)
    assert len(set(stand_ins(1))) > 2


def test_two_readers_and_a_python_function_stay_aligned(spoilt, image_folder, decoder):
    def graph():
        files, labels = fn.readers.file(file_root=spoilt)
        twins, _ = fn.readers.file(file_root=image_folder)
        files = fn.python_function(files, function=lambda data: data)
        images = fn.decoders.image(files, device=decoder)
        return (
            images,
            fn.decoders.image(twins),
            fn.python_function(labels, function=np.copy),
            labels,
        )

    pipeline = build(graph, 6, on_error="skip")
    for _ in range(8):
        images, twins, noted, labels = map(arrays, pipeline.run())
        assert_same(images, twins)
        assert_same(noted, labels)


def test_a_fed_batch_shrinks(decoder, device):
    def graph():
        images = fn.decoders.image_random_crop(fn.external_source(name="files"), device=decoder)
        return images, fn.external_source(name="tags", device=device), fn.random.uniform().gpu()

    bad = [data for data, _ in BAD.values() if data is not None]
    clean = build(graph, 7).run(files=[GOOD] * 7, tags=np.arange(7))
    pipeline = build(graph, 7, on_error="skip")
    outputs = pipeline.run(
        files=[bad[0], GOOD, bad[2], GOOD, bad[1], bad[3], GOOD], tags=np.arange(7)
    )
    for batch, whole in zip(outputs, clean, strict=True):
        assert_same(arrays(batch), [arrays(whole)[i] for i in (1, 3, 6)])
    assert [entry.source for entry in pipeline.skipped()] == [
        f"sample {i} of batch 0" for i in (0, 2, 4, 5)
    ]
    with pytest.raises(RuntimeError, match=r"every sample of the batch was skipped: .*HTML"):
        pipeline.run(files=bad, tags=np.arange(4))
    assert len(pipeline.run(files=[GOOD], tags=np.arange(1))[0]) == 1


def test_a_source_goes_on_past_a_batch_that_is_all_bad():
    pipeline = build(
        lambda: fn.decoders.image(fn.external_source([[GOOD], [b""], [GOOD] * 2])),
        2,
        on_error="skip",
    )
    assert [len(pipeline.run()[0]) for _ in range(2)] == [1, 2]
    with pytest.raises(StopIteration):
        pipeline.run()


def test_shards_keep_equal_step_counts(spoilt):
    iterators = pytest.importorskip("headrace.plugin.pytorch")

    def graph(shard):
        files, labels = fn.readers.file(
            file_root=spoilt, num_shards=5, shard_id=shard, pad_last_batch=True, name="r"
        )
        return fn.resize(fn.decoders.image(files), size=4), labels

    for shard in range(5):
        pipeline = build(lambda s=shard: graph(s), 2, on_error="skip")
        batches = iterators.DALIClassificationIterator(pipeline, reader_name="r")
        assert [len(batch["data"]) for (batch,) in batches] == [2, 2, 2]


@pytest.mark.parametrize(("bad", "stops"), [(100, True), (80, True), (25, False)])
@pytest.mark.parametrize("is_fed", [False, True])
def test_a_data_set_that_is_mostly_bad_stops(tmp_path, bad, stops, is_fed):
    files = [b"" if index < bad else GOOD for index in range(100)]
    for index, data in enumerate(files):
        (tmp_path / f"{index:02}.jpg").write_bytes(data)

    def graph():
        if is_fed:
            return fn.peek_image_shape(
                fn.external_source(lambda i: files[i.idx_in_epoch % 100], batch=False)
            )
        return fn.peek_image_shape(fn.readers.file(file_root=tmp_path)[0])

    pipeline = build(graph, 10, on_error="skip")
    if stops:
        with pytest.raises(RuntimeError, match=r"most of the data set is bad.* the file is empty"):
            for _ in range(10):
                pipeline.run()
    else:
        assert sum(len(pipeline.run()[0]) for _ in range(300)) >= 2500


def test_a_mistake_in_the_graph_is_not_skipped(image_folder):
    def graph():
        return fn.resize(
            fn.decoders.image(fn.readers.file(file_root=image_folder)[0]),
            resize_x=fn.random.uniform() / 0,
        )

    with pytest.raises(RuntimeError, match="must be finite"):
        build(graph, 2, on_error="skip").run()
    with pytest.raises(ValueError, match='"raise" or "skip"'):
        Pipeline(on_error="ignore")
    with pytest.raises(ValueError, match="debug mode"):
        pipeline_def(graph)(debug=True, on_error="skip")


def test_10000_mutated_jpegs_spare_their_neighbours():
    random = np.random.default_rng(0)
    sizes = random.integers(8, 100, (24, 2))
    good = [
        encode(
            picture(*size, seed=i), subsampling=i % 3, optimize=i % 2, restart_marker_blocks=i % 4
        )
        for i, size in enumerate(sizes)
    ]

    def mutate(data):
        data = bytearray(data)
        for place in random.integers(2, len(data), random.integers(1, 5)):
            data[place] = random.choice([0, 0xFF, 0xD0, 0xD9, *random.integers(0, 256, 4)])
        return bytes(data[: random.integers(1, len(data))] if random.random() < 0.1 else data)

    def make(decoder):
        def graph():
            files = fn.external_source(name="files")
            return fn.decoders.image(files, device=decoder, max_pixels=2**16), fn.external_source(
                name="tags"
            )

        return build(graph, 200, on_error="skip", num_threads=0)

    on_gpu, on_cpu = make("mixed"), make("cpu")
    exact = arrays(on_cpu.run(files=good, tags=np.arange(24))[0])
    batches = int(os.environ.get("HEADRACE_TEST_MUTANTS", 10_000)) // 100
    for _ in range(batches):
        files = [good[i // 2 % 24] if i % 2 else mutate(good[i // 2 % 24]) for i in range(200)]
        images, tags = map(arrays, on_gpu.run(files=files, tags=np.arange(200)))
        assert_same(
            [i for i, tag in zip(images, tags, strict=True) if tag % 2],
            [exact[i % 24] for i in range(100)],
        )
        assert_same(images, arrays(on_cpu.run(files=files, tags=np.arange(200))[0]))
    counts = on_gpu.decoder_statistics()
    assert (
        min(counts["gpu"] - 100 * batches, counts["redone_on_cpu"], len(on_gpu.skipped()))
        > 5 * batches
    )
