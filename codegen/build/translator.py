"""A worker's share of a build: from one stub to its module."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.base.missing_tools import missing_tool_message
from extgen.codegen.parse.sources import Sources
from extgen.codegen.project.projects import Project


class Outcome(NamedTuple):
    """What became of one stub. The cache keeps the first two parts."""

    source: str | None
    """The hash that its module's header must hold; None if it generates nothing."""
    inputs: Mapping[str, str | None]
    content: bytes | None = None
    diagnostics: tuple[Diagnostic, ...] = ()


class Translator:
    """Translates stubs, reading each file that they share only once."""

    def __init__(self) -> None:
        self._sources = Sources()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Translator, ()  # a spawned worker reads for itself

    def __call__(self, job: tuple[Path, Project]) -> Outcome:
        # A build that finds all in the cache never loads the pipeline.
        from extgen.codegen.render.pipeline import translate

        stub, project = job
        try:
            made = translate(
                stub, self._sources, project.frameworks, project.line_length
            )
        except Exception as error:
            if missing_tool_message(error):
                raise
            return Outcome(None, {}, diagnostics=(_internal_error(stub, error),))
        inputs = {str(path): recorded for path, recorded in made.inputs.items()}
        content = made.code.encode() if made.code else None
        return Outcome(made.source, inputs, content, made.diagnostics)


def _internal_error(stub: Path, error: Exception) -> Diagnostic:
    """Report a fault of extgen's own against the stub that met it."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    message = f"internal error at {place}: {type(error).__name__}: {error}"
    return Diagnostic(stub, 1, 1, message, "report this bug in extgen, with the stub")
