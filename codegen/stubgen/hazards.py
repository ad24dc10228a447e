"""Spots code that would carry over as it is, but behave differently in a record."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

import libcst as cst

from extgen.codegen.parse.excerpts import code_of, descendants
from extgen.codegen.stubgen.live_annotations import MAPPINGS, SEQUENCES
from extgen.codegen.stubgen.syntax import (
    assigned,
    attribute_of,
    changed_in_place,
    first_parameter,
    is_name,
    root_name,
)

SETTERS = ("object.__setattr__", "setattr", "super().__setattr__")
_INTERNALS = {
    *("__attrs_attrs__", "__attrs_init__", "__dataclass_fields__", "__dict__"),
    *("_field_defaults", "_fields", "_make", "_type_spec"),
}
_LISTS = (cst.List, cst.ListComp)
_OF_TUPLES = {cst.Add: "__add__", cst.Multiply: "__mul__", cst.Modulo: "__mod__"}
_ORDERINGS = (cst.LessThan, cst.LessThanEqual, cst.GreaterThan, cst.GreaterThanEqual)


def forced_assignment(node: cst.CSTNode, self_name: str) -> list[cst.Arg] | None:
    """The name and the value in `object.__setattr__(self, name, value)` and its kin."""
    if not (isinstance(node, cst.Call) and code_of(node.func) in SETTERS):
        return None
    arguments = list(node.args)
    if len(arguments) == 3 and is_name(arguments[0].value, self_name):
        return arguments[1:]
    return arguments if len(arguments) == 2 else None


def text_of(node: cst.CSTNode) -> str | None:
    """The value of a plain string literal."""
    value = node.evaluated_value if isinstance(node, cst.SimpleString) else None
    return value if isinstance(value, str) else None


def changes_self(method: cst.FunctionDef) -> bool:
    """Whether the method's own statements alter the record or what it holds."""
    self_name = first_parameter(method)
    return any(
        forced_assignment(node, self_name)
        or attribute_of(node, self_name) == "__dict__"
        or any(
            is_name(root_name(target), self_name)
            for target in (*assigned(node), *changed_in_place(node))
        )
        for node in descendants(method)
    )


def hazards(
    method: cst.FunctionDef, fields: Mapping[str, Any], *, is_constructor: bool
) -> Iterator[tuple[cst.CSTNode, str]]:
    """Each doubtful place, and why. `fields` maps names to the classes they were."""
    self_name = first_parameter(method)
    for node in descendants(method):
        for name in _assigned_attributes(node, self_name):
            if not is_constructor:
                yield node, f"assigns {name}, but records are immutable; return {self_name}.replace(...)"
            elif name not in fields:
                yield node, f"assigns {name}, which is not a field; make it one, or a cached_property"
        for holder in changed_in_place(node):
            changed = attribute_of(holder, self_name) or ""
            if fields.get(changed) in (*SEQUENCES, *MAPPINGS, set):
                yield node, f"changes {changed} in place, which is now immutable"
        for one, other in _operands(node):
            used = attribute_of(one, self_name) or ""
            if fields.get(used) in SEQUENCES and isinstance(other, _LISTS):
                yield node, f"uses {used} with a list, but it is now a tuple"
        if isinstance(node, cst.Attribute):
            copied = attribute_of(node.value, self_name) or ""
            if node.attr.value == "copy" and fields.get(copied) in SEQUENCES + MAPPINGS:
                yield node, f"calls {copied}.copy(); write list(...) or dict(...)"
            if node.attr.value in _INTERNALS:
                yield node, f"uses {node.attr.value}, which records lack; see extgen.fields and extgen.as_dict"
        elif isinstance(node, cst.Call) and node.args:
            first = node.args[0].value
            if is_name(node.func, "vars") and is_name(first, self_name):
                yield node, f"uses {code_of(node)}; write extgen.as_dict({self_name})"
            tested = attribute_of(first, self_name) or ""
            if is_name(node.func, "isinstance") and fields.get(tested) in (
                list,
                dict,
                set,
            ):
                yield node, f"tests the type of {tested}, which is no longer a {fields[tested].__name__}"


def tuple_hazards(
    method: cst.FunctionDef, own_names: Container[str]
) -> Iterator[tuple[cst.CSTNode, str]]:
    """Where a NamedTuple's method needs more of a tuple than to iterate and index."""
    self_name = first_parameter(method)
    for node in descendants(method):
        operands: list[cst.BaseExpression] = []
        match node:
            case cst.BinaryOperation(operator=operator) if type(operator) in _OF_TUPLES:
                if _OF_TUPLES[type(operator)] not in own_names:
                    operands = [node.left, node.right]
            case cst.Comparison(left=left, comparisons=[target, *_]):
                pair = [left, target.comparator]
                if isinstance(target.operator, cst.Equal | cst.NotEqual):
                    operands = pair * any(isinstance(each, cst.Tuple) for each in pair)
                elif isinstance(target.operator, _ORDERINGS):
                    operands = pair * ("__lt__" not in own_names)
            case cst.Attribute(attr=cst.Name("count" | "index" as name)):
                operands = [node.value] * (name not in own_names)
        if any(is_name(each, self_name) for each in operands):
            yield node, f"uses {self_name} as a tuple, which it is not; write tuple({self_name})"


def _assigned_attributes(node: cst.CSTNode, self_name: str) -> Iterator[str]:
    if arguments := forced_assignment(node, self_name):
        yield text_of(arguments[0].value) or "a computed name"
    for target in assigned(node):
        if name := attribute_of(target, self_name):
            yield name


def _operands(node: cst.CSTNode) -> Iterator[tuple[cst.CSTNode, cst.CSTNode]]:
    """Both orders of `a + b`, and of `a == b`, which would be False without an error."""
    if isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Add):
        yield from ((node.left, node.right), (node.right, node.left))
    elif isinstance(node, cst.Comparison):
        target = node.comparisons[0]
        if not isinstance(target.operator, cst.In | cst.NotIn):
            yield from ((node.left, target.comparator), (target.comparator, node.left))
