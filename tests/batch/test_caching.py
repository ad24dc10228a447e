"""The caching descriptors that users bring, beside `functools.cached_property`."""

import abc
import functools

import pytest

import extgen
import extgen.decorators

STUB = """
class Rows(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()]
"""


class Derived(functools.cached_property):
    pass


class Rounding(functools.cached_property):
    def __get__(self, record, owner=None):
        if record is not None:
            vars(record)[self.attrname] = round(self.func(record))
        return super().__get__(record, owner)


class Shadowing:
    """As Django's: the value hides the descriptor."""

    def __init__(self, function):
        self.function = function

    def __get__(self, record, owner=None):
        if record is None:
            return self
        value = record.__dict__[self.function.__name__] = self.function(record)
        return value


class UnderAnotherName(property):
    """As Werkzeug's and astropy's, which are asked on every read."""

    def __get__(self, record, owner=None):
        if record is None:
            return self
        if "_kept" not in record.__dict__:
            record.__dict__["_kept"] = self.fget(record)
        return record.__dict__["_kept"]


def by_hand(function):
    def read(self):
        if not hasattr(self, "_kept"):
            object.__setattr__(self, "_kept", function(self))
        return self._kept

    return property(read)


def decorated(function):
    return extgen.decorators.Decorator("noted", functools.cached_property(function))


KINDS = [Derived, Rounding, Shadowing, UnderAnotherName, by_hand, decorated]


def with_total(parent, kind, calls):
    class Mixin:
        @kind
        def total(self):
            calls.append(1)
            return self.x.sum() * 1

    class Direct(parent):
        total = vars(Mixin)["total"]

    class Building(parent, Mixin):
        @property
        def total(self):
            return super().total

    return [
        Direct,
        type("Mixed", (parent, Mixin), {}),
        type("Child", (Direct,), {}),
        Building,
    ]


@pytest.mark.parametrize("kind", [functools.cached_property, *KINDS])
def test_it_caches_and_follows_assign(build_once, kind):
    calls = []
    for cls in with_total(build_once(STUB).Rows, kind, calls):
        batch = cls([1, 2])
        view = batch[:]
        assert (batch.total, view.total) == (3, 3)
        for value in (5, 7):
            extgen.assign(batch, 0, cls(value))
            assert (batch.total, view.total) == (value + 2, value + 2)
        calls.clear()
        assert batch.total == 9
        # `super()` passes over the `__dict__`, and these two never look there.
        assert not calls or (
            kind in (Rounding, Shadowing) and cls.__name__ == "Building"
        )


@pytest.mark.parametrize("kind", [Derived, Shadowing, UnderAnotherName])
def test_the_class_still_gives_the_users_descriptor(build_once, kind):
    assert type(with_total(build_once(STUB).Rows, kind, [])[0].total) is kind


def test_an_abstract_descriptor_stays_abstract(build_once):
    class Shapely(build_once(STUB).Rows, abc.ABC):
        area = UnderAnotherName(abc.abstractmethod(lambda self: 0))

    assert Shapely.__abstractmethods__ == {"area"}


@pytest.mark.parametrize(
    ("definition", "name"),
    [
        ("class once(functools.cached_property[float]): ...", "once"),
        ("def lazyproperty(f): return functools.cached_property(f)", "lazyproperty"),
    ],
)
def test_a_stub_may_use_its_own(build, definition, name):
    member = f"    @{name}\n    def total(self): return self.x.sum()\n"
    rows = build(definition + STUB + member).Rows
    batch = rows([1, 2])
    assert batch.total is batch.total
    extgen.assign(batch, 0, rows(5))
    assert batch.total == 7


@pytest.mark.parametrize("slots", [{"__slots__": ()}, {}])
def test_a_methods_own_cache_follows_assign(build_once, slots):
    calls = []

    @functools.lru_cache
    def total(self):
        calls.append(1)
        return self.x.sum()

    members = {"__hash__": object.__hash__, "total": total}
    members["doubled"] = property(functools.cache(lambda self: 2 * self.x.sum()))
    members |= slots
    cls = type("Kept", (build_once(STUB).Rows,), members)
    batch, other = cls([1, 2]), cls([0])
    for value in (5, 7):
        extgen.assign(batch, 0, cls(value))
        assert (cls.total(batch), batch.doubled) == (value + 2, 2 * value + 4)
    extgen.assign(other, 0, cls(1))
    assert (batch.total(), len(calls)) == (9, 2)
