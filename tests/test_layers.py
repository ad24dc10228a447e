"""The borders that docs/architecture.md shows, for imports inside functions too."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from extgen.runtime import interface

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "runtime": ROOT / "runtime",
    "library": ROOT / "src" / "extgen",
    "codegen": ROOT / "codegen",
}
# Names that share a string do not import each other.
LAYERS = {
    "runtime": ["base", "tree", "fields", "records", "nest", "interface support"],
    "library": [
        "introspect",
        "decorators backends static_values",
        "declarations",
        "convert",
        "batch",
        "storage",
        "plain",
        "tables options testing",
        "tensorflow",
        "integrations",
        "nest registry mixins old_paths __main__",
    ],
    "codegen": [
        "base model",
        "parse",
        "resolve",
        "render",
        "project",
        "build stubgen",
        "commands",
    ],
}
# These only give parts of the runtime and of the build their public names.
FRONTS = {"__init__.py", "__main__.py", "nest.py", "registry.py"}
FRAMEWORKS = {"jax", "torch", "tensorflow"}


def sources(part):
    """Each file's path inside the part, and its syntax tree."""
    folder = FOLDERS[part]
    tops = [each for each in folder.iterdir() if not each.is_symlink()]
    paths = [p for top in tops for p in (top, *top.rglob("*")) if p.suffix == ".py"]
    return {p.relative_to(folder).as_posix(): ast.parse(p.read_bytes()) for p in paths}


def library():
    return {path: t for path, t in sources("library").items() if path not in FRONTS}


def imported(node):
    """The dotted name of all that the code imports when it runs."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING" | "_TYPE_CHECKING"), orelse=children):
            pass
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module, names, level):
            assert level == 0, "imports are absolute"
            return [f"{module}.{alias.name}" for alias in names]
        case _:
            children = ast.iter_child_nodes(node)
    return [name for child in children for name in imported(child)]


def ranks(part):
    return {n: rank for rank, line in enumerate(LAYERS[part]) for n in line.split()}


def layer_of(path):
    return path.partition("/")[0].removesuffix(".py")


def may_import(part, path, name):
    rank, own = ranks(part), layer_of(path)
    match part, name.split("."):
        case "library", ["extgen", "_publish"]:
            return True
        case "library", ["extgen", "codegen", *_]:
            return path == "testing/coverage.py"  # which reads stubs
        case "library", ["extgen", "runtime", module, *_]:
            return module == "interface" and own != "introspect"
        case "library", ["extgen", layer, *_]:
            return layer == own or rank.get(layer, len(rank)) < rank[own]
        case _, ["extgen", other, layer, *_] if other == part:
            return layer == own or rank[layer] < rank[own]
        case "runtime", ["extgen", *_]:
            return False
    return True


def files_with(files, is_fault):
    return [path for path, tree in files.items() if any(map(is_fault, ast.walk(tree)))]


@pytest.mark.parametrize("part", LAYERS)
def test_every_file_is_in_a_layer(part):
    assert set(map(layer_of, sources(part))) == {"__init__", *ranks(part)}


@pytest.mark.parametrize("part", LAYERS)
def test_imports_follow_the_order(part):
    files = library() if part == "library" else sources(part)
    faults = [
        (path, name)
        for path, tree in files.items()
        for name in imported(tree)
        if path != "__init__.py" and not may_import(part, path, name)
    ]
    assert faults == []


@pytest.mark.parametrize(
    ("part", "path", "line"),
    [
        ("runtime", "tree/new.py", "from extgen.runtime.records import schema"),
        ("runtime", "nest/new.py", "def f():\n    import extgen.batch.stacking"),
        ("runtime", "nest/new.py", "from extgen.runtime import support"),
        ("runtime", "nest/new.py", "from extgen import stack"),
        ("library", "batch/new.py", "from extgen.storage import saving"),
        ("library", "batch/new.py", "from extgen.runtime.tree.forms import split"),
        ("library", "batch/new.py", "from extgen import save"),
    ],
)
def test_an_import_against_the_order_is_noticed(part, path, line):
    (name,) = imported(ast.parse(line))
    assert not may_import(part, path, name)


def test_the_runtime_loads_by_name_only_through_its_table():
    def loads_by_name(node):
        return isinstance(node, ast.Attribute) and node.attr == "import_module"

    # The other two load parts of the runtime itself.
    allowed = {"base/on_demand.py", "support.py", "tree/__init__.py"}
    assert set(files_with(sources("runtime"), loads_by_name)) <= allowed


def test_the_runtime_is_small():
    files = FOLDERS["runtime"].rglob("*.py")
    assert sum(len(path.read_bytes().splitlines()) for path in files) <= 9000


def test_the_interface_has_only_what_the_library_uses():
    prefix = f"{interface.__name__}."
    names = {name for tree in library().values() for name in imported(tree)}
    used = {name.removeprefix(prefix) for name in names if name.startswith(prefix)}
    assert used == {name for name in vars(interface) if not name.startswith("__")}


def test_the_library_leaves_schemas_and_slots_to_the_runtime():
    def is_private(node):
        match node:
            case ast.Attribute(attr=str(name)) | ast.Constant(str(name)):
                return name == "_schema_" or name.startswith(("_f_", "_u_"))
        return isinstance(node, ast.Name) and node.id in ("VALUE_SLOT", "FORM_SLOT")

    assert files_with(library(), is_private) == []


def test_only_backends_and_integrations_branch_on_a_framework():
    def compares_a_name(node):
        inside = ast.walk(node) if isinstance(node, ast.Compare | ast.pattern) else ()
        return any(getattr(each, "value", None) in FRAMEWORKS for each in inside)

    files = {
        path: tree
        for path, tree in {**library(), **sources("runtime")}.items()
        if layer_of(path) not in ("backends", "integrations")
    }
    # The one function that tells whose tensor a value is, and so picks its backend.
    assert files_with(files, compares_a_name) == ["base/tensors.py"]


def test_only_the_tree_layer_builds_or_indexes_structures():
    def handles_a_structure(node):
        match node:
            case ast.Tuple([ast.Constant("leaf" | "static" | "node" | "tuple"), n, *_]):
                return not isinstance(n, ast.Constant) or type(n.value) is int
            case ast.Subscript(ast.Name("structure" | "child"), ast.Constant(int())):
                return True
        return False

    files = files_with({**library(), **sources("runtime")}, handles_a_structure)
    assert set(map(layer_of, files)) == {"tree"}


@pytest.mark.parametrize(
    ("module", "unloaded"),
    [
        ("runtime.support", [*ranks("library"), "runtime.interface", "codegen"]),
        ("options", ["storage", "plain", "batch", "tables", "codegen"]),
    ],
)
def test_an_import_loads_only_what_it_needs(module, unloaded):
    code = f"import sys, extgen.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {f"extgen.{name}" for name in unloaded} & set(loaded) == set()


@pytest.mark.parametrize("part", ["runtime", "codegen"])
def test_the_tests_mirror_the_layers(part):
    tests = ROOT / "tests" / part
    folders = {path.relative_to(tests).parts[0] for path in tests.glob("*/test_*.py")}
    assert folders <= ranks(part).keys()
