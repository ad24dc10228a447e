"""Renders a module: the stub, with each stub class replaced by a concrete one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from extgen.codegen.model import Passage, StubClass, StubImport
from extgen.codegen.render.imports import (
    ImportLine,
    import_block,
    line_of,
    split_import,
    words_in,
)
from extgen.codegen.render.layout import verbatim
from extgen.codegen.render.naming import Namer, Speller
from extgen.codegen.render.views import render_class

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


def _is_block(piece: str, first_line: str) -> bool:
    """Whether the code starts with that line, and is indented as the output is."""
    return bool(
        re.match(rf"\r*{re.escape(first_line)}\r( *(#[^\r]*)?\r)*    [^\s#]", piece)
    )


def _home_of_our_imports(statements: Sequence[object], start: int) -> range:
    """The run of the stub's imports that takes in ours.

    Ours load NumPy, so they wait, as the stub's do, for code that sets up the process.
    """
    for at, each in enumerate(
        takewhile(lambda s: type(s) is not StubClass, statements)
    ):
        if isinstance(each, StubImport) and not split_import(each, ())[0].is_standard:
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
    imports = {
        at: each for at, each in enumerate(statements) if isinstance(each, StubImport)
    }
    top = int(isinstance(statements[0], Passage) and statements[0].is_text)
    home = _home_of_our_imports(statements, top)
    end = home.stop
    speller = Speller(namer, statements[end].line + bool(home))
    defers = any(each.deferred for each in imports.values()) or any(
        each.deferred for each in namer.imports
    )
    guard = f"if {speller('typing.TYPE_CHECKING')}:" if defers else ""
    calls = [link, *[f'{speller("extgen.enable")}("{name}")' for name in frameworks]]

    in_imports = words_in("".join(each.code for each in imports.values()))
    # A name that the stub only imports is there for other modules.
    used = (words_in(module.text) - in_imports).keys()
    spent = used - words_in(" ".join([guard, *calls, *pieces])).keys()

    first: list[ImportLine] = []
    deferred = [line_of(each) for each in namer.imports if each.deferred]
    for at, statement in imports.items():
        kept, moved = split_import(statement, spent)
        deferred += moved
        if at not in home:
            pieces[at] = kept.code
        else:  # the block's own blank line comes before all that is added to it
            above = (
                kept.above[1:] if not first and kept.above[:1] == ("",) else kept.above
            )
            first.append(replace(kept, above=above))

    added = [line_of(each) for each in namer.imports if not each.deferred]
    blocks = [import_block(first, added).strip("\n") + "\n"]
    hidden = import_block([], deferred).split("\n")
    guarded = guard + "".join(f"\n    {line}" for line in hidden if line) + "\n"
    if guard and _is_block(pieces[end], guard):
        guarded += pieces[end].lstrip("\r").removeprefix(f"{guard}\r")
        pieces[end] = ""
    blocks += [guarded] if guard else []
    blocks.append("".join(f"{each}\n" for each in calls if each))
    rest = pieces[end]
    if isinstance(statements[end], StubClass) and not re.match(
        r"\s*(class |@|#)", rest
    ):
        rest = rest.lstrip("\n")  # our constants
    elif rest:
        rest = _after_blank_lines(
            rest, 2 if re.search(r"[\r\n](class|def) ", rest) else 1
        )
    pieces[end] = "\n" * bool(home.start) + "\n".join(blocks) + rest
    futures = [each.aliases for each in imports.values() if each.source == "__future__"]
    if module.postponed and not any(("annotations", None) in each for each in futures):
        rest = _after_blank_lines(pieces[top], int(top == home.start and not home))
        pieces[top] = "\n" * top + f"from __future__ import annotations\n{rest}"
