"""Checkpoints of pipelines and iterators, and pickling."""

import json
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from headrace import Pipeline, fn, ops
from helpers import arrays, assert_same, build, training

pytestmark = pytest.mark.filterwarnings("ignore:bad data")
FIXTURES = Path(__file__).parents[2] / "fixtures"


def take(pipeline, count):
    return [sample for _ in range(count) for batch in pipeline.run() for sample in arrays(batch)]


def test_resuming_anywhere_whatever_was_prefetched_or_skipped(image_folder, tmp_path, decoder):
    root = shutil.copytree(image_folder, tmp_path / "here")
    (root / "class1/10.jpg").write_bytes((root / "class1/10.jpg").read_bytes()[:2000])
    options = {"on_error": "skip", "enable_checkpointing": True}
    pipeline = build(
        lambda: training(root, decoder), 5, seed=None, prefetch_queue_depth=4, **options
    )
    take(pipeline, 3)
    assert pipeline.checkpoint(tmp_path / "saved") == (tmp_path / "saved").read_bytes()
    expected = take(pipeline, 9)
    moved = shutil.copytree(root, tmp_path / "there")
    options["checkpoint"] = (tmp_path / "saved").read_bytes()
    assert_same(
        take(build(lambda: training(moved, "cpu"), 5, num_threads=1, **options), 9), expected
    )


def by_batch(info):
    if info.iteration == 5:
        raise StopIteration
    return np.full(1 + info.iteration % 3, 10 * info.epoch_idx + info.iteration)


def by_sample(info):
    if info.idx_in_epoch == 15:
        raise StopIteration
    return np.array(100 * info.epoch_idx + info.idx_in_epoch)


SOURCES = {
    "batches": {"source": by_batch, "batch_info": True},
    "samples": {"source": by_sample, "batch": False},
    "parallel": {"source": by_sample, "batch": False, "parallel": True},
    "iterable": {"source": list(np.arange(15).reshape(5, 3)), "cycle": "raise"},
    "parallel iterable": {
        "source": list(np.arange(15).reshape(5, 3)),
        "cycle": "raise",
        "parallel": True,
    },
}


@pytest.mark.parametrize("name", SOURCES)
def test_python_sources_go_on_from_any_place(name, image_folder):
    def make(**options):
        return build(
            lambda: [
                fn.external_source(**SOURCES[name]),
                fn.readers.file(file_root=image_folder)[1],
            ],
            3,
            **options,
        )

    def step(pipeline):
        try:
            return [sample.tolist() for sample in take(pipeline, 1)]
        except StopIteration:
            return pipeline.reset()

    pipeline = make(prefetch_queue_depth=3)
    history = [(pipeline.checkpoint(), step(pipeline)) for _ in range(16)]
    for place in (0, 2, 5, 6, 9):
        resumed = make(checkpoint=history[place][0])
        assert [step(resumed) for _ in range(7)] == [
            result for _, result in history[place : place + 7]
        ]


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])
def test_iterators_go_on_from_any_place(image_folder, pad, policy):
    plugin = pytest.importorskip("headrace.plugin.pytorch")

    def make(checkpoints=(None, None)):
        def graph(shard):
            sharding = {"num_shards": 2, "shard_id": shard, "pad_last_batch": pad}
            return fn.readers.file(
                file_root=image_folder, random_shuffle=True, name="r", **sharding
            )[1], fn.random.uniform()

        pipelines = [
            build(lambda s=s: graph(s), 5, checkpoint=c) for s, c in enumerate(checkpoints)
        ]
        return plugin.DALIClassificationIterator(
            pipelines, reader_name="r", last_batch_policy=plugin.LastBatchPolicy[policy]
        )

    def go(iterator, epochs):
        for _ in range(epochs):
            for batch in iterator:
                yield iterator.checkpoints(), str(batch)
            yield None, "the epoch's end"

    history = list(go(make(), 4))
    for place, (saved, _) in enumerate(history):
        if saved:
            rest = [batch for _, batch in history[place + 1 :]]
            assert [batch for _, batch in go(make(saved), rest.count("the epoch's end"))] == rest


