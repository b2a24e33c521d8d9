"""Trains a small video classifier on one random clip of each video an epoch, and draws some clips.

python video_classifier.py FOLDER SHEET.png [EPOCHS]

The folder has a subfolder of videos for each class. Their codecs, sizes and rates may differ.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from drawing import save_sheet
from PIL import Image
from torch import nn

from headrace import fn, pipeline_def
from headrace.plugin.pytorch import DALIGenericIterator

FRAMES, SIDE, BATCH = 8, 32, 8
MEAN, STD = 128.0, 64.0


@pipeline_def(batch_size=BATCH, device_id="auto", seed=0, on_error="skip")
def clips(folder: Path, is_training: bool) -> Any:
    """There is no random mirror, which would turn a movement to the left into one to the right."""
    frames, labels = fn.readers.video(
        file_root=folder,
        sequence_length=FRAMES,
        frame_rate=8,
        sampling="random" if is_training else "even",
        pad_mode="edge",
        random_shuffle=is_training,
        device="gpu",
        name="reader",
    )
    if is_training:
        frames = fn.random_resized_crop(frames, size=SIDE, random_area=[0.5, 1.0])
    else:
        frames = fn.resize(frames, size=[SIDE, SIDE])
    return fn.crop_mirror_normalize(frames, mean=MEAN, std=STD, output_layout="CFHW"), labels


def make_model(classes: int) -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv3d(inputs, outputs, 3, stride=(1, 2, 2), padding=1)
        return [convolution, nn.GroupNorm(4, outputs), nn.ReLU()]

    head = [nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(32, classes)]
    return nn.Sequential(*block(3, 16), *block(16, 32), *head)


def batches(folder: Path, is_training: bool) -> DALIGenericIterator:
    pipeline = clips(folder, is_training)
    return DALIGenericIterator(pipeline, ["clips", "labels"], reader_name="reader", auto_reset=True)


def draw(batch: torch.Tensor, sheet: Path) -> None:
    """A row for each clip."""
    pixels = (batch.permute(0, 2, 3, 4, 1) * STD + MEAN).round().byte().flatten(0, 1)
    save_sheet([Image.fromarray(frame) for frame in pixels.cpu().numpy()], sheet, FRAMES)


def main() -> None:
    folder, sheet = map(Path, sys.argv[1:3])
    epochs = int(sys.argv[3]) if len(sys.argv) > 3 else 30
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = make_model(sum(path.is_dir() for path in folder.iterdir())).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    training = batches(folder, True)
    for epoch in range(epochs):
        for (batch,) in training:
            scores = model(batch["clips"].to(device))
            loss = nn.functional.cross_entropy(scores, batch["labels"].to(device).long().ravel())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch + 1}: loss {loss.item():.3f}")
    draw(batch["clips"], sheet)

    with torch.no_grad():
        right = [
            model(batch["clips"].to(device)).argmax(1) == batch["labels"].to(device).ravel()
            for (batch,) in batches(folder, False)
        ]
    print(f"accuracy on the middle clips: {torch.cat(right).float().mean():.0%}")


if __name__ == "__main__":
    main()
