"""Turns a module's text into its stub's by the least edits, so that all else stays as written."""

import ast
from collections.abc import Iterator, Sequence

from extgen.codegen.stubgen import bases
from extgen.codegen.stubgen.constructor import write_constructor
from extgen.codegen.stubgen.field_lines import edit_field, field_line, keeps_default
from extgen.codegen.stubgen.holding import Holding
from extgen.codegen.stubgen.live_annotations import (
    framework_of_tensor,
    is_array_class,
    is_numpy_scalar,
    kinds_of,
)
from extgen.codegen.stubgen.live_classes import (
    Kind,
    holder_of,
    is_library_base,
    kind_of,
)
from extgen.codegen.stubgen.live_fields import contents
from extgen.codegen.stubgen.members import edit_member, edit_references, is_needless
from extgen.codegen.stubgen.module_source import head_of, last_name, methods_of
from extgen.codegen.stubgen.obstacles import HARMLESS
from extgen.codegen.stubgen.rewrite import Rewrite
from extgen.codegen.stubgen.survey import Layout
from extgen.codegen.stubgen.validation import write_validate


def stub_text(rewrites: Sequence[Rewrite]) -> str:
    """The text of a module with these classes converted. They share its editor."""
    rewrites = sorted(rewrites, key=lambda each: each.statement.lineno)
    editor = rewrites[0].editor
    for each in rewrites:
        _convert(each)
    frameworks = sorted({name for e in rewrites for name in e.layout.tree.frameworks})
    calls = [f'{editor.need("extgen")}.enable("{name}")' for name in frameworks]
    editor.add_imports(rewrites[0].statement, calls)
    return editor.result()


def _convert(rewrite: Rewrite) -> None:
    editor, layout, node = rewrite.editor, rewrite.layout, rewrite.layout.node
    for each in layout.registrations:
        editor.remove_lines(each)
    arguments = ", ".join([*_bases(rewrite), *_options(rewrite)])
    fields = [field_line(rewrite, each) for each in rewrite.borrowed]
    indent = editor.body_indent(node) if node else "    "
    methods = [write_constructor(rewrite, indent), write_validate(rewrite, indent)]
    methods.append([*_borrowed_members(rewrite)])
    added = [line for lines in methods if lines for line in ("", *lines)]
    if node is None:
        body = "".join(f"\n{e and indent + e}" for e in fields + added or ["..."])
        name = layout.cls.__qualname__
        editor.replace(rewrite.statement, f"class {name}({arguments}):{body}")
        return
    for decorator, called in layout.decorators.items():
        if called not in HARMLESS:
            editor.remove_lines(decorator)
    parameters = ", ".join(map(ast.unparse, getattr(node, "type_params", ())))
    name = f"{node.name}[{parameters}]" if parameters else node.name
    editor.replace_header(node, f"class {name}({arguments}):")
    editor.at_start(node, fields)
    lines = {each.written.line: each for each in layout.own_fields if each.stored}
    needless = [each for each in node.body if is_needless(rewrite, each)]
    for each in node.body:
        if each in needless:
            editor.remove(each, len(needless) == len(node.body) and not fields)
        elif each in lines:
            edit_field(rewrite, lines[each])
        else:
            edit_member(rewrite, each)
    editor.after(node.body[-1], indent, added)
    edit_references(rewrite, node)


def _written_bases(layout: Layout) -> dict[type, ast.expr]:
    """The class statement's bases that are classes, or subscripts of them."""
    written = layout.node.bases if layout.node else []
    values = [layout.source.value_of(head_of(each)) for each in written]
    values = [getattr(each, "__origin__", each) for each in values]
    return dict(zip(values, written, strict=True))


def _bases(rewrite: Rewrite) -> Iterator[str]:
    layout, editor, parent = rewrite.layout, rewrite.editor, rewrite.parent
    displaced = bases.displaced_bases(layout.cls, parent)
    kept, last = list[str](), list[str]()
    for value, node in _written_bases(layout).items():
        text = layout.source.segment(node)
        if value is parent or last or last_name(head_of(node)) == "Generic":
            last.append(text)
        elif not (
            isinstance(node, ast.Call)
            or getattr(value, "__name__", "") == "NamedTuple"
            or value in displaced
            or (isinstance(value, type) and is_library_base(value))
        ):
            kept.append(text)
    yield from kept
    yield from filter(None, [bases.stand_in(editor, layout, parent)])
    if _needs_a_hash(rewrite, layout.cls) and not _needs_a_hash(rewrite, parent):
        yield editor.need("extgen.mixins", "HashedByValue")
    if parent is None:
        yield editor.need("extgen", "RecordStub")
    yield from last


def _options(rewrite: Rewrite) -> Iterator[str]:
    layout, parent = rewrite.layout, rewrite.parent
    for each in layout.node.keywords if layout.node else ():
        if last_name(each.value) == "ABCMeta":
            yield ast.unparse(each)
    if layout.is_by_key and not (parent and rewrite.survey.layout(parent).is_by_key):
        yield "by_key=True"
    if (kw_only := _is_kw_only(rewrite, layout.cls)) != _is_kw_only(rewrite, parent):
        yield f"kw_only={kw_only}"


def _is_kw_only(rewrite: Rewrite, cls: type | None) -> bool:
    """The option's value in a class's stub, which a child inherits."""
    if cls is None:
        return False
    layout = rewrite.survey.layout(cls)
    stored = [each for each in layout.fields if each.stored]
    optional = [keeps_default(rewrite, e) for e in stored if not e.kw_only]
    if optional != sorted(optional):  # this lifts the rule that defaults come last
        return True
    own = [each.kw_only for each in layout.own_fields if each.stored]
    return any(own) if own else _is_kw_only(rewrite, rewrite.survey.parent(cls))


def _needs_a_hash(rewrite: Rewrite, cls: type | None) -> bool:
    """Whether instances had a hash, which their record would lack."""
    if cls is None or cls.__hash__ is None:
        return False
    if "__hash__" in methods_of(holder_of("__hash__", cls)):
        return False
    fields = rewrite.survey.layout(cls).fields
    for kinds in (kinds_of(each.annotation) for each in fields):
        is_array = all(is_array_class(k) or is_numpy_scalar(k) for k in kinds)
        if is_array and "torch" not in map(framework_of_tensor, kinds):
            return False  # only PyTorch's arrays have a hash
    if kind_of(cls) in (Kind.NAMED_TUPLE, Kind.EXTENSION_TYPE):
        return False
    kinds = contents(cls)
    inner = [rewrite.survey.layout(k) for k in kinds if k in rewrite.survey.records]
    held = [*fields, *(each for layout in inner for each in layout.fields)]
    holdings = [rewrite.holding(each) for each in held if each.stored]
    return Holding.DYNAMIC in holdings or any(map(is_array_class, kinds))


def _borrowed_members(rewrite: Rewrite) -> Iterator[str]:
    """Lines that give the class the members of the bases that it loses."""
    layout, need = rewrite.layout, rewrite.editor.need
    written = _written_bases(layout)
    for base in bases.displaced_bases(layout.cls, rewrite.parent):
        if base in written:
            fix = ", or convert both with --in-place" * bool(kind_of(base))
            text = f"it no longer derives from {base.__name__}; check any super() call{fix}"
            rewrite.note(None, text)
            owner = layout.source.segment(head_of(written[base]))
            for name in bases.members_to_borrow(layout, base, rewrite.parent):
                member = f'{need("inspect", "getattr_static")}({owner}, "{name}")'
                yield f"{name}: {need('typing', 'ClassVar')} = {member}"
