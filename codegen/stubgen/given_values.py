"""What a project's code passes for the fields of its classes."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from extgen.codegen.base.report import shown
from extgen.codegen.stubgen.live_fields import Field
from extgen.codegen.stubgen.module_source import last_name
from extgen.codegen.stubgen.origins import Scope, arguments_by_name
from extgen.codegen.stubgen.value_classes import Opaque, ValueClasses

_REPLACERS = ("replace", "_replace", "evolve")
ONLY_LOOK = {
    *("isinstance", "issubclass", "super", "cast", "TypeVar", "NewType", "print"),
    *("fields", "is_dataclass", "field", "Factory", "assertIsInstance", "assertIs"),
    *("assertNotIsInstance", "assertEqual", "assert_type", "register_dataclass"),
}
"""A class that is passed to any other function may be called there, or taken apart."""


class Given(NamedTuple):
    """A value that a line passes for a field."""

    place: str
    classes: tuple[type, ...]
    """Those that it may have. `object` is for anything at all."""
    text: str = ""
    """Its source and that of its origins, as evidence of its dtype."""
    replaces: bool = False
    items: tuple[type, ...] = ()
    """The classes that its items may have, if it is a tuple."""


def place_of(node: ast.AST, scope: Scope) -> str:
    """A node's file and line, for a message."""
    return f"{shown(scope.file.path)}:{getattr(node, 'lineno', 1)}"


def classes_passed(call: ast.Call, scope: Scope, values: ValueClasses) -> list[type]:
    """The classes that are themselves among a call's arguments."""
    given = [*call.args, *(each.value for each in call.keywords)]
    return [cls for each in given for cls in values.named(each, scope)]


class GivenValues:
    """The arguments of the constructors and of `replace`, in subclasses too."""

    def __init__(self, values: ValueClasses) -> None:
        self._values = values
        self._given: dict[tuple[type, str], list[Given]] = defaultdict(list)
        for node, scope in values.project.nodes:
            if isinstance(node, ast.Call):
                for field, given in self._read(node, scope):
                    self._given[field.owner, field.name].append(given)

    def to(self, field: Field) -> list[Given]:
        return self._given.get((field.owner, field.name), [])

    def _read(self, call: ast.Call, scope: Scope) -> Iterator[tuple[Field, Given]]:
        values, name = self._values, last_name(call.func)
        made = values.named(call.func, scope)
        if name in _REPLACERS and call.keywords:
            known = values.instances(call, scope)
            named = [
                c for k in call.keywords for c in values.by_field.get(k.arg or "", [])
            ]
            made = [*dict.fromkeys(named)] if known is None else known
        for cls in made:
            fields = values.fields[cls]
            for key, value in self._arguments(call, scope, cls):
                if key in fields:
                    given = self._describe(call, value, scope, fields[key])
                    yield fields[key], given._replace(replaces=name in _REPLACERS)
        open_ones = classes_passed(call, scope, values) if name not in ONLY_LOOK else []
        origins = values.project.origins(call, scope) if name in _REPLACERS else []
        if any(_makes_placeholders(each.node) for each in origins):
            open_ones += made  # `replace` checks the fields that it keeps, too
        for cls in open_ones:
            for field in values.fields[cls].values():
                yield field, Given(place_of(call, scope), (object,))

    def _arguments(
        self, call: ast.Call, scope: Scope, cls: type
    ) -> Iterator[tuple[str, ast.expr | None]]:
        """Each field that the call may set, and to what, if that shows."""
        fields = self._values.fields[cls]
        positional = [n for n, f in fields.items() if f.parameter and not f.kw_only]
        is_copy = last_name(call.func) in _REPLACERS
        plain = arguments_by_name(call, [] if is_copy else positional)
        yield from plain.items()
        rest = [name for name in fields if name not in plain]
        spread = [each.value for each in call.args if isinstance(each, ast.Starred)]
        for each in [*spread, *(k.value for k in call.keywords if not k.arg)]:
            yield from ((name, None) for name in rest)
            for origin in self._values.project.origins(each, scope):
                yield from _spread(origin.node, rest)

    def _describe(
        self, call: ast.Call, value: ast.expr | None, scope: Scope, field: Field
    ) -> Given:
        values, place = self._values, place_of(call, scope)
        if value is None:
            return Given(place, (Opaque,))
        origins = values.project.origins(value, scope)
        # An annotation is evidence only where no value shows, since nothing checked it.
        shows = any(each.is_end and not each.is_annotation for each in origins)
        evidence = [each for each in origins if not (shows and each.is_annotation)]
        text = " ".join(ast.unparse(each.node) for each in evidence)
        if any(isinstance(each.node, ast.BinOp) for each in origins):
            text = ""  # arithmetic may promote the dtype that it names
        classes, items = [], []
        for each in origins:
            # That the class declares its field so is no evidence that it is so.
            if getattr(each.scope.node, "name", "") != field.owner.__name__:
                classes += values.made(each)
                parts = getattr(each.node, "elts", [])
                items += [cls for part in parts for cls in values.of(part, each.scope)]
                items += [Opaque] * (tuple in values.made(each) and not parts)
        return Given(place, tuple(dict.fromkeys(classes)), text, items=tuple(items))


def _makes_placeholders(node: ast.expr) -> bool:
    """Whether it gives a tree of shapes, or of constants such as a mask's."""
    match node:
        case ast.Call(
            _, [ast.Lambda(_, ast.Constant()) | ast.Attribute(_, "shape"), _]
        ):
            return True
    return isinstance(node, ast.Call) and last_name(node.func) == "eval_shape"


def _spread(node: ast.expr, names: list[str]) -> list[tuple[str, ast.expr]]:
    """What `*node` or `**node` plainly gives to each field."""
    match node:
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return [(getattr(key, "value", ""), value) for key, value in pairs]
        case ast.Call(ast.Name("dict"), [], keywords):
            return [(each.arg or "", each.value) for each in keywords]
        case ast.Tuple(items) | ast.List(items):
            return list(zip(names, items, strict=False))
        case (
            ast.ListComp(item)
            | ast.GeneratorExp(item)
            | ast.DictComp(_, item)
            | ast.BinOp(ast.List([item]) | ast.Tuple([item]), ast.Mult())
        ):
            return [(name, item) for name in names]
    return []
