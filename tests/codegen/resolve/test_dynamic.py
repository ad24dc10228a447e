"""What `Dynamic` and `Factory` mean to the resolver, and where each is refused."""

import pytest

from extgen.codegen import model
from extgen.codegen.parse.sources import Sources
from extgen.codegen.resolve.hierarchy import declares_stubs
from extgen.codegen.resolve.module_finder import ModuleFinder
from extgen.codegen.resolve.modules import resolve_stub
from tests.codegen.mistakes import BATCH, F, assert_mistake, body, field
from tests.conftest import PRELUDE

IMPORTS = "import dataclasses\nfrom extgen import Dynamic, Factory\n"
D = "Annotated[Any, Dynamic]"
SCALAR = f"Annotated[{F}, Shape()]"
FROZEN = "RecordStub, deep_freeze=True"
HOLDER = f"class P(RecordStub):\n  tree: {D}\n"


def fields(build, stub):
    """The fields of the stub's last class."""
    (path,) = build.write({"a_stub.py": PRELUDE + IMPORTS + stub})
    module = resolve_stub(ModuleFinder(path, Sources(), declares_stubs).stub)
    return {each.name: each for each in module.classes[-1].fields}


def written(kind):
    return "".join(getattr(piece, "name", piece) for piece in kind.annotation)


@pytest.mark.parametrize(
    ("annotation", "hint"),
    [
        ("Annotated[dict[str, list[Any]], Dynamic]", "dict[str, list[Any]]"),
        ("Annotated[optax.Params, extgen.Dynamic, 'a note']", "Params"),
        (f"Annotated[{F}, Dynamic]", "NDArray[float32]"),
        ("Annotated[int, Dynamic] | None", "int | None"),
        ("'Optional[Annotated[R, Dynamic]] | None'", "R | None"),
        ("Annotated[PyTree[Float[Any, 'n 3']], Dynamic]", "PyTree[Float[Any, 'n 3']]"),
        ("Tree[int]", "int"),
        ("Annotated[Tree[int], Renamed('old')]", "int"),
    ],
)
def test_the_type_is_kept_for_checkers_only(build, annotation, hint):
    before = (
        "import optax, typing\nfrom jaxtyping import Float, PyTree\n"
        "T = typing.TypeVar('T')\nTree = Annotated[T, Dynamic]\n"
    )
    kind = fields(build, field(annotation, before))["x"].type
    assert isinstance(kind, model.DynamicType)
    assert written(kind) == hint


@pytest.mark.parametrize(
    ("annotation", "form"),
    [
        (f"{D} | None", "tree"),
        (f"Sequence[{D} | None]", ("each", "tree")),
        (f"Mapping[str, tuple[{D}, ...]]", ("each", ("each", "tree"))),
        (f"tuple[{D}, int | str, {F}]", ("items", "tree", "static", "leaf")),
    ],
)
def test_forms_compose(build, annotation, form):
    assert fields(build, field(annotation))["x"].type.form == form


@pytest.mark.parametrize("marker", ["Dynamic", "Static"])
def test_old_names_are_read_on_either_side(build, marker):
    stub = field(f"Annotated[Annotated[int, Renamed('a')], {marker}, Renamed('b')]")
    assert fields(build, stub)["x"].old_names == ("a", "b")


@pytest.mark.parametrize("narrower", ["Annotated[dict, Dynamic]", F, "int"])
def test_a_child_may_narrow_a_tree_to_anything(build, narrower):
    tree = fields(build, HOLDER + body(f"tree: {narrower}", "P"))["tree"]
    assert written(tree.first_type) == "Any"
    assert tree.type != tree.first_type


@pytest.mark.parametrize("anchor", [SCALAR, "B", f"tuple[int, {SCALAR}]"])
def test_one_field_fixes_the_batch_shape_for_the_others(build, anchor):
    inner = f"class B(RecordStub, batchable=True):\n  x: {SCALAR}\n"
    others = f"a: {D}\n  b: {F}\n  c: Annotated[{F}, Shape(..., 3)]"
    assert [*fields(build, f"{inner}{BATCH}{others}\n  d: {anchor}")] == [*"abcd"]


@pytest.mark.parametrize(
    ("declaration", "inline", "is_factory"),
    [
        (f"{D} = 0", ("0",), False),
        (f"{D} = None", ("None",), False),
        (f"{D} = Factory(dict)", None, True),
        (f"Mapping[str, {D}] = {{'a': 1}}", None, False),
        ("str = Factory(lambda: 'a')", None, True),
        ("int = dataclasses.field(default_factory=int)", None, True),
        ("float = dataclasses.field(default=1)", ("1.0",), False),
    ],
)
def test_defaults_are_inherited_as_declared(build, declaration, inline, is_factory):
    default = fields(build, field(declaration) + "\nclass C(R): ...")["x"].default
    assert (default.owner.name, default.inline) == ("R", inline)
    assert default.is_factory == is_factory


