"""A worker's share of a build: from one stub to its module."""

from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.missing_tools import missing_tool_message
from extgen.codegen.build.cache import Entry, settings_key
from extgen.codegen.parse.sources import Sources
from extgen.codegen.project.projects import Project, Projects


class Translated(NamedTuple):
    """What became of one stub."""

    entry: Entry
    content: bytes | None
    diagnostics: tuple[Diagnostic, ...]


class Translator:
    """Translates stubs, reading each file that they share only once."""

    def __init__(self) -> None:
        self._sources = Sources()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Translator, ()  # a spawned worker reads for itself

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

        result = translate(stub, self._sources, project.frameworks, project.line_length)
        content = None if result.code is None else result.code.encode()
        inputs = {str(path): recorded for path, recorded in result.inputs.items()}
        entry = Entry(result.source, inputs, settings_key(project))
        return Translated(entry, content, result.diagnostics)


def module_content(stub: Path, sources: Sources) -> bytes:
    """What a build would write for a stub that may be only in memory so far.

    It must declare a stub class. Raises `BuildError`.
    """
    from extgen.codegen.render.pipeline import translate

    project = Projects({}).of(stub.parent)
    result = translate(stub, sources, project.frameworks, project.line_length)
    if project.diagnostics or result.diagnostics:
        raise BuildError(*project.diagnostics, *result.diagnostics)
    assert result.code is not None
    return result.code.encode()


def internal_error(stub: Path, error: Exception) -> Diagnostic:
    """Report a fault of extgen's own against the stub that met it."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    message = f"internal error at {place}: {type(error).__name__}: {error}"
    return Diagnostic(stub, 1, 1, message, "report this bug in extgen, with the stub")
