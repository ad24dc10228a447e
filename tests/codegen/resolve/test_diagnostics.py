"""Each mistake in a stub: its position, its message and its fix.

In a case's stub, `§` marks where the error must point. Each fix is then followed,
as `tests/codegen/corrections.py` says.
"""

import sys

import pytest

from tests.codegen.mistakes import BATCH, PARENT, F, assert_mistake, body, field
from tests.conftest import PRELUDE

IMAGE = "Annotated[NDArray[np.uint8], Shape('h', 'w', {}), {}]"
JT = "import jaxtyping as jt\n"
ANNOTATIONS = [
    (field("§list[int]"), "`list[int]` is not a field type", "write tuple[int, ...]"),
    (field("§dict[str, int]"), "is not a field type", "write Mapping[str, int]"),
    (field("tuple[§set, ...]"), "`set` is not a field type", "tuple[T, ...]"),
    (field("§'list[int]'"), "is not a field type", "tuple[int, ...]"),
    (field("§Any"), "`Any` is not a field type", "Annotated[Any, Static]"),
    (field("§complex"), "is not a field type", "Annotated[complex, Static]"),
    (field("§np.float32"), "is not a field type", "NDArray[np.float32], Shape()"),
    (field("§Path", "from pathlib import Path\n"), "is not a field type", "Static"),
    (field("§C", "class C: ...\n"), "`C` is not a field type", "register_composite"),
    (
        field("§T", "import typing\nT = typing.TypeVar('T')\n"),
        "not a type parameter of R",
        "Generic[T]",
    ),
    (field("§dict[str, Any]"), "not a field type", "[str, Annotated[Any, Static]]"),
    (field("§list[list[int] | None]"), "not a field", "[tuple[int, ...] | None, ...]"),
    (field("§list[tuple[set[int], complex]]"), "not a field type", "complex, Static"),
    (field(f"§list[tuple[{F}, {F}, {F}]]"), "...` is not a field type", f"{F}], ...]"),
    (field("§frozenset[int]"), "not a field type", "Annotated[frozenset[int], Static]"),
    (field("§c.Counter[str]", "import collections as c\n"), "not a field", "str, int"),
    (field("§np.random.Generator"), "not a field type", "Generator, Static]"),
    (field("§np.ma.MaskedArray"), "not a field type", "write np.ndarray"),
    (body("x: §list[int] = ()", "OptionsStub"), "not a field type", "tuple[int, ...]"),
    (field("Annotated[int, §Dynamic]"), "is not defined", "from extgen import Dynamic"),
    (field("Annotated[NDArray[np.int8], §'n']"), "like a shape", 'Shape("n") instead'),
    (field("Annotated[np.ndarray, §'n']"), "like a shape", 'Shape("n") instead'),
    (field(f"Annotated[tuple[{F}, ...], §'n']"), "like a shape", "the record inside"),
    (field("ArraySpec(§[-1])"), "cannot be negative", "write None"),
    (field("§tuple"), "does not say what it holds", "tuple[int, ...]"),
    (field("§Mapping[str]"), "has the wrong type arguments", "Mapping[str, int]"),
    (field("§3"), "`3` is not a type", "write a type"),
    (field("§Shape(3)"), "is not a type", f"Annotated[{F}, Shape(3)]"),
    (field("§'n m'"), "'n m' is not a type", 'Shape("n", "m")'),
    (field("§flaot"), "`flaot` is not defined", "did you mean `float`?"),
    (field("NDArray[§float]"), "not a NumPy scalar type", "write np.float64"),
    (field("NDArray[§np.float3]"), "not a NumPy scalar type", "did you mean `float32`"),
    (field("NDArray[§np.object_]"), "array of Python objects", "write a tuple"),
    (field("np.ndarray[§int, Any]"), "not a shape that extgen can check", "Shape("),
    (
        field(IMAGE.format(3, "§extgen.Encoded('jpeg')")),
        'takes "png"',
        'Encoded("png")',
    ),
    (
        body("§x: " + IMAGE.format(5, "extgen.Encoded('png')")),
        "PNG cannot hold",
        "1 to 4 channels",
    ),
    (field("jt.Int[np.ndarray, §'#n 3']", JT), "`#n` has no counterpart", "write _ in"),
    (field("jt.Int[np.ndarray, §'n n-1']", JT), "`n-1` has no counter", "write _ in"),
    (field("jt.Int[np.ndarray, §'*#n']", JT), "`*#n` has no counter", "write ... in"),
    (field("jt.Int[np.ndarray, §'*a *b']", JT), "can have only one", "keep one"),
    (field("jt.Int[np.ndarray, §3]", JT), "not a string of dim", "in one string"),
    (field("§jt.Key[np.ndarray, '']", JT), "`Key` has no counterpart", "Shaped in its"),
    (field(f"Annotated[{F}, §'n m']"), "looks like a shape", 'Shape("n", "m")'),
    (field(f"Annotated[{F}, §(2, 3)]"), "looks like a shape", "Shape(2, 3)"),
    (field(f"Annotated[{F}, §Shape]"), "`Shape` is not a marker", 'Shape("n", 3)'),
    (field(f"Annotated[{F}, §f()]", "def f(): ...\n"), "cannot tell whether", "Shape"),
    (field(f"Annotated[{F}, §Shape('n m')]"), "not a dimension's name", "one argument"),
    (field(f"Annotated[{F}, §Shape(-1)]"), "cannot be negative", "write None"),
    (field(f"Annotated[{F}, §Shape((2, 3))]"), "a dimension must be", "Shape("),
    (field(f"Annotated[{F}, §Shape(..., '*a')]"), "only one `...`", "Shape("),
    (field(f"Annotated[{F}, §Shape(n=1)]"), "no keyword arguments", "in order"),
    (field(f"Annotated[{F}, §Shape(len('a'))]"), "without running code", "a literal"),
    (field(f"Annotated[{F}, Shape(1), §Shape(2)]"), "gives two shapes", "keep one"),
    (field(f"Annotated[{F}, §np.int8]"), "two dtypes, float32 and int8", "agree"),
    (field("Annotated[int, §Shape(1)]"), "does not apply", "an array or a record"),
    (field(f"Annotated[tuple[{F}, ...], §Shape(1)]"), "does not apply", "the item's"),
    (field("Annotated[P, §Shape(1)]", PARENT), "P is not batchable", "batchable=True"),
    (field("Annotated[P, P.Spec(1), §P.Spec(2)]", PARENT), "two specs", "keep one"),
    (field("Annotated[P, §R.Spec(1)]", PARENT), "does not apply", "or remove it"),
    (field("P.Spec(§[i for i in ()])", PARENT), "a comprehension", "a name"),
    (field(f"Annotated[{F}, §Static]"), "an array cannot be static", "remove `Static`"),
    (
        field("Annotated[int, §Renamed()]"),
        "takes the field's old names",
        'Renamed("old")',
    ),
    (
        field("tuple[Annotated[int, §Renamed('a')]]"),
        "not a part of its type",
        "outermost",
    ),
    (field("§ArraySpec(dtype='f4')"), "takes a shape and a dtype", "ArraySpec(shape="),
    (field("ArraySpec(§['n'])"), "a dimension must be an int or None", 'Shape("n")'),
    (field("ArraySpec([], §'nope')"), "'nope' is not a dtype", "np.float32"),
    (field("Literal[§1.5]"), "cannot be a member of a Literal", "use ints"),
    (field(f"Mapping[§{F}, int]"), "cannot be a mapping's key", "use scalars"),
    (field("Mapping[§tuple[Shape], int]"), "cannot be a mapping's key", "use scalars"),
    (
        field("A", "A = tuple['B', ...]\nB = §A | None\n"),
        "cycle: A -> B -> A",
        "a record",
    ),
    (field("A", "A = B\nB = §A\n"), "cycle: A -> B -> A", "define one without"),
    (
        field("§A[int]", "A = tuple[int, ...]\n"),
        "takes 0 type arguments, not 1",
        "each",
    ),
    (
        field("§A", "if np:\n  A = int\nelse:\n  A = str\n"),
        "depends on a condition",
        "once",
    ),
    (
        field("§" + "tuple[" * 65 + "int" + "]" * 65),
        "nested over 64 levels",
        "a record",
    ),
    (
        field(
            "§A40",
            "A0 = int\n"
            + "".join(f"A{i + 1} = tuple[A{i}, A{i}]\n" for i in range(40)),
        ),
        "has over 2000 parts",
        "a record",
    ),
    (
        field(
            "A70",
            "A0 = int\n"
            + "".join(f"A{i + 1} = {'§' * (i == 5)}A{i}\n" for i in range(70)),
        ),
        "through over 64 aliases",
        "directly",
    ),
    *[
        (
            field(
                f"Annotated[{holder}, §{marker}]",
                f"import jax, torch\nS = {{}}\nclass Own(Shape): ...\n{PARENT}",
            ),
            "cannot tell whether",
            "itself",
        )
        for holder, marker in [
            (F, "S['obs']"),
            (F, "Shape(1) if S else Shape(2)"),
            (F, "Own(3)"),
            ("int", "*S"),
            ("torch.Tensor", "torch.Size([3])"),
            ("jax.Array", "jax.ShapeDtypeStruct((3,), 'f4')"),
            ("P", "P.Spec.from_value(P())"),
            ("P", "P.Spec(1).batch(3)"),
        ]
    ],
    (
        BATCH + "...\nclass S(RecordStub):\n  x: Annotated[R, §'t']",
        "looks like a shape",
        'Shape("t")',
    ),
    *[
        (
            field(f"Annotated[{F}, Shape({use})]", before),
            "is changed on line",
            "one place",
        )
        for use, before in [
            ("*§D", "D = [2]\nD.append(3)\n"),
            ("*§D", "D = [2]\nD[0] = 3\n"),
            ("§N", "N = 2\ndef grow():\n  global N\n  N = 3\n"),
            ("§C.N", "class C:\n  N = 2\nC.N = 3\n"),
        ]
    ],
    (
        field("§E", "class E(enum.Enum): ...\n") + "\nclass E(enum.Enum): ...",
        "`E` is defined again or deleted on line",
        "a name of its own",
    ),
    (
        field(
            "§xp.ndarray",
            "if np:\n  import jax.numpy as xp\nelse:\n  import numpy as xp\n",
        ),
        "`xp` depends on a condition",
        "once",
    ),
]

