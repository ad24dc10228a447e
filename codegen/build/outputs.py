"""The ways in which a generated module can differ from what its stub asks for."""

import os
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.report import os_failure
from extgen.codegen.render import header


class State(Enum):
    """Why a module is out of date. The value is how `--check` says it."""

    MISSING = "missing"
    STALE = "stale"
    EDITED = "edited by hand"
    FOREIGN = "not written by extgen"
    ORPHANED = "orphaned"
    EDITED_ORPHAN = "orphaned and edited by hand"


class Change(NamedTuple):
    """A module that is out of date."""

    module: Path
    stub: Path | None
    """None for an orphan."""
    state: State
    content: bytes | None = None
    """What the module should hold."""


def read_module(module: Path) -> bytes | None:
    """A module's bytes, or None if it is absent. Raises BuildError if unreadable."""
    if os.path.exists(module) and not os.path.isfile(module):
        message = "a module must be written here, but this is not a regular file"
        raise BuildError(
            Diagnostic(module, 0, 0, message, "move it or rename the stub")
        )
    try:
        return module.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        fix = "check its permissions"
        raise BuildError(os_failure(module, "read the file", error, fix)) from None


def state_of(module: Path, source: str | None) -> State | None:
    """Compare a module with the hash it should hold, or None if it should not exist.

    Returns None if nothing needs to be done.
    """
    if source is None and not (os.path.isfile(module) and header.stub_of(module)):
        return None
    content = read_module(module)
    if content is None:
        return None if source is None else State.MISSING
    found = header.read_header(content)
    if found is None:
        return None if source is None else State.FOREIGN
    if source is None:
        return State.EDITED_ORPHAN if found.edited else State.ORPHANED
    if found.edited:
        return State.EDITED
    return None if found.source == source else State.STALE


def refusal(change: Change, force: bool) -> Diagnostic | None:
    """The error for a change that would destroy the user's work."""
    stub = "its stub" if change.stub is None else change.stub.name
    if change.state is State.EDITED_ORPHAN:
        message = "this module has no stub any more, but it was edited by hand"
        fix = "delete it, restore its stub, or remove its header to keep it as your own"
    elif change.state is State.EDITED and not force:
        message = "this generated module was edited by hand"
        fix = (
            f"see the edit with `extgen build --diff` and move it to {stub}, "
            "then run `extgen build --force`"
        )
    elif change.state is State.FOREIGN and not force:
        message = f"{stub} would overwrite this file, which extgen did not write"
        fix = "rename one of them, or overwrite it with `extgen build --force`"
    else:
        return None
    return Diagnostic(change.module, 1, 1, message, fix)
