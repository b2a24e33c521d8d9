"""The Triton backend, in a real server."""

import concurrent.futures
import os
import random
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

from conftest import REAL_GPU
from headrace import fn, types
from helpers import SUPPORT, arrays, build, encode, gpu_used, picture

PROGRAM = os.environ.get("HEADRACE_TRITON_SERVER")
if not PROGRAM:
    pytest.skip("HEADRACE_TRITON_SERVER does not name tritonserver", allow_module_level=True)

from tritonclient.utils import np_to_triton_dtype  # noqa: E402

from triton_server import PROTOCOLS, InferenceServerException, Server, infer  # noqa: E402

EXAMPLE = Path(__file__).parents[3] / "examples/model_repository/preprocess"
FROM_DALI = (Path(__file__).parents[2] / "fixtures/pipeline-dali-1.53.dali").read_bytes()
preprocess = runpy.run_path(str(EXAMPLE / "1/dali.py"))["preprocess"]
BACKEND = 'backend: "headrace"\n'
SIZE = np.float32([[16, 20, 1.5]])
FILES = [np.frombuffer(encode(picture(60 + i, 90 - i, seed=i)), np.uint8) for i in range(8)]
PIXELS = arrays(preprocess(device_id="auto").run(IMAGE=FILES, SIZE=[SIZE[0]] * 8)[0])
CONSTANT = build(fn.random.coin_flip, 1, output_dtype=types.INT32, output_ndim=0).serialize()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(PROGRAM, tmp_path_factory.mktemp("triton"))
    try:
        script = {"dali.py": (EXAMPLE / "1/dali.py").read_bytes()}
        server.load("preprocess", (EXAMPLE / "config.pbtxt").read_text(), script)
        yield server
    finally:
        server.stop()


@pytest.fixture(params=["CPU", "GPU"])
def kind(request):
    if request.param == "GPU" and not REAL_GPU:
        pytest.skip("needs a real GPU")
    return request.param


def gpu_mib():
    return gpu_used() / 2**20 if REAL_GPU else 0


def check_pixels(client, model, index=0):
    outputs = infer(client, model, IMAGE=FILES[index][None], SIZE=SIZE)
    np.testing.assert_array_equal(outputs("PIXELS"), PIXELS[index][None], strict=True)
    np.testing.assert_array_equal(outputs("OUTPUT_1"), SIZE, strict=True)


def doubling(**declared):
    pipeline = build(lambda: fn.external_source(name="X", **declared) * np.int32(2), 4)
    return {"model.dali": pipeline.serialize()}


def ports(input_dims, output_dims):
    return f"""input {{ name: "X" data_type: TYPE_INT32 dims: {input_dims} }}
        output {{ name: "Y" data_type: TYPE_INT32 dims: {output_dims} }}\n"""


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_outputs_equal_those_in_process(server, protocol):
    with server.client(protocol) as client:
        for index in range(len(FILES)):
            check_pixels(client, "preprocess", index)


def test_the_configuration_is_completed(server):
    with server.client("http") as client:
        config = client.get_model_config("preprocess")
    found = [(p["name"], p["data_type"], p["dims"]) for p in config["input"] + config["output"]]
    assert found == [
        ("IMAGE", "TYPE_UINT8", [-1]),
        ("SIZE", "TYPE_FP32", [-1]),
        ("PIXELS", "TYPE_FP32", [-1, -1, -1]),
        ("OUTPUT_1", "TYPE_FP32", [-1]),
    ]
    assert config["max_batch_size"] == 32


def test_the_outputs_of_one_node_are_numbered_as_in_dali(server):
    def graph():
        image = fn.external_source(name="X", dtype=types.UINT8, layout="HWC")
        anchor, shape = fn.random_crop_generator(image.shape(), name="window")
        return shape.gpu(), anchor

    pipeline = build(graph, 4, output_dtype=[types.INT64] * 2, output_ndim=[1, 1])
    server.load("numbered", BACKEND, {"model.dali": pipeline.serialize()})
    outputs = server.control.get_model_metadata("numbered").outputs
    assert [output.name for output in outputs] == ["window[1]", "window[0]"]


