"""`extgen show`."""

import collections
import datetime

import numpy as np
import pytest

from extgen import AnonymousRecord, pack, save
from extgen.codegen.commands.cli import main
from tests.stored_samples import (
    ARRAYS,
    STATICS,
    Color,
    Layers,
    Moments,
    forged,
    framed,
    tensor,
)


@pytest.fixture
def show(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*options):
        status = main(["show", "f", *options])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


def test_the_tree(show):
    inner = AnonymousRecord(t=np.array(["ab"]), table={Color.RED: (1.5,)})
    save("f", {"w": np.zeros((30, 50), ">f4"), 3: [pack(inner), None]})
    assert show() == (
        0,
        """\
f: extgen format 1, 2 arrays, 6.0 kB of data
dict of 2 items
  'w': >f4 (30, 50), 6.0 kB
  3: list of 2 items
    0: packed anonymous record
      t: <U2 (1,), 8 B
      table: {<tests.stored_samples:Color.RED>: (1.5,)}
    1: None
""",
    )


def test_it_needs_neither_the_class_nor_the_data(show):
    size = 10**7
    tree = ["record", "gone.Model\x1b[2J", [], [["w", ["array", "w"]]]]
    with open("f", "wb") as file:
        file.write(forged(tree, {"w": tensor("U8", [size], 0, size)}))
        file.truncate(file.tell() + size)  # so the data fails its checksum
    lines = ["gone.Model\\x1b[2J", "  w: uint8 (10000000,), 10.0 MB"]
    assert show()[1].splitlines()[1:] == lines


def test_a_plain_file(show, tmp_path):
    (tmp_path / "f").write_bytes(framed({"b": tensor("BF16", [1], 0, 2)}, bytes(2)))
    assert show()[1].splitlines() == [
        "f: plain safetensors, 1 array, 2 B of data",
        "dict of 1 item",
        "  'b': bfloat16 (1,), 2 B",
    ]


def test_long_values_are_shortened_unless_all_is_given(show):
    save("f", {"arrays": list(ARRAYS.values()), "statics": STATICS})
    short, full = show()[1], show("--all")[1]
    assert f"... {len(ARRAYS) - 20} more" in short and "shows the rest" in short
    assert len(full.splitlines()) == len(ARRAYS) + 4 and "Shape('*batch', 3)" in full


def test_what_format_2_adds(show):
    value = {
        "state": Moments(np.zeros((), np.int32), Moments(1)),
        "model": Layers(w=np.zeros(2), act=len),
        "steps": collections.Counter([3]),
        "recent": collections.deque([datetime.date(2020, 1, 2)], 4),
    }
    save("f", value, metadata={"run": "a\n"})
    assert show()[1] == """\
f: extgen format 2, 2 arrays, 20 B of data
metadata 'run': 'a\\n'
dict of 4 items
  'state': named tuple tests.stored_samples:Moments
    count: int32 (), 4 B
    mu: tests.stored_samples:Moments(count=1, mu=None)
  'model': node tests.stored_samples:Layers
    'w': float64 (2,), 16 B
    'act': <len>
  'steps': Counter({3: 1})
  'recent': deque[maxlen=4]([datetime.date(2020, 1, 2)])
"""


def test_a_character_that_does_not_exist(show, tmp_path):
    (tmp_path / "f").write_bytes(forged(["scalar", "<U1", "/////w=="]))
    status, text = show()
    assert status == 2 and "its tree is damaged" in text


def test_errors(show, tmp_path):
    assert show() == (
        2,
        "extgen show: error: cannot read f: No such file or directory\n",
    )
    (tmp_path / "f").write_text("not what it seems")
    status, text = show()
    assert status == 2 and "not a safetensors file" in text
