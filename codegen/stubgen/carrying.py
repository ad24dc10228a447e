"""Carries the user's code into the stub, with the calls that records spell differently."""

import re
import sys
from collections.abc import Mapping
from typing import Any, TypeVar, cast

import libcst as cst

from extgen.codegen.parse.excerpts import code_of
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.live_classes import kind_of
from extgen.codegen.stubgen.module_source import ModuleSource
from extgen.codegen.stubgen.references import converted_name, use, use_closed_over
from extgen.codegen.stubgen.syntax import operand

_Node = TypeVar("_Node", bound=cst.CSTNode)

_REPLACE = {"dataclasses.replace", "attr.evolve", "copy.replace"}
_AS_DICT = "tensorflow.as_dict"
_NEEDS_THE_ORIGINAL = {
    *(
        f"dataclasses.{name}"
        for name in ("asdict", "astuple", "fields", "is_dataclass")
    ),
    *(f"attr.{name}" for name in ("asdict", "astuple", "fields", "fields_dict")),
    *("attr.has", "attr.validate", "tensorflow.type_spec_from_value"),
    *_REPLACE,
}


def library_name(value: Any) -> str:
    """`package.name` for a function or class, however the user imported it."""
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    # From Python 3.13, attrs gives `evolve` the module of the last class that it made.
    if value is getattr(sys.modules.get("attr"), "evolve", ...):
        package = "attr"
    return f"{package}.{getattr(value, '__name__', '')}"


def carry(
    draft: Draft,
    source: ModuleSource,
    node: _Node,
    renamed: Mapping[str, str] | None = None,
) -> _Node:
    """The node as the stub needs it. Whatever it refers to is added to the draft.

    `renamed` maps the old names of attributes to their new ones.
    """
    return cast(_Node, node.visit(_Carrier(draft, source, renamed or {})))


def _with_keyword(argument: cst.Arg, renamed: Mapping[str, str]) -> cst.Arg:
    new = renamed.get(argument.keyword.value) if argument.keyword else None
    return argument.with_changes(keyword=cst.Name(new)) if new else argument


class _Carrier(cst.CSTTransformer):
    def __init__(
        self, draft: Draft, source: ModuleSource, renamed: Mapping[str, str]
    ) -> None:
        self._draft = draft
        self._source = source
        self._renamed = renamed
        self._replacements: dict[cst.CSTNode, cst.CSTNode] = {}

    def on_visit(self, node: cst.CSTNode) -> bool:
        # Deciding on the way down keeps what is replaced from being imported.
        replacement = self._replacement(node)
        if replacement is not None:
            self._replacements[node] = replacement
        return replacement is None

    def on_leave(self, original_node: _Node, updated_node: _Node) -> _Node:
        return cast(_Node, self._replacements.pop(original_node, updated_node))

    def _carry(self, node: _Node) -> _Node:
        return cast(_Node, node.visit(self))

    def _replacement(self, node: cst.CSTNode) -> cst.CSTNode | None:
        if isinstance(node, cst.Name):
            return self._name(node)
        if isinstance(node, cst.Attribute):
            return self._attribute(node)
        if isinstance(node, cst.Call):
            return self._call(node)
        if isinstance(node, cst.BaseString) and node in self._source.outer_names:
            text = code_of(node)
            for name in sorted(self._source.outer_names[node]):
                new = use(self._draft, self._source, name, node)
                text = re.sub(rf"(?<![\w.]){name}\b", new, text)
            return cst.parse_expression(f"({text})").with_changes(lpar=(), rpar=())
        if isinstance(node, cst.ImportFrom) and node.relative:
            module = cst.parse_expression(self._source.imported_module(node))
            return node.with_changes(module=module, relative=())
        return None

    def _name(self, node: cst.Name) -> cst.CSTNode | None:
        if node in self._source.closed_over:
            return node.with_changes(
                value=use_closed_over(self._draft, self._source, node)
            )
        if node not in self._source.outer_names:
            return None
        self._warn_if_it_needs_the_original(node)
        return node.with_changes(value=use(self._draft, self._source, node.value, node))

    def _attribute(self, node: cst.Attribute) -> cst.CSTNode | None:
        if name := converted_name(self._draft, self._source.value_of(node)):
            return cst.Name(name, node.lpar, node.rpar)
        self._warn_if_it_needs_the_original(node)
        attribute = node.attr.value
        new = "replace" if attribute == "_replace" else None
        if self._is_own(node.value):
            new = self._renamed.get(attribute, new)
        if new is None:
            return None
        return node.with_changes(value=self._carry(node.value), attr=cst.Name(new))

    def _is_own(self, holder: cst.BaseExpression) -> bool:
        """Whether the expression is plainly the record or its class."""
        text = code_of(holder)
        return text in ("self", "cls", "other", "super()", "type(self)") or bool(
            converted_name(self._draft, self._source.value_of(holder))
        )

    def _call(self, node: cst.Call) -> cst.CSTNode | None:
        called = library_name(self._source.value_of(node.func))
        function = node.func
        method = function.attr.value if isinstance(function, cst.Attribute) else None
        if called in _REPLACE and node.args and not node.args[0].keyword:
            holder = operand(self._carry(node.args[0].value))
            return self._with(node, f"{holder}.replace", node.args[1:])
        made = self._source.value_of(function)
        if kind_of(made) and (new := self._draft.lessons.parameters.get(made)):
            arguments = [_with_keyword(self._carry(each), new) for each in node.args]
            return node.with_changes(func=self._carry(function), args=arguments)
        if called == _AS_DICT:
            return self._with(node, f"{self._draft.need('extgen')}.as_dict", node.args)
        if method == "_asdict" and isinstance(function, cst.Attribute):
            as_dict = f"{self._draft.need('extgen')}.as_dict"
            return self._with(node, as_dict, [cst.Arg(function.value)])
        return None

    def _with(self, call: cst.Call, function: str, arguments: Any) -> cst.Call:
        carried = [self._carry(argument) for argument in arguments]
        return call.with_changes(func=cst.parse_expression(function), args=carried)

    def _warn_if_it_needs_the_original(self, node: cst.BaseExpression) -> None:
        if library_name(self._source.value_of(node)) in _NEEDS_THE_ORIGINAL:
            self._draft.note(
                self._source,
                node,
                f"{code_of(node)} does not take records; see extgen.as_dict, "
                "extgen.fields, extgen.spec_of and the replace method",
            )
