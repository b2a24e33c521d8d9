import re
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import headrace
from headrace._cli import main


def test_info(python):
    output = python("-m", "headrace", "info", env={"HEADRACE_SIMD": "scalar"}).stdout
    for expected in [headrace.__version__, "libjpeg-turbo", "libpng", "SIMD +scalar", "GPUs +0: "]:
        assert re.search(expected, output)


@pytest.mark.parametrize("own_images", [True, False])
def test_demo(python, tmp_path, image_folder, own_images):
    folder = [] if own_images else [image_folder]
    output = python("-m", "headrace", "demo", *folder, "--batches=2", "--batch-size=10").stdout
    assert re.search(r"Device: .+\nSpeed: +[\d,]+ images a second", output)
    with Image.open(tmp_path / "headrace-demo.png") as sheet:
        assert (sheet.format, sheet.size) == ("PNG", (8 * 224, 2 * 224))
        assert np.asarray(sheet)[:224].std() > 20


def test_demo_reports_a_bad_folder_in_one_line(python):
    errors = python("-m", "headrace", "demo", "absent", status=1).stderr
    assert re.fullmatch(r"headrace: .*cannot list absent: No such file or directory\n", errors)


def test_pytorch_is_optional(python):
    script = "import sys, headrace, headrace.plugin.base_iterator; print('torch' in sys.modules)"
    assert python("-c", script).stdout == "False\n"


MARKED = """from headrace import fn, pipeline_def, types
from headrace.plugin.triton import autoserialize
@autoserialize
"""
CAST = MARKED + "@pipeline_def(batch_size=1)\ndef graph():\n    return fn.cast({}, dtype=types.{})"
INPUT = "fn.external_source(name='x')"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in a fresh folder. Gives its status and its errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as exit:
            status = exit.code
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize("flag", ["--batch-size", "--batches"])
@pytest.mark.parametrize("value", ["0", "-1", "2.5", "²", "9" * 20, "9" * 5000], ids=len)
def test_a_bad_count_names_its_flag(command, flag, value):
    status, errors = command(f"demo {flag}={value}")
    assert status == 2
    assert re.search(f"argument {flag}: .* is not a whole number from 1 to", errors)


@pytest.mark.parametrize("line", ["save model.py saved", "run model.py"])
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("\nimport absent", ":2: ModuleNotFoundError: No module named 'absent'"),
        ("def (", ": SyntaxError: .*line 1"),
        ("import sys\nsys.exit(0)", r":2: it called exit\(0\) before its pipeline was saved"),
        (MARKED + "def graph():\n    raise SystemExit", r":5: it called exit\(None\)"),
        (MARKED + "def graph():\n    return 3", ": TypeError: .* gave 3, not a Pipeline"),
        (MARKED + "def graph(size):\n    pass", ": TypeError: .* argument: 'size'"),
        (CAST.format("fn.external_source(list)", "INT8"), ": TypeError: .* calls Python"),
    ],
)
def test_a_bad_script_is_named_in_one_line(command, line, script, message):
    Path("model.py").write_text(script)
    Path("saved").write_text("old")
    status, errors = command(line)
    assert (status, Path("saved").read_text()) == (1, "old")
    assert re.fullmatch(f"headrace: model.py{message}.*\n", errors)


@pytest.mark.parametrize(
    ("name", "dtype", "message"),
    [
        ("header.npy", "INT8", "header.npy cannot be read"),
        ("archive.npy", "INT8", "archive.npy cannot be read"),
        ("complex.npy", "INT8", "complex.npy: .* complex64"),
        ("deep.npy", "INT8", "deep.npy: .* at most 8 dimensions"),
        ("model.py", "BFLOAT16", "output0_00000.npy cannot hold bfloat16"),
    ],
)
def test_run_names_a_file_that_it_cannot_read_or_write(command, name, dtype, message):
    Path("model.py").write_text(CAST.format(INPUT, dtype))
    Path("header.npy").write_bytes(b"\x93NUMPY\1\0\4\0{'a(")
    with open("archive.npy", "wb") as file:
        np.savez(file, x=1)
    np.save("complex.npy", np.complex64([1]))
    np.save("deep.npy", np.zeros([1] * 10))
    status, errors = command(f"run model.py {name}")
    assert status == 1
    assert re.fullmatch(f"headrace: {message}.*\n", errors)


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("save model.py saved", "saved"),
        ("run model.py model.py", "output0_00000.npy"),
        ("demo {} --batches=1 --batch-size=1", "headrace-demo.png"),
        ("install-triton .", "headrace/libtriton_headrace.so"),
    ],
)
def test_a_failed_write_leaves_the_old_file(python, tmp_path, image_folder, line, output):
    (tmp_path / "model.py").write_text(CAST.format(INPUT, "INT8"))
    (tmp_path / output).parent.mkdir(exist_ok=True)
    (tmp_path / output).write_text("old")
    script = """
import resource, sys
from headrace._cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
sys.exit(main())
"""
    errors = python("-B", "-c", script, *line.format(image_folder).split(), status=1).stderr
    assert errors.endswith(f"File too large: '{output}'\n")
    assert (tmp_path / output).read_text() == "old"
