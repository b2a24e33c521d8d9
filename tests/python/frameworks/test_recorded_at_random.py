"""Whatever a data set does, recorded or not, its batches are those of PyTorch's loader."""

import random

import pytest
from PIL import Image

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")

from torchvision import transforms as v1  # noqa: E402
from torchvision import tv_tensors  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

from recording import Photos, compare  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Headrace", "ignore::UserWarning")
ARGUMENTS = {
    "CenterCrop": [30],
    "ColorJitter": [0.4, 0.4, 0.4, 0.2],
    "FiveCrop": [20],
    "GaussianBlur": [5],
    "JPEG": [(20, 90)],
    "Normalize": [[0.5], [0.25]],
    "Pad": [(3, -2, 5, 0), 9],
    "RandomAdjustSharpness": [2],
    "RandomAffine": [30, (0.2, 0.2)],
    "RandomCrop": [60, 4, True],
    "RandomPosterize": [3],
    "RandomResize": [20, 50],
    "RandomResizedCrop": [33],
    "RandomRotation": [30],
    "RandomShortestSize": [[25, 35]],
    "RandomSolarize": [0.5],
    "Resize": [37],
    "ScaleJitter": [(40, 40)],
    "TenCrop": [20],
    "ToDtype": [torch.float16, True],
}
INPUTS = {
    "PIL": lambda image: image,
    "gray": lambda image: image.convert("L"),
    "bytes": v1.PILToTensor(),
    "floats": v1.ToTensor(),
    "Image": v2.ToImage(),
    "Mask": lambda image: tv_tensors.Mask(v1.PILToTensor()(image.convert("L"))[0]),
    "Video": lambda i: tv_tensors.Video(torch.stack([v2.ToImage()(i.rotate(n)) for n in (0, 9)])),
}


@pytest.fixture(scope="module")
def paths(image_folder):
    return sorted(image_folder.rglob("*.jpg"))[:4]


def outcome(work, item):
    try:
        return work(item)
    except Exception as error:
        return type(error).__name__


def transforms_of(module):
    for name, kind in sorted(vars(module).items()):
        if isinstance(kind, type) and kind.__module__.startswith("torchvision.transforms"):
            transform = outcome(lambda made: made(*ARGUMENTS.get(made.__name__, ())), kind)
            if callable(transform) and name != "Transform":
                yield transform


def in_levels(item):
    """So that one tolerance serves every type."""
    if isinstance(item, tuple):
        return [*map(in_levels, item)]
    if isinstance(item, Image.Image):
        return v1.PILToTensor()(item)
    is_float = isinstance(item, torch.Tensor) and item.is_floating_point()
    return (type(item).__name__ == "Mask", item.float() * 255 if is_float else item)


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("module", [v1, v2], ids=["v1", "v2"])
def test_every_transform_of_torchvision(paths, device, module, kind):
    transforms = list(transforms_of(module))
    assert len(transforms) > 30

    def views(image):
        small = image.resize((52, 44))
        return {str(t): in_levels(outcome(t, INPUTS[kind](small.copy()))) for t in transforms}

    tolerance = 0 if kind == "Mask" else 1
    compare(Photos(paths, views), device, tolerance, share=None, collate_fn=list)


def window(tensor):
    def part(extent):
        start = random.randrange(extent)
        return slice(start, random.randint(start + 1, extent), random.choice([1, 1, 1, 2]))

    return tensor[
        (..., *(part(n) if random.random() < 0.6 else slice(None) for n in tensor.shape[-2:]))
    ]


def axis(tensor):
    return random.randrange(tensor.ndim)


def per_channel(tensor):
    return torch.randint(1, 4, (3, 1, 1)).to(tensor.dtype)


# They keep to whole numbers, so that no device rounds differently.
OPERATIONS = [
    window,
    lambda x: x[None],
    lambda x: x[0],
    lambda x: x.select(axis(x), 0),
    lambda x: x.transpose(axis(x), axis(x)),
    lambda x: x.flip(axis(x)),
    lambda x: x.roll(1, axis(x)),
    lambda x: x.reshape(-1, *x.shape[-2:]).clone(),  # whether it is a view depends on the strides
    lambda x: x[..., :1, :, :].expand(*x.shape[:-3], 3, -1, -1),
    lambda x: x.clone(),
    lambda x: x.contiguous().clone(),
    lambda x: x.detach(),
    lambda x: x.to(random.choice([torch.float32, torch.float64, torch.int32])),
    lambda x: x + per_channel(x),
    lambda x: x.clamp(30, 200),
    lambda x: x.sub_(1).abs_(),
    lambda x: x.add_(per_channel(x)),
    lambda x: x.fill_(7),
    lambda x: x.copy_(torch.randint(9, x.shape[-1:])),
    lambda x: x.copy_(x.flip(-1)),
    lambda x: x.unsqueeze_(0),
    lambda x: x + x.flip(-2),
    lambda x: torch.stack([x, x + 1, torch.ones_like(x)]),
    lambda x: torch.cat([x, x], axis(x)),
    lambda x: torch.nn.functional.pad(x, (1, 0, 2, 1), value=random.choice([0, 300])),
    lambda x: (x.numpy(), x)[1],
]


def test_views_and_changes_in_place(paths, device):
    def play(image):
        tensors = [v1.PILToTensor()(image.resize((9, 7))).float() for _ in range(2)]
        for operation in random.choices(OPERATIONS, k=random.randint(1, 9)):
            result = outcome(operation, random.choice(tensors[-3:]))
            tensors += [result] * isinstance(result, torch.Tensor)
        return tensors

    compare(Photos(paths, play), device, share=None, collate_fn=list, epochs=150)
