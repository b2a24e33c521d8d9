"""What takes the place of a bad sample: never one that its reader or sampler would not give."""

import json

import numpy as np
import pytest

from headrace import fn
from helpers import build
from numbered import numbered_folder, numbered_image, numbers_in

pytestmark = pytest.mark.filterwarnings("ignore:bad data is being skipped")

COUNT, BAD = 24, {2, 3, 13}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return numbered_folder(tmp_path_factory.mktemp("numbered"), COUNT, BAD)


def reading(folder, decoder, size, arguments, **options):
    def graph():
        files, labels = fn.readers.file(file_root=folder, **arguments())
        return fn.decoders.image(files, device=decoder), labels

    return build(graph, size, on_error="skip", **options)


def take(pipeline, **inputs):
    images, labels = map(numbers_in, pipeline.run(**inputs))
    assert images == labels
    return labels


def test_from_the_shard_of_the_epoch(folder, decoder):
    pipeline = reading(folder, decoder, 12, lambda: {"num_shards": 2})
    for epoch in range(20):
        assert {number // 12 for number in take(pipeline)} == {epoch % 2}


def test_from_the_other_indices_that_were_fed(folder, decoder):
    pipeline = reading(folder, decoder, 4, lambda: {"sample_index": fn.external_source(name="i")})
    batches = [take(pipeline, i=np.array([2, 5, 3, 7])) for _ in range(20)]
    assert {tuple(batch[1::2]) for batch in batches} == {(5, 7)}
    assert {batch[0] for batch in batches} == {batch[2] for batch in batches} == {5, 7}
    with pytest.raises(RuntimeError, match="every sample of the batch was skipped"):
        pipeline.run(i=np.array([2, 3]))
    assert take(pipeline, i=np.array([9])) == [9]


def test_from_indices_that_the_graph_draws(folder):
    def batches(decoder, threads):
        def arguments():
            return {"sample_index": fn.random.choice([2, 3, 4, 5, 6, 7, 8, 9])}

        pipeline = reading(folder, decoder, 8, arguments, num_threads=threads)
        return [take(pipeline) for _ in range(30)]

    seen = batches("cpu", 1)
    assert {number for batch in seen for number in batch} == {4, 5, 6, 7, 8, 9}
    assert {len(batch) for batch in seen} == {8}
    assert batches("mixed", 4) == seen


def test_from_the_replacement_indices(folder, decoder):
    def arguments(indices):
        return lambda: {"sample_index": 2, "replacement_indices": indices}

    assert set(take(reading(folder, decoder, 32, arguments([20, 21])))) == {20, 21}
    with pytest.raises(RuntimeError, match="`replacement_indices` has 24, but there are 24"):
        reading(folder, decoder, 1, arguments([24])).run()


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("kind", ["sampler", "batch_sampler", "endless", "subset"])
def test_from_the_loaders_sampler(folder, size, kind):
    vision, torch = pytest.importorskip("torchvision"), pytest.importorskip("torch")
    from headrace.plugin.pytorch import DataLoader

    def endless():
        while True:
            yield from range(8)

    data = vision.datasets.ImageFolder(folder, vision.transforms.PILToTensor())
    options = {
        "sampler": {"batch_size": size, "sampler": torch.utils.data.SubsetRandomSampler(range(8))},
        "batch_sampler": {"batch_sampler": np.arange(8).reshape(-1, size).tolist()},
        "endless": {"batch_size": size, "sampler": endless()},
        "subset": {"batch_size": size},
    }[kind]
    data = torch.utils.data.Subset(data, range(8)) if kind == "subset" else data
    loader = DataLoader(data, on_error="skip", **options)
    for _ in range(6):
        batches = [
            labels.tolist() for _, (_, labels) in zip(range(8 // size), loader, strict=False)
        ]
        assert np.shape(batches) == (8 // size, size)
        assert set(np.ravel(batches)) == set(range(8)) - BAD


@pytest.mark.parametrize("indices", [[3, 2, 1, 0], [1, 2, 3, 0], [2, 2, 0, 2]])
def test_a_bad_file_is_replaced_where_it_was_read(folder, decoder, indices):
    def graph():
        files, labels = fn.readers.file(file_root=folder)
        moved = fn.permute_batch(
            fn.copy(fn.permute_batch(files, indices=indices)), indices=[1, 0, 3, 2]
        )
        return fn.decoders.image(moved, device=decoder), labels

    pipeline = build(graph, 4, on_error="skip")
    images, labels = map(numbers_in, pipeline.run())
    assert labels[:2] == [0, 1]
    assert images == [labels[indices[place]] for place in [1, 0, 3, 2]]
    assert {source.split("/")[-2] for source, _ in pipeline.skipped()} <= {"002", "003", "013"}


def test_the_fed_sample_that_is_bad_is_the_one_left_out(decoder):
    def graph():
        files = fn.permute_batch(fn.external_source(name="f"), indices=fn.batch_permutation())
        return fn.decoders.image(files, device=decoder)

    pipeline = build(graph, 8, on_error="skip")
    for _ in range(10):
        (images,) = pipeline.run(f=[numbered_image(n, BAD) for n in range(8)])
        assert sorted(numbers_in(images)) == [0, 1, 4, 5, 6, 7]


def outcome(take):
    try:
        return take()
    except RuntimeError as error:
        assert "most of the data set is bad" in str(error)
        return None


@pytest.fixture(scope="module")
def mostly_bad(tmp_path_factory):
    return numbered_folder(tmp_path_factory.mktemp("mostly_bad"), 20, range(12))


def test_a_resumed_pipeline_fails_at_the_same_batches(mostly_bad):
    pipeline, saved, seen = reading(mostly_bad, "cpu", 4, dict), [], []
    for _ in range(40):
        saved.append(pipeline.checkpoint())
        seen.append(outcome(lambda: take(pipeline)))
    assert 0 < seen.count(None) < len(seen)
    for first in range(0, 40, 3):
        resumed = reading(mostly_bad, "cpu", 4, dict, checkpoint=saved[first])
        assert [outcome(lambda r=resumed: take(r)) for _ in seen[first:]] == seen[first:]
    with pytest.raises(ValueError, match="damaged"):
        damaged = json.dumps(json.loads(saved[0]) | {"excess_of_bad": "many"})
        reading(mostly_bad, "cpu", 4, dict, checkpoint=damaged)


def test_a_resumed_loader_fails_at_the_same_batches(mostly_bad):
    vision, torch = pytest.importorskip("torchvision"), pytest.importorskip("torch")
    from headrace.plugin.pytorch import DataLoader

    def make():
        data = vision.datasets.ImageFolder(mostly_bad, vision.transforms.PILToTensor())
        return DataLoader(torch.utils.data.Subset(data, [*range(20)] * 8), 4, on_error="skip")

    torch.manual_seed(0)
    loader, saved, seen = make(), [], []
    batches = iter(loader)
    for _ in range(40):
        seen.append(outcome(lambda: next(batches)[1].tolist()))
        saved.append(loader.state_dict())
    assert 0 < seen.count(None) < len(seen)
    for done in range(1, 40, 5):
        loader = make()
        loader.load_state_dict(saved[done - 1])
        rest = iter(loader)
        assert [outcome(lambda r=rest: next(r)[1].tolist()) for _ in seen[done:]] == seen[done:]
