"""Each error's advice, followed. Where a message spells out code, that code is what runs.

A row has the code that fails, a pattern for the advice, and the code that follows it,
in which `§` stands for what the pattern captured.
"""

import copy
import functools
import re

import numpy as np
import pytest

import extgen
from extgen import nest, options, registry

STUB = """
from extgen import Dynamic
import enum
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray
from extgen import OptionsStub, RecordStub, Shape, Static

class Mode(enum.Enum):
    FAST = 1

class Plain(RecordStub):
    x: Annotated[NDArray[np.float32], Shape()]

class Child(Plain):
    y: int = 0

class Row(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape("n")]
    tag: str = ""

class Fixed(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()]

class Loose(RecordStub, batchable=True):
    x: Annotated[NDArray[np.floating], Shape(None)]
    label: str

class Texts(RecordStub, batchable=True):
    x: Annotated[np.ndarray, Shape("n")]

class Tree(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()]
    info: Annotated[Any, Dynamic]

class State(RecordStub):
    params: Annotated[Any, Dynamic]

class Job(RecordStub):
    state: State | None

class Maybe(RecordStub):
    plain: Plain | None

class Holder(RecordStub):
    plain: Plain
    rate: float = 0.0
    key: Annotated[Any, Static] = None

class Settings(OptionsStub):
    mode: Mode = Mode.FAST
    inner: "Settings | None" = None
    key: Annotated[Any, Static] = None

class More(Settings):
    n: int = 0
"""
VALUES = """
a, row, one = np.ones(2, np.float32), Row([1, 2]), Fixed(1)
batch, loose = stack([row, row]), Loose([1.0], "a")
"""
CODE = "`(.*?)`"

RECORDS = [
    (
        "Holder(Plain(1), np.array(1.0))",
        f"pass its {CODE}",
        "Holder(Plain(1), np.array(1.0)§)",
    ),
    ("class Own(Row): ...\nOwn(a).x = a", r"with (\w+)\(\)", "Own(a).§(x=a)"),
    (
        "class Own(Plain): ...\nOwn(1).y = 1",
        r"declare it as a field in the stub, and .* with (\w+)\(\)",
        "Child(1).§(y=1)",
    ),
    (
        "hash(Maybe(Plain(1)))",
        f"give its stub {CODE}",
        "m = edited('Maybe(', '§'); hash(m.Maybe(m.Plain(1)))",
    ),
    (
        "hash(Job(State([a])))",
        f"declare what its Dynamic fields hold, and give its stub {CODE}",
        "m = edited('Job(', '§', 'params: Annotated[Any, Dynamic]', "
        "'params: tuple[np.ndarray]'); hash(m.Job(m.State([a])))",
    ),
    (
        "hash(AnonymousRecord(x=a))",
        f"declare its fields in a stub with {CODE}",
        "hash(edited('Plain(', '§').Plain(1))",
    ),
    ("Shape('n m')", "as in (.*)", "§"),
    ("Shape(-1)", r"write (\w+) for any size", "Shape(§)"),
    ("ArraySpec([1], None)", "such as (.*), not", "ArraySpec([1], §)"),
    ("AnonymousRecord(x=[1])", "pass (.*) or", "it = [1]; AnonymousRecord(x=§)"),
    ("AnonymousRecord(x=[1])", " or (.*)", "it = [1]; AnonymousRecord(x=§)"),
    ("AnonymousRecord(x=spec_of(a))", r"use (.*)\(\.\.\.\)", "§(x=spec_of(a))"),
    ("AnonymousRecord.Spec(x=a)", "pass (.*)", "it = a; AnonymousRecord.Spec(x=§)"),
    ("Plain.Spec(a)", r"takes an (\w+) here", "Plain.Spec(§([]))"),
    (
        "Holder.Spec(Plain(1), 0, 0)",
        "the spec of a Plain",
        "Holder.Spec(spec_of(Plain(1)), 0, 0)",
    ),
    (
        "Tree.Spec(spec_of(one.x), a)",
        "pass (.*)",
        "it = a; Tree.Spec(spec_of(one.x), §)",
    ),
    (
        "Tree.Spec(spec_of(one.x), 1)",
        "pass (.*)",
        "it = 1; Tree.Spec(spec_of(one.x), §)",
    ),
    ("Plain.Spec.from_value(Child(1))", r"; (\S+) takes any record", "§(Child(1))"),
    ("spec_of({'a': a, 'b': [row]})", "use (.*)", "it = {'a': a, 'b': [row]}; §"),
    ("spec_of(1.5)", "use (.*)", "it = 1.5; §"),
    (
        "accepts(Plain)",
        r"write (.*)\(\.\.\.\)",
        "accepts(§(ArraySpec([])))(lambda p: 1)(Plain(1))",
    ),
    ("accepts(lambda x: 1)", r"write @(\w+)\(spec", "§(spec_of(a))(lambda x: 1)(a)"),
    (
        "accepts(a)",
        "write (.*), or",
        "shape, dtype = [2], 'f4'; accepts(§)(lambda x: 1)(a)",
    ),
    ("accepts(a)", ", or (.*)", "example = a; accepts(§)(lambda x: 1)(a)"),
    ("type(pack(row))()", "call (.*)", "record = row; §"),
    (
        "registry.lookup(name_of(Plain)[:-1])",
        "did you mean ('.*')",
        "registry.lookup(§)",
    ),
]

