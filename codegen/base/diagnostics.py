"""Errors in a user's files, as values that a run collects and reports together."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Diagnostic:
    """One mistake: where it is, what is wrong and what to do about it."""

    path: Path
    line: int  # from 1
    column: int  # from 1, in characters
    message: str
    fix: str
    source_line: str = ""


class BuildError(Exception):
    """Abandons one piece of work; whoever catches it keeps the diagnostics."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics


class CommandError(Exception):
    """Ends a command, for a mistake that has no place in a file."""
