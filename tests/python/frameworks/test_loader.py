"""The DataLoader, beside PyTorch's."""

import copy
import itertools
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

from helpers import encode, picture

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")

from torch.utils import data  # noqa: E402
from torchvision import transforms as t  # noqa: E402
from torchvision.datasets import ImageFolder  # noqa: E402

from headrace.plugin.pytorch import DataLoader, Views, pil_to_tensor, to_tensor  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error:Headrace", "ignore:bad data")
PLAIN = t.Compose([t.CenterCrop(16), t.ToTensor()])
RANDOM = t.Compose([t.RandomResizedCrop(16), t.RandomHorizontalFlip(), t.ToTensor()])


def numbered(folder, transform=PLAIN):
    """Each sample's label is its index."""
    dataset = ImageFolder(folder, transform)
    dataset.samples = [(path, index) for index, (path, _) in enumerate(dataset.samples)]
    return dataset


def epochs(loader, count=2, seed=3):
    torch.manual_seed(seed)
    return [batch for _ in range(count) for batch in loader]


def assert_equal(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-6)


ORDERS = {
    "in order": lambda: {"batch_size": 5},
    "shuffled": lambda: {"batch_size": 5, "shuffle": True, "drop_last": True, "num_workers": 2},
    "own generator": lambda: {
        "batch_size": 7,
        "shuffle": True,
        "generator": torch.Generator().manual_seed(1),
    },
    "weighted": lambda: {
        "batch_size": 8,
        "sampler": data.WeightedRandomSampler(torch.arange(24.0), 40),
    },
    "batches": lambda: {
        "batch_sampler": [[3], [1, 1, -1, 0, 2], np.array([7, 8]), torch.tensor([9]), [4], [5]]
    },
    "ranked": lambda: {"batch_size": 2, "sampler": data.DistributedSampler(range(24), 2, 1)},
}


@pytest.mark.parametrize("order", ORDERS)
def test_the_same_batches_as_pytorchs(image_folder, order):
    ours, theirs = (
        kind(numbered(image_folder), **ORDERS[order]()) for kind in (DataLoader, data.DataLoader)
    )
    assert len(ours) == len(theirs)
    assert_equal(epochs(ours), epochs(theirs))


def test_subsets_and_target_transforms(image_folder):
    dataset = ImageFolder(image_folder, PLAIN, lambda label: {"hot": torch.eye(3)[label]})
    part = data.Subset(data.random_split(dataset, [15, 9])[0], torch.tensor([9, 2, 4, 11]))
    assert_equal(epochs(DataLoader(part, 3, True)), epochs(data.DataLoader(part, 3, True)))


def test_orientation_is_ignored_as_in_torchvision(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/turned.jpg").write_bytes(encode(picture(20, 30), orientation=6))
    dataset = ImageFolder(tmp_path, t.ToTensor())
    assert_equal(list(DataLoader(dataset)), list(data.DataLoader(dataset)))


def test_the_seed_fixes_everything_and_epochs_differ(image_folder):
    loader = DataLoader(numbered(image_folder, RANDOM), 24)
    first, second = epochs(loader)
    assert not torch.equal(first[0], second[0])
    assert_equal(epochs(DataLoader(loader.dataset, 24, num_workers=1)), [first, second])
    assert not torch.equal(epochs(loader, seed=4)[0][0], first[0])


def test_loops_can_be_left_nested_and_changed(image_folder):
    loader = DataLoader(numbered(image_folder), 4)
    for _ in range(5):
        assert next(iter(loader))[1].tolist() == [0, 1, 2, 3]
    assert [(a[1][0], b[1][0]) for a, b in zip(loader, loader, strict=True)] == [
        (i, i) for i in range(0, 24, 4)
    ]
    loader.dataset.transform = t.Compose([t.Resize((9, 8)), t.PILToTensor()])
    del loader.dataset.samples[5:]
    assert [tuple(images.shape) for images, _ in loader] == [(4, 3, 9, 8), (1, 3, 9, 8)]


def test_views_layout_and_precision(image_folder):
    dataset = numbered(image_folder, t.Compose([t.Resize(40), Views(RANDOM, RANDOM, PLAIN)]))
    (views, _), *_ = DataLoader(dataset, 6, dtype=torch.bfloat16, memory_format=torch.channels_last)
    (expected, _), *_ = data.DataLoader(dataset, 6)
    assert all(view.is_contiguous(memory_format=torch.channels_last) for view in views)
    assert not torch.equal(views[0], views[1])
    torch.testing.assert_close(views[2], expected[2].bfloat16(), rtol=0, atol=0.008)


class Doubled(ImageFolder):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return 2 * image, label


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda f: ImageFolder(f, t.Compose([t.Lambda(lambda x: x), PLAIN])), {}),
        (lambda f: ImageFolder(f, t.Compose([t.Resize(20, 0), PLAIN])), {}),
        (
            lambda f: ImageFolder(
                f, t.Compose([t.RandomCrop(16, 2, padding_mode="reflect"), PLAIN])
            ),
            {},
        ),
        (lambda f: ImageFolder(f, PLAIN, loader=Image.open), {}),
        (lambda f: Doubled(f, PLAIN), {"num_workers": 1}),
        (lambda f: ImageFolder(f, PLAIN), {"collate_fn": list}),
    ],
)
def test_what_cannot_be_compiled_is_recorded(image_folder, make, options):
    loader = DataLoader(make(image_folder), 5, True, **options)
    assert_equal(epochs(loader), epochs(data.DataLoader(make(image_folder), 5, True, **options)))
    assert loader.explain() == "100% of the samples were accelerated: 48 of 48."