BATCHES = [
    ("stack([Plain(1)])", f"write {CODE}", "stack([with_header('§').Plain(1)])"),
    ("stack([Child(1)])", f"write {CODE}", "stack([with_header('§').Child(1, 2)]).x"),
    ("stack([])", "write (.*)", "cls = Fixed; assert len(§) == 0"),
    ("len(row)", r"make a batch with (extgen.\w+)", "len(§([row]))"),
    ("row[0]", "make a batch with (.*)", "§([row])[0]"),
    ("batch[0, 0]", "index a field", "batch.x[0, 0]"),
    ("batch['x']", f"write {CODE}", "batch§"),
    ("concat([row, row])", "join samples with (.*)", "§([row, row])"),
    ("stack([row], axis=3)", r"choose from (\S+) to", "stack([row], axis=§)"),
    ("concat([batch], axis=3)", r"choose from \S+ to (\S+)", "concat([batch], axis=§)"),
    ("stack([row, Row([1])])", r"(extgen\.pad_stack)", "§([row, Row([1])])"),
    (
        "stack([row, row.replace(tag='b')])",
        r"declare it as an array \((\S+) for text",
        "R = edited('', '', 'tag: str', 'tag: §').Row; stack([R(a, 'a'), R(a, 'bc')])",
    ),
    ("spec_of(row).unbatch()", f"{CODE} adds one", "n = 2; spec_of(row).§.unbatch()"),
    ("zeros(Row, 2)", r"pass (\w+)=", "zeros(Row, 2, §=3)"),
    ("zeros(row, 2)", "pass (.*)", "record = row; zeros(§, 2)"),
    (
        "zeros(Loose, 2, label='a')",
        "such as (.*)",
        "sample = loose; zeros(§, 2, label='a')",
    ),
    ("zeros(Texts, 2, n=1)", "such as (.*)", "sample = Texts(['a']); zeros(§, 2, n=1)"),
    ("zeros(Tree, 2)", "such as (.*)", "sample = Tree(1, {'k': 1}); zeros(§, 2)"),
    *[
        (
            f"zeros(Texts.Spec(ArraySpec([1], {kind!r})), 2)",
            pattern,
            "zeros(Texts.Spec(ArraySpec([1], §)), 2)",
        )
        for kind, pattern in [("U", 'such as (".*") or'), ("M8", '" or (".*")')]
    ],
    ("assign(batch, 0, batch)", "pass one sample", "assign(batch, 0, row)"),
    (
        "assign(Tree(a, {'k': 1}), 0, Tree(1, {'k': 2}))",
        r"or (extgen\.\w+), which",
        "one = Tree(1, {'k': 2}); assign(§([one, one]), 0, one)",
    ),
    (
        "assign(Tree(a, a), 0, Tree(1, one.x))",
        "make the batch with (.*)",
        "one = Tree(1, one.x); assign(§(spec_of(one), 2), 0, one)",
    ),
    *[
        (
            f"rows = [Texts(x := {array}), Texts(x[:1])]; pad_stack(rows, fill={fill})",
            "as in (.*)",
            "pad_stack(rows, §)",
        )
        for array, fill in [
            ("np.array([1, 2])", 0.5),
            ("np.array([True, True])", 2),
            ("np.array(['a', 'b'])", 1),
            ("np.array([b'a', b'b'])", 1),
            ("np.array([1, 2], 'M8[s]')", 1.5),
            ("np.array([1, 2], 'm8[s]')", 1.5),
        ]
    ],
    (
        "pad_stack([batch, batch[:1]])",
        f"such as {CODE}",
        """m = edited('', '', 'class Holder', 'class Run(RecordStub, batchable=True):\\n'
            '    rows: §\\nclass Holder')
rows = stack([m.Row(a), m.Row(a)]); pad_stack([m.Run(rows), m.Run(rows[:1])])""",
    ),
]

