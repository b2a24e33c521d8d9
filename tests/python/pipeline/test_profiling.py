import json
import shutil
import subprocess
import time

import numpy as np
import pytest

from headrace import fn
from helpers import SUPPORT, build, encode, picture, training


def profile_of(graph, consume=lambda outputs: None, batch_size=4, **options):
    pipeline = build(graph, batch_size, **options)
    for _ in range(2):
        pipeline.profile(reset=True)
        for _ in range(8):
            consume(pipeline.run())
    return pipeline.profile()


def test_statistics_cover_every_operator(image_folder, decoder):
    pipeline = build(lambda: training(image_folder, decoder), 4)
    pipeline.run()
    statistics = pipeline.executor_statistics()
    assert list(statistics) == [
        "reader",
        "decoders.image_random_crop",
        "resize",
        "random.coin_flip",
        "crop_mirror_normalize",
    ]
    assert all(row["calls"] >= 1 and row["host_time"] > 0 for row in statistics.values())
    last = statistics["crop_mirror_normalize"]
    assert last["fused"] == statistics["resize"]["fused"] == ["resize", "crop_mirror_normalize"]
    assert (last["device"], last["gpu_time"] > 0) == (
        ("cpu", False) if decoder == "cpu" else ("gpu", True)
    )
    assert (
        last["real_memory_size"] == [4 * last["max_real_memory_size"][0]] == [4 * 3 * 224 * 224 * 4]
    )
    assert last["reserved_memory_size"] >= last["real_memory_size"]


# In these, one part is slower than the rest by a factor that no scheduler would make up.


def test_the_limit_can_be_reading(tmp_path):
    (tmp_path / "large").write_bytes(bytes(8 << 20))
    assert profile_of(lambda: fn.readers.file(files=[tmp_path / "large"])[1]).limit == "reading"


def test_the_limit_can_be_decoding(tmp_path, decoder):
    (tmp_path / "large.jpg").write_bytes(encode(picture(900, 900), progressive=True))
    profile = profile_of(
        lambda: fn.decoders.image(fn.readers.file(file_root=tmp_path)[0], device=decoder)
    )
    assert profile.verdict.startswith("The limit is decoding: ")


def test_the_limit_can_be_python():
    def slow(*arguments):
        time.sleep(0.02)
        return np.zeros(1)

    assert profile_of(lambda: fn.external_source(lambda: slow())).limit == "a Python source"
    assert (
        profile_of(lambda: fn.python_function(function=slow), batch_size=1).limit
        == "a Python function"
    )
    assert profile_of(fn.random.coin_flip, slow).limit == "the consumer"


def test_the_limit_can_be_a_copy():
    (large,) = build(lambda: fn.external_source(name="x").gpu(), 4).run(x=np.zeros((4, 1 << 21)))

    def source():
        return fn.external_source(lambda: large, device="gpu")

    assert profile_of(source, lambda outputs: outputs[0].as_cpu()).limit == "a copy"
    assert profile_of(lambda: source().cpu()).limit == "a copy"


def test_names_stay_text_in_traces_and_drawings(tmp_path):
    name = 'a "quoted" \\N name\n&amp; } -> {'
    pipeline = build(lambda: fn.random.coin_flip(name=name, device="gpu").cpu(), 1)
    pipeline.run()
    pipeline.profile(trace=tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["ph"] == "M"}
    assert {"lane 0", "GPU stream 0"} <= {tracks[e["tid"]] for e in events if e["name"] == name}

    if not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    pipeline.save_graph_to_dot_file(tmp_path / "plan.dot", show_tensors=True, use_colors=True)
    drawing = json.loads(subprocess.check_output(["dot", "-Tjson", tmp_path / "plan.dot"]))
    texts = [[op["text"] for op in node["_ldraw_"] if "text" in op] for node in drawing["objects"]]
    assert texts == [[*name.split("\n"), "gpu"], ["to_cpu", "copy"], ["output 0"]]


@pytest.mark.parametrize("debug", [False, True])
def test_every_operator_has_an_nvtx_range(python, tmp_path, image_folder, debug):
    if not shutil.which("nvcc"):
        pytest.skip("NVTX comes with the CUDA toolkit")
    here, recorder = SUPPORT, tmp_path / "recorder.so"
    subprocess.run(["cc", "-shared", "-fPIC", here / "nvtx_recorder.c", "-o", recorder], check=True)
    script = f"""
import sys
sys.path.insert(0, {str(here)!r})
from helpers import training
from headrace import pipeline_def
pipeline_def(training, batch_size=2, debug={debug})({str(image_folder)!r}, "mixed").run()
"""
    lines = python("-c", script, env={"NVTX_INJECTION64_PATH": str(recorder)}).stdout.splitlines()
    assert {line.removeprefix("range: ").partition("]")[0] for line in lines} >= {
        "readers.file [cpu",
        "decoders.image_random_crop [mixed",
        "resize [gpu",
        "random.coin_flip [cpu",
        "crop_mirror_normalize [gpu",
    }
