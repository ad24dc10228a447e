import array
import collections
import dataclasses
import enum
import gc
import time
import types
import weakref
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
import pytest

from extgen import ArraySpec, Shape, nest
from extgen.runtime.base.frozen_mapping import FrozenMapping
from tests.nest_containers import Pair, Point, Row


def double(structure):
    return nest.map_structure(lambda x: x * 2, structure)


@dataclasses.dataclass
class Data:
    x: int


class Corner(tuple, enum.Enum):
    ORIGIN = (0, 0)


@pytest.mark.parametrize(
    "leaf",
    [
        None,
        "text",
        b"bytes",
        bytearray(b"ab"),
        memoryview(b"ab"),
        array.array("i", [1, 2]),
        collections.UserString("ab"),
        {1, 2},
        frozenset({1}),
        np.zeros(2),
        Data(1),
        Shape(2, 3),
        ArraySpec([2]),
        Corner.ORIGIN,
        iter([1]),
        Point,
        Pair,
    ],
    ids=lambda leaf: type(leaf).__name__,
)
def test_leaves(leaf):
    assert not nest.is_nested(leaf) and not nest.is_sequence(leaf)
    for structure in (leaf, [leaf], {"a": leaf}):
        (found,) = nest.flatten(structure)
        assert found is leaf
    assert nest.pack_sequence_as(leaf, [7]) == 7


class Items(tuple):
    pass


class Celsius(Point):
    def __new__(cls, both):
        return super().__new__(cls, both, both + 1)


@pytest.mark.parametrize(
    ("node", "doubled"),
    [
        ([1, 2], [2, 4]),
        ((1, 2), (2, 4)),
        (Row([1, 2]), Row([2, 4])),
        (Items([1, 2]), Items([2, 4])),
        (Point(1, 2), Point(2, 4)),
        (Celsius(1), Celsius._make([2, 4])),
        (collections.deque([1, 2], 2), collections.deque([2, 4])),
        (collections.UserList([1, 2]), collections.UserList([2, 4])),
        (range(1, 3), [2, 4]),
        ({1: 0, 2: 0}.keys(), [2, 4]),
        ({"b": 1, "a": 2}.values(), [2, 4]),
        ({1: 2}.items(), [(2, 4)]),
        (Pair(1, 2), Pair(2, 4)),
    ],
    ids=repr,
)
def test_nodes_that_go_by_position(node, doubled):
    assert nest.is_nested(node) and nest.is_sequence(node)
    assert nest.flatten(node) == [1, 2]
    for result in (double(node), nest.pack_sequence_as(node, [2, 4])):
        assert (type(result), repr(result)) == (type(doubled), repr(doubled))


def test_a_struct_sequence_keeps_its_class():
    result = nest.map_structure(lambda x: x, time.gmtime(0))
    assert type(result) is time.struct_time and result.tm_year == 1970


@pytest.mark.parametrize(
    "make",
    [
        dict,
        collections.OrderedDict,
        collections.Counter,
        collections.ChainMap,
        collections.UserDict,
        types.MappingProxyType,
        FrozenMapping,
        lambda items: collections.defaultdict(list, items),
    ],
)
def test_mappings_go_by_sorted_key_and_keep_their_type_and_order(make):
    mapping = make({"b": 1, "c": 2, "a": 3})
    assert nest.flatten(mapping) == [3, 1, 2]
    packed = nest.pack_sequence_as(mapping, [10, 20, 30])
    assert type(packed) is type(mapping)
    assert list(packed.items()) == [("b", 20), ("c", 30), ("a", 10)]
    assert dict(mapping) == {"b": 1, "c": 2, "a": 3}


def test_a_defaultdict_keeps_its_factory_and_never_grows():
    template = collections.defaultdict(list, a=1)
    assert double(template).default_factory is list
    with pytest.raises(ValueError, match="the key 'b'"):
        nest.map_structure(max, {"b": 1}, template)
    assert template == {"a": 1}


def test_dict_subclasses_with_constructors_of_their_own():
    class Named(dict):
        def __init__(self, name, **items):
            super().__init__(items)
            self.name = name

    class Attributes(dict):
        def __init__(self, **items):
            super().__init__(items)
            self.__dict__ = self

    class Tally(collections.defaultdict):
        def __init__(self):
            super().__init__(int)

    class Ordered(collections.OrderedDict):
        def __init__(self):
            super().__init__(b=1, a=2)

    named = double(Named("loss", a=1))
    assert (type(named), named, named.name) == (Named, {"a": 2}, "loss")
    assert double(Attributes(a=1)).a == 2
    tally = Tally()
    tally["a"] += 1
    assert double(tally) == {"a": 2} and double(tally)["new"] == 0
    assert list(double(Ordered()).items()) == [("b", 2), ("a", 4)]


def test_a_container_that_cannot_be_rebuilt_is_an_error_not_a_wrong_answer():
    class Varargs(Sequence):
        def __init__(self, *items):
            self.items = items

        def __getitem__(self, index):
            return self.items[index]

        def __len__(self):
            return len(self.items)

    class Fixed(Mapping):
        __getitem__ = {"a": 1}.__getitem__
        __iter__ = {"a": 1}.__iter__
        __len__ = {"a": 1}.__len__

    for node, leaves in ((Varargs(1, 2), [1, 2]), (Fixed(), [1])):
        assert nest.flatten(node) == leaves
        with pytest.raises(TypeError, match=r"cannot rebuild a .*register_composite"):
            double(node)


@pytest.mark.parametrize("make", [dict, collections.OrderedDict])
@pytest.mark.parametrize(
    "call",
    [nest.flatten, nest.flatten_with_path, double, lambda s: nest.flatten_up_to(s, s)],
)
def test_unsortable_keys(make, call):
    with pytest.raises(TypeError, match=r"\[1, 'a'\] \(int, str\) cannot be sorted"):
        call([make({1: 0, "a": 0})])


def test_a_records_mapping_may_have_mixed_keys():
    mapping = FrozenMapping({"a": 1, 7: 2})
    assert nest.flatten_with_path(mapping) == [((7,), 2), (("a",), 1)]
    assert list(double(mapping).items()) == [("a", 2), (7, 4)]


def test_attrs_with_private_keyword_only_and_computed_fields():
    @attrs.frozen
    class Awkward:
        _hidden: int
        keyword: int = attrs.field(kw_only=True)
        _both: int = attrs.field(kw_only=True)
        computed: int = attrs.field(init=False, default=4)

    result = double(Awkward(1, keyword=2, both=3))
    assert attrs.astuple(result) == (2, 4, 6, 8)


def test_objects_with_tensorflows_protocol():
    class Tagged:
        def __init__(self, tag, value):
            self.tag, self.value = tag, value

        def __tf_flatten__(self):
            return self.tag, (self.value,)

        @classmethod
        def __tf_unflatten__(cls, tag, components):
            return cls(tag, *components)

    assert nest.flatten_with_path(Tagged("t", [5])) == [((0, 0), 5)]
    assert vars(double(Tagged("t", [5]))) == {"tag": "t", "value": [10]}


def test_classes_made_in_a_loop_are_not_kept_for_ever():
    cls = type("Once", (), {})
    nest.flatten(cls())
    reference = weakref.ref(cls)
    del cls
    nest.flatten([type("Once", (), {})() for _ in range(4200)])
    gc.collect()
    assert reference() is None
