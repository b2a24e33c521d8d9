"""Training on several processes, which goes on from where it was killed.

torchrun --standalone --nproc-per-node 2 resumable_ddp.py FOLDER state.pt
"""

import argparse
import os
from pathlib import Path

import torch
from torchvision import datasets, transforms

from headrace.plugin.pytorch import DataLoader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("state", type=Path)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--backend", default="nccl" if torch.cuda.is_available() else "gloo")
    options = parser.parse_args()
    torch.distributed.init_process_group(options.backend)
    rank = torch.distributed.get_rank()
    torch.manual_seed(0)

    augment = transforms.Compose([transforms.RandomResizedCrop(32), transforms.ToTensor()])
    dataset = datasets.ImageFolder(options.folder, augment)
    loader = DataLoader(dataset, options.batch_size, shuffle=True, distributed=True, device="rank")
    network = torch.nn.Sequential(
        torch.nn.Flatten(), torch.nn.Linear(3 * 32 * 32, len(dataset.classes))
    )
    model = torch.nn.parallel.DistributedDataParallel(network.to(loader.device))
    optimizer = torch.optim.SGD(model.parameters(), 0.001)

    first_epoch = 0
    if options.state.exists():
        state = torch.load(options.state, map_location="cpu")
        model.load_state_dict(state["model"])
        loader.load_state_dict(state["loader"])
        torch.set_rng_state(state["random"])
        first_epoch = state["epoch"]

    for epoch in range(first_epoch, options.epochs):
        loader.sampler.set_epoch(epoch)
        for images, labels in loader:
            loss = torch.nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if rank == 0:  # a real job would save less often
                state = {"model": model.state_dict(), "loader": loader.state_dict(), "epoch": epoch}
                torch.save(state | {"random": torch.get_rng_state()}, f"{options.state}.new")
                os.replace(f"{options.state}.new", options.state)
            report(f"rank {rank} epoch {epoch} loss {loss.item():.6f} labels {labels.tolist()}")
    del model  # if it outlives the group, its destructor can deadlock with a thread of Gloo's
    torch.distributed.destroy_process_group()


def report(line: str) -> None:
    os.write(1, f"{line}\n".encode())  # in one piece, since the ranks share their output


if __name__ == "__main__":
    main()
