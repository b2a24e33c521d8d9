"""Compiled transforms against torchvision's own, in both of its versions."""

import itertools
import os

import numpy as np
import pytest
from PIL import Image

from helpers import picture

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")

from torchvision import transforms as v1  # noqa: E402
from torchvision.datasets import ImageFolder  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

from headrace.plugin.pytorch import DataLoader, Views, _compiled, _epoch, _transforms  # noqa: E402
from helpers import apply  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor")
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
BICUBIC, LANCZOS = v1.InterpolationMode.BICUBIC, v1.InterpolationMode.LANCZOS


@pytest.fixture(autouse=True)
def everything_is_compiled(monkeypatch):
    monkeypatch.setattr(_epoch, "RecordedBatches", lambda *_: pytest.fail("it was not compiled"))


@pytest.fixture(params=[v1, v2], ids=["v1", "v2"])
def t(request):
    return request.param


def levels(image):
    return image.float() * (255 if image.is_floating_point() else 1)


def compare(folder, transform, tolerance, scale=1):
    dataset, worst = ImageFolder(folder, transform), 0
    for index, (images, _) in enumerate(DataLoader(dataset)):
        ours, theirs = images[0], dataset[index][0]
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        worst = max(worst, (levels(ours) - levels(theirs)).abs().max().item() * scale)
    assert worst <= tolerance + 0.01


def run(transform, images, device="cpu", seed=1):
    """Through a pipeline of the test's own, whose device may be the emulated one."""

    def graph(node):
        return _transforms.compile_transform(transform, _transforms.Images(node, "CHW"), None)

    return apply(graph, images, layout="HWC", device=device, seed=seed)


PHOTO_CHAINS = {
    "val": lambda t: [t.Resize(256), t.CenterCrop(224)],
    "bicubic": lambda t: [t.Resize(256, BICUBIC), t.CenterCrop(224)],
    "squashed": lambda t: [t.Resize((97, 180)), t.Grayscale(3), t.RandomVerticalFlip(1)],
    "limited": lambda t: [t.Resize(600, max_size=640), t.CenterCrop((620, 99))],
    "blurred": lambda t: [
        t.Resize(300),
        t.Resize(200),
        t.CenterCrop(160),
        t.GaussianBlur((5, 9), 1.5),
    ],
}


@pytest.mark.parametrize("name", PHOTO_CHAINS)
def test_photos_are_within_one_level(test_data, name):
    t = v2 if list(PHOTO_CHAINS).index(name) % 2 else v1
    chain = t.Compose([*PHOTO_CHAINS[name](t), t.ToTensor(), t.Normalize(MEAN, STD)])
    compare(test_data / "photos", chain, 1, min(STD))


