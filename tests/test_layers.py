"""A folder imports only from the layers before it, as docs/architecture.md shows."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# Names that share a string do not import each other.
LAYERS = {
    "runtime": [
        "base",
        "introspect",
        "tree",
        "fields",
        "records",
        "convert",
        "nest batch",
        "storage",
        "plain tables",
        "options frameworks testing",
        "support old_paths",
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
# `Record` has the methods that other libraries look for, and imports them on first use.
LAZY_HOOKS = ("runtime/records/record.py", "frameworks")


def imported(node):
    """The dotted name of all that the code imports when it runs, in functions too."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING"), orelse=children):
            pass
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module, names, level):
            assert level == 0, "imports are absolute"
            return [f"{module}.{alias.name}" for alias in names]
        case _:
            children = ast.iter_child_nodes(node)
    return [name for child in children for name in imported(child)]


def ranks(package):
    return {n: rank for rank, line in enumerate(LAYERS[package]) for n in line.split()}


def against_the_order(package, path, source):
    """What the file at this path, relative to the root, imports but may not."""
    rank = ranks(package)
    own = Path(path).parts[1].removesuffix(".py")
    found = []
    for name in imported(ast.parse(source)):
        match name.split("."):
            case ["extgen", other, layer, *_] if other == package:
                is_hook = (path, layer) == LAZY_HOOKS
                if layer != own and not is_hook and rank[layer] >= rank[own]:
                    found.append(name)
            case ["extgen", *_] if package == "runtime":
                found.append(name)
    return found


@pytest.mark.parametrize("package", LAYERS)
def test_every_file_is_in_a_layer(package):
    paths = [p.relative_to(ROOT / package) for p in (ROOT / package).rglob("*.py")]
    tops = {path.parts[0].removesuffix(".py") for path in paths}
    assert tops == {"__init__", *ranks(package)}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_follow_the_order(package):
    faults = {
        name: against_the_order(package, name, path.read_bytes())
        for path in (ROOT / package).rglob("*.py")
        if (name := path.relative_to(ROOT).as_posix()) != f"{package}/__init__.py"
    }
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    "line",
    [
        "from extgen.runtime.storage import saving",
        "def f():\n    import extgen.runtime.batch.flat",
        "from extgen.runtime import support",
        "from extgen import stack",
    ],
)
def test_an_import_against_the_order_is_noticed(line):
    assert against_the_order("runtime", "runtime/nest/new.py", line)


@pytest.mark.parametrize("package", LAYERS)
def test_the_tests_mirror_the_layers(package):
    tests = ROOT / "tests" / package
    folders = {path.relative_to(tests).parts[0] for path in tests.rglob("test_*.py")}
    assert folders <= ranks(package).keys()


def handles_a_structure(node):
    match node:
        case ast.Tuple([ast.Constant("leaf" | "static" | "node" | "tuple"), count, *_]):
            return not isinstance(count, ast.Constant) or type(count.value) is int
        case ast.Subscript(ast.Name("structure" | "child"), ast.Constant(int())):
            return True
    return False


def test_only_the_tree_layer_builds_or_indexes_structures():
    folders = {
        path.parent.name
        for path in (ROOT / "runtime").rglob("*.py")
        if any(map(handles_a_structure, ast.walk(ast.parse(path.read_bytes()))))
    }
    assert folders == {"tree"}