FIELDS = [
    (body("§flatten: int"), "`flatten` is a reserved name", "`flatten_`"),
    (body("§self: int"), "`self` is a reserved name", "rename"),
    (body("§is_subtype_of: int"), "is a reserved name", "rename"),
    (BATCH + "§batch: int", "reserved name in a batchable class", "`batch_`"),
    (body("§_x: int"), "cannot start with an underscore", "name it `x`"),
    (body("§_replace: int"), "cannot start with an underscore", "`replace_`"),
    (body("§_from: int"), "cannot start with an underscore", "`from_`"),
    (body("§_1: int"), "cannot start with an underscore", "`x1`"),
    (
        "a = 7\n" + body("a: int = 1\nb: int = §a", "OptionsStub"),
        "use the field `a`",
        "a property",
    ),
    (body("x: int\n§x: str"), "`x` is declared twice, first on line", "remove"),
    (body("µ: int\n§μ: str"), "is declared twice", "remove"),
    (body("a: int = 1\n§b: int"), "required field `b` follows `a`", "kw_only=True"),
    (body("§x = 1"), "`x` has no annotation", "ClassVar"),
    (body("if np:\n  §x: int"), "cannot depend on a condition", "directly"),
    (body("try: ...\nexcept OSError:\n  §x: int"), "depend on a condition", "directly"),
    (body("é: int = §'a'"), "the default of R.é: expected int, got str 'a'", "change"),
    (body("x: int = §None"), "expected int, got None", "add `| None`"),
    (body("x: NDArray[np.int8] = §[1.5]"), "float is never converted to int", "change"),
    (body("a: int = 1\nb: int = §a"), "cannot use the field `a`", "a constant"),
    (
        "import dataclasses as d\n" + body("x: int = §d.field()"),
        "no meaning",
        "the value",
    ),
    (
        "class E(enum.Enum):\n  RED = 1\n" + body("x: E = §E.RDE"),
        "E has no member `RDE`",
        "did you mean `RED`",
    ),
    (body("a: int\n§b: Annotated[int, Renamed('a')]"), "renamed from `a`", "remove"),
    ("class O(OptionsStub): ...\n" + body("§x: O"), "holds options", "as a record"),
    (PARENT + body("x: §str", "P"), "`str` is not a narrower type", "narrow its type"),
    (PARENT + body("§f: int = 1", "P"), "already a member of a parent", "rename"),
    (BATCH + f"§x: {F}", "R is batchable, but `x` has no Shape", "one sample's"),
    (BATCH + f"§x: Annotated[{F}, Shape(...)]", "has no fixed rank", "remove the"),
    (PARENT + BATCH + "§x: tuple[P, ...]", "holds P, which is not batchable", "give P"),
    (
        BATCH + f"§x: Annotated[{F}, Shape()] | Annotated[{F}, Shape(2)]",
        "alternatives of different ranks",
        "one rank",
    ),
    (
        "§" + body("".join(f"x{i}: int\n" for i in range(1001))),
        "R has 1001 fields, and the most is 1000",
        "nested records",
    ),
    (body("§x: int", "OptionsStub"), "the option `x` has no default", "give it one"),
    (
        "a = 7\n" + body("a: int = 1\nb: int = §a * 2"),
        "cannot use the field `a`",
        "a constant",
    ),
    (body("max: int = 1\nb: int = §max"), "cannot use the field `max`", "a constant"),
    (body("x: int = §N") + "\nN = 1", "`N` before it is defined", "above R"),
    (body("x: int = §..."), "got ellipsis", "remove `= ...`"),
    (
        "class P(RecordStub):\n  x: int | None = None\n" + body("x: §int", "P"),
        "the inherited default of R.x: expected int, got None",
        "a default of its own",
    ),
    (
        "N = 1\n" + body("x: int = §N", "OptionsStub") + "\nN = 2",
        "`N` is defined again",
        "a name of its own",
    ),
    (PARENT + body("§x = 2", "P"), "`x` has no annotation", "for a field"),
]

