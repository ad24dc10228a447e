"""Records where TensorFlow takes only its own types: SavedModels, and parts of tf.data.

TensorFlow is imported when a function is called.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

from extgen.backends.optional import load_with
from extgen.runtime.interface import Record, unconverted

__all__ = ["from_extension_type", "function", "to_extension_type", "traceable"]

_R = TypeVar("_R", bound=Record)


def _twins() -> Any:
    return load_with("tensorflow", "integrations.tensorflow_twins")


@unconverted
def to_extension_type(record_or_spec: object) -> Any:
    """The twin of a record: a `tf.experimental.ExtensionType` with the same fields.

    A spec gives the twin's `tf.TypeSpec`, and a record class the twin's class. In tuples,
    lists and dicts, each record and spec is replaced.
    """
    return _twins().twin_of(record_or_spec)


@overload
def from_extension_type(value: object, cls: type[_R]) -> _R: ...
@overload
def from_extension_type(value: object, cls: None = None) -> Any: ...
@unconverted
def from_extension_type(value: object, cls: type[Record] | None = None) -> Any:
    """The record for a twin, converted and checked as by `reinterpret`.

    With `cls`, it takes any ExtensionType that has that class's fields. Without, one that
    is no twin gives an `AnonymousRecord`, and in containers each twin is replaced.
    """
    return _twins().record_of(value, cls)


@unconverted
def function(fn: Callable[..., Any], input_signature: Sequence[Any]) -> Any:
    """A `tf.function` that can go into a SavedModel, though `fn` works on records.

    The signature may hold extgen's specs. It takes records or twins, and returns twins.
    """
    return _twins().function_of_twins(fn, input_signature)


@unconverted
def traceable(dataset: Any) -> Any:
    """The same dataset of records, with an iterator that a `tf.function` can take.

    Keras needs that for `steps_per_execution`. Make it the pipeline's last step.
    """
    return load_with("tensorflow", "integrations.tensorflow_data").hashable_specs(
        dataset
    )