@pytest.mark.parametrize("order", ORDERS)
def test_an_image_folder_is_compiled(image_folder, order):
    loader = DataLoader(numbered(image_folder, RANDOM), **ORDERS[order]())
    next(iter(loader))
    assert "compiled to a pipeline" in loader.explain()


@pytest.fixture
def spoilt(image_folder, tmp_path):
    root = shutil.copytree(image_folder, tmp_path / "spoilt")
    for name in ("class0/02.jpg", "class2/19.jpg"):
        (root / name).write_bytes((root / name).read_bytes()[:900])
    return root


def test_bad_files(spoilt, image_folder):
    batches = iter(DataLoader(numbered(spoilt), 4))
    with pytest.raises(RuntimeError, match=r"02\.jpg: the JPEG is truncated"):
        next(batches)
    assert next(batches)[1].tolist() == [4, 5, 6, 7]
    loader, clean = DataLoader(numbered(spoilt), 24, on_error="skip"), numbered(image_folder)
    ((images, labels),) = loader
    assert (labels != torch.arange(24)).nonzero().flatten().tolist() == [2, 19]
    assert_equal(images, torch.stack([clean[label][0] for label in labels]))
    assert [source[-6:] for source, _ in loader.skipped()] == ["02.jpg", "19.jpg"]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("by_pickle", [False, True])
def test_resuming_gives_the_very_same_batches(spoilt, tmp_path, order, by_pickle):
    def make():
        return DataLoader(numbered(spoilt, RANDOM), on_error="skip", **ORDERS[order]())

    torch.manual_seed(0)
    loader = make()
    list(loader)
    batches = iter(loader)
    next(batches), next(batches)
    torch.save(loader.state_dict(), tmp_path / "state.pt")
    pickled, generator = pickle.dumps(loader), torch.get_rng_state()
    expected = [*batches, *loader]
    resumed = pickle.loads(pickled) if by_pickle else make()
    if not by_pickle:
        resumed.load_state_dict(torch.load(tmp_path / "state.pt"))
    torch.manual_seed(99)
    rest = list(resumed)
    torch.set_rng_state(generator)
    assert_equal([*rest, *resumed], expected)


def test_resuming_a_recorded_data_set(image_folder):
    loaders = [DataLoader(Doubled(image_folder, RANDOM), 4, True, num_workers=2) for _ in range(2)]
    batches = iter(loaders[0])
    next(batches)
    loaders[1].load_state_dict(loaders[0].state_dict())
    assert_equal(list(loaders[1]), list(batches))


def test_resuming_after_an_epochs_last_batch(image_folder):
    def make(**options):
        return DataLoader(numbered(image_folder), 6, True, **options)

    for options in (
        lambda: {"distributed": True},
        lambda: {"generator": torch.Generator().manual_seed(1)},
    ):
        loader, resumed = make(**options()), make(**options())
        list(loader)
        resumed.load_state_dict(loader.state_dict())
        assert_equal(list(resumed), list(loader))
    loader, resumed = make(distributed=True), make(distributed=True)
    list(itertools.islice(loader, 4))
    resumed.load_state_dict(loader.state_dict())
    resumed.sampler.set_epoch(0)
    assert list(resumed) == []