def test_bad_images_fail_only_their_own_requests(server):
    server.load("busy", BACKEND, {"model.dali": preprocess().serialize()})

    def send(seed, count):
        client, draw, bad = server.client([*PROTOCOLS][seed % 2]), random.Random(seed), 0
        for _ in range(count):
            index = draw.randrange(len(FILES))
            if draw.random() >= 0.05:
                check_pixels(client, "busy", index)
                continue
            file, bad = draw.choice([FILES[index][:-700], FILES[index][9:]]), bad + 1
            with pytest.raises(InferenceServerException, match=r"decoders\.image"):
                infer(client, "busy", IMAGE=file[None], SIZE=SIZE)
        client.close()
        return bad

    with concurrent.futures.ThreadPoolExecutor(8) as clients:
        bad = sum(clients.map(send, range(8), [250] * 8))
        before, on_gpu = server.resident_mib(), gpu_mib()
        bad += sum(clients.map(send, range(8, 16), [1000] * 8))
    print(f"{bad} bad; resident {before:.0f} MiB, then {server.resident_mib():.0f}")
    print(f"on the GPU {on_gpu:.0f} MiB, then {gpu_mib():.0f}")
    assert server.resident_mib() < before + 16
    assert gpu_mib() < on_gpu + 16
    (counts,) = server.control.get_inference_statistics("busy").model_stats
    assert 400 < bad == counts.inference_stats.fail.count
    assert counts.inference_stats.success.count == 10_000 - bad
    assert counts.execution_count < counts.inference_count  # so ragged requests shared batches


def test_a_repository_made_for_dali_is_served(server, kind):
    config = f"""max_batch_size: 8 default_model_filename: "graph.bin"
        input [{{ name: "IMAGE" data_type: TYPE_UINT8 dims: -1 allow_ragged_batch: true }},
               {{ name: "SIZE" data_type: TYPE_FP32 dims: 3 }}]
        output [{{ name: "A" data_type: TYPE_FP32 dims: [3, -1, -1] }},
                {{ name: "B" data_type: TYPE_FP32 dims: 3 }}]
        instance_group {{ kind: KIND_{kind} count: 2 }}
        parameters {{ key: "release_after_unload" value {{ string_value: "true" }} }}"""
    server.load(kind, BACKEND + config, {"graph.bin": FROM_DALI})
    padded = np.stack([np.pad(file, (0, 9000 - len(file))) for file in FILES[:3]])
    pixels = infer(server.control, kind, IMAGE=padded, SIZE=SIZE.repeat(3, 0))("A")
    np.testing.assert_allclose(pixels / 58, PIXELS[:3], atol=1e-5)
    with pytest.raises(InferenceServerException, match="shape"):
        infer(server.control, kind, IMAGE=padded[:2], SIZE=np.float32([[8, 8, 1], [9, 9, 1]]))


@pytest.mark.parametrize(
    ("name", "config", "file"),
    [
        ("script.headrace", None, "dali.py"),
        ("saved.headrace", None, "model.dali"),
        ("own.headrace", None, "model.headrace"),
        ("fallback", BACKEND + 'default_model_filename: "model.dali"', "dali.py"),
    ],
    ids=range(4),
)
def test_the_pipeline_is_found_where_dalis_backend_finds_it(server, name, config, file):
    data = (EXAMPLE / "1/dali.py").read_bytes() if file == "dali.py" else preprocess().serialize()
    server.load(name, config, {file: data})
    check_pixels(server.control, name)


def test_a_server_that_completes_nothing(tmp_path):
    server = Server(PROGRAM, tmp_path, "--disable-auto-complete-config")
    try:
        server.load("full", BACKEND + "max_batch_size: 4\n" + ports([2], [2]), doubling())
        assert infer(server.control, "full", X=np.int32([[1, 2]]))("Y").tolist() == [[2, 4]]
        with pytest.raises(InferenceServerException, match="lacks the input X"):
            server.load("bare", BACKEND, doubling(dtype=types.INT32, ndim=1))
    finally:
        server.stop()