def test_a_checkpoint_from_elsewhere_is_refused(image_folder, tmp_path):
    def make(checkpoint=None, folder=image_folder, size=8, batch=2, more=lambda x: x, **reader):
        def graph():
            files, _ = fn.readers.file(file_root=folder, **reader)
            return more(fn.resize(fn.decoders.image(files), size=size))

        return build(graph, batch, checkpoint=checkpoint)

    saved = make().checkpoint()
    renamed = shutil.copytree(image_folder, tmp_path / "renamed")
    (renamed / "class0/00.jpg").rename(renamed / "class1/00.jpg")
    newer = json.dumps(json.loads(saved) | {"version": 2})
    for checkpoint, change, reason in [
        (saved, {"size": 9}, "another graph: its resize has another `size`"),
        (saved, {"more": fn.flip}, "its step 3 is nothing, and here it is flip"),
        (saved, {"num_shards": 2}, "readers.file has another `num_shards`"),
        (saved, {"batch": 3}, "batches of 2, not 3"),
        (saved, {"folder": renamed}, "another data set: it had other names or labels"),
        (saved, {"dir_filters": "class0"}, "it had 24 samples, and this has 8"),
        (saved[:-9], {}, "damaged or truncated"),
        (b"\x0a\x92\x01", {}, "not Headrace's"),
        (b"[" * 100_000, {}, "damaged"),
        (newer, {}, "version 2, but this Headrace reads up to 1"),
        (json.dumps(json.loads(saved) | {"position": [-1, 0]}), {}, "damaged"),
    ]:
        with pytest.raises(ValueError, match=reason):
            make(checkpoint, **change).build()


def test_version_1_still_resumes(tmp_path):
    for index in range(10):
        (tmp_path / f"{index}.jpg").write_bytes(bytes([index]))

    def graph():
        files, _ = fn.readers.file(file_root=tmp_path, random_shuffle=True)
        return files[0] + 10 * fn.random.coin_flip()

    pipeline = build(graph, 4, checkpoint=(FIXTURES / "checkpoint-1.json").read_bytes())
    assert np.ravel(take(pipeline, 2)).tolist() == [6, 4, 19, 12, 4, 8, 13, 11]


class Long(Pipeline):
    def __init__(self):
        super().__init__(3, 1, seed=None)
        self.uniform = ops.random.Uniform(range=[0, 1])
        self.offset = fn.external_source(name="offset")

    def define_graph(self):
        total = self.uniform()
        for _ in range(1000):
            total = total + self.offset
        return total


def test_a_pickled_pipeline_goes_on_from_the_same_place():
    pipeline = Long()
    for _ in range(3):
        twin = pickle.loads(pickle.dumps(pipeline))
        assert_same(
            *(arrays(each.run(offset=np.float32([0, 0, 1]))[0]) for each in (twin, pipeline))
        )


def test_a_pipeline_that_calls_python_cannot_be_pickled():
    for graph in (
        lambda: fn.external_source(by_batch),
        lambda: fn.python_function(fn.random.uniform(), function=abs),
    ):
        with pytest.raises(TypeError, match=r"calls Python cannot be pickled: .*test_checkpoints"):
            pickle.dumps(build(graph, 1))


@pytest.mark.parametrize(
    "change", [{"ext": ["b"]}, {"ext": ["a;b"]}, {"missing_component_behavior": "skip"}]
)
def test_a_checkpoint_of_a_reader_with_other_text_arguments_is_refused(tmp_path, change):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for name in ["0.a", "0.b", "1.a", "1.b"]:
            tar.addfile(tarfile.TarInfo(name))

    def make(arguments, **options):
        arguments = {"paths": tmp_path / "a.tar", "ext": ["a"], **arguments}
        return build(lambda: fn.readers.webdataset(**arguments), 1, **options)

    with pytest.raises(ValueError, match=f"has another `{next(iter(change))}`"):
        make(change, checkpoint=make({}).checkpoint()).build()


def test_a_checkpoint_may_be_given_as_a_path(tmp_path):
    pipeline, path = build(fn.random.uniform, 2), tmp_path / "state"
    pipeline.run()
    pipeline.checkpoint(path)
    resumed = build(fn.random.uniform, 2, checkpoint=path)
    assert_same(arrays(resumed.run()[0]), arrays(pipeline.run()[0]))
    with pytest.raises(ValueError, match="give it as a Path"):
        build(fn.random.uniform, 2, checkpoint=str(path))
    with pytest.raises(TypeError, match="`checkpoint` must be"):
        build(fn.random.uniform, 2, checkpoint={})
    with path.open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(ValueError, match=r"state: it is over the limit of 64 MiB"):
        build(fn.random.uniform, 2, checkpoint=path)
