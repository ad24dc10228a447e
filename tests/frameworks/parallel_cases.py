"""One of two processes that train small models whose blocks pass records, or dataclasses.

Run as `parallel_cases.py RANK FOLDER`. It writes each case's losses to the folder.
"""

import dataclasses
import datetime
import json
import os
import sys
from collections import deque
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

import extgen

STUB = """
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import NDArray

from extgen import Dynamic, PerSample, RecordStub, Shape, register_composite

Floats = Annotated[torch.Tensor, np.floating]


class Box:
    def __init__(self, x):
        self.x = x


register_composite(Box, lambda b: ([b.x], None), lambda _, xs: Box(*xs), name="t.Box")


class Flat(RecordStub):
    x: Floats
    name: str = "flat"


class Many(RecordStub):
    inner: Flat | None = None
    items: tuple[int, Floats] | None = None
    table: Mapping[str, Floats] = {}
    box: Box | None = None
    tree: Annotated[Any, Dynamic] = None


class Negated(RecordStub):
    x: Floats

    def __init__(self, x):
        self.x = -x


class Labelled(RecordStub, batchable=True, deep_freeze=True):
    x: Annotated[torch.Tensor, np.floating, Shape(4)]
    ids: Annotated[torch.Tensor, np.int64, Shape()]
    text: Annotated[NDArray[np.str_], Shape()]
    file: PerSample[str]


class Windowed(Labelled):
    window: Shape = Shape(2, None)


class Exact(RecordStub):
    x: Annotated[torch.Tensor, np.float32]


class Boxed(Exact):
    box: Box
"""
NAMES = list("abcdefgh")


@dataclasses.dataclass
class Reference:
    x: Any


def if_labelled(r):
    return r.x * int(r.ids[0] == 50257 and list(r.file) == list(r.text) == NAMES)


def carriers(m):
    """How each case puts a tensor in, and takes it out."""
    return {
        "dataclass": (Reference, lambda r: r.x),
        "flat": (m.Flat, lambda r: r.x),
        "nested": (lambda x: m.Many(inner=m.Flat(x)), lambda r: r.inner.x),
        "tuple": (lambda x: m.Many(items=(1, x)), lambda r: r.items[1]),
        "mapping": (lambda x: m.Many(table={"a": x}), lambda r: r.table["a"]),
        "bare mapping": (lambda x: m.Many(table={"a": x}).table, lambda r: r["a"]),
        "composite": (lambda x: m.Many(box=m.Box(x)), lambda r: r.box.x),
        "dynamic": (
            lambda x: m.Many(tree={"a": deque([Reference(x)]), "n": 1}),
            lambda r: r.tree["a"][0].x,
        ),
        "custom init": (m.Negated, lambda r: -r.x),
        "labelled": (lambda x: m.Labelled(x, [50257] * 8, NAMES, NAMES), if_labelled),
        "shape": (lambda x: m.Windowed(x, [50257] * 8, NAMES, NAMES), if_labelled),
        "lost labels": (
            lambda x: extgen.nest.map_structure(
                lambda leaf: leaf[:], m.Labelled(x, [1] * 8, NAMES, NAMES)
            ),
            lambda r: r.x,
        ),
        "anonymous": (lambda x: extgen.AnonymousRecord(t={"a": x}), lambda r: r.t["a"]),
    }


class Block(nn.Module):
    def __init__(self, put, take):
        super().__init__()
        self.put, self.take, self.layer = put, take, nn.Linear(4, 4)

    def forward(self, carried):
        return self.put(torch.tanh(self.layer(self.take(carried))))


def wrapped(mode, model):
    if mode == "ddp":
        model[0].unused = nn.Linear(1, 1)
        return nn.parallel.DistributedDataParallel(model, find_unused_parameters=True)
    policy = MixedPrecisionPolicy()
    if mode == "mixed":
        policy = MixedPrecisionPolicy(torch.bfloat16, output_dtype=torch.float32)
    for module in (*model, model):
        fully_shard(module, mesh=MESH, mp_policy=policy)
    return model


def losses(mode, put, take):
    torch.manual_seed(0)
    model = wrapped(mode, nn.Sequential(Block(put, take), Block(put, take)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    torch.manual_seed(dist.get_rank() + 1)
    x, seen = torch.randn(8, 4), []
    for _ in range(3):
        loss = (take(model(put(x))) - x / 2).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        seen.append(loss.item())
    return seen


def main(rank, folder):
    global MESH
    sys.path.insert(0, str(folder))
    import carried

    torch.set_num_threads(1)
    dist.init_process_group(
        "gloo",
        init_method=(folder / "meet").as_uri(),
        rank=rank,
        world_size=2,
        timeout=datetime.timedelta(seconds=120),
    )
    MESH = init_device_mesh("cpu", (2,))
    found = {
        f"{mode} {name}": losses(mode, *pair)
        for mode in ("ddp", "fsdp", "mixed")
        for name, pair in carriers(carried).items()
    }
    for put in (carried.Exact, lambda x: carried.Boxed(x, carried.Box(x))):
        try:
            losses("mixed", put, lambda r: r.x)
        except extgen.FieldTypeError as error:
            found.setdefault("refusals", []).append(str(error))
    extgen.enable("torch")
    for name, pair in carriers(carried).items():
        found[f"enabled {name}"] = losses("ddp", *pair)
    (folder / f"{rank}.json").write_text(json.dumps(found))
    dist.barrier()
    # The mesh keeps gloo's threads alive, and they can abort Python's shutdown.
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
