"""From one stub to the text of its module."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.stub_paths import output_path
from extgen.codegen.parse.source_file import python_text, too_deep
from extgen.codegen.parse.sources import Sources
from extgen.codegen.render import header
from extgen.codegen.render.layout import lay_out
from extgen.codegen.render.link import Link
from extgen.codegen.render.module import render_module
from extgen.codegen.render.naming import Namer
from extgen.codegen.resolve.hierarchy import declares_stubs
from extgen.codegen.resolve.module_finder import ModuleFinder
from extgen.codegen.resolve.modules import resolve_stub

# A stub of child classes need not name extgen, but it has annotated fields.
_SIGNS_OF_A_STUB = re.compile(r"extgen|RecordStub|OptionsStub|\n[ \t]+\w+: *[\w\"']")


@dataclass(frozen=True)
class Translation:
    """What became of one stub."""

    diagnostics: tuple[Diagnostic, ...]
    inputs: Mapping[Path, str | None]
    """Every path that the result depends on, with its `sources.fingerprint`."""
    code: str | None = None
    """The module, with LF line ends, and the same on every Python. None if there are
    diagnostics, or if the file declares no stub class."""
    source: str | None = None
    """The hash that tells a current module from a stale one."""


def translate(
    stub: Path,
    sources: Sources,
    frameworks: Sequence[str] = (),
    line_length: int = 88,
    *,
    is_file: bool = True,
) -> Translation:
    """Translate the stub at an absolute path. Writes nothing and runs nothing.

    Only a module that `is_file` has a header, and looks for its stub.
    """
    finder = ModuleFinder(stub, sources, declares_stubs)
    try:
        if (module := resolve_stub(finder.stub)) is None:
            return Translation((), finder.inputs)
        namer = Namer(module)
        link = Link(finder.stub, namer) if is_file else None
        draft = render_module(namer, frameworks, link.statement if link else "")
    except BuildError as error:
        diagnostics = error.diagnostics if _looks_like_ours(stub, sources) else ()
        return Translation(tuple(sorted(set(diagnostics))), finder.inputs)
    except RecursionError:
        return Translation((too_deep(stub),), finder.inputs)
    code = lay_out(draft, line_length)
    if link is None:
        return Translation((), finder.inputs, code)
    source = header.source_hash(stub, link.without_hints(draft), line_length)
    code = header.with_header(code, stub, source)
    code = header.sealed(link.with_locations(code, line_length))
    return Translation((), finder.inputs, code, source)


def _looks_like_ours(stub: Path, sources: Sources) -> bool:
    """Whether a faulty file is ours to report: other tools write `*_stub.py` too."""
    try:
        text = python_text(stub, sources.read(stub))
    except BuildError:  # no tool could use it
        return True
    return _SIGNS_OF_A_STUB.search(text) is not None or sources.exists(
        output_path(stub)
    )
