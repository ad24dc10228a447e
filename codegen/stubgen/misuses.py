"""What a project's code does with its classes that a record would refuse, or take amiss."""

import ast
import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from extgen.codegen.base.report import shown
from extgen.codegen.stubgen.given_values import ONLY_LOOK, classes_passed, place_of
from extgen.codegen.stubgen.hooks import HOOKS
from extgen.codegen.stubgen.live_classes import Kind, is_library_base, kind_of
from extgen.codegen.stubgen.live_fields import contents, holds_arrays
from extgen.codegen.stubgen.module_source import last_name
from extgen.codegen.stubgen.origins import File, Scope
from extgen.codegen.stubgen.value_classes import Opaque, ValueClasses

_Found = Iterator[tuple[Iterable[type], str]]

_ONLY_CALL = {"partial", "vmap", "jit", "map", "tree_map", "starmap", "eval_shape"}
_INTERNALS = {
    *("__annotations__", "__attrs_attrs__", "__dataclass_params__", "__dict__"),
    *("__new__", "__post_init__", "__slots__", "_field_defaults"),
}
_CONSTRUCTORS = ("__init__", *HOOKS)
_OF_ATTRS = {"evolve", "asdict", "astuple", "has", "validate", "fields", "fields_dict"}
# These treat a record as they did a named tuple. Any other may ask for a true tuple.
_TAKE_RECORDS = {
    *("chex", "equinox", "extgen", "flax", "jax", "optax", "orbax", "collections"),
    *("copy", "functools", "itertools", "logging", "pickle", "typing"),
}
_READ_DECLARATIONS = {
    *("cattr", "cattrs", "dacite", "draccus", "fastapi", "hydra", "jsonargparse"),
    *("msgspec", "omegaconf", "pydantic", "pyrallis", "simple_parsing", "tyro"),
}
_WALK_TUPLES = {"tree", "optree"}
_TORCHSCRIPT = {"jit.script", "jit.trace", "jit.export", "jit.unused"}
_TORCH_WALKERS = {
    *("DataParallel", "checkpoint.checkpoint", "onnx", "register_full_backward_hook"),
    *_TORCHSCRIPT,
}
_COMPUTED = (ast.Name, ast.Attribute, ast.Call, ast.Subscript)
_IMPORT_ALL = {"iter_modules", "walk_packages"}


