"""Hand-written options."""

import collections
import copy
import json
import logging
import pickle
import threading
from pathlib import Path

import pytest

from extgen import FieldTypeError
from extgen.options import (
    Options,
    create_option,
    freeze,
    from_dict,
    merge_options,
    to_dict,
)


class Inner(Options):
    count = create_option("count", int, "How many.", lambda: 42)


class Outer(Options):
    ratio = create_option("ratio", float, "A ratio.")
    label = create_option("label", (str, type(None)), "A label.")
    size = create_option("size", int | str, "A size.", lambda: 0)
    tags = create_option("tags", list, "Labels.", list)
    folder = create_option("folder", Path, "Where.")
    anything = create_option("anything", object, "Whatever.")
    inner = create_option("inner", Inner, "Nested.", Inner)


def test_an_option_is_a_documented_property():
    assert isinstance(Inner.count, property)
    assert Inner.count.__doc__ == "How many."
    assert (Inner().count, Outer().ratio) == (42, None)


def test_assignment_is_checked_by_isinstance():
    options = Outer(label=None, size="big")
    options.inner.count = True
    assert options.inner.count is True
    with pytest.raises(FieldTypeError, match=r"Outer\.ratio: expected float, got int"):
        options.ratio = 1
    with pytest.raises(TypeError, match="expected float, got None"):
        options.ratio = None
    with pytest.raises(TypeError, match=r"expected str \| None, got int"):
        options.label = 1


def test_the_factory_runs_on_first_read_once_an_instance_and_is_unchecked():
    calls = []

    class Lazy(Options):
        x = create_option("x", str, "", lambda: calls.append(1) or len(calls))

    first, second = Lazy(), Lazy()
    assert calls == []
    assert (first.x, first.x, second.x) == (1, 1, 2)
    first.x = "set"
    del first.x
    assert (first.x, to_dict(first)) == (1, {})


def test_a_shared_default_is_never_changed():
    shared = [1]

    class Sharing(Options):
        items = create_option("items", list, "", lambda: shared)

    Sharing().items.append(2)
    assert shared == Sharing().items == [1]


def test_a_default_changed_in_place_counts_as_set():
    options = Outer()
    assert (options.tags, to_dict(options)) == ([], {})
    options.tags.append("a")
    assert merge_options(Outer(), options).tags == ["a"]
    assert to_dict(pickle.loads(pickle.dumps(options))) == {"tags": ["a"]}
    del options.tags
    assert options.tags == []


def test_lists_are_replaced_and_copied_but_other_objects_are_shared(caplog):
    lock, later = threading.Lock(), Outer(tags=[["b"]])
    with caplog.at_level(logging.WARNING):
        merged = merge_options(Outer(tags=["a"], anything=lock), later)
    merged.tags[0].append("c")
    assert (merged.tags, later.tags) == ([["b", "c"]], [["b"]])
    assert merged.anything is lock is copy.copy(merged).anything


def test_deques_and_named_tuples_are_not_shared_either():
    class Log(Options):
        recent = create_option("recent", collections.deque, "", collections.deque)
        pair = create_option("pair", tuple, "")

    log = Log(pair=collections.namedtuple("Pair", "inner tags")(Inner(), []))
    log.recent.append(Inner())
    merged = freeze(merge_options(Log(), log))
    assert merged == log and merged.recent is not log.recent
    assert merged.pair.tags is not log.pair.tags
    log.pair.inner.count = log.recent[0].count = 1
    with pytest.raises(ValueError, match="frozen"):
        merged.recent[0].count = 1
    del log.recent
    assert not log.recent


def test_a_constructor_need_not_call_super():
    class Own(Inner):
        def __init__(self, count):
            self.count = count

    assert merge_options(Own(1), Own(1)) == from_dict(Own, {"count": 1}) == Own(1)


def test_an_unknown_keyword():
    with pytest.raises(TypeError, match="no option 'cont'; did you mean 'count'"):
        Inner(cont=1)
    with pytest.raises(TypeError, match="its options are count"):
        Inner(zzz=1)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle(protocol):
    options = Outer(ratio=0.5)
    options.inner.count = 1
    restored = pickle.loads(pickle.dumps(freeze(options), protocol))
    assert restored == options and to_dict(restored) == to_dict(options)
    with pytest.raises(ValueError, match="frozen"):
        restored.inner.count = 2


def test_a_pickle_of_an_option_that_is_gone():
    data = pickle.dumps(Inner(count=1)).replace(b"count", b"mount")
    with pytest.raises(TypeError, match=r"cannot unpickle.*did you mean 'count'"):
        pickle.loads(data)


@pytest.mark.parametrize(
    "value",
    [
        (1, [2.5, None]),
        {"$items": 1},
        {"$other": {1: b"\xff"}},
        {frozenset({1, 2}), (3,)},
        1 - 2j,
        float("-inf"),
    ],
    ids=repr,
)
def test_untyped_values_survive_json(value):
    data = json.dumps(to_dict(Outer(anything=value)), allow_nan=False)
    restored = from_dict(Outer, json.loads(data)).anything
    assert (type(restored), restored) == (type(value), value)


def test_a_path_is_text():
    assert to_dict(Outer(folder=Path("a/b"))) == {"folder": "a/b"}
    assert from_dict(Outer, {"folder": "a/b"}).folder == Path("a/b")


def test_a_value_without_a_json_form_is_named():
    with pytest.raises(TypeError, match=r"Outer\.tags\[1\]: .* has no JSON form"):
        to_dict(Outer(tags=[1, object()]))


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        (("_x", int, ""), ValueError, "underscore"),
        (("a b", int, ""), ValueError, "identifier"),
        ((1, int, ""), TypeError, "name is a str"),
        (("x", list[int], ""), TypeError, "ty must be a class"),
        (("x", (), ""), TypeError, "ty must be a class"),
        (("x", int, "", 4), TypeError, "write `lambda: 4`"),
    ],
)
def test_bad_declarations(args, error, message):
    with pytest.raises(error, match=message):
        create_option(*args)


def test_the_name_must_be_the_attributes():
    with pytest.raises(ValueError, match=r"Wrong\.x is created with the name 'y'"):

        class Wrong(Options):
            x = create_option("y", int, "")


def test_a_plain_attribute_cannot_hide_an_option():
    class Hiding(Inner):
        count = 1

    with pytest.raises(TypeError, match=r"Hiding\.count hides the option"):
        to_dict(Hiding())
