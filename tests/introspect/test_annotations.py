"""Annotations may name what does not exist yet, on every Python."""

import sys
import typing

import numpy as np
import pytest

import extgen
from extgen import introspect
from tests.decorating import BOTH_KINDS, load_module

# Before 3.14, only this import lets such code run at all.
START = "from __future__ import annotations\n" * (sys.version_info < (3, 14))
MODULE = """
import functools, typing
import extgen
from tests.decorating import forwarding, transparent

if typing.TYPE_CHECKING:
    from somewhere import Unseen

class Box:
    def __init__(self, first: Unseen = None): ...
    def __call__(self, first: Unseen = None): ...
    def plain(self, first: Unseen = None): ...

    @extgen.accepts(extgen.ArraySpec([2], "float32"))
    def checked(self, first: int) -> Box:
        return self

    @forwarding
    def layered(self, first: int) -> Box: ...

    @transparent
    @forwarding
    def twice(self, first: int) -> Box: ...
"""


@pytest.fixture
def box(tmp_path):
    return load_module(tmp_path / "boxes.py", START + MODULE).Box()


def test_accepts_on_a_method_that_returns_its_own_class(box):
    assert box.checked(np.ones(2, np.float32)) is box
    with pytest.raises(extgen.ShapeError):
        box.checked(np.ones(3, np.float32))


@pytest.mark.parametrize("name", ["checked", "layered", "twice"])
def test_a_layer_keeps_annotations_that_come_true_later(box, name):
    layer = getattr(type(box), name)
    assert list(layer.__annotations__) == ["first", "return"]
    assert typing.get_type_hints(layer) == {"first": int, "return": type(box)}


@pytest.mark.parametrize("decorate", BOTH_KINDS)
def test_a_layer_keeps_assigned_annotations(decorate):
    def function(first): ...

    function.__annotations__ = {"first": int}
    assert decorate(function).__annotations__ == {"first": int}


def test_parameters_are_read_although_a_name_is_only_for_type_checkers(box):
    for target in (box, box.plain, type(box), type(box).plain):
        assert "Unseen" in str(introspect.signature(target))
        assert introspect.getfullargspec(target).args == ["self", "first"]
        assert introspect.getargspec(target).defaults == (None,)
    assert introspect.getcallargs(box.plain, 1) == {"self": box, "first": 1}


def test_a_hand_written_subclass_may_annotate_with_its_own_name(build, tmp_path):
    base = build("class Point(RecordStub):\n    x: int\n")
    start = f"{START}import typing\nfrom {base.__name__} import Point\n"
    text = "class Mine(Point):\n    origin: typing.ClassVar[Mine]\n"
    assert load_module(tmp_path / "mine.py", start + text).Mine(1).x == 1
    with pytest.raises(TypeError, match="can add methods but not fields"):
        load_module(tmp_path / "bad.py", start + "class Bad(Point):\n    other: Bad\n")
