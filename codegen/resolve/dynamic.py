"""Where `Dynamic` may stand."""

import ast
from collections.abc import Callable
from dataclasses import replace

from extgen.codegen import model
from extgen.codegen.model import NONE, DynamicType, FieldType, StubClass, Symbol
from extgen.codegen.resolve.expressions import portable
from extgen.codegen.resolve.names import Place

_MUTABLE = ast.Dict | ast.DictComp | ast.List | ast.ListComp | ast.Set | ast.SetComp
_MUTABLE_CLASSES = (
    *[f"builtins.{name}" for name in ("dict", "list", "set", "bytearray")],
    *[f"collections.{n}" for n in ("Counter", "OrderedDict", "defaultdict", "deque")],
)


def has_dynamic(kind: FieldType) -> bool:
    """Whether the type is `Dynamic`, or a container with that inside."""
    return any(isinstance(part, DynamicType) for part in kind.walk())


def optional_dynamic(members: tuple[FieldType, ...]) -> DynamicType | None:
    """`Annotated[T, Dynamic] | None` as one type, since a tree may be None anyway."""
    match [each for each in members if each != NONE]:
        case [DynamicType(written) as tree] if len(members) > 1:
            is_said = written[-1] == " | None"
            return tree if is_said else replace(tree, annotation=(*written, " | None"))
    return None


def placed(kind: FieldType, node: ast.expr, place: Place) -> FieldType:
    """A field's whole type. One whose form comes from its value can hold no tree.

    So a type variable there makes a tree of the whole field, and the marker is refused.
    """
    trees = [part for part in kind.walk() if isinstance(part, DynamicType)]
    if kind.form is not None or not trees:
        return kind
    if not all(each.is_implied for each in trees):
        raise place.error(
            node,
            "`Dynamic` cannot share a field with a union that holds arrays or trees, "
            "or with a class that the build cannot see",
            "mark the whole field instead, as in Annotated[A | B, Dynamic]",
        )
    return DynamicType(portable(node, place, is_annotation=True), is_implied=True)


def check_default(node: ast.expr, kind: FieldType, place: Place) -> None:
    """Refuse a mutable default for a tree, which is stored as it is given."""
    if kind.names_installed and not isinstance(node, ast.List):  # which an array takes
        kind = kind.mapped(lambda p: p if p.parts or p.form else DynamicType(()))
    if isinstance(kind, model.PerSampleType):
        kind = DynamicType(())
    if not has_dynamic(kind) or not _shares_state(node, kind, place):
        return
    text, also = ast.unparse(node), ""
    maker = {"{}": "dict", "[]": "list"}.get(text, f"lambda: {text}")
    if isinstance(node, ast.Call) and not node.args and not node.keywords:
        maker = place.brief(node.func)
    elif isinstance(node, ast.Name | ast.Attribute):
        maker, also = f"lambda: copy.deepcopy({text})", ", and import copy"
    message = f"every record would share the mutable default `{place.brief(node)}`"
    raise place.error(node, message, f"write Factory({maker}){also}")


def _shares_state(node: ast.expr, kind: FieldType, place: Place) -> bool:
    value, at = place.followed(node)
    if value is not node and at.aliases[-1] not in place.aliases:
        return _shares_state(value, kind, at)
    is_mutable = isinstance(node, _MUTABLE) or place.called(node) in _MUTABLE_CLASSES
    if is_mutable and isinstance(kind, DynamicType):
        return True
    inner = kind.parts or (kind,)
    items = node.values if isinstance(node, ast.Dict) else getattr(node, "elts", [])
    kinds = inner if isinstance(kind, model.TupleType) else inner[-1:] * len(items)
    return any(
        _shares_state(item, each, place)
        for item, each in zip(items, kinds, strict=False)
    )


def route_to_dynamic(
    kind: FieldType, holder: Symbol, class_of: Callable[[Symbol], StubClass | None]
) -> str | None:
    """The way to a `Dynamic` in the type or its records: "" or such as ".state.info"."""
    seen = {holder}
    waiting = [("", kind)]
    for route, current in waiting:
        if has_dynamic(current):
            return route
        for part in current.walk():
            if isinstance(part, model.ClassType) and part.cls not in seen:
                seen.add(part.cls)
                if part.kind == "record" and (cls := class_of(part.cls)):
                    waiting += [(f"{route}.{f.name}", f.type) for f in cls.fields]
    return None
