"""Writes the lines that declare fields. A draft's lists and dicts may become immutable."""

import ast
import typing
from dataclasses import MISSING

from extgen.codegen.stubgen.holding import Holding
from extgen.codegen.stubgen.live_annotations import (
    MAPPINGS,
    PLAIN,
    SEQUENCES,
    framework_of_tensor,
    is_array_class,
    is_scalar,
    is_tree,
    mentioned,
)
from extgen.codegen.stubgen.live_fields import Field
from extgen.codegen.stubgen.module_source import last_name
from extgen.codegen.stubgen.rewrite import Rewrite

_CHANGERS = {
    *("append", "clear", "copy", "extend", "insert", "pop", "popitem", "remove"),
    *("reverse", "setdefault", "sort", "update", "appendleft", "popleft"),
}
_EMPTY = {"list": "()", "tuple": "()", "deque": "()", "dict": "{}", "OrderedDict": "{}"}


def edit_field(rewrite: Rewrite, field: Field) -> None:
    """Change what has to change in the field's own line."""
    line, editor = field.written.line, rewrite.editor
    assert line is not None
    annotation, default = _parts(rewrite, field)
    if not isinstance(line, ast.AnnAssign) or field.name in rewrite.renamed:
        editor.replace(line, _line(rewrite.name_of(field), annotation, default))
        return
    if annotation != rewrite.text(field, line.annotation):
        editor.replace(line.annotation, annotation)
    if line.value is None or default == rewrite.text(field, line.value):
        return
    if default is not None:
        editor.replace(line.value, default)
    else:
        source = editor.source
        before = source.text[: source.text.rindex("=", 0, source.span(line.value)[0])]
        editor.replace_span(len(before.rstrip(" \t")), source.span(line)[1], "")


def field_line(rewrite: Rewrite, field: Field) -> str:
    """A new line for a field that has none in the class."""
    return _line(rewrite.name_of(field), *_parts(rewrite, field))


def _line(name: str, annotation: str, default: str | None) -> str:
    return f"{name}: {annotation}" + (f" = {default}" if default else "")


def _parts(rewrite: Rewrite, field: Field) -> tuple[str, str | None]:
    holding, need = rewrite.holding(field), rewrite.editor.need
    annotation = rewrite.given_type(field)
    freezes = holding is Holding.CHECKED and can_freeze(field, rewrite.survey.records)
    if freezes:
        annotation = _frozen_type(rewrite, field)
    if holding is not Holding.CHECKED:
        marker = need("extgen", holding.value)
        annotation = f"{need('typing', 'Annotated')}[{annotation}, {marker}]"
    if not keeps_default(rewrite, field):
        if field.has_default and not _is_constructors(field):
            rewrite.note(
                field.written.line, f"`{field.name}` loses its default; write it in"
            )
        return annotation, None
    if field.factory is None:
        return annotation, default_text(rewrite, field)
    # An empty container that the record makes immutable can be shared.
    empty = _EMPTY.get(getattr(field.factory, "__name__", ""))
    if empty and freezes:
        return annotation, empty
    return annotation, f"{need('extgen', 'Factory')}({factory_text(rewrite, field)})"


def _is_constructors(field: Field) -> bool:
    """A converter's default is what it takes, not what it gives."""
    return field.converts or field.factory_takes_self


def keeps_default(rewrite: Rewrite, field: Field) -> bool:
    """Whether the field's line has a default."""
    found = default_text(rewrite, field) or factory_text(rewrite, field)
    return found is not None and not _is_constructors(field)


def default_text(rewrite: Rewrite, field: Field) -> str | None:
    """The field's default, if it has one that can be written."""
    value = field.default
    if value is MISSING:
        return None
    text = rewrite.text(field, field.written.default) or rewrite.spelled(value)
    # A field would give a number NumPy's dtype, and not TensorFlow's.
    is_tensor = framework_of_tensor(field.annotation) == "tensorflow"
    if is_tensor and type(value) in PLAIN and rewrite.holding(field) is Holding.CHECKED:
        return f"{rewrite.editor.need('tensorflow')}.constant({text})"
    return text


def factory_text(rewrite: Rewrite, field: Field) -> str | None:
    """The function that makes the field's default, if it has one that can be written."""
    factory = field.factory
    return factory and (
        rewrite.text(field, field.written.factory) or rewrite.spelled(factory)
    )


def can_freeze(field: Field, records: list[type]) -> bool:
    """Whether it declares containers of checked types, and they need not stay as they are."""
    kinds = mentioned(field.annotation)
    containers = [kind for kind in kinds if kind in (*SEQUENCES, *MAPPINGS)]
    others = [
        kind for kind in kinds if kind not in (*containers, tuple, typing.Literal)
    ]
    written = [
        e for e in ast.walk(field.written.annotation or ast.Pass()) if _kind(field, e)
    ]
    return (
        0 < len(containers) <= len(written)  # none is hidden in an alias or in quotes
        and all(is_scalar(k) or is_array_class(k) or k in records for k in others)
        and not (field.is_leaf or is_tree(field.annotation))
        and not _is_used_as_it_is(field)
    )


def _frozen_type(rewrite: Rewrite, field: Field) -> str:
    """The annotation of a field that `can_freeze`."""

    class Freezer(ast.NodeTransformer):
        def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
            kind = _kind(field, node)
            self.generic_visit(node)
            if kind in SEQUENCES:
                items = ast.Tuple([node.slice, ast.Constant(...)])
                return ast.Subscript(ast.Name("tuple"), items)
            if kind in MAPPINGS:
                node.value = ast.Name(rewrite.editor.need("collections.abc", "Mapping"))
            return node

    written = field.written.annotation
    assert written is not None
    return ast.unparse(Freezer().visit(ast.parse(ast.unparse(written))))


def _kind(field: Field, node: ast.AST) -> type | None:
    """The container that a subscript is of."""
    value = field.source.value_of(node.value) if type(node) is ast.Subscript else None
    kind: type | None = typing.get_origin(value) or value
    return kind if kind in (*SEQUENCES, *MAPPINGS) else None


def _is_used_as_it_is(field: Field) -> bool:
    """Whether its module changes it in place, or uses it as only a list or a dict can be."""
    for node in ast.walk(field.source.tree):
        parts = list(ast.iter_child_nodes(node))
        if any(
            isinstance(e, ast.Attribute) and e.attr == field.name for e in parts
        ) and (
            last_name(node) in _CHANGERS
            or last_name(getattr(node, "func", node)) == "isinstance"
            or isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
            or any(isinstance(each, ast.List | ast.ListComp) for each in parts)
        ):
            return True
    return False
