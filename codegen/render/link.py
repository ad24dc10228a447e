"""The statements that tie a module to its stub: one checks it, and others lead there."""

import ast
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from extgen.codegen.model import quote
from extgen.codegen.parse.meaning import (
    Function,
    copies,
    definition_hash,
    first_line,
    functions_in,
    meaning_hash,
)
from extgen.codegen.parse.source_file import SourceFile
from extgen.codegen.render.layout import lay_out
from extgen.codegen.render.naming import Namer, Speller
from extgen.codegen.resolve.module_finder import Module
from extgen.runtime.base.stub_link import text_hash


class Link:
    """What one module says about its stub. `runtime/base/stub_link.py` is the other end."""

    def __init__(self, stub: Module, namer: Namer) -> None:
        self._path = stub.path
        self._tree = stub.source.tree
        self._name = namer.fresh("_stub")
        self._hints: list[str] = []
        borrowed = defaultdict(list)
        for symbol in {each for cls in namer.module.classes for each in cls.borrowed}:
            if symbol.home != stub.home and (other := stub.finder.home_of(symbol)):
                borrowed[other].append(symbol.name)
        sources, reads = stub.finder.sources, []
        for other, names in borrowed.items():
            path = Path(os.path.relpath(other.path, stub.path.parent)).as_posix()
            hashes = {name: definition_hash(other.source.tree, name) for name in names}
            # A name that the file lacks has no hash, so any definition is a change.
            meanings = [f'{quote(n)}: "{h or ""}"' for n, h in sorted(hashes.items())]
            self._hints.append(f'("{text_hash(sources.read(other.path))}", ')
            reads.append(f"{quote(path)}: {self._hints[-1]}{{{', '.join(meanings)}}})")
        speller = Speller(namer, line=0)
        arguments = [
            f"{speller('globals')}()",
            f'text="{text_hash(sources.read(stub.path))}"',
            f'meaning="{meaning_hash([self._tree])}"',
            *([f"reads={{{', '.join(sorted(reads))}}}"] if reads else []),
        ]
        self.statement = f"{self._name} = {speller.rt}.Stub({', '.join(arguments)})"

    def without_hints(self, draft: str) -> str:
        """The draft less the hashes of other files' text, which only save time.

        Otherwise any edit to such a file would make this module stale.
        """
        for hint in self._hints:
            draft = draft.replace(hint, "")
        return draft

    def with_locations(self, code: str, width: int) -> str:
        """The module with the calls that give the user's functions the stub's lines.

        One ends the module, and one precedes each statement that may run such a function.
        """
        if next(functions_in(self._tree), None) is None:
            return code
        tree = SourceFile(self._path, code).tree
        waiting = [c for c in copies(self._tree, tree) if c.can_pass_for_the_stubs]
        owners = {name.partition(".")[0] for name, _ in functions_in(self._tree)}
        owners.add("__name__")  # what is under `if __name__ == ...` may run anything
        linked = code.count("\n", 0, code.index(f"\n{self._name} = ")) + 2
        ends = [
            before.end_lineno or 0
            for before, after in zip(tree.body, tree.body[1:], strict=False)
            if before.lineno >= linked and not owners.isdisjoint(_run_by(after))
        ]
        lines = code.split("\n")
        added = 0
        for end in [*ends, len(lines) - 1]:
            by_name = defaultdict(list)
            for copy in [each for each in waiting if each.in_module.lineno <= end]:
                waiting.remove(copy)
                pair = (
                    f"{first_line(copy.in_module) + added}: {first_line(copy.in_stub)}"
                )
                by_name[copy.qualified_name.partition(".")[0]].append(pair)
            if by_name:
                given = [f"{n}={{{', '.join(each)}}}" for n, each in by_name.items()]
                line = end + added + 3  # after two blank ones
                call = f"{self._name}.locate(lambda: {line}, {', '.join(given)})"
                call = lay_out(call, width).replace(
                    f"(\n    lambda: {line},", f"(\n    lambda: {line + 1},"
                )
                new = f"\n\n{call}".split("\n")[:-1]
                lines[end + added : end + added] = new
                added += len(new)
        return "\n".join(lines)


def _run_by(node: ast.AST) -> Iterator[str]:
    """The names that a statement calls, or hands to a call, while the module loads."""
    called = list(getattr(node, "decorator_list", ()))
    if isinstance(node, ast.Call):
        called = [node.func, *node.args, *[each.value for each in node.keywords]]
    elif isinstance(node, ast.Compare):
        called = [node.left]
    for each in called:
        while isinstance(each, ast.Attribute | ast.Subscript):
            each = each.value
        if isinstance(each, ast.Name):
            yield each.id
    is_function = isinstance(node, Function)
    for child in ast.iter_child_nodes(node):
        if not (is_function and isinstance(child, ast.stmt)):
            yield from _run_by(child)
