"""Renders a module: the stub, with each stub class replaced by a concrete one."""

import re
from collections.abc import Sequence
from itertools import takewhile

from extgen.codegen.model import Passage, StubClass, StubImport
from extgen.codegen.render.imports import (
    hidden_imports,
    import_block,
    line_of,
    what_stays,
)
from extgen.codegen.render.layout import verbatim
from extgen.codegen.render.naming import Namer, Speller
from extgen.codegen.render.views import render_class
from extgen.codegen.resolve.bindings import words_in

_BLANK_LINES = re.compile(r"\A[ \t\f\r\n]*[\r\n]")


def render_module(namer: Namer, frameworks: Sequence[str], link: str) -> str:
    """The module's draft, for `layout`. `link` is the statement that checks the stub."""
    module = namer.module
    pieces = [_piece(each, namer) for each in module.statements]
    for name, alias in namer.aliases.items():
        line = module.definitions[name]
        position = sum(each.line <= line for each in module.statements) - 1
        pieces[position] += f"{alias} = {name}\n"
    _write_imports(pieces, namer, frameworks, link)
    for at, each in enumerate(module.statements[:-1]):
        if isinstance(each, StubClass):
            pieces[at + 1] = _after_blank_lines(pieces[at + 1], 2)
    return _lines(module.header) + "".join(pieces) + _lines(module.footer)


def _lines(text: str) -> str:
    return verbatim(text) + "\n" if text else ""


def _after_blank_lines(piece: str, count: int) -> str:
    return "\n" * count + _BLANK_LINES.sub("", piece)


def _piece(statement: StubClass | StubImport | Passage, namer: Namer) -> str:
    if isinstance(statement, Passage):
        return _lines(Speller(namer, line=0).code(statement.code))
    if isinstance(statement, StubImport):
        return ""  # until it is known what the rest needs
    text = _after_blank_lines(render_class(statement, namer), 2)
    constants = "".join(f"{each}\n" for each in namer.take_new_constants())
    return f"\n{constants}{text}" if constants else text


def _home_of_our_imports(statements: Sequence[object], start: int) -> range:
    """The run of the stub's imports that takes in ours.

    Ours load NumPy, so they wait, as the stub's do, for code that sets up the process.
    """
    for at, each in enumerate(
        takewhile(lambda s: type(s) is not StubClass, statements)
    ):
        if isinstance(each, StubImport) and not what_stays(each, ()).is_standard:
            start = at
            while start and isinstance(statements[start - 1], StubImport):
                start -= 1
            break
    run = takewhile(lambda each: isinstance(each, StubImport), statements[start:])
    return range(start, start + len(list(run)))


def _write_imports(
    pieces: list[str], namer: Namer, frameworks: Sequence[str], link: str
) -> None:
    """Put the imports among the pieces, and what must run right after ours."""
    module, statements = namer.module, namer.module.statements
    imports = {at: s for at, s in enumerate(statements) if isinstance(s, StubImport)}
    top = int(isinstance(statements[0], Passage) and statements[0].is_text)
    home = _home_of_our_imports(statements, top)
    speller = Speller(namer, statements[home.stop].line + bool(home))
    calls = [link, *[f'{speller("extgen.enable")}("{name}")' for name in frameworks]]
    after = "".join(f"{each}\n" for each in calls if each)
    if hidden := hidden_imports(imports.values(), speller):
        after = f"\n{hidden}\n{after}"

    # A name that the stub only imports is there for other modules.
    used = words_in(module.text) - words_in("".join(s.code for s in imports.values()))
    spent = used.keys() - words_in(" ".join([after, *pieces])).keys()
    kept = {at: what_stays(each, spent) for at, each in imports.items()}
    for at in kept.keys() - home:
        pieces[at] = kept[at].code
    block = import_block(
        [kept[at] for at in home], map(line_of, namer.imports.values())
    )

    rest = pieces[home.stop]
    if isinstance(statements[home.stop], Passage):
        is_definition = re.search(r"[\r\n](class|def) ", rest)
        rest = _after_blank_lines(rest, 2 if is_definition else 1)
    pieces[home.stop] = "\n" * bool(home.start) + block.strip("\n") + f"\n{after}{rest}"
    futures = [each.aliases for each in imports.values() if each.source == "__future__"]
    if module.postponed and not any(("annotations", None) in each for each in futures):
        rest = _after_blank_lines(pieces[top], int(top == home.start and not home))
        pieces[top] = "\n" * top + f"from __future__ import annotations\n{rest}"
