"""Writes one stub class."""

import functools
from collections.abc import Iterator

import libcst as cst

from extgen.codegen.parse.excerpts import code_of
from extgen.codegen.stubgen.carrying import carry, library_name
from extgen.codegen.stubgen.constructor import needs_constructor, write_constructor
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.field_lines import (
    has_default,
    has_nameless_factory,
    write_fields,
)
from extgen.codegen.stubgen.layout import Layout, layout_of, members_of
from extgen.codegen.stubgen.live_classes import (
    has_base,
    lost_class_options,
)
from extgen.codegen.stubgen.members import (
    attached_members,
    tuple_methods,
    wanted_members,
    write_member,
)
from extgen.codegen.stubgen.pytrees import framework_of, has_own_flattening
from extgen.codegen.stubgen.references import name_of
from extgen.codegen.stubgen.stand_ins import stand_in_base, stand_in_constants
from extgen.codegen.stubgen.syntax import is_docstring
from extgen.codegen.stubgen.validation import write_validate
from extgen.introspect.owners import getmro
from extgen.introspect.source import getdoc

_MAKERS = {
    *("dataclasses.dataclass", "flax.dataclass", "chex.dataclass"),
    *("attr.attrs", "attr.define", "tensordict.tensorclass"),
    *("jax.register_dataclass", "jax.register_pytree_node_class"),
    *("jax.register_pytree_with_keys_class", "jax.register_static"),
}
_HARMLESS = {"typing.final", "functools.total_ordering"}


def add_class(draft: Draft, cls: type) -> None:
    """Convert one class, and add it to the draft."""
    layout = layout_of(draft, cls)
    stand_in = stand_in_base(draft, layout)
    if framework := framework_of(draft, cls):
        draft.frameworks.add(framework)
    _note_what_the_class_loses(draft, layout)
    attached = list(attached_members(draft, layout))
    arguments = ", ".join([*_bases(draft, layout, stand_in), *_options(layout)])
    header = cst.parse_statement(f"class {draft.class_name(cls)}({arguments}): ...")
    header = header.with_changes(decorators=list(_decorators(draft, layout)))
    if layout.node is not None:
        parameters = layout.node.type_parameters
        header = header.with_changes(
            leading_lines=layout.node.leading_lines,
            type_parameters=parameters and carry(draft, layout.source, parameters),
        )
    header = draft.marked(header)

    # Constants that stood before a field stay there, since its default may use them.
    members = wanted_members(draft, layout)
    fields = [each.line for each in layout.fields if each.field.owner is cls]
    last = max((layout.source.line(line) for line in fields), default=0)
    early = [
        member
        for member in members
        if not isinstance(member.node, cst.FunctionDef)
        and (member.owner is not cls or member.source.line(member.node) < last)
    ]
    body: list[cst.BaseStatement | None] = [_docstring(layout)]
    body += [write_member(draft, layout, member) for member in early]
    body += write_fields(draft, layout)
    body += stand_in_constants(draft, layout)
    if needs_constructor(draft, layout):
        body.append(draft.marked(write_constructor(draft, layout)))
    elif layout.renamed and not layout.method("__init__"):
        draft.lessons.parameters[cls] = layout.renamed
    if validate := write_validate(draft, layout):
        body.append(draft.marked(validate))
    late = [member for member in (*members, *attached) if member not in early]
    body += [write_member(draft, layout, member) for member in late]
    body += tuple_methods(draft, layout)
    if draft.has_unmarked_notes:
        body.append(draft.marked(cst.parse_statement("...")))

    block = cst.IndentedBlock([line for line in body if line is not None])
    if layout.node is not None and isinstance(layout.node.body, cst.IndentedBlock):
        block = layout.node.body.with_changes(body=block.body)
    draft.add(
        layout.source, layout.source.place_of(cls), header.with_changes(body=block)
    )
    draft.need_futures(layout.source.future_imports())


def _bases(draft: Draft, layout: Layout, stand_in: str | None) -> Iterator[str]:
    for base in layout.cls.__bases__:
        if base is layout.parent:
            yield from filter(None, [stand_in])
            yield draft.class_name(base) + _type_arguments(draft, layout, base)
        elif base in layout.mixins:
            if name := name_of(draft, layout.source, base):
                yield name + _type_arguments(draft, layout, base)
            else:
                _note(
                    draft,
                    layout,
                    f"loses its base {base.__name__}, which has no import",
                )
    if layout.parent is None:
        yield from filter(None, [stand_in])
        yield draft.need("extgen", "RecordStub")
    parameters = vars(layout.cls).get("__parameters__", ())
    if parameters and not vars(layout.cls).get("__type_params__"):
        names = [name_of(draft, layout.source, each) for each in parameters]
        if all(names):
            yield f"{draft.need('typing', 'Generic')}[{', '.join(map(str, names))}]"
        else:
            _note(draft, layout, "is no longer generic: a type variable has no import")


