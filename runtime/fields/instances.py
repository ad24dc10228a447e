"""The types of fields that are annotated with a class."""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np

from extgen.runtime.base.errors import (
    FieldTypeError,
    ShapeError,
    explained,
    moved,
    wrong_type,
)
from extgen.runtime.base.shape import Shape, shapes_compatible
from extgen.runtime.base.tensors import backends_in_use, shape_of
from extgen.runtime.base.torch_tracing import untraced
from extgen.runtime.fields.arrays import Array, Shaped
from extgen.runtime.fields.base import Context, FieldType, Shortcut
from extgen.runtime.fields.sizes import ShapeRule
from extgen.runtime.tree.forms import Form
from extgen.runtime.tree.nodes import Flattened, Node, flatten_node
from extgen.runtime.tree.record_spec import NodeSpec, make_spec, spec_fields, spec_of
from extgen.runtime.tree.registry import composites
from extgen.runtime.tree.statics import statics_equal

ClassOrThunk = type[Any] | Callable[[], Any]
_SCALAR = ShapeRule(Shape())


class OfClass(FieldType):
    """An instance of a class. A class that is defined later comes as a function."""

    def __init__(self, cls: ClassOrThunk) -> None:
        self._cls: Any = cls if isinstance(cls, type) else None
        self._find_class = cls

    def resolve(self, path: str = "a field") -> type[Any]:
        """The class, looked up on first use."""
        try:
            _look_up_class(self)
        except (NameError, ImportError, AttributeError) as error:
            raise wrong_type(path, f"its class is not defined yet ({error})") from error
        if not isinstance(self._cls, type):
            raise wrong_type(
                path,
                f"its annotation names {self._cls!r}, which is not a class",
                "define the alias in your project, where the build can read it",
            )
        return self._cls

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if not isinstance(value, self.resolve(path)):
            raise self.mismatch(value, path)
        return value

    def may_take(self, value: Any, context: Context) -> bool:
        # Builtins come first so that None does not need a later class to exist yet.
        if type(value).__module__ == "builtins":
            return False
        return isinstance(value, self.resolve())

    def classes(self) -> list[type]:
        try:
            return [self.resolve()]
        except FieldTypeError:  # the constructor says so, if a value needs it
            return []

    def describe(self) -> str:
        classes = self.classes()
        return classes[0].__name__ if classes else "a class that is not defined yet"


