"""A framework that lacks a name harms nobody who did not ask for it."""

import sys
from types import ModuleType

import pytest

import extgen

STUB = """
class Signal(RecordStub, batchable=True):
    samples: Annotated[NDArray[np.float32], Shape("n")]
    extra: Annotated[Any, extgen.Dynamic] = None

    @functools.cached_property
    def total(self) -> float:
        return float(self.samples.sum())
"""
MODULES = "torch torch._dynamo torch.utils._pytree jax jax.tree_util tensorflow keras"


def test_frameworks_that_are_imported_but_have_none_of_the_names(build, monkeypatch):
    for name in MODULES.split():
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    signal_class = build(STUB).Signal
    signal = signal_class([1, 2], {"note": Exception})
    assert signal.total == 3
    assert not extgen.is_traced(signal)
    assert len(extgen.nest.flatten([object(), 1])) == 2
    assert extgen.stack([signal_class([1]), signal_class([2])])[[1]].samples == 2
    with pytest.raises(extgen.FieldTypeError):
        signal_class(1.5j)
