"""FSDP2's DTensors in `save` and `like=`, on two real processes that meet over loopback."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow
RANK = """
import os
import sys

import pytest
import torch
from torch import distributed
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor

import extgen

rank, folder = int(sys.argv[1]), sys.argv[2]
distributed.init_process_group("gloo", f"file://{folder}/meet", world_size=2, rank=rank)


def model(seed):
    torch.manual_seed(seed)
    return fully_shard(torch.nn.Linear(4, 3))


trained, fresh = model(0), model(1)
with pytest.raises(extgen.FieldTypeError, match=r"'weight'.*DTensor.*full_tensor"):
    extgen.dumps(trained.state_dict())
whole = {name: x.full_tensor() for name, x in trained.state_dict().items()}
data = extgen.dumps(whole)
if rank == 1:  # loading waits for no other rank
    extgen.loads(data, like=fresh.state_dict())
found = extgen.loads(data, like=fresh.state_dict())
for name, expected in trained.state_dict().items():
    assert type(found[name]) is DTensor and found[name].placements == expected.placements
    assert torch.equal(found[name].to_local(), expected.to_local())
assert len(found["weight"].to_local()) == 2 - rank
fresh.load_state_dict(found)
weight = extgen.loads(data, like=dict(fresh.named_parameters()))["weight"]
assert isinstance(weight, torch.nn.Parameter) and weight.requires_grad
assert torch.equal(weight.full_tensor(), whole["weight"])
assert torch.equal(fresh(torch.ones(4)), trained(torch.ones(4)))
distributed.barrier()
os._exit(0)  # a mesh keeps gloo's threads alive, and they can abort Python's shutdown
"""


def test_a_sharded_model_is_saved_whole_and_loads_sharded_alike(tmp_path):
    pytest.importorskip("torch", minversion="2.7")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": loopback}
    commands = [[sys.executable, "-c", RANK, rank, tmp_path] for rank in "01"]
    processes = [subprocess.Popen(each, env=environment) for each in commands]
    try:
        assert [process.wait(200) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
