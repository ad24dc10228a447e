"""Patterns in the syntax of `.gitignore`, each set tied to the folder it speaks from."""

import os
from collections.abc import Iterable
from pathlib import Path


class IgnoreRules:
    """The patterns of one `.gitignore`, or of one `exclude` setting."""

    def __init__(self, folder: Path, patterns: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        self._prefix = os.path.join(folder, "")
        self._patterns = list(patterns)
        try:
            self._spec = GitIgnoreSpec.from_lines(self._patterns)
        except Exception:  # git passes over a line that it cannot parse
            self._patterns = list(filter(is_valid_pattern, self._patterns))
            self._spec = GitIgnoreSpec.from_lines(self._patterns)

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True to ignore a path, False if a `!` pattern keeps it, else None."""
        if not path.startswith(self._prefix):
            return None
        relative = path[len(self._prefix) :] + ("/" if is_folder else "")
        return self._spec.check_file(relative).include

    def sparing(self, folder: Path) -> "IgnoreRules":
        """These rules without the patterns that cover a folder which the user named."""
        if not self.verdict(str(folder), True):
            return self
        base = Path(self._prefix)
        return IgnoreRules(
            base,
            (
                pattern
                for pattern in self._patterns
                if not IgnoreRules(base, [pattern]).verdict(str(folder), True)
            ),
        )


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
