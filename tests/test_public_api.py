"""public_api.txt pins the names and signatures that users' programs rely on.

After adding a name or a parameter, run this file to write the list again, and read the
diff: a line that no longer allows an earlier call needs an upgrade step in the changelog.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import itertools
import pickle
import pickletools
from pathlib import Path

import pytest

import extgen
from extgen.declarations.description import Field

PINNED = Path(__file__).with_name("public_api.txt")
PUBLIC_MODULES = [
    "decorators",
    "introspect",
    "mixins",
    "nest",
    "options",
    "registry",
    "tables",
    "tensorflow",
    "testing",
]
MODULES = ["extgen", *[f"extgen.{m}" for m in PUBLIC_MODULES]]

# Underscored, but called by users.
PROTOCOLS = {
    "__bool__",
    "__call__",
    "__getitem__",
    "__init_subclass__",
    "__iter__",
    "__len__",
    "__validate__",
}

# What `enable` gives a record for a framework to call, if another test has run it.
FRAMEWORK_HOOKS = {"from_config", "get_config", "pin_memory"}


def is_ours(cls):
    return cls.__module__.partition(".")[0] == "extgen"


def members(cls):
    """The public members that extgen gives a class, inherited ones included."""
    found = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        found.update(vars(base))
    return {
        name: getattr(value, "__func__", value)
        for name, value in sorted(found.items())
        if (name in PROTOCOLS or not name.startswith("_"))
        and name not in FRAMEWORK_HOOKS
        and not inspect.ismemberdescriptor(value)
    }


def public_objects():
    """Each public name with its object. A class's members come once."""
    seen = set()
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__):
            value = getattr(module, name)
            path = f"{module.__name__}.{name}"
            yield path, value
            if inspect.isclass(value) and value not in seen:
                seen.add(value)
                yield from ((f"{path}.{n}", v) for n, v in members(value).items())


class Spelled(str):
    __repr__ = str.__str__


def spell_default(value):
    if value is inspect.Parameter.empty:
        return value
    if isinstance(value, enum.Enum):
        return Spelled(value.name)
    if inspect.isclass(value):
        return Spelled(value.__name__)
    is_literal = isinstance(value, int | float | str | bytes | tuple | None)
    return value if is_literal else Spelled("...")


def parameters(function):
    """A signature without annotations, whose text depends on Python and NumPy."""
    bare = [
        each.replace(annotation=each.empty, default=spell_default(each.default))
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare))


def constructor(cls):
    for base in filter(is_ours, cls.__mro__):
        for name in ("__init__", "__new__"):
            if name in vars(base) and inspect.isfunction(getattr(base, name)):
                return parameters(getattr(base, name))
    return ""


def describe(path, value):
    if inspect.isclass(value):
        exported = [getattr(extgen, name) for name in extgen.__all__]
        bases = [
            base.__name__
            for base in value.__mro__[1:-1]
            if base.__module__ == "builtins" or any(base is e for e in exported)
        ]
        kind = f"class({', '.join(bases)})" if bases else "class"
        return f"{path}{constructor(value)}: {kind}"
    if isinstance(value, property):
        return f"{path}: {'settable ' if value.fset else ''}property"
    return f"{path}{parameters(value)}" if callable(value) else f"{path}: value"


def listing():
    lines = [describe(path, value) for path, value in public_objects()]
    lines += [f"extgen.fields()[i].{each.name}" for each in dataclasses.fields(Field)]
    return lines


def documented_constants():
    """The names in the source whose assignment has a string after it."""
    names = set()
    root = Path(extgen.__file__).parent
    for path in [*root.glob("*/*.py"), *root.glob("runtime/*/*.py")]:
        body = ast.parse(path.read_bytes()).body
        blocks = [each for each in body if isinstance(each, ast.ClassDef | ast.If)]
        members = [statement for block in blocks for statement in block.body]
        for first, second in itertools.pairwise(body + members):
            match first, second:
                case (
                    ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)),
                    ast.Expr(ast.Constant(str())),
                ):
                    names.add(name)
    return names


def test_names_and_signatures_are_as_pinned():
    assert listing() == PINNED.read_text().splitlines()


def test_nothing_is_public_by_accident():
    for module in map(importlib.import_module, MODULES):
        hidden = ("_", "pytest_")  # pytest's hooks are for pytest alone
        visible = {
            name
            for name in dir(module)
            if not name.startswith(hidden)
            and not inspect.ismodule(value := getattr(module, name))
            and getattr(value, "__module__", "").startswith("extgen")
        }
        # That one is a plain file, in which its own imports show.
        assert visible <= set(module.__all__) or module is extgen.tensorflow


def test_pickles_name_what_is_public_by_its_public_module():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            is_definition = inspect.isfunction(value) or inspect.isclass(value)
            if is_definition and is_ours(value):
                assert value.__module__ in MODULES, name
                assert pickle.loads(pickle.dumps(value)) is value


@pytest.mark.parametrize("name", extgen._HELD_BY_PICKLES)
def test_pickles_name_what_is_private_by_a_fixed_name(name):
    steps = pickletools.genops(pickle.dumps(getattr(extgen, name), protocol=2))
    assert [text for step, text, _ in steps if step.name == "GLOBAL"] == [
        f"extgen {name}"
    ]


def test_type_checkers_see_every_lazily_loaded_name():
    tree = ast.parse(Path(extgen.__file__).read_bytes())
    aliases = [node for node in ast.walk(tree) if isinstance(node, ast.alias)]
    exported = {a.name for a in aliases if a.name == a.asname}
    assert exported == {*extgen.__all__, *PUBLIC_MODULES}


def test_a_star_import_replaces_no_module_of_the_program():
    names = dict.fromkeys(PUBLIC_MODULES, "the program's")
    exec("from extgen import *", names)
    assert {names[name] for name in PUBLIC_MODULES} == {"the program's"}


def test_every_public_name_has_a_docstring():
    constants = documented_constants()

    def is_documented(path, value):
        name = path.rpartition(".")[2]
        if name in PROTOCOLS:
            return True
        if inspect.isclass(value):
            return bool(value.__doc__)  # its own, where a method may inherit one
        if callable(value) or isinstance(value, property):
            return bool(inspect.getdoc(value))
        return name in constants

    assert [p for p, value in public_objects() if not is_documented(p, value)] == []


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in listing()))
