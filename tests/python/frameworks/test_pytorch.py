from pathlib import Path

import numpy as np
import pytest

from headrace import fn, pipeline_def, types
from helpers import MEAN, STD, arrays, build, picture, training

torch = pytest.importorskip("torch")

from headrace.plugin.pytorch import (  # noqa: E402
    DALIClassificationIterator,
    DALIGenericIterator,
    DALIRaggedIterator,
    LastBatchPolicy,
    feed_ndarray,
)

FILL, DROP, PARTIAL = LastBatchPolicy


def counting(samples=7, batch_size=3, **arguments):
    return build(
        lambda: fn.readers.file(files=[__file__] * samples, name="r", **arguments)[1], batch_size
    )


def epoch(iterator, pipeline=0):
    length = len(iterator)
    batches = ["".join(map(str, step[pipeline]["x"].flatten().tolist())) for step in iterator]
    assert len(batches) == length
    return " ".join(batches)


@pytest.mark.parametrize("by_reader", [True, False])
@pytest.mark.parametrize(
    ("pad", "policy", "first", "second"),
    [
        (False, FILL, "012 345 601", "234 560"),
        (False, DROP, "012 345", "234 560"),
        (False, PARTIAL, "012 345 6", "234 560 1"),
        (True, FILL, "012 345 666", "012 345 666"),
        (True, DROP, "012 345", "012 345"),
        (True, PARTIAL, "012 345 6", "012 345 6"),
    ],
)
def test_last_batch_policies_are_dalis(by_reader, pad, policy, first, second):
    length = {"reader_name": "r"} if by_reader else {"size": 7, "last_batch_padded": pad}
    pipeline = counting(pad_last_batch=pad)
    iterator = DALIGenericIterator(
        pipeline, ["x"], auto_reset=True, last_batch_policy=policy, **length
    )
    assert (epoch(iterator), epoch(iterator)) == (first, second)


def test_padded_ranks_take_equal_steps_and_no_batch_is_empty():
    pipelines = [counting(num_shards=2, shard_id=shard, pad_last_batch=True) for shard in (0, 1)]
    iterator = DALIGenericIterator(
        pipelines, ["x"], reader_name="r", auto_reset=True, last_batch_policy=PARTIAL
    )
    assert [epoch(iterator, 0), epoch(iterator, 0), epoch(iterator, 1)] == [
        "012 2",
        "345 6",
        "345 6",
    ]


def test_drop_passes_over_whole_batches_of_padding():
    pipeline = counting(num_shards=2, pad_last_batch=True)
    iterator = DALIGenericIterator(
        pipeline, ["x"], reader_name="r", auto_reset=True, last_batch_policy=DROP
    )
    assert [epoch(iterator) for _ in range(3)] == ["012", "345", "012"]


def test_resetting():
    iterator = DALIGenericIterator(counting(pad_last_batch=True), ["x"], reader_name="r")
    next(iterator)
    with pytest.warns(UserWarning, match="middle of an epoch"):
        iterator.reset()
    assert [next(iterator)[0]["x"][0].item() for _ in range(2)] == [3, 6]
    with pytest.raises(StopIteration):
        next(iterator)
    assert epoch(iterator) == "012 345 666"  # iter() resets


def test_a_source_can_end_the_epoch():
    batches = [np.zeros(2), np.ones(1)]
    pipeline = build(lambda: fn.external_source(batches, cycle="raise"), 2)
    iterator = DALIGenericIterator(pipeline, ["x"], auto_reset=True)
    for _ in range(2):
        assert [step[0]["x"].tolist() for step in iterator] == [[0, 0], [1]]


def test_tensors_are_not_copied(image_folder, decoder):
    images, _ = build(lambda: training(image_folder, decoder), 4).run()
    tensor = torch.from_dlpack(images.as_tensor())
    assert tensor.data_ptr() == images.data_ptr()
    np.testing.assert_array_equal(tensor.cpu(), images.as_cpu().as_array())


def test_bfloat16_rounds_as_pytorch_does(device):
    def graph():
        images = fn.external_source(name="x", device=device)
        return [
            fn.crop_mirror_normalize(images, mean=MEAN, std=STD, dtype=d)
            for d in (types.FLOAT, types.BFLOAT16)
        ]

    outputs = build(graph, 1).run(x=torch.from_numpy(picture(64, 64))[None])
    wide, narrow = (torch.from_dlpack(batch.as_tensor()) for batch in outputs)
    assert torch.equal(narrow, wide.bfloat16())


