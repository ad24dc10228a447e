"""What a search passes over: what `exclude` matches, and what git ignores.

git has the last word on files. The patterns of its ignore files are read here too, for
where it cannot be asked, for a folder that was named in spite of them, and for folders
that are empty so far.
"""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.project.git_files import comparable, git_files
from extgen.codegen.project.ignore_rules import IgnoreRules, gitignore_rules
from extgen.codegen.project.projects import Project, folders_upwards, is_repository


class Exclusions(NamedTuple):
    """The rules in force in a folder."""

    excludes: tuple[IgnoreRules, ...] = ()
    gitignores: tuple[IgnoreRules, ...] = ()
    seen_by_git: Collection[str] = ()
    is_spared: bool = False
    """Some of git's patterns were set aside, so its list may lack wanted files."""
    is_ignored: bool = False
    """The folder is searched only for what git tracks in it."""

    def ignore(self, path: str, is_folder: bool) -> bool:
        """Whether to pass over an entry of the folder."""
        if any(rules.verdict(path, is_folder) for rules in self.excludes):
            return True
        if self.seen_by_git:
            if comparable(path) in self.seen_by_git:
                return False
            holds_files = not is_folder or os.path.exists(f"{path}/.git")
            if self.is_ignored or (holds_files and not self.is_spared):
                return True
        return self._match_gitignores(path, is_folder)

    def _match_gitignores(self, path: str, is_folder: bool) -> bool:
        verdicts = (rules.verdict(path, is_folder) for rules in self.gitignores[::-1])
        return next((verdict for verdict in verdicts if verdict is not None), False)

    def around(
        self, folder: Path, project: Project, warnings: list[str]
    ) -> "Exclusions":
        """The rules for a folder that was named, whether or not a pattern covers it."""
        above = list(folders_upwards(folder))
        seen_by_git = git_files(folder, above[-1], warnings)
        root = project.root or (Path.cwd() if Path.cwd() in above else folder)
        if not is_repository(above[-1]):  # then the project is the only boundary
            above = above[: above.index(root) + 1]
        gitignores = tuple(rules for up in above[::-1] for rules in gitignore_rules(up))
        spared = tuple(rules.sparing(folder) for rules in gitignores)
        excludes = [IgnoreRules(root, project.exclude)] if project.exclude else []
        return Exclusions(
            (*self.excludes, *(rules.sparing(folder) for rules in excludes)),
            spared,
            seen_by_git,
            is_spared=spared != gitignores,
        )

    def within(
        self, folder: Path, names: Collection[str], warnings: list[str]
    ) -> "Exclusions":
        """The rules for a subfolder, which holds entries of these names."""
        if ".git" in names:
            seen_by_git = git_files(folder, folder, warnings)
            return Exclusions(self.excludes, gitignore_rules(folder), seen_by_git)
        own = gitignore_rules(folder) if ".gitignore" in names else ()
        return self._replace(
            gitignores=self.gitignores + own,
            is_ignored=self.is_ignored or self._match_gitignores(str(folder), True),
        )