MEMBERS = [
    (
        body("§def validate(self): ..."),
        "a name that the build generates",
        "`__validate__`",
    ),
    (body("x: int\n§def _f_x(self): ..."), "a name that the build generates", "rename"),
    (body("§def __init__(self): ...", "OptionsStub"), "the build generates", "rename"),
    (body("§def __post_init__(self): ..."), "no meaning in a stub", "`__validate__`"),
    (body("§__slots__ = ()"), "no meaning in a stub", "remove it"),
    (body("x: int\n§def x(self): ..."), "`x` is already a field", "rename"),
    (
        body("x: int\ndef f(self):\n  §self.x = 1"),
        "only `__init__` can",
        "replace(x=...)",
    ),
    (body("def f(me):\n  §me.y += 1"), "`f` changes `me.y`", "cached_property"),
    (
        body("size: int\ndef __init__(s):\n  §s.sise = 1"),
        "not a field",
        "did you mean `size`",
    ),
    (body("class Spec(§int): ..."), "`Spec` takes no bases", "class Spec:"),
    (body("x: int\nclass Spec:\n  §def x(self): ..."), "member of the Spec", "rename"),
    (body("class Spec:\n  §y: int"), "`y` is not a field", "declare it in R"),
    (body("§class Spec: ...", "OptionsStub"), "an options class has no Spec", "remove"),
    (
        body("x: int\ndef __init__(self):\n  §object.__setattr__(self, 'x', 1)"),
        "`object.__setattr__` cannot set a field",
        "self.x = ...",
    ),
    (
        body("x: int\ndef __init__(self, k):\n  §setattr(self, k, 1)"),
        "`setattr` cannot set a field",
        "in `__init__`",
    ),
]