def test_a_slow_stream_sees_whole_batches_that_are_not_reused_under_it(image_folder, real_gpu):
    reference = build(lambda: training(image_folder, "cpu"), 24)
    expected = [np.stack(arrays(reference.run()[0])) for _ in range(30)]
    iterator = DALIClassificationIterator(build(lambda: training(image_folder, "mixed"), 24))
    copies = [torch.empty(24, 3, 224, 224, device="cuda") for _ in expected]
    with torch.cuda.stream(torch.cuda.Stream()):
        for index, copy in enumerate(copies):
            data = next(iterator)[0]["data"]
            if index % 10 > 2:  # the stream falls far behind the host
                torch.cuda._sleep(20_000_000)
            copy.copy_(data)
            del data
    torch.cuda.synchronize()
    np.testing.assert_array_equal(torch.stack(copies).cpu(), np.stack(expected))


def test_cuda_tensors_are_fed_in_their_streams_order(real_gpu, device):
    pipeline = build(lambda: fn.external_source(name="x", device=device).gpu(), 4)
    data = torch.zeros(4, 1000, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        pipeline.feed_input("x", data.add_(3))
        data.zero_()
    assert torch.as_tensor(pipeline.run()[0].as_tensor(), device="cuda").eq(3).all()


@pytest.mark.parametrize("is_training", [True, False])
def test_the_calls_of_dalis_imagenet_example(image_folder, decoder, is_training):
    @pipeline_def(exec_dynamic=True)
    def graph():
        sharding = {"shard_id": 1, "num_shards": 2, "pad_last_batch": True}
        files, labels = fn.readers.file(
            file_root=str(image_folder), random_shuffle=is_training, name="Reader", **sharding
        )
        hints = {
            "preallocate_width_hint": 5980,
            "preallocate_height_hint": 6430,
            "output_type": types.RGB,
        }
        if is_training:
            window = {
                "random_aspect_ratio": [0.8, 1.25],
                "random_area": [0.1, 1.0],
                "num_attempts": 100,
            }
            images = fn.decoders.image_random_crop(files, device=decoder, **window, **hints)
            size, mirror = {"resize_x": 224, "resize_y": 224}, fn.random.coin_flip(probability=0.5)
        else:
            images = fn.decoders.image(files, device=decoder, **hints)
            size, mirror = {"size": 256, "mode": "not_smaller"}, False
        images = fn.resize(images, interp_type=types.INTERP_TRIANGULAR, **size).gpu()
        output = {"dtype": types.FLOAT, "output_layout": "CHW", "mean": MEAN, "std": STD}
        return fn.crop_mirror_normalize(
            images, crop=(224, 224), mirror=mirror, **output
        ), labels.gpu()

    pipeline = graph(batch_size=5, num_threads=4, device_id=0, seed=13)
    pipeline.build()
    loader = DALIClassificationIterator(
        pipeline, reader_name="Reader", last_batch_policy=PARTIAL, auto_reset=True
    )
    assert loader._size == 12
    for _ in range(2):
        shapes = [
            (*step[0]["data"].shape, *step[0]["label"].squeeze(-1).long().shape) for step in loader
        ]
        assert shapes == [(size, 3, 224, 224, size) for size in (5, 5, 2)]


def test_the_example_trains(python, image_folder):
    pytest.importorskip("torchvision")
    example = Path(__file__).parents[3] / "examples/train_imagenet.py"
    process = python(
        example, image_folder, image_folder, "--epochs=2", "--batch-size=10", "--crop=64"
    )
    assert [line.split(",")[0] for line in process.stdout.splitlines()] == [
        "epoch 1: 24 images",
        "epoch 2: 24 images",
    ]


def test_the_ragged_iterator(device):
    samples = [np.ones((1, 2), np.float32), np.full((2, 1), 2, np.float32)]
    pipeline = build(lambda: [fn.external_source(lambda: samples, device=device)] * 2, 2)
    tags = [DALIRaggedIterator.SPARSE_LIST_TAG, DALIRaggedIterator.SPARSE_COO_TAG]
    (batch,) = next(DALIRaggedIterator(pipeline, ["list", "coo"], output_types=tags))
    assert [sample.tolist() for sample in batch["list"]] == [[[1, 1]], [[2], [2]]]
    assert batch["coo"].to_dense().tolist() == [[[1, 1], [0, 0]], [[2, 0], [2, 0]]]


def test_feed_ndarray(device):
    data = torch.arange(6.0).reshape(2, 3)
    (batch,) = build(lambda: fn.external_source(name="x", device=device), 2).run(x=data)
    place = torch.from_dlpack(batch.as_tensor()).device
    for stream in (None, 0):
        assert (
            feed_ndarray(batch, torch.zeros(2, 3, device=place), stream).tolist() == data.tolist()
        )
    with pytest.raises(ValueError, match=r"cannot copy FLOAT \[2, 3\] into FLOAT \[3\]"):
        feed_ndarray(batch, torch.zeros(3))
