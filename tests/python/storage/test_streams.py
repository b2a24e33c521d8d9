"""Archives that are read from start to end."""

import gzip
import hashlib
import json
import math
import random
import re
import zlib

import numpy as np
import pytest

import writing
from headrace import Pipeline, fn, pipeline_def
from headrace.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from shards import FORMATS, archive, content, numbers_of, pipeline_of, read, take, write_shards

SMALL = {"stream": True, "window_bytes": 20_000}
SHUFFLED = {**SMALL, "random_shuffle": True}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zlib.compress])
@pytest.mark.parametrize("format", FORMATS)
def test_without_shuffling_the_order_is_that_of_the_files(tmp_path, format, pack):
    paths = write_shards(tmp_path, [50, 1, 0, 70, *[3] * 20], format, pack=pack)
    pipeline = pipeline_of(paths, 7, format, **SMALL)
    assert take(pipeline, 400) == [n % 181 for n in range(400)]
    assert pipeline.epoch_size("reader") == 181


@pytest.mark.parametrize("format", FORMATS)
def test_sources_are_those_of_random_access(tmp_path, format):
    paths = write_shards(tmp_path, [40, 40], format)
    batches = [pipeline_of(paths, 80, format, **how).run()[0] for how in ({}, SMALL)]
    scanned, streamed = ([sample.source_info() for sample in batch] for batch in batches)
    assert streamed == scanned


def test_a_compressed_archive_is_streamed_without_being_asked(tmp_path):
    joined = gzip.compress(archive("tar", range(5))) + gzip.compress(archive("tar", range(5, 9)))
    (tmp_path / "a.tgz").write_bytes(joined + bytes(100))
    assert take(pipeline_of(tmp_path / "a.tgz"), 10) == [*range(9), 0]


@pytest.mark.parametrize("length", [0x9C78, 0x0178, 0x088B1F])
def test_a_length_that_looks_like_a_signature_is_not_one(tmp_path, length):
    sizes = range(length - 40, length)
    record = next(r for n in sizes if len(r := writing.example({"data": bytes(n)})) == length)
    (tmp_path / "a").write_bytes(writing.tfrecord([record]))
    (batch,) = pipeline_of(tmp_path / "a", 1, "tfrecord", stream=True).run()
    assert length - 40 <= batch.at(0).size < length


def _epoch_lengths(total, shards, shard, batch, arguments, epochs):
    """For each epoch: its real samples, and its length with padding."""
    sticks = arguments.get("stick_to_shard") or arguments.get("shuffle_after_epoch")
    for epoch in range(epochs):
        own = shard if sticks else (shard + epoch) % shards
        size = (own + 1) * total // shards - own * total // shards
        padded = math.ceil(math.ceil(total / shards) / batch) * batch
        yield size, padded if arguments["pad_last_batch"] else size


