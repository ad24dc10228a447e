import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter

import extgen
from extgen import AnonymousRecord, ArraySpec
from extgen.testing import example
from tests.html_rows import rows
from tests.plain_samples import MAKEABLE, STUB


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def test_ipython_shows_paths_dtypes_shapes_devices_and_values(m):
    boxes = m.Box(np.arange(8).reshape(2, 1, 4), [[1], [2]])
    scene = m.Scene(np.full((2, 1, 1), 1 / 3), boxes, [["cat"], ["a"]], ["x", "y"])
    assert rows(scene) == [
        ["points", "float32", "(2, 1, 1)", "numpy", "0.33333, 0.33333"],
        ["boxes.corners", "float32", "(2, 1, 4)", "numpy", "0, 1, 2, 3, 4, 5, …"],
        ["boxes.label", "int8", "(2, 1)", "numpy", "1, 2"],
        ["names", "<U3", "(2, 1)", "numpy", "'cat', 'a'"],
        ["file", "per sample", "(2,)", "", "'x', 'y'"],
        ["extra", "", "", "", "None"],
        ["either", "", "", "", "None"],
        ["mode", "Mode", "", "", "<Mode.FAST: 1>"],
    ]
    shown, _ = DisplayFormatter().format(scene)
    assert "<b>Scene</b>, a batch of shape (2,)" in shown["text/html"]
    assert shown["text/plain"].startswith("Scene(")
    assert rows(extgen.pack(boxes)) == rows(boxes)


@pytest.mark.parametrize("name", MAKEABLE)
def test_every_field_has_a_row(m, name):
    record = example(getattr(m, name))
    table = rows(record)
    roots = {row[0].partition(".")[0].partition("[")[0] for row in table}
    assert roots == set(extgen.as_dict(record))
    assert "cannot be read" not in [row[-1] for row in table]


def test_users_text_stays_text(m):
    text = "<script>\"&'</script>"
    odd = type(text, (), {"__repr__": lambda self: text + "\0\ud800\u202e"})()
    arrays = [np.array([text]), np.zeros(1, [("<i>", "i1")])]
    record = m.Open({text: arrays, "odd": odd}, text)
    tags = {each.tag for each in ElementTree.fromstring(record._repr_html_()).iter()}
    assert tags == {"table", "caption", "b", "thead", "tbody", "tr", "th", "td"}
    assert rows(record)[0][0] == f"tree[{text!r}][0]"
    assert ["tree['odd']", text, "", "", text + r"\x00\ud800\u202e"] in rows(record)


def test_a_huge_record_gives_a_small_table_and_is_not_copied(m):
    huge = np.broadcast_to(np.arange(3.0), (10**6, 10**6, 3))
    cycle = []
    cycle += [cycle] * 50
    tree = {"a": huge, "b": [huge] * 1000, "c": list(range(10**4)), "d": cycle}
    record = m.Open(tree, "x" * 10**7)
    tracemalloc.start()
    table, size = rows(record), len(record._repr_html_())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table[0][-1] == "0, 1, 2, 0, 1, 2, …"
    assert ["tree['b'][…]", "", "", "", "988 more"] in table
    assert table[-1][-1] == "only the first 100 rows are shown"
    assert size < 100_000 and peak < 5_000_000
    assert len(rows(m.Open(None, record.static))[1][-1]) == 80


def test_placeholders_and_broken_values_are_shown(m):
    class Broken:
        def __repr__(self):
            raise RuntimeError

    box = extgen.unchecked(m.Box, corners=ArraySpec((None, 4), "f4"), label=Broken())
    assert rows(box) == [
        ["corners", "float32", "(None, 4)", "", "no values"],
        ["label", "Broken", "", "", "<Broken whose repr failed>"],
    ]
    assert rows(extgen.unchecked(m.Box, corners=0, label=None))[0][-1] == "0"
    assert rows(AnonymousRecord()) == []
    assert object.__new__(m.Box)._repr_html_() is None


def test_a_users_own_repr_is_respected(m):
    class Secret(m.Interval):
        def __repr__(self):
            return "Secret(...)"

    assert Secret(1, 2)._repr_html_() is None
    assert rows(m.Open(Secret(1, 2)))[0] == ["tree", "Secret", "", "", "Secret(...)"]
