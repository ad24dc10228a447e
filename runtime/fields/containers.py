"""Field types that are made of others."""

from collections import abc
from typing import Any

from extgen.runtime.base.errors import FieldTypeError, ShapeError, explained
from extgen.runtime.base.frozen_mapping import FrozenMapping
from extgen.runtime.base.tensors import is_array
from extgen.runtime.fields.base import (
    Context,
    FieldType,
    Shortcut,
    first_batch_shape,
    items_in,
)
from extgen.runtime.tree.forms import Form
from extgen.runtime.tree.nodes import Node
from extgen.runtime.tree.paths import format_path


def _container_form(tag: str, *parts: FieldType) -> Form | None:
    forms = [part.form for part in parts]
    if all(form == "static" for form in forms):
        return "static"
    return None if None in forms else (tag, *forms)


def _for_items(
    kind: FieldType, parts: Any, value: Any, batchable: bool, convert: Any
) -> Shortcut | None:
    """The shortcut for a container whose items have one type, and are stored as they are."""
    if kind.form == "static" or type(value) not in (tuple, list, dict, FrozenMapping):
        return FieldType.shortcut(kind, value, batchable)
    first = next(iter(items_in(value)), None)
    found = [part.shortcut(first, batchable) for part in parts] if value else []
    if any(not each or each.convert or each.number or each.fact for each in found):
        return None
    own = found[0] if found else Shortcut()
    if any(each.facts != own.facts for each in found):
        return None
    return own._replace(convert=convert, recast=None, holds=type(first))


class _Tuple(FieldType):
    def convert(self, value: Any, path: str, context: Context) -> Any:
        if type(value) is not tuple and (
            context.exact or not self.may_take(value, context)
        ):
            raise self.mismatch(value, path)
        kinds = self.item_types(len(value))
        if kinds is None:
            reason = f"it has {len(value)} items, not {len(self.parts())}"
            raise self.mismatch(value, path, reason)
        return tuple(
            [
                kinds[index].convert(item, format_path(path, (index,)), context)
                for index, item in enumerate(value)
            ]
        )

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        return _for_items(self, self.parts(), value, batchable, tuple)

    def may_take(self, value: Any, context: Context) -> bool:
        text = isinstance(value, (str, bytes, bytearray, memoryview))
        return isinstance(value, abc.Sequence) and not text

    def batch_shape(self, value: Any) -> tuple[Any, ...] | None:
        kinds = self.item_types(len(value)) if type(value) is tuple else None
        return first_batch_shape(zip(kinds, value, strict=True)) if kinds else None

    def static_types(self) -> set[type]:
        inside = {each for part in self.parts() for each in part.static_types()}
        return {object} if float in inside else inside


class Tuple(_Tuple):
    """`tuple[A, B]`."""

    def __init__(self, *items: FieldType) -> None:
        self.items = items
        self.form = _container_form("items", *items)

    def item_types(self, length: int) -> abc.Sequence[FieldType] | None:
        return self.items if length == len(self.items) else None

    def parts(self) -> tuple[FieldType, ...]:
        return self.items

    def describe(self) -> str:
        return f"tuple[{', '.join(item.describe() for item in self.items) or '()'}]"


class Sequence(_Tuple):
    """`tuple[A, ...]` or `Sequence[A]`."""

    def __init__(self, item: FieldType) -> None:
        self.item = item
        self.form = _container_form("each", item)

    def item_types(self, length: int) -> abc.Sequence[FieldType]:
        return [self.item] * length

    def convert(self, value: Any, path: str, context: Context) -> Any:
        is_plain = type(value) is tuple or (type(value) is list and not context.exact)
        if is_plain and self.item.keeps_all(value, context):
            return tuple(value)
        return super().convert(value, path, context)

    def parts(self) -> tuple[FieldType, ...]:
        return (self.item,)

    def describe(self) -> str:
        return f"tuple[{self.item.describe()}, ...]"


class FrozenSet(Sequence):
    """`frozenset[A]`, which only the annotation of a `Static` field can be."""

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if type(value) is frozenset:
            value = tuple(value)
        elif context.exact:
            raise self.mismatch(value, path)
        return frozenset(super().convert(value, path, context))

    def may_take(self, value: Any, context: Context) -> bool:
        return type(value) is frozenset or super().may_take(value, context)

    def describe(self) -> str:
        return f"frozenset[{self.item.describe()}]"