@pytest.mark.parametrize("seed", range(40))
def test_each_sample_comes_once_an_epoch_and_any_place_can_be_resumed(tmp_path, seed):
    draw = random.Random(seed)
    format, shards, batch = draw.choice(FORMATS), draw.choice([1, 1, 2, 3, 5]), draw.randint(1, 9)
    counts = [draw.choice([0, 1, 5, 20, 60]) for _ in range(draw.choice([1, 2, 7, 40]))]
    counts[draw.randrange(len(counts))] += 5
    paths, total = write_shards(tmp_path, counts, format), sum(counts)
    order = draw.choice(
        ["random_shuffle"] * 3 + ["shuffle_after_epoch", "stick_to_shard", "read_ahead"]
    )
    arguments = SMALL | {order: True, "pad_last_batch": draw.random() < 0.5, "num_shards": shards}

    epochs = [[], [], []]
    for shard in range(shards):
        # Ranks may have different seeds, and any of them may know the counts.
        def make(checkpoint=None, shard=shard, **more):
            options = {"seed": shard, "checkpoint": checkpoint}
            return pipeline_of(paths, batch, format, options, shard_id=shard, **arguments, **more)

        lengths = list(_epoch_lengths(total, shards, shard, batch, arguments, 3))
        steps = -(-sum(length for _, length in lengths) // batch)
        pipeline, stop = make(), draw.randrange(steps)
        numbers = take(pipeline, stop * batch)
        state = json.loads(pipeline.checkpoint())
        numbers += take(pipeline, (steps - stop) * batch)
        assert take(make(archive_samples=counts), len(numbers)) == numbers
        for saved in (state, {**state, "archives": []}):
            assert take(make(json.dumps(saved)), (steps - stop) * batch) == numbers[stop * batch :]
        for epoch, (size, length) in zip(epochs, lengths, strict=True):
            epoch += numbers[:size]
            assert set(numbers[size - 1 : length]) == {numbers[size - 1]}
            numbers = numbers[length:]
    assert [sorted(epoch) for epoch in epochs] == [list(range(total))] * 3


def test_the_order_follows_from_the_seed_and_the_epoch(tmp_path):
    paths = write_shards(tmp_path, [30] * 40)

    def order(seed, batch=50, paths=paths, **options):
        return take(pipeline_of(paths, batch, options={"seed": seed, **options}, **SHUFFLED), 2400)

    first = order(1)
    assert order(1, 7, num_threads=1, prefetch_queue_depth=5) == first
    assert order(1, paths=write_shards(tmp_path / "packed", [30] * 40, pack=gzip.compress)) == first
    assert order(2) != first
    assert first[:1200] != first[1200:]
    assert len({number // 30 for number in first[:30]}) > 8  # of the archives in a group
    assert np.mean(np.diff(first) == 1) < 0.1


@pytest.mark.parametrize(
    ("arguments", "digest"),
    [
        ({"random_shuffle": True}, "1aaafa9566b1"),
        ({"random_shuffle": True, "num_shards": 3, "shard_id": 1}, "3ea7cb843556"),
        ({"shuffle_after_epoch": True, "num_shards": 3, "shard_id": 2}, "cfcb7cfc9730"),
        ({"num_shards": 3, "shard_id": 2}, "38ea5f0d7f9b"),
    ],
)
def test_the_order_stays_as_it_is(tmp_path, arguments, digest):
    """A checkpoint holds only a position, so another order would repeat and lose samples."""
    paths = write_shards(tmp_path, [5 + 7 * i % 30 for i in range(50)], "tfrecord")
    numbers = take(pipeline_of(paths, 50, "tfrecord", **SMALL, **arguments), 2000)
    assert hashlib.sha256(str(numbers).encode()).hexdigest()[:12] == digest


class _Iterator(_DaliBaseIterator):
    def __next__(self):
        return self._next(lambda outputs: [numbers_of(b[0])[:count] for b, count in outputs])


@pytest.mark.parametrize("pads", [False, True])
@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize("shards", [1, 3])
def test_an_iterator_takes_the_steps_of_random_access(tmp_path, shards, policy, pads):
    paths = write_shards(tmp_path, [9, 30, 2, 17] * 10)

    def epochs(**arguments):
        arguments |= {"num_shards": shards, "pad_last_batch": pads, "random_shuffle": True}
        pipelines = [pipeline_of(paths, 8, shard_id=s, **arguments) for s in range(shards)]
        iterator = _Iterator(pipelines, reader_name="reader", last_batch_policy=policy)
        return [[list(map(len, step)) for step in iterator] for _ in range(3)], len(iterator)

    assert epochs(**SMALL) == epochs()


def test_an_iterator_counts_no_more_than_it_must(tmp_path):
    pipeline = pipeline_of(write_shards(tmp_path, [20] * 200), **SHUFFLED)
    iterator = _Iterator(pipeline, reader_name="reader")
    for _ in range(10):
        next(iterator)
    (counts,) = json.loads(iterator.checkpoints()[0])["archives"]
    assert counts.count(-1) > 150
    assert (len(iterator), iterator._size) == (1000, 4000)
    assert len(list(iter(iterator.next, None))) == 990


def test_an_index_gives_the_counts(tmp_path):
    paths = write_shards(tmp_path, [4, 9])
    for path in paths:
        path.with_suffix(".idx").write_text(writing.tar_index(path.read_bytes()))
    pipeline = pipeline_of(paths, index_paths=tmp_path / "*.idx", **SMALL)
    assert json.loads(pipeline.checkpoint())["archives"] == [[4, 9]]


@pytest.mark.parametrize("count", [29, 31])
def test_a_wrong_count_is_an_error(tmp_path, count):
    paths = write_shards(tmp_path, [30, 30])
    pipeline = pipeline_of(
        paths, options={"on_error": "skip"}, archive_samples=[30, count], **SMALL
    )
    with pytest.raises(RuntimeError, match=rf"0001\.tar has 30 samples, but {count} were expected"):
        take(pipeline, 64)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_archive_is_an_error_or_is_skipped_from_there(tmp_path, format, pack):
    paths = write_shards(tmp_path, [60, 60, 60], format, pack=pack)
    paths[1].write_bytes(paths[1].read_bytes()[: paths[1].stat().st_size // 2 + 3])
    with pytest.raises(RuntimeError, match=rf"0001\.{format} is truncated"):
        take(pipeline_of(paths, 4, format, **SMALL), 180)

    pipeline = pipeline_of([*paths, tmp_path / "missing"], 4, format, {"on_error": "skip"}, **SMALL)
    kept = pipeline.epoch_size("reader") - 120
    assert 0 < kept < 60
    with pytest.warns(UserWarning, match="bad data is being skipped"):
        assert take(pipeline, 120 + kept) == [*range(60 + kept), *range(120, 180)]
    assert sorted(source for source, _ in pipeline.skipped()) == [
        str(paths[1]),
        f"{tmp_path}/missing",
    ]


def test_a_bad_sample_is_replaced_from_its_window(tmp_path):
    members = [(f"{n}.bin", content(n)) for n in range(200)]
    members += [(f"{n}.cls", b"0") for n in range(200) if n % 10]
    (tmp_path / "a.tar").write_bytes(writing.tar(sorted(members, key=lambda m: int(m[0][:-4]))))
    pipeline = pipeline_of(
        tmp_path / "a.tar",
        options={"on_error": "skip"},
        missing_component_behavior="error",
        **SMALL,
    )
    with pytest.warns(UserWarning, match="bad data is being skipped"):
        numbers = take(pipeline, 200)
    assert all(n % 10 and (n == i if i % 10 else abs(n - i) < 20) for i, n in enumerate(numbers))


def test_members_that_lie_apart_are_joined_or_refused(tmp_path):
    members = [(f"{n}.{e}", content(n)) for n in range(100) for e in ("bin", "cls")]
    random.Random(0).shuffle(members)
    (tmp_path / "a.tar").write_bytes(writing.tar(members))
    assert sorted(take(pipeline_of(tmp_path / "a.tar", stream=True), 100)) == list(range(100))
    with pytest.raises(
        RuntimeError, match=r"a\.tar: the members .* are not neighbours.*--sort=name"
    ):
        pipeline_of(tmp_path / "a.tar", 100, options={"on_error": "skip"}, **SMALL).run()


def test_what_is_odd_gets_a_warning_when_it_is_met(tmp_path):
    members = [(f"{n}.bin", content(n)) for n in range(9)] + [("a.b.bin", b"")]
    (tmp_path / "a.tar").write_bytes(writing.tar(members))
    with pytest.warns(UserWarning, match=r"at least 1 member\(s\) look like samples.*a\.b\.bin"):
        pipeline_of(tmp_path / "a.tar", stream=True).run()


def test_samples_may_be_larger_than_the_window(tmp_path):
    paths = write_shards(tmp_path, [3, 3], size=5_000_000)
    assert sorted(take(pipeline_of(paths, 2, **SHUFFLED), 6, 5_000_000)) == list(range(6))


def test_an_archive_that_changes_between_epochs_is_an_error(tmp_path):
    paths = write_shards(tmp_path, [100, 100])
    pipeline = pipeline_of(paths, **SMALL)
    pipeline.epoch_size("reader")
    paths[1].write_bytes(archive("tar", range(500, 600), size=900))
    with pytest.raises(RuntimeError, match=r"0001\.tar has changed"):
        take(pipeline, 200)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_index": np.zeros((1, 1), int)}, "takes no `sample_index`"),
        ({"archive_samples": [1, 2, 3]}, "archive_samples"),
        ({"num_shards": 9}, r"4 sample\(s\) cannot fill 9 shards"),
    ],
)
def test_wrong_arguments(tmp_path, arguments, message):
    with pytest.raises(RuntimeError, match=message):
        pipeline_of(write_shards(tmp_path, [2, 2]), **SMALL, **arguments).run()


def test_a_checkpoint_of_random_access_is_refused(tmp_path):
    paths = write_shards(tmp_path, [9])
    options = {"checkpoint": pipeline_of(paths).checkpoint()}
    with pytest.raises(ValueError, match="only one of the two reads it as a stream"):
        pipeline_of(paths, options=options, stream=True).build()


def test_debug_mode_and_saved_pipelines_give_the_same_order(tmp_path):
    paths = write_shards(tmp_path, [30] * 5)
    define = pipeline_def(lambda: read("tar", paths, **SHUFFLED), batch_size=4, seed=3)
    expected = take(define(), 200)
    assert take(define(debug=True), 200) == expected
    assert take(Pipeline.deserialize(define().serialize()), 200) == expected


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("{0000..0002}.tar", [0, 1, 2]),
        ("00{11..09}.tar", [11, 10, 9]),
        ("000{3,1}.{tar,tar}", [3, 3, 1, 1]),
        ("001*.tar", [10, 11]),
        ("{a}[b].tar", [50]),
        ("{1,2}.tar", [51]),
    ],
)
def test_patterns(tmp_path, pattern, numbers):
    write_shards(tmp_path, [1] * 12)
    (tmp_path / "{a}[b].tar").write_bytes(archive("tar", [50]))
    (tmp_path / "{1,2}.tar").write_bytes(archive("tar", [51]))
    pipeline = pipeline_of(tmp_path / pattern, len(numbers))
    assert (take(pipeline, len(numbers)), pipeline.epoch_size("reader")) == (numbers, len(numbers))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("*.tgz", "no file matches it"), ("{0..99999999999}.tar", "over a million paths")],
)
def test_patterns_that_are_refused(tmp_path, pattern, message):
    with pytest.raises(RuntimeError, match=f"{re.escape(pattern)}: .*{message}"):
        pipeline_of(tmp_path / pattern).build()


def test_the_gpu_gets_the_same_samples(tmp_path):
    paths = write_shards(tmp_path, [30] * 5)
    define = pipeline_def(batch_size=4, seed=3)
    on_gpu = define(lambda: fn.copy(read("tar", paths, **SHUFFLED).gpu()))()
    assert take(on_gpu, 300) == take(define(lambda: read("tar", paths, **SHUFFLED))(), 300)
