"""Reads a field's annotation into a type of the model."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from extgen.codegen import model
from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.model import NONE, ArrayType, FieldType, Symbol, quote
from extgen.codegen.resolve import array_types, dynamic, generics, metadata
from extgen.codegen.resolve.bindings import arguments_of, head, is_type_statement
from extgen.codegen.resolve.class_types import class_type, unsupported
from extgen.codegen.resolve.expressions import portable
from extgen.codegen.resolve.generics import Variable
from extgen.codegen.resolve.hierarchy import lineage
from extgen.codegen.resolve.jaxtyping_arrays import read_jaxtyping
from extgen.codegen.resolve.metadata import Marker
from extgen.codegen.resolve.names import Place, Target, alias_cycle
from extgen.static_values import TEXT_FORMS

MOST_LEVELS = 64
_MOST_PARTS = 2000  # aliases can double a type's size at each level

_Members = tuple[tuple[str, str | Symbol], ...]
_WITHOUT_ARGUMENTS: dict[str, FieldType] = {
    "builtins.int": model.ScalarType("int"),
    "builtins.float": model.ScalarType("float"),
    "builtins.bool": model.ScalarType("bool"),
    "builtins.str": model.ScalarType("str"),
    "builtins.bytes": model.ScalarType("bytes"),
    "types.NoneType": NONE,
    "extgen.Shape": model.ShapeType(),
    "numpy.dtype": model.DtypeType(),
    **array_types.ARRAY_CLASSES,
}
_TUPLE = ("builtins.tuple", "typing.Tuple")
_SEQUENCE = ("collections.abc.Sequence", "typing.Sequence")
_FROZEN_SET = ("builtins.frozenset", "typing.FrozenSet")
_MAPPING = ("collections.abc.Mapping", "typing.Mapping")
_FIELD_MARKERS = ("extgen.Renamed", "extgen.Transient")
_NEEDS_ARGUMENTS = {
    **dict.fromkeys(_TUPLE, "tuple[int, ...] or tuple[int, str]"),
    **dict.fromkeys(_SEQUENCE, "Sequence[int]"),
    **dict.fromkeys(_MAPPING, "Mapping[str, int]"),
    "extgen.PerSample": "PerSample[str]",
    "typing.Optional": "Optional[int]",
    "typing.Union": "Union[int, str]",
    "typing.Literal": 'Literal["a", "b"]',
    "typing.Annotated": 'Annotated[NDArray[np.float32], Shape("n")]',
    "numpy.typing.NDArray": "NDArray[np.float32]",
    "numpy.ndarray": "NDArray[np.float32]",
    "numpy.dtype": "np.dtype",
}


def read_annotation(
    node: ast.expr, place: Place
) -> tuple[FieldType, tuple[str, ...], bool]:
    """A field's type, the names that `Renamed` gives it, and whether it is `Transient`."""
    reader = _Reader(node, place)
    kind = reader.read(node, place)
    if any(isinstance(part, model.PerSampleType) for part in kind.walk()[1:]):
        raise place.error(
            node,
            "PerSample describes a field, not a part of its type",
            "put it outermost, as in PerSample[str | None]",
        )
    return dynamic.placed(kind, node, place), reader.old_names, reader.is_transient


def union(members: list[FieldType]) -> FieldType:
    """The flat union of the types, in order, without repeats."""
    unique = tuple(dict.fromkeys(m for each in members for m in each.alternatives))
    if len(unique) == 1:
        return unique[0]
    return dynamic.optional_dynamic(unique) or model.UnionType(unique)


def _union_operands(node: ast.expr) -> list[ast.expr]:
    operands = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        operands.append(node.right)
        node = node.left
    return [node, *reversed(operands)]


