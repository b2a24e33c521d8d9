"""Saved pipelines: Headrace's own, DALI's, and the commands that take them."""

import json
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

import headrace
import saved_graphs
from headrace import Pipeline, fn, types
from helpers import arrays, assert_same, build, encode, picture, training
from saved_graphs import GRAPHS, SIZES, first_batch, make, serve

FIXTURES = Path(__file__).parents[2] / "fixtures"
SCRIPT = Path(__file__).parents[3] / "examples/model_repository/preprocess/1/dali.py"
SAVED = (FIXTURES / "pipeline-1.json").read_text()


@pytest.fixture(scope="module")
def dali_files(dali_python, image_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dali")
    subprocess.run([dali_python, saved_graphs.__file__, image_folder, folder], check=True)
    return folder


def test_a_loaded_pipeline_gives_the_same_batches(image_folder, decoder, tmp_path):
    original = build(lambda: training(image_folder, decoder), 5, seed=2**63 + 5)
    data = original.serialize(filename=tmp_path / "model")
    built = Pipeline(num_threads=1)
    built.deserialize_and_build(data)
    copies = [Pipeline.deserialize(data), Pipeline.deserialize(filename=tmp_path / "model"), built]
    assert copies[0].serialize() == data
    for _ in range(6):
        expected = original.run()
        for copy in copies:
            for ours, theirs in zip(copy.run(), expected, strict=True):
                assert_same(arrays(ours), arrays(theirs))
    assert copies[0].explain() == original.explain()


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_kind_of_node_is_saved(graph, image_folder):
    original = make(headrace, graph, image_folder)
    copy = Pipeline.deserialize(original.serialize())
    assert_same(first_batch(copy, graph, image_folder), first_batch(original, graph, image_folder))


def test_what_json_cannot_hold_is_saved(tmp_path):
    path = tmp_path / 'a "\\\n\udcff.jpg'
    path.write_bytes(b"abc")

    def graph():
        return fn.readers.file(files=[str(path)])[0], types.Constant(
            np.float32([np.inf, np.nan, 0.1])
        )

    data = build(graph, 1).serialize()
    assert json.loads(data)["version"] == 1
    file, numbers = Pipeline.deserialize(data).run()
    assert file.at(0).tobytes() == b"abc"
    assert_same(arrays(numbers), [np.float32([np.inf, np.nan, 0.1])])


def test_an_input_still_repeats():
    data = build(lambda: fn.external_source(name="x", repeat_last=True) + 1, 1).serialize()
    pipeline = Pipeline.deserialize(data)
    pipeline.feed_input("x", np.int32([[4]]))
    assert [pipeline.run()[0].at(0).item() for _ in range(4)] == [5] * 4


@pytest.mark.parametrize("name", ["pipeline-1.json", "pipeline-dali-1.53.dali"])
def test_each_format_still_opens(name, image_folder):
    expected = first_batch(make(headrace, serve, image_folder), serve, image_folder)
    loaded = Pipeline.deserialize(filename=FIXTURES / name)
    assert_same(first_batch(loaded, serve, image_folder), expected)


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_file_from_dali_agrees_with_dali(graph, dali_files, image_folder):
    loaded = Pipeline.deserialize(filename=dali_files / f"{graph.__name__}.dali")
    ours = first_batch(loaded, graph, image_folder)
    assert_same(ours, first_batch(make(headrace, graph, image_folder), graph, image_folder))
    theirs = np.load(dali_files / f"{graph.__name__}.npz").values()
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(
            a, b, atol=1 if a.ndim == 3 else 0.01 * (a.ndim == 0), strict=True
        )


def test_a_gpu_file_from_dali_runs_on_the_gpu(dali_files, image_folder):
    loaded = Pipeline.deserialize(filename=dali_files / "mixed.dali")
    expected = first_batch(make(headrace, serve, image_folder), serve, image_folder)
    assert_same(first_batch(loaded, serve, image_folder), expected)
    assert "gpu" in loaded.explain()


def test_an_output_keeps_the_name_of_its_copy(dali_files):
    saved = json.loads(Pipeline.deserialize(filename=dali_files / "augmentation.dali").serialize())
    assert saved["nodes"][saved["outputs"][1]["edge"][0] - 1]["name"] == "LEVEL"


def test_a_missing_operator_is_named(dali_files, tmp_path):
    saved = (dali_files / "flow.dali").read_bytes()
    assert "optical_flow" in Pipeline.deserialize(saved).serialize().decode()
    (tmp_path / "lacking.dali").write_bytes(saved.replace(b"OpticalFlow", b"OpticalGlow"))
    with pytest.raises(RuntimeError, match=r"(?i)lacking\.dali.*OpticalGlow.*does not have"):
        Pipeline.deserialize(filename=tmp_path / "lacking.dali")


@pytest.mark.parametrize(
    ("graph", "named"),
    [
        (lambda: fn.external_source(lambda: [], name="camera"), "camera"),
        (lambda: fn.python_function(fn.random.coin_flip(), function=abs), r"test_saving\.py:\d+"),
    ],
)
def test_a_callback_is_refused_by_name(graph, named):
    with pytest.raises(TypeError, match=f"cannot be saved.*{named}"):
        build(graph, 1).serialize()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (SAVED[:300], "damaged or truncated at line"),
        (SAVED.replace('"version": 1', '"version": 2'), "has version 2, but Headrace"),
        (SAVED.replace('"version": 1', '"version": "1"'), "or is not a number"),
        (SAVED.replace('"resize"', '"resise"'), "resise"),
        (SAVED.replace('"mean"', '"meen"'), "meen"),
        (SAVED.replace("[1, 0]", "[99, 0]"), "node"),
        (SAVED.encode("utf-16"), "UTF-16"),
        ('{"a": 1}', "format"),
        ('{"a":' + "[" * 100_000, "depth"),
        ((FIXTURES / "pipeline-dali-1.53.dali").read_bytes()[:500], "damaged or truncated"),
    ],
    ids=range(10),
)
def test_a_bad_file_gets_its_reason(data, message):
    with pytest.raises(RuntimeError, match=message):
        Pipeline.deserialize(data)


