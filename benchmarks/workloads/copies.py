"""Source text with many copies of the `Step` class, for timing imports and builds."""

import ast
from collections.abc import Iterable
from pathlib import Path

STUB = Path(__file__).with_name("records_stub.py")


def copies_of_step(source: Path, names: Iterable[str]) -> str:
    """A module's imports and functions, then its `Step` under each of the names."""
    body = ast.parse(source.read_text(encoding="utf-8")).body
    kept = ast.Import | ast.ImportFrom | ast.FunctionDef
    parts = [ast.unparse(node) for node in body if isinstance(node, kept)]
    (step,) = [n for n in body if isinstance(n, ast.ClassDef) and n.name == "Step"]
    for name in names:
        step.name = name
        parts.append(ast.unparse(step))
    return "\n".join(parts) + "\n"
