"""A worker's share of a build: from one stub to its module."""

from pathlib import Path
from typing import TYPE_CHECKING

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.base.missing_tools import missing_tool_message
from extgen.codegen.parse.sources import Sources
from extgen.codegen.project.projects import Project

if TYPE_CHECKING:  # a build that finds all in the cache never loads the pipeline
    from extgen.codegen.render.pipeline import Translation


class Translator:
    """Translates stubs, reading each file that they share only once."""

    def __init__(self) -> None:
        self._sources = Sources()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Translator, ()  # a spawned worker reads for itself

    def __call__(self, job: tuple[Path, Project]) -> "Translation":
        from extgen.codegen.render.pipeline import Translation, translate

        stub, project = job
        try:
            return translate(
                stub, self._sources, project.frameworks, project.line_length
            )
        except Exception as error:
            if missing_tool_message(error):
                raise
            return Translation((_internal_error(stub, error),), {})


def _internal_error(stub: Path, error: Exception) -> Diagnostic:
    """Report a fault of extgen's own against the stub that met it."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    message = f"internal error at {place}: {type(error).__name__}: {error}"
    return Diagnostic(stub, 1, 1, message, "report this bug in extgen, with the stub")
