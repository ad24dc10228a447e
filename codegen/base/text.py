"""From a file to its text, with one error for all that is unreadable or not text."""

import re
from collections.abc import Callable
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.report import os_failure


def read_file(path: Path) -> bytes:
    """The file's bytes. Raises `BuildError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        fix = "check that it exists and that you may read it"
        raise BuildError(os_failure(path, "read the file", error, fix)) from None


def text_of(path: Path, data: bytes, decode: Callable[[bytes], str]) -> str:
    """The text, with LF line ends. Raises `BuildError`."""
    fix = "save it as UTF-8"
    try:
        text = decode(re.sub(rb"\r\n?", b"\n", data))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(errors="replace")
        cause = f"it holds the byte {error.object[error.start]:#x}"
    except (SyntaxError, LookupError, UnicodeError) as error:
        before, cause = "", str(error)
        fix += ", and remove any coding comment"
    else:
        before, found, _ = text.partition("\0")
        if not found:
            return text
        cause = "it holds a NUL character"
        fix += ", without that character"
    lines = before.split("\n")
    message = f"the file is not UTF-8: {cause}"
    raise BuildError(Diagnostic(path, len(lines), len(lines[-1]) + 1, message, fix))