class Misuses:
    """Each use that speaks against a class's conversion, as a sentence with its place."""

    def __init__(self, values: ValueClasses) -> None:
        self._values = values
        self._named_tuples = _of_kind(Kind.NAMED_TUPLE, values.fields)
        self._positions = [
            cls for cls in self._named_tuples if all(map(_is_position, contents(cls)))
        ]
        self._packages = {file.package for file in values.project.files}
        self._found: dict[type, dict[str, None]] = defaultdict(dict)
        for node, scope in values.project.nodes:
            for classes, text in self._in_node(node, scope):
                for cls in classes:
                    self._found[cls][f"{place_of(node, scope)} {text}"] = None
        for file in values.project.files:
            for classes, text in self._in_file(file):
                for cls in classes:
                    self._found[cls][f"{shown(file.path)} {text}"] = None

    def of(self, cls: type) -> list[str]:
        return list(self._found[cls])

    def _in_file(self, file: File) -> _Found:
        named = list(self._values.named_in.get(file, ()))
        for name in sorted(file.packages & _READ_DECLARATIONS):
            yield self._with_parts(named), f"uses {name}, which reads its declaration"
        for name in sorted(file.packages & _WALK_TUPLES - {file.package}):
            opened = self._named_tuples + _of_kind(Kind.ATTRS, self._values.fields)
            yield opened, f"uses `{name}`, which would no longer look inside it"
        if file.words & _TORCHSCRIPT:
            yield named, "uses TorchScript, which takes no records"
        if "torch" in file.packages and (words := file.words & _TORCH_WALKERS):
            yield self._named_tuples, f"uses {min(words)}, which needs true tuples"
        if "FrozenInstanceError" in file.words:
            yield named, "expects FrozenInstanceError, which a record does not raise"
        if file.words & _IMPORT_ALL or {"import_module", "glob"} <= file.words:
            package = f"{file.module}." if file.path.stem == "__init__" else " "
            inside = [c for c in self._values.fields if package in c.__module__]
            yield inside, "imports each module of its folder, so it would run the stub"

    def _in_node(self, node: ast.AST, scope: Scope) -> _Found:
        values = self._values
        match node:
            case ast.Attribute(holder, name, ast.Store() | ast.Del()):
                yield self._changed(holder, name, scope), f"assigns its `{name}`"
            case ast.Attribute(ast.Call(ast.Name("super")) | ast.Name("object")):
                pass
            case ast.Attribute(holder, name) if name in _INTERNALS:
                yield self._suspects(holder, scope), f"uses `{name}`, as records cannot"
            case ast.Attribute(holder, "__dataclass_fields__"):
                yield from self._reading_fields(holder, scope)
            case ast.Attribute(holder, name) if name in values.by_field:
                owners = {*values.named(holder, scope)} & {*values.by_field[name]}
                yield owners, f"reads `{name}` from the class, where it is a property"
            case ast.ClassDef(name, bases) if not self._is_known(node, scope):
                for base in bases:
                    yield values.named(base, scope), f"extends it, in {name}"
            case ast.Subscript(holder, index) if _may_index_an_array(
                holder, index, scope
            ):
                yield self._tuples(index, scope), "indexes with it, as only a tuple can"
                # NumPy would take a record for a list of rows, and raise nothing.
                if self._named_tuples and values.instances(index, scope) is None:
                    held = _of_kind(Kind.NAMED_TUPLE, values.beside(index, scope))
                    yield self._positions + held, "may index with it, as only a tuple can"
            case ast.BinOp(_, ast.Mod(), operand):
                yield self._tuples(operand, scope), "formats it as a tuple"
            case ast.Match(subject, cases) if any(
                isinstance(each.pattern, ast.MatchSequence) for each in cases
            ):
                suspects = _of_kind(Kind.NAMED_TUPLE, self._suspects(subject, scope))
                yield suspects, "matches it as a sequence"
            case ast.Return(ast.expr() as item) | ast.Yield(ast.expr() as item) if (
                getattr(scope.node, "name", "") in ("__getitem__", "__iter__")
                and "torch" in scope.file.packages
            ):
                yield self._tuples(item, scope), "gives it to a DataLoader, as a tuple"
            case ast.Call(ast.Attribute(ast.Name("tuple"), name), [value, *_]):
                yield self._tuples(value, scope), f"passes it to tuple.{name}"
            case ast.Call():
                yield from self._in_call(node, scope)
                yield from self._handed_over(node, scope)

    def _in_call(self, call: ast.Call, scope: Scope) -> _Found:
        name, full_name = last_name(call.func), scope.full_name(call.func)
        is_of_attrs = full_name.partition(".")[0] in ("attr", "attrs")
        match name, call.args:
            case "setattr" | "__setattr__" | "delattr", [holder, key, *_]:
                field = str(key.value) if isinstance(key, ast.Constant) else None
                changed = self._changed(holder, field, scope, name == "__setattr__")
                yield changed, f"changes it with {ast.unparse(call.func)}"
            case ("vars", [holder]) | (_, [holder, ast.Constant("__dict__"), *_]):
                owners = {*self._suspects(holder, scope)} - {*self._named_tuples}
                yield owners, "reads its `__dict__`, which records lack"
            case "isinstance" | "issubclass" | "assertIsInstance", [value, kinds]:
                yield from self._testing_type(value, kinds, scope)
            case _, [value, *_] if _opens_tuples_within(name, full_name):
                named = self._values.named_in.get(scope.file, ())
                held = [cls for cls in named if not holds_arrays(cls)]
                held += self._values.instances(value, scope) or ()
                held += self._values.items(value, scope)
                tuples = _of_kind(Kind.NAMED_TUPLE, self._with_parts(held))
                yield tuples, f"may pass it to {full_name} as a tuple"
            case "assertTupleEqual", [value, *_]:
                yield self._tuples(value, scope), "asks whether it is a tuple"
            case "hasattr" | "getattr", [_, ast.Constant("_fields" | "_asdict"), *_]:
                yield self._named_tuples, "looks for named tuples"
            case "fields", [holder] if not is_of_attrs:
                yield from self._reading_fields(holder, scope)
            case "is_dataclass", [value]:
                suspects = self._suspects(value, scope)
                others = [c for c in suspects if not dataclasses.is_dataclass(c)]
                yield others, "asks whether it is a dataclass, as a record is"
            case "asdict" | "astuple", [value, *_] if not is_of_attrs:
                parts = self._with_parts(self._suspects(value, scope))
                yield _of_kind(Kind.NAMED_TUPLE, parts), f"would open it in {name}"
            case "evolve", [ast.Name("self")]:
                pass  # the stub calls `replace`
            case _, [value, *_] if name in _OF_ATTRS and is_of_attrs:
                suspects = _of_kind(Kind.ATTRS, self._suspects(value, scope))
                yield suspects, f"passes it to {full_name}, which takes no records"

    def _testing_type(self, value: ast.expr, kinds: ast.expr, scope: Scope) -> _Found:
        for node in ast.walk(kinds):
            base = scope.value_of(node)
            if last_name(node).lower() in ("tuple", "sequence"):
                suspects = _of_kind(Kind.NAMED_TUPLE, self._suspects(value, scope))
                yield suspects, "asks whether it is a tuple"
            elif last_name(node) in ("Module", "PyTreeNode") and isinstance(base, type):
                derived = [c for c in self._values.fields if issubclass(c, base)]
                yield derived * is_library_base(base), "tests for a base that it loses"

    def _reading_fields(self, holder: ast.expr, scope: Scope) -> _Found:
        for node in ast.walk(scope.node):
            if isinstance(node, ast.Attribute) and node.attr in ("type", "metadata"):
                suspects = self._suspects(holder, scope, or_any=True)
                yield suspects, f"reads the `{node.attr}` of its fields, which would change"

    def _handed_over(self, call: ast.Call, scope: Scope) -> _Found:
        """Giving a class, or a named tuple, to code that may do anything with it."""
        name, full_name = last_name(call.func), scope.full_name(call.func)
        if name in ONLY_LOOK or name in _ONLY_CALL:
            return
        home = getattr(scope.value_of(call.func), "__module__", None) or full_name
        package = str(home).partition(".")[0]
        is_ours = package == scope.file.package
        passed = classes_passed(call, scope, self._values)
        if passed and (not is_ours or "register" in name):
            yield self._with_parts(passed), f"hands it to {ast.unparse(call.func)}"
        root = full_name.partition(".")[0]
        is_foreign = root in scope.file.packages - self._packages
        takes_records = root in _TAKE_RECORDS or "pytree" in full_name
        if is_foreign and (not takes_records or full_name.startswith("jax.numpy.")):
            for value in [*call.args, *(each.value for each in call.keywords)]:
                yield self._tuples(value, scope), f"passes it to {full_name} as a tuple"

    def _suspects(
        self, value: ast.expr, scope: Scope, or_any: bool = False
    ) -> list[type]:
        """The classes that a value may have. If nothing shows, those that its file names.

        A function that calls itself walks whatever it is given.
        """
        values = self._values
        known = values.named(value, scope) or values.instances(value, scope)
        if (or_any and known is None) or _is_recursive(scope):
            return list(values.fields)
        is_open = known is None or last_name(value) in scope.loops
        return [
            *(known or ()),
            *(values.named_in.get(scope.file, ()) if is_open else ()),
        ]

    def _changed(
        self, holder: ast.expr, name: str | None, scope: Scope, is_forced: bool = False
    ) -> list[type]:
        """Whose instances an assignment may change. `name` is None if it is computed."""
        values = self._values
        method = getattr(scope.node, "name", "")
        if last_name(holder) == "self" and method in _CONSTRUCTORS:
            return []  # a class that has one of these is judged by that
        if classes := values.named(holder, scope):
            return [c for c in classes if name is None or name in values.fields[c]]
        known = values.instances(holder, scope)
        if name is None:
            known = self._suspects(holder, scope)
        elif known is None or Opaque in values.of(holder, scope):
            known = [*(known or ()), *values.by_field.get(name, [])]
        return [cls for cls in known if is_forced or _is_mutable(cls)]

    def _tuples(self, value: ast.expr, scope: Scope) -> list[type]:
        found = self._values.instances(value, scope) if self._named_tuples else None
        return _of_kind(Kind.NAMED_TUPLE, found or ())

    def _with_parts(self, classes: list[type]) -> list[type]:
        parts = [each for cls in classes for each in contents(cls) if kind_of(each)]
        return [*classes, *parts]

    def _is_known(self, node: ast.ClassDef, scope: Scope) -> bool:
        value = scope.file.value_of(ast.Name(node.name))
        is_ours = isinstance(value, type) and value in self._values.fields
        return scope.outer is None and is_ours


