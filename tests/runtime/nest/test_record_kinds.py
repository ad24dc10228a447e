import collections

import numpy as np
import pytest

from extgen import AnonymousRecord, ArraySpec, nest, pack, register_composite, spec_of

STUB = """
from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub


class Toy(RecordStub):
    price: NDArray[np.floating]
    name: str = "toy"
    discount: NDArray[np.floating] | None = None

    def __validate__(self) -> None:
        if (self.price < 0).any():
            raise ValueError("negative price")


class Game(Toy):
    pass


class Store(RecordStub):
    toys: tuple[Toy, ...]
    boxes: Mapping[str, NDArray[np.floating]]


class Label(RecordStub):
    text: str


class Chain(RecordStub):
    rest: Chain | None = None
"""


@pytest.fixture
def shop(build):
    return build(STUB)


@pytest.fixture
def store(shop):
    toys = [shop.Toy([1.0]), shop.Toy([2.0], "ball", [3.0])]
    return shop.Store(toys, {"z": [5.0], "a": [4.0]})


def test_only_arrays_are_leaves_and_paths_use_field_names(store):
    found = nest.flatten_with_path([store])
    assert [(path, leaf.item()) for path, leaf in found] == [
        ((0, "toys", 0, "price"), 1),
        ((0, "toys", 1, "price"), 2),
        ((0, "toys", 1, "discount"), 3),
        ((0, "boxes", "a"), 4),
        ((0, "boxes", "z"), 5),
    ]
    assert {type(step) for path, _ in found for step in path} == {int, str}
    assert list(map(id, nest.flatten(store))) == [id(leaf) for _, leaf in found]
    paths = nest.map_structure_with_path(lambda path, _: path, store)
    assert paths.toys[1].discount == ("toys", 1, "discount")


def test_records_and_specs_are_leaves_unless_expanded(store):
    for node in (store, spec_of(store)):
        assert nest.is_nested(node) and not nest.is_nested(node, False)
        assert nest.flatten([node], expand_composites=False) == [node]
        assert nest.flatten_with_path(node, False) == [((), node)]
        assert nest.pack_sequence_as([node], [1], False) == [1]
        assert nest.map_structure(type, node, expand_composites=False) is type(node)
        assert nest.flatten_up_to([node], [[1]], expand_composites=False) == [[1]]
        nest.assert_same_structure(node, 1, expand_composites=False)


def test_mapping_keeps_class_statics_and_order_and_runs_no_checks(store):
    result = nest.map_structure(lambda a: -np.tile(a, 2), store)
    assert type(result) is type(store) and list(result.boxes) == ["z", "a"]
    assert (result.toys[1].name, result.toys[0].discount) == ("ball", None)
    assert spec_of(result).toys[0].price.shape == (2,)
    with pytest.raises(ValueError, match="negative price"):
        result.validate()
    assert nest.flatten(nest.map_structure(lambda _: None, store)) == [None] * 5
    with pytest.raises(ValueError, match="has 5 leaves, but flat_sequence has 4"):
        nest.pack_sequence_as(store, range(4))


def test_containers_put_in_as_leaves_are_descended_into(shop):
    toy = shop.Toy([1.0])
    pairs = nest.map_structure(lambda _: {"m": 1, "v": 2}, toy)
    assert nest.flatten_with_path(pairs) == [(("price", "m"), 1), (("price", "v"), 2)]
    assert nest.flatten_up_to(toy, pairs) == [{"m": 1, "v": 2}]
    assert nest.map_structure_up_to(toy, lambda d: d["v"], pairs).price == 2
    with pytest.raises(ValueError, match=r"structure\.price: the first has a leaf"):
        nest.assert_same_structure(toy, pairs)


