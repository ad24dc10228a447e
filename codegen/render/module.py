"""Renders a module: the stub, with each stub class replaced by a concrete one."""

from collections.abc import Sequence

import libcst as cst

from extgen.codegen.model import StubClass, StubModule
from extgen.codegen.render.imports import (
    ImportLine,
    import_block,
    import_in,
    line_of,
    split_import,
    words_in,
)
from extgen.codegen.render.naming import Namer, Speller
from extgen.codegen.render.user_code import code_of, single_statements, user_code
from extgen.codegen.render.views import render_class

_POSTPONE = ImportLine("__future__", True, ("annotations",))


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
    _write_imports(statements, pieces, start, namer, frameworks)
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
    text = render_class(cls, user_code(statement, cls.body, cls.spec), namer)
    constants = "".join(f"{each}\n" for each in namer.take_new_constants())
    return f"\n{constants}\n{text}" if constants else text


def _line_after(imports: Sequence[cst.BaseStatement], module: StubModule) -> int:
    """A line of the stub by which the names that these import from modules are bound."""
    lines = [line for each in imports for line in split_import(each, (), ())[0]]
    names = {name for line in lines if line.is_from for name in line.names}
    return 1 + max((b.line for b in module.bindings if b.local in names), default=0)


def _is_block(statement: cst.BaseStatement, first_line: str) -> bool:
    """Whether the statement starts with that line, and is indented as the output is."""
    body = statement.body if isinstance(statement, cst.If) else None
    is_usual = isinstance(body, cst.IndentedBlock) and body.indent is None
    return is_usual and code_of(statement).lstrip("\n").startswith(first_line)


def _write_imports(
    statements: Sequence[cst.BaseStatement],
    pieces: list[str],
    start: int,
    namer: Namer,
    frameworks: Sequence[str],
) -> None:
    """Put the imports among the pieces. The stub's first, from `start`, take in ours."""
    module = namer.module
    imports = {at: each for at, each in enumerate(statements) if import_in(each)}
    end = next(at for at in range(start, len(statements)) if at not in imports)
    speller = Speller(namer, _line_after(statements[start:end], module))
    defers = module.deferred_imports or any(each.deferred for each in namer.imports)
    guard = f"if {speller('typing.TYPE_CHECKING')}:\n" if defers else ""
    calls = "".join(f'{speller("extgen.enable")}("{name}")\n' for name in frameworks)

    in_stub, in_imports = words_in(module.text), words_in(code_of(*imports.values()))
    # A name that the stub only imports is there for other modules, or for an effect.
    unused = in_imports.keys() - (in_stub - in_imports).keys()
    spent = (
        in_imports.keys() - unused - words_in("".join([guard, calls, *pieces])).keys()
    )

    first: list[ImportLine] = []
    deferred = [line_of(each) for each in namer.imports if each.deferred]
    for position, statement in imports.items():
        aliases = [alias for at, alias in module.deferred_imports if at == position]
        kept, moved = split_import(statement, aliases, spent)
        deferred += moved
        if position < end:
            first += kept
        elif moved or any(each in spent for each in words_in(code_of(statement))):
            pieces[position] = import_block(kept, [], ())
        else:
            pieces[position] = code_of(statement)

    added = [line_of(each) for each in namer.imports if not each.deferred]
    added += [_POSTPONE] if module.postponed else []
    head = import_block(first, added, namer.project_modules, unused)
    hidden = import_block([], deferred, namer.project_modules).splitlines(keepends=True)
    guarded = guard + "".join(f"    {line}" for line in hidden)
    if guard and _is_block(statements[end], guard):
        guarded += pieces[end].lstrip("\n").removeprefix(guard)
        pieces[end] = ""
    blocks = "\n".join(filter(None, [head, guarded, calls]))
    pieces[end] = "\n" * start + blocks + pieces[end]