CLASSES = [
    (body("§keys: int", "RecordStub, by_key=True"), "in a by_key class", "`keys_`"),
    (
        "§" + body("x: int", "RecordStub, batchable=True, by_key=True"),
        "both `by_key` and `batchable`",
        "remove `by_key=True`",
    ),
    (
        BATCH + "x: int\n  §def __len__(self): return 1",
        "`R.__len__` hides the one that `batchable` gives",
        "have it call `super().__len__`",
    ),
    (
        "class M:\n  def __iter__(self): ...\n§"
        + body("x: int", "M, RecordStub, batchable=True"),
        "`M.__iter__` hides the one that `batchable` gives",
        "remove it, or",
    ),
    (
        "class M:\n  batch_shape = ()\n§"
        + body("...", "M, RecordStub, batchable=True"),
        "`M.batch_shape` hides the one that `batchable` gives",
        "remove it, or",
    ),
    *[
        (
            "import collections, typing\n§"
            + body("x: int", f"{base}, RecordStub, batchable=True"),
            f"hides the `{member}` that `batchable` gives",
            "remove the base",
        )
        for base, member in [
            ("Mapping", "__len__"),
            ("typing.Iterable[int]", "__iter__"),
            ("collections.UserDict", "__len__"),
        ]
    ],
    (
        body("x: int", "§extgen.Recordstub"),
        "extgen has no `Recordstub`",
        "`RecordStub`",
    ),
    (
        "from .gone import P\n" + body("x: int", "§P"),
        "`P` comes from `.gone`, which",
        "correct the import",
    ),
    (
        field("§gone.Id", "from . import gone\n"),
        "the project does not have",
        "correct the import",
    ),
    (
        body("...", "RecordStub, §batchible=True"),
        "not an option",
        "did you mean `batchable`",
    ),
    (body("...", "RecordStub, kw_only=§1"), "must be True or False", "write one"),
    (body("...", "RecordStub, name=§'a b'"), "not a name for a record class", "dots"),
    (body("__name__ = §'a.b\\n'"), "not a name for a record class", "dots"),
    (body("__name__ = §'a'", "RecordStub, name='b'"), "different names", "keep one"),
    (
        "class A(RecordStub, name='n'): ...\n§class B(RecordStub, name='n'): ...",
        "B and A are both named 'n'",
        "its own",
    ),
    (
        BATCH + "...\nclass C(R, §batchable=False): ...",
        "cannot turn off `batchable`",
        "remove",
    ),
    (
        PARENT + field("int") + "\nclass C(P, §R): ...",
        "two records with fields",
        "extend one",
    ),
    (
        "class M:\n  y: int\n" + body("...", "RecordStub, §M"),
        "a mixin cannot have fields",
        "ClassVar",
    ),
    *[
        (PARENT + mixins + body("...", "§M, P"), "`B.x` hides the field `x`", "last")
        for mixins in [
            "class B:\n  x = 5\nclass M(B): ...\n",
            "class B(RecordStub):\n  def x(self): ...\nclass M(B): ...\n",
        ]
    ],
    *[
        (
            f"class M:\n  def {name}(self): assert self.x\n"
            + body("...", "§M, RecordStub"),
            f"`M.{name}` would never run",
            "`__validate__`",
        )
        for name in ("validate", "__post_init__")
    ],
    (
        PARENT + "class Q(P): ...\n" + body("...", "P, §Q"),
        "extends the earlier base `P`",
        "remove",
    ),
    ("class M: ...\n" + body("...", "M, §M, RecordStub"), "`M` repeats", "remove"),
    (body("...", "RecordStub, §int"), "a stub cannot extend `int`", "in a field"),
    (
        body("...", "RecordStub, §OptionsStub"),
        "both a record and an options class",
        "remove",
    ),
    (body("...", "RecordStub, §Record"), "`Record` is not a stub class", "plain mixin"),
    (
        "§" + body("x: int", "Record"),
        "has fields, but derives from Record",
        "RecordStub",
    ),
    (body("...", "§Missing"), "`Missing` is not defined", "import or define"),
    (
        body("...", "§P") + "\n" + PARENT,
        "P, which is defined after it",
        "move P above R",
    ),
    ("§class A(A, RecordStub): ...", "inherit in a cycle: A -> A", "remove one"),
    (PARENT + "§" + PARENT, "`P` is also defined on line", "rename or remove"),
    ("def f():\n  §class R(RecordStub): ...", "not at the top level", "move it"),
    ("if np:\n  §class R(RecordStub): ...", "not at the top level", "move it"),
    (
        "import dataclasses\n@§dataclasses.dataclass\n" + body("..."),
        "would replace",
        "remove",
    ),
    (body("x: int = §= 1"), "this is not valid Python", "correct the syntax"),
    (body("§return"), "'return' outside function", "correct the syntax"),
    ("x = §" + "1 + " * 350 + "1", "nested too deeply: over 300 levels", "break it"),
]


