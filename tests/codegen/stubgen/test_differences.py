"""The table of differences from dataclasses in docs/migrating.md."""

import numpy as np

from tests.migrating import outcomes

CLASSES = """
    from dataclasses import dataclass, field, replace
    from typing import NamedTuple
    import numpy as np

    @dataclass(order=True)
    class Plain:
        x: float
        tags: list[str] = field(default_factory=list)

    @dataclass
    class Arrays:
        a: np.ndarray = field(default_factory=lambda: np.zeros(2))

    @dataclass
    class Computed:
        x: int
        twice: int = field(init=False)

        def __post_init__(self):
            self.twice = 2 * self.x

        def bumped(self):
            return replace(self, x=self.x + 1)

    class Pair(NamedTuple):
        a: int
        b: int
"""

DIFFERENCES = [
    (lambda m: m.Plain("1").x, "1", TypeError),
    (lambda m: repr(m.Plain(1).x), "1", "1.0"),
    (lambda m: m.Plain(1, ["a"]).tags, ["a"], ("a",)),
    (lambda m: type(m.Arrays([1.0]).a).__name__, "list", "ndarray"),
    (lambda m: setattr(m.Plain(1), "x", 2), None, AttributeError),
    (lambda m: m.Arrays().a is m.Arrays().a, False, False),
    (lambda m: m.Arrays().a.flags.writeable, True, True),
    (lambda m: m.Computed(1).bumped().twice, 4, 2),
    (lambda m: bool(m.Arrays(np.ones(2)) == m.Arrays(np.ones(2))), ValueError, True),
    (lambda m: m.Plain(1) < m.Plain(2), True, TypeError),
    (lambda m: m.Pair(1, 2) < m.Pair(2, 1), True, True),
    (lambda m: len({m.Plain(1), m.Plain(1)}), TypeError, 1),
    (lambda m: m.Pair(1, 2) == (1, 2), True, True),
    (lambda m: isinstance(m.Pair(1, 2), tuple), True, False),
]


def test_each_difference_is_as_documented(migration):
    migration.stub(CLASSES)
    modules = migration.build()
    found = [outcomes(question, modules) for question, *_ in DIFFERENCES]
    assert found == [expected for _, *expected in DIFFERENCES]
