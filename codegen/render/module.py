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
from extgen.codegen.render.naming import Namer, Speller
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

    start = 1 if tree.get_docstring() is not None else 0
    end = start
    while import_in(statements[end]):
        end += 1
    additions = _rewrite_imports(statements, pieces, end, namer, frameworks)
    head = "".join(pieces[start:end])
    if module.postponed and not re.search(
        r"from __future__ import.*annotations", head, re.S
    ):
        head = "\nfrom __future__ import annotations\n\n" + head
    # Removing an import can leave a gap, which black would keep.
    pieces[start:end] = [re.sub(r"\n{3,}", "\n\n", head + additions)]
    return code_of(*tree.header) + "".join(pieces) + code_of(*tree.footer)


def _edited_text(module: StubModule, namer: Namer) -> str:
    speller = Speller(namer, line=0)
    pieces = []
    position = 0
    for edit in sorted(module.edits, key=lambda each: (each.start, each.end)):
        pieces += [module.text[position : edit.start], speller.code(edit.text)]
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


def _rewrite_imports(
    statements: Sequence[cst.BaseStatement],
    pieces: list[str],
    head_end: int,
    namer: Namer,
    frameworks: Sequence[str],
) -> str:
    """Put the stub's imports among the pieces, and return the code that follows them."""
    speller, deferred_imports = Speller(namer, line=0), namer.module.deferred_imports
    deferred = import_lines(each for each in namer.imports if each.deferred)
    type_checking = (
        speller("typing.TYPE_CHECKING") if deferred or deferred_imports else ""
    )
    calls = [f'{speller("extgen.enable")}("{name}")' for name in frameworks]
    wanted = [each for each in namer.imports if not each.deferred]
    # A name that the stub only imports is there for other modules to import.
    in_stub = words_in(namer.module.text)
    used = {*words_in("".join(pieces)), *[n for n in in_stub if in_stub[n] == 1]}
    for position, statement in enumerate(statements):
        if import_in(statement):
            aliases = [alias for at, alias in deferred_imports if at == position]
            pieces[position], moved = split_import(
                statement, aliases, used, wanted if position < head_end else []
            )
            deferred += moved.splitlines()
    template = _templates().get_template("imports.py.jinja")
    return template.render(
        imports=import_lines(wanted),
        type_checking=type_checking,
        deferred=deferred,
        calls=calls,
    )
