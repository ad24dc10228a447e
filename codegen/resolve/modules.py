"""Resolves a whole stub."""

import ast
from collections.abc import Container, Iterator
from contextlib import suppress

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.model import (
    RECORD,
    Binding,
    Passage,
    StubClass,
    StubImport,
    StubModule,
)
from extgen.codegen.parse import outline
from extgen.codegen.resolve.bodies import declares_field
from extgen.codegen.resolve.carrying import carried, smuggled_classes
from extgen.codegen.resolve.changes import forward_references
from extgen.codegen.resolve.classes import ClassResolver
from extgen.codegen.resolve.headers import misplaced
from extgen.codegen.resolve.hierarchy import lineage, top_level_classes
from extgen.codegen.resolve.import_graph import import_edges, routes_back
from extgen.codegen.resolve.module_finder import Module
from extgen.codegen.resolve.names import Place, Target, import_target, imported


def resolve_stub(stub: Module) -> StubModule | None:
    """The stub's model, or None if it declares no stub class. Raises `BuildError`."""
    classes, problems = _classes(stub)
    problems += _misplaced_classes(stub)
    if not classes and not problems:
        return None
    problems += smuggled_classes(stub)
    if stub.path.suffix == ".pyi":
        problems += forward_references(stub)
    cyclic = routes_back(stub, lambda edge: True)
    edges = import_edges(stub)
    deferred = {e.bound.alias for e in edges if e.module in cyclic and e.can_wait}
    if cyclic:
        problems += _hard_cycle(stub)
    if problems:
        raise BuildError(*problems)

    syntax = outline.outline_of(stub.source)
    generated: dict[outline.Statement, StubClass] = {
        syntax.classes[name]: cls for name, cls in classes.items()
    }
    futures = [b.statement for b in stub.bindings.get("annotations", [])]
    postpones = any(getattr(each, "module", None) == "__future__" for each in futures)
    return StubModule(
        home=stub.home,
        text=stub.source.text,
        header=syntax.header,
        statements=tuple(
            generated.get(each) or _kept(each, stub, deferred)
            for each in syntax.statements
        ),
        footer=syntax.footer,
        bindings=tuple(_imports(stub, deferred)),
        definitions={
            name: each[-1].statement.lineno
            for name, each in stub.bindings.items()
            if each[-1].alias is None or each[-1].conditional
        },
        bound_names=frozenset(stub.bindings),
        cyclic_modules=frozenset(module.home for module in cyclic),
        postponed=postpones or bool(deferred) or stub.path.suffix == ".pyi",
    )


def _kept(
    statement: outline.Statement, stub: Module, deferred: Container[ast.alias | None]
) -> StubImport | Passage:
    code = carried(statement, stub)
    if not isinstance(statement, outline.Import):
        return Passage(statement.lineno, code, isinstance(statement, outline.Text))
    above = tuple(statement.above)
    text = "".join(map(str, code)).split("\n", len(above))[-1][:-1]
    node = ast.parse(text).body[0]  # which names generated modules in place of stubs
    assert isinstance(node, ast.Import | ast.ImportFrom)
    source = None
    if isinstance(node, ast.ImportFrom):
        source = "." * node.level + (node.module or "")
    aliases = tuple((each.name, each.asname) for each in node.names)
    written = zip(aliases, statement.meaning.names, strict=True)
    moved = tuple(each for each, alias in written if alias in deferred)
    comments = tuple(statement.comments)
    return StubImport(statement.lineno, above, text, comments, source, aliases, moved)


def _classes(stub: Module) -> tuple[dict[str, StubClass], list[Diagnostic]]:
    resolver = ClassResolver()
    classes: dict[str, StubClass] = {}
    problems: list[Diagnostic] = []
    names: dict[str, str] = {}
    for target in top_level_classes(stub):
        cls, bound = target.cls, target.bound
        assert cls is not None and bound is not None
        try:
            if not lineage(target).is_stub:
                _check_hand_written(target, cls)
            elif not bound.conditional:
                resolved = classes[cls.name] = resolver(target)
                name = resolved.registered_name
                if name is not None and names.setdefault(name, cls.name) != cls.name:
                    message = f"{cls.name} and {names[name]} are both named {name!r}"
                    raise target.place.error(cls, message, "give each its own `name=`")
        except BuildError as error:
            problems += error.diagnostics
    return classes, problems


def _check_hand_written(target: Target, cls: ast.ClassDef) -> None:
    has_fields = any(declares_field(each, target.place) for each in cls.body)
    if has_fields and RECORD in target.ancestors:
        message = f"{cls.name} has fields, but derives from Record"
        raise target.place.error(cls, message, "derive it from RecordStub")


def _misplaced_classes(stub: Module) -> Iterator[Diagnostic]:
    tree, place = stub.source.tree, Place(stub)
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and node not in tree.body:
            with suppress(BuildError):  # reported at that base
                if any(lineage(b).is_stub for b in map(place.find, node.bases) if b):
                    yield from misplaced(node, place).diagnostics


def _hard_cycle(stub: Module) -> list[Diagnostic]:
    routes = routes_back(stub, lambda edge: not edge.can_wait)
    if stub not in routes:
        return []
    edges = [routes[stub]]
    while edges[-1].module is not stub:
        edges.append(routes[edges[-1].module])
    files = [module.home.name for module in (stub, *[e.module for e in edges])]
    first = edges[0].bound
    message = f"these modules import each other: {' -> '.join(files)}"
    fix = f"use `{first.name}` only in annotations that no `@f.register` reads, import it inside the function that needs it, or merge the stubs"
    return [stub.source.diagnostic(first.statement, message, fix)]


def _imports(stub: Module, deferred: Container[ast.alias | None]) -> Iterator[Binding]:
    """The imported names that mean one thing throughout the module."""
    for name, candidates in stub.bindings.items():
        dotted = all(
            isinstance(b.statement, ast.Import) and b.alias and not b.alias.asname
            for b in candidates
        )
        if name == "*" or not (dotted or len(candidates) == 1):
            continue
        for bound in candidates:
            if bound.alias is None or (bound.conditional and not bound.typing_only):
                continue
            try:
                target = (
                    imported(stub, bound.alias.name)
                    if dotted
                    else import_target(stub, bound)
                )
            except BuildError:  # reported if a field needs it
                continue
            local = bound.alias.name if dotted else name
            if "." in local and target.module is not None and target.module.generated:
                local = local.removesuffix("_stub")
            hidden = bound.typing_only or bound.alias in deferred
            yield Binding(local, target.symbol, bound.statement.lineno, hidden)
