import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

from extgen import FieldTypeError
from extgen.options import create_option, from_dict, merge_options, to_dict


def test_values_and_defaults_are_converted(loader):
    options = loader.Pipeline(patterns=["a"], limit=np.int32(5))
    options.weights = [1, 2]
    assert (options.patterns, type(options.limit)) == (("a",), int)
    assert options.weights.dtype == np.float32
    assert type(options.threading.priority) is float
    assert not loader.Pipeline().weights.flags.writeable


def test_a_wrong_type_names_the_option_and_changes_nothing(loader):
    options = loader.Threading(workers=2)
    for value in ("3", True, None):
        with pytest.raises(FieldTypeError, match=r"Threading\.workers: expected int"):
            options.workers = value
    assert options.workers == 2
    with pytest.raises(TypeError, match=r"Pipeline\.threading: expected Threading"):
        loader.Pipeline(threading={"workers": 1})


def test_reading_is_not_setting(loader):
    options = loader.Pipeline()
    assert options.threading is options.threading
    assert (options.limit, options.writer.workers, options.weights[0]) == (16, 2, 1)
    assert (to_dict(options), repr(options)) == ({}, "Pipeline()")
    options.limit = 16
    assert (to_dict(options), repr(options)) == ({"limit": 16}, "Pipeline(limit=16)")


def test_del_unsets(loader):
    options = loader.Pipeline(limit=8)
    options.threading.workers = options.writer.workers = 7
    del options.limit, options.threading, options.writer.workers, options.patterns
    assert (options.limit, options.threading.workers) == (16, 4)
    assert (options.writer.workers, to_dict(options)) == (2, {})


def test_instances_share_no_nested_default(loader):
    loader.Pipeline().writer.workers = 9
    assert loader.Pipeline().writer.workers == 2


def test_the_constructor_suggests_the_nearest_option(loader):
    class Traced(loader.Threading):
        tags = create_option("tags", list, "Labels.")

    class Scaled(loader.Threading):
        def __init__(self, *, cores):
            super().__init__(workers=2 * cores)

    for cls, wrong, right in [
        (loader.Pipeline, "limt", "limit"),
        (Traced, "tag", "tags"),
        (Traced, "worker", "workers"),
    ]:
        with pytest.raises(TypeError, match=f"'{wrong}'; did you mean '{right}'"):
            cls(**{wrong: 1})
    assert Scaled(cores=2).workers == 4


def test_only_declared_options_can_be_set(loader):
    options = loader.Pipeline()
    for name in ("describe", "__validate__", "_private", "limt"):
        with pytest.raises(AttributeError, match=f"has no option '{name}'"):
            setattr(options, name, 1)
        with pytest.raises(AttributeError, match=f"has no option '{name}'"):
            delattr(options, name)
    with pytest.raises(AttributeError, match="did you mean 'limit'"):
        _ = options.limt
    assert options.describe() == "a pipeline"


def test_a_failed_validation_undoes_the_change(loader):
    with pytest.raises(ValueError, match="low is above high"):
        loader.Range(low=11)
    options = loader.Range(low=20, high=30)
    with pytest.raises(ValueError, match="low is above high"):
        options.high = 19
    with pytest.raises(ValueError, match="low is above high"):
        del options.high
    assert to_dict(options) == {"low": 20, "high": 30}
    fresh = loader.Range()
    with pytest.raises(ValueError, match="low is above high"):
        fresh.low = 11
    assert to_dict(fresh) == {}


def test_a_nested_change_must_pass_its_owners_validation(loader):
    options = loader.Pipeline(limit=5)
    for owner in (options, copy.copy(options), pickle.loads(pickle.dumps(options))):
        with pytest.raises(ValueError, match="over the limit"):
            owner.threading.workers = 6
        assert owner.threading.workers == 4
    earlier = options.threading
    options.threading = loader.Threading()
    loader.checked.clear()
    earlier.workers = 6
    assert loader.checked == ["Threading"]


def test_options_cannot_contain_themselves(loader):
    first = loader.Pipeline()
    with pytest.raises(ValueError, match=r"Pipeline\.next: options cannot contain"):
        first.next = loader.Pipeline(next=first)
    assert first.next is None


def test_equality_compares_effective_values(loader):
    Pipeline, Threading = loader.Pipeline, loader.Threading
    assert Pipeline() == Pipeline(limit=16, threading=Threading(), weights=[1, 1])
    assert Pipeline() != Pipeline(weights=[1, 2])
    assert Pipeline() != Pipeline(writer=Threading())
    assert Pipeline(stages={"a": Threading()}) == Pipeline(
        stages={"a": Threading(workers=4)}
    )
    assert Pipeline().__eq__(3) is NotImplemented
    assert Threading(workers=1) != loader.Pinned(core=3) != Threading(workers=1)
    with pytest.raises(TypeError, match="unhashable"):
        hash(Pipeline())


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda o: pickle.loads(pickle.dumps(o))]
)
def test_copies_are_equal_and_independent(loader, duplicate):
    options = loader.Pipeline(stages={"a": loader.Threading()}, limit=9)
    options.writer.priority = float("nan")
    assert options.weights[0] == 1
    before = to_dict(options)
    other = duplicate(options)
    assert other == options and to_dict(other) == before
    assert not other.weights.flags.writeable
    other.limit = other.writer.workers = other.stages["a"].workers = 7
    assert to_dict(options) == before


def test_a_subclass_inherits_and_redeclares(loader):
    pinned = loader.Pinned(priority=2, core=1)
    assert (pinned.workers, loader.Threading().workers) == (1, 4)
    assert repr(pinned) == "Pinned(priority=2.0, core=1)"
    with pytest.raises(ValueError, match="no workers"):
        pinned.workers = 0


def test_a_hand_written_subclass_of_a_generated_class(loader):
    class Traced(loader.Threading):
        workers = create_option("workers", int, "Fewer.", lambda: 2)
        trace = create_option("trace", bool, "Whether to trace.", lambda: False)

        @property
        def quiet(self):
            return not self.trace

        @quiet.setter
        def quiet(self, value):
            self.trace = not value

    loader.checked.clear()
    options = Traced(trace=True, priority=3)
    assert loader.checked == ["Threading"]
    assert (options.workers, options.trace, options.priority) == (2, True, 3.0)
    options.quiet = True
    assert to_dict(options) == {"priority": 3.0, "trace": False}
    assert from_dict(Traced, to_dict(options)) == merge_options(Traced(), options)
    with pytest.raises(ValueError, match="no workers"):
        Traced(workers=0)


def test_the_base_class_loads_no_codec():
    code = (
        "import sys; from extgen.options.base import Options;"
        "print([m for m in sys.modules if m.endswith(('.dicts', 'logging', 'difflib'))])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output == "[]\n"
