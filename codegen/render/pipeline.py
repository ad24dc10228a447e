"""From one stub to the text of its module, before formatting."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.stub_paths import output_path
from extgen.codegen.parse.source_file import python_text, too_deep
from extgen.codegen.parse.sources import Sources
from extgen.codegen.render.module import render_module
from extgen.codegen.resolve.hierarchy import declares_stubs
from extgen.codegen.resolve.module_finder import ModuleFinder
from extgen.codegen.resolve.modules import resolve_stub

# A stub of child classes need not name extgen, but it has annotated fields.
_SIGNS_OF_A_STUB = re.compile(r"extgen|RecordStub|OptionsStub|\n[ \t]+\w+: *[\w\"']")


@dataclass(frozen=True)
class Translation:
    """What became of one stub."""

    code: str | None
    """Unformatted, without a header, with LF line ends, and the same on every Python.

    None if there are diagnostics, or if the file declares no stub class.
    """
    diagnostics: tuple[Diagnostic, ...]
    inputs: Mapping[Path, str | None]
    """Every path that the result depends on, with its `sources.fingerprint`."""


def translate(
    stub: Path, sources: Sources, frameworks: Sequence[str] = ()
) -> Translation:
    """Translate the stub at an absolute path. Writes nothing and runs nothing."""
    finder = ModuleFinder(stub, sources, declares_stubs)
    try:
        module = resolve_stub(finder.stub)
        code = None if module is None else render_module(module, frameworks)
    except BuildError as error:
        is_ours = _looks_like_ours(stub, sources)
        diagnostics = tuple(sorted(set(error.diagnostics))) if is_ours else ()
    except RecursionError:
        diagnostics = (too_deep(stub),)
    else:
        return Translation(code, (), finder.inputs)
    return Translation(None, diagnostics, finder.inputs)


def _looks_like_ours(stub: Path, sources: Sources) -> bool:
    """Whether a faulty file is ours to report: other tools write `*_stub.py` too."""
    try:
        text = python_text(stub, sources.read(stub))
    except BuildError:  # no tool could use it
        return True
    return _SIGNS_OF_A_STUB.search(text) is not None or sources.exists(
        output_path(stub)
    )
