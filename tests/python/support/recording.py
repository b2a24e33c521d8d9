"""Comparing Headrace's loader with PyTorch's, on data sets that it records."""

import contextlib
import random
from collections.abc import Mapping
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils import data

from headrace import _core
from headrace.plugin.pytorch import DataLoader

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def open_rgb(path):
    return Image.open(path).convert("RGB")


class Photos(data.Dataset):
    """As people write one."""

    def __init__(self, paths, transform, read=open_rgb):
        self.paths, self.transform, self.read = sorted(paths), transform, read

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(self.read(self.paths[index])), index


def seed_all(seed):
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)


def draws():
    return torch.rand(1).item(), random.random(), np.random.rand()


def run(loader, epochs=1, seed=3):
    """The batches, and the random numbers that the script gets after each."""
    seed_all(seed)
    return [(batch, draws()) for _ in range(epochs) for batch in loader]


@contextlib.contextmanager
def replaying_on(device):
    """Gives a loader's `device`. PyTorch cannot use the emulated GPU, so its results are copied."""
    if device == "cpu" or torch.cuda.is_available():
        yield "cuda" if device == "gpu" else "cpu"
        return
    create, replay = _core.replayer_create, _core.replayer_run

    def replay_and_copy(*arguments):
        batches, undecodable = replay(*arguments)
        assert all(_core.batch_describe(batch)[3] == 0 for batch in batches)
        return [_core.batch_to_host(batch, 0, 1) for batch in batches], undecodable

    with mock.patch.multiple(
        _core,
        replayer_create=lambda runtime, *_: create(runtime, True, 0, False),
        replayer_run=replay_and_copy,
    ):
        yield "cpu"


def assert_same(ours, theirs, tolerance=0, device="cpu"):
    assert type(ours) is type(theirs)
    if isinstance(theirs, torch.Tensor):
        assert ours.device.type == device
        assert getattr(ours, "__dict__", {}) == getattr(theirs, "__dict__", {})
        plain = [tensor.as_subclass(torch.Tensor).cpu() for tensor in (ours, theirs)]
        torch.testing.assert_close(*plain, rtol=0, atol=tolerance if theirs.ndim > 2 else 0)
    elif isinstance(theirs, Mapping):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()), tolerance, device)
    elif isinstance(theirs, list | tuple):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other, tolerance, device)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs


def share_of(loader):
    return int(loader.explain().partition("%")[0])


def compare(make, device="cpu", tolerance=0, share=100, epochs=1, **options):
    """`make` is a data set, or gives a fresh one. Returns Headrace's loader."""
    datasets = [make if isinstance(make, data.Dataset) else make() for _ in range(2)]
    options = {"batch_size": 4} | options
    expected = run(data.DataLoader(datasets[0], **options), epochs)
    assert expected
    with replaying_on(device) as where:
        loader = DataLoader(datasets[1], device=where, **options)
        assert_same(run(loader, epochs), expected, tolerance, where)
    assert share is None or share_of(loader) == pytest.approx(share, abs=0.99), loader.explain()
    return loader
