"""Renders a module: the stub, with each stub class replaced by a concrete one."""

import re
from collections.abc import Sequence

from extgen.codegen.model import Passage, StubClass, StubImport, StubModule
from extgen.codegen.render.imports import (
    ImportLine,
    import_block,
    line_of,
    split_import,
    words_in,
)
from extgen.codegen.render.naming import Namer, Speller
from extgen.codegen.render.views import render_class

_POSTPONE = ImportLine("__future__", True, ("annotations",))


def render_module(module: StubModule, frameworks: Sequence[str]) -> str:
    """The module's source, not yet formatted."""
    namer = Namer(module)
    pieces = [_piece(each, namer) for each in module.statements]
    for name, alias in namer.aliases.items():
        line = module.definitions[name]
        position = sum(each.line <= line for each in module.statements) - 1
        pieces[position] += f"{alias} = {name}\n"

    first = module.statements[0]
    start = 1 if isinstance(first, Passage) and first.is_text else 0
    _write_imports(pieces, start, namer, frameworks)
    return module.header + "".join(pieces) + module.footer


def _piece(statement: StubClass | StubImport | Passage, namer: Namer) -> str:
    if isinstance(statement, Passage):
        return Speller(namer, line=0).code(statement.code)
    if isinstance(statement, StubImport):
        return ""  # until it is known what the rest needs
    text = render_class(statement, namer)
    constants = "".join(f"{each}\n" for each in namer.take_new_constants())
    return f"\n{constants}\n{text}" if constants else text


def _line_after(imports: Sequence[StubImport], module: StubModule) -> int:
    """A line of the stub by which the names that these import from modules are bound."""
    lines = [line for each in imports for line in split_import(each, ())[0]]
    names = {name for line in lines if line.is_from for name in line.names}
    return 1 + max((b.line for b in module.bindings if b.local in names), default=0)


def _is_block(piece: str, first_line: str) -> bool:
    """Whether the code starts with that line, and is indented as the output is."""
    return bool(re.match(rf"\n*{re.escape(first_line)}( *(#.*)?\n)*    [^\s#]", piece))


def _write_imports(
    pieces: list[str], start: int, namer: Namer, frameworks: Sequence[str]
) -> None:
    """Put the imports among the pieces. The stub's first, from `start`, take in ours."""
    module = namer.module
    imports = {
        at: each
        for at, each in enumerate(module.statements)
        if isinstance(each, StubImport)
    }
    end = next(at for at in range(start, len(pieces)) if at not in imports)
    speller = Speller(
        namer, _line_after([imports[at] for at in range(start, end)], module)
    )
    defers = any(each.deferred for each in imports.values()) or any(
        each.deferred for each in namer.imports
    )
    guard = f"if {speller('typing.TYPE_CHECKING')}:\n" if defers else ""
    calls = "".join(f'{speller("extgen.enable")}("{name}")\n' for name in frameworks)

    in_stub = words_in(module.text)
    in_imports = words_in("".join(each.code for each in imports.values()))
    # A name that the stub only imports is there for other modules, or for an effect.
    unused = in_imports.keys() - (in_stub - in_imports).keys()
    spent = (
        in_imports.keys() - unused - words_in("".join([guard, calls, *pieces])).keys()
    )

    first: list[ImportLine] = []
    deferred = [line_of(each) for each in namer.imports if each.deferred]
    for position, statement in imports.items():
        kept, moved = split_import(statement, spent)
        deferred += moved
        if position < end:
            first += kept
        elif moved or any(each in spent for each in words_in(statement.code)):
            pieces[position] = import_block(kept, [], ())
        else:
            pieces[position] = statement.code

    added = [line_of(each) for each in namer.imports if not each.deferred]
    added += [_POSTPONE] if module.postponed else []
    head = import_block(first, added, namer.project_modules, unused)
    hidden = import_block([], deferred, namer.project_modules).splitlines(keepends=True)
    guarded = guard + "".join(f"    {line}" for line in hidden)
    if guard and _is_block(pieces[end], guard):
        guarded += pieces[end].lstrip("\n").removeprefix(guard)
        pieces[end] = ""
    blocks = "\n".join(filter(None, [head, guarded, calls]))
    pieces[end] = "\n" * start + blocks + pieces[end]
