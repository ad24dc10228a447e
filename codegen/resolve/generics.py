"""Type variables: which ones a class takes, and what a base's arguments make of them."""

import ast
import itertools
import sys
from dataclasses import dataclass, replace
from functools import lru_cache

from extgen.codegen.model import (
    ARRAY_T,
    OWN_PARAMETERS,
    Expression,
    StubClass,
    Symbol,
    library,
)
from extgen.codegen.model.symbols import substituted
from extgen.codegen.resolve.bindings import arguments_of
from extgen.codegen.resolve.expressions import portable
from extgen.codegen.resolve.hierarchy import base_target, lineage
from extgen.codegen.resolve.names import Place, Target, defined

_SORTS = ("typing.TypeVar", "typing.ParamSpec", "typing.TypeVarTuple")
_ANY = library("typing.Any")


@dataclass(frozen=True)
class Variable:
    """A type variable, as its definition describes it."""

    symbol: Symbol
    sort: str = "TypeVar"
    """Or "ParamSpec", "TypeVarTuple", or "unseen" for an installed package's."""
    limits: tuple[ast.expr, ...] = ()
    """Its bound, or its constraints."""
    default: ast.expr | None = None
    place: Place | None = None
    """Of those expressions."""
    variance: str = ""

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def has_default(self) -> bool:
        return self.default is not None or self.symbol == ARRAY_T

    def default_argument(self) -> Expression:
        """What it stands for where no argument is given."""
        if self.symbol == ARRAY_T:
            return (Symbol("numpy.typing", "NDArray"), "[", _ANY, "]")
        if self.default is None or self.place is None:
            return ("...",) if self.sort == "ParamSpec" else (_ANY,)
        return portable(self.default, self.place, is_annotation=True)


def variable_of(target: Target | None) -> Variable | None:
    """The type variable that a name refers to, if it plainly is one."""
    if target is None:
        return None
    if target.symbol == ARRAY_T:
        return Variable(ARRAY_T)
    if target.symbol.module == OWN_PARAMETERS and target.owner:
        return next(v for v in _in_brackets(target.owner) if v.symbol == target.symbol)
    call = target.value
    sort = target.place.called(call) if call else ""
    if not isinstance(call, ast.Call) or sort not in _SORTS:
        return None
    given = {each.arg: each.value for each in call.keywords}
    variances = [
        each
        for each in ("covariant", "contravariant")
        if getattr(given.get(each), "value", None) is True
    ]
    is_bounded = "bound" in given and getattr(given["bound"], "value", ...) is not None
    return Variable(
        target.symbol,
        sort.removeprefix("typing."),
        (given["bound"],) if is_bounded else tuple(call.args[1:]),
        given.get("default"),
        target.place,
        "".join(variances),
    )


def _in_brackets(target: Target) -> list[Variable]:
    """Those of `class A[T]`, for which Python 3.11 has no nodes."""
    found = []
    for node in getattr(target.cls, "type_params", ()):
        bound = getattr(node, "bound", None)
        limits = bound.elts if isinstance(bound, ast.Tuple) else filter(None, [bound])
        found.append(
            Variable(
                Symbol(OWN_PARAMETERS, node.name),
                type(node).__name__,
                tuple(limits),
                getattr(node, "default_value", None),
                header_place(target),
            )
        )
    return found


def header_place(target: Target) -> Place:
    """Where a class's bases stand: outside its body, but inside its brackets."""
    return replace(target.place, generic=target)


def variables_in(node: ast.expr, place: Place) -> list[Variable]:
    """The type variables that a type names, in order."""
    owner = place.generic or place.owner
    targets = [
        defined(piece, place) if piece.home else Target(piece, owner=owner)
        for piece in dict.fromkeys(portable(node, place, is_annotation=True))
        if isinstance(piece, Symbol)
    ]
    return list(filter(None, map(variable_of, targets)))


@lru_cache(maxsize=256)  # each of its fields asks
def parameters_of(target: Target) -> list[Variable]:
    """A class's type parameters, in order. Raises `BuildError` if it misdeclares them."""
    cls = target.cls
    assert cls is not None
    place = header_place(target)
    declared = _in_brackets(target)
    used: dict[Symbol, tuple[Variable, ast.expr]] = {}
    for node in cls.bases:
        base = base_target(node, place)
        name = base.external if base else ""
        if name == "typing.Generic" and (declared or not arguments_of(node)):
            message = f"`{place.brief(node)}` does not say what the type parameters are"
            if declared:
                message = f"{cls.name} declares its type parameters twice"
            fix = "remove this base" if declared else "write Generic[T]"
            raise place.error(node, message, fix)
        if name in ("typing.Generic", "typing.Protocol") and arguments_of(node):
            declared = _listed(arguments_of(node), place)
        elif isinstance(node, ast.Subscript):
            for each in variables_in(node.slice, place):
                used.setdefault(each.symbol, (each, node))
    for variable, node in used.values() if declared else ():
        check_is_parameter(variable, declared, cls, node, place)
    parameters = declared or [variable for variable, _ in used.values()]
    for first, second in itertools.pairwise(parameters):
        if first.has_default and not second.has_default and second.sort != "unseen":
            raise place.error(
                cls,
                f"`{second.name}` has no default, but follows `{first.name}`, which has one",
                f"list them as Generic[{second.name}, {first.name}]",
            )
    return parameters


