"""Changes a stub's imports of other stubs, and its uses of `RecordStub`, for the output."""

import ast
import re
from collections.abc import Iterator

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.model import RECORD, Edit, Symbol
from extgen.codegen.resolve.bindings import Bound
from extgen.codegen.resolve.module_finder import Module
from extgen.codegen.resolve.names import Place, external_name, import_target

_GENERATED_BASES = {
    "extgen.RecordStub": RECORD,
    "extgen.OptionsStub": Symbol("extgen.options", "Options"),
}


def stub_edits(stub: Module) -> list[Edit]:
    """Edits that leave the output with no reference to a stub."""
    source, place = stub.source, Place(stub)
    nodes = list(ast.walk(source.tree))
    bases = {
        id(base)
        for node in nodes
        if isinstance(node, ast.ClassDef)
        for base in node.bases
    }
    edits: list[Edit] = []
    dotted: set[str] = set()

    def is_stub(name: str, level: int = 0) -> bool:
        found = name.endswith("_stub") and stub.finder.find(stub, name, level)
        return bool(found and found.generated)

    for node in nodes:
        if isinstance(node, ast.ImportFrom) and is_stub(node.module or "", node.level):
            start, end = source.span(node)
            match = re.search(r"_stub(?=[\s\\]+import\b)", source.text[start:end])
            if match:
                edits.append(Edit(start + match.start(), start + match.end(), ()))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None)
            for alias in node.names:
                if is_stub(
                    f"{package}.{alias.name}" if package else alias.name,
                    getattr(node, "level", 0),
                ):
                    local = alias.asname or ("" if "." in alias.name else alias.name)
                    text = alias.name.removesuffix("_stub") + (
                        f" as {local}" if local else ""
                    )
                    edits.append(Edit(*source.span(alias), (text,)))
                    dotted |= set() if local else {alias.name}
    for node in nodes:
        if (
            isinstance(node, ast.Attribute)
            and node.attr.endswith("_stub")
            and ast.unparse(node) in dotted
        ):
            end = source.span(node)[1]
            edits.append(Edit(end - len("_stub"), end, ()))
        elif isinstance(node, ast.Name | ast.Attribute) and id(node) not in bases:
            word = node.id if isinstance(node, ast.Name) else node.attr
            if word.endswith("Stub") and (
                base := _GENERATED_BASES.get(external_name(node, place))
            ):
                edits.append(Edit(*source.span(node), (base,)))
    return edits


def smuggled_classes(stub: Module) -> Iterator[Diagnostic]:
    """A stub's classes that arrive through a plain module, whose imports stay as written."""
    for bound in [b for each in stub.bindings.values() for b in each if b.alias]:
        try:
            found = _unredirected_import(stub, bound, bound.name, set())
            if found is None or import_target(stub, bound).cls is None:
                continue
        except BuildError:  # reported if a field needs it
            continue
        module, statement = found
        generated = (statement.module or "").removesuffix("_stub")
        yield module.source.diagnostic(
            statement,
            f"{stub.path.name} gets `{bound.name}` from here, but this is the stub's "
            "class, not the generated one",
            f"import from {'.' * statement.level}{generated}",
        )


def _unredirected_import(
    module: Module, bound: Bound, name: str, seen: set[Bound]
) -> tuple[Module, ast.ImportFrom] | None:
    statement = bound.statement
    if (
        not isinstance(statement, ast.ImportFrom)
        or bound.alias is None
        or bound in seen
    ):
        return None
    seen.add(bound)
    name = name if bound.name == "*" else bound.alias.name
    source = module.finder.find(module, statement.module or "", statement.level)
    if source is None or name == "*":
        return None
    names_stub = source.generated and (statement.module or "").endswith("_stub")
    if names_stub and not module.generated and name in source.bindings:
        return module, statement
    for onward in source.bindings.get(name) or source.bindings.get("*", []):
        if found := _unredirected_import(source, onward, name, seen):
            return found
    return None
