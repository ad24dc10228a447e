"""Which classes an expression in a project's source may name, or have."""

import ast
import sys
import typing
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from extgen.codegen.stubgen.live_annotations import (
    TENSORS,
    AnyArray,
    is_array_class,
    is_jaxtyping,
    is_numpy_scalar,
    kinds_of,
)
from extgen.codegen.stubgen.live_fields import fields_of
from extgen.codegen.stubgen.module_source import UNKNOWN, head_of, last_name
from extgen.codegen.stubgen.origins import File, Origin, Project, Scope, is_parameter

_NONE = type(None)
_DEPTH = 3  # how many operators an expression is followed through
_DISPLAYS: dict[type, type] = {
    ast.Tuple: tuple,
    ast.JoinedStr: str,
    ast.Lambda: FunctionType,
    **dict.fromkeys([ast.List, ast.ListComp], list),
    **dict.fromkeys([ast.Dict, ast.DictComp], dict),
    **dict.fromkeys([ast.Set, ast.SetComp], set),
}
_RESULTS: dict[str, type] = {"len": int, "sorted": list, "tolist": list}
_ARRAY_MODULES = ("numpy.", "jax.numpy.", "jax.random.", "jax.nn.", "torch.")
_GIVE_NO_ARRAY = {
    *("array_split", "broadcast_arrays", "chunk", "load", "meshgrid", "nonzero"),
    *("shape", "topk", "unbind", "unique", "unravel_index", "tree_map"),
}
_REDUCTIONS = {
    *("all", "any", "argmax", "argmin", "max", "mean", "min", "std", "sum"),
    *("average", "median", "norm", "prod", "trace", "var"),
}
ARRAY_METHODS = {
    *("astype", "reshape", "squeeze", "unsqueeze", "transpose", "ravel", "clip"),
    *("detach", "clone", "contiguous", "permute", "cpu", "float", "long"),
}


class Opaque:
    """Stands for the class of a value that is computed in a way that shows nothing."""


