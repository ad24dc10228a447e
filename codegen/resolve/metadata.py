"""Applies the metadata of `Annotated[...]` to a type."""

import ast
from dataclasses import dataclass, replace

from extgen.codegen import model
from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.model import ArrayType, ClassType, FieldType, UnionType
from extgen.codegen.resolve import array_types
from extgen.codegen.resolve.bindings import head
from extgen.codegen.resolve.expressions import constant, portable
from extgen.codegen.resolve.names import Place, Target
from extgen.runtime.base.dtypes import FAMILIES, DtypeRule, category_named
from extgen.runtime.base.names import as_identifier

_SPEAK_OF_ARRAYS = (
    "builtins.",
    "jax.",
    "jaxtyping.",
    "numpy.",
    "tensorflow.",
    "torch.",
)
_TYPE_MARKERS = ("extgen.Shape", "extgen.ArraySpec", "extgen.Indexes", "extgen.Encoded")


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

    @property
    def text(self) -> str:
        return self.place.brief(self.node)

    @property
    def values(self) -> tuple[object, ...]:
        """The arguments of its call; none if it is no call, or has keywords."""
        if not isinstance(self.node, ast.Call) or self.node.keywords:
            return ()
        return tuple(constant(each, self.place) for each in self.node.args)

    @property
    def constrains(self) -> bool:
        """Whether it is one of those that narrow a type."""
        if self.name in _TYPE_MARKERS:
            return isinstance(self.node, ast.Call)
        is_dtype = self.name == "numpy.dtype" or array_types.named_dtype(self.name)
        return bool(is_dtype or spec_owner(self.node, self.place))

    def error(self, message: str, fix: str) -> BuildError:
        return self.place.error(self.node, message, fix)


def marker(node: ast.expr, place: Place) -> Marker:
    """Read one item of metadata."""
    node, place = place.followed(node)
    named = node.func if isinstance(node, ast.Call) else node
    return Marker(node, place, place.borrow(named, by_name=True))


def spec_owner(call: ast.expr, place: Place) -> ast.expr | None:
    """The `Masked` of `Masked.Spec(...)`."""
    match call:
        case ast.Call(ast.Attribute(owner, "Spec")) if place.resolve(owner):
            return owner
    return None


def old_names(item: Marker) -> tuple[str, ...]:
    """The names in `Renamed(...)`."""
    names = [each for each in item.values if isinstance(each, str)]
    if not names or len(names) < len(item.values):
        raise item.error("Renamed takes the field's old names", 'write Renamed("old")')
    return tuple(map(as_identifier, names))


def apply(kind: FieldType, item: Marker) -> FieldType:
    """The type with the marker applied, or unchanged if the marker is another tool's.

    In a union, it is applied to those members that it fits.
    """
    if not item.constrains:
        _refuse_if_meant_for_us(kind, item)
        return kind
    members = kind.alternatives
    changed = [_applied(member, item) for member in members]
    if not any(changed):
        fix = "put it on an array or a record, or remove it"
        if any(isinstance(each, ArrayType | ClassType) for each in kind.walk()[1:]):
            fix = "move it onto the item's type, as in tuple[Annotated[T, ...], ...]"
        raise item.error(f"`{item.text}` does not apply to this type", fix)
    result = tuple(new or old for new, old in zip(changed, members, strict=True))
    return UnionType(result) if isinstance(kind, UnionType) else result[0]


def _applied(kind: FieldType, item: Marker) -> FieldType | None:
    """The type with the marker applied; None if that does not fit it."""
    node, place = item.node, item.place
    match item.name, node:
        case "extgen.Shape", ast.Call() as call:
            return _shaped(kind, array_types.shape_call(call, place), item)
        case "extgen.ArraySpec", ast.Call() as call:
            return _merged(kind, array_types.array_spec_call(call, place), item)
        case "extgen.Indexes", _:
            return _indexing(kind, item)
        case "extgen.Encoded", _:
            if item.values != ("png",):
                message = 'Encoded takes "png", which loses no pixel; the field still reads any format'
                raise item.error(message, 'write Encoded("png")')
            return replace(kind, encoded="png") if isinstance(kind, ArrayType) else None
    if owner := spec_owner(node, place):
        return _with_spec(kind, owner, item)
    return _merged(kind, ArrayType(array_types.dtype_value(node, place)), item)


