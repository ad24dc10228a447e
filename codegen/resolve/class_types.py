"""Decides what a class means as a field's type, or says what to write instead."""

import ast

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.model import RECORD, ClassType
from extgen.codegen.resolve.array_types import named_dtype
from extgen.codegen.resolve.bindings import head
from extgen.codegen.resolve.changes import check_final
from extgen.codegen.resolve.hierarchy import STUB_BASES, lineage
from extgen.codegen.resolve.import_graph import import_edges
from extgen.codegen.resolve.module_finder import Module
from extgen.codegen.resolve.names import Place, Target, check_exists
from extgen.static_values import TEXT_FORMS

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
    "frozenset": "tuple[{0}, ...]",
    "mutableset": "tuple[{0}, ...]",
    "dict": "Mapping[{0}]",
    "defaultdict": "Mapping[{0}]",
    "ordereddict": "Mapping[{0}]",
    "mutablemapping": "Mapping[{0}]",
    "chainmap": "Mapping[{0}]",
    "counter": "Mapping[{0}, int]",
    "bytearray": "bytes",
    "arraylike": "np.ndarray or NDArray[np.float32], which take any array-like",
    "matrix": "np.ndarray",
    "recarray": "np.ndarray",
    "maskedarray": "np.ndarray, and keep the mask in a field of its own",
    "dtypelike": "np.dtype",
    "final": "the type alone for a field, or ClassVar[...] for a constant",
    "classvar": "ClassVar[...] as the whole annotation",
    "self": "the class's own name, in quotes",
    "any": "the types that it may hold, or Annotated[Any, Static] for any hashable",
}
_TAKE_TYPES = ("tuple", "sequence", "mapping", "optional", "union")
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
    module = target.module
    if (
        module
        and not module.generated
        and any(b.external in STUB_BASES for b in target.bases)
    ):
        message = f"{target.symbol.name} is a stub class, but {module.path.name} is not a stub"
        raise place.error(node, message, f"rename the file {module.path.stem}_stub.py")
    return ClassType(target.symbol, found.kind, target.ancestors, found.batchable)


def unsupported(target: Target, node: ast.expr, place: Place) -> BuildError:
    """The error for an annotation that is no field type."""
    text, external = ast.unparse(node), target.external
    name = external.rpartition(".")[2].lower()
    fix = f"write Annotated[{text}, Static] for a hashable value that holds no arrays"
    if name in _INSTEAD:
        fix = "write " + _instead(name, node, place)
        fix += f" or Annotated[{text}, Static]" if name == "frozenset" else ""
    elif named_dtype(external) and external.startswith("numpy."):
        fix = f"write a Python scalar type, or Annotated[NDArray[{text}], Shape()]"
    elif target.cls is not None:
        fix = (
            f"derive it from RecordStub, give it to extgen.register_composite, or {fix}"
        )
    in_options = place.owner is not None and lineage(place.owner).kind == "options"
    if not in_options and (name in _TREES or not external.startswith(_NEVER_TREES)):
        fix += f"; for a tree of arrays, write Annotated[{text}, Dynamic]"
    return place.error(node, f"`{place.brief(node)}` is not a field type", fix)


def _instead(name: str, node: ast.expr, place: Place) -> str:
    inside = "K, V" if _INSTEAD[name] == "Mapping[{0}]" else "T"
    if isinstance(node, ast.Subscript):
        inside = _as_field_types(node.slice, place)
    return _INSTEAD[name].format(inside)


def _as_field_types(node: ast.expr, place: Place) -> str:
    """Type arguments, rewritten so that they do not give the next error."""
    match node:
        case ast.Tuple(items) if items:
            return ", ".join([_as_field_types(each, place) for each in items])
        case ast.BinOp(left, ast.BitOr(), right):
            return f"{_as_field_types(left, place)} | {_as_field_types(right, place)}"
    external = place.external(head(node))
    name = external.rpartition(".")[2].lower()
    if external in TEXT_FORMS or name in ("any", "object", "callable"):
        return f"Annotated[{ast.unparse(node)}, Static]"
    if "{0}" in _INSTEAD.get(name, ""):
        return _instead(name, node, place)
    if isinstance(node, ast.Subscript) and name in _TAKE_TYPES:
        return f"{ast.unparse(node.value)}[{_as_field_types(node.slice, place)}]"
    return ast.unparse(node)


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
            and place.called(node) == "extgen.register_composite"
        ):
            named = [each.value for each in node.keywords if each.arg == "cls"]
            for found in map(place.find, node.args[:1] or named):
                if found is not None and found.symbol == target.symbol:
                    return True
    return False
