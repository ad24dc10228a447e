"""Hypothesis strategies for random stubs, with values that their classes take."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

SUPPORTING_CLASSES = """
class Color(enum.Enum):
    RED = 1
    BLUE = 2

class Inner(RecordStub):
    data: NDArray[np.int16] | None
    tag: str = "t"

"""
AWKWARD_NAMES = [
    "values",
    "shape",
    "name",
    "spec",
    "index",
    "type",
    "np",
    "int",
    "cls",
    "str",
    "float",
    "tuple",
    "list",
    "dict",
    "len",
    "all",
    "next",
    "property",
    "classmethod",
    "staticmethod",
    "object",
    "ValueError",
    "leaves",
    "static",
    "rest",
    "row",
    "Any",
    "Self",
    "Shape",
    "Inner",
    "Color",
    "NDArray",
    "Mapping",
    "Sequence",
    "Literal",
    "builtins",
    "größe",
    "x_",
]


@dataclass(frozen=True)
class Kind:
    """An annotation, and how to make a value of it: `make(module, random)`."""

    text: str
    make: Any

    def __repr__(self):
        return self.text


def _choice(text, *values):
    return Kind(text, lambda m, r: r.choice(values))


def _array(text, dtype, shape):
    def make(m, r):
        sizes = [r.randrange(3) if size is None else size for size in shape]
        array = (
            np.random.default_rng(r.randrange(99)).integers(0, 9, sizes).astype(dtype)
        )
        return array.tolist() if array.size and r.random() < 0.3 else np.asarray(array)

    return Kind(text, make)


KEYS = [
    _choice("int", 0, -1, 2**70, np.int8(3)),
    _choice("str", "", "z", "é"),
    _choice("bytes", b"", b"\xff"),
    _choice("int | str | None", 1, "1", None),
    Kind("Color", lambda m, r: r.choice(list(m.Color))),
]
LEAVES = [
    *KEYS,
    _choice("float", 0.5, -0.0, 2, float("nan"), float("inf")),
    _choice("bool", True, np.False_),
    _choice("None", None),
    _choice("Literal['a', 'b']", "a", "b"),
    _choice("Literal[1, True, None]", 1, True, None),
    _choice("Shape", [2, None], ()),
    _choice("np.dtype[Any]", "float32", np.dtype(int)),
    _choice("Annotated[frozenset[int], Static]", frozenset(), frozenset([1])),
    Kind("Inner", lambda m, r: m.Inner(r.choice([None, [1], [[1, 2]]]))),
    Kind("Record", lambda m, r: m.Inner([3])),
    _array("NDArray[Any]", "i8", [None]),
    _array("NDArray[np.floating]", "f8", [None, 2]),
    _array("NDArray[np.str_]", "U1", [None]),
    _array("Annotated[NDArray[np.float32], Shape()]", "f4", []),
    _array("Annotated[NDArray[np.bool_], Shape('n')]", "?", [2]),
    _array("Annotated[NDArray[np.uint8], Shape('n', None, 3)]", "u1", [2, None, 3]),
    _array("Annotated[NDArray[np.int32], Shape('*lead', 'n')]", "i4", [1, 4, 2]),
]


def _sequence(item, spelling):
    return Kind(
        spelling.format(item.text),
        lambda m, r: [item.make(m, r) for _ in range(r.randrange(3))],
    )


def _pair(a, b):
    return Kind(f"tuple[{a.text}, {b.text}]", lambda m, r: (a.make(m, r), b.make(m, r)))


def _mapping(key, value):
    def make(m, r):
        return {key.make(m, r): value.make(m, r) for _ in range(r.randrange(4))}

    return Kind(f"Mapping[{key.text}, {value.text}]", make)


def _union(a, b):
    return Kind(f"Union[{a.text}, {b.text}]", lambda m, r: r.choice([a, b]).make(m, r))


kinds = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.one_of(
        st.builds(
            _sequence, inner, st.sampled_from(["tuple[{}, ...]", "Sequence[{}]"])
        ),
        st.builds(_pair, inner, inner),
        st.builds(_mapping, st.sampled_from(KEYS), inner),
        st.builds(_union, inner, inner),
        st.builds(_union, inner, st.just(_choice("None", None))),
    ),
    max_leaves=5,
)
field_sets = st.dictionaries(st.sampled_from(AWKWARD_NAMES), kinds, max_size=6)


def class_text(name, fields, inherited=0, options=""):
    """A stub class, with its first fields in a parent."""
    lines = [f"    {field}: {kind.text}\n" for field, kind in fields.items()]
    return (
        f"class Parent{name}(RecordStub):\n{''.join(lines[:inherited])}    pass\n"
        f"class {name}(Parent{name}{options}):\n{''.join(lines[inherited:])}    pass\n"
    )