def check_beside_dynamic(kind: model.DynamicType, item: Marker) -> None:
    """Refuse a marker that a `Dynamic` field would not honour."""
    is_ours = item.name.startswith("extgen.") or item.constrains
    if not is_ours or item.name == "extgen.Dynamic":
        return
    if kind.is_implied:
        message = f"`{item.text}` cannot go with a type variable that may be any tree"
        fix = "use extgen.ArrayT for an array, or give the variable a bound"
        raise item.error(message, fix)
    message = f"`{item.text}` cannot go with `Dynamic`, which takes any tree as it is"
    raise item.error(message, "keep one of the two")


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
        raise item.error(message, fix)
    return replace(kind, shape=_one_shape(kind.shape, shape, item))


def _merged(kind: FieldType, extra: ArrayType, item: Marker) -> FieldType | None:
    if not isinstance(kind, ArrayType) and not (
        isinstance(kind, ClassType) and kind.may_be_alias
    ):
        return None
    if kind.dtype and extra.dtype and not dtype_covers(kind.dtype, extra.dtype):
        names = [each.detail or each.scalar.name for each in (kind.dtype, extra.dtype)]
        message = f"the annotation gives two dtypes, {names[0]} and {names[1]}"
        raise item.error(message, "make them agree")
    shape = (
        kind.shape if extra.shape is None else _one_shape(kind.shape, extra.shape, item)
    )
    return replace(kind, dtype=extra.dtype or kind.dtype, shape=shape)


def _indexing(kind: FieldType, item: Marker) -> FieldType | None:
    match item.values:
        case [str(name)] if name.isidentifier():
            name = as_identifier(name)
            return replace(kind, indexes=name) if isinstance(kind, ArrayType) else None
    raise item.error("Indexes takes the name of one dimension", 'write Indexes("n")')


def _one_shape(
    old: model.Dimensions | None, new: model.Dimensions, item: Marker
) -> model.Dimensions:
    if old is not None and not (
        len(old) == len(new)
        and all(a is None or a == b for a, b in zip(old, new, strict=True))
    ):
        raise item.error("the annotation gives two shapes", "keep one")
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
    target = item.place.resolve(owner)
    if not isinstance(kind, ClassType) or target is None or kind.cls != target.symbol:
        return None
    if kind.kind not in ("record", "unseen"):
        return None
    if kind.spec is not None:
        raise item.error("the annotation gives two specs", "keep one")
    return replace(kind, spec=portable(item.node, item.place))


def _refuse_if_meant_for_us(kind: FieldType, item: Marker) -> None:
    node, place, text = item.node, item.place, item.text
    if item.name.startswith("extgen."):
        fix = 'write Shape("n", 3), ArraySpec(...), Static, Dynamic, Transient or Renamed("old")'
        raise item.error(f"`{text}` is not a marker", fix)
    shaped = [
        each
        for each in kind.walk()
        if isinstance(each, ArrayType)
        or (isinstance(each, ClassType) and each.batchable)
    ]
    looks_like_shape = isinstance(node, ast.Constant | ast.Tuple | ast.List) or (
        isinstance(node, ast.Subscript)
        and place.external(node.value) == "typing.Literal"
    )
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        looks_like_shape = array_types.reads_as_shape(node.value)
    if looks_like_shape and shaped:
        words = text.removeprefix("Literal").replace('"', "").replace("'", "")
        message = f"{text} looks like a shape, but would not be checked"
        where = "instead" if shaped[0] is kind else "for the array or the record inside"
        raise item.error(message, f"write {array_types.as_shape_call(words)} {where}")
    if isinstance(node, ast.Starred) or (
        kind.form != "static" and _may_constrain(item)
    ):
        message = f"the build cannot tell whether `{text}` constrains the field"
        fix = "write the Shape(...), the NumPy dtype or the Spec(...) itself"
        raise item.error(message, fix)


def _may_constrain(item: Marker) -> bool:
    """Whether the metadata could stand for a shape, a dtype or a spec."""
    node = item.node
    target = item.target or item.place.resolve(head(node))
    if target is None:  # computed, unless it is plain data
        plain = ast.Constant | ast.Tuple | ast.List | ast.Dict | ast.Set | ast.Lambda
        return not isinstance(node, plain | ast.JoinedStr)
    if target.cls is not None:
        ours = (*_TYPE_MARKERS, "extgen.Renamed")
        return any(each.external in ours for each in target.ancestry)
    is_constant = target.external.rpartition(".")[2].isupper()
    return (
        target.module is not None
        or target.external.startswith(_SPEAK_OF_ARRAYS)
        or (is_constant and not isinstance(node, ast.Call))
    )