NEST = [
    (
        "nest.pack_sequence_as([0], iter([1]))",
        f"write {CODE}",
        "it = iter([1]); nest.pack_sequence_as([0], §)",
    ),
    (
        "nest.pack_sequence_as([0], 1)",
        f"or {CODE} for one",
        "it = 1; nest.pack_sequence_as([0], §)",
    ),
    (
        "nest.map_structure(round, [1.5], ndigits=1)",
        r"use (\S+) to pass",
        "nest.map_structure(§(round, ndigits=1), [1.5])",
    ),
    ("nest.reduce(max, [])", f"pass {CODE}", "nest.reduce(max, [], §=0)"),
    (
        "nest.flatten({1: 1, 'a': 2})",
        "keys of one type",
        "nest.flatten({'1': 1, 'a': 2})",
    ),
]

OPTIONS = [
    ("s = freeze(Settings()); s.key = 1", r"call (\S+),", "§(s); s.key = 1"),
    ("s = freeze(Settings()); s.key = 1", r"the copy that (\w+) gives", "§(s).key = 1"),
    ("s = Settings(); s.inner = s", "use a copy", "s.inner = copy.copy(s)"),
    ("Settings().kye = 1", "did you mean '(.*)'", "Settings().§ = 1"),
    (
        "from_dict(Settings, {'mode': 'a'})",
        "one of (.*)",
        "from_dict(Settings, {'mode': '§'})",
    ),
    (
        "from_dict(Settings, None)",
        f"pass {CODE}",
        "data = None; from_dict(Settings, §)",
    ),
    ("s = Settings(key=len); to_dict(s)", "unset the option", "del s.key; to_dict(s)"),
    (
        "merge_options(Settings(), More(n=1))",
        "as in (.*)",
        "earlier = Settings(key=1); assert merge_options(§, More(n=1)).key == 1",
    ),
    *[
        (
            f"create_option('x', object, '', {default})",
            f"write {CODE}",
            f"value = {default}\n"
            "class Own(Options): x = create_option('x', object, '', §)\n"
            "assert np.all(Own().x == value)",
        )
        for default in ("3", "['a']", "np.ones(2)", "Mode.FAST")
    ],
]


@pytest.fixture(scope="module")
def module(build_once):
    return build_once(STUB)


@pytest.fixture
def names(module, build):
    def edited(header, option, *change):
        """The module, with a class option added to one class, and one other change."""
        added = rf"(class {re.escape(header)}.*?)\):", rf"\1, {option}):"
        text = re.sub(*added, STUB, count=1) if header else STUB
        return build(text.replace(*change) if change else text)

    def with_header(header):
        name = header.partition("(")[0]
        return build(re.sub(rf"{name}\(.*\)", header, STUB))

    found = {
        **{name: getattr(extgen, name) for name in extgen.__all__},
        **{name: getattr(options, name) for name in options.__all__},
        **{each.__name__: each for each in (copy, extgen, functools)},
        **{n: value for n, value in vars(module).items() if isinstance(value, type)},
        "np": np,
        "nest": nest,
        "registry": registry,
        "name_of": lambda cls: cls._schema_.name,
        "edited": edited,
        "with_header": with_header,
    }
    exec(VALUES, found)
    return found


@pytest.mark.parametrize(
    ("mistake", "advice", "corrected"),
    ROWS := RECORDS + BATCHES + NEST + OPTIONS,
    ids=[mistake for mistake, _, _ in ROWS],
)
def test_the_advice_works(names, mistake, advice, corrected):
    with pytest.raises((TypeError, ValueError, AttributeError, IndexError)) as caught:
        exec(mistake, names)
    match = re.search(advice, str(caught.value))
    assert match, str(caught.value)
    assert bool(match.groups()) == ("§" in corrected)
    exec(corrected.replace("§", "".join(match.groups())), names)
