"""From one stub to the text of its module."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.stub_paths import output_path
from extgen.codegen.parse.source_file import python_text, too_deep
from extgen.codegen.parse.sources import Sources
from extgen.codegen.render import header
from extgen.codegen.render.formatting import keep_formatters_off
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
class Draft:
    """A module before it is laid out, which a check does not need."""

    text: str
    line_length: int
    link: Link | None

    @property
    def source(self) -> str:
        """The hash that tells a current module from a stale one."""
        assert self.link is not None
        text = self.link.without_hints(self.text)
        return header.source_hash(self.link.stub, text, self.line_length)

    def finished(self) -> str:
        """The module's whole text."""
        code = lay_out(self.text, self.line_length)
        if self.link is None:
            return code
        gap = "" if code.startswith('"""') else "\n"
        code = (
            header.unsealed(self.link.stub, self.source)
            + gap
            + keep_formatters_off(code)
        )
        return header.sealed(self.link.with_locations(code, self.line_length))


@dataclass(frozen=True)
class Translation:
    """What became of one stub."""

    draft: Draft | None
    """None if there are diagnostics, or if the file declares no stub class."""
    diagnostics: tuple[Diagnostic, ...]
    inputs: Mapping[Path, str | None]
    """Every path that the result depends on, with its `sources.fingerprint`."""

    @cached_property
    def code(self) -> str | None:
        """The module, with LF line ends, and the same on every Python."""
        return None if self.draft is None else self.draft.finished()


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
        draft = None
        if module := resolve_stub(finder.stub):
            namer = Namer(module, finder.stub.source.tree)
            link = Link(finder.stub, sources, namer) if is_file else None
            text = render_module(namer, frameworks, link.statement if link else "")
            draft = Draft(text, line_length, link)
    except BuildError as error:
        is_ours = _looks_like_ours(stub, sources)
        diagnostics = tuple(sorted(set(error.diagnostics))) if is_ours else ()
    except RecursionError:
        diagnostics = (too_deep(stub),)
    else:
        return Translation(draft, (), finder.inputs)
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
