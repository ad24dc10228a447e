"""`to_dict` and `from_dict`, for records and options alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from extgen.declarations.generics import erased
from extgen.plain.codec import Codec
from extgen.plain.named_classes import CLASS
from extgen.plain.spellings import is_options
from extgen.runtime.interface import (
    Record,
    describe,
    explains_depth,
    has_schema,
    schema_of,
)

if TYPE_CHECKING:
    from extgen.declarations.stubs import OptionsStub, RecordStub
    from extgen.options.base import Options

_T = TypeVar("_T", bound="Record | RecordStub | Options | OptionsStub")


def to_dict(value: "Record | RecordStub | Options | OptionsStub") -> dict[str, Any]:
    """A record's fields, or the options that were set, as data that `json.dumps` takes.

    `from_dict` is its exact inverse. Whatever could not come back is an error that gives
    its path. `Transient` fields are left out, and tensors are written as their values.
    """
    if is_options(type(value)):
        return value._to_dict_()  # type: ignore[union-attr]
    if not isinstance(value, Record):
        raise TypeError(f"to_dict takes a record or options, got {describe(value)}")
    return write_as(type(value), value)


@explains_depth
def write_as(declared: type, record: Record) -> dict[str, Any]:
    """The record's form at a place that declares this class."""
    cls = type(record)
    if not has_schema(cls):
        data: dict[str, Any] = Codec().write_open(record, cls.__name__)
        record.validate()
        return {k: v for k, v in data.items() if k != CLASS or cls is not declared}
    schema_of(cls).check(record)  # a map or `unchecked` may have left anything in it
    data = Codec().write_record(declared, record, cls.__name__)
    record.__validate__()  # last, since it may fail obscurely on traced values
    return data


@explains_depth
def from_dict(cls: type[_T], data: Mapping[str, Any]) -> _T:
    """The record or options that `to_dict` gave this data for, converted and validated.

    A value may also be one that the field takes directly, such as an array. It imports
    and evaluates nothing that the data names, and calls no custom `__init__`.
    """
    target = erased(cls)
    if isinstance(target, type) and is_options(target):
        return target._from_dict_(data)  # type: ignore[attr-defined, no-any-return]
    if not (isinstance(target, type) and issubclass(target, Record)):
        wanted = "a record class or an options class"
        raise TypeError(f"from_dict takes {wanted}, got {describe(cls)}")
    name = target.__name__
    require_mapping(data, name)
    record = Codec().read_record(target, data, name)
    if not isinstance(record, target):
        raise ValueError(f"{name}: the data holds {describe(record)}")
    return record  # type: ignore[return-value]


def require_mapping(data: object, path: str) -> None:
    """Refuse data that cannot be a whole record's, or a whole options object's."""
    if not isinstance(data, Mapping):
        fix = "; parse it first, as with json.loads" * isinstance(data, str | bytes)
        fix += "; YAML gives that for an empty file, so pass `data or {}`" * (
            data is None
        )
        raise TypeError(f"{path}: expected a mapping, got {describe(data)}{fix}")
