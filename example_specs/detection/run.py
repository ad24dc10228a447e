"""Loads scenes with varying numbers of boxes through a `DataLoader`."""

import numpy as np
import torch
from scenes import Minibatch, Scene
from torch.utils.data import DataLoader, Dataset

import extgen

SIDE = 32
IGNORED = -100  # the label that `cross_entropy` skips


class Rectangles(Dataset[Scene]):
    """Made-up images of up to five rectangles, each labelled with its colour."""

    def __len__(self) -> int:
        return 12

    def __getitem__(self, index: int) -> Scene:
        rng = np.random.default_rng(index)
        count = rng.integers(6)
        corners = rng.integers(SIDE // 2, size=(count, 2))
        sides = rng.integers(4, SIDE // 2, size=(count, 2))
        boxes = torch.from_numpy(np.hstack([corners, corners + sides]))
        labels = torch.from_numpy(rng.integers(3, size=count))
        image = torch.zeros(3, SIDE, SIDE)
        for (left, top, right, bottom), colour in zip(boxes, labels, strict=True):
            image[colour, top:bottom, left:right] = 1
        return Scene(image, boxes.float(), labels, f"{index:03}.png")


def collate(samples: list[Scene]) -> Minibatch:
    """Pad the samples to one size. For samples of one size, `extgen.stack` will do."""
    scenes, lengths = extgen.pad_stack(samples, fill={"labels": IGNORED})
    return Minibatch(scenes, torch.from_numpy(lengths["objects"]))


def main() -> None:
    """Read one epoch in a worker process, and measure the real boxes."""
    loader = DataLoader(
        Rectangles(),
        batch_size=4,
        collate_fn=collate,
        num_workers=1,
        multiprocessing_context="spawn",
    )
    batch: Minibatch
    for batch in loader:
        scenes = batch.scenes
        area = scenes.areas[batch.is_real].mean()
        print(
            f"from {scenes[0].file}: boxes {tuple(scenes.boxes.shape)}, "
            f"real {batch.counts.tolist()}, mean area {area:.1f}"
        )


if __name__ == "__main__":
    main()