def _type_arguments(draft: Draft, layout: Layout, base: type) -> str:
    """The `[T]` that the class statement gives this base."""
    for each in layout.node.bases if layout.node else ():
        node = each.value
        if (
            isinstance(node, cst.Subscript)
            and layout.source.value_of(node.value) is base
        ):
            items = [code_of(carry(draft, layout.source, i.slice)) for i in node.slice]
            return f"[{', '.join(items)}]"
    return ""


def _options(layout: Layout) -> Iterator[str]:
    if isinstance(name := vars(layout.cls).get("__name__"), str):
        yield f"name={name!r}"
    stored = [each for each in layout.fields if each.field.stored]
    optional = [has_default(each) and not has_nameless_factory(each) for each in stored]
    by_keyword = bool(stored) and all(each.field.kw_only for each in stored)
    # With a custom `__init__`, this only lifts the rule that defaults come last.
    if by_keyword or optional != sorted(optional):
        yield "kw_only=True"


def _decorators(draft: Draft, layout: Layout) -> Iterator[cst.Decorator]:
    for each in layout.node.decorators if layout.node else ():
        node = each.decorator
        value = layout.source.value_of(
            node.func if isinstance(node, cst.Call) else node
        )
        if value is functools.partial and isinstance(node, cst.Call) and node.args:
            value = layout.source.value_of(node.args[0].value)
        value = getattr(value, "func", value)  # `attrs.frozen` is a partial
        called = library_name(value)
        if called in _HARMLESS:
            yield carry(draft, layout.source, each)
        elif called not in _MAKERS:
            _note(
                draft, layout, f"loses its decorator @{' '.join(code_of(node).split())}"
            )


def _docstring(layout: Layout) -> cst.BaseStatement | None:
    if layout.node is not None:
        first = layout.members[0].node
        return first if is_docstring(first) else None
    text = getdoc(layout.cls) if vars(layout.cls).get("__doc__") else None
    if not text or text.startswith(f"{layout.cls.__name__}("):  # made up by the library
        return None
    return cst.parse_statement(repr(text))


def _note_what_the_class_loses(draft: Draft, layout: Layout) -> None:
    cls = layout.cls
    for problem in lost_class_options(cls):
        draft.note(layout.source, layout.node, f"{cls.__name__}: {problem}")
    if layout.node is not None and layout.node.keywords:
        names = [code_of(each.keyword) for each in layout.node.keywords if each.keyword]
        if names != ["kw_only"]:
            _note(draft, layout, f"loses its class keywords: {', '.join(names)}")
    for base in layout.merged:
        if any(member.owner is base for member in layout.members):
            _note(
                draft,
                layout,
                f"no longer derives from {base.__name__}, whose members are copied "
                "in; check any super() call",
            )
    for name in ("__eq__", "__repr__"):
        if hidden := _base_overridden_by_the_library(draft, cls, name):
            _note(
                draft,
                layout,
                f"now inherits {hidden.__name__}.{name}, which its decorator replaced",
            )
    if has_base(cls, "BatchableExtensionType"):
        _note(
            draft,
            layout,
            "was batchable; give each tensor the Shape of one sample, and the class "
            "batchable=True",
        )
    if has_own_flattening(cls):
        _note(
            draft,
            layout,
            "had a flatten function of its own, and now every field is a leaf; mark "
            "those that were not as Static",
        )
    elif layout.leaves and layout.leaves != _leaves_in_order(draft, layout):
        _note(draft, layout, "has the same leaves in another order: that of its fields")


def _leaves_in_order(draft: Draft, layout: Layout) -> list[str]:
    """The leaves as the record will give them, with its parent's first."""
    names = [each.field.name for each in layout.in_stub_order]
    if layout.parent is not None:
        names[:0] = _leaves_in_order(draft, layout_of(draft, layout.parent))
    leaves = {each.field.name for each in layout.fields if each.field.is_leaf}
    return [name for name in dict.fromkeys(names) if name in leaves]


def _base_overridden_by_the_library(draft: Draft, cls: type, name: str) -> type | None:
    """The base with a hand-written method that a generated one hid in this class."""
    if name in vars(cls):
        for base in getmro(cls):
            if any(member.name == name for member in members_of(draft, base)):
                return None if base is cls else base
    return None


def _note(draft: Draft, layout: Layout, text: str) -> None:
    draft.note(layout.source, layout.node, f"{layout.cls.__name__} {text}")