def test_an_option_takes_a_factory(build):
    stub = "count = iter(range(9))\n" + body(
        "x: int = Factory(lambda: next(count) + 1)\n"
        "y: str = dataclasses.field(default_factory=str)",
        "OptionsStub",
    )
    cls = build(PRELUDE + IMPORTS + stub).R
    assert 0 < cls().x < cls().x
    assert cls().y == ""


MISTAKES = [
    *[
        (field(f"§{each}"), "is not a field type", f"Annotated[{each}, Dynamic]")
        for each in ("dict[str, Any]", "list[int]", "Any")
    ],
    (field("§C", "class C: ...\n"), "not a field type", "Annotated[C, Dynamic]"),
    (field(f"Mapping[§{D}, int]"), "cannot be a mapping's key", "use scalars"),
    *[
        (field("§" + each, "import lib\n"), "cannot share a field", "the whole field")
        for each in (
            f"{D} | int",
            f"{D} | Annotated[int, Dynamic]",
            f"tuple[{D}, ...] | None",
            f"tuple[{D}, {F} | None]",
            f"tuple[{D}, lib.Unseen]",
        )
    ],
    *[
        (field(each, before), "cannot go with `Dynamic`", "keep one")
        for each, before in [
            ("Annotated[int, Dynamic, §Static]", ""),
            ("Annotated[A, §Static]", f"A = {D}\n"),
            ("Annotated[A, Dynamic]", f"A = Annotated[{F}, §Shape(3)]\n"),
            (f"Annotated[{D} | None, §Shape(3)]", ""),
            (f"Annotated[{F}, §np.float32, Dynamic]", ""),
            ("Annotated[P, Dynamic, §P.Spec(1)]", HOLDER),
        ]
    ],
    (field("Annotated[§Parms, Dynamic]"), "`Parms` is not defined", "import"),
    (body(f"§x: tuple[{D}, ...]", FROZEN), "`x` is Dynamic", "remove `deep_freeze"),
    (HOLDER + "§" + body("...", "P, deep_freeze=True"), "`tree` is Dynamic", "remove"),
    (f"class P({FROZEN}): ...\n" + body(f"§x: {D}", "P"), "`x` is Dynamic", "remove"),
    (
        body("again: 'R | None'\n§q: 'Q | None'", FROZEN)
        + f"\n{HOLDER}class Q(RecordStub):\n  p: tuple[P, ...]",
        "`q.p.tree` is Dynamic",
        "remove",
    ),
    (body(f"§x: {D} = 0", "OptionsStub"), "cannot be Dynamic", "use a record"),
    (field("int") + f"\nclass C(R):\n  x: §{D}", "not a narrower type", "new field"),
    *[
        (field(f"{kind} = §{value}", "E = {}\n"), "mutable default", f"Factory({fix})")
        for kind, value, fix in [
            (D, "{}", "dict"),
            (D, "[]", "list"),
            (D, "dict()", "dict"),
            (D, "dict(a=1)", "lambda: dict(a=1)"),
            (D, "(1, [2])", "lambda: (1, [2])"),
            (D, "E", "lambda: copy.deepcopy(E)"),
            (f"Mapping[str, {D}]", "{'a': []}", "lambda: {'a': []}"),
        ]
    ],
    (field(f"{D} = dataclasses.field(default=§[])"), "mutable", "Factory(list)"),
    *[
        (f"{BATCH}§x: {D}\n  y: {other}", "no field fixes the batch shape", "a Shape")
        for other in ("int", f"{SCALAR} | None", f"tuple[{SCALAR}, ...]")
    ],
    (field("int = §Factory()"), "takes one function", "Factory(f)"),
    (field("int = Factory(§3)"), "`3` is not a function", "lambda: 3"),
    (field(f"{D} = Factory(§dict())"), "is not a function", "lambda: dict()"),
    (field("tuple[int] = (§Factory(int),)"), "the whole of a default", "write it out"),
    (field("int = §M", "M = Factory(int)\n"), "the whole of a default", "write it out"),
    (field("int = Factory(§f)") + "\ndef f(): ...", "before it is defined", "above R"),
    (field("int = §dataclasses.field(default=1, repr=False)"), "alone", "the value"),
    (field("int = dataclasses.field(default=§'a')"), "expected int", "change"),
    (field("int = §attrs.Factory(int)", "import attrs\n"), "no meaning", "extgen.Fac"),
]


@pytest.mark.parametrize(
    ("stub", "message", "fix"), MISTAKES, ids=[message for _, message, _ in MISTAKES]
)
def test_mistake(build, stub, message, fix):
    assert_mistake(build, IMPORTS + stub, message, fix)


def test_freezing_looks_into_another_stubs_record(build):
    stub = "from b import P\n" + body("p: P", FROZEN)
    files = {"a_stub.py": PRELUDE + stub, "b_stub.py": PRELUDE + IMPORTS + HOLDER}
    (found,) = build.errors(files)
    assert found.path.name == "a_stub.py"
    assert "`p.tree` is Dynamic" in found.message
