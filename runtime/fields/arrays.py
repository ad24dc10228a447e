"""The type of array fields."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from extgen.runtime.base import tensors
from extgen.runtime.base.array_conversion import is_array_like, to_array
from extgen.runtime.base.dtypes import DtypeRule, category_named
from extgen.runtime.base.errors import Refusal, wrong_shape
from extgen.runtime.base.on_demand import TENSOR_CLASSES
from extgen.runtime.base.shape import Shape, names_in
from extgen.runtime.base.tensors import is_tracer
from extgen.runtime.base.torch_tracing import COMPILER, is_compiling
from extgen.runtime.fields.base import FOR_PLACEHOLDERS, Context, FieldType, Shortcut
from extgen.runtime.fields.sizes import ShapeRule
from extgen.runtime.tree.array_spec import ArraySpec


class Shaped(FieldType):
    """A type with declared dimensions, before which a batch's own come."""

    shape: ShapeRule | None

    def dimension_names(self) -> list[str]:
        declared = () if self.shape is None else self.shape.dimensions
        return [name for each in declared for name in names_in(each)]

    def leading(self, shape: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        """The dimensions of this shape that come before the declared ones."""
        if shape is None or self.shape is None:
            return shape
        return shape[: max(len(shape) - self.shape.rank, 0)]


class Array(Shaped):
    """An array; with `framework`, always that framework's tensor."""

    form = "leaf"

    def __init__(
        self,
        dtype: Any = None,
        shape: Shape | None = None,
        *,
        framework: str | None = None,
        indexes: str | None = None,
        encoded: str | None = None,
    ) -> None:
        self.dtype = DtypeRule(dtype)
        self.shape = None if shape is None else ShapeRule(shape)
        self.framework = framework
        self.indexes = indexes
        """The dimension that its values index."""
        self.encoded = encoded
        """The image format in which tables store it."""

    def convert(self, value: Any, path: str, context: Context) -> Any:
        is_axis = type(value) is int and self.shape is not None and self.shape.rank > 0
        if is_axis and not (context.specs or context.exact):
            reason = f"expected shape {self.shape and self.shape.text}, got ()"
            raise wrong_shape(path, reason, FOR_PLACEHOLDERS)
        if context.specs:
            self._check_spec(value, path)
        elif (framework := tensors.framework_of(value)) is not None:
            self._check_tensor(value, framework, path)
        elif self.framework is not None:
            if context.exact or not context.last_resort:
                fix = f'convert it with extgen.to_framework(value, "{self.framework}")'
                raise self.mismatch(value, path, fix=fix * self._is_numpy(value))
            given, value = value, self._converted(value, path, context)
            if context.keeps_numpy and self._is_open_number(given):
                context.check((), self.shape, path)
                return given  # as an array it would lose its weak type
        elif not self._is_stored_as_is(value, context):
            if context.exact:
                raise self.mismatch(value, path)
            value = self._converted(value, path, context)
        if self.shape is not None or context.batchable:
            context.check(tensors.shape_of(value), self.shape, path)
        return value

    def _converted(self, value: Any, path: str, context: Context) -> Any:
        if self.framework is not None and is_compiling():
            backend = tensors.backend_named(self.framework)
            tensor = backend.while_compiling(value, self.dtype)
            if tensor is not None and self._admits_tensor(tensor, self.framework):
                return tensor
        try:
            array = to_array(value, self.dtype)
            if isinstance(value, (list, tuple)) and context.last_resort:
                array = self._filled_out(array, path, context)
            if self.framework is None or context.keeps_numpy:
                return array
            return self._as_tensor(value, array)
        except Refusal as refusal:
            raise self.mismatch(
                value, path, refusal.reason, refusal.fix
            ) from refusal.__cause__

    def _filled_out(self, array: Any, path: str, context: Context) -> Any:
        """The array of a list. If it has no items, with the dimensions that they would."""
        if self.shape is None or array.shape[-1] != 0:
            return array
        known, sizes = context.sizes(), []
        for each in self.shape.missing_from_empty(array.shape, context.batchable):
            if isinstance(each, str):
                expression = self.shape.expressions[each]
                zeros = dict.fromkeys(expression.unknown(known), 0)
                each = expression.value({**known, **zeros})
                if zeros:  # a guess, which a later field may correct
                    context.guess(expression, each, path)
            sizes.append(max(each or 0, 0))
        return array.reshape((*array.shape, *sizes))

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        cls, rule = type(value), self.dtype
        given = tensors.framework_of(value)
        backend = tensors.backend_named(given or self.framework)
        setting = backend.is_narrowing if backend.may_narrow else None
        plain = Shortcut(facts=backend.described_by, setting=setting)
        if given is not None:
            return None if is_tracer(value) else plain
        if self.framework is not None:
            return plain._replace(convert=self._as_tensor)

        def convert(each: Any) -> Any:
            return to_array(each, rule)

        if cls is np.ndarray or cls is np.memmap:
            return plain._replace(recast=convert)
        if bounds := rule.safe_ranges.get(float if cls is np.float64 else cls):
            return Shortcut(number=(*bounds, rule.exact))
        is_number = (
            isinstance(value, (np.number, np.bool_)) and cls is not np.timedelta64
        )
        if is_number and rule.admits(value.dtype):
            return Shortcut(np.array)
        return plain._replace(convert=convert)

    def _is_open_number(self, value: Any) -> bool:
        return self.dtype.exact is None and type(value) in (int, float, complex)

    def _as_tensor(self, value: Any, array: Any = None) -> Any:
        array = to_array(value, self.dtype) if array is None else array
        backend = tensors.backend_named(self.framework)
        is_open = self._is_open_number(value)
        return backend.from_number(array) if is_open else backend.to_tensor(array)

    def keeps_all(self, values: Iterable[Any], context: Context) -> bool:
        dtype, shape = self.dtype.exact, self.shape
        if dtype is None or self.framework or context.specs or is_compiling():
            return False
        if context.batchable or (shape is not None and shape.constraints):
            return False
        array, rank = np.ndarray, None if shape is None else shape.rank
        for value in values:
            if type(value) is not array or (rank is not None and value.ndim != rank):
                return False
            if value.dtype is not dtype and value.dtype != dtype:
                return False
        return True

    @staticmethod
    def _is_numpy(value: Any) -> bool:
        return isinstance(value, (np.ndarray, np.generic))

    def _is_stored_as_is(self, value: Any, context: Context) -> bool:
        if type(value) is np.ndarray and is_compiling():  # which hides `ndarray.dtype`
            return self._admits_tensor(
                tensors.backend_named(COMPILER).to_tensor(value), COMPILER
            )
        # Arithmetic on a 0-d array gives a NumPy scalar, so a live record may hold one.
        return (
            type(value) is np.ndarray
            or type(value) is np.memmap
            or (context.rechecking and isinstance(value, np.generic))
        ) and self.dtype.admits(value.dtype)

    def _check_tensor(self, tensor: Any, framework: str, path: str) -> None:
        if self.framework is not None and self.framework != framework:
            raise self.mismatch(tensor, path)
        if not self._admits_tensor(tensor, framework):
            fix = "cast it"
            if "float" in self.dtype.categories:  # as under mixed precision
                fix += ", or declare the field np.floating, which takes any float"
            raise self.mismatch(tensor, path, "tensors are never converted", fix)

    def admits(self, leaf: Any) -> bool:
        """Whether the leaf is an array or a tensor whose dtype needs no conversion."""
        if (framework := tensors.framework_of(leaf)) is not None:
            return self._admits_tensor(leaf, framework)
        return self._is_numpy(leaf) and self.dtype.admits(leaf.dtype)

    def _admits_tensor(self, tensor: Any, framework: str) -> bool:
        backend = tensors.backend_named(framework)
        rule, name = self.dtype, backend.dtype_name(tensor)
        if name == "string":  # TensorFlow's one dtype for text
            return "str" in rule.categories or "bytes" in rule.categories
        if rule.exact is None:
            return category_named(name) in rule.categories
        return name == rule.name or (
            backend.may_narrow and name == backend.canonical_name(rule.exact)
        )

    def _check_spec(self, spec: Any, path: str) -> None:
        if not isinstance(spec, ArraySpec):
            raise self.mismatch(spec, path, fix="a Spec takes an ArraySpec here")
        if not self.dtype.admits(spec.dtype):
            raise self.mismatch(spec, path)

    def may_take(self, value: Any, context: Context) -> bool:
        if context.specs:
            return isinstance(value, ArraySpec)
        return value is not None and (tensors.is_array(value) or is_array_like(value))

    def pickles_as_is(self) -> bool:
        return self.dtype.exact is not None and self.dtype.exact.isnative

    @property
    def has_rank(self) -> bool:
        """Whether it declares how many dimensions a sample has."""
        return self.shape is not None and self.shape.gap is None

    def batch_shape(self, value: Any) -> tuple[Any, ...] | None:
        if not self.has_rank:
            return None
        if type(value) is np.ndarray:  # in half the time
            return self.leading(value.shape)
        if (
            tensors.has_elements(value)
            or isinstance(value, ArraySpec)
            or tensors.is_abstract(value)
        ):
            return self.leading(tensors.shape_of(value))
        return None

    def describe(self) -> str:
        noun = TENSOR_CLASSES.get(self.framework or "", "array")
        text = noun if self.dtype.name == "generic" else f"{self.dtype.name} {noun}"
        return text if self.shape is None else f"{text} of shape {self.shape.text}"