def test_shapes_and_dtypes_do_not_count_but_class_and_statics_do(shop, store):
    toy = shop.Toy([1.0])
    total = nest.map_structure(np.add, toy, shop.Toy(np.ones(2, np.float32)))
    assert total == shop.Toy([2.0, 2.0])
    renamed = store.replace(toys=[store.toys[0], store.toys[1].replace(name="bat")])
    cases = [
        (store, renamed, r"\[0\]\.toys\[1\]\.name: the first has 'ball', but .* 'bat'"),
        (store, store.replace(boxes={}), r"\[0\]\.boxes: .* keys \[\]"),
        (toy, toy.replace(discount=[1.0]), r"\.discount: the first has None"),
        (toy, shop.Game([1.0]), "has a Toy, but the second has a Game"),
        (toy, np.ones(1), "has a leaf"),
    ]
    for a, b, message in cases:
        for check_types in (True, False):
            with pytest.raises(ValueError, match=message):
                nest.assert_same_structure([a], [b], check_types)
    with pytest.raises(TypeError, match="has a Toy, but the second has a list"):
        nest.assert_same_structure(toy, [1], check_types=False)


def test_a_spec_expands_to_array_specs_and_rebuilds_as_a_spec_or_a_record(shop, store):
    spec = spec_of(store)
    assert nest.flatten(spec) == [ArraySpec([1], np.float64)] * 5
    assert nest.flatten_with_path(spec)[2][0] == ("toys", 1, "discount")
    assert nest.pack_sequence_as(spec, nest.flatten(spec)) == spec
    assert nest.pack_sequence_as(spec, nest.flatten(store)) == store
    loose = nest.map_structure(lambda s: ArraySpec([None], s.dtype), spec)
    assert type(loose) is shop.Store.Spec and spec.is_subtype_of(loose)
    fits = nest.map_structure(ArraySpec.is_compatible_with, loose, store)
    assert nest.flatten(fits) == [True] * 5
    assert nest.pack_sequence_as(spec_of(shop.Label("a")), []) == shop.Label("a")


def test_records_without_a_stub(shop):
    anonymous = AnonymousRecord(a=np.ones(1), tag="t")
    assert [path for path, _ in nest.flatten_with_path(anonymous)] == [("a",)]
    assert nest.map_structure(np.negative, anonymous).a == -1
    packed = pack(shop.Toy([1.0], "ball", [2.0]))
    ((_, buffer),) = nest.flatten_with_path(packed)
    assert buffer.dtype == np.uint8
    assert nest.map_structure(np.copy, packed) == packed


def test_a_deep_chain_of_records(shop):
    chain = None
    for _ in range(2000):
        chain = shop.Chain(chain)
    with pytest.raises(ValueError, match="nested too deeply"):
        nest.flatten(chain)


@pytest.mark.parametrize("base", [object, dict, collections.namedtuple("T", "")])
def test_a_class_that_nest_has_met_can_become_a_composite(base):
    class Scaled(base):
        pass

    def make(unit, leaves):
        value = Scaled()
        value.unit, (value.data,) = unit, leaves
        return value

    value = make("m", [np.ones(1)])
    assert all(
        leaf is value for leaf in nest.flatten(value) + nest.flatten(value, False)
    )
    register_composite(
        Scaled, lambda s: ([s.data], s.unit), make, name=f"nest.{base.__name__}"
    )
    assert nest.flatten_with_path(value) == [((0,), 1)]
    assert nest.flatten(value, expand_composites=False)[0] is value
    assert vars(nest.map_structure(np.add, value, value)) == {"unit": "m", "data": 2}
    assert nest.pack_sequence_as(spec_of(value), [5]).data == 5
    with pytest.raises(ValueError, match=r"with 'm', but the second has .* with 'ft'"):
        nest.assert_same_structure(value, make("ft", [1]))


@pytest.mark.parametrize("options", [{}, {"is_leaf": lambda _: False}])
def test_the_spec_of_a_record_without_arrays(options):
    plain, full = AnonymousRecord(n=1), AnonymousRecord(x=np.zeros(2))
    values = {
        "plain": plain,
        "full": full,
        "both": AnonymousRecord(a=plain, b=full),
    }
    specs = {name: spec_of(value) for name, value in values.items()}
    for structure in (specs, specs["plain"], [specs["plain"]]):
        assert nest.map_structure(lambda s: s, structure, **options) == structure
    assert nest.map_structure(lambda s: np.zeros(s.shape), specs, **options) == values
    assert nest.pack_sequence_as(specs, nest.flatten(specs), **options) == specs
    assert nest.pack_sequence_as(specs, nest.flatten(values), **options) == values
    assert nest.pack_sequence_as(specs["plain"], [], **options) == plain
