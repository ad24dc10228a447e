"""Applies the metadata of `Annotated[...]` to a type."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace

from extgen.codegen import model
from extgen.codegen.model import ArrayType, ClassType, FieldType, UnionType
from extgen.codegen.resolve import array_types
from extgen.codegen.resolve.expressions import constant, portable
from extgen.codegen.resolve.hierarchy import lineage
from extgen.codegen.resolve.names import Place, Target, external_name, resolve
from extgen.runtime.base.dtypes import FAMILIES, DtypeRule, category_named
from extgen.runtime.base.names import as_identifier
from extgen.runtime.base.on_demand import TENSOR_CLASSES

_SPEAK_OF_ARRAYS = (
    "builtins.",
    "jax.",
    "jaxtyping.",
    "numpy.",
    "tensorflow.",
    "torch.",
)
_MARKER_CLASSES = (
    "extgen.Shape",
    "extgen.ArraySpec",
    "extgen.Renamed",
    "extgen.Indexes",
    "extgen.Encoded",
)


@dataclass(frozen=True)
class Marker:
    """One item of metadata, with any name followed to the expression behind it."""

    node: ast.expr
    place: Place
    target: Target | None
    """What it names or calls."""

    @property
    def name(self) -> str:
        """The full name of what it names or calls, if that is outside the project."""
        return self.target.external if self.target else ""


def marker(node: ast.expr, place: Place) -> Marker:
    """Read one item of metadata."""
    named = resolve(node, place)
    if named is not None and named.value is not None:
        node, place = named.value, named.place
    return Marker(
        node, place, resolve(node.func if isinstance(node, ast.Call) else node, place)
    )


def spec_owner(call: ast.expr, place: Place) -> ast.expr | None:
    """The `Masked` of `Masked.Spec(...)`."""
    match call:
        case ast.Call(ast.Attribute(owner, "Spec")) if resolve(owner, place):
            return owner
    return None


def old_names(item: Marker) -> tuple[str, ...]:
    """The names in `Renamed(...)`."""
    call = item.node
    if isinstance(call, ast.Call) and call.args and not call.keywords:
        names = tuple(constant(argument, item.place) for argument in call.args)
        if all(isinstance(name, str) for name in names):
            return tuple(map(as_identifier, names))
    raise item.place.error(
        call, "Renamed takes the field's old names", 'write Renamed("old")'
    )


def apply(kind: FieldType, item: Marker) -> FieldType:
    """The type with the marker applied, or unchanged if the marker is another tool's."""
    node, place = item.node, item.place
    if isinstance(node, ast.Call):
        if item.name == "extgen.Shape":
            shape = array_types.shape_call(node, place)
            return _each_member(kind, item, lambda member: _shaped(member, shape, item))
        if item.name == "extgen.ArraySpec":
            spec = array_types.array_spec_call(node, place)
            return _each_member(kind, item, lambda member: _merged(member, spec, item))
        if item.name == "extgen.Indexes":
            return _each_member(kind, item, lambda member: _indexing(member, item))
        if item.name == "extgen.Encoded":
            return _each_member(kind, item, lambda member: _encoded(member, item))
        if owner := spec_owner(node, place):
            return _each_member(
                kind, item, lambda member: _with_spec(member, owner, item)
            )
    if item.name == "numpy.dtype" or array_types.named_dtype(item.name):
        typed = ArrayType(array_types.dtype_value(node, place))
        return _each_member(kind, item, lambda member: _merged(member, typed, item))
    _refuse_if_meant_for_us(kind, item)
    return kind


