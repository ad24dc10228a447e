"""Carries the user's code into the output, which must have no reference to a stub."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.model import RECORD, Expression, Symbol
from extgen.codegen.parse.source_file import Excerpt
from extgen.codegen.resolve.module_finder import Module
from extgen.codegen.resolve.names import Place, import_target

_STUB_BEFORE_IMPORT = re.compile(r"_stub(?=[\s\\]+import\b)")
_GENERATED_BASES = {
    "extgen.RecordStub": RECORD,
    "extgen.OptionsStub": Symbol("extgen.options", "Options"),
}


class Edit(NamedTuple):
    """A change to the user's own code, between two offsets of the stub's text."""

    start: int
    end: int
    text: Expression


def carried(excerpt: Excerpt, module: Module, edits: Iterable[Edit] = ()) -> Expression:
    """The excerpt's code as the output has it, with those edits that are inside it."""
    start, end = excerpt.start, excerpt.end
    made = [each for each in edits if start <= each.start < end]
    for node in excerpt.nodes if "stub" in excerpt.code.lower() else ():
        made += _stub_edits(node, Place(module))
    return (excerpt.before, *edited(excerpt.file.text, start, end, made), excerpt.after)


def edited(text: str, start: int, end: int, edits: Iterable[Edit]) -> Expression:
    """A stretch of the text, with the edits made."""
    pieces: list[str | Symbol] = []
    for edit in sorted(edits, key=lambda each: each[:2]):
        pieces += [text[start : edit.start], *edit.text]
        start = edit.end
    return (*pieces, text[start:end])


def _is_stub(importer: Module, name: str, level: int = 0) -> bool:
    found = name.endswith("_stub") and importer.finder.find(importer, name, level)
    return bool(found and found.generated)


def _stub_edits(tree: ast.AST, place: Place) -> Iterator[Edit]:
    source, module = place.source, place.module
    bases: list[ast.expr] = []
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef():
                bases += node.bases
            case ast.ImportFrom(name) if _is_stub(module, name or "", node.level):
                if found := _STUB_BEFORE_IMPORT.search(source.text, *source.span(node)):
                    yield Edit(*found.span(), ())
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                package, level = getattr(node, "module", ""), getattr(node, "level", 0)
                for alias in aliases:
                    if _is_stub(
                        module, f"{package or ''}.{alias.name}".lstrip("."), level
                    ):
                        yield Edit(*source.span(alias), (_redirected(alias),))
            case ast.Attribute(_, word) if word.endswith("_stub"):
                name, whole = ast.unparse(node), _imported_whole(module.source.tree)
                if name in whole and _is_stub(module, name):
                    end = source.span(node)[1]
                    yield Edit(end - len("_stub"), end, ())
            case ast.Name(word) | ast.Attribute(_, word) if word.endswith("Stub"):
                base = _GENERATED_BASES.get(place.external(node))
                if base and node not in bases:
                    yield Edit(*source.span(node), (base,))


def _redirected(alias: ast.alias) -> str:
    """The import of a stub as that of its module, under the name that the code uses."""
    name = alias.name.removesuffix("_stub")
    return (
        name
        if "." in name and not alias.asname
        else f"{name} as {alias.asname or alias.name}"
    )


@lru_cache(maxsize=256)
def _imported_whole(tree: ast.Module) -> set[str]:
    """The modules that code reaches by their full names, after `import a.b`."""
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import)]
    return {alias.name for node in imports for alias in node.names if not alias.asname}


def smuggled_classes(stub: Module) -> Iterator[Diagnostic]:
    """A stub's classes that arrive through a plain module, whose imports stay as written."""
    for bound in stub.imports:
        try:
            target = bound.name != "*" and import_target(stub, bound)
        except BuildError:  # reported if a field needs it
            continue
        for step in target.route if target and target.cls else ():
            module, node = step.place.module, step.bound and step.bound.statement
            if isinstance(node, ast.ImportFrom):
                name = node.module or ""
                if _is_stub(module, name, node.level):
                    message = f"{stub.path.name} gets `{bound.name}` from here, but this is the stub's class, not the generated one"
                    fix = f"import from {'.' * node.level}{name.removesuffix('_stub')}"
                    yield module.source.diagnostic(node, message, fix)