def _of_kind(kind: Kind, classes: Iterable[type]) -> list[type]:
    return [cls for cls in classes if kind_of(cls) is kind]


def _is_position(kind: Any) -> bool:
    is_numpys = isinstance(kind, type) and issubclass(kind, np.integer)
    return is_numpys or kind in (int, slice)


def _opens_tuples_within(name: str, full_name: str) -> bool:
    """Whether the function looks for named tuples inside the container that it is given."""
    if name in ("DataFrame", "from_records"):
        return full_name.startswith(("pandas.", "polars."))
    return name in ("dump", "dumps") and "json" in full_name


def _may_index_an_array(holder: ast.expr, index: ast.expr, scope: Scope) -> bool:
    """Whether the index may be a named tuple, in what is no annotation."""
    is_generic = hasattr(scope.value_of(holder), "__class_getitem__")
    is_generic |= "typing" in scope.full_name(holder)
    return isinstance(index, _COMPUTED) and not is_generic


def _is_recursive(scope: Scope) -> bool:
    name = getattr(scope.node, "name", None)
    return isinstance(scope.node, ast.FunctionDef) and any(
        isinstance(each, ast.Call) and ast.unparse(each.func) in (name, f"self.{name}")
        for each in ast.walk(scope.node)
    )


def _is_mutable(cls: type) -> bool:
    if issubclass(cls, tuple) or "frozen" in getattr(cls.__setattr__, "__name__", ""):
        return False
    return not getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