@pytest.mark.parametrize(
    ("stub", "message", "fix"),
    CASES := ANNOTATIONS + FIELDS + MEMBERS + CLASSES,
    ids=[message for _, message, _ in CASES],
)
def test_mistake(build, stub, message, fix):
    assert_mistake(build, stub, message, fix)


STUB = "from extgen import RecordStub\n"


@pytest.mark.parametrize(
    ("data", "position", "message"),
    [
        (STUB.encode("utf-16"), (1, 1), "the file is not UTF-8"),
        (STUB.encode("utf-16-be"), (1, 1), "the file is not UTF-8"),
        (STUB.encode("utf-32"), (1, 1), "the file is not UTF-8"),
        (
            f"{STUB}\n\nx = 'é'".encode("latin-1"),
            (4, 6),
            "not UTF-8: it holds the byte 0xe9",
        ),
        (f"# é\n{STUB}".encode("latin-1"), (1, 1), "the file is not UTF-8"),
        (f"# coding: nope\n{STUB}".encode(), (1, 1), "unknown encoding"),
        (f"# coding: hex\n{STUB}".encode(), (1, 1), "not a text encoding"),
        (f"{STUB}x = \0".encode(), (2, 5), "NUL character"),
        (STUB.encode() + b"#" * 2**20, (1, 1), "larger than 1 MiB"),
        (
            f"{STUB}x: {'int | ' * 20000}int".encode(),
            (1, 1) if sys.version_info < (3, 14) else (2, 4),  # whose parser copes
            "nested too deeply",
        ),
        (f"{STUB}x: {'a[' * 3000}{']' * 3000}".encode(), (2, 405), "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file(build, data, position, message):
    (found,) = build.errors({"a_stub.py": data})
    assert message in found.message
    assert (found.line, found.column) == position


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "b.py": "Toy = int",
                "a_stub.py": STUB + "from b import Toys\n" + field("Toys"),
            },
            [("a_stub.py", 2, 15, "b.py does not define `Toys`")],
        ),
        (
            {"b.py": "A = (", "a_stub.py": STUB + "from b import A\n" + field("A")},
            [("b.py", 1, 5, "not valid Python")],
        ),
        (
            {
                "b.py": "A = list[int]",
                "a_stub.py": STUB + "from b import A\n" + field("A"),
            },
            [("b.py", 1, 5, "is not a field type")],
        ),
        (
            {
                "b.py": STUB + PARENT,
                "a_stub.py": STUB + "from b import P\n" + field("P"),
            },
            [("a_stub.py", 4, 6, "P is a stub class, but b.py is not a stub")],
        ),
        (
            {
                "a_stub.py": STUB + "from b import B\nclass A(RecordStub): ...\nx = B",
                "b_stub.py": STUB + "from a import A\nclass B(A): ...",
            },
            [
                ("a_stub.py", 2, 1, "import each other: a.py -> b.py -> a.py"),
                ("b_stub.py", 2, 1, "import each other: b.py -> a.py -> b.py"),
            ],
        ),
        (
            {
                "b.py": "N = 1",
                "c.py": "N = 2",
                "a_stub.py": STUB
                + "from extgen import ArraySpec\nif input():\n  from b import N\nelse:\n  from c import N\n"
                + field("ArraySpec([N])"),
            },
            [("a_stub.py", 8, 17, "`N` depends on a condition")],
        ),
        *[
            (
                {
                    "p_stub.py": STUB + PARENT,
                    "b.py": f"from p_stub import {names}",
                    "c.py": "from b import P",
                    "a_stub.py": STUB + "from c import P\n" + field("P"),
                },
                [("b.py", 1, 1, "the stub's class, not the generated one")],
            )
            for names in ("P", "*", "P as Q\nP = Q")
        ],
        (
            {"a_stub.pyi": STUB + "Many = tuple[R, ...]\n" + field("Many")},
            [("a_stub.pyi", 2, 14, "`R` is used before it is defined")],
        ),
        (
            {
                "a_stub.py": STUB
                + "from b import B\nclass A(RecordStub): ...\n@show.register\ndef _(x: B): ...",
                "b.py": "from a import A\nclass B: ...",
            },
            [("a_stub.py", 2, 1, "import each other: a.py -> b.py -> a.py")],
        ),
    ],
)
def test_mistake_across_files(build, files, expected):
    found = build.errors(files)
    assert [(d.path.name, d.line, d.column) for d in found] == [e[:3] for e in expected]
    assert all(e[3] in d.message for d, e in zip(found, expected, strict=True))


