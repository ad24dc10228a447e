"""Writes defaults. A record's default is made once, so not every factory can be one."""

import collections
import sys
from dataclasses import MISSING
from typing import Any

import libcst as cst
import numpy as np

from extgen.codegen.parse.excerpts import code_of, descendants
from extgen.codegen.stubgen.carrying import carry, library_name
from extgen.codegen.stubgen.declarations import Declaration, declaration_of
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.field_types import SEQUENCES, origin_of
from extgen.codegen.stubgen.live_classes import fields_of, kind_of
from extgen.codegen.stubgen.references import literal, name_of
from extgen.codegen.stubgen.syntax import operand
from extgen.runtime.base.shape import to_shape
from extgen.runtime.base.tensors import is_array
from extgen.runtime.introspect.kinds import islambda

_EMPTY = {
    list: "()",
    tuple: "()",
    collections.deque: "()",
    dict: "{}",
    collections.OrderedDict: "{}",
    set: "frozenset()",
}
_STEADY_CLASSES = (*_EMPTY, frozenset, range, int, float, bool, str, bytes)
_STEADY_FUNCTIONS = {
    f"{package}.{name}"
    for package in ("numpy", "jax", "torch", "tensorflow")
    for name in (
        *("arange", "array", "asarray", "constant", "eye", "full", "identity"),
        *(
            "linspace",
            "ones",
            "tensor",
            "zeros",
            "float32",
            "float64",
            "int32",
            "int64",
        ),
    )
}
_TO_TENSOR = {
    "jax.Array": ("jax.numpy", "jnp", "asarray"),
    "tensorflow.Tensor": ("tensorflow", "tf", "constant"),
    "torch.Tensor": ("torch", "torch", "as_tensor"),
}


def is_made_each_time(draft: Draft, declared: Declaration) -> bool:
    """Whether the default comes from a factory that may not always give the same."""
    factory = declared.field.factory
    if factory is None or declared.field.factory_takes_self:
        return factory is not None
    if islambda(factory) and isinstance(declared.factory, cst.Lambda):
        return not all(
            _is_steady(draft, declared.source.value_of(node.func))
            for node in descendants(declared.factory.body)
            if isinstance(node, cst.Call)
        )
    return not _is_steady(draft, factory)


def _is_steady(draft: Draft, called: Any) -> bool:
    if kind_of(called):
        declared = [declaration_of(draft, field) for field in fields_of(called)]
        return not any(is_made_each_time(draft, each) for each in declared)
    is_plain = isinstance(called, type) and called in _STEADY_CLASSES
    return is_plain or library_name(called) in _STEADY_FUNCTIONS


def write_default(draft: Draft, declared: Declaration, within: type) -> str | None:
    """The default, as the body of the class `within` would spell it, if there is one."""
    field, source = declared.field, declared.source
    if field.factory is not None:
        return write_factory_call(draft, declared)
    if field.default is MISSING:
        return None
    kind = library_name(origin_of(declared.annotation))
    if kind == "tensorflow.TensorShape":
        shape = sys.modules["tensorflow"].TensorShape(field.default)
        sizes = repr(to_shape(None if shape.rank is None else shape.as_list()))
        return draft.need("extgen", "Shape") + sizes.removeprefix("Shape")
    if kind == "tensorflow.DType" and field.default is not None:
        dtype = sys.modules["tensorflow"].as_dtype(field.default).as_numpy_dtype
        return f'{draft.need("numpy", name="np")}.dtype("{np.dtype(dtype).name}")'

    node = declared.default
    text = None
    if node is None or _needs_its_own_scope(declared, node, within):
        text = literal(draft, source, field.default)
    if text is None and node is not None:
        text = _frozen(declared, carry(draft, source, node))
    if text is None:
        declared.note(draft, f"loses its default, {field.default!r}; write it in")
    elif maker := _tensor_maker(declared):
        module, alias, function = maker
        return f"{draft.need(module, name=alias)}.{function}({text})"
    return text


def write_factory_call(
    draft: Draft, declared: Declaration, self_name: str = "self"
) -> str | None:
    """An expression that makes what the field's factory makes."""
    field, node = declared.field, declared.factory
    if declared.default_method:
        return f"{self_name}.{declared.default_method}()"
    if isinstance(field.factory, type) and field.factory in _EMPTY:
        return _EMPTY[field.factory]
    if isinstance(node, cst.Lambda) and not code_of(node.params):
        return _frozen(declared, carry(draft, declared.source, node.body))
    called = (
        name_of(draft, declared.source, field.factory)
        if node is None
        else operand(carry(draft, declared.source, node))
    )
    if called is None:
        declared.note(
            draft, "loses its default, whose factory has no name; write it in"
        )
    return called and f"{called}({self_name * field.factory_takes_self})"


def _needs_its_own_scope(
    declared: Declaration, node: cst.BaseExpression, within: type
) -> bool:
    owner, source = declared.field.owner, declared.source
    names = [each for each in descendants(node) if isinstance(each, cst.Name)]
    if any(each in source.closed_over for each in names):
        return True
    return within is not owner and any(
        each.value in vars(owner) and each not in source.outer_names for each in names
    )


def _tensor_maker(declared: Declaration) -> tuple[str, str, str] | None:
    """A tensor field converts nothing, so a number must be made a tensor."""
    if declared.field.default is None or is_array(declared.field.default):
        return None
    kind = origin_of(declared.annotation)
    kind = getattr(kind, "array_type", kind)
    name = library_name(kind)
    return _TO_TENSOR.get(f"{name.partition('.')[0]}.{name.rpartition('.')[2]}")


def _frozen(declared: Declaration, value: cst.BaseExpression) -> str:
    """The expression's text, made to fit a list that is now a tuple, or a frozenset."""
    kind, text = origin_of(declared.annotation), operand(value)
    if kind in SEQUENCES and isinstance(value, cst.List):
        return code_of(cst.Tuple(value.elements))
    if declared.field.factory is None:
        return code_of(value) if "\n" not in text else text
    if kind is set:
        return f"frozenset({text})"
    if kind in SEQUENCES and not isinstance(value, cst.Tuple):
        return f"tuple({text})"
    return code_of(value) if "\n" not in text else text
