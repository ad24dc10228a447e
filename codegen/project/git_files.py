"""Asking git which files it sees: those that it tracks, and those that it would add."""

import os
import sys
import unicodedata
from pathlib import Path

from extgen.codegen.base.report import shown

# A git hook inherits these. They hold for the top folder of one repository only.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def ask_git(folder: Path, *arguments: str) -> tuple[str, str]:
    """What git prints, or else the first line of its error. Neither, without git."""
    import subprocess

    environment = {k: v for k, v in os.environ.items() if k not in _HOOK_VARIABLES}
    # A file system monitor is a program that the repository's settings name.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=", *arguments]
    try:
        done = subprocess.run(command, env=environment, capture_output=True)
    except OSError:
        return "", ""
    if done.returncode:
        return "", os.fsdecode(done.stderr).strip().partition("\n")[0]
    return os.fsdecode(done.stdout), ""


def git_files(folder: Path, repository: Path, warnings: list[str]) -> set[str]:
    """The files and inner repositories that git sees in a folder, and their folders.

    Each is a `comparable` path. There are none if git cannot tell.
    """
    if not os.path.exists(repository / ".git"):
        return set()
    listed, complaint = ask_git(folder, *_LIST)
    if complaint and os.path.exists(repository / ".git/index"):
        warnings.append(
            f"git cannot list {shown(folder)}, so a stub that it tracks in an ignored "
            f"place is passed over; it says: {complaint}"
        )
    names: set[str] = set()
    for name in listed.split("\0"):
        name = name.removesuffix("/")
        while name and name not in names:
            names.add(name)
            name = name.rpartition("/")[0]
    prefix = os.path.join(folder, "")
    return {comparable(prefix + name) for name in names}


def comparable(path: str) -> str:
    """One spelling for a path, on systems where git and the disk may spell it apart."""
    if sys.platform in ("darwin", "win32"):
        return unicodedata.normalize("NFC", path.replace(os.sep, "/")).casefold()
    return path