def test_a_scalar_is_sent_as_one_element(server):
    def graph():
        return fn.external_source(name="X", dtype=types.INT32, ndim=0) + 1

    pipeline = build(graph, 4, output_dtype=types.INT32, output_ndim=0)
    server.load("scalar", BACKEND, {"model.dali": pipeline.serialize()})
    found = infer(server.control, "scalar", X=np.int32([[1], [5]]))("OUTPUT_0")
    assert found.tolist() == [[2], [6]]


def test_requests_and_results_may_lie_on_the_gpu(server, real_gpu, kind):
    shared = pytest.importorskip("tritonclient.utils.cuda_shared_memory")
    config = BACKEND + f"instance_group {{ kind: KIND_{kind} }}"
    server.load(f"shared_{kind}", config, {"model.dali": preprocess().serialize()})
    inputs, outputs = {"IMAGE": FILES[2][None], "SIZE": SIZE}, {"PIXELS": PIXELS[2][None]}
    outputs["OUTPUT_1"] = SIZE
    grpc, regions, named = PROTOCOLS["grpc"], {}, {}
    for name, array in (inputs | outputs).items():
        regions[name] = shared.create_shared_memory_region(name, array.nbytes, 0)
        shared.set_shared_memory_region(regions[name], [array * (name in inputs)])
        handle = shared.get_raw_handle(regions[name])
        server.control.register_cuda_shared_memory(name, handle, 0, array.nbytes)
        named[name] = (
            grpc.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
            if name in inputs
            else grpc.InferRequestedOutput(name)
        )
        named[name].set_shared_memory(name, array.nbytes)
    server.control.infer(
        f"shared_{kind}", [named[n] for n in inputs], outputs=[named[n] for n in outputs]
    )
    server.control.unregister_cuda_shared_memory()
    for name, array in outputs.items():
        found = shared.get_contents_as_numpy(regions[name], array.dtype, array.shape)
        np.testing.assert_array_equal(found, array, strict=True)


def test_an_answer_does_not_wait_for_the_default_stream(real_gpu, tmp_path, monkeypatch):
    shim, busy = tmp_path / "busy.so", tmp_path / "busy"
    source = SUPPORT / "busy_stream.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", shim], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    monkeypatch.setenv("BUSY_FILE", str(busy))
    server = Server(PROGRAM, tmp_path)
    try:
        config = BACKEND + "instance_group { kind: KIND_GPU }"
        server.load("beside", config, {"model.dali": preprocess().serialize()})
        for _ in range(5):
            check_pixels(server.client("grpc"), "beside")
        busy.touch()
        server.wait_until(busy.read_text)
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            try:
                thread.submit(check_pixels, server.client("grpc"), "beside").result(timeout=15)
            finally:
                busy.unlink()
    finally:
        server.stop()


def test_the_instances_of_an_unseeded_model_have_their_own_seeds(server):
    def graph():
        return fn.external_source(name="x", dtype=types.FLOAT, ndim=1) + fn.random.uniform()

    saved = build(graph, 1, seed=None, output_dtype=types.FLOAT, output_ndim=1).serialize()
    config = BACKEND + "instance_group { kind: KIND_CPU count: 3 }"
    server.load("unseeded", config, {"model.dali": saved})
    client, zero = server.client("grpc"), np.zeros((1, 1), np.float32)
    assert len({infer(client, "unseeded", x=zero)("OUTPUT_0").item() for _ in range(12)}) == 12


def test_writing_the_device_changes_nothing(server, real_gpu):
    plans = []
    for device in (None, "gpu"):
        files = {"model.dali": preprocess(device).serialize()}
        server.load(f"on_{device}", BACKEND + "instance_group { kind: KIND_GPU }", files)
        check_pixels(server.control, f"on_{device}")
        found = re.search(
            rf'plan of on_{device}\w*:(.*?)"?\nI\d{{4}} ', server.log.read_text(), re.S
        )
        plans.append(found[1])
    assert plans[0] == plans[1]
    assert "gpu" in plans[0]