def check_beside_dynamic(kind: model.DynamicType, item: Marker) -> None:
    """Refuse a marker that a `Dynamic` field would not honour."""
    if item.name != "extgen.Dynamic" and (
        item.name.startswith("extgen.")
        or item.name == "numpy.dtype"
        or array_types.named_dtype(item.name)
        or spec_owner(item.node, item.place)
    ):
        text = item.place.brief(item.node)
        if kind.is_implied:
            raise item.place.error(
                item.node,
                f"`{text}` cannot go with a type variable that may be any tree",
                "use extgen.ArrayT for an array, or give the variable a bound",
            )
        message = f"`{text}` cannot go with `Dynamic`, which takes any tree as it is"
        raise item.place.error(item.node, message, "keep one of the two")


def _each_member(
    kind: FieldType, item: Marker, change: Callable[[FieldType], FieldType | None]
) -> FieldType:
    """Apply a marker to the type, or to those members of a union that it fits."""
    members = kind.alternatives
    changed = [change(member) for member in members]
    if not any(changed):
        inner = any(isinstance(each, ArrayType | ClassType) for each in kind.walk()[1:])
        raise item.place.error(
            item.node,
            f"`{item.place.brief(item.node)}` does not apply to this type",
            (
                "move it onto the item's type, as in tuple[Annotated[T, ...], ...]"
                if inner
                else "put it on an array or a record, or remove it"
            ),
        )
    result = tuple(new or old for new, old in zip(changed, members, strict=True))
    return UnionType(result) if isinstance(kind, UnionType) else result[0]


def _shaped(kind: FieldType, shape: model.Dimensions, item: Marker) -> FieldType | None:
    if isinstance(kind, ArrayType):
        return _merged(kind, ArrayType(shape=shape), item)
    if not isinstance(kind, ClassType) or kind.form == "static":
        return None
    if not kind.batchable and kind.kind != "unseen" and kind.cls != model.RECORD:
        message = f"{kind.cls.name} is not batchable, so it has no batch shape"
        fix = "give its stub `batchable=True`"
        if kind.kind == "composite":
            fix = "remove the Shape, and check the composite in `__validate__`"
        raise item.place.error(item.node, message, fix)
    return replace(kind, shape=_one_shape(kind.shape, shape, item))


def _merged(kind: FieldType, extra: ArrayType, item: Marker) -> FieldType | None:
    if not isinstance(kind, ArrayType) and not (
        isinstance(kind, ClassType) and kind.may_be_alias
    ):
        return None
    if kind.dtype and extra.dtype and not dtype_covers(kind.dtype, extra.dtype):
        names = [each.detail or each.scalar.name for each in (kind.dtype, extra.dtype)]
        message = f"the annotation gives two dtypes, {names[0]} and {names[1]}"
        raise item.place.error(item.node, message, "make them agree")
    shape = (
        kind.shape if extra.shape is None else _one_shape(kind.shape, extra.shape, item)
    )
    return replace(kind, dtype=extra.dtype or kind.dtype, shape=shape)


def _indexing(kind: FieldType, item: Marker) -> FieldType | None:
    match item.node:
        case ast.Call(_, [argument], []) if (
            isinstance(name := constant(argument, item.place), str)
            and name.isidentifier()
        ):
            if not isinstance(kind, ArrayType):
                return None
            return replace(kind, indexes=as_identifier(name))
    message = "Indexes takes the name of one dimension"
    raise item.place.error(item.node, message, 'write Indexes("n")')


def _encoded(kind: FieldType, item: Marker) -> FieldType | None:
    match item.node:
        case ast.Call(_, [argument], []) if constant(argument, item.place) == "png":
            return replace(kind, encoded="png") if isinstance(kind, ArrayType) else None
    message = (
        'Encoded takes "png", which loses no pixel; the field still reads any format'
    )
    raise item.place.error(item.node, message, 'write Encoded("png")')


def _one_shape(
    old: model.Dimensions | None, new: model.Dimensions, item: Marker
) -> model.Dimensions:
    if old is not None and not (
        len(old) == len(new)
        and all(a is None or a == b for a, b in zip(old, new, strict=True))
    ):
        raise item.place.error(item.node, "the annotation gives two shapes", "keep one")
    return new