class ValueClasses:
    """Reads a project's expressions, with these live classes in mind."""

    def __init__(self, project: Project, classes: Iterable[type]) -> None:
        self.project = project
        self.fields = {cls: {f.name: f for f in fields_of(cls)} for cls in classes}
        self.by_field: dict[str, list[type]] = defaultdict(list)
        self.named_in: dict[File, dict[type, None]] = defaultdict(dict)
        self._by_name: dict[str, list[type]] = defaultdict(list)
        self._found: dict[tuple[ast.expr, int], list[type]] = {}
        for cls, fields in self.fields.items():
            self._by_name[cls.__name__].append(cls)
            for name in fields:
                self.by_field[name].append(cls)
        for node, scope in project.nodes:
            name = node.name if isinstance(node, ast.ClassDef) else last_name(node)
            if scope.file.imports.get(name, name).rpartition(".")[2] in self._by_name:
                named = ast.Name(name) if isinstance(node, ast.ClassDef) else node
                self.named_in[scope.file] |= dict.fromkeys(self.named(named, scope))

    def files_naming(self, cls: type) -> list[File]:
        """Its own file, and those that refer to it."""
        return [file for file, named in self.named_in.items() if cls in named]

    def named(self, node: ast.AST, scope: Scope) -> list[type]:
        """Which of the classes an expression is. Only by name, if it is not loaded."""
        match node:
            case ast.Subscript(generic):
                return self.named(generic, scope)
            case ast.Name("cls") if scope.owner:
                owner = scope.file.value_of(ast.Name(scope.owner.name))
                return self._derived_from([owner])
            case ast.Attribute(it, "__class__") | ast.Call(ast.Name("type"), [it]):
                return self.instances(it, scope) or []
            case ast.Name(name) if name in scope.values and scope.is_local(node):
                aliased = [each for _, each in scope.values[name]]
                plain = [e for e in aliased if last_name(e) in self._by_name]
                return [c for each in plain for c in self._by_name[last_name(each)]]
        value = scope.value_of(node)
        if value is UNKNOWN:
            return self._by_name.get(scope.full_name(node).rpartition(".")[2], [])
        value = typing.get_origin(value) or value
        return [value] if isinstance(value, type) and value in self.fields else []

    def _derived_from(self, bases: list[Any]) -> list[type]:
        # A value that is said to be an `object` or a `Mapping` is none of them for that.
        own = [b for b in bases if isinstance(b, type)]
        ours = {b for b in own if b.__module__ not in sys.stdlib_module_names}
        return [cls for cls in self.fields if not ours.isdisjoint(cls.__mro__)]

    def instances(self, node: ast.expr, scope: Scope) -> list[type] | None:
        """Which of the classes a value may have; None if nothing shows what it is."""
        if type(scope.value_of(node)) is ModuleType:
            return []
        found = [cls for cls in self.of(node, scope) if cls not in (_NONE, Opaque)]
        looped = scope.loops.get(node.id, ()) if isinstance(node, ast.Name) else ()
        found += [cls for each in looped for cls in self.items(each, scope)]
        return self._derived_from(found) if found else None

    def items(self, node: ast.expr, scope: Scope, depth: int = _DEPTH) -> list[type]:
        """Which of the classes a container is shown to hold, at any depth."""
        found = []
        for each in self.project.origins(node, scope) if depth else ():
            if each.is_annotation:
                names = (
                    [*ast.walk(each.node)] if type(each.node) is ast.Subscript else []
                )
                found += [cls for name in names for cls in self.named(name, each.scope)]
            elif type(each.node) in _DISPLAYS:
                for part in ast.iter_child_nodes(each.node):
                    if isinstance(part, ast.expr):
                        found += self._derived_from(self.of(part, each.scope))
                        found += self.items(part, each.scope, depth - 1)
        return found

    def beside(self, node: ast.expr, scope: Scope) -> list[type]:
        """Which of the classes are in a container that the value may be an item of."""
        found = []
        for each in self.project.origins(node, scope):
            holders = each.scope.loops.get(getattr(each.node, "id", ""), [])
            if isinstance(each.node, ast.Subscript) and not each.is_annotation:
                holders = [each.node.value]
            found += [cls for it in holders for cls in self.items(it, each.scope)]
        return found

    def of(self, node: ast.expr, scope: Scope, depth: int = _DEPTH) -> list[type]:
        """The classes that a value may have, whoever's they are."""
        if (node, depth) not in self._found:
            self._found[node, depth] = []  # for `x = x + 1`
            origins = self.project.origins(node, scope) if depth else []
            found = [cls for each in origins for cls in self.made(each, depth)]
            self._found[node, depth] = list(dict.fromkeys(found if depth else [Opaque]))
        return self._found[node, depth]

    def made(self, origin: Origin, depth: int = _DEPTH) -> list[type]:
        """The classes that one expression makes, or that one annotation names."""
        node, scope = origin.node, origin.scope
        if origin.is_annotation:
            found = list(self._annotated(node, scope))
        else:
            found = list(self._evaluated(origin, depth - 1))
            if origin.is_end and not found and not _comes_from_users(node, scope):
                found = [Opaque]
        return [cls for cls in found if not (origin.excludes_none and cls is _NONE)]

    def _evaluated(self, origin: Origin, depth: int) -> Iterator[type]:
        node, scope = origin.node, origin.scope
        match node:
            case ast.Constant(value) | ast.UnaryOp(_, ast.Constant(value)):
                yield type(value)
            case ast.BinOp(left, operator, right):
                sides = [*self.of(left, scope, depth), *self.of(right, scope, depth)]
                wholes = [c for c in sides if is_array_class(c) or c in (list, tuple)]
                if wholes or str in sides:
                    yield [*wholes, str][0]
                elif {*sides} <= {int, float} and sides:
                    is_whole = float not in sides and type(operator) is not ast.Div
                    yield int if is_whole else float
            case ast.Subscript(whole, index):
                arrays = [*filter(is_array_class, self.of(whole, scope, depth))]
                is_one = getattr(scope.node, "name", "") == "__getitem__"
                is_one |= int in self.of(index, scope, depth)
                yield from arrays + [np.generic] * (is_one and np.ndarray in arrays)
            case ast.Compare(part) | ast.UnaryOp(_, part):
                yield from filter(is_array_class, self.of(part, scope, depth))
            case ast.Call():
                yield from self._returned(node, scope)
            case ast.Name() | ast.Attribute() if origin.is_end:
                if (value := scope.value_of(node)) is not UNKNOWN:
                    yield type(value)
            case _ if type(node) in _DISPLAYS:
                yield _DISPLAYS[type(node)]

    def _returned(self, call: ast.Call, scope: Scope) -> Iterator[type]:
        function, name = call.func, last_name(call.func)
        called, full_name = scope.value_of(function), scope.full_name(function)
        package = full_name.partition(".")[0]
        if name in _RESULTS:
            yield _RESULTS[name]
        elif classes := self.named(function, scope):
            yield from classes
        elif isinstance(called, type) and not full_name.startswith("jax.numpy."):
            yield called
        elif full_name.startswith(_ARRAY_MODULES):
            is_scalar = package == "numpy" and name.removeprefix("nan") in _REDUCTIONS
            if is_scalar and len(call.args) == 1 and not call.keywords:
                yield np.generic
            elif full_name.startswith("numpy.ma."):
                yield np.ma.MaskedArray
            elif "object" in (last_name(each.value) for each in call.keywords):
                yield object  # no checked array has that dtype
            elif name not in _GIVE_NO_ARRAY:
                tensor = TENSORS.get(package, "ndarray")
                yield getattr(sys.modules.get(package), tensor, AnyArray)
        elif called is UNKNOWN and name[:1].isupper():
            yield object  # of a class that is not loaded
        elif isinstance(function, ast.Attribute):
            is_update = last_name(head_of(function.value)) == "at"  # `x.at[i].set(y)`
            if name in ARRAY_METHODS or is_update:
                yield AnyArray
            elif name in ("get", "getenv") and len(call.args) == 1:
                yield from (_NONE, Opaque)

    def _annotated(self, node: ast.expr, scope: Scope) -> Iterator[type]:
        head = head_of(node)
        is_wrapper = last_name(head) == "Annotated"
        is_wrapper |= scope.file.full_name(head).startswith("jaxtyping.")
        match node:
            case ast.Constant(None):
                yield _NONE
            case ast.Constant(str(text)):
                with suppress(SyntaxError):
                    yield from self._annotated(ast.parse(text, mode="eval").body, scope)
            case ast.BinOp(left, _, right):
                yield from self._annotated(ast.Tuple([left, right]), scope)
            case ast.Tuple(members):
                yield from (c for m in members for c in self._annotated(m, scope))
            case ast.Subscript(_, inner) if last_name(head) in ("Optional", "Union"):
                yield from self._annotated(inner, scope)
                yield from [_NONE] * (last_name(head) == "Optional")
            case ast.Subscript(_, ast.Tuple([inner, *_])) if is_wrapper:
                yield from self._annotated(inner, scope)
            case _ if classes := self.named(node, Scope(scope.file, scope.node)):
                yield from classes
            case _ if (value := scope.file.value_of(head)) is not UNKNOWN:
                yield _described_by(value)
            case ast.Name(name) if scope.owner and scope.owner.name == name:
                yield object  # the `self` of a class that is not loaded


def _described_by(annotation: Any) -> type:
    """An alias for several things is evidence of none, unless they are all arrays."""
    kinds = kinds_of(annotation)
    if len(kinds) == 1 and isinstance(kinds[0], type) and annotation is not Any:
        return AnyArray if is_jaxtyping(kinds[0]) else kinds[0]
    is_array = all(is_array_class(kind) or is_numpy_scalar(kind) for kind in kinds)
    return AnyArray if is_array else Opaque


def _comes_from_users(node: ast.expr, scope: Scope) -> bool:
    """Whether it is a parameter of a plain public function, which none here gives a value."""
    is_nested = scope.outer is not None and hasattr(scope.outer.node, "args")
    decorators = map(last_name, getattr(scope.node, "decorator_list", [node]))
    return (
        isinstance(node, ast.Name)
        and is_parameter(node.id, scope)
        and not (is_nested or getattr(scope.node, "name", "_").rstrip("_")[:1] in "_")
        and {*decorators} <= {"classmethod", "staticmethod"}
    )
