"""Tells a stub that was emptied on purpose from one whose base went missing.

Either declares no stub class, but only the first should lose its module.
"""

import ast
import warnings
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.parse.sources import Sources

_GENERATED_MEMBERS = {"Spec", "_options_"}


def lost_classes(stub: Path, module: Path) -> list[Diagnostic]:
    """An error for each generated class that the stub still derives from something."""
    try:
        source = Sources().parse(stub)
        with warnings.catch_warnings(action="ignore"):  # such as a user's "\d"
            old = ast.parse(module.read_bytes())
    except (BuildError, OSError, SyntaxError, RecursionError):
        return []
    generated = {
        node.name
        for node in old.body
        if isinstance(node, ast.ClassDef)
        and any(getattr(each, "name", None) in _GENERATED_MEMBERS for each in node.body)
    }
    return [
        source.diagnostic(
            node.bases[0],
            f"{node.name} no longer derives from a stub class",
            f"check its base and where that is imported from, or delete {module.name}",
        )
        for node in source.tree.body
        if isinstance(node, ast.ClassDef) and node.bases and node.name in generated
    ]
