"""`tf.RaggedTensor` and `tf.SparseTensor` as composites, once a field declares one.

The static part of each is its registered name and a `Shape`, which specs relax as they
relax an array's: the sizes of the ragged dimensions, or the dense shape.
"""

import sys
from typing import Any

import numpy as np

from extgen.runtime.interface import (
    Shape,
    backend_named,
    if_imported,
    is_tracer,
    make_spec,
    registry,
    shape_of,
)

_RAGGED = "extgen.tensorflow.RaggedTensor"
_SPARSE = "extgen.tensorflow.SparseTensor"


def adopt(cls: type) -> None:
    """Make the class a composite if it is one of the two, and is not one yet."""
    if cls in registry.composites:
        return
    if cls is if_imported("tensorflow", "RaggedTensor"):
        registry.register_built_in(cls, _flatten_ragged, _unflatten_ragged, _RAGGED)
    elif cls is if_imported("tensorflow", "SparseTensor"):
        registry.register_built_in(cls, _flatten_sparse, _unflatten_sparse, _SPARSE)


def is_either(cls: type) -> bool:
    """Whether the class is one of the two."""
    return any(
        cls is if_imported("tensorflow", n) for n in ("RaggedTensor", "SparseTensor")
    )


def from_rows(cls: Any, dense: Any, lengths: Any) -> Any:
    """A tensor of either class that has the first items of each row."""
    ragged = sys.modules["tensorflow"].RaggedTensor.from_tensor(dense, lengths)
    return ragged if isinstance(ragged, cls) else ragged.to_sparse()


def _flatten_ragged(tensor: Any) -> tuple[list[Any], Any]:
    leaves = [tensor.flat_values, *tensor.nested_row_splits]
    return leaves, (_RAGGED, _row_lengths(tensor))


def _row_lengths(tensor_or_spec: Any) -> Shape:
    count = tensor_or_spec.ragged_rank
    return Shape(*(shape_of(tensor_or_spec) or [None] * (count + 1))[1 : count + 1])


def _unflatten_ragged(static: Any, leaves: list[Any]) -> Any:
    try:
        return _ragged(static[1], leaves)
    except sys.modules["tensorflow"].errors.InvalidArgumentError as error:
        raise ValueError(
            "the row splits of a RaggedTensor do not fit its values; to map over it "
            "whole, use tf.nest"
        ) from error


def _ragged(row_lengths: Shape, leaves: list[Any]) -> Any:
    tf = sys.modules["tensorflow"]
    result, *nested_splits = map(tf.convert_to_tensor, leaves)
    checks = not any(map(is_tracer, leaves))  # so that a damaged file is refused
    for length, splits in reversed(list(zip(row_lengths, nested_splits, strict=True))):
        if length is None:
            result = tf.RaggedTensor.from_row_splits(result, splits, validate=checks)
        else:
            result = tf.RaggedTensor.from_uniform_row_length(
                result,
                tf.constant(length, splits.dtype),
                nrows=tf.size(splits, splits.dtype) - 1,
                validate=checks,
            )
    return result


def _flatten_sparse(tensor: Any) -> tuple[list[Any], Any]:
    leaves = [tensor.indices, tensor.values, tensor.dense_shape]
    return leaves, (_SPARSE, _dense_shape(tensor))


def _dense_shape(tensor_or_spec: Any) -> Shape:
    shape = shape_of(tensor_or_spec)
    return Shape(...) if shape is None else Shape(*shape)


def _unflatten_sparse(static: Any, leaves: list[Any]) -> Any:
    tensor = sys.modules["tensorflow"].SparseTensor(*leaves)
    if is_tracer(tensor.dense_shape) and static[1] != (...,):
        tensor.set_shape(list(static[1]))
    return tensor


def from_type_spec(spec: Any) -> Any:
    """Our spec for a `tf.RaggedTensorSpec` or a `tf.SparseTensorSpec`; else the value."""
    if not isinstance(spec, if_imported("tensorflow", "TypeSpec", ())):
        return spec
    if spec.value_type not in registry.built_in:
        return spec
    shape, dtype = shape_of(spec), backend_named("tensorflow").dtype_of(spec)
    leaves: list[Any]
    if registry.name_of(spec.value_type) == _SPARSE:
        rank, int64 = None if shape is None else len(shape), np.dtype(np.int64)
        leaves = [((None, rank), int64), ((None,), dtype), ((rank,), int64)]
        return make_spec(spec.value_type, (_SPARSE, _dense_shape(spec)), tuple(leaves))
    count, splits = spec.ragged_rank, np.dtype(spec.row_splits_dtype.name)
    rows = shape[0] if shape else None
    leaves = [
        (shape and (None, *shape[count + 1 :]), dtype),
        ((None if rows is None else rows + 1,), splits),
        *[((None,), splits)] * (count - 1),
    ]
    return make_spec(spec.value_type, (_RAGGED, _row_lengths(spec)), tuple(leaves))


def to_type_spec(static: Any, specs: list[Any]) -> Any:
    """The inverse of `from_type_spec`, from a `tf.TensorSpec` for each leaf."""
    tf = sys.modules["tensorflow"]
    name, sizes = static
    if name == _SPARSE:
        shape = None if sizes == (...,) else list(sizes)
        return tf.SparseTensorSpec(shape, specs[1].dtype)
    values, splits = shape_of(specs[0]), shape_of(specs[1])
    rows = splits[0] - 1 if splits and splits[0] else None
    shape = None if values is None else [rows, *sizes, *values[1:]]
    return tf.RaggedTensorSpec(shape, specs[0].dtype, len(sizes), specs[1].dtype)
