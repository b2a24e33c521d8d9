"""What the loader does to batches of any structure, and to data sets at the edge."""

import collections
import dataclasses
import types

import numpy as np
import pytest
from PIL import Image

from numbered import numbered_folder

torch = pytest.importorskip("torch")
vision = pytest.importorskip("torchvision")

from headrace.plugin.pytorch import DataLoader  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Headrace. .* were accelerated")

IMAGE, DEPTH, POINTS = (
    torch.zeros(2, 3, 4, 4),
    torch.full((2, 1, 4, 4), 1001.5),
    torch.full((2, 3, 4, 4), 1001.5),
)
Pair = collections.namedtuple("Pair", ["depth", "image"])


@dataclasses.dataclass(frozen=True)
class Frozen:
    depth: torch.Tensor
    image: torch.Tensor


class WithOwnMove:
    def __init__(self, tensor):
        self.tensor = tensor

    def to(self, device):
        return WithOwnMove(self.tensor.to(device))


def tensors_in(batch):
    if isinstance(batch, torch.Tensor):
        return [batch]
    is_mapping = isinstance(batch, collections.abc.Mapping)
    is_sequence = isinstance(batch, collections.abc.Sequence)
    items = batch.values() if is_mapping else batch if is_sequence else vars(batch).values()
    return [tensor for item in items for tensor in tensors_in(item)]


def loaded(batch, **options):
    return next(iter(DataLoader([0], collate_fn=lambda _: batch, **options)))


BATCHES = [
    IMAGE,
    [IMAGE, DEPTH],
    (IMAGE, POINTS),
    [[IMAGE, IMAGE], POINTS],
    [IMAGE, IMAGE, DEPTH],
    [IMAGE, {"image_depth": DEPTH, "points": POINTS}],
    {"depth": DEPTH, "pixel_values": IMAGE, "points": POINTS},
    {"left": IMAGE, "flow": POINTS},
    collections.UserDict(depth_image=DEPTH, images=[IMAGE, IMAGE]),
    collections.OrderedDict(y=POINTS, x=IMAGE),
    collections.deque([IMAGE, DEPTH]),
    types.MappingProxyType({"image": IMAGE, "target": POINTS}),
    types.SimpleNamespace(depth=DEPTH, image=IMAGE),
    Pair(DEPTH, IMAGE),
    Frozen(DEPTH, IMAGE),
]


@pytest.mark.parametrize("batch", BATCHES, ids=range(len(BATCHES)))
def test_only_images_change_type(batch):
    result = loaded(batch, dtype=torch.bfloat16)
    assert type(result) is type(batch)
    for before, after in zip(tensors_in(batch), tensors_in(result), strict=True):
        assert after.dtype == (torch.bfloat16 if before is IMAGE else torch.float32)
        assert torch.equal(after.float(), before)


@pytest.mark.parametrize("batch", [*BATCHES, [WithOwnMove(IMAGE)]], ids=range(len(BATCHES) + 1))
def test_every_container_moves(batch):
    assert {tensor.device.type for tensor in tensors_in(loaded(batch, device="meta"))} == {"meta"}
    assert {tensor.device.type for tensor in tensors_in(batch)} == {"cpu"}


def test_a_compiled_loaders_targets_keep_their_precision(tmp_path):
    data = vision.datasets.ImageFolder(
        numbered_folder(tmp_path, 2), vision.transforms.ToTensor(), lambda _: POINTS[0]
    )
    images, targets = next(iter(DataLoader(data, 2, dtype=torch.bfloat16)))
    assert (images.dtype, targets.dtype) == (torch.bfloat16, torch.float32)


@pytest.mark.parametrize("workers", [0, 1])
def test_the_epoch_goes_on_after_an_error_in_pytorchs_loader(workers):
    def collate(samples):
        return 6 // samples[0]

    loader = DataLoader([1, 0, 2, 3], collate_fn=collate, num_workers=workers)
    batches = iter(loader)
    assert next(batches) == 6
    with pytest.raises(ZeroDivisionError):
        next(batches)
    state = loader.state_dict()
    assert list(batches) == [3, 2]
    loader.load_state_dict(state)
    assert list(loader) == [3, 2]


def test_an_empty_subset_has_no_batches(tmp_path):
    data = vision.datasets.ImageFolder(numbered_folder(tmp_path, 2), vision.transforms.ToTensor())
    loader = DataLoader(torch.utils.data.Subset(data, []), 4)
    assert list(loader) == []
    loader.load_state_dict(loader.state_dict())
    assert list(loader) == list(DataLoader(data, 4, sampler=[], on_error="skip")) == []


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_an_image_is_turned_only_where_pillow_turns_it(tmp_path, orientation, suffix):
    (tmp_path / "a").mkdir()
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(np.arange(72, dtype=np.uint8).reshape(4, 6, 3)).save(
        tmp_path / f"a/0.{suffix}", exif=exif
    )
    data = vision.datasets.ImageFolder(tmp_path, vision.transforms.PILToTensor())
    assert torch.equal(next(iter(DataLoader(data, 1)))[0][0], data[0][0])