def _listed(nodes: list[ast.expr], place: Place) -> list[Variable]:
    """The variables of `Generic[...]`."""
    found: list[Variable] = []
    for node in nodes:
        is_unpacked = isinstance(node, ast.Starred | ast.Subscript)
        named = variables_in(node, place)
        target = place.find(node)
        if target and is_installed(target):
            named = [Variable(target.symbol, "unseen")]
        if len(named) != 1 or is_unpacked != (named[0].sort == "TypeVarTuple"):
            message = f"`{place.brief(node)}` is not a type variable"
            raise place.error(node, message, 'define T = TypeVar("T"), and list that')
        if any(each.symbol == named[0].symbol for each in found):
            message = f"`{place.brief(node)}` is listed twice"
            raise place.error(node, message, "give each parameter its own variable")
        found += named
    return found


def is_installed(target: Target) -> bool:
    """Whether it is a name in a package that the build neither reads nor knows."""
    package = target.external.partition(".")[0]
    known = ("", "extgen", "numpy", OWN_PARAMETERS, *sys.stdlib_module_names)
    return package not in known


def check_is_parameter(
    variable: Variable,
    parameters: list[Variable],
    cls: ast.ClassDef,
    node: ast.expr,
    place: Place,
) -> None:
    """Refuse a type variable that the class uses and does not take."""
    if all(each.symbol != variable.symbol for each in parameters):
        names = [each.name for each in parameters]
        names.insert(len(names) if variable.has_default else 0, variable.name)
        fix = f"give {cls.name} the base Generic[{', '.join(names)}]"
        if getattr(cls, "type_params", None):
            fix += ", in place of its brackets"
        message = f"`{variable.name}` is not a type parameter of {cls.name}"
        raise place.error(node, message, fix)


def check_as_field(variable: Variable, node: ast.expr, place: Place) -> None:
    """Refuse a type variable that no field can have as its type."""
    name = variable.name
    if isinstance(node, ast.Subscript):
        message = f"the type variable `{name}` takes no arguments"
        fix = f"write {name} alone"
        if variable.symbol == ARRAY_T:
            fix += f', or as in Annotated[{name}, np.float32, Shape("n")]'
    elif variable.sort in ("ParamSpec", "TypeVarTuple"):
        message = f"`{name}` is a {variable.sort}, which is not a field type"
        fix = "use a TypeVar, or use it inside Annotated[..., Static]"
    elif variable.variance == "contravariant":
        message = f"`{name}` is contravariant, but a field is read"
        fix = "remove `contravariant=True`"
    else:
        return
    raise place.error(node, message, fix)


def check_arguments(target: Target, node: ast.expr, place: Place) -> None:
    """Refuse type arguments that a class of the project does not take."""
    if target.cls is None or not isinstance(node, ast.Subscript):
        return
    parameters, count = parameters_of(target), len(arguments_of(node))
    if any(each.sort != "TypeVar" for each in parameters) or (
        not parameters and not lineage(target).is_stub
    ):
        return
    least = sum(not each.has_default for each in parameters)
    name = target.symbol.name
    if not parameters:
        fix = f"write {name} alone, or give it the base Generic[T]"
        raise place.error(node, f"{name} takes no type arguments", fix)
    if not least <= count <= len(parameters):
        fix = f"write it as {name}[{', '.join(each.name for each in parameters)}]"
        most = len(parameters)
        wanted = f"{most}" if least == most else f"{least} to {most}"
        message = (
            f"{name} takes {wanted} type argument{'s' * (wanted != '1')}, not {count}"
        )
        raise place.error(node, message, fix)


def as_base(parent: StubClass, base: Target, node: ast.expr, place: Place) -> StubClass:
    """The parent, with the base's arguments in its fields' hints."""
    check_arguments(base, node, place)
    parameters = parameters_of(base)
    given = [portable(each, place, is_annotation=True) for each in arguments_of(node)]
    if any(each.sort == "TypeVarTuple" for each in parameters):
        given = []
    meanings: dict[Symbol, Expression] = {}
    for index, each in enumerate(parameters):
        default = substituted(each.default_argument(), meanings)
        meanings[each.symbol] = given[index] if index < len(given) else default
    fields = [
        replace(
            each,
            type=each.type.substituted(meanings),
            first_type=each.first_type.substituted(meanings),
        )
        for each in parent.fields
    ]
    return replace(parent, fields=tuple(fields)) if meanings else parent


def brackets(target: Target) -> Expression:
    """The `[T: Bound]` after a class's name, if it has that."""
    pieces: list[str | Symbol] = []
    for node, each in zip(
        getattr(target.cls, "type_params", ()), _in_brackets(target), strict=True
    ):
        stars = {"TypeVarTuple": "*", "ParamSpec": "**"}.get(each.sort, "")
        pieces += [", " if pieces else "[", stars + each.name]
        for mark, part in ((": ", getattr(node, "bound", None)), (" = ", each.default)):
            if part is not None:
                pieces += [mark, *portable(part, header_place(target))]
    return (*pieces, "]") if pieces else ()
