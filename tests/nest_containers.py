"""Containers of every kind that nest knows, and random structures made of them."""

import collections
from typing import Any

import attrs
from hypothesis import strategies as st

Point = collections.namedtuple("Point", "y x")


class Row(list):
    pass


@attrs.define
class Pair:
    second: Any
    first: Any


LEAVES = st.sampled_from([None, 0, 1.5, True, "", "text", b"bytes", frozenset({1})])
_KEYS = st.sampled_from("abcd")


def _containers(inner):
    items = st.lists(inner, max_size=3)
    dicts = st.dictionaries(_KEYS, inner, max_size=3)
    return st.one_of(
        items,
        items.map(tuple),
        items.map(Row),
        items.map(collections.deque),
        dicts,
        dicts.map(collections.OrderedDict),
        dicts.map(lambda d: collections.defaultdict(list, d)),
        st.builds(Point, inner, inner),
        st.builds(Pair, inner, inner),
    )


STRUCTURES = st.recursive(LEAVES, _containers, max_leaves=8)

STATE_STUB = """
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from extgen import Dynamic, RecordStub


class Inner(RecordStub):
    x: np.ndarray
    unit: str = "m"


class State(RecordStub):
    inner: Inner
    spare: Inner | None
    pair: tuple[np.ndarray, int]
    table: Mapping[str, np.ndarray]
    tree: Annotated[Any, Dynamic]


class Box(RecordStub):
    tree: Annotated[Any, Dynamic]
"""