class _Reader:
    """Reads one annotation."""

    def __init__(self, node: ast.expr, place: Place, is_static: bool = False) -> None:
        self._is_static = is_static
        """It reads the `T` of `Annotated[T, Static]`, where anything is allowed."""
        self.old_names: tuple[str, ...] = ()
        self.is_transient = False
        self._whole = node, place
        assert place.owner is not None and place.owner.cls is not None
        self._cls = place.owner.cls
        self._parameters = generics.parameters_of(place.owner)
        self._in_record = lineage(place.owner).kind == "record"
        self._parts = 0
        self._open = 0
        self._depth = 0
        """How many containers are around the part that it is reading."""

    def read(self, node: ast.expr, place: Place, *, is_item: bool = False) -> FieldType:
        self._parts += 1
        self._open += 1
        self._depth += is_item
        try:
            if self._depth > MOST_LEVELS or self._open > 3 * MOST_LEVELS:
                raise self._too_big(f"is nested over {MOST_LEVELS} levels deep")
            if self._parts > _MOST_PARTS:
                raise self._too_big(f"has over {_MOST_PARTS} parts")
            return self._read(node, place)
        finally:
            self._open -= 1
            self._depth -= is_item

    def _too_big(self, problem: str) -> Exception:
        node, place = self._whole
        fix = "move a part of it into a record"
        return place.error(node, f"the annotation {problem}", fix)

    def _read(self, node: ast.expr, place: Place) -> FieldType:
        match node:
            case ast.Constant(None):
                return NONE
            case ast.Constant(str()):
                return self.read(*place.unquoted(node))
            case ast.Name(name) if name in place.arguments:
                return self.read(*place.arguments[name])
            case ast.BinOp(op=ast.BitOr()):
                return union([self.read(each, place) for each in _union_operands(node)])
            case ast.Call():
                return self._bare_spec(node, place)
        target = place.borrow(head(node))
        if target is None:
            raise place.error(
                node, f"`{place.brief(node)}` is not a type", "write a type"
            )
        own = [each for each in self._parameters if each.symbol == target.symbol]
        if variable := next(iter(own), None) or generics.variable_of(target):
            return self._variable(variable, node, place)
        if target.value is not None:
            return self._alias(target, node, place)
        if self._is_static and target.external in TEXT_FORMS:
            return model.ClassType(target.symbol, "text")
        if isinstance(node, ast.Subscript):
            return self._generic(target, node, place)
        known = _WITHOUT_ARGUMENTS.get(target.external)
        return known or self._instance(target, node, place)

    def _instance(self, target: Target, node: ast.expr, place: Place) -> FieldType:
        if example := _NEEDS_ARGUMENTS.get(target.external):
            problem = "does not say what it holds"
            if isinstance(node, ast.Subscript):
                problem = "has the wrong type arguments"
            message = f"`{place.brief(node)}` {problem}"
            raise place.error(node, message, f"write it as in {example}")
        kind = class_type(target, node, place)
        if kind.kind == "unseen" and self._in_record and generics.is_installed(target):
            kind = replace(kind, may_be_alias=True)
        if not isinstance(node, ast.Subscript):
            return kind
        generics.check_arguments(target, node, place)
        for each in generics.variables_in(node.slice, place):
            generics.check_is_parameter(each, self._parameters, self._cls, node, place)
        return replace(kind, hint=portable(node, place, is_annotation=True))

    def _declared(self, node: ast.expr, place: Place) -> FieldType | None:
        """A type that no value is held to, if plain data can stand for all its values."""
        reader = _Reader(*self._whole, is_static=True)
        kinds = reader._tried([node], place, lambda kind: kind.form == "static")
        return kinds[0] if kinds else None

    def _tried(
        self, nodes: Sequence[ast.expr], place: Place, fits: Callable[[FieldType], bool]
    ) -> list[FieldType]:
        """The types if all can be read and fit; else none, and nothing is borrowed."""
        start = len(place.module.finder.borrowed)
        with suppress(BuildError):
            kinds = [self.read(each, place) for each in nodes]
            if all(map(fits, kinds)):
                return kinds
        place.module.finder.take_borrowed(start)
        return []

    def _variable(self, variable: Variable, node: ast.expr, place: Place) -> FieldType:
        """The variable's bound if that is a field type, and else any tree."""
        generics.check_as_field(variable, node, place)
        generics.check_is_parameter(variable, self._parameters, self._cls, node, place)
        hint = (variable.symbol,)
        if variable.symbol == model.ARRAY_T:
            return ArrayType(is_array_t=True, hint=hint)
        if variable.sort == "unseen":
            return _as_bound(model.ClassType(variable.symbol, "unseen", hint=hint))
        if not (limits := self._limits(variable)):
            return model.DynamicType(hint, is_implied=True)
        members = union(limits).mapped(_as_bound).alternatives
        return union([replace(each, hint=hint) for each in members])

    def _limits(self, variable: Variable) -> list[FieldType]:
        """Its bound or its constraints; none unless all are field types without trees."""
        at = variable.place
        if at is None:
            return []
        for each in variable.limits:
            if inner := generics.variables_in(each, at):
                message = f"the bound of `{variable.name}` uses `{inner[0].name}`"
                raise at.error(each, message, f"write Any for `{inner[0].name}`")
        return self._tried(variable.limits, at, lambda k: not dynamic.has_dynamic(k))

    def _bare_spec(self, node: ast.Call, place: Place) -> FieldType:
        name = place.called(node)
        if name == "extgen.ArraySpec":
            return array_types.array_spec_call(node, place)
        if owner := metadata.spec_owner(node, place):
            return metadata.apply(self.read(owner, place), metadata.marker(node, place))
        place.resolve(node.func)  # an undefined name is the better message
        text, fix = place.brief(node), "write a type"
        if name == "extgen.Shape":
            fix = f"write Annotated[NDArray[np.float32], {text}]"
        raise place.error(node, f"`{text}` is not a type", fix)

    def _alias(self, target: Target, node: ast.expr, place: Place) -> FieldType:
        value, inside = target.value, target.place
        assert value is not None and target.bound is not None
        if target.symbol in place.aliases:
            cycle = place.aliases[place.aliases.index(target.symbol) :]
            raise alias_cycle([s.name for s in (*cycle, target.symbol)], node, place)
        if inside.called(value).startswith("enum."):
            return model.ClassType(target.symbol, "enum")
        if isinstance(value, ast.Call) and not inside.brief(value.func).endswith(
            "Spec"
        ):
            raise unsupported(target, node, place)
        if isinstance(node, ast.Subscript) or is_type_statement(target.bound.statement):
            variables = _type_variables(target.bound.statement, value, inside)
            given = [(each, place) for each in arguments_of(node)]
            if len(variables) != len(given):
                message = f"`{target.symbol.name}` takes {len(variables)} type arguments, not {len(given)}"
                raise place.error(
                    node, message, "give one for each of its type variables"
                )
            inside = replace(inside, arguments=dict(zip(variables, given, strict=True)))
        return self.read(
            value, replace(inside, aliases=(*place.aliases, target.symbol))
        )

    def _generic(self, target: Target, node: ast.Subscript, place: Place) -> FieldType:
        name = target.external
        match arguments_of(node):
            case [inner, _, *_] if name == "typing.Annotated" and self._is_static:
                return self.read(inner, place)
            case [item] if name in _FROZEN_SET and self._is_static:
                return model.FrozenSetType(self.read(item, place, is_item=True))
            case [inner, *markers] if name == "typing.Annotated" and markers:
                return self._annotated(inner, markers, place)
            case [_, *_] as items if name == "typing.Union":
                return union([self.read(each, place) for each in items])
            case [inner] if name == "typing.Optional":
                return union([self.read(inner, place), NONE])
            case [_, *_] as items if name == "typing.Literal":
                listed = [m for each in items for m in self._literals(each, place)]
                return model.LiteralType(tuple(dict.fromkeys(listed)))
            case [item, ast.Constant(value)] if name in _TUPLE and value is ...:
                return model.SequenceType(self.read(item, place, is_item=True))
            case items if name in _TUPLE:
                return model.TupleType(
                    tuple([self.read(each, place, is_item=True) for each in items])
                )
            case [item] if name == "extgen.PerSample":
                declared = self._declared(item, place)
                members = declared.alternatives if declared else ()
                are_scalars = all(type(each) is model.ScalarType for each in members)
                written = portable(item, place, is_annotation=True)
                return model.PerSampleType(written, declared if are_scalars else None)
            case [item] if name in _SEQUENCE:
                return model.SequenceType(self.read(item, place, is_item=True))
            case [key, value] if name in _MAPPING:
                return model.MappingType(
                    self._key(key, place), self.read(value, place, is_item=True)
                )
            case [scalar] if name == "numpy.typing.NDArray":
                return _arrays(scalar, place, None)
            case [shape, ast.Subscript(dtype, scalar)] if (
                name == "numpy.ndarray" and place.external(dtype) == "numpy.dtype"
            ):
                return _arrays(scalar, place, array_types.shape_parameter(shape, place))
            case [shape, dtype] if (
                name == "numpy.ndarray" and place.external(dtype) == "typing.Any"
            ):
                return ArrayType(shape=array_types.shape_parameter(shape, place))
            case [scalar] if (
                name == "numpy.dtype" and array_types.scalar_type(scalar, place) is None
            ):
                return model.DtypeType()
            case [array, _] if name.startswith("jaxtyping.") and "PyTree" not in name:
                try:
                    holder = self.read(array, place, is_item=True)
                except BuildError:  # such as `Any`, which takes every array
                    place.resolve(array)
                    holder = ArrayType()
                family = name.rpartition(".")[2]
                return read_jaxtyping(family, holder, node, place)
        return self._instance(target, node, place)

    def _key(self, node: ast.expr, place: Place) -> FieldType:
        key = self.read(node, place, is_item=True)
        for part in key.walk():
            is_options = getattr(part, "kind", "") == "options"
            is_refused = isinstance(part, model.ShapeType | model.MappingType)
            if is_refused or is_options or part.form in ("leaf", "node", "tree"):
                message = f"`{place.brief(node)}` cannot be a mapping's key"
                fix = "use scalars, enums, dtypes or tuples of them"
                raise place.error(node, message, fix)
        return key.mapped(_as_enum)

    def _annotated(
        self, inner: ast.expr, nodes: list[ast.expr], place: Place
    ) -> FieldType:
        markers = [metadata.marker(node, place) for node in nodes]
        bare, at, inherited = _without_metadata(inner, place)
        named = {each.name: each for each in reversed(markers)}
        if at.external(head(bare)) == "extgen.PerSample":
            for item in markers:
                if item.name in ("extgen.Static", "extgen.Dynamic", "extgen.Transient"):
                    message = f"`{item.text}` cannot go with PerSample"
                    raise item.error(message, "keep one of the two")
        if any(each.name == "extgen.Dynamic" for each in inherited + markers):
            kind: FieldType = model.DynamicType(
                portable(bare, at, is_annotation=True), may_be_int=_admits_int(bare, at)
            )
            markers = inherited + markers
        elif "extgen.Static" in named:
            kind = self._static(inner, place, named["extgen.Static"])
            if self._depth == 0:  # since nothing reads the inner type's markers
                markers[:0] = [e for e in inherited if e.name in _FIELD_MARKERS]
        else:
            kind = self.read(inner, place)
        for item in markers:
            if item.name in _FIELD_MARKERS:
                self._describe_field(item)
            elif isinstance(kind, model.DynamicType):
                metadata.check_beside_dynamic(kind, item)
            elif item.name != "extgen.Static":
                kind = metadata.apply(kind, item)
        return kind

    def _static(self, node: ast.expr, place: Place, item: Marker) -> FieldType:
        written = portable(node, place, is_annotation=True)
        named = {piece.dotted for piece in written if isinstance(piece, Symbol)}
        is_array = named & array_types.ARRAY_CLASSES.keys()
        if is_array and not any(name.endswith(("Callable", ".type")) for name in named):
            fix = "remove `Static`, or store a tuple"
            raise item.error("an array cannot be static", fix)
        return model.StaticType(written, self._declared(node, place))

    def _describe_field(self, item: Marker) -> None:
        name = item.name.removeprefix("extgen.")
        if self._depth > 0:
            message = f"{name} describes a field, not a part of its type"
            raise item.error(message, "move it to the outermost Annotated[...]")
        if name == "Renamed":
            self.old_names += metadata.old_names(item)
        elif isinstance(item.node, ast.Call):
            raise item.error("Transient takes no arguments", "write `Transient`")
        else:
            self.is_transient = True

    def _literals(self, node: ast.expr, place: Place) -> _Members:
        """What one item of a `Literal[...]` adds to it."""
        match node:
            case ast.Constant(None):
                return (("None", "None"),)
            case ast.Constant(str() | bytes() as text):
                return ((type(text).__name__, quote(text)),)
            case ast.Constant(int(value)):
                return ((type(value).__name__, place.text(node)),)
            case ast.UnaryOp(ast.USub(), ast.Constant(n) as number) if type(n) is int:
                return (("int", f"-{place.text(number)}"),)
        target = place.borrow(node, by_name=True)
        if target is not None and _is_enum_member(target, node):
            return (("enum", target.symbol),)
        if isinstance(place.followed(node)[0], ast.Subscript):
            nested = self.read(node, place)
            if isinstance(nested, model.LiteralType):
                return nested.members
        message = f"`{place.brief(node)}` cannot be a member of a Literal"
        fix = "use ints, text, bytes, bools, None or members of an enum"
        raise place.error(node, message, fix)