def dtype_covers(wide: model.Dtype, narrow: model.Dtype) -> bool:
    """Whether every array of the second dtype is one of the first."""
    if wide == narrow or (wide.scalar == narrow.scalar and wide.detail is None):
        return True
    if wide.scalar.name not in FAMILIES or wide.detail is not None:
        return False
    name = narrow.scalar.name
    if name in FAMILIES:
        categories = FAMILIES[name][0]
    elif narrow.scalar.module == "numpy":
        categories = DtypeRule(name).categories
    else:
        categories = (category_named(name),)
    return set(categories) <= set(FAMILIES[wide.scalar.name][0])


def _with_spec(kind: FieldType, owner: ast.expr, item: Marker) -> FieldType | None:
    target = resolve(owner, item.place)
    if not isinstance(kind, ClassType) or target is None or kind.cls != target.symbol:
        return None
    if kind.kind not in ("record", "unseen"):
        return None
    if kind.spec is not None:
        raise item.place.error(item.node, "the annotation gives two specs", "keep one")
    return replace(kind, spec=portable(item.node, item.place))


def _refuse_if_meant_for_us(kind: FieldType, item: Marker) -> None:
    node, place = item.node, item.place
    text = place.brief(node)
    if item.name.startswith("extgen."):
        fix = 'write Shape("n", 3), ArraySpec(...), Static, Dynamic, Transient or Renamed("old")'
        raise place.error(node, f"`{text}` is not a marker", fix)
    shaped = [
        each
        for each in kind.walk()
        if isinstance(each, ArrayType)
        or (isinstance(each, ClassType) and each.batchable)
    ]
    looks_like_shape = isinstance(node, ast.Constant | ast.Tuple | ast.List) or (
        isinstance(node, ast.Subscript)
        and external_name(node.value, place) == "typing.Literal"
    )
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        looks_like_shape = array_types.reads_as_shape(node.value)
    if looks_like_shape and shaped:
        words = text.removeprefix("Literal").replace('"', "").replace("'", "")
        message = f"{text} looks like a shape, but would not be checked"
        fix = array_types.shape_form(words, _spelled(shaped[0]))
        if shaped[0] is not kind:
            fix += " for the array or the record inside"
        raise place.error(node, message, fix)
    if isinstance(node, ast.Starred) or (
        kind.form != "static" and _may_constrain(item)
    ):
        raise place.error(
            node,
            f"the build cannot tell whether `{text}` constrains the field",
            "write the Shape(...), the NumPy dtype or the Spec(...) itself",
        )


def _spelled(kind: ArrayType | ClassType) -> str:
    """What comes before a Shape in its annotation, with the dtype that it has now."""
    if isinstance(kind, ClassType):
        return kind.cls.name
    array = TENSOR_CLASSES.get(kind.framework or "", "np.ndarray")
    if kind.dtype is None:
        return array
    scalar = kind.dtype.scalar.dotted.replace("numpy.", "np.")
    if kind.dtype.detail is not None:
        return f'{array}, np.dtype("{kind.dtype.detail}")'
    return f"{array}, {scalar}" if kind.framework else f"NDArray[{scalar}]"


def _may_constrain(item: Marker) -> bool:
    """Whether the metadata could stand for a shape, a dtype or a spec."""
    node, target = item.node, item.target
    if isinstance(node, ast.Subscript):
        target = resolve(node.value, item.place)
    if target is None:  # computed, unless it is plain data
        plain = ast.Constant | ast.Tuple | ast.List | ast.Dict | ast.Set | ast.Lambda
        return not isinstance(node, plain | ast.JoinedStr)
    if target.cls is not None:
        return any(each.dotted in _MARKER_CLASSES for each in lineage(target).ancestors)
    is_constant = target.external.rpartition(".")[2].isupper()
    return (
        target.module is not None
        or target.external.startswith(_SPEAK_OF_ARRAYS)
        or (is_constant and not isinstance(node, ast.Call))
    )
