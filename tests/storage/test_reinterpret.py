"""From one record class to another, by field name."""

import numpy as np
import pytest

import extgen
from extgen import AnonymousRecord, FieldTypeError, reinterpret
from tests.stored_samples import assert_identical, forged

SHOP = """
    class Size(enum.Enum):
        BIG = 1

    class Toy(RecordStub):
        price: NDArray[np.float32]
        size: Size = Size.BIG

    class Doll(Toy):
        pass

    class Shop(RecordStub):
        shelves: Mapping[str, tuple[Toy | None, ...]]
        opened: int

        def __init__(self, toy: Toy) -> None:
            self.shelves = {"top": (toy, None)}
            self.opened = 1999

        def __validate__(self) -> None:
            if self.opened < 0:
                raise KeyError("too early")
    """


def test_there_and_back_shares_arrays(build):
    m = build(SHOP)
    toy = m.Toy([1, 2])
    plain = reinterpret(m.Shop(toy), AnonymousRecord)
    plain_toy = AnonymousRecord(price=toy.price, size=m.Size.BIG)
    assert plain == AnonymousRecord(opened=1999, shelves={"top": (plain_toy, None)})
    back = reinterpret(plain, m.Shop)
    assert_identical(back, m.Shop(toy))
    assert back.shelves["top"][0].price is toy.price


def test_between_generated_classes(build):
    old = build(SHOP.replace("size: Size = Size.BIG", ""))
    new = build(SHOP.replace("size: Size = Size.BIG", "").replace("32", "64"))
    converted = reinterpret(old.Shop(old.Toy(1)), new.Shop)
    assert_identical(converted, new.Shop(new.Toy(1)))


def test_a_nested_record_that_fits_stays(build):
    m = build(SHOP)
    doll = m.Doll(1)
    assert reinterpret(m.Shop(doll), m.Shop).shelves["top"][0] is doll
    assert reinterpret(doll, m.Toy) == m.Toy(1)


def test_packed_records_and_numpy_scalars(build):
    m = build(SHOP)
    assert reinterpret(extgen.pack(m.Toy(1)), m.Doll) == m.Doll(1)
    negated = extgen.nest.map_structure(np.negative, m.Toy(1))
    assert reinterpret(negated, AnonymousRecord).flatten()[0] == [-1]


def test_what_was_loaded_without_its_class(build):
    m = build(SHOP)
    fields = [["price", 2], ["size", ["enum", "gone:Size", "BIG"]]]
    loaded = extgen.loads(forged(["record", "gone.Toy", [], fields]), AnonymousRecord)
    assert reinterpret(loaded, m.Toy) == m.Toy(2)
    assert repr(reinterpret(loaded, AnonymousRecord)).startswith("AnonymousRecord(")


def test_errors(build):
    m = build(SHOP)
    toy = AnonymousRecord(price="free", size=m.Size.BIG)
    for value, cls, error, message in [
        ({"price": 1}, m.Toy, ValueError, "takes a record"),
        (toy, dict, ValueError, "needs a generated record class"),
        (toy, extgen.Record, ValueError, "needs a generated record class"),
        (AnonymousRecord(price=1), m.Toy, ValueError, "'size'; .* no defaults"),
        (toy, m.Shop, ValueError, "has no field 'price'"),
        (AnonymousRecord(shelves={}, opened=-1), m.Shop, KeyError, "too early"),
        (
            AnonymousRecord(shelves={"a": (toy,)}, opened=1),
            m.Shop,
            FieldTypeError,
            r"^Shop.shelves\['a'\]\[0\].price: expected float32 array",
        ),
    ]:
        with pytest.raises(error, match=message):
            reinterpret(value, cls)
