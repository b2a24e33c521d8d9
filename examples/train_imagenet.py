"""ImageNet-style training in PyTorch, on the GPU if there is one.

    python train_imagenet.py TRAIN_FOLDER VAL_FOLDER

Each folder has a subfolder of images for each class.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import torch
import torchvision

from headrace import fn, pipeline_def
from headrace.plugin.pytorch import DALIClassificationIterator, LastBatchPolicy

MEAN = [0.485 * 255, 0.456 * 255, 0.406 * 255]
STD = [0.229 * 255, 0.224 * 255, 0.225 * 255]


@pipeline_def(device_id="auto")
def imagenet(folder: Path, crop: int, training: bool) -> Any:
    files, labels = fn.readers.file(
        file_root=folder, random_shuffle=training, pad_last_batch=True, name="reader"
    )
    if training:
        images = fn.decoders.image_random_crop(files, device="mixed")
        images = fn.resize(images, size=[crop, crop])
    else:
        images = fn.decoders.image(files, device="mixed")
        images = fn.resize(images, resize_shorter=crop * 256 // 224)
    mirror = fn.random.coin_flip() if training else False
    images = fn.crop_mirror_normalize(images, crop=[crop, crop], mean=MEAN, std=STD, mirror=mirror)
    return images, labels.gpu()


def make_loader(folder: Path, training: bool, options: argparse.Namespace) -> Any:
    pipeline = imagenet(folder, options.crop, training, batch_size=options.batch_size, seed=12)
    return DALIClassificationIterator(
        pipeline, reader_name="reader", last_batch_policy=LastBatchPolicy.PARTIAL, auto_reset=True
    )


def train(
    model: torch.nn.Module, loader: Any, optimizer: torch.optim.Optimizer
) -> tuple[int, float]:
    model.train()
    seen, total_loss = 0, 0.0
    for (batch,) in loader:
        labels = batch["label"].squeeze(1).long()
        loss = torch.nn.functional.cross_entropy(model(batch["data"]), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        seen += len(labels)
        total_loss += loss.detach() * len(labels)
    return seen, float(total_loss) / seen


@torch.no_grad()
def accuracy(model: torch.nn.Module, loader: Any) -> float:
    model.eval()
    hits = [model(batch["data"]).argmax(1) == batch["label"].squeeze(1) for (batch,) in loader]
    return torch.cat(hits).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a ResNet-18.")
    parser.add_argument("train_folder", type=Path)
    parser.add_argument("val_folder", type=Path)
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--crop", type=int, default=224)
    options = parser.parse_args()

    train_loader = make_loader(options.train_folder, True, options)
    val_loader = make_loader(options.val_folder, False, options)
    classes = sum(path.is_dir() for path in options.train_folder.iterdir())
    model = torchvision.models.resnet18(num_classes=classes)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    rate = 0.1 * options.batch_size / 256
    optimizer = torch.optim.SGD(model.parameters(), rate, momentum=0.9, weight_decay=1e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.epochs)

    for epoch in range(1, options.epochs + 1):
        start = time.perf_counter()
        seen, loss = train(model, train_loader, optimizer)
        speed = seen / (time.perf_counter() - start)
        schedule.step()
        top_1 = accuracy(model, val_loader)
        print(f"epoch {epoch}: {seen} images, {speed:.0f}/s, loss {loss:.3f}, top-1 {top_1:.1%}")


if __name__ == "__main__":
    main()
