"""Trains on a dataset of scenes with varying numbers of boxes, on two processes."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from scenes import PADDING, Prediction, Scene
from torch import Tensor, nn
from torch.multiprocessing.spawn import spawn
from torch.utils.data import DataLoader, DistributedSampler

import extgen
from extgen.tables import Dataset, Writer

SIDE = 32
PROCESSES = 2
DEVICE = "cpu"

extgen.enable("torch")


def draw(index: int) -> Scene:
    """A made-up image of up to five rectangles, each labelled with its colour."""
    rng = np.random.default_rng(index)
    count = rng.integers(6)
    corners = rng.integers(SIDE // 2, size=(count, 2))
    sides = rng.integers(4, SIDE // 2, size=(count, 2))
    boxes = np.hstack([corners, corners + sides])
    labels = rng.integers(3, size=count)
    image = np.zeros((3, SIDE, SIDE), np.float32)
    for (left, top, right, bottom), colour in zip(boxes, labels, strict=True):
        image[colour, top:bottom, left:right] = 1
    return Scene(image, boxes, labels, file=f"{index:03}.png", id=1000 + index)


def collate(samples: list[Scene]) -> Scene[Tensor]:
    """Pad the samples to one size. For samples of one size, the default will do."""
    batch, _ = extgen.pad_stack(samples, fill={"labels": PADDING})
    return extgen.to_framework(batch, Scene[Tensor])


class Classifier(nn.Module):
    """Names each box's colour from the pixels around its centre."""

    def __init__(self) -> None:
        super().__init__()
        self.scores = nn.Conv2d(3, 3, kernel_size=3, padding=1)

    def forward(self, batch: Scene[Tensor]) -> Prediction:
        x, y = batch.centres.long().unbind(-1)
        rows = torch.arange(len(batch), device=x.device)[:, None]
        return Prediction(self.scores(batch.image)[rows, :, y, x], batch.id)


def train(rank: int, meeting_place: str, folder: Path) -> None:
    """One process's share of the training."""
    dist.init_process_group("gloo", meeting_place, rank=rank, world_size=PROCESSES)
    torch.manual_seed(0)
    model = nn.parallel.DistributedDataParallel(Classifier().to(DEVICE))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
    dataset: Any = Dataset(folder, Scene)  # PyTorch's annotations ask for its own class
    sampler = DistributedSampler[Scene](dataset, shuffle=False)
    loader = DataLoader(
        dataset,
        batch_size=4,
        sampler=sampler,
        collate_fn=collate,
        num_workers=1,
        multiprocessing_context="spawn",
        persistent_workers=True,
    )

    batch: Scene[Tensor]
    for epoch in range(3):
        total = torch.zeros((), device=DEVICE)
        for batch in loader:
            batch = extgen.to(batch, DEVICE, non_blocking=True)
            prediction: Prediction = model(batch)
            loss = nn.functional.cross_entropy(prediction.logits.mT, batch.labels)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            total += loss.detach()
        dist.all_reduce(total)
        if rank == 0:
            print(f"epoch {epoch}: loss {total / len(loader) / PROCESSES:.3f}")

    if rank == 0:
        for scene, guess in zip(batch, prediction, strict=True):
            colours = guess.logits.argmax(-1)[scene.labels != PADDING]
            print(f"{scene.file}, id {guess.id}: {colours.tolist()}")
    dist.destroy_process_group()


def main() -> None:
    """Write the dataset and start the processes, which talk over this machine's loopback."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as folder:
        scenes = Path(folder, "scenes")
        with Writer(scenes, Scene) as writer:
            writer.extend(map(draw, range(16)))
        spawn(train, (Path(folder, "meet").as_uri(), scenes), nprocs=PROCESSES)


if __name__ == "__main__":
    main()
