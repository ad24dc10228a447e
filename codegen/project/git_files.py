"""Asking git which files it sees: those that it tracks, and those that it would add."""

import os
import sys
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from extgen.codegen.base.report import shown

# A git hook inherits these. They hold for the top folder of one repository only.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


class GitFiles:
    """The files and inner repositories below a folder, and the folders that hold them."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._prefix = os.path.join(folder, "")
        self._names: set[str] = set()
        for name in names:
            name = _comparable(name.removesuffix("/"))
            while name and name not in self._names:
                self._names.add(name)
                name = name.rpartition("/")[0]

    def __contains__(self, path: str) -> bool:
        name = path.removeprefix(self._prefix).replace(os.sep, "/")
        return _comparable(name) in self._names


def git_files(folder: Path, repository: Path, warnings: list[str]) -> GitFiles | None:
    """What git sees in a folder. None if that is nothing, or if git cannot tell."""
    if not os.path.exists(repository / ".git"):
        return None
    import subprocess

    environment = {k: v for k, v in os.environ.items() if k not in _HOOK_VARIABLES}
    # A file system monitor is a program that the repository's settings name.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=", *_LIST]
    try:
        listed = subprocess.run(command, env=environment, capture_output=True)
    except OSError:
        return None
    if listed.returncode and os.path.exists(repository / ".git/index"):
        reason = os.fsdecode(listed.stderr).strip().partition("\n")[0]
        warnings.append(
            f"git cannot list {shown(folder)}, so a stub that it tracks in an ignored "
            f"place is passed over; it says: {reason}"
        )
    if listed.returncode or not listed.stdout:
        return None
    return GitFiles(folder, os.fsdecode(listed.stdout).split("\0"))


def _comparable(name: str) -> str:
    if sys.platform in ("darwin", "win32"):  # where git and the disk may spell it apart
        return unicodedata.normalize("NFC", name).casefold()
    return name
