"""Questions about an annotation as the running program sees it."""

import collections
import collections.abc as abc
import dataclasses
import enum
import re
import sys
import types
import typing
from typing import Any

import numpy as np

from extgen.codegen.stubgen.live_classes import package_of
from extgen.codegen.stubgen.module_source import source_of
from extgen.introspect.annotations import text_of_annotation

SEQUENCES = (list, abc.Sequence, abc.MutableSequence, collections.deque)
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping, collections.OrderedDict)
PLAIN = (int, float, bool, str, bytes)
UNIONS = (typing.Union, types.UnionType)
TENSORS = {"jax": "Array", "torch": "Tensor", "tensorflow": "Tensor"}


class AnyArray:
    """Stands for the class of an array whose framework is not known."""


def resolve(annotation: Any, owner: type, field: str) -> Any:
    """A field's annotation with no quoted parts left, or the error that it raises."""
    if annotation is dataclasses.MISSING:
        return annotation
    namespace = vars(source_of(owner).module)
    holder = type("Holder", (), {"__annotations__": {"it": annotation}})
    # Only the body's classes count, since `date: date = None` binds a name there too.
    members = {owner.__name__: owner, **vars(owner)}
    nested = {k: v for k, v in members.items() if isinstance(v, type) and k != field}
    nested |= {p.__name__: p for p in vars(owner).get("__type_params__", ())}
    written = getattr(annotation, "__forward_arg__", annotation)
    written = text_of_annotation(owner, field) or written
    names = namespace | nested
    while True:
        try:
            hints = typing.get_type_hints(holder, namespace, names, include_extras=True)
            hash(hints["it"])  # unlike a list that stands for a type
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


def kinds_of(annotation: Any) -> list[Any]:
    """The class of each alternative: `list` and `NoneType` for `list[int] | None`."""
    return [typing.get_origin(each) or each for each in alternatives(annotation)]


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


def is_tree(annotation: Any) -> bool:
    """Whether it is a union of an array and a container, which a check would confuse."""
    kinds = kinds_of(annotation)
    containers = (tuple, abc.Iterable, *SEQUENCES, *MAPPINGS)
    return any(map(is_array_class, kinds)) and any(k in containers for k in kinds)


def is_jaxtyping(kind: Any) -> bool:
    """Whether it is like `Float[Array, "n"]`."""
    return package_of(kind) == "jaxtyping" and hasattr(kind, "dim_str")


def framework_of_tensor(kind: Any) -> str | None:
    """The framework whose tensors the class describes."""
    kind = kind.array_type if is_jaxtyping(kind) else kind
    for module, name in TENSORS.items():
        if getattr(sys.modules.get(module), name, None) in getattr(kind, "__mro__", ()):
            return module
    is_typed = type(kind).__name__ == "tensortype"  # as `torch.FloatTensor` is
    return "torch" if is_typed else None


def is_array_class(kind: Any) -> bool:
    """Whether its instances are arrays, of any framework."""
    is_plain = kind is np.ndarray or kind is AnyArray
    return is_plain or is_jaxtyping(kind) or framework_of_tensor(kind) is not None


def is_scalar(kind: Any) -> bool:
    """Whether it is the class of plain values, of None or of an enum's members."""
    return kind in (*PLAIN, type(None)) or isinstance(kind, enum.EnumType)


def is_numpy_scalar(kind: Any) -> bool:
    """Whether it is a class such as `np.float32`."""
    return isinstance(kind, type) and issubclass(kind, np.generic)
