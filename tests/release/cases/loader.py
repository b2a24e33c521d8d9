"""The PyTorch loader's random transforms and its states."""

import functools
import io

import torch
from torch.utils.data import DistributedSampler
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import InterpolationMode, v2

from headrace.plugin.pytorch import DataLoader, Views

from ..batches import SEED, summarize
from .saving import Resumable

_BILINEAR, _BICUBIC = InterpolationMode.BILINEAR, InterpolationMode.BICUBIC
_SIZE = (14, 16)

# Each takes the module of one version of torchvision's transforms.
_TRANSFORMS = {
    "RandomCrop": lambda t: t.RandomCrop(9),
    "RandomCrop with padding": lambda t: t.RandomCrop(_SIZE, padding=(1, 3), fill=9),
    "RandomCrop that must pad": lambda t: t.RandomCrop(20, pad_if_needed=True),
    "RandomResizedCrop": lambda t: t.RandomResizedCrop(8, antialias=True),
    "RandomResizedCrop, bicubic": lambda t: t.RandomResizedCrop(
        (8, 10), (0.3, 0.8), (0.5, 2), _BICUBIC, antialias=True
    ),
    "RandomHorizontalFlip": lambda t: t.RandomHorizontalFlip(),
    "RandomVerticalFlip": lambda t: t.RandomVerticalFlip(0.3),
    "ColorJitter": lambda t: t.ColorJitter(0.4, 0.4, 0.4, 0.1),
    "ColorJitter, in part": lambda t: t.ColorJitter(contrast=(0.5, 2), hue=0.3),
    "RandomGrayscale": lambda t: t.RandomGrayscale(0.5),
    "GaussianBlur": lambda t: t.GaussianBlur(5, (0.3, 2)),
    "RandomApply": lambda t: t.RandomApply([t.RandomVerticalFlip(), t.GaussianBlur(3)], 0.6),
    "RandomApply of ColorJitter": lambda t: t.RandomApply([t.ColorJitter(0.4, 0.4)], 0.6),
    "RandomRotation": lambda t: t.RandomRotation(40),
    "RandomAffine": lambda t: t.RandomAffine(20, (0.2, 0.1), (0.8, 1.2), (-9, 9, -5, 5), _BILINEAR),
    "RandomSolarize": lambda t: t.RandomSolarize(128),
    "RandAugment": lambda t: t.RandAugment(),
    "TrivialAugmentWide": lambda t: t.TrivialAugmentWide(),
    "AutoAugment": lambda t: t.AutoAugment(),
    "AutoAugment for CIFAR10": lambda t: t.AutoAugment(t.AutoAugmentPolicy.CIFAR10),
    "AutoAugment for SVHN": lambda t: t.AutoAugment(t.AutoAugmentPolicy.SVHN),
}
_FLOAT_TRANSFORMS = {
    "ColorJitter": _TRANSFORMS["ColorJitter"],
    "RandomErasing": lambda t: t.RandomErasing(0.7),
    "RandomErasing with noise": lambda t: t.RandomErasing(0.7, (0.1, 0.4), value="random"),
}


def _to_floats(t):
    return [v1.ToTensor()] if t is v1 else [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]


def _on_images(make, t):
    return t.Compose([t.CenterCrop(_SIZE), make(t), t.PILToTensor()])


def _on_bytes(make, t):
    return t.Compose([t.CenterCrop(_SIZE), t.PILToTensor(), make(t)])


def _on_floats(make, t):
    return t.Compose([t.CenterCrop(_SIZE), *_to_floats(t), make(t)])


def _training(t):
    steps = [t.RandomResizedCrop(12), t.RandomHorizontalFlip(), *_to_floats(t)]
    return t.Compose([*steps, t.Normalize([0.5, 0.4, 0.3], [0.2, 0.25, 0.3])])


def _everything(t):
    names = [
        *("RandomCrop with padding", "RandomHorizontalFlip", "ColorJitter"),
        *("RandomGrayscale", "RandomApply", "RandomAffine", "RandomSolarize"),
    ]
    steps = [t.Resize((24, 24)), t.RandomResizedCrop(18), *(_TRANSFORMS[n](t) for n in names)]
    return t.Compose([*steps, *_to_floats(t), t.RandomErasing(value="random")])


def devices():
    """PyTorch cannot take an emulated GPU's memory."""
    return ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def load_state(data):
    return torch.load(io.BytesIO(data), weights_only=True)


def _make_loader(transform, device, batch_size=4, **arguments):
    data = ImageFolder("images", transform)
    return DataLoader(data, batch_size, num_workers=2, device=device, **arguments)


def _summarize(batch):
    images, labels = batch
    views = images if isinstance(images, list) else [images]
    return summarize([tensor.cpu().numpy() for tensor in (*views, labels)])


def _epochs(chain, device, epochs=2, batch_size=6):
    """Each epoch becomes one line."""
    torch.manual_seed(SEED)
    loader = _make_loader(chain(), device, batch_size, shuffle=True)
    return [" | ".join(map(_summarize, loader)) for _ in range(epochs)]


def _cases_for(version, t):
    chains = {"training": functools.partial(_training, t)}
    chains["Views"] = lambda: Views(_training(t), _everything(t))
    for kind, place, table in (
        ("images", _on_images, _TRANSFORMS),
        ("bytes", _on_bytes, _TRANSFORMS),
        ("floats", _on_floats, _FLOAT_TRANSFORMS),
    ):
        for name, make in table.items():
            chains[f"{name}: {kind}"] = functools.partial(place, make, t)
    for name, chain in chains.items():
        # An automatic augmentation needs more samples for each of its steps to be drawn.
        amount = {"epochs": 5, "batch_size": 11} if "Augment" in name else {}
        yield f"loader: {version}: {name}", functools.partial(_epochs, chain, **amount)


CASES = dict([*_cases_for("v1", v1), *_cases_for("v2", v2)])


def _state(chain, arguments):
    """The state is taken after the first batch of the second epoch."""

    def save():
        torch.manual_seed(SEED)
        loader = _make_loader(chain(), "cpu", **arguments())
        list(loader)
        if isinstance(loader.sampler, DistributedSampler):
            loader.sampler.set_epoch(1)
        batches = iter(loader)
        next(batches)
        file = io.BytesIO()
        torch.save(loader.state_dict(), file)
        return file.getvalue(), [_summarize(batch) for batch in batches]

    def resume(data, device):
        torch.manual_seed(SEED + 1)
        loader = _make_loader(chain(), device, **arguments())
        loader.load_state_dict(load_state(data))
        return [_summarize(batch) for batch in loader]

    return Resumable(save, resume)


def _shuffled():
    return {"shuffle": True}


STATES = {
    "loader state: v1": _state(lambda: _everything(v1), _shuffled),
    "loader state: v2": _state(lambda: _everything(v2), _shuffled),
    # A state holds a digest of torchvision's magnitudes. With more bins, their last bits would
    # depend on the instructions that PyTorch picks for the processor.
    "loader state: RandAugment": _state(
        lambda: _on_images(lambda t: t.RandAugment(2, 1, num_magnitude_bins=3), v1), _shuffled
    ),
    "loader state: own generator": _state(
        lambda: _training(v1),
        lambda: {"shuffle": True, "generator": torch.Generator().manual_seed(77)},
    ),
    "loader state: distributed": _state(
        lambda: _training(v2),
        lambda: {"batch_size": 2, "sampler": DistributedSampler(range(11), 2, 0, seed=77)},
    ),
}
