"""A worker's share of a build: from one stub to its module, in pieces."""

from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.missing_tools import missing_tool_message
from extgen.codegen.base.stub_paths import output_path
from extgen.codegen.build.cache import Entry, settings_key
from extgen.codegen.build.outputs import state_of
from extgen.codegen.parse.sources import Sources
from extgen.codegen.project.projects import Project
from extgen.codegen.render import header
from extgen.codegen.render.formatting import SplitModule, take_apart


class Translated(NamedTuple):
    """What became of one stub."""

    entry: Entry
    split: SplitModule | None
    """None if the module's text is not needed."""
    diagnostics: tuple[Diagnostic, ...]


class Translator:
    """Translates stubs, reading each file that they share only once."""

    def __init__(self, wants_text: bool) -> None:
        self._wants_text = wants_text
        self._sources = Sources()

    def __reduce__(self) -> tuple[type["Translator"], tuple[bool]]:
        return Translator, (self._wants_text,)  # a spawned worker reads for itself

    def __call__(self, job: tuple[Path, Project]) -> Translated:
        stub, project = job
        try:
            return self._translate(stub, project)
        except BuildError as error:
            diagnostics = error.diagnostics
        except Exception as error:
            if missing_tool_message(error):
                raise
            diagnostics = (internal_error(stub, error),)
        return Translated(Entry(None, {}, settings_key(project)), None, diagnostics)

    def _translate(self, stub: Path, project: Project) -> Translated:
        from extgen.codegen.render.pipeline import translate

        result = translate(stub, self._sources, project.frameworks)
        source = split = None
        if result.code is not None:
            source = header.source_hash(stub, result.code, project.line_length)
            if self._wants_text and state_of(output_path(stub), source):
                split = take_apart(result.code)
        inputs = {str(path): recorded for path, recorded in result.inputs.items()}
        entry = Entry(source, inputs, settings_key(project))
        return Translated(entry, split, result.diagnostics)


def internal_error(stub: Path, error: Exception) -> Diagnostic:
    """Report a fault of extgen's own against the stub that met it."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    message = f"internal error at {place}: {type(error).__name__}: {error}"
    return Diagnostic(stub, 1, 1, message, "report this bug in extgen, with the stub")
