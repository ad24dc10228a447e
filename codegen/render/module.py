"""Renders a module: the stub, with each stub class replaced by a concrete one."""

import functools
import re
from collections.abc import Sequence

import jinja2
import libcst as cst

from extgen.codegen.model import StubClass, StubModule
from extgen.codegen.render.imports import (
    import_in,
    import_lines,
    split_import,
    words_in,
)
from extgen.codegen.render.naming import Namer, Scope
from extgen.codegen.render.user_code import code_of, single_statements, user_code
from extgen.codegen.render.views import ClassView, RecordView


@functools.cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("extgen.templates", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def render_module(module: StubModule, frameworks: Sequence[str]) -> str:
    """The module's source, not yet formatted."""
    namer = Namer(module)
    tree = cst.parse_module(_edited_text(module, namer))
    statements = list(single_statements(tree.body))
    pieces = []
    for position, statement in enumerate(statements):
        if position in module.classes:
            pieces.append(_render_class(module.classes[position], statement, namer))
        else:
            pieces.append("" if import_in(statement) else code_of(statement))
    for name, alias in namer.aliases.items():
        pieces[module.definitions[name][1]] += f"{alias} = {name}\n"

    used = words_in("".join(pieces))
    moved = []
    for position, statement in enumerate(statements):
        if import_in(statement):
            deferred = [
                alias for at, alias in module.deferred_imports if at == position
            ]
            pieces[position], waiting = split_import(statement, deferred, used)
            moved += waiting.splitlines()

    first = 1 if tree.get_docstring() is not None else 0
    end = first
    while import_in(statements[end]):
        end += 1
    has_future = any(
        "__future__" in each and "annotations" in each for each in pieces[first:end]
    )
    pieces.insert(end, _additions(namer, moved, frameworks))
    if module.postponed and not has_future:
        pieces.insert(first, "\nfrom __future__ import annotations\n\n")
    # Removing an import can leave a gap, which black would keep.
    end += 1 + (module.postponed and not has_future)
    pieces[first:end] = [re.sub(r"\n{3,}", "\n\n", "".join(pieces[first:end]))]
    return code_of(*tree.header) + "".join(pieces) + code_of(*tree.footer)


def _edited_text(module: StubModule, namer: Namer) -> str:
    scope = Scope(namer, line=0)
    pieces = []
    position = 0
    for edit in sorted(module.edits, key=lambda each: (each.start, each.end)):
        pieces += [module.text[position : edit.start], scope.code(edit.text)]
        position = edit.end
    text = "".join(pieces) + module.text[position:]
    return text if text.endswith("\n") else text + "\n"


def _render_class(cls: StubClass, statement: cst.BaseStatement, namer: Namer) -> str:
    assert isinstance(statement, cst.ClassDef)
    user = user_code(statement, cls.body, cls.spec)
    view = (RecordView if cls.kind == "record" else ClassView)(cls, user, namer)
    template = _templates().get_template(f"{cls.kind}.py.jinja")
    text = template.render(c=view, user=user, ref=view.ref, rt=view.ref.rt)
    constants = "".join(f"{each}\n" for each in namer.take_new_constants())
    return f"\n{constants}\n{text}" if constants else text


def _additions(namer: Namer, moved: list[str], frameworks: Sequence[str]) -> str:
    scope = Scope(namer, line=0)
    deferred = moved + import_lines(each for each in namer.imports if each.deferred)
    type_checking = scope("typing.TYPE_CHECKING") if deferred else ""
    calls = [f'{scope("extgen.enable")}("{name}")' for name in frameworks]
    return (
        _templates()
        .get_template("imports.py.jinja")
        .render(
            imports=import_lines(each for each in namer.imports if not each.deferred),
            type_checking=type_checking,
            deferred=deferred,
            calls=calls,
        )
    )
