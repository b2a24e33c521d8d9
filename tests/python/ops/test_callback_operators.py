"""`dl_tensor_python_function` and `dump_image`."""

import numpy as np
import pytest
from PIL import Image

from headrace import fn
from headrace.experimental import dynamic as ndd
from helpers import apply, assert_same, picture

IMAGES = [picture(9, 13), picture(20, 7)]


@pytest.mark.parametrize("per_batch", [False, True])
def test_a_function_gets_and_gives_capsules(per_batch):
    dlpack = pytest.importorskip("torch.utils.dlpack")

    def invert(capsule):
        assert type(capsule).__name__ == "PyCapsule"
        return dlpack.to_dlpack(255 - dlpack.from_dlpack(capsule).flip(0))

    def graph(x):
        function = (lambda batch: [invert(sample) for sample in batch]) if per_batch else invert
        return fn.dl_tensor_python_function(x, function=function, batch_processing=per_batch)

    assert_same(apply(graph, IMAGES), [255 - image[::-1] for image in IMAGES])


def test_dumped_images_open_in_pillow(tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)
    gray = [image[..., :1].copy() for image in IMAGES]
    for images in (IMAGES, gray):
        assert_same(apply(lambda x: fn.dump_image(x, suffix="a"), images, device=device), images)
        files = [np.atleast_3d(Image.open(f"{i}-a-0.ppm")) for i in range(2)]
        assert_same(files, images)
    with pytest.raises(ValueError, match="dump_image: expected gray or RGB uint8"):
        apply(fn.dump_image, [np.float32(IMAGES[0])])


def test_dynamic_mode_dumps_at_once(tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)
    batch = ndd.dump_image(ndd.batch(IMAGES, device=device), suffix="a")
    assert_same([np.asarray(Image.open(f"{i}-a-0.ppm")) for i in range(2)], IMAGES)
    assert_same(list(map(np.asarray, batch.cpu())), IMAGES)
    assert ndd.dump_image(IMAGES[1]).shape == IMAGES[1].shape
    assert_same([np.asarray(Image.open("0--0.ppm"))], IMAGES[1:])
