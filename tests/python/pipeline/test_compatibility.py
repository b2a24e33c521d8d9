"""What programs that were written for DALI expect. Operators are compared in dali_cases."""

import importlib
from collections.abc import Iterable

import numpy as np
import pytest

import headrace
import writing
from headrace import Pipeline, backend, fn, ops, tensors, tfrecord, types
from helpers import apply, arrays, assert_same, build, decode, encode, picture, texts

ARRAY = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)


def test_imports():
    from headrace.auto_aug.core import augmentation, decorator
    from headrace.backend_impl import TensorListCPU
    from headrace.external_source import external_source

    assert (TensorListCPU, external_source) == (tensors.TensorListCPU, fn.external_source)
    assert (decorator.augmentation, ops._DataNode) == (augmentation, headrace.DataNode)
    assert "decoders__Image" in ops.mixed_ops() - ops.gpu_ops()
    backend.SetHostBufferShrinkThreshold(0.25)
    assert backend.GetHostBufferShrinkThreshold() == 0.25


@pytest.mark.parametrize(
    ("module", "name", "advice"),
    [
        ("plugin_manager", "load_library", "fn.python_function"),
        ("sysconfig", "get_compile_flags", "fn.python_function"),
        ("plugin.numba.fn.experimental", "numba_function", "fn.python_function"),
        ("experimental.torchvision", "Compose", "plugin.pytorch.DataLoader"),
        ("experimental.torchvision.v2.functional", "resize", "plugin.pytorch.DataLoader"),
    ],
)
def test_what_is_left_out_imports_and_names_another_way(module, name, advice):
    function = getattr(importlib.import_module(f"headrace.{module}"), name)
    with pytest.raises(NotImplementedError, match=advice):
        function("anything")


def test_nodes():
    with Pipeline(2) as pipeline:
        one, (_, labels) = fn.ones(name="one"), fn.readers.file(files=["a"], name="reader")
        pipeline.set_outputs(headrace.DataNode("one", "gpu"))
    assert (one.name, one.gpu().name, labels.name) == ("one", "one", "reader[1]")
    assert not isinstance(one, Iterable)
    assert isinstance(fn.copy([one]), headrace.DataNode) and len(fn.copy([one, one])) == 2
    assert pipeline.run()[0].as_cpu().as_array().tolist() == [1, 1]


def test_enumerations_as_data():
    def graph():
        kind = fn.cast(types.Constant(types.INTERP_NN, device="cpu"), dtype=types.INTERP_TYPE)
        return fn.resize(types.Constant(ARRAY), size=[4, 4], interp_type=kind)

    assert_same(arrays(build(graph, 1).run()[0]), [ARRAY.repeat(2, 0).repeat(2, 1)])


def test_a_pipelines_members():
    depths = {"cpu_size": 3, "gpu_size": 2}
    pipeline = Pipeline(
        1, prefetch_queue_depth=depths, output_ndim=0, concurrency=headrace.OperatorConcurrency.FULL
    )
    assert Pipeline.push_current(pipeline) is None and Pipeline.current() is pipeline
    pipeline.set_outputs(fn.ones(), fn.zeros())
    Pipeline.pop_current()
    assert (pipeline.num_outputs, pipeline.output_ndim(), pipeline.output_dtype()) == (
        2,
        [0, 0],
        [None] * 2,
    )
    assert (pipeline.exec_separated, pipeline.cpu_queue_size, pipeline.gpu_queue_size) == (
        True,
        3,
        2,
    )
    assert pipeline.concurrency.name == "FULL" and not pipeline.is_restored_from_checkpoint
    pipeline._prefetch()
    assert pipeline.share_outputs(cuda_stream=types.CUDAStream(0))[0].at(0) == 1


def test_tensors_from_arrays():
    batch = tensors.TensorListCPU(ARRAY, "AB")
    ragged = tensors.TensorListCPU(
        [tensors.TensorCPU(ARRAY, "HWC"), tensors.TensorCPU(ARRAY[:1], "HWC")]
    )
    assert (batch.layout(), batch.ndim(), ragged.layout()) == ("AB", 2, "HWC")
    assert_same(arrays(batch) + arrays(ragged), [*ARRAY, ARRAY, ARRAY[:1]])
    assert_same(arrays(tensors.TensorListCPU.broadcast(batch[1], 2)), [ARRAY[1]] * 2)
    batch.set_layout("XY")
    batch.reinterpret(types.INT8)
    (fed,) = build(lambda: fn.external_source(name="x"), 2).run(x=batch)
    assert (fed.layout(), fed.dtype) == ("XY", types.INT8)
    batch.reset()
    assert (len(batch), fed.at(1).tolist()) == (0, ARRAY[1].tolist())
    with pytest.raises(ValueError, match="whose size differs"):
        ragged.reinterpret(types.FLOAT)
    with pytest.raises(TypeError, match="the data is on the host"):
        tensors.TensorListGPU(ARRAY)


