"""Names, stubs and the generated reference."""

import ctypes
import subprocess
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import headrace
from headrace import fn, ops, types
from headrace._graph import lacking
from helpers import apply, build, picture

ROOT = Path(__file__).parents[3]


def test_old_and_experimental_names_are_the_same_operators():
    assert fn.experimental.resize is fn.resize
    assert fn.experimental.decoders.image is fn.image_decoder is fn.decoders.image
    assert (fn.coin_flip, fn.file_reader) == (fn.random.coin_flip, fn.readers.file)


def test_operator_objects_work_outside_any_pipeline():
    flip = ops.Compose([ops.Flip(vertical=1, horizontal=0), ops.Cast(dtype=types.INT16)])
    seeded = ops.random.Uniform(seed=4)
    image = picture(4, 5)
    np.testing.assert_array_equal(
        apply(flip, [image])[0], image[::-1].astype(np.int16), strict=True
    )
    first, second = build(lambda: (seeded(), seeded()), 3).run()
    assert first.as_array().tolist() == second.as_array().tolist()
    with pytest.raises(ValueError, match="`seed` was given to the constructor too"):
        seeded(seed=5)


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (
            lambda: fn.resise,
            AttributeError,
            "does not have headrace.fn.resise; did you mean `resize`",
        ),
        (lambda: ops.TensorSubscript, AttributeError, "not have headrace.ops.TensorSubscript"),
        (lambda: fn.external_source(paralel=True), KeyError, "did you mean `parallel`"),
    ],
)
def test_what_is_missing_is_named(use, error, message):
    with pytest.raises(error, match=message):
        use()


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.gaussian_blur(x, window_size=4), "use 3 or 5, not 4"),
        (lambda x: fn.gaussian_blur(x), "give a `sigma` or a `window_size`"),
        (lambda x: fn.color_twist(x[:, :, :1]), "expected 3 channels"),
        (lambda x: x[9], "index 9 is outside axis 0"),
        (lambda x: x[0, 0, 0, 0], "4 subscripts for 3 dimension"),
        (lambda x: x + x[:2], "extents 4 and 2 on axis 0 do not broadcast"),
        (lambda x: (x > 1) + (x > 2), "not only bools"),
        (lambda x: fn.cast(x, dtype=types.FLOAT16) * 2.0, "does not take float16"),
        (lambda x: fn.reshape(x, shape=[7, -1]), "does not hold the sample's 60 elements"),
        (lambda x: fn.transpose(x, perm=[0, 0, 1]), "each of the sample's 3 dimensions once"),
        (lambda x: fn.cat(x, x[:, :2]), "differ in shape outside axis 0"),
        (lambda x: fn.normalize(x, batch=True, axes=[2]), "samples must agree"),
        (lambda x: fn.normalize(x, mean=np.ones(3)), "tensor of the input's rank"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_run_time_errors_point_at_the_line(device, graph, message):
    with pytest.raises(RuntimeError, match=rf"test_surface\.py:\d+\): .*{message}"):
        apply(graph, [picture(4, 5), picture(6, 5)], device=device)


def test_declared_outputs_are_checked():
    assert len(build(fn.random.uniform, 1, output_dtype=types.FLOAT, output_ndim=[0]).run()) == 1
    with pytest.raises(RuntimeError, match="output 0 has 0, but `output_ndim` says 2"):
        build(fn.random.uniform, 1, output_ndim=2).run()


def test_tensors_can_be_squeezed_and_copied_out(device):
    data = np.arange(6, dtype=np.int16).reshape(2, 1, 3)
    (batch,) = build(lambda: fn.external_source(name="x", device=device, layout="HW"), 2).run(
        x=data
    )
    sample, copy = batch[1], np.zeros_like(data)
    assert (sample.squeeze(), sample.shape(), sample.get_property("layout")) == (True, [3], "W")
    batch.copy_to_external(ctypes.c_void_p(copy.ctypes.data))
    np.testing.assert_array_equal(copy, data)


def test_the_stubs_check_a_script(python, tmp_path):
    pytest.importorskip("mypy")
    assert (Path(headrace.__file__).parent / "fn/__init__.pyi").exists()
    (tmp_path / "script.py").write_text(
        "from headrace import fn, ops\n"
        "files, labels = fn.readers.file(file_root='x')\n"
        "ops.decoders.Image(device='mixed')(files).gpu() + fn.external_source(name='x')\n"
        "fn.resize(files, sise=3)\n"
    )
    errors = [
        line
        for line in python("-m", "mypy", "script.py", status=1).stdout.splitlines()
        if "error:" in line
    ]
    assert len(errors) == 1
    assert errors[0].startswith('script.py:4: error: Unexpected keyword argument "sise"')


def test_the_operator_reference_is_current(python, tmp_path):
    python(ROOT / "python/generate_reference.py", "manual", ".")
    for page in ("operators.md", "coverage.md"):
        assert (tmp_path / page).read_text() == (ROOT / "docs" / page).read_text()


LIST_DALIS_OPERATORS = """
import inspect
from nvidia.dali import fn

def walk(module, prefix):
    for name, value in vars(module).items():
        if inspect.ismodule(value) and value.__name__.startswith(module.__name__ + "."):
            walk(value, f"{prefix}{name}.")
        elif hasattr(value, "_schema_name"):
            print(prefix + name)

walk(fn, "")
"""


def test_each_of_dalis_operators_exists_or_is_named_as_missing(dali_python):
    listing = subprocess.check_output([dali_python, "-c", LIST_DALIS_OPERATORS], text=True).split()
    names = [name for name in listing if "hidden" not in name and "._" not in f".{name}"]
    table = (ROOT / "docs/coverage.md").read_text()
    assert len(names) > 150
    for name in names:
        if name in lacking.AREAS:
            with pytest.raises(AttributeError, match=rf"does not have headrace\.fn\.{name}\b"):
                attrgetter(name)(fn)
        else:
            assert callable(attrgetter(name)(fn))
        assert f"`fn.{name}`" in table
