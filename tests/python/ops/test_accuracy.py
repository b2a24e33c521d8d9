"""A pretrained model scores as well on Headrace's pixels as on torchvision's."""

import os

import pytest
from PIL import Image

from headrace import fn
from helpers import MEAN, STD, build


def test_resnet18(test_data):
    if os.environ.get("HEADRACE_TEST_DOWNLOADS") != "1":
        pytest.skip("downloads a model; set HEADRACE_TEST_DOWNLOADS=1")
    import timm
    import torch
    from torchvision.transforms import v2

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    listing = test_data / "photos/labels.txt"

    def validation():
        files, labels = fn.readers.file(file_list=listing)
        images = fn.resize(fn.decoders.image(files), resize_shorter=256)
        return fn.crop_mirror_normalize(images, crop=[224, 224], mean=MEAN, std=STD), labels

    @torch.inference_mode()
    def top_1(images, labels):
        classes = torch.cat([model(part).argmax(1) for part in images.split(25)])
        return 100 * (classes == labels.flatten()).float().mean().item()

    rows = [line.split() for line in listing.read_text().splitlines()]
    ours = top_1(
        *(torch.from_dlpack(batch.as_tensor()) for batch in build(validation, len(rows)).run())
    )

    steps = [v2.Resize(256), v2.CenterCrop(224), v2.PILToTensor(), v2.ToDtype(torch.float32)]
    transform = v2.Compose([*steps, v2.Normalize(MEAN, STD)])
    images = [transform(Image.open(listing.parent / path).convert("RGB")) for path, _ in rows]
    theirs = top_1(torch.stack(images), torch.tensor([int(label) for _, label in rows]))

    print(f"top-1: Headrace {ours:.1f}%, torchvision {theirs:.1f}%")
    assert theirs > 60
    assert abs(ours - theirs) <= 2
