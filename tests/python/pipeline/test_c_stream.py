"""The C API on the caller's CUDA stream, which Python does not expose."""

import ctypes as c
import os

import pytest

from headrace import fn
from helpers import build

ON_GPU, INT32 = 2, 6


class Options(c.Structure):
    _fields_ = (("size", c.c_size_t), ("others", c.c_uint64 * 7), ("stream", c.c_void_p))


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("source", c.c_char_p),
        ("dtype", c.c_int),
        ("ndim", c.c_int),
        ("shape", c.c_int64 * 8),
        ("layout", c.c_char * 9),
    )


def test_work_is_queued_on_the_callers_stream(real_gpu):
    if "HEADRACE_LIBRARY" not in os.environ:
        pytest.skip("HEADRACE_LIBRARY does not name libheadrace.so")
    torch = pytest.importorskip("torch")
    library = c.CDLL(os.environ["HEADRACE_LIBRARY"])

    def call(name, *arguments):
        function = getattr(library, name)
        function.restype = c.c_void_p
        return function(*arguments)

    saved = build(lambda: fn.external_source(name="x", device="gpu") + 1, 2).serialize()
    stream, options = torch.cuda.Stream(), Options(c.sizeof(Options))
    graph, pipeline, batch = c.c_void_p(), c.c_void_p(), c.c_void_p()
    size = c.c_size_t(len(saved))
    assert not call("hr_graph_load", saved, size, c.byref(graph), c.byref(options))
    options.stream = stream.cuda_stream
    assert not call("hr_pipeline_create", graph, c.byref(options), c.byref(pipeline))
    values = torch.zeros(1 << 24, dtype=torch.int32, device="cuda")
    sample = c.byref(Tensor(values.data_ptr(), None, INT32, 1, (len(values),)))
    torch.cuda.synchronize()
    for value in range(1, 6):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)
            values.fill_(value)
            handle = c.c_void_p(stream.cuda_stream)
            assert not call("hr_pipeline_feed", pipeline, b"x", sample, 1, ON_GPU, handle)
            assert not call("hr_pipeline_run", pipeline, c.byref(batch))
            data = Tensor.from_address(call("hr_batch_samples", batch)).data
            interface = {"data": (data, False), "shape": (len(values),), "typestr": "<i4"}
            output = type("Output", (), {"__cuda_array_interface__": interface | {"version": 2}})
            assert (torch.as_tensor(output(), device="cuda") == value + 1).all()
        call("hr_batch_release", batch)
    call("hr_pipeline_destroy", pipeline)
    call("hr_graph_destroy", graph)
