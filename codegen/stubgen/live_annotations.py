"""Questions about an annotation as the running program sees it."""

import collections
import collections.abc as abc
import dataclasses
import re
import sys
import types
import typing
from typing import Any

import numpy as np

from extgen.codegen.stubgen.live_classes import LiveField, package_of
from extgen.codegen.stubgen.module_source import ModuleSource
from extgen.introspect.annotations import text_of_annotation

SEQUENCES = (list, abc.Sequence, abc.MutableSequence, collections.deque)
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping, collections.OrderedDict)
PLAIN = (int, float, bool, str, bytes)
UNIONS = (typing.Union, types.UnionType)
_TENSORS = (
    ("jax", "jax", "Array"),
    ("torch", "torch", "Tensor"),
    ("tensorflow", "tf", "Tensor"),
)


def resolve(source: ModuleSource, field: LiveField) -> Any:
    """The field's annotation with no quoted parts left, or the error that it raises."""
    if field.annotation is dataclasses.MISSING:
        return field.annotation
    holder = type("Holder", (), {"__annotations__": {"it": field.annotation}})
    # Only the body's classes count, since `date: date = None` binds a name there too.
    members = {field.owner.__name__: field.owner, **vars(field.owner)}
    nested = {
        k: v for k, v in members.items() if isinstance(v, type) and k != field.name
    }
    nested |= {p.__name__: p for p in vars(field.owner).get("__type_params__", ())}
    written = getattr(field.annotation, "__forward_arg__", field.annotation)
    written = text_of_annotation(field.owner, field.name) or written
    names = source.namespace | nested
    while True:
        try:
            hints = typing.get_type_hints(
                holder, source.namespace, names, include_extras=True
            )
            break
        except NameError as error:
            name = error.name or ""
            is_written = isinstance(written, str) and re.search(
                rf"(?<![\w.]){name}\b", written
            )
            if is_written or not name or name in names:
                return error
            names[name] = Any  # another module's alias quotes it, as a tree's does
        except Exception as error:
            return error
    found = hints["it"]
    return found.type if isinstance(found, dataclasses.InitVar) else found


def origin_of(annotation: Any) -> Any:
    """The class that an annotation is about: `list` for `Annotated[List[int], ...]`."""
    origin = typing.get_origin(annotation)
    if origin in (typing.Annotated, typing.Final):
        return origin_of(typing.get_args(annotation)[0])
    if origin in UNIONS:
        members = [a for a in typing.get_args(annotation) if a is not type(None)]
        return origin_of(members[0]) if len(members) == 1 else origin
    return origin or annotation


def allows_none(annotation: Any) -> bool:
    """Whether None is among the annotation's values."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (*UNIONS, typing.Literal):
        return any(map(allows_none, arguments))
    if origin in (typing.Annotated, typing.Final):
        return allows_none(arguments[0])
    return any(annotation is each for each in (None, type(None), Any, object))


def alternatives(annotation: Any, within: tuple[Any, ...] = ()) -> list[Any]:
    """The members of a union, or the annotation alone, without aliases and wrappers."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in UNIONS:
        inner = arguments
    elif origin in (typing.Annotated, typing.Final):
        inner = arguments[:1]
    elif isinstance(annotation, typing.NewType):
        inner = (annotation.__supertype__,)
    elif is_alias(annotation) and annotation not in within:
        value = (origin or annotation).__value__
        inner = (value[arguments] if arguments else value,)
    else:
        return [type(None) if annotation is None else annotation]
    return [a for each in inner for a in alternatives(each, (*within, annotation))]


def is_alias(annotation: Any) -> bool:
    """Whether a `type` statement made it."""
    return type(typing.get_origin(annotation) or annotation).__name__ == "TypeAliasType"


def mentioned(annotation: Any) -> list[Any]:
    """Each class or open type that a value may be or hold. A function holds none."""
    found: list[Any] = []
    seen = [annotation]
    for current in seen:
        for each in alternatives(current):
            origin = typing.get_origin(each) or each
            found.append(origin)
            if origin not in (abc.Callable, type, typing.Literal, np.ndarray):
                is_bare = origin in (tuple, *SEQUENCES, *MAPPINGS) and each != tuple[()]
                arguments = typing.get_args(each) or (Any,) * is_bare
                seen += [a for a in arguments if a is not ... and a not in seen]
    return found


def is_jaxtyping(kind: Any) -> bool:
    """Whether it is like `Float[Array, "n"]`."""
    return package_of(kind) == "jaxtyping" and hasattr(kind, "dim_str")


def is_typed_tensor(kind: Any) -> bool:
    """Whether it is `torch.FloatTensor` or one of its kin."""
    return package_of(type(kind)) == "torch" and type(kind).__name__ == "tensortype"


def tensor_class(kind: Any) -> tuple[str, str, str] | None:
    """For a framework's tensor class: the module, its usual alias, and the name."""
    for module, alias, name in _TENSORS:
        tensor = getattr(sys.modules.get(module), name, None)
        if tensor in getattr(kind, "__mro__", ()):
            return module, alias, name
    return ("torch", "torch", kind.__name__) if is_typed_tensor(kind) else None


def is_array_class(kind: Any) -> bool:
    """Whether its instances are arrays, of any framework."""
    return kind is np.ndarray or is_jaxtyping(kind) or tensor_class(kind) is not None


def is_numpy_scalar(kind: Any) -> bool:
    """Whether it is a class such as `np.float32`."""
    return isinstance(kind, type) and issubclass(kind, np.generic)
