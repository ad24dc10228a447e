"""Two processes write a dataset of scenes, train on it, are cut off, and resume."""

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
from torch.utils.data import DataLoader

import extgen
from extgen.tables import Dataset, Writer

SIDE = 32
SCENES = 40
EPOCHS = 3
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
    image = np.zeros((SIDE, SIDE + index % 3, 3), np.uint8)
    for (left, top, right, bottom), colour in zip(boxes, labels, strict=True):
        image[top:bottom, left:right, colour] = 255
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
        pixels = batch.image.permute(0, 3, 1, 2) / 255
        return Prediction(self.scores(pixels)[rows, :, y, x], batch.id)


def write(rank: int, folder: Path) -> None:
    """One process's share of the scenes. Doing it again replaces that share."""
    with Writer(folder, Scene, part=f"rank-{rank}", format="parquet") as writer:
        writer.extend(map(draw, range(rank, SCENES, PROCESSES)))


def split(folder: Path) -> tuple[Dataset[Scene], Dataset[Scene]]:
    """The scenes to train on, and those held out. Every process finds the same."""
    dataset = Dataset(folder, Scene)
    order = np.random.default_rng(0).permutation(len(dataset))
    return dataset[order[8:]], dataset[order[:8]]


def train(rank: int, folder: Path, stop_at: tuple[int, int] | None = None) -> nn.Module:
    """Go on from the checkpoint, if there is one, up to this epoch and batch."""
    torch.manual_seed(0)
    classifier, checkpoint = Classifier().to(DEVICE), folder / "checkpoint.pt"
    first_epoch = start = 0
    if checkpoint.exists():
        weights, first_epoch, start = torch.load(checkpoint)
        classifier.load_state_dict(weights)
    model = nn.parallel.DistributedDataParallel(classifier)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
    scenes, _ = split(folder / "scenes")

    for epoch in range(first_epoch, EPOCHS):
        # PyTorch's annotations ask for its own class of dataset.
        batches: Any = scenes.batches(
            4, seed=epoch, collate=collate, rank=rank, world_size=PROCESSES, start=start
        )
        loader = DataLoader(
            batches,
            batch_size=None,
            num_workers=1,
            multiprocessing_context="fork" if sys.platform == "linux" else "spawn",
        )
        for step, batch in enumerate(loader, start):
            if (epoch, step) == stop_at:
                if rank == 0:
                    torch.save((classifier.state_dict(), epoch, step), checkpoint)
                    print("stopped")
                return classifier
            batch = batch.to(DEVICE, non_blocking=True)
            prediction: Prediction = model(batch)
            loss = nn.functional.cross_entropy(prediction.logits.mT, batch.labels)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            dist.all_reduce(total := loss.detach())
            if rank == 0:
                print(f"epoch {epoch}, batch {step}: loss {total / PROCESSES:.3f}")
        start = 0
    return classifier


def run(rank: int, folder: Path) -> None:
    """All that one process does."""
    meeting_place = (folder / "meet").as_uri()
    dist.init_process_group("gloo", meeting_place, rank=rank, world_size=PROCESSES)
    write(rank, folder / "scenes")
    dist.barrier()
    train(rank, folder, stop_at=(1, 2))  # as when a cluster takes its machines back
    dist.barrier()
    classifier = train(rank, folder)

    if rank == 0:
        batch = collate(list(split(folder / "scenes")[1])).to(DEVICE)
        for scene, guess in zip(batch, classifier(batch), strict=True):
            colours = guess.logits.argmax(-1)[scene.labels != PADDING]
            print(f"{scene.file}, id {guess.id}: {colours.tolist()}")
    dist.destroy_process_group()


def main() -> None:
    """Start the processes, which talk over this machine's loopback."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as folder:
        spawn(run, (Path(folder),), nprocs=PROCESSES)


if __name__ == "__main__":
    main()
