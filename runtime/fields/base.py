"""What every field type does."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import FieldTypeError, ShapeError, wrong_type
from extgen.runtime.base.frozen_mapping import FrozenMapping
from extgen.runtime.base.on_demand import TENSOR_CLASSES
from extgen.runtime.base.tensors import is_array, is_tracer
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.fields.sizes import BoundSizes
from extgen.runtime.tree.cells import PER_SAMPLE
from extgen.runtime.tree.forms import Form, form_contains

FOR_PLACEHOLDERS = (
    "for `in_axes`, shardings and other placeholders, use extgen.unchecked"
)


class Context(BoundSizes):
    """One pass over a record's fields."""

    def __init__(
        self,
        batchable: bool = False,
        *,
        specs: bool = False,
        rechecking: bool = False,
        keeps_numpy: bool = False,
    ) -> None:
        BoundSizes.__init__(self, batchable)  # `super()` is slow before Python 3.12
        self.specs = specs
        """Specs stand in for arrays and records, as in a `Spec`'s constructor."""
        self.rechecking = rechecking
        """The values are those of a live record, as in `validate()`."""
        self.exact = rechecking
        """A value that would need converting is refused."""
        self.last_resort = True
        """A value may become a tensor, and `[]` gain dimensions. A union tries that last."""
        self.keeps_numpy = keeps_numpy
        """What would become a tensor stays in NumPy, as a class's default must."""


class Shortcut(NamedTuple):
    """How a field treats every value of one Python type. See `records/verdicts.py`.

    By default the value is stored as it is, and its type is all that matters.
    """

    convert: Callable[[Any], Any] | None = None
    """Gives what `FieldType.convert` would, whatever the other fields are, or raises."""
    number: tuple[Any, Any, Any] | None = None
    """Bounds, and the dtype of the scalar array that a number within them becomes."""
    facts: tuple[str, ...] = ()
    """What matters of it too, as code such as "{}.dtype". Any tuple is a shape."""
    recast: Callable[[Any], Any] | None = None
    """As `convert`, for an array that turns out to have another dtype."""
    fact: Callable[[Any], Hashable] | None = None
    """Whatever else matters about the value."""
    setting: Callable[[], Hashable] | None = None
    """Reads what matters of a framework's own state."""
    holds: type | None = None
    """For a container: the type that all items must have, of which `facts` then speak."""


def items_in(value: Any) -> Any:
    """The items of a plain container, or the values of a dict; nothing for any other."""
    if type(value) is dict or type(value) is FrozenMapping:
        return value.values()
    return value if type(value) is tuple or type(value) is list else ()


class FieldType:
    """A declared type. Subclasses are the vocabulary of generated field tables."""

    form: Form | None = "static"
    """Where its values keep their leaves; None if each record has to remember."""

    old_names: tuple[str, ...] = ()
    """For a field's whole type: the names that files may hold the field under."""

    is_transient = False
    """For a field's whole type: whether files leave the field out."""

    def convert(self, value: Any, path: str, context: Context) -> Any:
        """What to store for the value. Raises `FieldTypeError` or `ShapeError`."""
        raise NotImplementedError

    def keeps_all(self, values: Iterable[Any], context: Context) -> bool:
        """A shortcut for containers: True only where `convert` would return each as is."""
        return False

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        """For the type of a value that it took; None if each must be looked at in full."""
        if self.form != "static":
            return None
        return Shortcut(lambda each: self.convert(each, "", Context()))

    def may_take(self, value: Any, context: Context) -> bool:
        """A cheap first look: False only where `convert` would refuse the value."""
        raise NotImplementedError

    def describe(self) -> str:
        """The type, as an error message names it."""
        raise NotImplementedError

    def parts(self) -> tuple["FieldType", ...]:
        """The types directly inside this one."""
        return ()

    def walk(self) -> list["FieldType"]:
        """It, and the types inside it at any depth."""
        return [self, *[each for part in self.parts() for each in part.walk()]]

    def alternatives(self) -> list["FieldType"]:
        """The members of a union, at any depth; of any other type, itself."""
        return [self]

    def item_types(self, length: int) -> Sequence["FieldType"] | None:
        """The type of each item of a tuple of this length, if it takes one."""
        return None

    def entry_types(self) -> tuple["FieldType", "FieldType"] | None:
        """The types of a mapping's keys and values, if it takes one."""
        return None

    def classes(self) -> list[type]:
        """The classes that it names, where they exist. `object` stands for `Static`."""
        return []

    def static_types(self) -> set[type]:
        """The types of the static values that it may hold; `object` for any other."""
        return (
            {object}
            if self.form is None
            or self.form == PER_SAMPLE
            or form_contains(self.form, "static")
            else set()
        )

    def can_repeat(self) -> bool:
        """Whether its default follows the batch shape. A tree stays as it is."""
        form = self.form
        return form is None or (form != "static" and not form_contains(form, "tree"))

    def has_choice(self) -> bool:
        """Whether it has a union in which an array has another member to pass to."""
        return any(part.has_choice() for part in self.parts())

    def takes_as_is(self, value: Any, batchable: bool = False) -> bool:
        """Whether the value, seen apart from other fields, would need no converting."""
        context = Context(batchable)
        context.exact = True
        try:
            self.convert(value, "", context)
        except (FieldTypeError, ShapeError):
            return False
        return True

    def pickles_as_is(self) -> bool:
        """Whether it can hold no NaN, no foreign byte order and no form to remember."""
        return False

    def batch_shape(self, value: Any) -> tuple[Any, ...] | None:
        """The leading dimensions of a stored value or its spec, if it fixes them."""
        return None

    def dimension_names(self) -> list[str]:
        """The named dimensions that it uses."""
        return [name for part in self.parts() for name in part.dimension_names()]

    def mismatch(
        self, value: Any, path: str, why: str = "", fix: str = ""
    ) -> FieldTypeError:
        """The error for a value that this type refuses."""
        if self.form == "static" and is_tracer(value):
            fix = "a static field cannot be traced, so declare it Dynamic: Annotated[T, Dynamic]"
        elif self.form != "static" and not fix and _may_be_placeholder(value):
            fix = FOR_PLACEHOLDERS
        reason = f"expected {self.describe()}, got {describe(value)}"
        return wrong_type(path, f"{reason}: {why}" if why else reason, fix)

    def renamed(self, *old_names: str) -> "FieldType":
        """Record the field's earlier names."""
        self.old_names = old_names
        return self

    def transient(self) -> "FieldType":
        """Record that files leave the field out."""
        self.is_transient = True
        return self


def _may_be_placeholder(value: Any) -> bool:
    if value is None or type(value) is int:
        return True
    if is_compiling() or is_array(value):  # the compiler cannot read `__module__`
        return False
    return type(value).__module__.startswith(tuple(TENSOR_CLASSES))


def first_batch_shape(
    pairs: Iterable[tuple[FieldType, Any]],
) -> tuple[Any, ...] | None:
    """The batch shape of the first of these values that holds an array."""
    for kind, value in pairs:
        shape = kind.batch_shape(value)
        if shape is not None:
            return shape
    return None
