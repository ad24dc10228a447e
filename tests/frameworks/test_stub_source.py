"""Tools that compile a function again from its source, which is now the stub's."""

import inspect

import pytest

STUB = """\
# Lines that the module does not have in the same place.
import numpy as np
import tensorflow as tf
import torch
from extgen import RecordStub


def clipped(x: torch.Tensor, most: float) -> torch.Tensor:
  if x.sum() > most:
    return x * 0 + most
  return x


@torch.jit.script
def twice(x: torch.Tensor) -> torch.Tensor:
  return clipped(x, 5.0) * 2


class Steps(RecordStub):
  count: tf.Tensor

  def __init__(self, count):
    self.count = count + 1

  def halved(self):
    count = self.count
    while count > 3:
      count //= 2
    return type(self)(count) if count > 0 else self
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def test_torchscript(m):
    import torch

    assert inspect.getsourcefile(m.clipped).endswith("_stub.py")
    scripted = torch.jit.script(m.clipped)
    assert [scripted(torch.tensor(x), 5.0).item() for x in (1.0, 9.0)] == [1, 5]
    assert m.twice(torch.tensor(9.0)).item() == 10


def test_autograph(m, caplog):
    import tensorflow as tf

    assert inspect.getsourcefile(m.Steps.halved).endswith("_stub.py")
    run = tf.function(lambda count: m.Steps(count).halved())
    assert run(tf.constant(11)).count.numpy() == 4
    assert "AutoGraph" not in caplog.text