class Nested(OfClass, Shaped):
    """A record or a composite, perhaps with a batch shape or a spec to fit."""

    form: Form | None = "node"

    def __init__(
        self,
        cls: ClassOrThunk,
        shape: Shape | None = None,
        *,
        spec: Callable[[], Any] | None = None,
    ) -> None:
        super().__init__(cls)
        self.shape = None if shape is None else ShapeRule(shape)
        self._make_spec = spec
        self._spec: NodeSpec[Any] | None = None
        self._leaf_types: list[tuple[Any, Array]] = []

    @property
    def spec(self) -> NodeSpec[Any] | None:
        """The spec that a value must be compatible with, made on first use."""
        _read_spec(self)
        return self._spec

    def convert(self, value: Any, path: str, context: Context) -> Any:
        cls = self.resolve(path)
        if not issubclass(cls, Node) and cls not in composites:
            raise wrong_type(
                path,
                f"{cls.__name__} is not a record, an enum or a composite",
                "give it to extgen.register_composite, or write "
                f"Annotated[{cls.__name__}, Static]; for a tree of arrays, write "
                f"Annotated[{cls.__name__}, Dynamic]",
            )
        value = _as_spec(value) if context.specs else value
        if context.specs != isinstance(value, NodeSpec):
            needs_spec = f"a Spec takes the spec of a {cls.__name__} here"
            raise self.mismatch(value, path, fix=needs_spec if context.specs else "")
        given = value.value_type if context.specs else type(value)
        if not issubclass(given, cls):
            raise self.mismatch(value, path)
        if not issubclass(given, Node) and given not in composites:
            raise self.mismatch(
                value, path, fix="register this subclass as a composite too"
            )
        if context.rechecking and isinstance(value, Node):
            revalidate(value, path)
        leading = self._check_batch_shape(value, given, path, context)
        if self._make_spec is not None:
            self._check_spec(value, leading, path, context)
        if context.specs:
            return Flattened(given, value.component_specs, value._static_)
        return value

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        if self._make_spec is not None or not isinstance(value, Node):
            return None
        if not batchable and self.shape is None:
            return Shortcut()
        table = value._schema_.table  # type: ignore[attr-defined]
        for name, slot, form in table.slots:  # the first array fixes its batch shape
            if isinstance(kind := table.fields[name], Array) and kind.has_rank:
                # Cutting a tensor's shape would cost more than it saves.
                is_numpy = type(getattr(value, slot)) is np.ndarray
                end = -kind.shape.rank if kind.shape and is_numpy else 0
                shape = f"{{}}.{slot}.shape" + f"[:{end}]" * bool(end)
                return Shortcut(facts=(f"type({{}}.{slot})", shape))
            if form != "static":
                break
        return Shortcut(fact=_batch_shape)

    def _check_batch_shape(
        self, value: Any, cls: Any, path: str, context: Context
    ) -> tuple[Any, ...]:
        """Returns the dimensions that come before those of the declared spec."""
        if self.shape is None and not context.batchable:
            return ()
        if not getattr(cls, "_batchable_", False):
            fix = "its stub needs `batchable=True`"
            if cls in composites:
                fix = "a composite has no batch shape: give it no Shape, and no batchable owner"
            raise self.mismatch(value, path, fix=fix)
        shape = _batch_shape(value)
        context.check(shape, self.shape or _SCALAR, path)
        return shape or ()

    def _check_spec(
        self, value: Any, leading: tuple[Any, ...], path: str, context: Context
    ) -> None:
        wanted = self.spec
        assert wanted is not None
        if not context.specs and self._leaves_fit(value, wanted, len(leading)):
            return
        actual = value if context.specs else spec_of(value)
        unknown = (None,) * len(leading)
        sized = [
            (s if s is None else unknown + s, dtype) for s, dtype in wanted._leaves_
        ]
        if make_spec(wanted._type_, wanted._static_, tuple(sized)).is_compatible_with(
            actual
        ):
            return
        unsized = tuple([(None, dtype) for _, dtype in wanted._leaves_])
        only_shapes = make_spec(
            wanted._type_, wanted._static_, unsized
        ).is_compatible_with(actual)
        error = ShapeError if only_shapes else FieldTypeError
        raise explained(
            error, path, f"expected a value that fits {wanted!r}, got {actual!r}"
        )

    def _leaves_fit(self, value: Any, spec: NodeSpec[Any], batch_rank: int) -> bool:
        """Judges leaves as array fields do: traceably, and allowing JAX its 32 bits."""
        leaves, static = flatten_node(value)
        if type(value) is not spec._type_ or len(leaves) != len(self._leaf_types):
            return False
        for leaf, (declared, kind) in zip(leaves, self._leaf_types, strict=True):
            if not kind.admits(leaf):
                return False
            shape = shape_of(leaf)
            if not shapes_compatible(shape and shape[batch_rank:], declared):
                return False
        return statics_equal(static, spec._static_)

    def may_take(self, value: Any, context: Context) -> bool:
        if context.specs and isinstance(value := _as_spec(value), NodeSpec):
            return issubclass(value.value_type, self.resolve())
        return super().may_take(value, context)

    def batch_shape(self, value: Any) -> tuple[Any, ...] | None:
        if not isinstance(value, (Node, NodeSpec)):
            return None
        return self.leading(_batch_shape(value))


class Unseen(Nested):
    """A class that the build could not read: a record, a composite or an enum."""

    form = None

    def convert(self, value: Any, path: str, context: Context) -> Any:
        plain = self.shape is None and self._make_spec is None
        if plain and issubclass(self.resolve(path), enum.Enum):
            return OfClass.convert(self, value, path, context)
        return super().convert(value, path, context)


@untraced
def _look_up_class(kind: OfClass) -> None:
    if not isinstance(kind._cls, type):
        kind._cls = kind._find_class()


@untraced
def _read_spec(kind: Nested) -> None:
    if kind._spec is None and kind._make_spec is not None:
        spec = kind._make_spec()
        kind._leaf_types = [(shape, Array(dtype)) for shape, dtype in spec._leaves_]
        kind._spec = spec


def _as_spec(value: Any) -> Any:
    """A framework's own spec of a compound tensor, such as a ragged one, as ours."""
    for backend in () if isinstance(value, NodeSpec) else backends_in_use():
        value = backend.as_spec(value)
    return value


def _batch_shape(value: Any) -> tuple[Any, ...] | None:
    if isinstance(value, NodeSpec):
        shape = value._type_._schema_.batch_shape(spec_fields(value))  # type: ignore[arg-type]
    else:
        shape = value._schema_.batch_shape_of(value)
    return shape  # type: ignore[no-any-return]


def revalidate(record: Any, path: str) -> None:
    """`validate` for a record inside another, whose errors start at the outer one."""
    try:
        record.validate()
    except (FieldTypeError, ShapeError) as error:
        if located := moved(error, type(record).__name__, path):
            raise located from None
        raise