def test_without_batching_the_first_dimension_is_written_out(server):
    server.load("whole", BACKEND + "max_batch_size: 0\n" + ports([-1, 2], [-1, 2]), doubling())
    values = np.int32([[1, 2], [3, 4], [5, 6]])
    np.testing.assert_array_equal(infer(server.control, "whole", X=values)("Y"), values * 2)
    with pytest.raises(InferenceServerException, match="from 1 to 4 samples"):
        infer(server.control, "whole", X=values.repeat(2, 0))


def test_an_output_is_split_along_its_outer_axis(server):
    split = 'parameters { key: "split_along_outer_axis" value { string_value: "Z:Y" } }'
    config = BACKEND + "max_batch_size: 0\n" + ports([-1, 3, 2], [-1, 2]) + split
    server.load("split", config, doubling())
    values = np.arange(12, dtype=np.int32).reshape(2, 3, 2)
    found = infer(server.control, "split", X=values)("Y")
    np.testing.assert_array_equal(found, values.reshape(6, 2) * 2)


def test_an_ensemble_joins_models(server):
    """With a GPU, the data passes between each two kinds of instance."""
    files = {"model.dali": build(lambda: fn.external_source(name="X").gpu() * 2, 4).serialize()}
    server.load("any", BACKEND + ports([2], [2]), files)
    server.load("host", BACKEND + ports([2], [2]) + "instance_group { kind: KIND_CPU }", files)
    steps = ", ".join(
        f"""{{ model_name: "{model}" model_version: -1 input_map {{ key: "X" value: "{a}" }}
            output_map {{ key: "Y" value: "{b}" }} }}"""
        for model, a, b in zip(["any", "any", "host", "any"], "XABC", "ABCY", strict=True)
    )
    config = 'platform: "ensemble" max_batch_size: 4\n' + ports([2], [2])
    server.load("chain", config + f"ensemble_scheduling {{ step [{steps}] }}", {})
    assert infer(server.control, "chain", X=np.int32([[1, 2]]))("Y").tolist() == [[16, 32]]


def test_unloading_frees_the_memory(server, kind):
    def graph():
        large = fn.resize(fn.external_source(name="X").gpu(), size=[7000, 7000])
        return fn.resize(large, size=[2, 2])

    config = f"""input {{ name: "X" data_type: TYPE_UINT8 dims: [2, 2, 3] }}
        output {{ name: "Y" data_type: TYPE_UINT8 dims: [2, 2, 3] }}
        instance_group {{ kind: KIND_{kind} }}"""
    name, used_mib = f"large_{kind}", gpu_mib if kind == "GPU" else server.resident_mib
    before = used_mib()
    server.load(name, BACKEND + config, {"model.dali": build(graph, 1).serialize()})
    infer(server.control, name, X=np.ones((1, 2, 2, 3), np.uint8))
    assert used_mib() > before + 100
    server.control.unload_model(name)
    server.wait_until(lambda: used_mib() < before + 30)


@pytest.mark.parametrize(
    ("name", "config", "files", "message"),
    [
        ("empty", "", {}, "has no model.dali or dali.py"),
        ("cut", "", {"model.dali": FROM_DALI[:500]}, "model.dali.*damaged"),
        ("raising", "", {"dali.py": b"1 / 0"}, "(?s)script failed.*division by zero"),
        ("unmarked", "", {"dali.py": b""}, "one function with @autoserialize, not 0"),
        ("undeclared", "", doubling(), "X needs `data_type` and `dims`"),
        ("extra", ports([2], [2]) + 'input { name: "Z" }', doubling(), "source named Z"),
        ("unfed", "", {"model.dali": CONSTANT}, "no output depends on an input"),
        ("retyped", ports([2], [2]), doubling(dtype=types.INT8), "TYPE_INT32 in the conf"),
    ],
    ids=range(8),
)
def test_a_wrong_model_gets_its_reason(server, name, config, files, message):
    with pytest.raises(InferenceServerException, match=message):
        server.load(name, BACKEND + config, files)
    check_pixels(server.control, "preprocess")
