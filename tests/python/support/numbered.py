"""Data sets whose images say which sample they are, with bad files among them."""

import numpy as np

from helpers import encode


def numbered_image(number, bad=()):
    """A bad one is refused either as it is opened, or only as it is decoded."""
    data = encode(np.full((4, 4, 3), number, np.uint8), "PNG")
    return data if number not in bad else data[: number % 2 * (len(data) - 24)]


def numbered_folder(root, count, bad=()):
    """Sample n has label n."""
    for number in range(count):
        (root / f"{number:03}").mkdir(parents=True)
        (root / f"{number:03}" / "a.png").write_bytes(numbered_image(number, bad))
    return root


def numbers_in(batch):
    """Of a tensor list, or of a framework's tensor."""
    samples = batch.as_cpu() if hasattr(batch, "as_cpu") else batch.cpu()
    return [int(np.asarray(sample).flat[0]) for sample in samples]
