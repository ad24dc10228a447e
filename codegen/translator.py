"""A worker's share of a build: from one stub to a draft of its module."""

from pathlib import Path
from typing import NamedTuple

from extgen.codegen import header
from extgen.codegen.cache import Entry, settings_key
from extgen.codegen.diagnostics import BuildError, Diagnostic
from extgen.codegen.formatting import Draft, take_apart
from extgen.codegen.outputs import state_of
from extgen.codegen.project import Project
from extgen.codegen.sources import Sources
from extgen.codegen.stub_paths import output_path


class Translated(NamedTuple):
    """What became of one stub."""

    entry: Entry
    draft: Draft | None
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
            diagnostics = (internal_error(stub, error),)
        return Translated(Entry(None, {}, settings_key(project)), None, diagnostics)

    def _translate(self, stub: Path, project: Project) -> Translated:
        from extgen.codegen.pipeline import translate

        result = translate(stub, self._sources, project.frameworks)
        source = draft = None
        if result.code is not None:
            source = header.source_hash(stub, result.code, project.line_length)
            if self._wants_text and state_of(output_path(stub), source):
                draft = take_apart(result.code)
        inputs = {str(path): recorded for path, recorded in result.inputs.items()}
        entry = Entry(source, inputs, settings_key(project))
        return Translated(entry, draft, result.diagnostics)


def internal_error(stub: Path, error: Exception) -> Diagnostic:
    """Report a fault of extgen's own against the stub that met it."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    message = f"internal error at {place}: {type(error).__name__}: {error}"
    return Diagnostic(stub, 1, 1, message, "report this bug in extgen, with the stub")