def test_an_inheritance_cycle_across_files_is_shown(build):
    found = build.errors(
        {
            "a_stub.py": STUB + "from b import B\nclass A(B, RecordStub): ...",
            "b_stub.py": STUB + "from a import A\nclass B(A): ...",
        }
    )
    assert any("inherit in a cycle: A -> B -> A" in each.message for each in found)


def test_too_many_generations(build):
    chain = "".join(f"class C{i}(C{i + 1}): ...\n" for i in range(70))
    found = build.errors({"a_stub.py": STUB + chain + "class C70(RecordStub): ..."})
    assert (found[-1].column, "over 64 generations" in str(found)) == (1, True)


def test_all_mistakes_come_together(build):
    stub = (
        body("a: list\nb: int = 'x'\nreplace: int = 1\nc = 1")
        + "\nclass S(RecordStub):\n  d: set"
    )
    first = PRELUDE.count("\n") + 2
    found = build.errors({"a_stub.py": PRELUDE + stub})
    assert [each.line - first for each in found] == [0, 1, 2, 3, 5]


@pytest.mark.parametrize("text", ["class Client(Missing): ...", "def broken(:", ""])
def test_another_tools_stub_is_passed_over(build, text):
    assert build.errors({"api_stub.py": text}) == []


def test_a_missing_module_of_the_projects_own_package(build):
    stub = STUB + "from pk.gone import Id\n" + field("Id")
    (found,) = build.errors({"pk/__init__.py": "", "pk/a_stub.py": stub})
    assert (found.line, found.column) == (4, 6)
    assert "`Id` comes from `pk.gone`" in found.message