def test_a_state_from_elsewhere_is_refused(image_folder):
    loader = DataLoader(numbered(image_folder), 4)
    next(iter(loader))
    state, fewer = loader.state_dict(), data.Subset(loader.dataset, range(20))
    for other, reason in [
        (DataLoader(loader.dataset, 5), "batch_size was 4, not 5"),
        (
            DataLoader(numbered(image_folder, RANDOM), 4),
            "another graph: its step 2 is _vision_crop",
        ),
        (DataLoader(fewer, 4), "another data set: it had 24 samples, and this has 20"),
        (
            DataLoader(ImageFolder(image_folder, PLAIN), 4),
            "another data set: it had other names or labels",
        ),
    ]:
        with pytest.raises(ValueError, match=reason):
            other.load_state_dict(state)
    for change, reason in [
        ({"version": 2}, "version 2"),
        ({"step": None}, "damaged"),
        ({"format": 0}, "not a"),
    ]:
        with pytest.raises(ValueError, match=reason):
            loader.load_state_dict(state | change)
    order = list(range(24))
    loader = DataLoader(loader.dataset, 4, sampler=order)
    next(iter(loader))
    resumed = copy.copy(loader)
    order.reverse()
    with pytest.raises(ValueError, match="does not give the order"):
        list(resumed)


PIXELS = picture(5, 7, 4)
MODES = ["1", "L", "LA", "P", "I", "I;16", "F", "RGB", "RGBA", "CMYK", "YCbCr", "HSV"]
IMAGES = [Image.fromarray(PIXELS).convert("L" if m == "I;16" else "RGB").convert(m) for m in MODES]
ARRAYS = [PIXELS, PIXELS[..., 0], PIXELS[..., :1] * 0.5, PIXELS.astype(np.int16), PIXELS > 99]


def check_conversions(device, /, **options):
    for image in [*IMAGES, *ARRAYS]:
        with torch.device("cpu"):
            expected = t.functional.to_tensor(image).to(device)
        torch.testing.assert_close(to_tensor(image, **options), expected, rtol=0, atol=0)
    for image in IMAGES:
        with torch.device("cpu"):
            expected = t.functional.pil_to_tensor(image).to(device)
        torch.testing.assert_close(pil_to_tensor(image, **options), expected, rtol=0, atol=0)


def test_results_are_on_the_cpu_whatever_the_default(image_folder):
    loader = DataLoader(numbered(image_folder, RANDOM), 4, True)
    expected = epochs(loader)
    with torch.device("meta"):
        check_conversions("cpu")
        batches = epochs(loader)
    assert_equal(batches, expected)
    assert_equal(to_tensor(PIXELS[::-1]), to_tensor(PIXELS).flip(1))
    with pytest.raises(TypeError, match="takes a PIL image, not ndarray"):
        pil_to_tensor(PIXELS)


def test_straight_to_the_gpu(spoilt, real_gpu):
    check_conversions("cuda", device="cuda")
    dataset = numbered(spoilt, RANDOM)
    on_gpu, on_cpu = (
        epochs(DataLoader(dataset, 5, True, device=d, on_error="skip")) for d in ("cuda", None)
    )
    assert all(tensor.is_cuda for batch in on_gpu for tensor in batch)
    torch.testing.assert_close(on_gpu, on_cpu, rtol=0, atol=0, check_device=False)


SCRIPT = """
import ctypes, sys, torch
from PIL import Image
from torchvision import datasets, transforms as t
from headrace import Pipeline, fn
from headrace.plugin.pytorch import *

def check():
    dataset = datasets.ImageFolder(sys.argv[1], t.Compose([t.RandomResizedCrop(8), t.ToTensor()]))
    image = Image.new("RGB", (2, 2))
    with Pipeline(2) as pipeline:
        pipeline.set_outputs(fn.random.uniform())
    tensors = [*next(iter(DataLoader(dataset, 4, True))), to_tensor(image)]
    tensors += [pil_to_tensor(image), next(DALIGenericIterator(pipeline, ["x"]))[0]["x"]]
    assert not any(tensor.is_cuda for tensor in tensors)

check()
driver, flags, is_active = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint(), ctypes.c_int()
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(is_active)) == 0
assert not is_active.value
torch.set_default_tensor_type(torch.cuda.FloatTensor)
check()
torch.set_default_device("cuda")
check()
"""


def test_the_gpu_is_not_touched_unasked(python, image_folder, real_gpu):
    python("-c", SCRIPT, image_folder)