CHAINS = {
    "shorter": (lambda t: [t.Resize(50)], 1),
    "list": (lambda t: [t.Resize([301])], 1),
    "lanczos": (lambda t: [t.Resize(70, LANCZOS, max_size=100)], 0),
    "resized and adjusted": (lambda t: [t.Resize(77), t.ColorJitter(saturation=(2, 2))], 0),
    "odd margins": (lambda t: [t.CenterCrop((85, 132))], 0),
    "padded": (lambda t: [t.CenterCrop((203, 200))], 0),
    "flips": (
        lambda t: [t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1), t.RandomVerticalFlip(0)],
        0,
    ),
    "middle window": (lambda t: [t.RandomResizedCrop((40, 50), (2, 3), (0.9, 1.1))], 1),
    "cubic window": (lambda t: [t.RandomResizedCrop(300, (2, 3), (1, 1), BICUBIC)], 0),
    "whole padding": (
        lambda t: [t.CenterCrop(20), t.RandomCrop((26, 24), (1, 2, 3, 4), fill=(9, 8, 7))],
        0,
    ),
    "two-sided padding": (lambda t: [t.CenterCrop(20), t.RandomCrop((26, 22), (1, 3))], 0),
    "gray": (lambda t: [t.Grayscale(), t.ColorJitter(contrast=(1.4, 1.4))], 0),
    "always gray": (lambda t: [t.RandomGrayscale(1)], 0),
    "brightness": (lambda t: [t.ColorJitter(brightness=(1.3, 1.3))], 0),
    "contrast": (lambda t: [t.ColorJitter(contrast=(0.7, 0.7))], 0),
    "saturation": (lambda t: [t.ColorJitter(saturation=(1.9, 1.9))], 0),
    "hue": (lambda t: [t.ColorJitter(hue=(-0.13, -0.13))], 0),
    "solarized": (lambda t: [t.RandomSolarize(0.4 if t is v2 else 100, 1)], 0),
    "not solarized": (lambda t: [t.RandomSolarize(0.5, 0)], 0),
    "applied": (lambda t: [t.RandomApply([t.GaussianBlur(7, 2), t.RandomHorizontalFlip(1)], 1)], 1),
    "not applied": (
        lambda t: [t.RandomApply([t.Grayscale(3)], 0), t.RandomApply([t.ColorJitter(1)], 0)],
        0,
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_fixed_parameters_on_pil_images(image_folder, t, name):
    steps, tolerance = CHAINS[name]
    compare(image_folder, t.Compose([*steps(t), t.PILToTensor()]), tolerance)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in CHAINS
        if name not in ("lanczos", "resized and adjusted", "solarized") and "padding" not in name
    ],
)
@pytest.mark.parametrize("start", ["PILToTensor", "ToTensor"])
def test_fixed_parameters_on_tensors(image_folder, t, name, start):
    has_coarse_weights = (t, start, name) == (v2, "PILToTensor", "cubic window")  # PyTorch's own
    compare(
        image_folder, t.Compose([getattr(t, start)(), *CHAINS[name][0](t)]), 1 + has_coarse_weights
    )


NEAREST, BILINEAR = v1.InterpolationMode.NEAREST, v1.InterpolationMode.BILINEAR
WARPS = {
    "turned": lambda t, mode: t.RandomRotation((23, 23), mode, fill=(9, 80, 200)),
    "expanded": lambda t, mode: t.RandomRotation((-111, -111), mode, expand=True),
    "off centre": lambda t, mode: t.RandomRotation((7, 7), mode, center=(10, 30)),
    "affine": lambda t, mode: t.RandomAffine((13, 13), None, (1.2, 1.2), (9, 9, -4, -4), mode, 77),
}


@pytest.mark.parametrize("name", WARPS)
@pytest.mark.parametrize("mode", [NEAREST, BILINEAR])
@pytest.mark.parametrize("is_tensor", [False, True])
def test_fixed_warps(t, name, mode, is_tensor):
    """A point on the edge of a pixel, or of the image, may fall either way."""
    steps = [WARPS[name](t, mode), t.PILToTensor()]
    chain, images = t.Compose(steps[::-1] if is_tensor else steps), [picture(70, 91), RAMP]
    for ours, pixels in zip(run(chain, images), images, strict=True):
        theirs = chain(Image.fromarray(pixels)).numpy()
        assert ours.shape == theirs.shape
        assert (np.abs(ours.astype(int) - theirs) > 1).mean() < 0.003


def test_the_usual_v2_recipe(image_folder):
    steps = [v2.ToImage(), v2.Resize(40, antialias=False), v2.ToDtype(torch.float32, scale=True)]
    steps += [
        v2.Normalize(MEAN, STD),
        v2.CenterCrop(44),
        v2.ToDtype(torch.float64),
        v2.ToPureTensor(),
    ]
    compare(image_folder, v2.Compose(steps), 1, min(STD))


