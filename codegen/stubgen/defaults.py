"""Writes defaults. A factory becomes a `Factory`, or a call in a custom `__init__`."""

import collections
import sys
from dataclasses import MISSING

import libcst as cst
import numpy as np

from extgen.codegen.parse.excerpts import code_of, descendants
from extgen.codegen.stubgen.carrying import carry, library_name
from extgen.codegen.stubgen.declarations import Declaration
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.holding import Holding
from extgen.codegen.stubgen.live_annotations import SEQUENCES
from extgen.codegen.stubgen.references import literal, name_of
from extgen.codegen.stubgen.syntax import operand
from extgen.runtime.base.shape import to_shape
from extgen.runtime.base.tensors import is_array

_EMPTY: dict[object, str] = {
    list: "()",
    tuple: "()",
    collections.deque: "()",
    dict: "{}",
    collections.OrderedDict: "{}",
    set: "frozenset()",
}
_TO_TENSOR = {
    "jax.Array": ("jax.numpy", "jnp", "asarray"),
    "tensorflow.Tensor": ("tensorflow", "tf", "constant"),
    "torch.Tensor": ("torch", "torch", "as_tensor"),
}

_MUTABLE = (list, dict, set, bytearray, collections.deque)


def write_field_default(
    draft: Draft, declared: Declaration, within: type
) -> str | None:
    """What follows the `=` in the field's line."""
    if declared.field.factory is None:
        text = write_default(draft, declared, within)
        is_shared = isinstance(declared.field.default, _MUTABLE)
        if not (text and is_shared and declared.holding is Holding.DYNAMIC):
            return text
        declared.note(draft, "now makes its default for each record, and shares none")
    elif empty := constant_for_factory(declared):
        return empty
    else:
        text = write_factory_call(draft, declared)
    if text is None:
        return None
    call = cst.parse_expression(text)
    is_bare = isinstance(call, cst.Call) and not call.args
    is_name = is_bare and not any(
        isinstance(n, cst.Call) for n in descendants(call) if n is not call
    )
    maker = (
        text.removesuffix("()")
        if is_name and text.endswith("()")
        else f"lambda: {text}"
    )
    return f"{draft.need('extgen', 'Factory')}({maker})"


def constant_for_factory(declared: Declaration) -> str | None:
    """An empty container that the record makes immutable, and so can share."""
    factory = declared.field.factory
    is_frozen = declared.holding is Holding.CHECKED and isinstance(factory, type)
    return _EMPTY.get(factory) if is_frozen else None


def write_default(draft: Draft, declared: Declaration, within: type) -> str | None:
    """The default, as the body of the class `within` would spell it, if there is one."""
    field, source = declared.field, declared.source
    if field.factory is not None:
        return write_factory_call(draft, declared)
    if field.default is MISSING:
        return None
    kind = library_name(declared.converted_class)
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
    if empty := constant_for_factory(declared):
        return empty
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
        return None
    call = f"{called}({self_name * field.factory_takes_self})"
    return f"frozenset({call})" if declared.converted_class is set else call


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
    kind = declared.converted_class
    kind = getattr(kind, "array_type", kind)
    name = library_name(kind)
    return _TO_TENSOR.get(f"{name.partition('.')[0]}.{name.rpartition('.')[2]}")


def _frozen(declared: Declaration, value: cst.BaseExpression) -> str:
    """The expression's text, made to fit a list that is now a tuple, or a frozenset."""
    kind, text = declared.converted_class, operand(value)
    if kind in SEQUENCES and isinstance(value, cst.List):
        return code_of(cst.Tuple(value.elements))
    if declared.field.factory is None:
        return code_of(value) if "\n" not in text else text
    if kind is set:
        return f"frozenset({text})"
    if kind in SEQUENCES and not isinstance(value, cst.Tuple):
        return f"tuple({text})"
    return code_of(value) if "\n" not in text else text