def _meant(node: ast.expr, place: Place) -> tuple[ast.expr, Place]:
    """What a string, an alias or an alias's parameter stands for; else the node itself."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return place.unquoted(node)
    if isinstance(node, ast.Name) and node.id in place.arguments:
        return place.arguments[node.id]
    value, at = place.followed(node)
    return (node, place) if isinstance(value, ast.Call) else (value, at)


def _alternatives(
    node: ast.expr, place: Place, through: tuple[str, ...] = ()
) -> Iterator[tuple[ast.expr, Place]]:
    """The members of a union. The forms in `through` count as their first argument."""
    waiting, seen = [(node, place)], set()
    while waiting:
        node, place = waiting.pop()
        if node in seen:  # an alias may recur
            continue
        seen.add(node)
        form = place.external(node.value) if isinstance(node, ast.Subscript) else ""
        if (meant := _meant(node, place))[0] is not node:
            waiting.append(meant)
        elif form == "typing.Union" or form in through:
            members = arguments_of(node)[: 1 if form in through else None]
            waiting += [(each, place) for each in reversed(members)]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            waiting += [(node.right, place), (node.left, place)]
        else:
            yield node, place


def _arrays(
    scalar: ast.expr, place: Place, shape: model.Dimensions | None
) -> FieldType:
    """`NDArray[A | B]` is a union of arrays."""
    dtypes = [array_types.scalar_type(*each) for each in _alternatives(scalar, place)]
    # What names no type at all, as an alias of itself does, is refused as it stands.
    dtypes = dtypes or [array_types.scalar_type(scalar, place)]
    return union([ArrayType(each, shape) for each in dtypes])


def _admits_int(node: ast.expr, place: Place) -> bool:
    """Whether `int` is among the alternatives of a type that is otherwise not read."""
    members = _alternatives(node, place, ("typing.Annotated", "typing.Optional"))
    return any(at.external(each) == "builtins.int" for each, at in members)


def _without_metadata(
    node: ast.expr, place: Place
) -> tuple[ast.expr, Place, list[Marker]]:
    """A type less any `Annotated` around it, which Python merges with an outer one."""
    markers: list[Marker] = []
    bare = node, place
    for _ in range(MOST_LEVELS):
        if arguments_of(node) and place.external(head(node)) == "typing.Annotated":
            node, *items = arguments_of(node)
            markers[:0] = [metadata.marker(each, place) for each in items]
            bare = node, place
        elif (meant := _meant(node, place))[0] is not node:
            node, place = meant
        else:
            break
    return *bare, markers


def _is_enum_member(target: Target, node: ast.expr) -> bool:
    if target.owner is None:
        return target.module is None and isinstance(node, ast.Attribute)
    return target.bound is not None and lineage(target.owner).kind == "enum"


def _as_enum(kind: FieldType) -> FieldType:
    """A key's unseen classes can only be enums."""
    if isinstance(kind, model.ClassType) and kind.kind == "unseen":
        return replace(kind, kind="enum", may_be_alias=False)
    return kind


def _as_bound(kind: FieldType) -> FieldType:
    """Only its first use tells whether an unseen bound is a field type."""
    if isinstance(kind, model.ClassType) and kind.kind == "unseen":
        return replace(kind, may_be_alias=True, is_bound=True)
    return kind


def _type_variables(statement: ast.stmt, value: ast.expr, place: Place) -> list[str]:
    if is_type_statement(statement):
        return [parameter.name for parameter in getattr(statement, "type_params", [])]
    names = sorted(
        (n for n in ast.walk(value) if isinstance(n, ast.Name)),
        key=lambda n: (n.lineno, n.col_offset),
    )
    variables = [n.id for n in names if generics.variable_of(place.find(n))]
    return list(dict.fromkeys(variables))
