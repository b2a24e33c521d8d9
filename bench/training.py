"""The `step` workloads: `train` feeds a torchvision model. They need PyTorch."""

import importlib
from collections.abc import Callable
from typing import Any

import torch
import torchvision

from workloads import Setup, Step, train_pipeline

SIDE = 224


def _learner(name: str, gpu: bool) -> Callable[[Any, Any], None]:
    """The function that it gives takes float16 images in HWC."""
    device = "cuda" if gpu else "cpu"
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.get_model(name).to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, fused=True)

    def learn(images: Any, labels: Any) -> None:
        with torch.autocast(device, torch.float16):
            scores = model(images.permute(0, 3, 1, 2))
            loss = torch.nn.functional.cross_entropy(scores, labels.flatten().long())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return learn


def fed_by_pipeline(model: str, setup: Setup) -> Step:
    plugin = importlib.import_module(f"{setup.library.__name__}.plugin.pytorch")
    form = {"dtype": setup.library.types.FLOAT16, "output_layout": "HWC"}
    pipeline = train_pipeline(setup, moves_labels=setup.gpu, **form)
    batches, learn = (
        plugin.DALIGenericIterator(pipeline, ["images", "labels"]),
        _learner(model, setup.gpu),
    )
    return lambda: learn(**next(batches)[0])


def on_held_batch(model: str, gpu: bool, batch_size: int) -> Step:
    device, learn = "cuda" if gpu else "cpu", _learner(model, gpu)
    images = torch.randn(batch_size, SIDE, SIDE, 3, dtype=torch.float16, device=device)
    labels = torch.randint(250, (batch_size, 1), dtype=torch.int32, device=device)
    return lambda: learn(images, labels)