class Mapping(FieldType):
    """`Mapping[K, V]`."""

    def __init__(self, key: FieldType, value: FieldType) -> None:
        self.key = key
        self.value = value
        self.form = _container_form("each", value)

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if (type(value) is dict or type(value) is FrozenMapping) and (
            self.value.keeps_all(value.values(), context)
            and self.key.keeps_all(value, context)
        ):
            return FrozenMapping(value) if type(value) is dict else value
        if not isinstance(value, abc.Mapping):
            raise self.mismatch(value, path)
        items = {}
        for given, item in value.items():
            key = self.key.convert(given, f"a key of {path}", context)
            if key in items:
                raise self.mismatch(value, path, f"two of its keys become {key!r}")
            items[key] = self.value.convert(item, format_path(path, (key,)), context)
        return FrozenMapping(items)

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        context = Context()

        def frozen(given: Any) -> Any:
            if not self.key.keeps_all(given, context):
                raise LookupError
            return FrozenMapping(given)

        return _for_items(self, [self.value], value, batchable, frozen)

    def may_take(self, value: Any, context: Context) -> bool:
        return isinstance(value, abc.Mapping)

    def batch_shape(self, value: Any) -> tuple[Any, ...] | None:
        if type(value) is not FrozenMapping:
            return None
        return first_batch_shape([(self.value, item) for item in value.values()])

    def parts(self) -> tuple[FieldType, ...]:
        return (self.key, self.value)

    def entry_types(self) -> tuple[FieldType, FieldType]:
        return (self.key, self.value)

    def describe(self) -> str:
        return f"Mapping[{self.key.describe()}, {self.value.describe()}]"


class Union(FieldType):
    """`A | B`: the first member that needs no conversion, else the first that converts."""

    def __init__(self, *members: FieldType) -> None:
        self.members = members
        self.form = "static" if all(m.form == "static" for m in members) else None
        self._others = [m for m in members if getattr(m, "kind", 0) is not type(None)]

    def convert(self, value: Any, path: str, context: Context) -> Any:
        candidates = [each for each in self.members if each.may_take(value, context)]
        if not candidates:
            raise self.mismatch(value, path)
        if len(candidates) == 1:
            return candidates[0].convert(value, path, context)
        was_exact, bound, waiting = context.exact, context.bound, context.waiting
        was_last, equations = context.last_resort, context.equations
        guessed = context.guessed
        errors: list[Exception] = []
        for turn in range(1 if was_exact else 3 if was_last else 2):
            errors = []
            for member in candidates:
                context.exact, context.bound = turn == 0, dict(bound)
                context.last_resort, context.guessed = turn == 2, guessed
                context.waiting, context.equations = waiting, equations
                try:
                    return member.convert(value, path, context)
                except (FieldTypeError, ShapeError) as error:
                    errors.append(error)
                finally:
                    context.exact, context.last_resort = was_exact, was_last
        context.bound, context.equations = bound, equations
        is_shape = any(isinstance(error, ShapeError) for error in errors)
        raise self.refusal(
            ShapeError if is_shape else FieldTypeError, value, path, errors
        )

    def refusal(
        self,
        cls: type[FieldTypeError | ShapeError],
        value: Any,
        path: str,
        errors: abc.Sequence[Exception],
    ) -> Exception:
        """The error for a value that no member took, with each member's own."""
        reasons = "".join(f"\n  {error}" for error in errors)
        return explained(cls, path, self.mismatch(value, path).reason + reasons)

    def may_take(self, value: Any, context: Context) -> bool:
        return any(member.may_take(value, context) for member in self.members)

    def batch_shape(self, value: Any) -> tuple[Any, ...] | None:
        return first_batch_shape([(member, value) for member in self.members])

    def parts(self) -> tuple[FieldType, ...]:
        return self.members

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        others = self._others
        if value is None and len(others) < len(self.members):
            return Shortcut()
        if self.form == "static":
            return super().shortcut(value, batchable)
        if len(others) > 1 and (is_array(value) or isinstance(value, Node)):
            others = [each for each in others if each.may_take(value, Context())]
        elif len(others) > 1:  # a scalar of a member's own type needs no converting
            others = [each for each in others if each.static_types() == {type(value)}]
        return others[0].shortcut(value, batchable) if len(others) == 1 else None

    def has_choice(self) -> bool:
        return (self.form is None and len(self._others) > 1) or super().has_choice()

    def alternatives(self) -> list[FieldType]:
        return [each for member in self.members for each in member.alternatives()]

    def static_types(self) -> set[type]:
        return {each for member in self.members for each in member.static_types()}

    def describe(self) -> str:
        return " | ".join(member.describe() for member in self.members)
