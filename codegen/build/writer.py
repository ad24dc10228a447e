"""The one place where a build changes the user's files."""

import os
from contextlib import suppress
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.base.report import os_failure
from extgen.codegen.build.outputs import Change, refusal, state_of
from extgen.storage.atomic_file import atomic_write


def apply_change(change: Change, force: bool) -> None:
    """Write or remove one module. Raises BuildError, and leaves it as it was, if not."""
    # The user may have edited it while the build was busy. No header holds "".
    state = state_of(change.module, None if change.stub is None else "")
    if state is None:
        return
    if error := refusal(change._replace(state=state), force):
        raise BuildError(error)
    try:
        if change.stub is None:
            change.module.unlink(missing_ok=True)
        else:
            assert change.content is not None
            with atomic_write(change.module, even_if_read_only=True) as file:
                file.write(change.content)
    except OSError as failure:
        action = "remove the file" if change.stub is None else "write the file"
        fix = (
            "check the disk's free space and the folder's permissions, then build again"
        )
        raise BuildError(os_failure(change.module, action, failure, fix)) from None
    _forget_bytecode(change.module)


def _forget_bytecode(module: Path) -> None:
    """Python would reuse it for a module of the same size written in the same second."""
    folder = module.with_name("__pycache__")
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(f"{module.stem}.") and name.endswith(".pyc"):
                (folder / name).unlink()