def test_an_editors_marks_are_ignored():
    edited = "\ufeff\r\n" + SAVED.replace("\n", "\r\n")
    assert Pipeline.deserialize(edited).serialize() == Pipeline.deserialize(SAVED).serialize()


def test_a_mutated_file_loads_or_is_refused():
    draw, loaded = random.Random(0), 0
    for _ in range(3000):
        data = bytearray(draw.choice(sorted(FIXTURES.glob("pipeline-*"))).read_bytes())
        data[draw.randrange(len(data))] = draw.choice(b"0129-ae\0\xff")
        try:
            Pipeline.deserialize(data)
        except RuntimeError as error:
            assert str(error)
        else:
            loaded += 1
    assert 0 < loaded < 3000


def test_the_marked_pipeline_may_be_in_a_module_that_the_script_imports(python, tmp_path):
    (tmp_path / "version").mkdir()
    (tmp_path / "version/neighbour.py").write_bytes(SCRIPT.read_bytes())
    (tmp_path / "version/dali.py").write_text("import neighbour")
    python("-m", "headrace", "save", "version/dali.py", "model")
    assert b"PIXELS" in (tmp_path / "model").read_bytes()


def test_the_commands_save_and_run(python, tmp_path):
    files = [encode(picture(50, 70, seed=seed)) for seed in range(2)]
    for name, data in zip(["a.jpg", "b.jpg", "bad.jpg"], [*files, b"no image"], strict=True):
        (tmp_path / name).write_bytes(data)
    np.save(tmp_path / "size.npy", SIZES[0])
    python("-m", "headrace", "save", SCRIPT, "model")
    python("-m", "headrace", "run", "model", "a.jpg", "b.jpg", "SIZE=size.npy")
    expected, _ = Pipeline.deserialize(filename=tmp_path / "model").run(
        IMAGE=files, SIZE=[SIZES[0]] * 2
    )
    assert_same([np.load(path) for path in sorted(tmp_path.glob("output0_*"))], arrays(expected))
    failed = python("-m", "headrace", "run", "model", "bad.jpg", "SIZE=size.npy", status=1)
    assert "bad.jpg" in failed.stderr
    assert "SIZE has 0" in python("-m", "headrace", "run", "model", "a.jpg", status=1).stderr


def first_values(pipeline):
    return pipeline.run()[0].as_array().tolist()


def test_each_load_of_an_unseeded_pipeline_draws_its_own_seed():
    saved = build(fn.random.uniform, 4, seed=None).serialize()
    again = Pipeline.deserialize(saved).serialize()
    late = Pipeline(4)
    late.deserialize_and_build(saved)
    loads = [Pipeline.deserialize(data) for data in (saved, saved, again, again)]
    assert len({tuple(first_values(pipeline)) for pipeline in [*loads, late]}) == 5
    assert again == saved == late.serialize()
    seeded = Pipeline.deserialize(saved, seed=0).serialize()
    assert first_values(Pipeline.deserialize(seeded)) == first_values(
        build(fn.random.uniform, 4, seed=0)
    )


def test_dalis_unseeded_pipeline_stays_unseeded(dali_python):
    script = """
import sys
from nvidia.dali import fn, pipeline_def
for seed in {}, {"seed": -1}, {"seed": 0}:
    make = pipeline_def(lambda: fn.random.uniform(), batch_size=4, num_threads=1, device_id=None)
    print(make(**seed).serialize().hex())
"""
    lines = subprocess.check_output([dali_python, "-c", script], text=True).split()
    loads = [
        [first_values(Pipeline.deserialize(bytes.fromhex(line))) for _ in range(2)]
        for line in lines
    ]
    assert [first == second for first, second in loads] == [False, False, True]


def test_a_pipeline_that_was_saved_for_the_cpu_stays_there():
    saved = build(lambda: fn.random.uniform().gpu(), 2, device_id="cpu").serialize()
    assert json.loads(saved)["options"]["gpu"] == -3
    loaded = Pipeline.deserialize(saved)
    assert (loaded.device_id, type(loaded.run()[0]).__name__) == (None, "TensorListCPU")
    assert loaded.serialize() == saved
    assert Pipeline.deserialize(saved, device_id=0).run()[0].device_id() == 0


def test_always_skipping_survives_a_load():
    saved = (
        build(fn.random.uniform, 2, on_error="skip")
        .serialize()
        .replace(b'"skip"', b'"always skip"')
    )
    assert Pipeline.deserialize(saved).serialize() == saved


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(RuntimeError, match="huge: it is over the limit of 1024 MiB"):
        Pipeline.deserialize(filename=tmp_path / "huge")
