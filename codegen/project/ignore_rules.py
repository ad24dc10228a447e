"""Patterns in the syntax of `.gitignore`, each set tied to the folder it speaks from."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_LINE = re.compile(r"(!?)((?:\\.|[^\\])*?)(/?) *", re.DOTALL)


class IgnoreRules:
    """The patterns of one `.gitignore`, or of one `exclude` setting."""

    def __init__(self, folder: Path, patterns: Iterable[str]) -> None:
        self._folder = folder
        self._prefix = os.path.join(folder, "")
        self._patterns = list(patterns)
        self._for_files = _spec_of(self._patterns, is_folder=False)
        self._for_folders = _spec_of(self._patterns, is_folder=True)

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True to ignore an entry, False if a `!` pattern keeps it, else None.

        The folders above the entry have no say.
        """
        if not path.startswith(self._prefix):
            return None
        spec = self._for_folders if is_folder else self._for_files
        return spec.check_file(_marked(path[len(self._prefix) :])).include

    def covers(self, path: Path, is_folder: bool) -> bool:
        """Whether these rules ignore an entry or a folder above it."""
        above = (self.verdict(str(folder), True) for folder in path.parents)
        return self.verdict(str(path), is_folder) or any(above)

    def sparing(self, folder: Path) -> "IgnoreRules":
        """These rules without the patterns that cover a folder which the user named."""

        def covered_by(*patterns: str) -> bool:
            # `name/**` leaves out the folder itself, but means the same to the user.
            whole = (re.sub(r"^/?([^!].*)/\*\*$", r"/\1/", each) for each in patterns)
            return IgnoreRules(self._folder, whole).covers(folder, True)

        if folder == self._folder or not covered_by(*self._patterns):
            return self
        kept = (pattern for pattern in self._patterns if not covered_by(pattern))
        return IgnoreRules(self._folder, kept)


def _spec_of(patterns: list[str], is_folder: bool) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    lines = []
    for pattern in patterns:
        if pattern.startswith("#") or not (parts := _LINE.fullmatch(pattern)):
            continue
        negation, body, only_folders = parts.groups()
        if body.strip("/") and (is_folder or not only_folders):
            body = "/" + body.removeprefix("/") if "/" in body else "/**/" + body
            lines.append(_marked(negation + body + "/*" * body.endswith("/**")))
    try:
        return GitIgnoreSpec.from_lines(lines)
    except Exception:  # git passes over a line that it cannot parse
        return GitIgnoreSpec.from_lines(filter(is_valid_pattern, lines))


def _marked(text: str) -> str:
    """A pattern or a path, in a form that has pathspec match as git does.

    git matches bytes, and one entry at a time. Without the same mark at the end of
    both, pathspec would let a pattern match all that is below an entry too.
    """
    return text.encode("utf-8", "surrogateescape").decode("latin-1") + "\x01"


def gitignore_rules(folder: Path) -> tuple[IgnoreRules, ...]:
    """The rules that git reads in a folder, the weakest first."""
    rules = []
    for name in (".git/info/exclude", ".gitignore"):
        try:
            text = (folder / name).read_text("utf-8-sig", "surrogateescape")
        except OSError:
            continue
        rules.append(IgnoreRules(folder, text.split("\n")))
    return tuple(rules)


def is_valid_pattern(pattern: str) -> bool:
    """Whether a line of a `.gitignore` can be parsed."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([pattern])
    except Exception:  # its own error or its regex engine's, depending on the version
        return False
    return True