def test_tensors_from_those_on_the_gpu():
    (batch,) = build(lambda: fn.external_source(name="x", device="gpu"), 2).run(x=ARRAY)
    assert_same(arrays(tensors.TensorListGPU([batch[1], tensors.TensorGPU(batch[0])])), ARRAY[::-1])


def test_external_sources():
    both = build(lambda: tuple(fn.external_source(lambda: ARRAY, num_outputs=2)), 2).run()
    assert_same([batch.as_array() for batch in both], ARRAY)
    labelled = tensors.TensorListCPU(ARRAY, "AB")
    (relabelled,) = build(lambda: fn.external_source(lambda: labelled, layout="XY"), 2).run()
    assert (relabelled.layout(), labelled.layout()) == ("XY", "AB")
    with Pipeline(2) as pipeline:
        pipeline.set_outputs(*(nodes := ops.ExternalSource(num_outputs=2)()))
    for node, data in zip(nodes, ARRAY, strict=True):
        pipeline.feed_input(node, data)
    assert_same([batch.as_array() for batch in pipeline.run()], ARRAY)


def test_a_path_of_signed_bytes(tmp_path):
    (tmp_path / "é").write_text("text")
    path = np.frombuffer(bytes(tmp_path / "é"), np.int8)
    assert texts(apply(fn.io.file.read, [path])) == ["text"]


def test_the_fast_transform_gives_the_accurate_pixels():
    files = [encode(picture(20, 20))]
    assert_same(decode(files, "cpu", use_fast_idct=True)[0], decode(files, "cpu")[0])


def test_peeking_gives_a_files_own_channels_by_default():
    files = [encode(picture(4, 5)[..., 0])]
    assert apply(fn.peek_image_shape, files)[0].tolist() == [4, 5, 1]
    assert apply(lambda f: fn.peek_image_shape(f, image_type=types.RGB), files)[0][2] == 3


def test_a_choice_among_more_than_32_bits_hold():
    drawn = apply(lambda n: fn.random.choice(n, shape=[999]), [np.array(2**62)])[0]
    assert (
        drawn.dtype == np.int64
        and 0.45 < drawn.mean() / 2**62 < 0.55
        and 0.4 < (drawn % 2).mean() < 0.6
    )


def test_shifts_and_remainders_that_c_leaves_undefined(device):
    values, counts = np.int32([8, -8] * 9), np.int32([33, 33, -1, -1, 64, 64] * 3)
    for function in (np.left_shift, np.right_shift):
        graph = (lambda a, b: a << b) if function is np.left_shift else (lambda a, b: a >> b)
        assert_same(apply(graph, [values], [counts], device=device), [function(values, counts)])
    assert not apply(lambda a: a % 0, [values], device=device)[0].any()


def test_an_empty_axis_has_no_border(device):
    for graph in (
        lambda x: fn.slice(x, start=[0, 0], shape=[2, 2], out_of_bounds_policy="edge"),
        lambda x: fn.crop(x, crop=[2, 2], out_of_bounds_policy="wrap"),
    ):
        with pytest.raises(RuntimeError, match="no edge to continue"):
            apply(graph, [ARRAY[:0]], device=device)


def test_sources_of_pasted_images_and_of_records(image_folder, tmp_path):
    def pasted():
        images = fn.decoders.image(fn.readers.file(file_root=image_folder)[0])
        return fn.multi_paste(images, in_ids=[1, 0], output_size=[300, 300]), images

    canvases, images = build(pasted, 2).run()
    assert canvases[0].source_info() == f"{images[1].source_info()};{images[0].source_info()}"
    records = [writing.example({"a": [1, 2]}), writing.example({"b": [1]})]
    (tmp_path / "a").write_bytes(writing.tfrecord(records))
    features = {"a": tfrecord.VarLenFeature(tfrecord.int64, 0)}
    for stream in (False, True):
        (batch,) = build(
            lambda s=stream: fn.readers.tfrecord(path=tmp_path / "a", features=features, stream=s)[
                "a"
            ],
            2,
        ).run()
        assert batch[1].source_info() == f"{tmp_path / 'a'} at index {len(records[0]) + 16}"
        assert batch.shape() == [(2,), (0,)]


def test_shuffle_after_epoch_seed(tmp_path):
    (tmp_path / "file").write_text("x")

    def order(shard, seed, pipeline_seed):
        def graph():
            return fn.readers.file(
                files=[tmp_path / "file"] * 40,
                num_shards=2,
                shard_id=shard,
                shuffle_after_epoch=True,
                shuffle_after_epoch_seed=seed,
            )[1]

        return [int(label[0]) for label in arrays(build(graph, 20, seed=pipeline_seed).run()[0])]

    assert order(0, 5, 1) == order(0, 5, 2)
    assert sorted(order(0, 5, 1) + order(1, 5, 2)) == list(range(40))
    assert set(order(0, 5, 1)) != set(order(0, 6, 1))
