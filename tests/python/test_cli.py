import re

import numpy as np
import pytest
from PIL import Image

import headrace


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
