"""Decides what a class means as a field's type, or says what to write instead."""

import ast

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.model import RECORD, ClassType, Symbol
from extgen.codegen.resolve.changes import check_final
from extgen.codegen.resolve.hierarchy import lineage
from extgen.codegen.resolve.import_graph import import_edges
from extgen.codegen.resolve.module_finder import Module
from extgen.codegen.resolve.names import (
    Place,
    Target,
    check_exists,
    external_name,
    try_resolve,
)

_NEVER_RECORDS = (
    "builtins",
    "collections",
    "dataclasses",
    "datetime",
    "decimal",
    "fractions",
    "numbers",
    "numpy",
    "pathlib",
    "types",
    "typing",
    "uuid",
)
_INSTEAD = {
    "list": "tuple[{0}, ...]",
    "deque": "tuple[{0}, ...]",
    "mutablesequence": "tuple[{0}, ...]",
    "iterable": "tuple[{0}, ...]",
    "collection": "tuple[{0}, ...]",
    "set": "tuple[{0}, ...]",
    "frozenset": "tuple[{0}, ...] or Annotated[{text}, Static]",
    "dict": "Mapping[{0}]",
    "defaultdict": "Mapping[{0}]",
    "ordereddict": "Mapping[{0}]",
    "mutablemapping": "Mapping[{0}]",
    "bytearray": "bytes",
    "arraylike": "np.ndarray or NDArray[np.float32], which take any array-like",
    "dtypelike": "np.dtype",
    "final": "the type alone for a field, or ClassVar[...] for a constant",
    "classvar": "ClassVar[...] as the whole annotation",
    "self": "the class's own name, in quotes",
    "any": "the types that it may hold, or Annotated[Any, Static] for any hashable",
}
_TREES = ("any", "object", "dict", "defaultdict", "ordereddict", "list", "namedtuple")
_NEVER_TREES = tuple(f"{name}." for name in _NEVER_RECORDS)


def class_type(target: Target, node: ast.expr, place: Place) -> ClassType:
    """The type of a field that is annotated with this class."""
    if target.external == "extgen.RecordStub":
        return ClassType(RECORD, "record")
    check_final(target, node, place)
    if _is_registered(target, place):
        return ClassType(target.symbol, "composite")
    check_exists(target, node, place)
    is_class = target.cls is not None or target.module is None
    if not is_class or target.external.partition(".")[0] in _NEVER_RECORDS:
        raise unsupported(target, node, place)
    found = lineage(target)
    if found.kind == "plain" or (
        found.kind == "unseen" and target.external.startswith("extgen.")
    ):
        raise unsupported(target, node, place)
    if (
        target.module
        and not target.module.generated
        and any(
            each.dotted.endswith("Stub") and each.module == "extgen"
            for each in _direct_bases(target)
        )
    ):
        message = f"{target.symbol.name} is a stub class, but {target.module.path.name} is not a stub"
        raise place.error(
            node, message, f"rename the file {target.module.path.stem}_stub.py"
        )
    return ClassType(target.symbol, found.kind, found.ancestors, found.batchable)


def _direct_bases(target: Target) -> list[Symbol]:
    bases = target.cls.bases if target.cls else []
    return [
        found.symbol for base in bases if (found := try_resolve(base, target.place))
    ]


def unsupported(target: Target | None, node: ast.expr, place: Place) -> BuildError:
    """The error for an annotation that is no field type."""
    text = place.brief(node)
    name = target.external.rpartition(".")[2].lower() if target else ""
    fix = f"write Annotated[{text}, Static] for a hashable value that holds no arrays"
    if name in _INSTEAD:
        inside = "K, V" if "Mapping" in _INSTEAD[name] else "T"
        if isinstance(node, ast.Subscript):
            inside = place.brief(node.slice)
        fix = "write " + _INSTEAD[name].format(inside, text=text)
    elif target is not None and target.external.startswith("numpy."):
        fix = f"write a Python scalar type, or Annotated[NDArray[{text}], Shape()]"
    elif target is not None and target.cls is not None:
        fix = (
            f"derive it from RecordStub, give it to extgen.register_composite, or {fix}"
        )
    if name in _TREES or not (target and target.external.startswith(_NEVER_TREES)):
        fix += f"; for a tree of arrays, write Annotated[{text}, Dynamic]"
    return place.error(node, f"`{text}` is not a field type", fix)


def _is_registered(target: Target, place: Place) -> bool:
    """Whether a module that is loaded with the stub gives it to `register_composite`."""
    stub = place.module.finder.stub
    modules = [stub, place.module, *([target.module] if target.module else [])]
    if any(_registers(module, target) for module in dict.fromkeys(modules)):
        return True
    if target.cls is not None and lineage(target).kind != "plain":
        return False
    return any(_registers(edge.module, target) for edge in import_edges(stub))


def _registers(module: Module, target: Target) -> bool:
    try:
        if module.is_namespace or "register_composite" not in module.source.text:
            return False
    except BuildError:
        return False
    place = Place(module)
    for node in ast.walk(module.source.tree):
        if (
            isinstance(node, ast.Call)
            and external_name(node.func, place) == "extgen.register_composite"
        ):
            given = [
                *node.args[:1],
                *[k.value for k in node.keywords if k.arg == "cls"],
            ]
            found = try_resolve(given[0], place) if given else None
            if found is not None and found.symbol == target.symbol:
                return True
    return False