@pytest.mark.parametrize("turn", [0.31, -0.004])
def test_hue_is_pillows_for_many_colours(turn, device):
    colours = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    chain = v1.Compose([v1.ColorJitter(hue=(turn, turn)), v1.PILToTensor()])
    np.testing.assert_array_equal(run(chain, [colours], device)[0], chain(Image.fromarray(colours)))


def test_jitter_takes_every_order():
    pixels = picture(24, 24)
    amounts = {"brightness": 1.6, "contrast": 1.7, "saturation": 1.8, "hue": 0.2}
    orders = {}
    for order in itertools.permutations(amounts):
        image = Image.fromarray(pixels)
        for name in order:
            image = getattr(v1.functional, f"adjust_{name}")(image, amounts[name])
        orders[v1.PILToTensor()(image).numpy().tobytes()] = 0
    jitter = v1.ColorJitter(**{name: (amount, amount) for name, amount in amounts.items()})
    for image in run(v1.Compose([jitter, v1.PILToTensor()]), [pixels] * 2400):
        orders[image.tobytes()] += 1
    assert len(orders) == 24
    assert 65 < min(orders.values()) <= max(orders.values()) < 135


RAMP = np.dstack([*np.mgrid[10:250:4, 10:250:3], np.full((60, 80), 200)]).astype(np.uint8)
RANDOM = {
    "window": lambda t: [t.RandomResizedCrop(16), t.PILToTensor()],
    "narrow window": lambda t: [t.RandomResizedCrop(16, (0.6, 1), (0.3, 1.5)), t.PILToTensor()],
    "crop": lambda t: [t.RandomCrop(50, 7), t.PILToTensor()],
    "padded crop": lambda t: [t.RandomCrop(72, pad_if_needed=True), t.PILToTensor()],
    "flips": lambda t: [t.RandomHorizontalFlip(0.3), t.RandomVerticalFlip(), t.PILToTensor()],
    "jitter": lambda t: [
        t.RandomApply([t.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8),
        t.RandomGrayscale(0.2),
        t.PILToTensor(),
    ],
    "blur": lambda t: [
        t.CenterCrop((64, 9)),
        t.RandomApply([t.GaussianBlur(9)], 0.7),
        t.PILToTensor(),
    ],
    "rotation": lambda t: [t.RandomRotation(40), t.PILToTensor()],
    "affine": lambda t: [t.RandomAffine(20, (0.2, 0.1), (0.7, 1.2), 10), t.PILToTensor()],
    "solarize": lambda t: [t.ToTensor(), t.RandomSolarize(0.6, 0.3)],
    "rand augment": lambda t: [t.RandAugment(), t.PILToTensor()],
    "rand augment of tensors": lambda t: [t.PILToTensor(), t.RandAugment(1, 20, fill=[90] * 3)],
    "trivial augment": lambda t: [t.TrivialAugmentWide(interpolation=BILINEAR), t.PILToTensor()],
    "auto augment": lambda t: [t.AutoAugment(), t.PILToTensor()],
    "cifar policy": lambda t: [t.PILToTensor(), t.AutoAugment(t.AutoAugmentPolicy.CIFAR10)],
    "erase": lambda t: [t.ToTensor(), t.RandomErasing(0.7, value=(1, 0, 0.5))],
    "noise": lambda t: [t.ToTensor(), t.Normalize(MEAN, STD), t.RandomErasing(0.9, value="random")],
}


def test_every_augmented_image_is_one_of_torchvisions(t, device):
    """RandAugment's 14 choices, most of them with two signs."""
    chain, pixels = t.Compose([t.RandAugment(1, 17), t.PILToTensor()]), picture(48, 60) // 2 + 60
    torch.manual_seed(0)
    theirs = np.unique([chain(Image.fromarray(pixels)).numpy() for _ in range(500)], axis=0)
    ours = np.unique(run(chain, [pixels] * 500, device), axis=0)
    wrong = (np.abs(ours[:, None].astype(int) - theirs) > 1).mean((2, 3, 4))
    assert len(ours) == len(theirs) == 23
    assert max(wrong.min(0).max(), wrong.min(1).max()) < 0.02


def features(images):
    images = np.stack(images).astype(float)
    spots = images[:, :, [1, 1, -1, -2], [1, -1, 0, -2]].reshape(len(images), -1)
    parts = [
        images.mean((2, 3)),
        images.std((2, 3)),
        images.mean(2).std(2),
        images.min((2, 3)),
        spots,
    ]
    return np.hstack(parts)


@pytest.mark.parametrize("name", RANDOM)
def test_random_transforms_match_in_distribution(t, name):
    """By Kolmogorov and Smirnov's distance, which forgives a shift of one level."""
    chain, count = t.Compose(RANDOM[name](t)), 1500
    torch.manual_seed(0)
    expected = [chain(Image.fromarray(RAMP)).numpy() for _ in range(count)]
    level = 1 if expected[0].dtype == np.uint8 else 1e-4
    for ours, theirs in zip(
        features(run(chain, [RAMP] * count)).T, features(expected).T, strict=True
    ):
        for a, b in itertools.permutations([np.sort(ours), np.sort(theirs)]):
            excess = np.searchsorted(a, a, "right") - np.searchsorted(b, a + level, "right")
            assert excess.max() / count < 0.085


@pytest.mark.parametrize(
    "start", [[], [v2.ToImage()], [v2.ToImage(), v2.ToDtype(torch.float32, True)]]
)
def test_the_gpu_gives_the_same_bytes(start):
    steps = [
        v2.RandomResizedCrop(70, interpolation=BICUBIC),
        v2.RandomCrop(64, 4),
        *RANDOM["jitter"](v2)[:2],
    ]
    steps += [v2.RandomAffine(20, shear=5, interpolation=BILINEAR), v2.RandomSolarize(0.5)]
    steps += [v2.TrivialAugmentWide()] * (len(start) < 2)
    steps += [v2.RandomApply([v2.GaussianBlur(5)]), v2.ToImage(), v2.ToDtype(torch.float32, True)]
    chain = v2.Compose([*start, *steps, v2.RandomErasing(value="random")])
    images = [picture(50 + 9 * i, 120 - i, seed=i) for i in range(24)]
    np.testing.assert_array_equal(run(chain, images, "gpu"), run(chain, images))


def test_the_usual_chains_are_one_pass_after_one_decode(image_folder):
    ending = [v1.RandomHorizontalFlip(), v1.ToTensor(), v1.Normalize(MEAN, STD)]
    views = Views(
        *(
            v1.Compose([*start, *ending])
            for start in ([v1.RandomResizedCrop(32)], [v1.Resize(40), v1.CenterCrop(32)])
        )
    )
    recipe = DataLoader(ImageFolder(image_folder, views))._recipe()
    plan = _compiled.Compiled(recipe, 4).pipeline.explain()
    assert (
        plan.count("decoders.image"),
        plan.count("+ crop_mirror_normalize"),
        plan.count("= _vision"),
    ) == (1, 2, 2)


def test_resnet18_gives_the_same_classes(test_data):
    if os.environ.get("HEADRACE_TEST_DOWNLOADS") != "1":
        pytest.skip("downloads a model; set HEADRACE_TEST_DOWNLOADS=1")
    import timm

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    steps = [v1.Resize(235, BICUBIC), v1.CenterCrop(224), v1.ToTensor(), v1.Normalize(MEAN, STD)]
    dataset = ImageFolder(test_data / "photos", v1.Compose(steps))
    with torch.inference_mode():
        ours, theirs = (
            torch.cat([model(images).argmax(1) for images, _ in loader(dataset, 25)])
            for loader in (DataLoader, torch.utils.data.DataLoader)
        )
    print(f"the same class for {(ours == theirs).sum()} of {len(ours)}")
    assert len(theirs.unique()) > 200
    assert (ours == theirs).float().mean() >= 0.99
